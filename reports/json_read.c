/* Reads back what json_write.c writes. Only a case's name and verdict are required, and unknown fields are
 * passed over, so that reports stay readable as fields are added. Each review makes its own findings. */
#include "reports/review.h"
#include "reports/writers.h"
#include "support/error.h"

#include <math.h>
#include <string.h>

/* Bounds every count, so that sums of them cannot overflow. */
constexpr double LARGEST_COUNT = MAX_ELEMENTS;
constexpr double LARGEST_TOTAL = 0x1p46;

/* The first complaint is kept, and reading goes on with stand-ins, so callers need not check each field. */
typedef struct {
  arena *memory; /* of the case being read */
  GError *error;
} reader;

static void complain_of(reader *r, const char *key, const char *wanted) {
  if (!r->error) refuse(&r->error, "\"%s\" must be %s", key, wanted);
}

typedef cJSON_bool type_test(const cJSON *);

/* null if it is absent or null. */
static const cJSON *field(reader *r, const cJSON *object, const char *key, type_test *is,
                          const char *wanted) {
  const cJSON *item = json_at(object, key);
  if (is(item)) return item;
  if (item && !cJSON_IsNull(item)) complain_of(r, key, wanted);
  return nullptr;
}

static const cJSON *object_field(reader *r, const cJSON *object, const char *key) {
  return field(r, object, key, cJSON_IsObject, "an object");
}

static const cJSON *list_field(reader *r, const cJSON *object, const char *key, type_test *is_item,
                               const char *wanted) {
  const cJSON *list = field(r, object, key, cJSON_IsArray, wanted), *item = nullptr;
  cJSON_ArrayForEach (item, list) {
    if (is_item(item)) continue;
    complain_of(r, key, wanted);
    return nullptr;
  }
  return list;
}

static const cJSON *objects_field(reader *r, const cJSON *object, const char *key) {
  return list_field(r, object, key, cJSON_IsObject, "a list of objects");
}

/* It lives as long as the tree. */
static const char *borrowed_text(reader *r, const cJSON *object, const char *key, const char *otherwise) {
  const cJSON *item = field(r, object, key, cJSON_IsString, "a string");
  return item ? item->valuestring : otherwise;
}

static const char *text_field(reader *r, const cJSON *object, const char *key, const char *otherwise) {
  return arena_string(r->memory, borrowed_text(r, object, key, otherwise));
}

static const reason *reason_field(reader *r, const cJSON *object, const char *key) {
  const char *words = borrowed_text(r, object, key, nullptr);
  return words ? reason_copy(r->memory, &(reason){.words = words}) : nullptr;
}

static const char *interned_field(reader *r, const cJSON *object, const char *key, const char *otherwise) {
  return g_intern_string(borrowed_text(r, object, key, otherwise));
}

static double size_field(reader *r, const cJSON *object, const char *key, double otherwise) {
  const cJSON *item = field(r, object, key, cJSON_IsNumber, "a number");
  if (item && !(item->valuedouble >= 0 && isfinite(item->valuedouble)))
    complain_of(r, key, "finite and not negative");
  return item ? item->valuedouble : otherwise;
}

static double seconds_field(reader *r, const cJSON *object) {
  double seconds = size_field(r, object, "seconds", 0);
  return MIN(seconds, LARGEST_COUNT);
}

static int64_t whole_number(reader *r, const char *key, double x, double least, double most) {
  if (x >= least && x <= most && x == floor(x)) return (int64_t)x;
  if (!r->error) refuse(&r->error, "\"%s\" must be a whole number from %.0f to %.0f", key, least, most);
  return (int64_t)least;
}

static int64_t count_field(reader *r, const cJSON *object, const char *key, double most) {
  return whole_number(r, key, size_field(r, object, key, 0), 0, most);
}

static int int_field(reader *r, const cJSON *object, const char *key) {
  return (int)count_field(r, object, key, G_MAXINT);
}

static verdict verdict_field(reader *r, const cJSON *object) {
  const char *name = borrowed_text(r, object, "verdict", "");
  for (verdict v = 0; v < VERDICT_COUNT; v++)
    if (!strcmp(name, verdict_name(v))) return v;
  complain_of(r, "verdict", "pass, fail, error or inconclusive");
  return VERDICT_ERROR;
}

