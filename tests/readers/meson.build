# Without libFuzzer these are only compiled, so that they cannot rot.
foreach name : ['emitter', 'json', 'npy', 'onnx', 'pack', 'stablehlo']
  build_target('fuzz_' + name, name + '.c', 'exercise.c', 'mutator.c',
    target_type: get_option('libfuzzer') ? 'executable' : 'static_library',
    link_args: get_option('libfuzzer') ? ['-fsanitize=fuzzer'] : [],
    dependencies: core)
endforeach
