sources += files(
  'blackbox.c',
  'definitions.c',
  'freeze.c',
  'numeric.c',
  'reverse.c',
  'rounding.c',
  'rules.c',
  'rules_contraction.c',
  'rules_elementwise.c',
  'rules_movement.c',
  'sequence_definitions.c',
  'window_definitions.c',
)
