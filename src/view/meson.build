sources += files(
  'figures.c',
  'page.c',
  'report.c',
  'report_json.c',
  'report_text.c',
  'summary.c',
  'table.c',
)
