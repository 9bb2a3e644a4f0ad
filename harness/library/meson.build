sources += files(
  'api.c',
  'builder.c',
  'plugin_host.c',
  'reference.c',
)
