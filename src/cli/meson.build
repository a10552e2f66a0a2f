sources += files(
  'commands.c',
  'console.c',
  'help.c',
  'options.c',
  'suggest.c',
)
