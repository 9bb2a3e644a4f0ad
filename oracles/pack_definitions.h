/* Pack and unpack under the pattern "b * c", in plain loops. */
#pragma once

#include "oracles/definitions.h"

/* x, w[0] and w[1], in that order. */
extern const definition pack_definition;
/* Part k of x, where w holds the k parts before it. */
extern const definition unpacked_definitions[3];
