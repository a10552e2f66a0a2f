sources += files(
  'builder.c',
  'call_tree.c',
  'causes.c',
  'copy.c',
  'markers.c',
  'periods.c',
  'profile.c',
  'samples.c',
  'stack_batch.c',
  'states.c',
  'timeline.c',
  'validate.c',
)
