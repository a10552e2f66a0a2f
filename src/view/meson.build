sources += files(
  'database/database.c',
  'database/load.c',
  'figures.c',
  'page.c',
  'report.c',
  'report_json.c',
  'report_text.c',
  'row_writer.c',
  'summary.c',
  'table.c',
)
sources += custom_target(input: 'database/schema.sql', output: 'schema.c',
  command: [embed, 'sonde_database_schema', '@INPUT@', '@OUTPUT@'])
