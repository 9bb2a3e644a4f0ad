#include "harness/formats/onnx/site.h"

typedef enum {
  SUM,
  MEAN,
  MAXIMUM,
  MINIMUM,
  PRODUCT,
  L1,
  L2,
  SUM_OF_SQUARES,
  LOG_OF_SUM,
  LOG_SUM_EXP
} reduction;

static value product(graph *g, value x, dims axes) {
  tensor_type scalar = {.element = element_of(g, x)};
  g_autoptr(graph) body = graph_new();
  value left = graph_argument(body, scalar);
  graph_return(body, VALUES(op_mul(body, left, graph_argument(body, scalar))));
  values folded = op_fold(g, VALUES(x), VALUES(op_splat(g, scalar, 1)), axes, (reducer){body, NO_VALUES});
  return folded.n ? folded.at[0] : NO_VALUE;
}

/* An infinite maximum would make NaN of a row whose result is plainly that infinity. */
static value log_sum_exp(graph *g, value x, dims axes) {
  value top = op_exponent_shift(g, x, axes), shift = op_mask(g, op_unary(g, OP_IS_FINITE, top), top);
  value e = op_unary(g, OP_EXP, op_sub(g, x, op_unreduce(g, shift, *shape_of(g, x), axes)));
  return op_add(g, op_unary(g, OP_LOG, op_sum(g, e, axes)), shift);
}

static value reduce_as(graph *g, reduction kind, value x, dims axes) {
  switch (kind) {
  case SUM: return op_sum(g, x, axes);
  case MEAN: return op_mean(g, x, axes);
  case MAXIMUM: return op_reduce(g, OP_MAXIMUM, x, axes);
  case MINIMUM: return op_reduce(g, OP_MINIMUM, x, axes);
  case PRODUCT: return product(g, x, axes);
  case L1: return op_sum(g, op_unary(g, OP_ABS, x), axes);
  case L2: return op_unary(g, OP_SQRT, op_sum(g, op_square(g, x), axes));
  case SUM_OF_SQUARES: return op_sum(g, op_square(g, x), axes);
  case LOG_OF_SUM: return op_unary(g, OP_LOG, op_sum(g, x, axes));
  case LOG_SUM_EXP: return log_sum_exp(g, x, axes);
  }
  return NO_VALUE;
}

static value keeping_axes(onnx_site *s, value reduced, dims axes) {
  return onnx_int(s, "keepdims", 1) ? op_keep_axes(s->g, reduced, *onnx_shape(s, 0), axes) : reduced;
}

static value reduce(onnx_site *s) {
  reduction kind = (reduction)s->rule->variant;
  dims axes = onnx_axes(s, onnx_moved_ints(s, "axes", 1, kind == SUM ? 13 : 18), onnx_rank(s, 0));
  if (!onnx_int(s, "noop_with_empty_axes", 0) && axes.n == 0) axes = dims_range(0, onnx_rank(s, 0));
  return keeping_axes(s, reduce_as(s->g, kind, s->in[0], axes), axes);
}

static value global_pool(onnx_site *s) {
  if (!onnx_needs_rank(s, 2)) return NO_VALUE;
  dims axes = dims_range(2, onnx_rank(s, 0));
  return op_keep_axes(s->g, reduce_as(s->g, (reduction)s->rule->variant, s->in[0], axes), *onnx_shape(s, 0),
                      axes);
}

static value unit_norm(onnx_site *s) {
  graph *g = s->g;
  int64_t p = onnx_int(s, "p", 2);
  dims axes = DIMS(onnx_axis(s, onnx_int(s, "axis", -1), onnx_rank(s, 0)));
  if (p != 1 && p != 2) return graph_fail(g, "p must be 1 or 2");
  value norm = reduce_as(g, p == 1 ? L1 : L2, s->in[0], axes);
  return op_div(g, s->in[0], op_unreduce(g, norm, *onnx_shape(s, 0), axes));
}

static value position_of_extreme(onnx_site *s) {
  graph *g = s->g;
  dims shape = *onnx_shape(s, 0), axes = DIMS(onnx_axis(s, onnx_int(s, "axis", 0), shape.n));
  bool last = onnx_int(s, "select_last_index", 0);
  value extreme = op_unreduce(g, reduce_as(g, (reduction)s->rule->variant, s->in[0], axes), shape, axes);
  value places = op_iota(g, (tensor_type){I64, shape}, axes.at[0]);
  value elsewhere = op_like(g, places, last ? 0 : (double)shape.at[axes.at[0]] - 1);
  places = op_select(g, op_compare(g, EQ, s->in[0], extreme), places, elsewhere);
  return keeping_axes(s, op_reduce(g, last ? OP_MAXIMUM : OP_MINIMUM, places, axes), axes);
}

