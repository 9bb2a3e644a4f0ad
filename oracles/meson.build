sources += files(
  'definitions/layers.c',
  'definitions/pack.c',
  'definitions/sequences.c',
  'definitions/windows.c',
  'differences/blackbox.c',
  'differences/numeric.c',
  'reverse/reverse.c',
  'reverse/rules.c',
  'reverse/rules_contraction.c',
  'reverse/rules_elementwise.c',
  'reverse/rules_movement.c',
  'rounding.c',
)
