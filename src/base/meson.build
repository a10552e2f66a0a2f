sources += files(
  'alloc.c',
  'arena.c',
  'buffer.c',
  'clock.c',
  'cursor.c',
  'error.c',
  'index.c',
  'map.c',
  'spool.c',
  'strings.c',
  'text.c',
  'vector.c',
)
