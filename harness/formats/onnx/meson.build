onnx_schema = custom_target('onnx_schema',
  input: 'onnx.proto',
  output: ['onnx.pb-c.c', 'onnx.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path', meson.current_source_dir(), '--c_out=@OUTDIR@', '@PLAINNAME@'])
sources += onnx_schema
