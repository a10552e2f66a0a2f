sources += files(
  'descriptor.c',
  'json_writer.c',
  'output.c',
  'pending_file.c',
)
