#include "harness/check/subject.h"

#include "kernels/graph/compose.h"
#include "kernels/transform/simplify.h"
#include "kernels/transform/straighten.h"
#include "support/error.h"

#include <string.h>

static value find_in_file(const program *p, const char *key, GError **error) {
  guint64 number = 0;
  if (!g_ascii_isdigit(*key)) return program_find_value(p, key, error);
  if (p->g->results.n > 0 && g_ascii_string_to_unsigned(key, 10, 0, p->g->results.n - 1, &number, NULL))
    return p->g->results.at[number];
  return refuse(error, "%s: @%s has no result number %s (a value's name starts with %%)", p->path,
                p->function, key);
}

value assembly_find(const assembly *a, const char *key, GError **error) {
  return a->named[find_in_file(a->subject->forward, key, error)];
}

bool *find_selection(const program *p, const check_options *o, GError **error) {
  size_t count = (size_t)graph_arguments(p->g).n;
  g_autofree bool *selected = memset(g_new(bool, count + 1), !o->wrt, count);
  char **const lists[] = {o->wrt, o->skip};
  for (int l = 0; l < 2; l++)
    for (char **key = lists[l]; key && *key; key++) {
      int i = program_find_argument(p, *key, error);
      if (i < 0) return NULL;
      selected[i] = l == 0;
    }
  return g_steal_pointer(&selected);
}

bool *find_stops(const program *p, const check_options *o, GError **error) {
  g_autofree bool *stops = g_new0(bool, p->g->size);
  for (char **key = o->stops; key && *key; key++) {
    value v = program_find_value(p, *key, error);
    if (!v) return NULL;
    stops[v] = true;
  }
  return g_steal_pointer(&stops);
}

void assembly_claim(assembly *a, int index, values candidates, value update) {
  problem *p = &a->problem;
  p->claims[p->claim_count++] = (claim){
      program_argument_name(a->subject->forward, index), index, graph_arguments(p->g).at[index], NO_VALUE,
      values_append(p->g, candidates, NO_VALUES),        update};
}

char *assembly_list(const assembly *a, const bool *marked) {
  const int most = 6;
  GString *list = g_string_new(NULL);
  int count = 0;
  for (int i = 0; i < graph_arguments(a->subject->forward->g).n; i++)
    if (marked[i] && count++ < most)
      g_string_append_printf(list, "%s%s", count > 1 ? ", " : "",
                             program_argument_name(a->subject->forward, i));
  if (count > most) g_string_append_printf(list, " and %d more", count - most);
  return g_string_free(list, FALSE);
}

/* The values that options name must be kept, even if no result needs them. */
static bool find_named(const subject *s, GArray *named, GError **error) {
  g_autoptr(GPtrArray) keys = g_ptr_array_new();
  if (s->options->loss) g_ptr_array_add(keys, (char *)s->options->loss);
  for (char **pair = s->options->gradients; pair && *pair; pair++) {
    if (!strchr(*pair, '=')) return refuse(error, "--gradient takes PARAMETER=%%VALUE, not %s", *pair);
    g_ptr_array_add(keys, strchr(*pair, '=') + 1);
  }
  for (guint i = 0; i < keys->len; i++) {
    value v = find_in_file(s->forward, keys->pdata[i], error);
    if (!v) return false;
    g_array_append_val(named, v);
  }
  return true;
}

static bool takes(const program *backward, const graph *flat, values given, GError **error) {
  values formal = graph_arguments(backward->g);
  if (formal.n != given.n)
    return refuse(error,
                  "%s: the backward takes %d arguments, where the forward's inputs and one cotangent per "
                  "float result make %d. "
                  "Use --saved if the forward returns values for it; in JAX, export with keep_unused=True",
                  backward->path, formal.n, given.n);
  for (int i = 0; i < formal.n; i++)
    if (!type_equal(type_of(backward->g, formal.at[i]), type_of(flat, given.at[i])))
      return refuse(error, "%s: the backward's argument %s is %s, where the forward calls for %s",
                    backward->path, program_argument_name(backward, i),
                    type_text(type_of(backward->g, formal.at[i])).s, type_text(type_of(flat, given.at[i])).s);
  return true;
}

