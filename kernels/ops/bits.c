/* Masks at one bit an element, for those that are kept from one evaluation to the next. */
#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"
#include "support/parallel.h"

value op_pack_bits(graph *g, value mask) {
  return add_op(g, OP_PACK_BITS, (tensor_type){U64, DIMS(divide_up(count_of(g, mask), 64))}, VALUES(mask),
                nullptr, 0);
}

value op_unpack_bits(graph *g, value bits, dims shape) {
  return add_op(g, OP_UNPACK_BITS, (tensor_type){I1, shape}, VALUES(bits), nullptr, 0);
}

VECTORIZED void bits_pack(const cell *mask, int64_t count, cell *bits) {
  for (; count > 0; count -= 64, mask += 64) {
    uint64_t word = 0, n = (uint64_t)MIN(count, 64);
    for (uint64_t k = 0; k < n; k++) word |= (uint64_t)mask[k].i << k;
    (bits++)->i = (int64_t)word;
  }
}

VECTORIZED void bits_unpack(const cell *bits, int64_t start, int64_t count, cell *mask) {
  for (int64_t n = 0; count > 0; count -= n, start += n, mask += n) {
    uint64_t word = (uint64_t)bits[start / 64].i >> start % 64;
    n = MIN(count, 64 - start % 64);
    for (uint64_t k = 0; k < (uint64_t)n; k++) mask[k].i = (int64_t)(word >> k & 1);
  }
}

void run_pack_bits(const graph *g, const node *n, const cell *const *in, cell *out) {
  bits_pack(in[0], operand_of(g, n, 0)->count, out);
}

void run_unpack_bits(const graph *g, const node *n, const cell *const *in, cell *out) {
  bits_unpack(in[0], 0, n->count, out);
}
