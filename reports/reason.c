#include "reports/reason.h"

#include <math.h>
#include <string.h>

/* $n is the name, $t the text, $b the reason behind it, and a % conversion takes the next number. $f is that
 * number as a factor. $a is `at` as a position, and $x as axes. */
// clang-format off
static const char *const sentences[REASON_KINDS] = {
  [REASON_NONE] = "no reason was stored",
  [REASON_INTERRUPTED] = "it was interrupted before its last $n",
  [REASON_FORWARD_NOT_FINITE] = "the forward's results are not finite",
  [REASON_GRADIENT_NOT_FINITE] = "the true gradient is not finite",
  [REASON_TIED] = "a decision that matters is tied",
  [REASON_ARITHMETIC_OVERFLOWS] = "the forward's own arithmetic overflows",
  [REASON_ROUNDS_TO_NAN] = "rounding alone can make a gradient NaN",
  [REASON_LOOP_IDLES] = "a loop that does not run leaves a parameter unread",
  [REASON_SLOPE] = "along $n, the reference has slope %.10g and finite differences give %.10g +- %.2g",
  [REASON_CLOSED_FORM] = "the closed-form VJP differs from the reference for $n at $a: %.17g against %.17g",
  [REASON_MISDEFINED] = "the forward differs from its definition in result %.0f at $a: %.17g against %.17g",
  [REASON_DISPUTED] = "the oracles disagree: $b",
  [REASON_NO_POINT] = "no smooth finite point was found: $b. --range or --input can say where to look",
  [REASON_NO_RANGE] = "at every point tried, $b: give the inputs a range",
  [REASON_DOUBT] = "a gradient differs where the reference cannot be confirmed: $b",
  [REASON_MOSTLY_TIED] = "at most points a gradient differs where a decision is tied; --edges judges ties",
  [REASON_SWAMPED] = "rounding swamps the gradient of $n at most points tried",
  [REASON_SATURATED] = "the gradient of $n is zero at every point tried, as if the $t on line %.0f were saturated",
  [REASON_DEAD] = "the gradient of $n is zero at every point tried: the network is dead there, at line %.0f",
  [REASON_ZERO_AS_GIVEN] = "the gradient of $n is zero at the values that $t gives, so nothing was learnt of it",
  [REASON_HIDDEN] = "noise or a kink hides the gradient of $n at $a, at every point tried",
  [REASON_LOST_UPDATE] = "no result updates what looks like a parameter: $n. If it is data, or frozen on purpose, say so with --skip",
  [REASON_SWAPPED_UPDATES] = "the updates of $n are returned in one another's places. If that is meant, name the parameters with --wrt",
  [REASON_OTHER_MULTIPLE] = "no value is the loss's gradient: all are %.6g times that. If that is meant, say so with --scale %.9g",
  [REASON_TERM_OF_LOSS] = "the step holds the gradient of result %.0f, but not of result %.0f, which adds to it. If that is meant, name the loss with --loss",
  [REASON_OTHER_LOSS] = "the step computes the gradient of something, but not of any loss that was found in it: return the whole loss, or name it with --loss",
  [REASON_SEVERAL_LOSSES] = "another result is the loss of $n. Check one loss at a time, with --loss and --wrt",
  [REASON_HEAD_CURLS] = "the head's cotangent, on line %.0f, is the gradient of no loss: its Jacobian is not symmetric",
  [REASON_HEAD_NOT_FINITE] = "the head's cotangent, on line %.0f, is not finite where it was tried: return the loss",
  [REASON_AFTER_GRADIENT] = "the gradient of $n is right on line %.0f, but $b",
  [REASON_DATA_LEAKS] = "the data also reaches its update by another way",
  [REASON_UNEVEN] = "its elements are then moved or weighted, as if by one more line of the backward. If that is meant, name the gradient with --gradient",
  [REASON_OTHER_RATE] = "it is then scaled by $f, compared with that of $t. If that is meant, say so with --per-layer-scale",
  [REASON_ASCENDS] = "the update ascends: it moves along the gradient, not against it",
  [REASON_STRAYS] = "the update hardly follows it",
  [REASON_STALLS] = "the update does not descend: it is the same whatever the gradient's sign",
  [REASON_OPAQUE] = "the reference cannot follow $n through a float's bits, on line %.0f",
  [REASON_HIDDEN_OPS] = "the $t on line %.0f was saturated at every point tried, so what lies behind it is unchecked. --range or --input can say where to look",
  [REASON_SIDE_UNCHECKED] = "a side of the decision on $t could be reached, but no point there showed anything",
  [REASON_NAN] = "NaN",
  [REASON_INFINITE] = "infinite",
  [REASON_ZERO] = "zero",
  [REASON_NOT_ZERO] = "not zero, where the true gradient is",
  [REASON_ONE_ELEMENT] = "one element",
  [REASON_SIGN_FLIPPED] = "sign flipped",
  [REASON_SCALED] = "scaled by $f",
  [REASON_AXES_SWAPPED] = "axes %.0f and %.0f swapped",
  [REASON_REVERSED] = "reversed along $x",
  [REASON_SHIFTED] = "shifted by one along $x",
  [REASON_BORDERS] = "only at the borders of $x",
  [REASON_NO_UPDATE] = "no result updates it. If it is frozen on purpose, say so with --skip",
  [REASON_WRONG_WHERE_SMOOTH] = "wrong at an exact value where the function is differentiable",
  [REASON_EDGE_TIE] = "wrong at a tie: as tied values move together it gives %.6g, and the slope is %.6g",
  [REASON_NOT_FINITE] = "NaN or infinite where the function has finite slopes",
  [REASON_OVERFLOWS] = "overflows its declared type on large inputs, where the forward and the true gradient fit",
  [REASON_LOSES_DIGITS] = "off by %.2g of its size in the declared types, where careful code is off by %.2g",
  [REASON_NOT_FINITE_AS_RUN] = "NaN or infinite in the declared types, where careful code is off by %.2g",
  [REASON_WRONG_IN_TIES] = "wrong when this element and those tied with it move together",
  [REASON_WRONG_IN_BLOCK] = "wrong along a direction through the block that starts here",
  [REASON_GIVES_UP] = "the $n returns the error %.0f",
  [REASON_WRITES_PAST] = "the $t writes past the end of $n",
  [REASON_WRITES_BEFORE] = "the $t writes before the start of $n",
  [REASON_CHANGES_INPUT] = "the $t changes $n, which it may only read",
  [REASON_UNSET] = "$n is left unset, or taken to start at zero, at $a",
  [REASON_OVERWRITTEN] = "$n is overwritten, not added to, at $a",
  [REASON_NOT_IN_PLACE] = "$n changes when gradient 0 is the same buffer as cotangent 0, at $a",
  [REASON_NOT_OPTIONAL] = "$n changes when no other is wanted, at $a",
  [REASON_NOT_STRIDED] = "$n changes at $a with these strides: $t",
  [REASON_RANDOM] = "the forward is random: $n changes at $a when it is called again. Give it a fixed seed",
  [REASON_REFUSED] = "the forward returns the error %.0f",
  [REASON_WRONG_OUTPUT] = "the forward is wrong: $n is %.9g at $a, and in the reference %.9g, tolerance %.2g; %.0f of its elements differ",
  [REASON_ONLY_ZEROS] = "the kernel wrote nothing but zeros at every point tried, so nothing was checked",
  [REASON_COARSE] = "rounding to $t hides the gradient of $n from finite differences: give the kernel a reference",
  [REASON_SAMPLED] = "%.0f elements of $n were differenced singly, and the rest in blocks$b",
  [REASON_BLURRED] = "; noise or kinks blur the blocks, so a fault in a few elements could be missed",
  [REASON_SKIPPED] = "the $n skips this case: $t",
  [REASON_CRASH] = "the $n crashes$t",
  [REASON_HANG] = "the $n hangs: there is no answer in time (see --timeout)$t",
  [REASON_NONSENSE] = "the $n answers with $t",
  [REASON_UNREADABLE] = "the $n gives StableHLO that cannot be read: $t",
  [REASON_OTHER_SHAPES] = "the forward lacks the built-in's $n, at any width:$t",
  [REASON_LOGITS_DIFFER] = "the logits differ by up to %.3g of the largest; at $a, %.17g against the step's %.17g, tolerance %.2g",
  [REASON_NO_LOGITS] = "no point was found with finite logits that are not zero",
  [REASON_SAME_LOGITS] = "it computes the step's logits",
  [REASON_SAME_OPS] = "it computes the step's logits, by the very same ops",
  [REASON_MUST_PASS] = "the check must pass before faults are planted: $t",
  [REASON_STALE_POINT] = "the saved point cannot be used: $t",
  [REASON_NO_MUTANT] = "no fault that changes a gradient could be planted in $n$b",
  [REASON_MUTANTS] = "caught %.0f of the %.0f mutants that change a gradient (%.1f%%); %.0f more change none$b",
  [REASON_UNDECIDED_MUTANTS] = "; %.0f more are inconclusive, and %.0f end in an error",
};
// clang-format on

