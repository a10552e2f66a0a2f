unit_tests += [
  'base/bytes',
  'base/containers',
  'base/text',
]
