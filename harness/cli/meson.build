sources += files(
  'bridges.c',
  'check.c',
  'convert.c',
  'emit.c',
  'run.c',
  'shared.c',
  'targets.c',
)
