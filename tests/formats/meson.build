unit_tests += [
  'formats/capture',
  'formats/folded',
  'formats/names',
  'formats/perf_data',
  'formats/perf_script',
  'formats/speedscope',
  'formats/v8_log',
  'formats/writers',
]
