/* A line is cleared if a value that is known to be right depends on it. The suspects for a fault are the
 * lines, not cleared, that all the gradients which it spoils depend on. This works on the graph as written,
 * where a line that repeats another is still a line of its own. */
#include "harness/diagnose/diagnose.h"

#include "kernels/ops/kernel.h"
#include "support/order.h"

#include <math.h>

enum { MOST_SUSPECTS = 25, MOST_FAULTS = 5, FARTHEST = 2 * MOST_SUSPECTS, FEEDER_DEPTH = 3 };
/* An error this many times a gradient means that the true one is all but zero. */
constexpr double ERROR_OF_A_ZERO = 1e6;
/* Values must match far more closely than the least wrong gradient does, or it would pass for right. */
constexpr double CLOSER = 100;
constexpr double LOOSEST_MATCH = 1e-6;
constexpr double TIGHTEST_MATCH = 1e-13;

typedef struct {
  const problem *p;
  const ruling *r;
  graph *flat;
  arena *memory;
  case_result *result;
  match *matches; /* by value of the problem's graph */
  bool *cleared;  /* this and the rest: by value of the flat graph */
  bool **open;    /* by claim: what a wrong gradient depends on, until its fault is found; else null */
} locator;

static const node *image_of(const locator *l, value v) { return behind_aliases(l->p->g, l->p->image[v]); }

static value true_owner(const locator *l, value v) {
  const match *m = &l->matches[image_of(l, v)->id];
  return m->rescaled ? NO_VALUE : m->owner;
}

/* The lines that compute a value of the problem's graph. */
static values lines_for(const locator *l, value target) {
  values found = NO_VALUES;
  target = behind_aliases(l->p->g, target)->id;
  for (value v = l->p->backward_from; v < l->flat->size; v++)
    if (l->p->image[v] && image_of(l, v)->id == target) values_push(l->flat, &found, v);
  return found;
}

/* Of several lines with the same value, only the one that is returned or updated with is meant. */
static bool *cone_of_claim(const locator *l, int i) {
  const claim *c = &l->p->claims[i];
  if (l->p->form == FORM_STEP)
    return arena_take(l->memory, graph_cone(l->flat, VALUES(c->held ? c->held : c->update)));
  values roots = lines_for(l, c->emitted), kept = NO_VALUES;
  g_autofree bool *used = graph_cone(l->flat, l->flat->results);
  for (int k = 0; k < roots.n; k++)
    if (used[roots.at[k]]) values_push(l->flat, &kept, roots.at[k]);
  return arena_take(l->memory, graph_cone(l->flat, kept));
}

/* A sum that is right says little about its terms, which could be in the wrong order or cancel. */
static bool vouches_for_operands(const locator *l, const node *image) {
  return behind_views(l->p->g, image->id)->op != OP_REDUCE;
}

static void clear_lines(locator *l) {
  const problem *p = l->p;
  g_autofree bool *right = g_new0(bool, p->g->size), *wrong = g_new0(bool, p->g->size);
  for (int i = 0; i < p->claim_count; i++) {
    const comparison *x = &l->r->comparisons[i];
    if (x->worst.count || x->resolved)
      (x->worst.count ? wrong : right)[behind_aliases(p->g, p->claims[i].emitted)->id] = true;
    if (x->worst.count) wrong[image_of(l, p->claims[i].held)->id] = true;
  }
  l->cleared = arena_array(l->memory, bool, l->flat->size);
  for (value v = l->flat->size - 1; v > NO_VALUE; v--) {
    const node *n = node_at(l->flat, v), *image = image_of(l, v);
    bool forward = in_forward(p, image->id);
    if (l->p->image[v] && !wrong[image->id] && behind_views(p->g, image->id)->op != OP_CONSTANT)
      l->cleared[v] |= forward || ((right[image->id] || true_owner(l, v)) && vouches_for_operands(l, image));
    /* A right gradient may read a wrong one, for a norm that then clips nothing. */
    l->cleared[v] &= forward || !wrong[image->id];
    for (int k = 0; l->cleared[v] && k < n->in.n; k++) l->cleared[n->in.at[k]] = true;
  }
  for (int i = 0; i < graph_arguments(l->flat).n; i++) l->cleared[graph_arguments(l->flat).at[i]] = true;
}

static int count_suspects(const locator *l, const bool *cone, const bool *within) {
  int count = 0;
  for (value v = 1; v < l->flat->size; v++)
    count +=
        cone[v] && !l->cleared[v] && (!within || (within[v] && behind_views(l->flat, v)->op != OP_CONSTANT));
  return count;
}

