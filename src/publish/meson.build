sources += files(
  'receipts.c',
  'redact.c',
  'token.c',
  'upload.c',
)
