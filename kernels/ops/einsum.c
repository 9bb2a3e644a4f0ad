#include "kernels/ops/composite.h"

#include <string.h>

/* An axis's label is its letter. Those under an ellipsis are numbered below MAX_RANK, aligned at the last. */
enum { LABELS = 128 };

typedef struct {
  value v;
  dims labels;
} term;

static dims read_labels(graph *g, const char *text, int64_t hidden) {
  dims labels = {};
  const char *ellipsis = strstr(text, "...");
  for (const char *at = text; *at; at++) {
    if (at == ellipsis)
      labels = dims_join(labels, dims_range(MAX_RANK - hidden, MAX_RANK)), at += 2;
    else if (g_ascii_isalpha(*at))
      dims_push(&labels, *at);
    else
      graph_fail(g, "the term \"%s\" has more than letters and one ellipsis", text);
  }
  if (labels.n > MAX_RANK) graph_fail(g, "the term \"%s\" has more than %d axes", text, MAX_RANK);
  return g->error ? NO_DIMS : labels;
}

static term sum_axes(graph *g, term t, dims axes) {
  dims kept = dims_others(t.labels.n, &axes);
  return (term){op_sum(g, t.v, axes), dims_pick(&t.labels, &kept)};
}

/* Stretches unit axes to their label's extent, and takes the diagonal where a label repeats. */
static term regular(graph *g, term t, const int64_t *extents) {
  tensor_type counting = {I64, t.labels};
  for (int a = 0; a < t.labels.n; a++) counting.shape.at[a] = extents[t.labels.at[a]];
  if (!dims_equal(&counting.shape, shape_of(g, t.v)))
    t.v = op_broadcast(g, t.v, counting.shape, dims_range(0, t.labels.n));
  dims repeats = {};
  for (int a = 0; a < t.labels.n; a++) {
    int first = dims_find(&t.labels, t.labels.at[a]);
    if (first == a) continue;
    t.v = op_mask(g, op_compare(g, EQ, op_iota(g, counting, a), op_iota(g, counting, first)), t.v);
    dims_push(&repeats, a);
  }
  return sum_axes(g, t, repeats);
}

/* Shared labels are summed over unless a later term, or the result, has them. */
static term multiply(graph *g, term left, term right, const int *last_use, int position) {
  dot_attr axes = {};
  for (int a = 0; a < left.labels.n; a++) {
    int b = dims_find(&right.labels, left.labels.at[a]);
    dims *lists = last_use[left.labels.at[a]] > position ? axes.batch : axes.contract;
    if (b >= 0) dims_push(&lists[0], a), dims_push(&lists[1], b);
  }
  dims kept = dims_join(axes.batch[0], dot_free_axes(&left.labels, &axes, 0)),
       free = dot_free_axes(&right.labels, &axes, 1);
  value v = op_dot(g, left.v, right.v, axes);
  return (term){v, v ? dims_join(dims_pick(&left.labels, &kept), dims_pick(&right.labels, &free)) : NO_DIMS};
}

static value arrange(graph *g, term t, dims wanted) {
  dims unwanted = {};
  for (int a = 0; a < t.labels.n; a++)
    if (!dims_has(&wanted, t.labels.at[a])) dims_push(&unwanted, a);
  t = sum_axes(g, t, unwanted);
  for (int a = 0; a < wanted.n; a++) wanted.at[a] = dims_find(&t.labels, wanted.at[a]);
  return dims_are_axes(&wanted, t.labels.n)
             ? op_transpose(g, t.v, wanted)
             : graph_fail(g, "the result's labels repeat, or are in no operand");
}

value op_einsum(graph *g, const char *equation, values operands) {
  g_autoptr(GString) text = g_string_new(equation);
  g_string_replace(text, " ", "", 0);
  /* The leading comma keeps an empty term, a scalar's, from being split into no terms. */
  g_auto(GStrv) sides = g_strsplit(g_string_prepend_c(text, ',')->str, "->", 2),
                pieces = g_strsplit(*sides, ",", -1);
  char **written = pieces + 1;
  if (operands.n == 0 || (int)g_strv_length(written) != operands.n)
    return graph_fail(g, "the equation \"%s\" does not have a term for each of %d operands", equation,
                      operands.n);
  g_autofree term *terms = g_new(term, operands.n);
  int64_t extents[LABELS], most_hidden = 0;
  int uses[LABELS] = {}, last_use[LABELS] = {};
  for (int i = 0; i < operands.n; i++) {
    const dims *shape = shape_of(g, operands.at[i]);
    int64_t hidden = MAX(shape->n - read_labels(g, written[i], 0).n, 0);
    terms[i] = (term){operands.at[i], read_labels(g, written[i], hidden)};
    if (g->error || terms[i].labels.n != shape->n)
      return graph_fail(g, "the term \"%s\" does not fit the shape %s", written[i], dims_text(shape).s);
    most_hidden = MAX(most_hidden, hidden);
    for (int a = 0; a < shape->n; a++) {
      int64_t label = terms[i].labels.at[a];
      if (!uses[label]++ || extents[label] == 1) extents[label] = shape->at[a];
      last_use[label] = i;
    }
  }
  /* With no arrow, the result has the ellipsis, and then the letters that stand once, in order. */
  g_autoptr(GString) implied = g_string_new("...");
  for (int label = 'A'; label < LABELS; label++)
    if (uses[label] == 1) g_string_append_c(implied, (char)label);
  dims wanted = read_labels(g, sides[1] ? sides[1] : implied->str, most_hidden);
  for (int a = 0; a < wanted.n; a++) last_use[wanted.at[a]] = operands.n;
  term total = regular(g, terms[0], extents);
  for (int i = 1; i < operands.n; i++) total = multiply(g, total, regular(g, terms[i], extents), last_use, i);
  return arrange(g, total, wanted);
}
