#include "harness/formats/onnx/site.h"

#include "kernels/transform/fold_constant.h"

#include <string.h>

typedef enum { ANY_KIND, REAL, INTEGER, TEXT, TENSOR, REALS = 6, INTEGERS } attribute_kind;

const onnx_rule *onnx_rule_for(const char *op) {
  const onnx_rule *const families[] = {onnx_elementwise_rules, onnx_activation_rules, onnx_shape_rules,
                                       onnx_index_rules,       onnx_reduction_rules,  onnx_layer_rules,
                                       onnx_window_rules};
  for (size_t f = 0; f < G_N_ELEMENTS(families); f++)
    for (const onnx_rule *r = families[f]; r->op; r++)
      if (!strcmp(r->op, op)) return r;
  return nullptr;
}

static int position_of(const onnx_site *s, const char *name) {
  for (size_t i = 0; i < s->node->n_attributes; i++)
    if (!strcmp(s->node->attributes[i]->name, name)) return (int)i;
  return -1;
}

static const Onnx__Attribute *consult(onnx_site *s, const char *name, attribute_kind kind) {
  int i = position_of(s, name);
  if (i < 0) return nullptr;
  s->consulted[i] = true;
  const Onnx__Attribute *a = s->node->attributes[i];
  if (kind == ANY_KIND || a->kind == (int)kind) return a;
  graph_fail(s->g, "the attribute %s has the wrong type", name);
  return nullptr;
}

bool onnx_has(const onnx_site *s, const char *name) { return position_of(s, name) >= 0; }
void onnx_ignore(onnx_site *s, const char *name) { consult(s, name, ANY_KIND); }

int64_t onnx_int(onnx_site *s, const char *name, int64_t otherwise) {
  const Onnx__Attribute *a = consult(s, name, INTEGER);
  return a ? a->integer : otherwise;
}

int64_t onnx_required_int(onnx_site *s, const char *name) {
  if (!onnx_has(s, name)) graph_fail(s->g, "the attribute %s is missing", name);
  return onnx_int(s, name, 0);
}

double onnx_real(onnx_site *s, const char *name, double otherwise) {
  const Onnx__Attribute *a = consult(s, name, REAL);
  return a ? a->real : (float)otherwise;
}

const char *onnx_text(onnx_site *s, const char *name) {
  const Onnx__Attribute *a = consult(s, name, TEXT);
  return a ? a->text : nullptr;
}

int onnx_choice(onnx_site *s, const char *name, const char *const *choices) {
  const char *given = onnx_text(s, name);
  for (int i = 0; choices[i]; i++)
    if (!given || !strcmp(given, choices[i])) return i;
  g_autofree char *known = g_strjoinv(", ", (char **)choices);
  return graph_fail(s->g, "the %s \"%s\" is not supported, only: %s", name, given, known);
}

integers onnx_ints(onnx_site *s, const char *name) {
  static const int64_t empty[1];
  const Onnx__Attribute *a = consult(s, name, INTEGERS);
  return a ? (integers){(int64_t)a->n_integers, a->n_integers ? a->integers : empty} : (integers){};
}

value onnx_attribute_value(onnx_site *s, const char *name) {
  const Onnx__Attribute *a = consult(s, name, ANY_KIND);
  if (!a) return NO_VALUE;
  if (a->kind == TENSOR && a->tensor) return onnx_constant(s->g, a->tensor, s->folder);
  if (a->kind == REAL) return op_splat(s->g, (tensor_type){.element = F32}, a->real);
  if (a->kind == INTEGER)
    return op_constant(s->g, (tensor_type){.element = I64}, &(cell){.i = a->integer}, 1);
  if (a->kind != REALS && a->kind != INTEGERS)
    return graph_fail(s->g, "the attribute %s holds neither numbers nor a dense tensor", name);
  int64_t count = (int64_t)(a->kind == REALS ? a->n_reals : a->n_integers);
  g_autofree cell *cells = g_new(cell, count);
  for (int64_t k = 0; k < count; k++)
    cells[k] = a->kind == REALS ? (cell){.f = a->reals[k]} : (cell){.i = a->integers[k]};
  return op_constant(s->g, (tensor_type){a->kind == REALS ? F32 : I64, DIMS(count)}, cells, count);
}

const cell *onnx_static(onnx_site *s, int k) {
  if (!s->in[k]) return nullptr;
  const cell *cells = fold_constant(s->g, s->in[k], nullptr);
  if (!cells) cells = fold_constant(s->g, s->in[k], model_given(s->model));
  if (!cells)
    graph_fail(s->g,
               "\"%s\" must be known as the model is read: fix the inputs that it depends on with --input",
               s->node->inputs[k]);
  return cells;
}

