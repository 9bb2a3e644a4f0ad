/* Scrambles 64 bits (the SplitMix64 finalizer), to derive unrelated seeds and noise from related keys. */
#pragma once

#include <stdint.h>

static inline uint64_t mix(uint64_t key, uint64_t salt) {
  uint64_t z = key + (salt + 1) * UINT64_C(0x9E3779B97F4A7C15);
  z = (z ^ (z >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
  z = (z ^ (z >> 27)) * UINT64_C(0x94D049BB133111EB);
  return z ^ (z >> 31);
}
