sources += files(
  'diagnose.c',
  'locate.c',
  'match.c',
  'pattern.c',
  'pictures.c',
)
