/* Pairs, fused pairs, and value and gradient: the forms whose gradients are results, in the order of their
 * arguments. */
#include "harness/problem/forms.h"

#include "kernels/ops/build.h"
#include "support/error.h"

enum { MOST_LISTED = 6 };

const char *draft_list(const draft *d, const bool *marked) {
  g_autoptr(GString) list = g_string_new(nullptr);
  int count = 0;
  for (int i = 0; i < d->inputs.n; i++)
    if (marked[i] && count++ < MOST_LISTED)
      g_string_append_printf(list, "%s%s", count > 1 ? ", " : "", d->p->names[i]);
  if (count > MOST_LISTED) g_string_append_printf(list, " and %d more", count - MOST_LISTED);
  return count ? arena_string(d->g->memory, list->str) : nullptr;
}

void draft_note(const draft *d, const char *what, const bool *marked) {
  const char *list = draft_list(d, marked);
  if (list) problem_note(d->p, "%s: %s", what, list);
}

void draft_set_loss(const draft *d, form f, value loss) {
  d->p->form = f;
  d->p->outputs = values_append(d->g, VALUES(loss), NO_VALUES);
  d->p->cotangents = values_append(d->g, VALUES(op_like(d->g, loss, 1)), NO_VALUES);
}

static bool fits(const graph *g, value gradient, value input) {
  return is_float(g, gradient) && is_float(g, input) && dims_equal(shape_of(g, gradient), shape_of(g, input));
}

/* Gives each gradient, in order, the first allowed argument that it fits; or from the other end, the last. */
static bool match(const draft *d, values gradients, const bool *allowed, bool from_the_end, int *owners) {
  int step = from_the_end ? -1 : 1, i = from_the_end ? d->inputs.n - 1 : 0;
  for (int r = from_the_end ? gradients.n - 1 : 0; r >= 0 && r < gradients.n; r += step, i += step) {
    while (i >= 0 && i < d->inputs.n &&
           !((!allowed || allowed[i]) && fits(d->g, gradients.at[r], d->inputs.at[i])))
      i += step;
    if (i < 0 || i >= d->inputs.n) return false;
    owners[r] = i;
  }
  return true;
}

static int count_floats(const draft *d, const bool *allowed) {
  int count = 0;
  for (int i = 0; i < d->inputs.n; i++) count += (!allowed || allowed[i]) && is_float(d->g, d->inputs.at[i]);
  return count;
}

static void claim_all(const draft *d, values gradients, const int *owners) {
  g_autofree bool *unchecked = g_new0(bool, d->inputs.n + 1);
  for (int i = 0; i < d->inputs.n; i++) unchecked[i] = is_float(d->g, d->inputs.at[i]);
  for (int r = 0; r < gradients.n; r++) {
    unchecked[owners[r]] = !d->selected[owners[r]];
    if (d->selected[owners[r]]) problem_claim(d->p, owners[r], gradients.at[r]);
  }
  draft_note(d, "no gradient checked for", unchecked);
}

/* For a function that may return only some gradients, as jax.grad does. `first` is the number of the first.
 */
static bool claim_by_shape(const draft *d, values gradients, int first, GError **error) {
  const char *path = programs_last(&d->p->files)->path;
  const bool *allowed = gradients.n == count_floats(d, d->selected) ? d->selected : nullptr;
  g_autofree int *owners = g_new(int, gradients.n + 1), *other = g_new(int, gradients.n + 1);
  if (!match(d, gradients, allowed, false, owners) || !match(d, gradients, allowed, true, other))
    return refuse(error, "%s: the results from number %d on do not have the shapes of the chosen arguments",
                  path, first);
  for (int r = 0; r < gradients.n; r++)
    if (owners[r] != other[r])
      return refuse(
          error,
          "%s: result %d could be the gradient of %s or of %s: say which arguments have one with --wrt", path,
          first + r, d->p->names[owners[r]], d->p->names[other[r]]);
  claim_all(d, gradients, owners);
  return true;
}

bool infer_pair(const draft *d, GError **error) {
  const char *path = d->p->files.backward->path;
  /* JAX gives an integer input a placeholder for a gradient. */
  values gradients = values_floats(d->g, d->g, d->results);
  const bool *allowed = gradients.n == count_floats(d, nullptr) ? nullptr : d->selected;
  g_autofree int *owners = g_new(int, gradients.n + 1);
  if (d->p->outputs.n == 0) return refuse(error, "%s: the forward has no float result", d->file->path);
  if (argument_count(d->p) == d->inputs.n) return claim_by_shape(d, gradients, 0, error);
  if (gradients.n != count_floats(d, allowed))
    return refuse(error, "%s: the backward returns %d gradients for %d float inputs: say which with --wrt",
                  path, gradients.n, count_floats(d, allowed));
  if (!match(d, gradients, allowed, false, owners))
    return refuse(error,
                  "%s: the backward's results do not have the shapes of the forward's float inputs, in order",
                  path);
  claim_all(d, gradients, owners);
  return true;
}

