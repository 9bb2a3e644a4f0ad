test_sources = files(
  'helpers.c',
  'pairs.c',
  'random_graph.c',
  'harness/bridges/test_bridges.c',
  'harness/cli/test_commands.c',
  'harness/cli/test_readme.c',
  'harness/diagnose/test_hints.c',
  'harness/diagnose/test_patterns.c',
  'harness/formats/test_files.c',
  'harness/formats/test_limits.c',
  'harness/formats/test_onnx.c',
  'harness/formats/test_onnx_data.c',
  'harness/formats/test_stablehlo.c',
  'harness/formats/test_torchlean.c',
  'harness/fuzz/test_fuzz.c',
  'harness/jobs/test_compare.c',
  'harness/jobs/test_mutate.c',
  'harness/library/kernel_ops.c',
  'harness/library/kernels.c',
  'harness/library/test_interface.c',
  'harness/library/test_kernels.c',
  'harness/library/test_library.c',
  'harness/points/test_points.c',
  'harness/problem/test_effort.c',
  'harness/problem/test_forms.c',
  'harness/problem/test_steps.c',
  'harness/verdict/test_accuracy.c',
  'harness/verdict/test_agreement.c',
  'harness/verdict/test_edges.c',
  'harness/verdict/test_false_green.c',
  'harness/verdict/test_power.c',
  'harness/verdict/test_verdicts.c',
  'kernels/test_compose.c',
  'kernels/test_evaluator.c',
  'kernels/test_pack.c',
  'oracles/test_blackbox.c',
  'oracles/test_derivatives.c',
  'oracles/test_numeric.c',
  'reports/test_released.c',
  'reports/test_reports.c',
)

unit = executable('unit', test_sources,
  c_args: [
    '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    '-DVJPCHECK_PROGRAM="@0@"'.format(vjpcheck.full_path()),
  ],
  dependencies: [core, criterion])

threads = executable('threads', 'harness/library/threads.c', include_directories: '..', link_with: libvjpcheck,
  dependencies: [dependency('threads'), cc.find_library('m')])

executable('time_kernels', 'harness/library/time_kernels.c', 'harness/library/kernel_ops.c', 'harness/library/kernels.c',
  dependencies: core, build_by_default: false)

test('unit', unit, depends: [vjpcheck, threads], timeout: 600)

# The install checks build this elsewhere. It is listed here so that clang-tidy knows how.
executable('consumer', 'consumer/consumer.c', include_directories: '../harness', link_with: libvjpcheck,
  build_by_default: false)
shared_module('planted', 'planted/lowerings.c', include_directories: '..', dependencies: cc.find_library('m'))
shared_module('example', '../examples/plugin.c', include_directories: '../harness', dependencies: cc.find_library('m'))
subdir('readers')
