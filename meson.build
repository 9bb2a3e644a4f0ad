project('vjpcheck', 'c',
  version: files('VERSION'),
  meson_version: '>= 1.0',
  # c2x is the name by which Debian's meson knows C23.
  default_options: ['c_std=c2x', 'buildtype=release', 'debug=true', 'warning_level=2'])

cc = meson.get_compiler('c')
if not cc.version().version_compare(cc.get_id() == 'clang' ? '>= 22' : '>= 16')
  error('vjpcheck is written in C23, and needs GCC 16 or Clang 22')
endif

# No -ffast-math and no contraction: NaN must survive, and a value computed twice must have the same bits.
add_project_arguments(
  '-D_GNU_SOURCE', '-DVJPCHECK_VERSION="@0@"'.format(meson.project_version()),
  '-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math',
  '-Wshadow', '-Wno-unused-parameter', '-Wno-missing-field-initializers',
  language: 'c')

if get_option('b_sanitize') != 'none'
  add_project_arguments('-DARENAS_USE_MALLOC', language: 'c')
endif
if get_option('libfuzzer')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

# Without this, clang warns of each `omp simd` loop that a baseline CPU or a sanitizer keeps scalar.
if cc.get_id() == 'clang'
  add_project_arguments('-Wno-pass-failed', language: 'c')
endif

# OpenBLAS comes first, so that its cblas_* win over those of GSL's own slow library.
dependencies = [
  dependency('openblas'),
  dependency('gsl'),
  dependency('glib-2.0', version: '>= 2.72', include_type: 'system'),
  dependency('gmodule-no-export-2.0', include_type: 'system'),
  dependency('libcjson'),
  dependency('libprotobuf-c'),
  dependency('libxml-2.0', include_type: 'system'),
  # Debian's meson does not recognise the OpenMP of these compilers.
  declare_dependency(compile_args: '-fopenmp', link_args: '-fopenmp'),
  dependency('threads'),
  cc.find_library('m'),
]

sources = []
subdir('support')
subdir('kernels')
subdir('oracles')
subdir('reports')
subdir('harness/formats')
subdir('harness/problem')
subdir('harness/points')
subdir('harness/verdict')
subdir('harness/diagnose')
subdir('harness/bridges')
subdir('harness/fuzz')
subdir('harness/jobs')
subdir('harness/library')
subdir('harness/cli')

internals = static_library('core', sources, dependencies: dependencies)
core = declare_dependency(
  link_with: internals,
  include_directories: '.',
  sources: onnx_schema[1],
  dependencies: dependencies)

vjpcheck = executable('vjpcheck', 'harness/cli/main.c', dependencies: core, install: true,
  link_args: '-Wl,--export-dynamic-symbol=vjpcheck_*')

exports = meson.project_source_root() / 'harness/library/exports.map'
libvjpcheck = shared_library('vjpcheck', link_whole: internals, dependencies: dependencies, soversion: 2,
  link_args: '-Wl,--version-script=' + exports, link_depends: exports, install: true)
install_headers('harness/vjpcheck.h')
import('pkgconfig').generate(name: 'vjpcheck', description: 'Gradient checking', libraries: '-L${libdir} -lvjpcheck')
subdir('scripts/install')

criterion = dependency('criterion', required: get_option('tests'), include_type: 'system')
if criterion.found()
  subdir('tests')
endif
