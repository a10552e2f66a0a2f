unit_tests += [
  'formats/capture',
  'formats/firefox',
  'formats/chrome',
  'formats/folded',
  'formats/names',
  'formats/perf_data',
  'formats/perf_script',
  'formats/perfetto',
  'formats/pprof',
  'formats/speedscope',
  'formats/v8_log',
  'formats/writers',
]
