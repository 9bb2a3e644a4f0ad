sources += files(
  'check.c',
  'emit.c',
  'mutate.c',
  'mutate_faults.c',
  'run.c',
  'same_forward.c',
  'saved_point.c',
)
