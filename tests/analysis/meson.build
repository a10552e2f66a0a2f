unit_tests += [
  'analysis/diff_names',
  'analysis/diff_noise',
  'analysis/filter',
  'analysis/quality',
  'analysis/sums',
]
