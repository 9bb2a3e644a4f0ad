sources += files(
  'against_built_in.c',
  'campaign.c',
  'child.c',
  'generate.c',
  'saved.c',
  'shrink.c',
  'source.c',
  'space.c',
  'trial.c',
  'witness.c',
)