static double element_field(reader *r, const cJSON *object, const char *key) {
  return json_real(field(r, object, key, json_is_real, "a number"));
}

static void read_elements(reader *r, const cJSON *object, const char *key, double *to, int count) {
  const cJSON *list = list_field(r, object, key, json_is_real, "a list of numbers"), *item = nullptr;
  if (cJSON_GetArraySize(list) != count)
    complain_of(r, key, "as long as the fields beside it say");
  else
    cJSON_ArrayForEach (item, list) *to++ = json_real(item);
}

static dims dims_field(reader *r, const cJSON *object, const char *key) {
  const cJSON *list = list_field(r, object, key, cJSON_IsNumber, "a list of numbers"), *item = nullptr;
  dims d = NO_DIMS;
  cJSON_ArrayForEach (item, list) dims_push(&d, whole_number(r, key, item->valuedouble, 0, LARGEST_COUNT));
  if (d.n <= MAX_RANK) return d;
  complain_of(r, key, "no longer than a tensor's rank can be");
  return NO_DIMS;
}

static grid grid_field(reader *r, const cJSON *object, const char *key) {
  const cJSON *fields = object_field(r, object, key);
  int rows = (int)count_field(r, fields, "rows", MOST_GRID_CELLS);
  int most_columns = MOST_GRID_CELLS / MAX(rows, 1);
  grid m = grid_new(rows, (int)count_field(r, fields, "columns", most_columns));
  read_elements(r, fields, "emitted", m.emitted, m.rows * m.columns);
  read_elements(r, fields, "reference", m.reference, m.rows * m.columns);
  return m;
}

static void read_exhibit(reader *r, const cJSON *object, exhibit *x) {
  x->index = int_field(r, object, "index");
  x->shape = dims_field(r, object, "shape");
  x->split = (int)count_field(r, object, "split", (double)x->shape.n);
  x->block_rows = count_field(r, object, "block_rows", LARGEST_COUNT);
  x->block_columns = count_field(r, object, "block_columns", LARGEST_COUNT);
  x->map = grid_field(r, object, "map");
  x->jacobian = grid_field(r, object, "jacobian");
  int listed = cJSON_GetArraySize(json_at(object, "steps"));
  x->step_count = MIN(listed, MOST_STEPS);
  read_elements(r, object, "steps", x->steps, x->step_count);
  read_elements(r, object, "slopes", x->slopes, x->step_count);
}

static gradient_result read_gradient(reader *r, const cJSON *object) {
  const cJSON *worst = object_field(r, object, "mismatch"), *inputs = objects_field(r, worst, "inputs"),
              *item = nullptr;
  named_number *there = arena_array(r->memory, named_number, cJSON_GetArraySize(inputs)), *next = there;
  cJSON_ArrayForEach (item, inputs)
    *next++ = (named_number){text_field(r, item, "name", "?"), element_field(r, item, "value")};
  return (gradient_result){.input = text_field(r, object, "input", "?"),
                           .index = int_field(r, object, "index"),
                           .verdict = verdict_field(r, object),
                           .elements = count_field(r, object, "elements", LARGEST_COUNT),
                           .error = size_field(r, object, "error", NAN),
                           .zero = cJSON_IsTrue(field(r, object, "zero", cJSON_IsBool, "true or false")),
                           .worst = {dims_field(r, worst, "element"), element_field(r, worst, "emitted"),
                                     element_field(r, worst, "reference"),
                                     size_field(r, worst, "tolerance", NAN),
                                     count_field(r, worst, "count", LARGEST_COUNT)},
                           .inputs = there,
                           .input_count = (int)(next - there),
                           .looks_like = reason_field(r, object, "looks_like"),
                           .caused_by = text_field(r, object, "caused_by", nullptr),
                           .depth = int_field(r, object, "depth")};
}

static source_line read_line(reader *r, const cJSON *object) {
  return (source_line){int_field(r, object, "line"), text_field(r, object, "text", ""),
                       text_field(r, object, "origin", nullptr)};
}

