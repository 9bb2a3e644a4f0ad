#include "harness/fuzz/witness.h"

#include "harness/check/sampler.h"

#include <math.h>

enum { MOST_ELEMENTS = 512, POINTS_TRIED = 48 };

typedef double simplifier(double x);
static double to_zero(double x) { return 0; }
static double to_one(double x) { return 1; }
static double to_tenths(double x) { return round(10 * x) / 10 + 0.0; }
static double to_whole(double x) { return round(x) + 0.0; }

/* Tries a whole stretch at once, and failing that, each half. */
static void simplify(const witness *w, cell **at, cell *x, int64_t count, simplifier *simpler) {
  cell before[MOST_ELEMENTS];
  bool changed = false;
  for (int64_t k = 0; k < count; k++) {
    before[k] = x[k];
    if (x[k].f != 0) x[k].f = simpler(x[k].f);
    changed |= x[k].f != before[k].f;
  }
  if (!changed || w->fails(w->context, (point)at)) return;
  for (int64_t k = 0; k < count; k++) x[k] = before[k];
  if (count > 1)
    simplify(w, at, x, count / 2, simpler), simplify(w, at, x + count / 2, count - count / 2, simpler);
}

static bool is_small(const witness *w) {
  int64_t total = 0;
  for (int i = 0; i < w->count; i++) total += type_count(&w->tensors[i].type);
  return total <= MOST_ELEMENTS;
}

static cell **copy_point(const witness *w, point from, arena *memory) {
  cell **at = arena_array(memory, cell *, w->count);
  for (int i = 0; i < w->count; i++) {
    int64_t count = type_count(&w->tensors[i].type);
    at[i] = arena_array(memory, cell, count + 1);
    for (int64_t k = 0; from && from[i] && k < count; k++) at[i][k] = from[i][k];
  }
  return at;
}

cJSON *witness_simplify(const witness *w, point from) {
  static simplifier *const passes[] = {to_zero, to_one, to_whole, to_tenths};
  if (!is_small(w) || !w->fails(w->context, from)) return NULL;
  g_autoptr(arena) memory = arena_new();
  cell **at = copy_point(w, from, memory);
  for (size_t pass = 0; pass < G_N_ELEMENTS(passes); pass++)
    for (int i = w->count - 1; i >= 0; i--)
      if (dtype_is_float(w->tensors[i].type.element) && !w->tensors[i].fixed)
        simplify(w, at, at[i], type_count(&w->tensors[i].type), passes[pass]);
  cJSON *list = cJSON_CreateArray();
  for (int i = 0; i < w->count; i++) {
    const tensor_type *t = &w->tensors[i].type;
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "name", w->tensors[i].name);
    cJSON_AddRawToObject(entry, "shape", dims_text(&t->shape).s);
    cJSON *data = cJSON_AddArrayToObject(entry, "data");
    for (int64_t k = 0; k < type_count(t); k++)
      cJSON_AddItemToArray(data, json_from_real(cell_to_real(t->element, at[i][k])));
    cJSON_AddItemToArray(list, entry);
  }
  return list;
}

void witness_replay(const witness *w, const cJSON *saved, case_result *result) {
  bool fits = cJSON_GetArraySize(saved) == w->count && is_small(w);
  g_autoptr(arena) memory = arena_new();
  cell **at = fits ? copy_point(w, NULL, memory) : NULL;
  for (int i = 0; fits && i < w->count; i++) {
    const cJSON *data = json_at(cJSON_GetArrayItem(saved, i), "data"), *item = NULL;
    cell *next = at[i];
    fits = cJSON_GetArraySize(data) == type_count(&w->tensors[i].type);
    cJSON_ArrayForEach (item, data)
      if (fits) *next++ = cell_from_real(w->tensors[i].type.element, json_real(item));
  }
  if (!fits)
    case_note(result, "the saved values no longer fit the op's tensors, so only drawn ones were used");
  if (fits && w->fails(w->context, (point)at))
    case_conclude(result, VERDICT_FAIL, "a gradient is wrong at the saved values");
}

static bool differs(void *j, point at) {
  g_autoptr(GError) error = NULL;
  return judge_point(j, at, 0, false, &error)->outcome == POINT_DIFFERS;
}

void witness_problem(const problem *p, const role *roles, judge_settings settings, const char *const *names,
                     const cJSON *saved, cJSON **simple, case_result *result) {
  int count = graph_arguments(p->g).n, inputs = count - p->cotangents.n;
  witness_tensor *tensors = arena_array(p->g->memory, witness_tensor, count);
  for (int i = 0; i < count; i++)
    tensors[i] =
        (witness_tensor){i < inputs ? names[i] : arena_printf(p->g->memory, "cotangent %d", i - inputs),
                         *type_of(p->g, graph_arguments(p->g).at[i]), roles[i].kind == ROLE_ONE_HOT};
  /* A definition indexes by its integers unchecked, and saved ones could be anything. */
  settings.define = NULL;
  g_autoptr(judge) j = judge_new(p, &settings, NO_VALUES);
  witness w = {count, tensors, differs, j};
  if (saved && result->verdict == VERDICT_PASS) witness_replay(&w, saved, result);
  if (!simple || result->verdict != VERDICT_FAIL || !is_small(&w)) return;
  g_autoptr(sampler) s = sampler_new(p, roles, 0);
  for (int n = 0; n < POINTS_TRIED && !*simple; n++) *simple = witness_simplify(&w, sampler_draw(s, n, NULL));
}
