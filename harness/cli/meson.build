sources += files(
  'bridges.c',
  'check.c',
  'convert.c',
  'emit.c',
  'fuzz.c',
  'lowerings.c',
  'replay.c',
  'report.c',
  'run.c',
  'shared.c',
  'targets.c',
)
