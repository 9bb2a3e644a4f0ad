sources += files(
  'diagnose.c',
  'hints.c',
  'locate.c',
  'match.c',
  'pattern.c',
  'pictures.c',
  'special.c',
)
