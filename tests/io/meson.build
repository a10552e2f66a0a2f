unit_tests += [
  'io/input',
  'io/output',
  'io/proto',
]
