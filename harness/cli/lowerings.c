#include "harness/cli/lowerings.h"

#include "harness/fuzz/child.h"
#include "support/error.h"

static void note_signal(int number) { interrupted = 1; }

bool lowering_options_apply(const lowering_options *o, GError **error) {
  if (o->emitter && o->plugin) return refuse(error, "give --emitter or --plugin, not both");
  if (!(o->timeout >= 0)) return refuse(error, "--timeout must be a positive number of seconds");
  struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
  sigaction(SIGINT, &action, NULL), sigaction(SIGTERM, &action, NULL);
  return true;
}