static fault read_fault(reader *r, const cJSON *object) {
  const cJSON *numbers = list_field(r, object, "lines", cJSON_IsNumber, "a list of numbers"),
              *number = nullptr;
  const cJSON *excerpt = objects_field(r, object, "excerpt"), *quoted = excerpt ? excerpt->child : nullptr;
  const cJSON *forward = object_field(r, object, "forward");
  fault f = {text_field(r, object, "input", "?"),
             text_field(r, object, "file", "?"),
             arena_array(r->memory, source_line, cJSON_GetArraySize(numbers)),
             0,
             text_field(r, forward, "op", nullptr),
             text_field(r, forward, "file", "?"),
             read_line(r, forward)};
  cJSON_ArrayForEach (number, numbers) {
    f.lines[f.line_count] = read_line(r, quoted);
    f.lines[f.line_count++].number = (int)whole_number(r, "lines", number->valuedouble, 0, G_MAXINT);
    quoted = quoted ? quoted->next : nullptr;
  }
  return f;
}

static parameter read_parameter(reader *r, const cJSON *item) {
  return (parameter){arena_string(r->memory, item->string), 0,
                     arena_take(r->memory, json_print_as_read(item))};
}

static void read_lists(reader *r, const cJSON *object, case_result *c) {
  const cJSON *params = object_field(r, object, "params"), *gradients = objects_field(r, object, "gradients");
  const cJSON *first_fault = object_field(r, object, "fault"),
              *others = objects_field(r, object, "other_faults");
  const cJSON *notes = list_field(r, object, "notes", cJSON_IsString, "a list of strings");
  const cJSON *unchecked = list_field(r, object, "unchecked_lines", cJSON_IsNumber, "a list of numbers");
  const cJSON *exhibits = objects_field(r, object, "exhibits"), *item = nullptr;
  c->params = arena_array(c->memory, parameter, cJSON_GetArraySize(params));
  c->gradients = arena_array(c->memory, gradient_result, cJSON_GetArraySize(gradients));
  c->faults = arena_array(c->memory, fault, (first_fault != nullptr) + cJSON_GetArraySize(others));
  cJSON_ArrayForEach (item, params) c->params[c->param_count++] = read_parameter(r, item);
  cJSON_ArrayForEach (item, gradients) c->gradients[c->gradient_count++] = read_gradient(r, item);
  if (first_fault) c->faults[c->fault_count++] = read_fault(r, first_fault);
  cJSON_ArrayForEach (item, others) c->faults[c->fault_count++] = read_fault(r, item);
  cJSON_ArrayForEach (item, notes) case_note(c, "%s", item->valuestring);
  c->one_sided = cJSON_IsTrue(field(r, object, "one_sided", cJSON_IsBool, "true or false"));
  c->unchecked = arena_array(c->memory, int, cJSON_GetArraySize(unchecked));
  cJSON_ArrayForEach (item, unchecked)
    c->unchecked[c->unchecked_count++] =
        (int)whole_number(r, "unchecked_lines", item->valuedouble, 0, G_MAXINT);
  cJSON_ArrayForEach (item, exhibits) read_exhibit(r, item, exhibit_add(&c->exhibits));
}

static case_result *read_case(reader *r, const cJSON *object, const stored_run *run) {
  const char *name = borrowed_text(r, object, "name", nullptr);
  if (!name) complain_of(r, "name", "a string");
  case_result *c = case_new(interned_field(r, object, "suite", FILE_SUITE), name ? name : "");
  r->memory = c->memory;
  c->command = interned_field(r, object, "command", run->command);
  c->seed = interned_field(r, object, "seed", run->seed);
  c->verdict = verdict_field(r, object);
  c->replay = text_field(r, object, "replay", nullptr);
  c->points = int_field(r, object, "points");
  c->planned_points = int_field(r, object, "planned_points");
  c->checked_to = size_field(r, object, "checked_to", 0);
  c->seconds = seconds_field(r, object);
  read_lists(r, object, c);
  bool has_wrong = false;
  for (int i = 0; i < c->gradient_count; i++) has_wrong |= c->gradients[i].verdict == VERDICT_FAIL;
  if (has_wrong && c->verdict == VERDICT_PASS && !r->error)
    refuse(&r->error, "it passes, yet one of its gradients fails");
  c->why = reason_field(r, object, "message");
  if (!c->why && !has_wrong && c->verdict != VERDICT_PASS)
    case_conclude(c, c->verdict, &(reason){REASON_NONE});
  return c;
}

