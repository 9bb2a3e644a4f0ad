sources += files(
  'api.c',
  'baseline.c',
  'builder.c',
  'kernel.c',
  'kernel_points.c',
  'pair.c',
  'probe.c',
  'runner.c',
)
