unit_tests += [
  'unwind/cfi',
  'unwind/infer',
]