static source_line quote(arena *memory, const program *file, int line) {
  return (source_line){line, arena_take(memory, program_line(file, line)),
                       arena_take(memory, program_line_origin(file, line))};
}

void add_fault(const problem *p, case_result *result, const char *input, GArray *lines, const node *forward) {
  const program *file = programs_last(&p->files);
  arena *memory = result->memory;
  if (!result->fault_count) result->faults = arena_array(memory, fault, MOST_FAULTS);
  g_array_sort(lines, compare_ints);
  fault *f = &result->faults[result->fault_count++];
  *f = (fault){input, arena_string(memory, file->path), arena_array(memory, source_line, lines->len),
               (int)MIN(lines->len, MOST_SUSPECTS)};
  for (int i = 0; i < f->line_count; i++) f->lines[i] = quote(memory, file, g_array_index(lines, int, i));
  if (!forward) return;
  f->forward_op = op_table(forward->op)->name;
  f->forward_file = arena_string(memory, p->files.forward->path);
  f->forward_line = quote(memory, p->files.forward, forward->from.line);
}

void add_line(GArray *lines, int line) {
  for (guint i = 0; i < lines->len; i++)
    if (g_array_index(lines, int, i) == line) return;
  if (line > 0 && lines->len < MOST_SUSPECTS) g_array_append_val(lines, line);
}

/* A faulty line can give a value that is right for something else, as when it passes its operand through, so
 * the cleared lines that feed the suspects are listed too where there is room. */
static void add_feeders(const locator *l, value v, int depth, GArray *lines) {
  const node *n = node_at(l->flat, v);
  if (depth == FEEDER_DEPTH) add_line(lines, n->from.call_line);
  for (int k = 0; k < n->in.n; k++) {
    const node *x = operand_of(l->flat, n, k);
    if (!l->cleared[x->id] || x->op == OP_ARGUMENT) continue;
    /* The forward's own lines are not in doubt, but one that only repeats its value may be meant to do
     * otherwise. */
    const node *image = image_of(l, x->id);
    bool own = in_forward(l->p, image->id) && (image->from.line == x->from.line || node_is_alias(l->flat, x));
    if (x->op == OP_CONSTANT ? x->from.line >= n->from.line - 2 * MOST_SUSPECTS : !own)
      add_line(lines, x->from.line);
    if (node_is_alias(l->flat, x) && depth > 0) add_feeders(l, x->id, depth - 1, lines);
  }
}

static const node *forward_op_of(const locator *l, const bool *suspect) {
  value owner = NO_VALUE;
  for (value v = 1; v < l->flat->size; v++)
    for (int k = 0; suspect[v] && k < node_at(l->flat, v)->in.n; k++) {
      value x = node_at(l->flat, v)->in.at[k], matched = suspect[x] ? NO_VALUE : true_owner(l, x);
      if (matched && behind_views(l->p->g, matched)->op != OP_ARGUMENT)
        owner = owner ? MIN(owner, matched) : matched;
    }
  if (!owner && l->p->outputs.n == 1) owner = l->p->outputs.at[0];
  const node *n = behind_aliases(l->p->g, owner);
  return owner && n->op != OP_ARGUMENT ? n : nullptr;
}

/* When there are too many suspects, those go first that are fewest ops past a cleared line. Constants and
 * views go with what reads them. Free with g_free. */
static int *distances_from_cotangents(const locator *l, const bool *suspect) {
  int *distance = g_new0(int, l->flat->size);
  for (value v = 1; v < l->flat->size; v++) {
    const node *n = node_at(l->flat, v);
    if (!suspect[v] || behind_views(l->flat, v)->op == OP_CONSTANT) continue;
    for (int k = 0; k < n->in.n; k++) distance[v] = MAX(distance[v], distance[n->in.at[k]]);
    distance[v] = CLAMP(distance[v] + !op_is_view(n->op), 1, FARTHEST);
  }
  for (value v = l->flat->size - 1; v > NO_VALUE; v--)
    for (int k = 0; suspect[v] && k < node_at(l->flat, v)->in.n; k++) {
      value x = node_at(l->flat, v)->in.at[k];
      if (behind_views(l->flat, x)->op == OP_CONSTANT)
        distance[x] = distance[x] ? MIN(distance[x], distance[v]) : distance[v];
    }
  return distance;
}

