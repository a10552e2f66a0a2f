unit_tests += [
  'formats/capture',
  'formats/folded',
  'formats/names',
  'formats/speedscope',
  'formats/writers',
]
