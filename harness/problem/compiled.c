/* From a compiled kernel, and the graph of its reference if it has one, to a problem. */
#include "harness/problem/problem.h"

#include "kernels/ops/build.h"
#include "kernels/transform/simplify.h"
#include "kernels/transform/straighten.h"
#include "support/budget.h"
#include "support/error.h"

#include <math.h>

/* An element is held in a buffer, its dual and their copies, and as cells at a point and in what that yields.
 */
enum { MOST_ELEMENTS = 1 << 28, MOST_TENSORS = 1 << 16, BYTES_PER_ELEMENT = 64 };

static bool is_float_type(int type) { return type >= 0 && type <= VJPCHECK_BF16; }

static bool validate_role(const vjpcheck_tensor *t, bool is_input, const char *kind, int i, GError **error) {
  bool is_known =
      t->role == VJPCHECK_VARIABLE || (is_input ? t->role == VJPCHECK_CONSTANT || t->role == VJPCHECK_INDEX
                                                : t->role == VJPCHECK_SAVED || t->role == VJPCHECK_SCRATCH);
  if (!is_known) return refuse(error, "%s %d cannot have the role %d", kind, i, t->role);
  if (t->type < 0 || t->type > VJPCHECK_BOOL)
    return refuse(error, "%s %d has the unknown type %d", kind, i, t->type);
  if (t->type && t->role <= VJPCHECK_INDEX && is_float_type(t->type) == (t->role == VJPCHECK_INDEX))
    return refuse(error, "%s %d must hold %s", kind, i,
                  t->role == VJPCHECK_INDEX ? "integers" : "floats, or be an index");
  double most = t->type == VJPCHECK_I32 ? G_MAXINT32 : t->type == VJPCHECK_BOOL ? 1 : 0x1p53 - 1;
  bool point_range = t->role == VJPCHECK_VARIABLE && t->low == t->high && t->low != 0;
  bool whole =
      t->role != VJPCHECK_INDEX ||
      (ceil(t->low) <= t->high && t->low >= (t->type == VJPCHECK_BOOL ? 0 : -most - 1) && t->high <= most);
  return (t->low <= t->high && !point_range && whole) ||
         refuse(error, "%s %d cannot be drawn from the range %g to %g", kind, i, t->low, t->high);
}

static bool validate_list(const vjpcheck_tensor *list, int count, bool is_input, double *total,
                          GError **error) {
  const char *kind = is_input ? "input" : "output";
  bool has_variable = false;
  for (int i = 0; i < count; i++) {
    const vjpcheck_tensor *t = &list[i];
    if (t->rank < 0 || t->rank > VJPCHECK_MAX_RANK)
      return refuse(error, "%s %d has rank %d; it must be from 0 to %d", kind, i, t->rank, VJPCHECK_MAX_RANK);
    double room = 1;
    for (int axis = 0; axis < t->rank; axis++) {
      if (t->shape[axis] < 0) return refuse(error, "%s %d has a negative extent", kind, i);
      room *= (double)MAX(t->shape[axis], 1);
    }
    *total += room;
    if (*total > MOST_ELEMENTS)
      return refuse(error, "with %s %d, the kernel has over %d elements", kind, i, MOST_ELEMENTS);
    if (!validate_role(t, is_input, kind, i, error)) return false;
    has_variable |= t->role == VJPCHECK_VARIABLE;
  }
  return has_variable || refuse(error, "no %s is a variable, so there is no gradient to check", kind);
}

static bool validate(const vjpcheck_kernel *k, GError **error) {
  if (!k || !k->forward || !k->backward) return refuse(error, "a kernel needs a forward and a backward");
  if (!is_float_type(k->precision))
    return refuse(error, "the precision must be a float type, not %d", k->precision);
  if (k->flags < 0 || k->flags >= 2 * VJPCHECK_ROUNDS_INSIDE)
    return refuse(error, "the flags %d are unknown", k->flags);
  if (k->input_count > (k->input_list ? MOST_TENSORS : VJPCHECK_MAX_TENSORS) ||
      k->output_count > (k->output_list ? MOST_TENSORS : VJPCHECK_MAX_TENSORS))
    return refuse(error, "the arrays hold %d tensors each, and input_list and output_list %d",
                  VJPCHECK_MAX_TENSORS, MOST_TENSORS);
  double total = 0;
  return validate_list(k->input_list ? k->input_list : k->inputs, k->input_count, true, &total, error) &&
         validate_list(k->output_list ? k->output_list : k->outputs, k->output_count, false, &total, error) &&
         budget_allows(total * BYTES_PER_ELEMENT, "for its buffers, the kernel", error);
}

