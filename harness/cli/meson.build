sources += files(
  'bridges.c',
  'check.c',
  'emit.c',
  'report.c',
  'run.c',
  'shared.c',
  'targets.c',
)
