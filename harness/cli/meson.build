sources += files(
  'bridges.c',
  'check.c',
  'convert.c',
  'emit.c',
  'fuzz.c',
  'options.c',
  'output.c',
  'replay.c',
  'report.c',
  'run.c',
  'targets.c',
)