static bool can_be_in_place(const compiled *c) {
  const buffer *dx = c->gradients.at, *dy = c->cotangents.at;
  return dx->data && dy->data && dx->count == dy->count && dx->type.element == dy->type.element &&
         !(c->kernel->flags & VJPCHECK_ACCUMULATES);
}

/* Shapes may differ where the elements are as many. */
static value adapt(graph *g, value v, const tensor_type *to, const buffer *b, const tensor_type *theirs,
                   GError **error) {
  if (count_of(g, v) == type_count(to) && is_float(g, v) == dtype_is_float(to->element))
    return op_reshape(g, element_of(g, v) == to->element ? v : op_convert(g, v, to->element), to->shape);
  return refuse(error, "%s is %s, and in the reference %s", b->name, type_text(&b->type).s,
                type_text(theirs).s);
}

static bool add_reference(problem *p, const graph *reference, GError **error) {
  graph *g = p->g;
  const compiled *c = p->compiled;
  values formal = graph_arguments(reference), given = NO_VALUES;
  if (formal.n != c->inputs.n || reference->results.n != p->cotangents.n)
    return refuse(error, "the reference takes %d inputs and gives %d results, where the kernel has %d and %d",
                  formal.n, reference->results.n, c->inputs.n, p->cotangents.n);
  for (int i = 0; i < formal.n && !*error; i++) {
    const tensor_type *theirs = type_of(reference, formal.at[i]);
    values_push(g, &given, adapt(g, argument_at(p, i)->id, theirs, &c->inputs.at[i], theirs, error));
  }
  if (*error) return false;
  straightener into = {.into = g};
  g_autofree value *map = straighten(&into, reference, given, NO_VALUES);
  if (into.data_loop_line) return refuse(error, "the reference has a loop whose count depends on the data");
  for (const buffer *y = c->outputs.at; y < c->outputs.at + c->outputs.n && !*error && !g->error; y++) {
    if (!has_role(y, VJPCHECK_VARIABLE)) continue;
    value result = map[reference->results.at[p->outputs.n]];
    values_push(g, &p->outputs, adapt(g, result, &y->type, y, type_of(g, result), error));
  }
  if (!*error && !g->error) problem_finish(p);
  return !*error && (!g->error || refuse(error, "the reference: %s", g->error));
}

problem *problem_of_kernel(const vjpcheck_kernel *k, const graph *reference, const check_options *options,
                           GError **error) {
  if (!validate(k, error)) return nullptr;
  graph *g = graph_new_simplifying();
  compiled *c = compiled_new(g->memory, k);
  for (int i = 0; i < c->inputs.n; i++) graph_argument(g, c->inputs.at[i].type);
  for (int i = 0; i < c->cotangents.n; i++)
    if (c->cotangents.at[i].data) graph_argument(g, c->cotangents.at[i].type);
  g_autoptr(problem) p = problem_new(g, options);
  p->compiled = c;
  p->cotangents = values_drop(graph_arguments(g), c->inputs.n);
  for (int i = 0; i < c->inputs.n; i++) {
    p->names[i] = c->inputs.at[i].name;
    if (c->gradients.at[i].data) problem_claim(p, i, NO_VALUE);
  }
  if ((k->flags & VJPCHECK_IN_PLACE) && !can_be_in_place(c)) {
    refuse(error, "VJPCHECK_IN_PLACE needs a variable input 0 like output 0, and no accumulation");
    return nullptr;
  }
  if (!reference) p->effort = effort_of(p);
  return !reference || add_reference(p, reference, error) ? g_steal_pointer(&p) : nullptr;
}
