test_sources = files(
  'helpers.c',
  'pairs.c',
  'random_graph.c',
  'test_bridges.c',
  'test_check.c',
  'test_commands.c',
  'test_compose.c',
  'test_derivatives.c',
  'test_evaluator.c',
  'test_false_green.c',
  'test_files.c',
  'test_fuzz.c',
  'test_library.c',
  'test_limits.c',
  'test_numeric.c',
  'test_onnx.c',
  'test_onnx_data.c',
  'test_pack.c',
  'test_readme.c',
  'test_reports.c',
  'test_stablehlo.c',
  'test_steps.c',
  'test_torchlean.c',
)

unit = executable('unit', test_sources,
  c_args: [
    '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    '-DVJPCHECK_PROGRAM="@0@"'.format(vjpcheck.full_path()),
  ],
  dependencies: [core, criterion])

test('unit', unit, depends: vjpcheck, timeout: 600)

# The install checks build this elsewhere. It is listed here so that clang-tidy knows how.
executable('consumer', 'consumer/consumer.c', include_directories: '../harness', link_with: libvjpcheck,
  build_by_default: false)
shared_module('planted', 'planted/lowerings.c', include_directories: '..', dependencies: cc.find_library('m'))
shared_module('example', '../examples/plugin.c', include_directories: '../harness', dependencies: cc.find_library('m'))
subdir('readers')
