#include "tests/helpers.h"

#include "reports/describe.h"

#include <ftw.h>
#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdio.h>
#include <sys/wait.h>

int rounds(int quick) {
  const char *factor = g_getenv("VJPCHECK_EFFORT");
  return factor ? quick * (int)g_ascii_strtoll(factor, nullptr, 10) : quick;
}

static gsl_rng *generator(void) {
  static gsl_rng *rng;
  return rng ? rng : (rng = gsl_rng_alloc(gsl_rng_mt19937));
}

int64_t random_in(int64_t least, int64_t most) {
  return least + (int64_t)gsl_rng_uniform_int(generator(), (unsigned long)(most - least + 1));
}
double random_real(void) { return gsl_ran_flat(generator(), -1, 1); }

dims random_shape(int least_rank, int most_rank, int64_t most_extent) {
  dims shape = {};
  for (int64_t rank = random_in(least_rank, most_rank); shape.n < rank;)
    dims_push(&shape, random_in(1, most_extent));
  return shape;
}

dims random_permutation(int64_t n) {
  dims order = dims_range(0, n);
  if (n > 1) gsl_ran_shuffle(generator(), order.at, (size_t)n, sizeof *order.at);
  return order;
}

dims random_axes(int64_t rank) {
  dims axes = {};
  for (int a = 0; a < rank; a++)
    if (random_in(0, 1)) dims_push(&axes, a);
  return axes;
}

value real_argument(graph *g, dims shape) { return graph_argument(g, (tensor_type){F64, shape}); }

point random_point(graph *g) {
  values arguments = graph_arguments(g);
  const cell **at = arena_array(g->memory, const cell *, arguments.n);
  for (int i = 0; i < arguments.n; i++) {
    const node *x = node_at(g, arguments.at[i]);
    cell *cells = arena_array(g->memory, cell, x->count);
    for (int64_t k = 0; k < x->count; k++)
      cells[k] = is_float(g, x->id) ? (cell){.f = random_real()}
                                    : (cell){.i = random_in(0, x->type.element == I1 ? 1 : 3)};
    at[i] = cells;
  }
  return at;
}

const cell **evaluate_as(graph *g, values outputs, point at, plan_style style, int64_t memory) {
  cr_assert_null(g->error, "%s", g->error);
  g_autoptr(GError) error = nullptr;
  g_autoptr(plan) p = plan_new_as(g, outputs, style, memory, &error);
  bool ran = p && plan_run(p, at, &error);
  cr_assert(ran, "%s", error ? error->message : "");
  const cell **copies = arena_array(g->memory, const cell *, outputs.n);
  for (int i = 0; i < outputs.n; i++)
    copies[i] = arena_copy(g->memory, plan_output(p, i), sizeof(cell) * (size_t)count_of(g, outputs.at[i]));
  return copies;
}

const cell **evaluate(graph *g, values outputs, point at) {
  return evaluate_as(g, outputs, at, PLAN_PLAIN, 0);
}

void assert_close(const graph *g, value v, const cell *got, const cell *want, double tolerance) {
  double largest = 1;
  for (int64_t k = 0; is_float(g, v) && k < count_of(g, v); k++)
    if (isfinite(want[k].f)) largest = MAX(largest, fabs(want[k].f));
  for (int64_t k = 0; k < count_of(g, v); k++) {
    bool close = is_float(g, v) &&
                 (fabs(got[k].f - want[k].f) <= tolerance * largest || (isnan(got[k].f) && isnan(want[k].f)));
    if (got[k].i != want[k].i && !close)
      cr_assert_fail("element %d of %s is %.17g, not %.17g", (int)k, type_text(type_of(g, v)).s,
                     cell_to_real(element_of(g, v), got[k]), cell_to_real(element_of(g, v), want[k]));
  }
}

void assert_same_function(graph *a, graph *b, double tolerance) {
  cr_assert_eq(a->results.n, b->results.n);
  point at = random_point(a);
  const cell **left = evaluate(a, a->results, at), **right = evaluate(b, b->results, at);
  for (int i = 0; i < a->results.n; i++) {
    cr_assert(type_equal(type_of(a, a->results.at[i]), type_of(b, b->results.at[i])));
    assert_close(a, a->results.at[i], left[i], right[i], tolerance);
  }
}

