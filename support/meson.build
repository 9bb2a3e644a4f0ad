sources += files(
  'arena.c',
  'budget.c',
  'error.c',
  'files.c',
  'json.c',
  'parallel.c',
  'text.c',
)
