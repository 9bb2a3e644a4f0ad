sources += files(
  'describe.c',
  'json.c',
  'junit.c',
  'progress.c',
  'result.c',
  'terminal.c',
)
