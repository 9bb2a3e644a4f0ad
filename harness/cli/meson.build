sources += files(
  'bridges.c',
  'check.c',
  'emit.c',
  'fuzz.c',
  'lowerings.c',
  'replay.c',
  'run.c',
  'shared.c',
  'targets.c',
)
