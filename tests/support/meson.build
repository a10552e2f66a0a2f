support_sources += files(
  'random_profile.c',
  'round_trip.c',
  'scratch.c',
  'sketch.c',
)