double onnx_static_number(onnx_site *s, int k, double otherwise) {
  const cell *given = onnx_scalar(s, k) ? onnx_static(s, k) : nullptr;
  return given ? cell_to_real(element_of(s->g, s->in[k]), *given) : otherwise;
}

integers onnx_static_ints(onnx_site *s, int k) {
  if (s->in[k] && is_float(s->g, s->in[k]))
    graph_fail(s->g, "its input \"%s\" must hold integers", s->node->inputs[k]);
  const cell *cells = onnx_static(s, k);
  return cells ? (integers){count_of(s->g, s->in[k]), &cells->i} : (integers){};
}

integers onnx_moved_ints(onnx_site *s, const char *name, int k, int moved) {
  if (s->opset >= moved) return onnx_static_ints(s, k);
  if (s->in[k]) graph_fail(s->g, "%s is an attribute, not an input, before opset %d", name, moved);
  return onnx_ints(s, name);
}

value onnx_scalar(onnx_site *s, int k) { return s->in[k] ? op_reshape(s->g, s->in[k], NO_DIMS) : NO_VALUE; }

dims onnx_dims(onnx_site *s, integers list) {
  dims d = {};
  if (list.n > MAX_RANK) graph_fail(s->g, "a list has more entries than the limit of %d axes", MAX_RANK);
  for (int i = 0; i < list.n && !s->g->error; i++) {
    if (list.at[i] < INT32_MIN || list.at[i] > INT32_MAX)
      graph_fail(s->g, "the list entry %" G_GINT64_FORMAT " does not fit in 32 bits", list.at[i]);
    dims_push(&d, list.at[i]);
  }
  return s->g->error ? NO_DIMS : d;
}

void onnx_margins(onnx_site *s, integers pads, int64_t count, dims *low, dims *high) {
  *low = *high = NO_DIMS;
  if (!pads.at || pads.n != 2 * count) {
    graph_fail(s->g, "there must be two pads for each of %d axes", (int)count);
    return;
  }
  *low = onnx_dims(s, (integers){count, pads.at});
  *high = onnx_dims(s, (integers){count, pads.at + count});
}

int64_t onnx_bound(int64_t position, int64_t extent, int64_t least, int64_t most) {
  if (position < 0) position += extent;
  return CLAMP(position, least, most);
}

void onnx_vet_indices(onnx_site *s, value indices, value bounds) {
  value outside =
      op_binary(s->g, OP_OR, op_compare_to(s->g, LT, indices, 0), op_compare(s->g, GE, indices, bounds));
  values_push(s->g, &s->model->p->stray_indices, op_reduce_all(s->g, OP_OR, outside));
}

value onnx_vector(graph *g, dims list) {
  cell cells[MAX_RANK];
  for (int i = 0; i < list.n; i++) cells[i].i = list.at[i];
  return op_constant(g, (tensor_type){I64, DIMS(list.n)}, cells, list.n);
}

value onnx_as_matrix(onnx_site *s, int axis) {
  dims rows = dims_part(onnx_shape(s, 0), 0, axis),
       columns = dims_part(onnx_shape(s, 0), axis, onnx_rank(s, 0));
  return op_reshape(s->g, s->in[0], DIMS(dims_product(&rows), dims_product(&columns)));
}

int onnx_axis(onnx_site *s, int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    return graph_fail(s->g, "there is no axis %" G_GINT64_FORMAT " among %d", axis, (int)rank);
  return (int)(axis < 0 ? axis + rank : axis);
}

dims onnx_axes(onnx_site *s, integers list, int64_t rank) {
  dims axes = onnx_dims(s, list);
  if (rank > MAX_RANK) graph_fail(s->g, "a tensor has more than %d axes", MAX_RANK);
  for (int i = 0; i < axes.n; i++) axes.at[i] = onnx_axis(s, axes.at[i], rank);
  if (!dims_are_axes(&axes, rank)) graph_fail(s->g, "the axes %s repeat", dims_text(&axes).s);
  return s->g->error ? NO_DIMS : axes;
}

bool onnx_needs_rank(onnx_site *s, int64_t least) {
  if (onnx_rank(s, 0) < least)
    graph_fail(s->g, "%s has fewer than %d axes", type_text(type_of(s->g, s->in[0])).s, (int)least);
  return !s->g->error;
}
