/* Explaining a failure. Nothing here changes a verdict. */
#pragma once

#include "harness/verdict/evidence.h"

/* Adds to the evidence's result what each wrong gradient looks like, its pictures, and the faulty lines. */
void diagnose(evidence *e);

/* For the files of this stage. Each ruling is one that differs, from a judge with a reference. */

/* What a mismatch looks like, if it is simple. */
reason find_pattern(const comparison *x, const dims *shape);
/* Whether the emitted tensor is some other multiple of the right one. */
bool is_rescaled(const comparison *x, int64_t count);

/* Gathers what the HTML report draws of claim `i`, for the first few that it is asked about. */
bool gather_exhibit(const ruling *r, int i, point at, case_result *result, GError **error);

/* Adds faults to `result`, and marks the gradients that are wrong only as a result of one. */
bool locate_faults(const ruling *r, point at, case_result *result, GError **error);

typedef struct {
  value owner;   /* the forward value whose true cotangent it equals, or NO_VALUE */
  bool rescaled; /* it is that cotangent times the factor that a wrong gradient is off by */
} match;

/* Returns a match for each value of the problem's graph. Only `suspects` are tried, and must agree to within
 * `tolerance`, relative. Free with g_free. */
match *match_cotangents(const ruling *r, point at, values suspects, double tolerance, GError **error);

/* special.c: the lines that are tied, or first not finite, at a special point. */
void locate_special_fault(const evidence *e, const failure *f, GError **error);
/* Adds to an array of int, unless the line is there or there is no room. */
void add_line(GArray *lines, int line);
/* Adds a fault with these lines of the backward. `forward` may be null. */
void add_fault(const problem *p, case_result *result, const char *input, GArray *lines, const node *forward);

/* hints.c: names the options for those who mean what failed, or never meet such inputs. */
void add_hints(evidence *e, GError **error);
/* The same, for a kernel that is only a few ulps of a narrow type off. */
void hint_at_rounding(const evidence *e);