case_result *stored_case_read(const cJSON *object, GError **error) {
  reader r = {};
  g_autoptr(case_result) c = read_case(&r, object, &(stored_run){});
  if (r.error) g_propagate_error(error, r.error);
  return r.error ? nullptr : g_steal_pointer(&c);
}

static stored_run read_run(reader *r, const cJSON *object) {
  return (stored_run){interned_field(r, object, "command", "check"),
                      interned_field(r, object, "version", "unknown"),
                      interned_field(r, object, "seed", "unknown"),
                      seconds_field(r, object),
                      int_field(r, object, "shard"),
                      int_field(r, object, "shards"),
                      interned_field(r, object, "summary", nullptr)};
}

static bool check_format(const cJSON *report, GError **error) {
  const char *format = json_string(report, "format");
  if (!format) return refuse(error, "this is not a vjpcheck report: it has no \"format\"");
  if (!strcmp(format, REPORT_FORMAT)) return true;
  if (!g_str_has_prefix(format, REPORT_FORMAT_STEM))
    return refuse(error, "this is not a vjpcheck report: its format is %s", format);
  return refuse(error,
                "its format is %s, and vjpcheck " VJPCHECK_VERSION " reads " REPORT_FORMAT
                ": a newer vjpcheck is needed",
                format);
}

/* What each suite's totals hold beyond the cases from `first` on, which are this report's own. */
static int64_t read_unlisted(reader *r, const cJSON *report, stored_reports *s, guint first) {
  const cJSON *suites = objects_field(r, report, "suites"), *item = nullptr;
  int64_t count = 0;
  cJSON_ArrayForEach (item, suites) {
    suite_result rest = {
        interned_field(r, item, "name", FILE_SUITE),     interned_field(r, item, "command", "check"),
        {count_field(r, item, "pass", LARGEST_COUNT)},   count_field(r, item, "gradients", LARGEST_TOTAL),
        count_field(r, item, "elements", LARGEST_TOTAL), size_field(r, item, "worst_error", 0)};
    for (; first < s->cases->len && suite_holds(&rest, s->cases->pdata[first]); first++) {
      const case_result *c = s->cases->pdata[first];
      rest.cases[VERDICT_PASS] -= c->verdict == VERDICT_PASS;
      for (const gradient_result *g = c->gradients; g < c->gradients + c->gradient_count; g++)
        if (gradient_is_judged(g)) rest.gradients--, rest.elements -= g->elements;
    }
    if (rest.cases[VERDICT_PASS] <= 0) continue;
    g_array_append_val(s->unlisted, rest);
    count += rest.cases[VERDICT_PASS];
  }
  return count;
}

static void read_report(reader *r, const cJSON *report, stored_reports *s) {
  const cJSON *runs = objects_field(r, report, "runs"), *cases = objects_field(r, report, "cases"),
              *item = nullptr;
  stored_run whole = read_run(r, report);
  verdict stated = verdict_field(r, report), found = VERDICT_PASS;
  if (cJSON_GetArraySize(runs) == 0) g_array_append_val(s->runs, whole);
  cJSON_ArrayForEach (item, runs) {
    stored_run part = read_run(r, item);
    g_array_append_val(s->runs, part);
  }
  if (r->error) return;
  int count = 0;
  cJSON_ArrayForEach (item, cases) {
    case_result *c = read_case(r, item, &whole);
    g_ptr_array_add(s->cases, c);
    found = verdict_worse(found, c->verdict), count++;
    g_prefix_error(&r->error, "case %d: ", count);
    if (r->error) return;
  }
  int64_t unlisted = read_unlisted(r, report, s, s->cases->len - (guint)count);
  if (r->error) return;
  /* Either would vanish in a merge, and leave a green report. */
  if (count + unlisted == 0)
    refuse(&r->error, "it has no cases: that run checked nothing");
  else if (verdict_worse(stated, found) != found)
    refuse(&r->error, "its verdict is %s, but none of its cases has that verdict", verdict_name(stated));
}

bool stored_reports_read(stored_reports *s, const char *path, const char *text, GError **error) {
  g_autoptr(cJSON) report = json_parse(text, error);
  if (!report) return g_prefix_error(error, "%s:", path), false;
  reader r = {};
  if (check_format(report, &r.error)) read_report(&r, report, s);
  if (r.error) g_propagate_prefixed_error(error, r.error, "%s: ", path);
  return !r.error;
}
