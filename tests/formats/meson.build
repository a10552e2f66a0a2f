unit_tests += [
  'formats/capture',
  'formats/writers',
]
