unit_tests += [
  'io/json_reader',
  'io/input',
  'io/output',
  'io/proto',
]