/* Inlines the backward on (inputs, saved values, cotangents), or on the last two alone. */
static bool inline_backward(assembly *a, straightener *into, values inputs, values saved, values cotangents,
                            values *results, GError **error) {
  const program *backward = a->subject->backward;
  values given = values_append(a->flat, saved, cotangents);
  if (saved.n == 0 || graph_arguments(backward->g).n != given.n)
    given = values_append(a->flat, inputs, given);
  if (!takes(backward, a->flat, given, error)) return false;
  into->stops = NULL;
  mutation_apply(a->flat, a->subject->planted);
  g_autofree value *map = straighten(into, backward->g, given, NO_VALUES);
  *results = values_map(a->flat, backward->g->results, map);
  return true;
}

static bool build(assembly *a, point at, case_result *notes, GError **error) {
  const subject *s = a->subject;
  const graph *forward = s->forward->g;
  graph *flat = a->flat, *g = a->problem.g;
  int kept = forward->results.n - (s->backward ? s->options->saved : 0);
  g_autoptr(GArray) named = g_array_new(FALSE, FALSE, sizeof(value));
  if (kept < 0)
    return refuse(error, "%s: --saved is more than the forward's %d results", s->forward->path,
                  forward->results.n);
  g_autofree bool *stops = find_stops(s->forward, s->options, error);
  if (!stops || !(a->selected = find_selection(s->forward, s->options, error)) ||
      !find_named(s, named, error))
    return false;

  values outputs =
      s->backward ? values_floats(flat, forward, values_take(forward->results, kept)) : NO_VALUES;
  values inputs = graph_arguments_like(flat, forward, graph_arguments(forward));
  values cotangents = graph_arguments_like(flat, forward, outputs), also = values_from_array(flat, named);
  straightener into = {flat, at, 0, stops};
  if (!s->backward) mutation_apply(flat, s->planted);
  a->named = straighten(&into, forward, inputs, also);
  a->backward_from = flat->size;
  values results = values_map(flat, forward->results, a->named);
  values roots = values_append(flat, results, values_map(flat, also, a->named));
  if (s->backward && !flat->error &&
      !inline_backward(a, &into, inputs, values_drop(results, kept), cotangents, &results, error))
    return false;
  if (flat->error) return refuse(error, "%s: %s", s->forward->path, flat->error);
  a->data_loop_line = into.data_loop_line;
  graph_return(flat, results);

  a->image = g_new0(value, flat->size);
  values arguments = graph_arguments_like(g, flat, graph_arguments(flat));
  for (int i = 0; i < arguments.n; i++) a->image[graph_arguments(flat).at[i]] = arguments.at[i];
  graph_substitute(g, flat, values_append(flat, roots, results), a->image);
  a->results = values_map(g, results, a->image);
  for (value v = 0; v < forward->size; v++) a->named[v] = a->image[a->named[v]];
  a->problem.claims = arena_array(g->memory, claim, inputs.n);
  a->problem.multiple = s->options->scale != 0 ? s->options->scale : 1;

  if (!(s->backward
            ? infer_pair(a, values_map(g, outputs, a->named), values_drop(arguments, inputs.n), notes, error)
            : infer_single_function(a, notes, error)))
    return false;
  if (a->problem.claim_count == 0)
    return refuse(error, "%s: there is no gradient to check", s->forward->path);
  problem_differentiate(&a->problem);
  return !g->error || refuse(error, "%s:%d: %s", s->forward->path, g->cursor.line, g->error);
}

assembly *assemble(const subject *s, point at, case_result *notes, GError **error) {
  g_autoptr(assembly) a = g_new0(assembly, 1);
  a->subject = s;
  a->flat = graph_new();
  a->problem.g = graph_new_simplifying();
  return build(a, at, notes, error) ? g_steal_pointer(&a) : NULL;
}

void assembly_free(assembly *a) {
  if (!a) return;
  graph_free(a->problem.g);
  graph_free(a->flat);
  g_free(a->selected);
  g_free(a->image);
  g_free(a->named);
  g_free(a);
}
