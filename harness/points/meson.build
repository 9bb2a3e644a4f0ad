sources += files(
  'branches.c',
  'coverage.c',
  'discrete.c',
  'domain.c',
  'hazards.c',
  'roles.c',
  'roles_declared.c',
  'roles_integer.c',
  'roles_mask.c',
  'sampler.c',
  'special.c',
  'steer.c',
)