const reason *reason_copy(arena *memory, const reason *r) {
  if (!r) return nullptr;
  reason *copy = arena_copy(memory, r, sizeof *r);
  copy->name = arena_string(memory, r->name);
  copy->text = arena_string(memory, r->text);
  copy->words = arena_string(memory, r->words);
  copy->because = reason_copy(memory, r->because);
  return copy;
}

static char *number_words(const char *format, double x) {
  short_text digits;
  return g_strdup(g_ascii_formatd(digits.s, sizeof digits.s, format, x));
}

static char *field_words(const reason *r, const char *field, const double **number) {
  if (field[0] == '%') return field[1] == '%' ? g_strdup("%") : number_words(field, *(*number)++);
  if (field[1] == 'n' || field[1] == 't') return g_strdup(field[1] == 'n' ? r->name : r->text);
  if (field[1] == 'b') return reason_words(r->because);
  if (field[1] == 'x' && r->at.n == 1) return number_words("%.0f", (double)r->at.at[0]);
  if (field[1] != 'f') return g_strdup(dims_text(&r->at).s);
  /* With enough digits to show how far from 1 it is. */
  g_autofree char *format = g_strdup_printf("%%.%dg", (int)CLAMP(2 - log10(fabs(fabs(**number) - 1)), 3, 16));
  return number_words(format, **number);
}

char *reason_words(const reason *r) {
  if (!r || r->words) return r ? g_strdup(r->words) : nullptr;
  GString *out = g_string_new(nullptr);
  const double *number = r->numbers;
  for (const char *at = sentences[r->kind]; *at;) {
    size_t length = *at == '$' ? 2 : *at == '%' ? 2 + strcspn(at + 1, "fg%") : strcspn(at, "$%");
    g_autofree char *part = g_strndup(at, length);
    g_autofree char *filled = strchr("$%", *at) ? field_words(r, part, &number) : g_strdup(part);
    if (g_str_equal(part, "$x")) g_string_append(out, r->at.n == 1 ? "axis " : "axes ");
    g_string_append(out, filled ? filled : "");
    at += length;
  }
  return g_string_free(out, FALSE);
}
