/* Finding which values of the emitted backward equal the true cotangent of some forward value. Values are
 * compared by two sums each, so that one more evaluation serves for any number of them. */
#include "harness/diagnose/diagnose.h"

#include "kernels/ops/build.h"

#include <math.h>

typedef struct {
  value of, owner; /* the owner is the forward value, for a true cotangent */
  int64_t count;
  double norm, projection; /* the projection, on fixed pseudo-random weights, is over the norm */
} fingerprint;

static int by_count(const void *left, const void *right) {
  const fingerprint *a = left, *b = right;
  return a->count != b->count ? (a->count > b->count) - (a->count < b->count)
                              : (a->norm > b->norm) - (a->norm < b->norm);
}

/* Fingerprints are taken in the order of the check's own evaluation, so that they need no more memory than it
 * did. */
static bool take_fingerprints(const problem *p, point at, const bool *wanted, const value *owners,
                              GArray *prints, GError **error) {
  graph *g = p->g;
  values gradients = NO_VALUES, sums = NO_VALUES;
  for (const claim *c = p->claims; c < p->claims + p->claim_count; c++) {
    values_push(g, &gradients, c->reference);
    values_push(g, &gradients, c->emitted);
  }
  values order = graph_postorder(g, values_append(g, p->outputs, gradients), g->memory);
  for (int i = 0; i < order.n; i++) {
    value v = order.at[i];
    if (!wanted[v] && !owners[v]) continue;
    value flat = op_flatten(g, op_convert(g, v, F64));
    values_push(g, &sums, op_reduce_all(g, OP_ADD, op_square(g, flat)));
    values_push(g, &sums, op_reduce_all(g, OP_ADD, op_mul(g, flat, op_noise(g, *type_of(g, flat), 0))));
    g_array_append_vals(prints, &(fingerprint){v, owners[v], count_of(g, v), 0, 0}, 1);
  }
  g_autoptr(plan) taken = plan_new(g, sums, error);
  if (!taken || !plan_run(taken, at, error)) return false;
  for (int i = (int)prints->len - 1; i >= 0; i--) {
    fingerprint *f = &g_array_index(prints, fingerprint, i);
    f->norm = sqrt(plan_output(taken, 2 * i)->f);
    f->projection = plan_output(taken, 2 * i + 1)->f / f->norm;
    if (!isfinite(f->projection) || !isfinite(f->norm)) g_array_remove_index_fast(prints, i);
  }
  g_array_sort(prints, by_count);
  return true;
}

/* A step's cotangents may carry a factor that it divides out at the end: a loss scale, or a count of batches.
 * The last one that a right gradient shares with the wrong ones shows it. NaN if there is none. */
static double carried_factor(const problem *p, const ruling *r, const GArray *prints, const bool *wanted,
                             double tolerance) {
  values right = NO_VALUES;
  for (int i = 0; i < p->claim_count && p->form == FORM_STEP; i++)
    if (r->comparisons[i].resolved && !r->comparisons[i].worst.count)
      values_push(p->g, &right, p->claims[i].emitted);
  g_autofree bool *shared = graph_cone(p->g, right);
  const fingerprint *first = (const fingerprint *)(const void *)prints->data, *end = first + prints->len;
  value last = NO_VALUE;
  double factor = NAN;
  for (const fingerprint *f = first; f < end; f++)
    for (const fingerprint *truth = first;
         truth < end && f->of > last && f->count > 1 && wanted[f->of] && shared[f->of]; truth++) {
      if (!truth->owner || truth->count != f->count ||
          fabs(fabs(truth->projection) - fabs(f->projection)) > tolerance)
        continue;
      last = f->of;
      factor = copysign(f->norm / truth->norm, f->projection * truth->projection);
    }
  return factor;
}

/* The factor by which the wrong gradient nearest the outputs is off, if that is all that is wrong with it. */
static double wrong_factor(const problem *p, const ruling *r) {
  for (const comparison *x = r->comparisons; x < r->comparisons + p->claim_count; x++) {
    int64_t count = count_of(p->g, x->want_value);
    if (x->worst.count && count > 1 && is_rescaled(x, count))
      return fit_multiple(x->got, x->want, count) / x->multiple;
  }
  return NAN;
}

static value find_owner(const GArray *prints, const fingerprint *f, double scale, double tolerance) {
  fingerprint least = {.count = f->count, .norm = f->norm / fabs(scale) * (1 - tolerance)};
  guint first = 0;
  for (guint end = prints->len; first < end;) {
    guint middle = (first + end) / 2;
    if (by_count(&g_array_index(prints, fingerprint, middle), &least) < 0)
      first = middle + 1;
    else
      end = middle;
  }
  value owner = NO_VALUE;
  for (guint i = first; i < prints->len; i++) {
    const fingerprint *truth = &g_array_index(prints, fingerprint, i);
    if (truth->count != f->count || truth->norm > least.norm * (1 + 2 * tolerance)) break;
    if (truth->owner && fabs(truth->projection - f->projection * copysign(1, scale)) <= tolerance)
      owner = owner ? MIN(owner, truth->owner) : truth->owner;
  }
  return owner;
}

match *match_cotangents(const ruling *r, point at, values suspects, double tolerance, GError **error) {
  const problem *p = r->p;
  int size = p->g->size;
  g_autofree bool *wanted = g_new0(bool, size);
  g_autofree value *owners = g_new0(value, size);
  g_autoptr(GHashTable) counts = g_hash_table_new(g_int64_hash, g_int64_equal);
  for (int i = 0; i < suspects.n; i++) {
    const node *n = behind_aliases(p->g, suspects.at[i]);
    wanted[n->id] = dtype_is_float(n->type.element) && n->count > 0;
    g_hash_table_add(counts, (int64_t *)&n->count);
  }
  /* Where several forward values share a cotangent, the earliest is the one whose backward comes next. */
  for (value v = p->known - 1; v > NO_VALUE; v--)
    if (p->trace.cotangents[v] && count_of(p->g, v) > 0 &&
        g_hash_table_contains(counts, &node_at(p->g, v)->count))
      owners[behind_aliases(p->g, p->trace.cotangents[v])->id] = v;

  g_autoptr(GArray) prints = g_array_new(FALSE, FALSE, sizeof(fingerprint));
  if (!take_fingerprints(p, at, wanted, owners, prints, error)) return nullptr;
  const double scales[] = {1, p->claims->multiple, carried_factor(p, r, prints, wanted, tolerance)};
  const double factors[] = {1, wrong_factor(p, r)};
  match *matches = g_new0(match, size);
  for (guint i = 0; i < prints->len; i++) {
    const fingerprint *f = &g_array_index(prints, fingerprint, i);
    for (size_t s = 0; wanted[f->of] && !matches[f->of].owner && s < 2 * G_N_ELEMENTS(scales); s++) {
      size_t is_rescaled = s / G_N_ELEMENTS(scales);
      double scale = scales[s % G_N_ELEMENTS(scales)] * factors[is_rescaled];
      if (!isnan(scale)) matches[f->of] = (match){find_owner(prints, f, scale, tolerance), is_rescaled};
    }
  }
  return matches;
}
