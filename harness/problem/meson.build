sources += files(
  'compiled_buffers.c',
  'effort.c',
  'forms.c',
  'opaque.c',
  'optimizer.c',
  'problem.c',
  'read.c',
  'step.c',
  'step_loss.c',
  'step_untrained.c',
)
