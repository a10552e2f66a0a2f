unit_tests += [
  'profile/copy',
  'profile/events',
  'profile/tables',
]
