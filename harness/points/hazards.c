/* What a graph's ops alone say of its special points. A gradient can only be wrong at an exact value, and
 * right beside it, where an op is singular or a decision is tied. A plain kink is no such place, since the
 * function has no derivative there. */
#include "harness/points/sampler.h"

#include "kernels/ops/kernel.h"
#include "kernels/transform/bounds.h"

#include <math.h>

/* exp(2 x) fits f32 below this. */
constexpr double SAFE_EXPONENT = 40;

typedef struct {
  const problem *p;
  bool *needed;
  interval *bounds;
} survey;

static survey survey_new(const problem *p) {
  return (survey){p, graph_cone(p->g, values_append(p->g, p->outputs, problem_claimed(p))),
                  graph_bounds(p->g)};
}

static void survey_clear(survey *s) {
  g_free(s->needed);
  g_free(s->bounds);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(survey, survey_clear)

static bool may_be_singular(const survey *s, const node *n) {
  if (!op_is_elementwise(n->op) || op_has(n->op, TAME) || !is_float(s->p->g, n->id)) return false;
  if (n->op == OP_DIVIDE) {
    /* JAX shares a maximum's cotangent among the winners, of whom there is at least one. */
    const node *count = behind_views(s->p->g, n->in.at[1]);
    bool counts =
        count->op == OP_REDUCE && operand_of(s->p->g, count, 0)->op == OP_CONVERT && !in_forward(s->p, n->id);
    return may_be_zero(s->bounds[n->in.at[1]]) && !counts;
  }
  if (op_has(n->op, ABOVE_ZERO | ABOVE_MINUS_ONE))
    return s->bounds[n->in.at[0]].low <= -op_has(n->op, ABOVE_MINUS_ONE);
  return !op_has(n->op, GROWS);
}

/* For a decision on floats that can tie: what it decides on, beside any constant. Otherwise NO_VALUE. */
static value decided_by(const survey *s, const node *n) {
  const graph *g = s->p->g;
  bool binary = n->op == OP_COMPARE || n->op == OP_MAXIMUM || n->op == OP_MINIMUM;
  if ((!binary && n->op != OP_ABS && n->op != OP_SIGN) || !is_float(g, n->in.at[0])) return NO_VALUE;
  interval a = s->bounds[n->in.at[0]], b = binary ? s->bounds[n->in.at[1]] : (interval){0, 0};
  bool is_infinite = (a.low == a.high && isinf(a.low)) || (b.low == b.high && isinf(b.low));
  if (is_infinite || a.low > b.high || b.low > a.high) return NO_VALUE;
  return behind_views(g, n->in.at[a.low == a.high && binary])->id;
}

static bool takes_extremes(const node *n) {
  return (n->op == OP_REDUCE && ((const reduce_attr *)n->attr)->combine != OP_ADD) ||
         n->op == OP_REDUCE_WINDOW;
}

/* By value: whether it goes into a kink and nowhere else, or comes out of one, or competes for a maximum. */
static bool *find_plain_kinks(const survey *s) {
  const graph *g = s->p->g;
  g_autofree int *uses = g_new0(int, g->size);
  bool *plain = g_new0(bool, g->size);
  for (value v = 1; v < s->p->known; v++)
    for (int k = 0; s->p->forward[v] && node_at(g, v)->viewed == v && k < node_at(g, v)->in.n; k++)
      uses[behind_views(g, node_at(g, v)->in.at[k])->id]++;
  for (value v = 1; v < s->p->known; v++) {
    const node *n = node_at(g, v);
    if (!s->p->forward[v]) continue;
    value x = takes_extremes(n) ? behind_views(g, n->in.at[0])->id : decided_by(s, n);
    if (takes_extremes(n) || (x && n->op != OP_COMPARE && uses[x] == 1)) plain[x] = plain[v] = true;
  }
  return plain;
}

bool special_points_matter(const problem *p) {
  g_auto(survey) s = survey_new(p);
  g_autofree bool *plain = find_plain_kinks(&s);
  for (value v = 1; v < p->known; v++) {
    const node *n = node_at(p->g, v);
    value x = s.needed[v] ? decided_by(&s, n) : NO_VALUE;
    if ((x && !plain[x]) || (s.needed[v] && may_be_singular(&s, n))) return true;
  }
  return false;
}

/* An exponential may be too large for the backward to multiply, although the forward only adds it up. */
bool large_points_matter(const problem *p) {
  g_auto(survey) s = survey_new(p);
  g_autofree bool *huge = g_new0(bool, p->known);
  for (value v = 1; v < p->known; v++) {
    const node *n = node_at(p->g, v);
    if (!s.needed[v] || n->type.element == F64 || !is_float(p->g, v) || n->in.n == 0) continue;
    bool explodes =
        op_has(n->op, GROWS) && n->op != OP_MULTIPLY && s.bounds[n->in.at[0]].high > SAFE_EXPONENT;
    bool first = huge[n->in.at[0]], last = huge[n->in.at[n->in.n - 1]];
    bool normalises = n->op == OP_DIVIDE && first && behind_views(p->g, n->in.at[1])->op == OP_REDUCE;
    bool sums = n->op == OP_REDUCE || n->viewed != v;
    huge[v] = explodes || ((first || last) && !normalises && n->op != OP_LOG && n->op != OP_LOG1P);
    if (n->type.element == F16 || (!p->forward[v] && huge[v] && !sums)) return true;
  }
  return false;
}
