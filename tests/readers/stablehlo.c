#include "tests/readers/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  exercise_file("fuzzed.mlir", data, size);
  return 0;
}
