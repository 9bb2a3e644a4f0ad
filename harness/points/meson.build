sources += files(
  'branches.c',
  'coverage.c',
  'domain.c',
  'integers.c',
  'roles.c',
  'roles_declared.c',
  'roles_integer.c',
  'sampler.c',
  'special.c',
  'steer.c',
)
