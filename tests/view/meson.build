unit_tests += [
  'view/annotate',
  'view/page',
  'view/summary',
]
