unit_tests += [
  'record/figures',
]
