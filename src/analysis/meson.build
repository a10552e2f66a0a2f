sources += files(
  'breakdown.c',
  'diff/diff.c',
  'diff/match.c',
  'diff/noise.c',
  'diff/ranking.c',
  'diff/stable_names.c',
  'filter.c',
  'my_code.c',
  'outline.c',
  'pattern.c',
  'quality.c',
  'sample_table.c',
)
