sources += files(
  'commands.c',
  'console.c',
  'convert.c',
  'help.c',
  'inputs.c',
  'options.c',
  'progress.c',
  'record.c',
  'report.c',
  'samples.c',
  'suggest.c',
)
