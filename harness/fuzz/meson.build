sources += files(
  'campaign.c',
  'child.c',
  'claimed.c',
  'generate.c',
  'saved.c',
  'shrink.c',
  'source.c',
  'space.c',
  'trial.c',
  'witness.c',
)
