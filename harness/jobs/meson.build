sources += files(
  'check.c',
  'compare.c',
  'emit.c',
  'mutate.c',
  'mutation.c',
  'run.c',
)
