/* Every threshold that bears on a verdict. How many points and samples there are is in problem/effort.c.
 *
 * A pass needs agreement where the tolerance is tight enough to mean something. A fail needs a difference
 * that neither rounding nor a tie explains, from a reference that differences confirm. Whatever falls between
 * is inconclusive, so most of these say where that gap begins or ends. */
#pragma once

#include "oracles/differences/numeric.h"

#include <float.h>

/* ---- The tolerance: a floor, and past it the spread of both sides under perturbation. ---- */

/* One operation errs by half an ulp, a library function by a few, and a long sum by dozens of its terms'. Run
 * in a narrower type, it is a library function at worst. */
constexpr double OPERATION_ULPS = 64;
constexpr double DECLARED_OPERATION_ULPS = 2;
/* Two operations on each side need no measuring. */
constexpr double F64_FLOOR = 256 * DBL_EPSILON;
/* In f32 and narrower types a backward may be the exact derivative of what the forward only approximates by
 * a series. This much of an element always passes. Where elements cancel, each elementwise op of the
 * reference's backward is perturbed by the second, which a series of a dozen terms adds up to the first. */
constexpr double F32_FLOOR = 32 * FLT_EPSILON;
constexpr double SLOPE_SHARE = 4 * FLT_EPSILON;
/* The square of anything smaller underflows, and a quotient rule may well square it. */
constexpr double UNDERFLOW = 0x1p-500;
/* Code for f32 gives up on what that type cannot hold to all its digits. */
constexpr double F32_UNDERFLOW = FLT_MIN / FLT_EPSILON;
/* The tolerance is this many times the furthest that any sample moved the difference. */
constexpr double SPREAD_MARGIN = 3;
/* More samples will not explain a difference this many times the largest spread in its tensor. */
constexpr double HOPELESS = 300;
/* An error is typical of its tensor within this many times the mean error, and small beside its element at
 * this share of it. */
constexpr double TYPICAL_ERROR = 64;
constexpr double FEW_DIGITS = 1e-3;
/* One sum in a thousand cancels to less than that share of the others. Among thousands, a few more may do so
 * in any one tensor. */
enum { ELEMENTS_PER_CANCELLATION = 1000, FEW_CANCELLATIONS = 4 };
/* Each costs an evaluation. Any beyond these count as noise, as tables do. */
enum { MOST_UNKNOWNS = 64 };
/* No choice of them mends a tensor that the linear fit leaves this share of a half ulp out: curvature
 * accounts for a tenth of that. */
constexpr double HOPELESS_SHIFT = 0.1;
/* An expected value that `run` is given was itself computed in its declared type, by other code. */
enum { EXPECTED_ULPS = 4, EXPECTED_SAMPLES = 12 };

/* ---- What agreement shows. ---- */

/* Whatever excuses a larger share of a gradient's largest entry, it has shown nothing. One element that is
 * off by 1e-5 is past it. */
constexpr double NOISE_CAP = 64 * FLT_EPSILON;
/* Rounded constants may account for this many half ulps. Those that were fitted may add this many times their
 * shift for each use, as a square does. */
constexpr double CONSTANT_ROUNDINGS = 4;
constexpr double USE_MARGIN = 2;
/* It is known to be zero if its tolerance is under this share of the cotangents, plus this many floors: the
 * terms that cancel in it may be that much larger than a cotangent. */
constexpr double ZERO_SHARE = 1e-6;
constexpr double ZERO_FLOORS = 100;
/* Rounding in f64 seldom reaches this share of a value. So a smaller change does not count: in a mutant's
 * gradient, in a branch's margin, in a multiple, or as a doubt at a point that cannot be judged. A reference
 * that rounding alone moves by more changes wholly within the smallest step that differences can take. */
constexpr double NEGLIGIBLE = 1e-9;
/* One sample may by chance leave a value where it was. */
enum { VOLATILITY_SAMPLES = 4 };

/* An op is checked if an error of this share would have shown: well under any lost term or wrong factor. */
constexpr double CHECKED = 0.05;
/* A share of a cotangent that is this much smaller than another is what rounding left of a sum. */
constexpr double CANCELLED_SHARE = 1e-13;

/* ---- Points that are set aside. ---- */

