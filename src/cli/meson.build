sources += files(
  'commands.c',
  'console.c',
  'convert.c',
  'help.c',
  'inputs.c',
  'options.c',
  'record.c',
  'report.c',
  'suggest.c',
)
