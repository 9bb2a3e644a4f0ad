sources += files(
  'bridges.c',
  'check.c',
  'emit.c',
  'fuzz.c',
  'lowerings.c',
  'replay.c',
  'report.c',
  'run.c',
  'shared.c',
  'targets.c',
)