/* A decision is tied if it flips within this share of its inputs. Among n decisions some lie within 1 / n, so
 * the margin is then narrowed, to leave this chance that an ordinary point counts as tied. */
constexpr double TIE_MARGIN = 0x1p-20;
constexpr double TIE_CHANCE = 1e-3;
/* A loop whose value has converged leaves its slope less far off than this. A fault keeps this part of its
 * size at a neighbour, which is never further than this share of the inputs. */
constexpr double UNCONVERGED = 0.25;
constexpr double PERSISTING = 4;
constexpr double FURTHEST_NEIGHBOUR = 0.1;
/* f64 cannot cube anything larger, as a quotient rule and its cotangent do. */
constexpr double CUBABLE = 0x1p340;

/* ---- Confirming the reference. Error bars are shares of the slope's size. ---- */

static const numeric_bars NUMERIC_BARS = {
    .screen = 0x1p-23,   /* two evaluations that agree so well need no error bar */
    .sharp = 1e-6,       /* no better step is looked for */
    .usable = 1e-3,      /* a wider bar confirms nothing */
    .flat = 1e-9,        /* of the function's own values: the slope is zero */
    .seconding = 1e-2,   /* a second step must be this good to join in a refutation */
    .kink = 1e-6,        /* of a value's change: free and frozen evaluation have parted */
    .operation_ulps = 64 /* as above */
};
/* A gradient far smaller than the largest is lost in the forward's noise, so it is judged as if it were this
 * share of it. */
constexpr double LEAST_SHARE = 1.0 / 64;

/* ---- Train steps. ---- */

/* A value within this of some multiple of the reference is one: bf16 constants move it as far. */
constexpr double CLEAN = 1e-2;
/* Distances from a multiple within this factor are alike, as are any under the floor. Past the last, which is
 * the sine of an angle, a value has nothing to do with the gradient. */
constexpr double ALIKE_DISTANCE = 2;
constexpr double DISTANCE_FLOOR = 1e-13;
constexpr double UNRELATED = 0.9;
/* Another loss is taken if it fits better by this part of a gradient. */
constexpr double BETTER_FIT = 0.25;
/* Descent is tried with a gradient that outweighs a state of this level, and with no state and one that no
 * optimizer skips as a spike. */
constexpr double STRONG_GRADIENT = 10;
constexpr double STATE_LEVEL = 0.1;
constexpr double WEAK_GRADIENT = 0.01;
/* The least mean cosine of an update with the gradient. A sign or an orthogonal matrix keeps 0.8, and a
 * transpose only its diagonal. */
constexpr double ALIGNED = 0.5;

/* ---- Special points. ---- */

/* A fault at an exact value is a lost term, a wrong factor or a NaN, so this share of the gradient is enough.
 * Constants are not fitted there, and a deep network passes through about so many roundings of one. */
constexpr double SPECIAL_SHARE = 1e-3;
constexpr double SPECIAL_ROUNDINGS = 32;
/* How far the points beside one lie. The first is past any rounding, and the second inside any guard that a
 * program has, such as a norm's 1e-12. From zero, a step can be smaller still: f32's least is 2^-126. */
constexpr double NEAR = 0x1p-30;
constexpr double NEAREST = 0x1p-44;
constexpr double NEAREST_TO_ZERO = 0x1p-140;
/* The function is differentiable if between such points its gradient changes by less than this share, and its
 * results by less than this share of what its steepest slope could do. */
constexpr double SMOOTH_SHARE = 1e-4;
constexpr double CONTINUOUS_SHARE = 1e-6;
/* A slope this many times steeper than just beside it lies within a guard. */
constexpr double GUARDED_STEEPNESS = 10;
/* Differences take steps of 2^-20 units. Within such a guard the slope is as large as the guard is small. */
static const double UNITS_WITHIN_GUARDS[] = {0x1p-13, 0x1p-26, 0x1p-40};
/* A mismatch counts when it is this many times the error bars. */
constexpr double CLEAR = 30;
/* Ties that hold this far along a direction hold over the steps that differences take. */
constexpr double TIE_DISTANCE = 0x1p-24;
/* A slope is finite if it is known to this share of itself, or of a slope so small as to be flat. */
constexpr double TAME_BAR = 1e-2;
constexpr double FLAT_SLOPE = 1e-3;
/* The forward fits its type if keeping to the range changes it by less than bf16's rounding does. The true
 * gradient must leave room to be summed. */
