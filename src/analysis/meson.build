sources += files(
  'quality.c',
)
