/* Pack and unpack under the pattern "b * c". The backward of each is the other. */
#pragma once

#include "harness/bridges/chain.h"

extern const layer pack_layer;
/* Ends the chain with an output for each of up to three parts. */
void chain_unpack(chain *c, int count, const dims *stars);