constexpr double FITTING_FORWARD = 1e-2;
constexpr double GRADIENT_HEADROOM = 2;
/* An overflow that leaves a gradient finite counts by the same measure, as a share of its largest entry. */
constexpr double OVERFLOW_SHARE = 1e-2;

/* ---- Accuracy. ---- */

/* A backward fails if it loses this many times what the reference does, and more than this share of half its
 * digits. */
constexpr double FAR_MORE = 16;
constexpr double LOST_DIGITS = 0.25;
/* It must do so at this many points in a row, since at one the reference may be lucky, or a decision may
 * flip. */
enum { LOSING_POINTS = 4 };

/* ---- Compiled kernels. ---- */

/* Called in another way, it may differ by half of its digits, and by this many ulps of its largest gradient.
 */
constexpr double CANCELLED_ULPS = 64;
/* Before a failure is believed, the forward must repeat itself so often: a dropout of few elements may do so
 * once. */
enum { REPEATS = 8 };

/* ---- Against a reference. ---- */

/* Half ulps for each op: fast exponentials and reciprocals err by several, and one op may be written as two.
 */
constexpr double KERNEL_OP_ULPS = 8;
/* Of a tensor's largest entry, for every element: 1 - tanh^2 and 1 + erf lose that much where they cancel. */
constexpr double OTHER_FORMULA_ULPS = 16;
/* An element is seen if its tolerance is under this share of it, so that any lost term or wrong sign would
 * show. */
constexpr double SEEN_SHARE = 0.25;
/* Saved values are moved by this many ulps, so that the change shows through the gradient's own rounding.
 * What one ulp does, which is twice their rounding, counts the second number of times. More samples will not
 * explain a difference that is past the third number of times the largest such change. */
constexpr double SAVED_ULPS = 8;
constexpr double SAVED_MARGIN = 2;
constexpr double SAVED_HOPELESS = 8;
enum { LEAST_SAVED_SAMPLES = 4, MOST_SAVED_SAMPLES = 32 };
/* Nor will they explain more than this many elements, if a sample has explained under one in this many. */
enum { MANY_STUCK = 16 };

/* ---- Without one, where the backward may lose half of its digits. ---- */

/* In a narrow type it loses fewer: this many ulps. */
constexpr double NARROW_ULPS = 2;
/* No confirmation is coarser than this. */
constexpr double COARSEST_CONFIRMATION = 0.1;
/* A gradient that has shrunk, as in a function's tail, is judged as if it were this share of its usual size.
 */
constexpr double TAIL_SHARE = 1.0 / 16;
/* At special points a clamp or a lost term is sought, which is past this share; and large values lose digits.
 */
constexpr double GROSS_SHARE = 0.05;
/* Around an exact value, a function is differentiable if it is linear to this share. */
constexpr double LINEAR_SHARE = 0.02;
/* A refuted claim must stay within this share of the difference across the window. Otherwise the
 * function has features that no window resolves. */
constexpr double STEADY_SHARE = 0.25;
/* A jump in the forward is past this many times its rounding and its slope. As a share of a typical output,
 * one past each of the next three is the rounding of that type, and one past the last is meant. */
constexpr double JUMP_MARGIN = 16;
constexpr double F32_JUMP = 0x1p-40;
constexpr double F16_JUMP = 0x1p-13;
constexpr double BF16_JUMP = 0x1p-9;
constexpr double MEANT_JUMP = 0x1p-3;
/* Its noise is this many deviations, which a million elements do not reach by chance. */
constexpr double NOISE_DEVIATIONS = 8;
/* A confirmation must be good to so many times those lost digits, and need not be better than the second. */
constexpr double CONFIRMING_MARGIN = 8;
constexpr double FINEST_CONFIRMATION = 1e-6;
/* A kink bends a function alike at two widths 8 times apart. Noise bends it 8 times more at the narrow one,
 * and curvature at the wide one; these lie between. */
constexpr double NOISY_BEND = 3;
constexpr double CURVED_BEND = 4;
/* A second kink nearby cancels the first only if it is about as large, and then adds as much again. */
constexpr double KINK_MARGIN = 4;
