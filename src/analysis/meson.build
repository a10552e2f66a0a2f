sources += files(
  'breakdown.c',
  'filter.c',
  'outline.c',
  'pattern.c',
  'quality.c',
)