static value cumulative_sum(onnx_site *s) {
  int axis = onnx_axis(s, cell_from_real(I64, onnx_static_number(s, 1, 0)).i, onnx_rank(s, 0));
  int64_t n = onnx_shape(s, 0)->at[axis], skipped = onnx_int(s, "exclusive", 0) != 0;
  bool reverse = onnx_int(s, "reverse", 0);
  if (n == 0) return s->in[0];
  window_attr window = window_defaults(dims_filled(onnx_rank(s, 0), 1), OP_ADD);
  window.extent.at[axis] = n;
  (reverse ? &window.high : &window.low)->at[axis] = n - 1 + skipped;
  int64_t first = reverse ? skipped : 0;
  return op_slice_axis(s->g, op_reduce_window(s->g, s->in[0], window), axis, first, first + n);
}

/* Inputs 1 and 2 are the labels and the weight of each class. */
static value negative_log_likelihood(onnx_site *s, value log_probabilities) {
  enum { AVERAGED, SUMMED, EACH };
  graph *g = s->g;
  if (!onnx_needs_rank(s, 2)) return NO_VALUE;
  dims column = *onnx_shape(s, 0), others = dims_others(column.n, &DIMS(1)),
       shape = dims_pick(&column, &others);
  if (is_float(g, s->in[1]) || !dims_equal(onnx_shape(s, 1), &shape))
    return graph_fail(g, "the labels must be integers of shape %s", dims_text(&shape).s);
  if (s->in[2]) op_along_axis(g, s->in[2], s->in[0], 1);
  column.at[1] = 1;
  value labels = s->in[1], counted = op_splat(g, (tensor_type){I1, shape}, true);
  if (onnx_has(s, "ignore_index")) {
    counted = op_compare_to(g, NE, labels, (double)onnx_int(s, "ignore_index", 0));
    labels = op_mask(g, counted, labels);
  }
  onnx_vet_indices(s, op_convert(g, labels, I64),
                   op_splat(g, (tensor_type){I64, shape}, (double)onnx_shape(s, 0)->at[1]));
  value picked = op_reshape(g, op_take_along(g, log_probabilities, op_reshape(g, labels, column), 1), shape);
  value weights = s->in[2] ? op_take(g, s->in[2], labels) : op_like(g, picked, 1);
  value losses = op_mask(g, counted, op_neg(g, op_mul(g, picked, weights)));
  int how = ONNX_CHOICE(s, "reduction", "mean", "sum", "none");
  if (how == EACH) return losses;
  value total = op_reduce_all(g, OP_ADD, losses);
  return how == SUMMED ? total : op_div(g, total, op_reduce_all(g, OP_ADD, op_mask(g, counted, weights)));
}

static value likelihood_loss(onnx_site *s) { return negative_log_likelihood(s, s->in[0]); }

static value cross_entropy_loss(onnx_site *s) {
  return negative_log_likelihood(s, s->out[1] = op_log_softmax(s->g, s->in[0], DIMS(1)));
}

// clang-format off
const onnx_rule onnx_reduction_rules[] = {
    {"ReduceSum", 1, 1, 2, reduce, SUM},                  {"ReduceMean", 1, 1, 2, reduce, MEAN},
    {"ReduceMax", 1, 1, 2, reduce, MAXIMUM},              {"ReduceMin", 1, 1, 2, reduce, MINIMUM},
    {"ReduceL1", 1, 1, 2, reduce, L1},                    {"ReduceL2", 1, 1, 2, reduce, L2},
    {"ReduceProd", 1, 1, 2, reduce, PRODUCT},             {"ReduceSumSquare", 1, 1, 2, reduce, SUM_OF_SQUARES},
    {"ReduceLogSum", 1, 1, 2, reduce, LOG_OF_SUM},        {"ReduceLogSumExp", 1, 1, 2, reduce, LOG_SUM_EXP},
    {"GlobalAveragePool", 1, 1, 1, global_pool, MEAN},    {"GlobalMaxPool", 1, 1, 1, global_pool, MAXIMUM},
    {"ArgMax", 1, 1, 1, position_of_extreme, MAXIMUM},    {"ArgMin", 1, 1, 1, position_of_extreme, MINIMUM},
    {"CumSum", 11, 2, 2, cumulative_sum},                 {"LpNormalization", 1, 1, 1, unit_norm},
    {"NegativeLogLikelihoodLoss", 12, 2, 3, likelihood_loss},
    {"SoftmaxCrossEntropyLoss", 12, 2, 3, cross_entropy_loss},
    {nullptr},
};
// clang-format on
