support_sources += files(
  'scratch.c',
  'sketch.c',
)
