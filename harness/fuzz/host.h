/* The process that loads a plug-in. It is an emitter, except that it checks a compiled kernel itself, and
 * answers with the outcome. Both ends of that extension are here. */
#pragma once

#include "harness/fuzz/trial.h"

/* Serves requests on standard input until it ends. */
void host_serve(const char *plugin);

void host_add_request(cJSON *request, const trial *t);
/* False if the answer is an ordinary emitter's. */
bool host_read_answer(const cJSON *answer, trial *t);
