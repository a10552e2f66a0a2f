unit_tests += [
  'view/page',
  'view/summary',
]
