sources += files(
  'bridges.c',
  'check.c',
  'emit.c',
  'run.c',
  'shared.c',
  'targets.c',
)
