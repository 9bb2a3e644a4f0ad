# Someone else's project, for `make check-subproject`.
project('consumer', 'c', default_options: ['buildtype=release'])
library = dependency('vjpcheck', default_options: ['tests=disabled'])
test('library', executable('consumer', 'consumer.c', dependencies: library))
test('program', find_program('vjpcheck'), args: ['check', files('sgd_step.mlir')])
