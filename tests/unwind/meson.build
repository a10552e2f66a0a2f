unit_tests += [
  'unwind/cfi',
  'unwind/infer',
  'unwind/tasks',
]
