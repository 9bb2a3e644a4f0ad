sources += files(
  'diagnose.c',
  'exhibits.c',
  'locate.c',
  'match.c',
  'pattern.c',
)
