sources += files(
  'compiled_buffers.c',
  'effort.c',
  'forms.c',
  'opaque.c',
  'problem.c',
  'read.c',
  'step.c',
  'step_gradients.c',
  'step_head.c',
  'step_loss.c',
  'step_untrained.c',
  'step_updates.c',
)
