unit_tests += ['publish/redact']
