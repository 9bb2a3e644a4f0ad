#include "harness/verdict/black_box.h"

#include <math.h>

/* As many elements are measured as this many elements read and written buy, within these limits. */
constexpr double WORK_FOR_EXPLAINING = 1e7;
enum { LEAST_EXPLAINED = 8, MOST_EXPLAINED = 4096 };

void black_box_explain(black_box *b, int input, arena *memory, comparison *x) {
  const buffer *gradient = &b->p->compiled->gradients.at[input];
  int64_t count = gradient->count;
  int64_t taken = MIN(count, (int64_t)CLAMP(WORK_FOR_EXPLAINING / (double)b->p->compiled->elements,
                                            LEAST_EXPLAINED, MOST_EXPLAINED));
  cell *got = arena_array(memory, cell, 3 * taken), *want = got + taken, *bounds = want + taken;
  for (int64_t n = 0; n < taken; n++) {
    int64_t k = taken == count ? n : (int64_t)(fmod((double)n * M_SQRT2, 1) * (double)count);
    measurement m = probe_kernel(b, &(probe){input, k, k + 1, .is_glance = true});
    bool is_wrong = m.verdict == SLOPE_REFUTED;
    got[n].f = m.claimed;
    want[n].f = is_wrong || (isfinite(m.tolerance) && isfinite(m.measured)) ? m.measured : m.claimed;
    bounds[n].f = is_wrong ? m.tolerance : fmax(m.tolerance, fabs(want[n].f - got[n].f));
  }
  *x = (comparison){.got = got, .want = want};
  compare_within(x, &(bounded){taken == count ? &gradient->type : &(tensor_type){F64, DIMS(taken)}, bounds});
  x->sampled = taken == count ? 0 : taken;
}
