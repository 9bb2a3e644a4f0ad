/* An emitter that claims a built-in operator must compute it, not merely differentiate what it computes. */
#pragma once

#include "harness/bridges/bridge.h"

/* Fails `result` unless `forward` has the bridge's shapes and the values of its definition. */
void compare_with_definition(const graph *forward, const bridge_case *which, case_result *result);
