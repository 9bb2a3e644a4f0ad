#include "harness/check/inputs.h"

#include "support/error.h"

#include <math.h>

static bool apply_range(const program *p, const char *option, role *roles, GError **error) {
  static const char usage[] = "--range takes NAME=LOW:HIGH, with LOW at most HIGH";
  const char *text = NULL;
  int i = program_split_option(p, option, usage, &text, error);
  if (i < 0) return false;
  char *colon = NULL, *end = "";
  double low = g_ascii_strtod(text, &colon), high = *colon == ':' ? g_ascii_strtod(colon + 1, &end) : NAN;
  if (colon == text || !(low <= high) || !isfinite(high - low) || end == colon + 1 || *end)
    return refuse(error, "%s, not %s", usage, option);
  dtype t = element_of(p->g, graph_arguments(p->g).at[i]);
  if (!dtype_is_float(t) &&
      (ceil(low) > floor(high) || low < MAX(cell_to_real(t, dtype_lowest(t)), -0x1p53) ||
       high > MIN(cell_to_real(t, dtype_highest(t)), 0x1p53)))
    return refuse(error, "--range %s does not hold values of type %s", option, dtype_name(t));
  roles[i] = (role){dtype_is_float(t) ? ROLE_RANGE : ROLE_INTEGER, .low = low, .high = high,
                    .distinct = roles[i].distinct};
  return true;
}

static void note_roles(const assembly *a, const role *roles, case_result *notes) {
  const program *file = a->subject->forward;
  int parameters = 0;
  for (guint i = 0; i < file->weights->len; i++)
    parameters += g_array_index(file->weights, stored_weight, i).argument >= 0;
  if (file->weights->len)
    case_note(notes, "of the model's %u stored weights, %d are parameters and the rest are constants",
              file->weights->len, parameters);
  for (int i = 0; i < graph_arguments(file->g).n; i++) {
    if (!in_forward(&a->problem, graph_arguments(a->problem.g).at[i])) continue;
    if (roles[i].kind == ROLE_ONE_HOT)
      case_note(notes, "%s holds labels: its rows are one-hot", program_argument_name(file, i));
    if (roles[i].kind == ROLE_INTEGER)
      case_note(notes, "%s is drawn from %.0f to %.0f%s", program_argument_name(file, i), ceil(roles[i].low),
                floor(roles[i].high), roles[i].is_number ? ", and at some points from far beyond" : "");
  }
}

role *roles_for(const assembly *a, case_result *notes, GError **error) {
  const check_options *o = a->subject->options;
  const program *file = a->subject->forward;
  role *roles = roles_infer(&a->problem);
  /* A loop's count may read an argument that nothing else does. */
  for (int i = 0; a->data_loop_line && i < graph_arguments(a->problem.g).n; i++) {
    bool real = is_float(a->problem.g, graph_arguments(a->problem.g).at[i]);
    roles[i].is_number = false;
    if (roles[i].kind == ROLE_UNUSED || roles[i].kind == ROLE_HYPERPARAMETER)
      roles[i] = (role){real ? ROLE_DATA : ROLE_INTEGER, .low = 0, .high = 1};
  }
  for (int i = 0; o->labels && i < graph_arguments(file->g).n; i++)
    if (roles[i].kind == ROLE_ONE_HOT) roles[i].kind = ROLE_DATA;
  for (char **key = o->labels; key && *key; key++) {
    int i = program_find_argument(file, *key, error);
    if (i < 0) return NULL;
    if (roles[i].kind != ROLE_INTEGER && roles[i].kind != ROLE_UNUSED) roles[i].kind = ROLE_ONE_HOT;
  }
  for (char **option = o->ranges; option && *option; option++)
    if (!apply_range(file, *option, roles, error)) return NULL;
  for (char **option = o->inputs; option && *option; option++) {
    const cell *data = NULL;
    int i = program_read_input(file, *option, a->problem.g->memory, &data, error);
    if (i < 0) return NULL;
    roles[i] = (role){ROLE_GIVEN, .given = data};
  }
  if (notes) note_roles(a, roles, notes);
  return roles;
}
