/* The values at which a case fails: making them simple, and saving and reading them. */
#include "harness/fuzz/trial.h"

#include <math.h>

enum { MOST_ELEMENTS = 512 };

typedef double simplifier(double x);
static double to_zero(double x) { return 0; }
static double to_one(double x) { return 1; }
static double to_tenths(double x) { return round(10 * x) / 10 + 0.0; }
static double to_whole(double x) { return round(x) + 0.0; }

static bool is_small(const problem *p) {
  int64_t total = 0;
  for (int i = 0; i < argument_count(p); i++) total += argument_at(p, i)->count;
  return total <= MOST_ELEMENTS;
}

/* A graph takes any values. Compiled code, and a bridge's plain loops, may index by theirs unchecked. */
static bool is_in_range(const sampler *points, point at) {
  const problem *p = points->p;
  for (int i = 0; !p->flat && i < argument_count(p); i++) {
    const role *r = &points->roles[i];
    const node *x = argument_at(p, i);
    for (int64_t k = 0; (r->low || r->high || !is_float(p->g, x->id)) && k < x->count; k++) {
      double real = cell_to_real(x->type.element, at[i][k]);
      if (!(real >= r->low && real <= r->high)) return false;
    }
  }
  return true;
}

static bool fails(const evidence *e, point at, GError **error) {
  visit v = {at, 0, e->p->compiled != nullptr};
  const ruling *r = !*error && is_in_range(e->points, at) ? judge_point(e->judge, &v, error) : nullptr;
  return r && (r->outcome == POINT_DIFFERS || r->outcome == POINT_BROKEN);
}

/* Tries a whole stretch at once, and failing that, each half. */
static void simplify(const evidence *e, point at, cell *x, int64_t count, simplifier *simpler,
                     GError **error) {
  cell before[MOST_ELEMENTS];
  bool changed = false;
  for (int64_t k = 0; k < count; k++) {
    before[k] = x[k];
    if (x[k].f != 0) x[k].f = simpler(x[k].f);
    changed |= x[k].f != before[k].f;
  }
  if (!changed || fails(e, at, error)) return;
  for (int64_t k = 0; k < count; k++) x[k] = before[k];
  if (count == 1) return;
  simplify(e, at, x, count / 2, simpler, error);
  simplify(e, at, x + count / 2, count - count / 2, simpler, error);
}

static cJSON *witness_json(const problem *p, point at) {
  cJSON *list = cJSON_CreateArray();
  for (int i = 0; i < argument_count(p); i++) {
    const node *x = argument_at(p, i);
    g_autofree char *cotangent = g_strdup_printf("cotangent %d", values_find(p->cotangents, x->id));
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "name", p->names[i] ? p->names[i] : cotangent);
    cJSON_AddRawToObject(entry, "shape", dims_text(&x->type.shape).s);
    cJSON *data = cJSON_AddArrayToObject(entry, "data");
    for (int64_t k = 0; k < x->count; k++)
      cJSON_AddItemToArray(data, json_from_real(cell_to_real(x->type.element, at[i][k])));
    cJSON_AddItemToArray(list, entry);
  }
  return list;
}

cJSON *witness_simplify(const evidence *e, GError **error) {
  static simplifier *const passes[] = {to_zero, to_one, to_whole, to_tenths};
  const problem *p = e->p;
  if (!e->failure_count || !e->judge || !is_small(p)) return nullptr;
  cell **at = point_copy(p, e->failures->where.at, e->points->memory);
  if (!fails(e, (point)at, error)) return nullptr;
  for (size_t pass = 0; pass < G_N_ELEMENTS(passes); pass++)
    for (int i = argument_count(p) - 1; i >= 0; i--) {
      /* Labels mean nothing once they are changed. */
      role_kind kind = e->points->roles[i].kind;
      if (is_float(p->g, argument_at(p, i)->id) && kind != ROLE_LABELS && kind != ROLE_GIVEN)
        simplify(e, (point)at, at[i], argument_at(p, i)->count, passes[pass], error);
    }
  return witness_json(p, (point)at);
}

point witness_read(const sampler *points, const cJSON *saved, case_result *result) {
  const problem *p = points->p;
  bool fits = cJSON_GetArraySize(saved) == argument_count(p) && is_small(p);
  cell **at = fits ? point_copy(p, nullptr, points->memory) : nullptr;
  for (int i = 0; fits && i < argument_count(p); i++) {
    const cJSON *data = json_at(cJSON_GetArrayItem(saved, i), "data"), *item = nullptr;
    cell *next = at[i];
    fits = cJSON_GetArraySize(data) == argument_at(p, i)->count;
    cJSON_ArrayForEach (item, data)
      if (fits) *next++ = cell_from_real(argument_at(p, i)->type.element, json_real(item));
  }
  if (fits && is_in_range(points, (point)at)) return (point)at;
  case_note(result, "the saved values no longer fit the op's tensors, so only drawn ones were used");
  return nullptr;
}
