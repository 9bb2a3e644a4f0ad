/* From files to a problem. */
#include "harness/problem/forms.h"

#include "kernels/ops/build.h"
#include "kernels/transform/simplify.h"
#include "kernels/transform/straighten.h"
#include "support/error.h"

#include <string.h>

static value find_in_file(const program *p, const char *key, GError **error) {
  guint64 number = 0;
  if (!g_ascii_isdigit(*key)) return program_find_value(p, key, error);
  if (p->g->results.n > 0 && g_ascii_string_to_unsigned(key, 10, 0, p->g->results.n - 1, &number, nullptr))
    return p->g->results.at[number];
  return refuse(error, "%s: @%s has no result number %s (a value's name starts with %%)", p->path,
                p->function, key);
}

value draft_find(const draft *d, const char *key, GError **error) {
  return d->named[find_in_file(d->file, key, error)];
}

bool *find_selection(const program *p, const check_options *o, GError **error) {
  size_t count = (size_t)graph_arguments(p->g).n;
  g_autofree bool *selected = memset(g_new(bool, count + 1), !o->wrt, count);
  char **const lists[] = {o->wrt, o->skip};
  for (int l = 0; l < 2; l++)
    for (char **key = lists[l]; key && *key; key++) {
      if (!program_mark_arguments(p, *key, selected, l == 0, error)) return nullptr;
    }
  return g_steal_pointer(&selected);
}

bool *find_stops(const program *p, const check_options *o, GError **error) {
  g_autofree bool *stops = g_new0(bool, p->g->size);
  for (char **key = o->stops; key && *key; key++) {
    value v = program_find_value(p, *key, error);
    if (!v) return nullptr;
    stops[v] = true;
  }
  return g_steal_pointer(&stops);
}

/* The values that options name must be kept, even if no result needs them. */
static bool find_named(const program *file, const check_options *o, graph *g, values *named, GError **error) {
  if (o->loss && strcmp(o->loss, NO_LOSS) != 0) values_push(g, named, find_in_file(file, o->loss, error));
  for (char **pair = o->gradients; pair && *pair && values_find(*named, NO_VALUE) < 0; pair++) {
    if (!strchr(*pair, '=')) return refuse(error, "--gradient takes PARAMETER=%%VALUE, not %s", *pair);
    values_push(g, named, find_in_file(file, strchr(*pair, '=') + 1, error));
  }
  return values_find(*named, NO_VALUE) < 0;
}

static bool accepts(const program *backward, const graph *flat, values given, GError **error) {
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
static bool inline_backward(const program *backward, straightener *into, values inputs, values saved,
                            values cotangents, GError **error) {
  graph *flat = into->into;
  values given = values_append(flat, saved, cotangents);
  if (saved.n == 0 || graph_arguments(backward->g).n != given.n) given = values_append(flat, inputs, given);
  if (!accepts(backward, flat, given, error)) return false;
  into->stops = nullptr;
  into->passes_straight = false;
  g_autofree value *map = straighten(into, backward->g, given, NO_VALUES);
  graph_return(flat, values_map(flat, backward->g->results, map));
  return true;
}

/* Copies the flat graph into one that simplifies and merges, so a recomputed forward runs once. */
static problem *merge(graph *flat, values roots, const check_options *options) {
  graph *g = graph_new_simplifying();
  value *image = graph_bind(flat, graph_arguments_like(g, flat, graph_arguments(flat)));
  graph_substitute(g, flat, values_append(flat, roots, flat->results), image);
  problem *p = problem_new(g, options);
  p->flat = flat;
  p->image = arena_take(g->memory, image);
  return p;
}

static bool infer_form(const draft *d, GError **error) {
  problem *p = d->p;
  for (int i = 0; i < d->inputs.n; i++) {
    char *label = arena_take(d->g->memory, program_argument_label(d->file, i));
    p->names[i] = label ? label : program_argument_name(d->file, i);
  }
  if (!(p->files.backward ? infer_pair : infer_single_function)(d, error)) return false;
  if (p->claim_count == 0) return refuse(error, "%s: there is no gradient to check", d->file->path);
  problem_finish(p);
  return !d->g->error || refuse(error, "%s:%d: %s", d->file->path, d->g->cursor.line, d->g->error);
}

problem *problem_read(const programs *files, const check_options *o, point at, GError **error) {
  const program *file = files->forward;
  const graph *forward = file->g;
  g_autoptr(graph) flat = graph_new();
  values also = NO_VALUES;
  int kept = forward->results.n - (files->backward ? o->saved : 0);
  if (kept < 0)
    return refuse(error, "%s: --saved is more than the forward's %d results", file->path, forward->results.n),
           nullptr;
  g_autofree bool *stops = find_stops(file, o, error),
                  *selected = stops ? find_selection(file, o, error) : nullptr;
  if (!selected || !find_named(file, o, flat, &also, error)) return nullptr;

  values outputs =
      files->backward ? values_floats(flat, forward, values_take(forward->results, kept)) : NO_VALUES;
  values inputs = graph_arguments_like(flat, forward, graph_arguments(forward));
  bool is_grad = outputs.n == 1 && count_of(forward, outputs.at[0]) == 1 && o->saved == 0 &&
                 graph_arguments(files->backward->g).n == inputs.n;
  values cotangents = is_grad ? NO_VALUES : graph_arguments_like(flat, forward, outputs);
  straightener into = {flat, at, 0, stops, o->straight_through};
  flat->rewrite_context = o->planted;
  flat->rewrite = files->backward ? nullptr : o->plant;
  g_autofree value *named = straighten(&into, forward, inputs, also);
  int backward_from = files->backward ? flat->size : 1;
  graph_return(flat, values_map(flat, forward->results, named));
  values roots = values_append(flat, flat->results, values_map(flat, also, named));
  flat->rewrite = o->plant;
  if (files->backward && !flat->error &&
      !inline_backward(files->backward, &into, inputs, values_drop(flat->results, kept), cotangents, error))
    return nullptr;
  if (flat->error) return refuse(error, "%s: %s", file->path, flat->error), nullptr;

  g_autoptr(problem) p = merge(g_steal_pointer(&flat), roots, o);
  graph *g = p->g;
  p->files = *files;
  p->backward_from = backward_from;
  p->data_loop_line = into.data_loop_line;
  p->outputs = values_map(g, values_map(g, outputs, named), p->image);
  p->cotangents = is_grad ? values_append(g, VALUES(op_like(g, p->outputs.at[0], 1)), NO_VALUES)
                          : values_map(g, cotangents, p->image);
  draft d = {p,     g,       file, values_map(g, inputs, p->image), values_map(g, p->flat->results, p->image),
             named, selected};
  return infer_form(&d, error) ? g_steal_pointer(&p) : nullptr;
}
