sources += files(
  'breakdown.c',
  'filter.c',
  'my_code.c',
  'outline.c',
  'pattern.c',
  'quality.c',
  'sample_table.c',
)
