unit_tests += [
  'analysis/filter',
  'analysis/quality',
  'analysis/sums',
]
