sources += files(
  'arena.c',
  'budget.c',
  'error.c',
  'files.c',
  'json.c',
  'parallel.c',
  'progress.c',
  'text.c',
)
