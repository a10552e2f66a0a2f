sources += files(
  'carriage_returns.c',
  'decompress.c',
  'mapped_file.c',
  'descriptor.c',
  'input.c',
  'json_reader.c',
  'json_writer.c',
  'output.c',
  'pending_file.c',
  'proto.c',
  'read_ahead.c',
  'utf16.c',
)
