sources += files(
  'activation_layers.c',
  'bridge.c',
  'catalog.c',
  'chain.c',
  'dense_layers.c',
  'image_layers.c',
  'norm_layers.c',
  'pack_layers.c',
)
