sources += files(
  'builder.c',
  'call_tree.c',
  'causes.c',
  'markers.c',
  'profile.c',
  'samples.c',
  'timeline.c',
  'validate.c',
)