static bool infer_value_and_gradient(const draft *d, values gradients, GError **error) {
  problem *p = d->p;
  value loss = p->options.loss ? p->image[draft_find(d, p->options.loss, error)] : d->results.at[0];
  if (!loss) return false;
  draft_set_loss(d, FORM_VALUE_AND_GRADIENT, loss);
  problem_note(p, "value and gradient: a loss, then %d gradient%s", gradients.n, gradients.n == 1 ? "" : "s");
  return claim_by_shape(d, gradients, 1, error);
}

/* Whether the function is (x..., dy...) -> (y..., dx...) with this many cotangents. Each dx reads some dy, or
 * is a constant; no y does. A step whose last argument is its rate is told apart by keeping its parameters.
 */
static bool is_fused(const draft *d, values floats, int count) {
  draft inputs = *d;
  inputs.inputs.n -= count;
  values cotangents = values_drop(d->inputs, inputs.inputs.n), gradients = values_drop(floats, count);
  for (int k = 0; k < count; k++)
    if (!type_equal(type_of(d->g, cotangents.at[k]), type_of(d->g, floats.at[k]))) return false;
  g_autofree bool *reads = graph_dependents(d->g, cotangents);
  int reading = 0;
  for (int r = 0; r < floats.n; r++) {
    if (r < count && reads[floats.at[r]]) return false;
    reading += reads[floats.at[r]];
  }
  g_autofree int *owners = g_new(int, (guint)gradients.n);
  return reading > 0 && match(&inputs, gradients, nullptr, false, owners);
}

static bool infer_fused(const draft *d, values floats, int count, GError **error) {
  problem *p = d->p;
  draft inputs = *d;
  inputs.inputs.n -= count;
  for (int i = inputs.inputs.n; i < d->inputs.n; i++) p->names[i] = nullptr;
  p->form = FORM_FUSED;
  p->outputs = values_take(floats, count);
  p->cotangents = values_drop(d->inputs, inputs.inputs.n);
  problem_note(p, "forward and backward in one: the last %d argument%s the first results' cotangents", count,
               count == 1 ? " is" : "s are");
  return claim_by_shape(&inputs, values_drop(floats, count), count, error);
}

bool infer_single_function(const draft *d, GError **error) {
  form wanted = d->p->options.form;
  if (wanted == FORM_PAIR) return refuse(error, "%s: a pair needs --backward", d->file->path);
  values gradients = values_floats(d->g, d->g, values_drop(d->results, d->results.n > 0));
  g_autofree int *owners = g_new(int, gradients.n + 1);
  bool has_gradients = gradients.n > 0 && count_of(d->g, d->results.at[0]) == 1 &&
                       is_float(d->g, d->results.at[0]) && match(d, gradients, nullptr, false, owners);
  values floats = values_floats(d->g, d->g, d->results);
  int count = MIN(floats.n, d->inputs.n) - 1;
  while (count > 0 && !is_fused(d, floats, count)) count--;
  d->p->fits_gradients = has_gradients;
  if ((wanted == FORM_AUTO || wanted == FORM_STEP) && !infer_step(d, has_gradients || count > 0, error))
    return false;
  if (d->p->form == FORM_STEP) return true;
  if ((wanted == FORM_AUTO || wanted == FORM_FUSED) && count > 0) return infer_fused(d, floats, count, error);
  if ((wanted == FORM_AUTO || wanted == FORM_VALUE_AND_GRADIENT) && has_gradients)
    return infer_value_and_gradient(d, gradients, error);
  static const char *const lacks[] = {
      [FORM_AUTO] = "neither updates parameters nor returns values and then gradients",
      [FORM_VALUE_AND_GRADIENT] = "does not return a scalar and then gradients",
      [FORM_STEP] = "updates no parameter",
      [FORM_FUSED] = "is not (x..., dy...) -> (y..., dx...)"};
  return refuse(error,
                "%s: there is no backward to check: @%s %s. Give one with --backward, or write one with "
                "`vjpcheck emit`",
                d->file->path, d->file->function, lacks[wanted]);
}
