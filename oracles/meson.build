sources += files(
  'definitions.c',
  'freeze.c',
  'numeric.c',
  'pack_definitions.c',
  'reverse.c',
  'rounding.c',
  'rules.c',
  'rules_contraction.c',
  'rules_elementwise.c',
  'rules_movement.c',
)
