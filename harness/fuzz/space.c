#include "harness/fuzz/space.h"

#include "support/error.h"

#include <math.h>

enum { USUAL_POSITIONS = 17, MOST_CHOICES = 1000, LARGEST_PINNED = 1 << 20 };

void space_of_bridge(space *s, const bridge *b) {
  for (const size_range *r = b->sizes; r->name; r++) {
    int count = (MAX(r->most, r->large) - r->least) / r->step + 1, usual = (r->most - r->least) / r->step + 1;
    s->at[s->count++] = (dimension){r->name, count, usual, r->least, r->step, r->small};
  }
}

bool space_pin(space *s, const char *op, const char *option, GError **error) {
  g_auto(GStrv) parts = g_strsplit(option, "=", 2);
  dimension *d = s->at;
  while (d < s->at + s->count && g_strcmp0(d->name, parts[0]) != 0) d++;
  if (d == s->at + s->count)
    return refuse(error, "%s has no size named in --param %s (see --list)", op, option);
  /* What starts at 0 is a choice or a padding, and ends where its range does. */
  int64_t most = d->least ? LARGEST_PINNED : d->count - 1, n = 0;
  if (!parts[1] || !g_ascii_string_to_signed(parts[1], 10, d->least, most, &n, nullptr) ||
      n % MAX(d->least, 1))
    return refuse(error, "--param %s needs a%s number from %d to %d", option, d->least == 2 ? "n even" : "",
                  (int)d->least, (int)most);
  *d = (dimension){d->name, 1, 1, n, 1, 1};
  return true;
}

static double complexity(const cJSON *choice) {
  return cJSON_IsNumber(choice) ? fabs(choice->valuedouble) : cJSON_IsTrue(choice);
}

static int by_complexity(const void *left, const void *right) {
  double a = complexity(*(const cJSON *const *)left), b = complexity(*(const cJSON *const *)right);
  return (a > b) - (a < b);
}

static bool parse_dimension(dimension *d, const cJSON *declared, arena *memory) {
  cJSON *choices = json_at(declared, "choices"), *item = nullptr;
  int64_t most = 0;
  *d = (dimension){arena_string(memory, declared->string), .step = 1};
  if (!choices) {
    if (!json_integer(json_at(declared, "min"), &d->least) || !json_integer(json_at(declared, "max"), &most))
      return false;
    d->count = most - d->least + 1;
    d->usual = MIN(d->count, USUAL_POSITIONS);
    return d->count > 0;
  }
  d->count = d->usual = cJSON_GetArraySize(choices);
  if (!cJSON_IsArray(choices) || d->count < 1 || d->count > MOST_CHOICES) return false;
  g_autoptr(GPtrArray) sorted = g_ptr_array_new();
  cJSON_ArrayForEach (item, choices) g_ptr_array_add(sorted, item);
  g_ptr_array_sort(sorted, by_complexity);
  d->choices = arena_array(memory, const char *, d->count);
  for (int64_t i = 0; i < d->count; i++)
    d->choices[i] = arena_take(memory, json_print_as_read(sorted->pdata[i]));
  return true;
}

bool space_parse(space *s, const cJSON *declared, arena *memory, GError **error) {
  if (!cJSON_IsObject(declared) || cJSON_GetArraySize(declared) > MAX_DIMENSIONS)
    return refuse(error, "its parameters must be an object with at most %d entries", MAX_DIMENSIONS);
  const cJSON *item = nullptr;
  cJSON_ArrayForEach (item, declared) {
    if (json_at(declared, item->string) != item) return refuse(error, "%s is declared twice", item->string);
    if (!parse_dimension(&s->at[s->count++], item, memory))
      return refuse(error, "%s needs whole numbers min <= max, or a list of 1 to %d choices", item->string,
                    MOST_CHOICES);
  }
  return true;
}

int64_t dimension_value(const dimension *d, int64_t position) {
  int64_t most = d->least + d->count - 1, both_sides = 2 * MIN(most, -d->least);
  if (d->least >= 0) return d->least + position * d->step;
  if (most <= 0) return most - position;
  if (position <= both_sides) return position % 2 ? (position + 1) / 2 : -position / 2;
  return most > -d->least ? d->least + position : most - position;
}

int64_t dimension_position(const dimension *d, int64_t n) {
  int64_t offset = n - d->least;
  const int64_t guesses[] = {n > 0 ? 2 * n - 1 : -2 * n, offset / d->step, d->count - 1 - offset};
  for (size_t i = 0; i < G_N_ELEMENTS(guesses); i++)
    if (guesses[i] >= 0 && guesses[i] < d->count && dimension_value(d, guesses[i]) == n) return guesses[i];
  return -1;
}

cJSON *setting_json(const space *s, const setting *x) {
  cJSON *object = cJSON_CreateObject();
  for (int i = 0; i < s->count; i++) {
    const dimension *d = &s->at[i];
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, dimension_value(d, x->at[i]));
    cJSON_AddRawToObject(object, d->name, d->choices ? d->choices[x->at[i]] : number);
  }
  return object;
}

static int64_t position_of(const dimension *d, const cJSON *item) {
  int64_t n = 0;
  if (!d->choices) return json_integer(item, &n) ? dimension_position(d, n) : -1;
  /* A case may have been saved as 1 where 1.0 is declared, so failing its spelling a choice goes by value. */
  g_autofree char *text = json_print_as_read(item);
  int64_t found = -1;
  for (; n < d->count && !g_str_equal(d->choices[n], text); n++) {
    g_autoptr(cJSON) choice = cJSON_Parse(d->choices[n]);
    if (found < 0 && cJSON_Compare(choice, item, true)) found = n;
  }
  return n < d->count ? n : found;
}

bool setting_parse(const space *s, const cJSON *object, setting *x, GError **error) {
  const cJSON *item = nullptr;
  *x = (setting){};
  if (!cJSON_IsObject(object)) return refuse(error, "\"params\" must be an object");
  cJSON_ArrayForEach (item, object) {
    int i = 0;
    while (i < s->count && !g_str_equal(s->at[i].name, item->string)) i++;
    if (i == s->count) return refuse(error, "the op has no parameter %s", item->string);
    x->at[i] = position_of(&s->at[i], item);
    if (x->at[i] < 0) return refuse(error, "the op does not take this value of %s", item->string);
  }
  return true;
}

void setting_record(const space *s, const setting *x, case_result *result) {
  result->params = arena_array(result->memory, parameter, s->count);
  result->param_count = s->count;
  for (int i = 0; i < s->count; i++) {
    const dimension *d = &s->at[i];
    result->params[i] =
        (parameter){d->name, dimension_value(d, x->at[i]), d->choices ? d->choices[x->at[i]] : nullptr};
  }
}
