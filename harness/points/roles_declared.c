/* What the user says of the arguments: --input, --range and --labels, or a compiled kernel's tensors. */
#include "harness/points/roles.h"

#include "support/error.h"

#include <math.h>

static bool apply_range(const program *p, const char *option, role *roles, GError **error) {
  static const char usage[] = "--range takes NAME=LOW:HIGH, with LOW at most HIGH";
  const char *text = nullptr;
  int i = program_split_option(p, option, usage, &text, error);
  if (i < 0) return false;
  char *colon = nullptr, *end = "";
  double low = g_ascii_strtod(text, &colon), high = *colon == ':' ? g_ascii_strtod(colon + 1, &end) : NAN;
  if (colon == text || !(low <= high) || !isfinite(high - low) || end == colon + 1 || *end)
    return refuse(error, "%s, not %s", usage, option);
  dtype t = element_of(p->g, graph_arguments(p->g).at[i]);
  if (!dtype_is_float(t) &&
      (ceil(low) > floor(high) || low < MAX(cell_to_real(t, dtype_lowest(t)), -0x1p53) ||
       high > MIN(cell_to_real(t, dtype_highest(t)), 0x1p53)))
    return refuse(error, "--range %s does not hold values of type %s", option, dtype_name(t));
  roles[i] = (role){dtype_is_float(t) ? ROLE_RANGE : ROLE_INTEGER, .low = low, .high = high,
                    .distinct = roles[i].distinct, .restricted = true};
  return true;
}

static void note_roles(problem *p, const role *roles) {
  const GArray *weights = p->files.forward->weights;
  int parameters = 0;
  for (guint i = 0; i < weights->len; i++)
    parameters += g_array_index(weights, stored_weight, i).argument >= 0;
  if (weights->len)
    problem_note(p, "of the model's %u stored weights, %d are parameters and the rest are constants",
                 weights->len, parameters);
  for (int i = 0; i < argument_count(p); i++) {
    if (!in_forward(p, argument_at(p, i)->id)) continue;
    if (roles[i].kind == ROLE_LABELS)
      problem_note(p, "%s holds labels: its rows are one-hot%s", p->names[i],
                   roles[i].soft ? ", or soft" : "");
    if (roles[i].kind == ROLE_MASK) problem_note(p, "%s is a mask: it is drawn as 0 or 1", p->names[i]);
    if (roles[i].kind == ROLE_INTEGER)
      problem_note(p, "%s is drawn from %.0f to %.0f%s", p->names[i], ceil(roles[i].low),
                   floor(roles[i].high), roles[i].is_number ? ", and at some points from far beyond" : "");
  }
}

static bool apply_options(problem *p, role *roles, GError **error) {
  const check_options *o = &p->options;
  const program *file = p->files.forward;
  for (int i = 0; i < argument_count(p); i++) {
    if (o->labels && roles[i].kind == ROLE_LABELS) roles[i].kind = ROLE_DATA;
    /* A loop's count may read an argument that nothing else does. */
    roles[i].is_number &= !p->data_loop_line;
    if (p->data_loop_line && (roles[i].kind == ROLE_UNUSED || roles[i].kind == ROLE_HYPERPARAMETER))
      roles[i] =
          (role){is_float(p->g, argument_at(p, i)->id) ? ROLE_DATA : ROLE_INTEGER, .low = 0, .high = 1};
  }
  for (char **key = o->labels; key && *key; key++) {
    int i = program_find_argument(file, *key, error);
    if (i < 0) return false;
    if (roles[i].kind != ROLE_INTEGER && roles[i].kind != ROLE_UNUSED) roles[i] = (role){ROLE_LABELS};
  }
  for (char **key = o->unique; key && *key; key++) {
    int i = program_find_argument(file, *key, error);
    if (i < 0) return false;
    if (is_float(p->g, argument_at(p, i)->id))
      return refuse(error, "--unique takes an integer argument, not %s", *key);
    roles[i].distinct = true;
  }
  for (char **option = o->ranges; option && *option; option++)
    if (!apply_range(file, *option, roles, error)) return false;
  for (char **option = o->model.inputs; option && *option; option++) {
    const cell *data = nullptr;
    int i = program_read_input(file, *option, p->g->memory, &data, error);
    if (i < 0) return false;
    roles[i] = (role){ROLE_GIVEN, .restricted = true, .given = data};
  }
  note_roles(p, roles);
  return true;
}

/* Code may index by an integer unchecked, so none is drawn beyond its range. */
static void apply_declaration(const problem *p, const buffer *x, role *r) {
  const vjpcheck_tensor *t = x->declared;
  bool is_index = t->role == VJPCHECK_INDEX;
  if (t->values) {
    cell *given = arena_array(p->g->memory, cell, x->count + 1);
    buffer_decode(x, t->values, given, x->count);
    *r = (role){ROLE_GIVEN, .low = t->low, .high = t->high, .given = given};
  } else if (t->low || t->high) {
    *r =
        (role){is_index ? ROLE_INTEGER : ROLE_RANGE, .low = t->low, .high = t->high, .distinct = r->distinct};
  } else if (r->kind == ROLE_UNUSED) {
    *r = (role){is_index ? ROLE_INTEGER : ROLE_DATA, .high = x->type.element == I1};
  }
  r->is_number = r->wraps = false;
  /* Soft labels would not sum to one, once they are rounded. */
  r->soft &= x->type.element == F64;
}

role *roles_for(problem *p, GError **error) {
  role *roles = is_black_box(p) ? arena_array(p->g->memory, role, argument_count(p)) : roles_infer(p);
  for (int i = 0; p->compiled && i < argument_count(p); i++)
    if (i < p->compiled->inputs.n)
      apply_declaration(p, &p->compiled->inputs.at[i], &roles[i]);
    else
      roles[i] = (role){ROLE_COTANGENT};
  return !p->flat || apply_options(p, roles, error) ? roles : nullptr;
}
