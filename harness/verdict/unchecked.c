/* What the points left unchecked, and whether that withholds a pass. */
#include "harness/verdict/evidence.h"

#include "kernels/ops/kernel.h"
#include "reports/describe.h"
#include "support/order.h"

#include <math.h>

/* A function that stayed flat is not flat over the reals, so what it hid could have been seen. Marks the ops
 * that it hid, and returns it; or null. */
static const branch *find_saturated(const evidence *e, bool *hidden) {
  const branch *first = nullptr;
  for (guint i = 0; i < e->seen.branches->branches->len; i++) {
    const branch *b = branch_at(e->seen.branches, i);
    if (!b->saturates || !coverage_lacks(e->seen.branches, b, true) ||
        coverage_state(e->seen.branches, b, true) >= SIDE_REACHED ||
        coverage_state(e->seen.branches, b, false) < SIDE_SHOWN)
      continue;
    g_autofree bool *behind = smooth_cone(e->p->g, VALUES(b->at->id));
    for (value v = 1; v < e->p->known; v++) {
      hidden[v] |= behind[v] && power_of(e->seen.power, v) > CHECKED;
      if (hidden[v] && !first) first = b;
    }
  }
  return first;
}

static void report_ops(const evidence *e, const bool *hidden) {
  case_result *result = e->result;
  /* A narrow kernel is checked less closely than a graph, and its report says how closely. */
  double checked = e->p->compiled ? 2 * SEEN_SHARE : CHECKED;
  g_autoptr(GHashTable) listed = g_hash_table_new(nullptr, nullptr);
  result->unchecked = arena_array(result->memory, int, e->p->known);
  for (value v = 1; v < e->p->known; v++) {
    double shown = power_of(e->seen.power, v);
    int line = node_at(e->p->g, v)->from.line;
    if (shown <= checked) result->checked_to = fmax(result->checked_to, shown);
    if (shown > checked && (shown != POWER_CANCELS || hidden[v]) &&
        g_hash_table_add(listed, GINT_TO_POINTER(line)))
      result->unchecked[result->unchecked_count++] = line;
  }
  qsort(result->unchecked, (size_t)result->unchecked_count, sizeof(int), compare_ints);
}

static char *lines_in(const evidence *e, side_state state) {
  g_autoptr(GArray) lines = coverage_lines(e->seen.branches, state);
  return lines->len ? line_list((const int *)(const void *)lines->data, (int)lines->len) : nullptr;
}

void conclude_power(const evidence *e) {
  g_autofree bool *hidden = g_new0(bool, e->p->known);
  const branch *flat = find_saturated(e, hidden);
  report_ops(e, hidden);
  g_autofree char *guards = lines_in(e, SIDE_GUARD), *missed = lines_in(e, SIDE_UNCHECKED);
  e->result->one_sided = guards != nullptr;
  if (guards) case_note(e->result, "only one side was seen of the decision on the forward's %s", guards);
  if (flat)
    case_conclude(e->result, VERDICT_INCONCLUSIVE,
                  &(reason){REASON_HIDDEN_OPS, .text = op_table(flat->at->op)->name, {flat->at->from.line}});
  if (missed)
    case_conclude(e->result, VERDICT_INCONCLUSIVE, &(reason){REASON_SIDE_UNCHECKED, .text = missed});
}
