sources += files(
  'figures.c',
  'page.c',
  'summary.c',
)
