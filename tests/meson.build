test_sources = files(
  'random_graph.c',
  'support.c',
  'test_bridges.c',
  'test_check.c',
  'test_commands.c',
  'test_compose.c',
  'test_derivatives.c',
  'test_evaluator.c',
  'test_numeric.c',
  'test_onnx.c',
  'test_onnx_data.c',
  'test_pack.c',
  'test_readme.c',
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
