/* What the tests share: seeded random values, evaluating a graph, and running the program. */
#pragma once

#include "harness/jobs/jobs.h"
#include "kernels/ops/build.h"
#include "support/json.h"

#include <criterion/criterion.h>
#include <string.h>

/* A property test's number of rounds, times VJPCHECK_EFFORT if that is set. */
int rounds(int quick);

/* Each test is a process of its own, and starts from the same seed. */
int64_t random_in(int64_t least, int64_t most);
double random_real(void);
dims random_shape(int least_rank, int most_rank, int64_t most_extent);
dims random_permutation(int64_t n);
/* Some of the axes below `rank`, ascending. */
dims random_axes(int64_t rank);
value real_argument(graph *g, dims shape);
/* Floats in (-1, 1) and integers from 0 to 3, for every argument. Lives as long as the graph. */
point random_point(graph *g);

/* The values of `outputs`, copied into the graph's arena. */
const cell **evaluate_as(graph *g, values outputs, point at, plan_style style, int64_t memory);
const cell **evaluate(graph *g, values outputs, point at);
/* Floats agree to `tolerance` of the largest, and are NaN together; integers agree exactly. */
void assert_close(const graph *g, value v, const cell *got, const cell *want, double tolerance);
/* Both graphs, which take the same arguments, give the same results at a random point. */
void assert_same_function(graph *a, graph *b, double tolerance);

program *parse_or_fail(const char *text);
/* Checks a module with @forward and @backward, or with one function. `options` may be null. */
case_result *check_text(const char *text, const check_options *options);
/* As a report words them. Both last as long as the test. */
const char *summary_of(const case_result *result);
const char *words_of(const reason *r);
/* `text`, with its only `old` replaced. Free with g_free. */
char *replace_once(const char *text, const char *old, const char *new);
/* The text of a file under corpus/. Free with g_free. */
char *corpus_text(const char *path);
/* The number of the only line that holds `marker`. */
int line_of(const char *text, const char *marker);

/* A path in a folder of this test's own, which is removed when it ends. `contents` may be null. */
const char *scratch_file(const char *name, const char *contents);
/* A path under the reference material. Skips the test if that is not there. */
const char *shared_file(const char *path);

typedef struct {
  int code;
  char *out, *err;
} outcome;
void outcome_clear(outcome *o);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(outcome, outcome_clear)

/* Runs vjpcheck from the root of the checkout. */
#define VJPCHECK(...) run_command((const char *[]){VJPCHECK_PROGRAM, __VA_ARGS__, nullptr})
outcome run_command(const char *const *words);

/* Of another target of the build, by its path under tests/. */
const char *built(const char *name);
/* In a JSON tree, by a path such as "cases.0.name". */
const cJSON *json_path(const cJSON *item, const char *path);

#define assert_contains(text, part) cr_assert((text) && strstr(text, part), "no '%s' in: %s", part, text)