program *parse_or_fail(const char *text) {
  g_autoptr(GError) error = nullptr;
  program *p = program_parse("test.mlir", text, nullptr, &error);
  cr_assert_not_null(p, "%s\n%s", error ? error->message : "", text);
  return p;
}

case_result *check_text(const char *text, const check_options *options) {
  g_autoptr(program) forward = parse_or_fail(text),
                     backward = program_parse("test.mlir", text, "backward", nullptr);
  return check_programs("test", &(programs){forward, backward},
                        options ? options : &(check_options){.seed = 1}, false);
}

const char *summary_of(const case_result *result) {
  g_autofree char *summary = case_summary(result);
  return g_intern_string(summary);
}

const char *words_of(const reason *r) {
  g_autofree char *words = reason_words(r);
  return g_intern_string(words);
}

static const char *find_once(const char *text, const char *part) {
  const char *found = strstr(text, part);
  cr_assert(found && !strstr(found + 1, part), "'%s' should stand exactly once", part);
  return found;
}

char *replace_once(const char *text, const char *old, const char *new) {
  const char *found = find_once(text, old);
  return g_strdup_printf("%.*s%s%s", (int)(found - text), text, new, found + strlen(old));
}

int line_of(const char *text, const char *marker) {
  int line = 1;
  for (const char *end = find_once(text, marker); text < end; text++) line += *text == '\n';
  return line;
}

char *corpus_text(const char *path) {
  g_autofree char *whole = g_build_filename(SOURCE_ROOT, "corpus", path, nullptr);
  char *text = nullptr;
  cr_assert(g_file_get_contents(whole, &text, nullptr, nullptr), "%s", whole);
  return text;
}

static char *scratch_folder;
static GStringChunk *paths;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  return remove(path);
}
static void remove_scratch(void) { nftw(scratch_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

static const char *kept_path(const char *folder, const char *name) {
  g_autofree char *path = g_build_filename(folder, name, nullptr);
  if (!paths) paths = g_string_chunk_new(1024);
  return g_string_chunk_insert(paths, path);
}

const char *scratch_file(const char *name, const char *contents) {
  if (!scratch_folder) {
    cr_assert_not_null(scratch_folder = g_dir_make_tmp("vjpcheck-XXXXXX", nullptr));
    cr_assert_eq(atexit(remove_scratch), 0);
  }
  const char *path = kept_path(scratch_folder, name);
  g_autofree char *folder = g_path_get_dirname(path);
  g_mkdir_with_parents(folder, 0700);
  cr_assert(!contents || g_file_set_contents(path, contents, -1, nullptr));
  return path;
}

const char *shared_file(const char *path) {
  const char *whole = kept_path(SOURCE_ROOT "/../shared", path);
  if (!g_file_test(whole, G_FILE_TEST_EXISTS)) cr_skip_test("skipped: the reference material is not there");
  return whole;
}

void outcome_clear(outcome *o) { g_free(o->out), g_free(o->err); }

outcome run_command(const char *const *words) {
  outcome o = {};
  int status = 0;
  cr_assert(g_spawn_sync(SOURCE_ROOT, (char **)words, nullptr, G_SPAWN_SEARCH_PATH, nullptr, nullptr, &o.out,
                         &o.err, &status, nullptr));
  cr_assert(WIFEXITED(status), "%s was killed: %s", words[0], o.err);
  o.code = WEXITSTATUS(status);
  return o;
}

const char *built(const char *name) {
  g_autofree char *folder = g_path_get_dirname(VJPCHECK_PROGRAM),
                  *path = g_build_filename(folder, "tests", name, nullptr);
  return g_intern_string(path);
}

const cJSON *json_path(const cJSON *item, const char *path) {
  g_auto(GStrv) keys = g_strsplit(path, ".", -1);
  for (char **key = keys; *key; key++)
    item = cJSON_IsArray(item) ? cJSON_GetArrayItem(item, **key - '0') : cJSON_GetObjectItem(item, *key);
  cr_assert_not_null(item, "no %s", path);
  return item;
}
