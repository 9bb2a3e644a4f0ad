/* Pairs, and value and gradient: the forms whose gradients are results, in the order of their arguments. */
#include "harness/check/subject.h"

#include "kernels/ops/build.h"
#include "support/error.h"

static int input_count(const assembly *a) { return graph_arguments(a->subject->forward->g).n; }

static bool fits(const graph *g, value gradient, value input) {
  return is_float(g, gradient) && is_float(g, input) && dims_equal(shape_of(g, gradient), shape_of(g, input));
}

/* Gives each gradient, in order, the first allowed argument that it fits; or from the other end, the last. */
static bool match(const assembly *a, values gradients, const bool *allowed, bool from_the_end, int *owners) {
  const graph *g = a->problem.g;
  int step = from_the_end ? -1 : 1, i = from_the_end ? input_count(a) - 1 : 0;
  for (int r = from_the_end ? gradients.n - 1 : 0; r >= 0 && r < gradients.n; r += step, i += step) {
    while (i >= 0 && i < input_count(a) &&
           !((!allowed || allowed[i]) && fits(g, gradients.at[r], graph_arguments(g).at[i])))
      i += step;
    if (i < 0 || i >= input_count(a)) return false;
    owners[r] = i;
  }
  return true;
}

static int count_floats(const assembly *a, const bool *allowed) {
  int count = 0;
  for (int i = 0; i < input_count(a); i++)
    count += (!allowed || allowed[i]) && is_float(a->problem.g, graph_arguments(a->problem.g).at[i]);
  return count;
}

static void claim_all(assembly *a, values gradients, const int *owners, const bool *selected,
                      case_result *notes) {
  g_autofree bool *unchecked = g_new0(bool, input_count(a) + 1);
  for (int i = 0; i < input_count(a); i++)
    unchecked[i] = is_float(a->problem.g, graph_arguments(a->problem.g).at[i]);
  for (int r = 0; r < gradients.n; r++)
    if (selected[owners[r]])
      assembly_claim(a, owners[r], VALUES(gradients.at[r]), NO_VALUE), unchecked[owners[r]] = false;
  g_autofree char *list = assembly_list(a, unchecked);
  if (notes && *list) case_note(notes, "no gradient checked for: %s", list);
}

bool infer_pair(assembly *a, values outputs, values cotangents, case_result *notes, GError **error) {
  const char *path = a->subject->backward->path;
  const bool *selected = a->selected;
  /* JAX gives an integer input a placeholder for a gradient. */
  values gradients = values_floats(a->problem.g, a->problem.g, a->results);
  const bool *allowed = gradients.n == count_floats(a, NULL) ? NULL : selected;
  g_autofree int *owners = g_new(int, gradients.n + 1);
  if (outputs.n == 0) return refuse(error, "%s: the forward has no float result", a->subject->forward->path);
  if (gradients.n != count_floats(a, allowed))
    return refuse(error, "%s: the backward returns %d gradients for %d float inputs: say which with --wrt",
                  path, gradients.n, count_floats(a, allowed));
  if (!match(a, gradients, allowed, false, owners))
    return refuse(error,
                  "%s: the backward's results do not have the shapes of the forward's float inputs, in order",
                  path);
  a->form = FORM_PAIR;
  a->problem.outputs = outputs, a->problem.cotangents = cotangents;
  claim_all(a, gradients, owners, selected, notes);
  return true;
}

static bool infer_value_and_gradient(assembly *a, values gradients, case_result *notes, GError **error) {
  graph *g = a->problem.g;
  const char *path = a->subject->forward->path;
  const bool *selected = a->selected;
  value loss =
      a->subject->options->loss ? assembly_find(a, a->subject->options->loss, error) : a->results.at[0];
  if (!loss) return false;
  const bool *allowed = gradients.n == count_floats(a, selected) ? selected : NULL;
  g_autofree int *owners = g_new(int, gradients.n), *other = g_new(int, gradients.n);
  if (!match(a, gradients, allowed, false, owners) || !match(a, gradients, allowed, true, other))
    return refuse(error, "%s: the results after the loss do not have the shapes of the chosen arguments",
                  path);
  for (int r = 0; r < gradients.n; r++)
    if (owners[r] != other[r])
      return refuse(
          error,
          "%s: result %d could be the gradient of %s or of %s: say which arguments have one with --wrt", path,
          r + 1, program_argument_name(a->subject->forward, owners[r]),
          program_argument_name(a->subject->forward, other[r]));
  a->form = FORM_VALUE_AND_GRADIENT;
  a->problem.outputs = values_append(g, VALUES(loss), NO_VALUES);
  a->problem.cotangents = values_append(g, VALUES(op_like(g, loss, 1)), NO_VALUES);
  if (notes)
    case_note(notes, "value and gradient: a loss, then %d gradient%s", gradients.n,
              gradients.n == 1 ? "" : "s");
  claim_all(a, gradients, owners, selected, notes);
  return true;
}

bool infer_single_function(assembly *a, case_result *notes, GError **error) {
  const graph *g = a->problem.g;
  form wanted = a->subject->form;
  values gradients = values_floats(a->problem.g, g, values_drop(a->results, a->results.n > 0));
  g_autofree int *owners = g_new(int, gradients.n + 1);
  bool is_step = false;
  a->fits_value_and_gradient = gradients.n > 0 && count_of(g, a->results.at[0]) == 1 &&
                               is_float(g, a->results.at[0]) && match(a, gradients, NULL, false, owners);
  if (wanted != FORM_VALUE_AND_GRADIENT && !infer_step(a, &is_step, notes, error)) return false;
  if (is_step) return true;
  if (wanted != FORM_STEP && a->fits_value_and_gradient)
    return infer_value_and_gradient(a, gradients, notes, error);
  return refuse(error,
                "%s: there is no backward to check: @%s %s. Give one with --backward, or write one with "
                "`vjpcheck emit`",
                a->subject->forward->path, a->subject->forward->function,
                wanted == FORM_STEP ? "updates no parameter"
                : wanted == FORM_VALUE_AND_GRADIENT
                    ? "does not return a scalar and then gradients"
                    : "neither updates parameters nor returns a scalar and then gradients");
}
