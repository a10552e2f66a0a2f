support_sources += files(
  'scratch.c',
)