/* Once a cotangent has the wrong factor, what follows only passes it on. */
static void stop_at_rescaled(const locator *l, bool *suspect) {
  for (value v = 1; v < l->flat->size; v++) {
    const match *m = &l->matches[image_of(l, v)->id];
    if (!suspect[v] || !m->owner || !m->rescaled || !vouches_for_operands(l, image_of(l, v))) continue;
    g_autofree bool *before = graph_cone(l->flat, VALUES(v));
    for (value other = 1; other < l->flat->size; other++) suspect[other] &= before[other];
    return;
  }
}

static void report_fault(const locator *l, const bool *suspect, const bool *cone, const char *input) {
  g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(int));
  g_autofree int *distance = distances_from_cotangents(l, suspect);
  for (int far = 1; far <= FARTHEST; far++)
    for (value v = 1; v < l->flat->size; v++)
      if (suspect[v] && distance[v] == far) add_line(lines, node_at(l->flat, v)->from.line);
  for (value v = 1; v < l->flat->size; v++)
    if (suspect[v]) add_feeders(l, v, FEEDER_DEPTH, lines);
  /* With every line cleared, the gradient is a right value in the wrong place. */
  for (value v = l->flat->size - 1; v > NO_VALUE && lines->len == 0; v--)
    if (cone[v]) add_line(lines, node_at(l->flat, v)->from.line);
  add_fault(l->p, l->result, input, lines, forward_op_of(l, suspect));
}

/* Starts from the wrong gradient with the fewest suspects; one that is zero shows too little of its fault to
 * lead. */
static bool locate_next(locator *l) {
  int first = -1, fewest = G_MAXINT;
  for (int i = 0; i < l->p->claim_count; i++) {
    int count = l->open[i] ? count_suspects(l, l->open[i], nullptr) +
                                 (l->r->comparisons[i].error > ERROR_OF_A_ZERO) * MOST_SUSPECTS
                           : G_MAXINT;
    if (count < fewest) first = i;
    fewest = MIN(fewest, count);
  }
  if (first < 0) return false;
  const bool *cone = l->open[first];
  bool *suspect = arena_array(l->memory, bool, l->flat->size);
  const char *input = gradient_of(l->result, &l->p->claims[first])->input;
  for (value v = 1; v < l->flat->size; v++) suspect[v] = cone[v] && !l->cleared[v];
  l->open[first] = nullptr;
  for (int i = 0; i < l->p->claim_count; i++) {
    if (!l->open[i] || count_suspects(l, l->open[i], suspect) == 0) continue;
    for (value v = 1; v < l->flat->size; v++) suspect[v] &= l->open[i][v];
    gradient_of(l->result, &l->p->claims[i])->caused_by = input;
    l->open[i] = nullptr;
  }
  stop_at_rescaled(l, suspect);
  report_fault(l, suspect, cone, input);
  return true;
}

static double match_tolerance(const locator *l) {
  double tolerance = LOOSEST_MATCH;
  for (int i = 0; i < l->p->claim_count; i++) {
    const comparison *x = &l->r->comparisons[i];
    if (x->worst.count)
      tolerance =
          fmin(tolerance,
               relative_distance(x->got, x->want, count_of(l->p->g, x->want_value), x->multiple) / CLOSER);
  }
  return MAX(tolerance, TIGHTEST_MATCH);
}

bool locate_faults(const ruling *r, point at, case_result *result, GError **error) {
  g_autoptr(arena) memory = arena_new();
  const problem *p = r->p;
  locator l = {p, r, p->flat, memory, result, .open = arena_array(memory, bool *, p->claim_count)};
  bool *involved = arena_array(memory, bool, l.flat->size);
  for (int i = 0; i < p->claim_count; i++) {
    /* A parameter with no update has no lines. */
    if (r->comparisons[i].worst.count == 0 || is_left_alone(p, &p->claims[i])) continue;
    l.open[i] = cone_of_claim(&l, i);
    for (value v = 1; v < l.flat->size; v++) involved[v] |= l.open[i][v];
  }
  values emitted = NO_VALUES;
  for (value v = 1; v < l.flat->size; v++)
    if (involved[v] && !in_forward(p, image_of(&l, v)->id) && image_of(&l, v)->op != OP_CONSTANT)
      values_push(p->g, &emitted, p->image[v]);
  g_autofree match *matches = l.matches = match_cotangents(r, at, emitted, match_tolerance(&l), error);
  if (!matches) return false;
  clear_lines(&l);
  while (result->fault_count < MOST_FAULTS && locate_next(&l)) continue;
  return true;
}
