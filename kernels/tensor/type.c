#include "kernels/tensor/type.h"

#include "support/parallel.h"

#include <float.h>
#include <glib.h>
#include <math.h>
#include <string.h>

static const struct {
  const char *name;
  int bits, precision;
} dtypes[DTYPE_COUNT] = {
    [F64] = {"f64", 64, 53}, [F32] = {"f32", 32, 24}, [F16] = {"f16", 16, 11}, [BF16] = {"bf16", 16, 8},
    [I1] = {"i1", 1, 0},     [I8] = {"i8", 8, 0},     [I16] = {"i16", 16, 0},  [I32] = {"i32", 32, 0},
    [I64] = {"i64", 64, 0},  [U8] = {"ui8", 8, 0},    [U16] = {"ui16", 16, 0}, [U32] = {"ui32", 32, 0},
    [U64] = {"ui64", 64, 0},
};

const char *dtype_name(dtype t) { return dtypes[t].name; }
int dtype_bits(dtype t) { return dtypes[t].bits; }
int dtype_precision(dtype t) { return dtypes[t].precision; }

static int exponent_bias(dtype t) { return (1 << (dtypes[t].bits - dtypes[t].precision - 1)) - 1; }

/* The exponent of x's leading bit; subnormals share that of the smallest normal. */
static int exponent_of(dtype t, double x) { return MAX(ilogb(x), 1 - exponent_bias(t)); }

typedef struct {
  int64_t least,
      spare; /* as bits of an f64: the smallest normal; and 2^(the digits that the type lacks), less 1.0 */
  double overflow;
} rounder;

static rounder rounder_for(dtype t) {
  int64_t bias = exponent_bias(t), fraction_bits = DBL_MANT_DIG - 1;
  return (rounder){(DBL_MAX_EXP - bias) << fraction_bits,
                   (int64_t)(DBL_MANT_DIG - dtypes[t].precision) << fraction_bits,
                   (cell){.i = (DBL_MAX_EXP + bias) << fraction_bits}.f};
}

/* Adding a power of two whose last place is the type's makes the hardware round there. */
static inline double round_with(rounder r, double x) {
  double size = fabs(x) > r.overflow ? r.overflow : fabs(x);
  int64_t exponent = (cell){.f = size}.i & (cell){.f = INFINITY}.i;
  double shift = (cell){.i = (int64_t)((uint64_t)MAX(exponent, r.least) + (uint64_t)r.spare)}.f;
  size = size + shift - shift;
  return copysign(size >= r.overflow ? INFINITY : size, x);
}

double dtype_round(dtype t, double x) { return t == F64 ? x : round_with(rounder_for(t), x); }

VECTORIZED void cells_round(dtype t, const cell *from, cell *to, int64_t count) {
  if (t == F64 || !dtype_is_float(t)) {
    memmove(to, from, sizeof(cell) * (size_t)count);
    return;
  }
  rounder r = rounder_for(t);
#pragma omp simd
  for (int64_t k = 0; k < count; k++) to[k].f = round_with(r, from[k].f);
}

int64_t dtype_wrap(dtype t, uint64_t bits) {
  int spare = 64 - dtypes[t].bits;
  return dtype_is_signed(t) ? (int64_t)(bits << spare) >> spare : (int64_t)(bits << spare >> spare);
}

cell dtype_lowest(dtype t) {
  if (dtype_is_float(t)) return (cell){.f = -INFINITY};
  return (cell){.i = dtype_is_signed(t) ? ~dtype_highest(t).i : 0};
}

cell dtype_highest(dtype t) {
  if (dtype_is_float(t)) return (cell){.f = INFINITY};
  return (cell){.i = (int64_t)(UINT64_MAX >> (64 - dtypes[t].bits + dtype_is_signed(t)))};
}

cell cell_from_bits(dtype t, uint64_t bits) {
  if (t == F64) return (cell){.i = (int64_t)bits};
  if (!dtype_is_float(t)) return (cell){.i = dtype_wrap(t, bits)};
  int fraction_bits = dtypes[t].precision - 1, bias = exponent_bias(t), top = 2 * bias + 1;
  int exponent = (int)(bits >> fraction_bits) & top;
  double fraction = ldexp((double)(bits & ((UINT64_C(1) << fraction_bits) - 1)), -fraction_bits);
  double size = exponent == top ? (fraction > 0 ? NAN : INFINITY)
                                : ldexp(fraction + (exponent > 0), MAX(exponent, 1) - bias);
  return (cell){.f = (bits >> (dtypes[t].bits - 1)) & 1 ? -size : size};
}

uint64_t cell_to_bits(dtype t, cell c) {
  if (t == F64 || !dtype_is_float(t)) return (uint64_t)c.i & (UINT64_MAX >> (64 - dtypes[t].bits));
  int fraction_bits = dtypes[t].precision - 1, bias = exponent_bias(t);
  uint64_t sign = (uint64_t)(signbit(c.f) != 0) << (dtypes[t].bits - 1);
  double size = fabs(dtype_round(t, c.f));
  if (size == 0) return sign;
  if (!isfinite(size))
    return sign | (uint64_t)(2 * bias + 1) << fraction_bits | (uint64_t)(size != size) << (fraction_bits - 1);
  /* The hidden bit carries into the exponent field, which makes subnormals come out right too. */
  int exponent = exponent_of(t, size);
  return sign | (((uint64_t)(exponent + bias - 1) << fraction_bits) +
                 (uint64_t)ldexp(size, fraction_bits - exponent));
}

cell cell_from_real(dtype t, double x) {
  if (dtype_is_float(t)) return (cell){.f = x};
  if (t == I1) return (cell){.i = x != 0};
  if (isnan(x)) return (cell){.i = 0};
  if (x <= cell_to_real(t, dtype_lowest(t))) return dtype_lowest(t);
  if (x >= cell_to_real(t, dtype_highest(t))) return dtype_highest(t);
  return (cell){.i = t == U64 ? (int64_t)(uint64_t)x : (int64_t)x};
}

double cell_to_real(dtype t, cell c) {
  return dtype_is_float(t) ? c.f : t == U64 ? (double)(uint64_t)c.i : (double)c.i;
}

static void append(short_text *text, int64_t number, const char *after) {
  size_t used = strlen(text->s);
  g_snprintf(text->s + used, sizeof text->s - used, "%" G_GINT64_FORMAT "%s", number, after);
}

short_text type_text(const tensor_type *t) {
  short_text text = {"tensor<"};
  for (int i = 0; i < MIN(t->shape.n, MAX_RANK); i++) append(&text, t->shape.at[i], "x");
  g_strlcat(text.s, dtype_name(t->element), sizeof text.s);
  g_strlcat(text.s, ">", sizeof text.s);
  return text;
}

short_text dims_text(const dims *d) {
  short_text text = {"["};
  for (int i = 0; i < MIN(d->n, MAX_RANK); i++) append(&text, d->at[i], i + 1 < d->n ? ", " : "");
  g_strlcat(text.s, "]", sizeof text.s);
  return text;
}

double dtype_largest(dtype t) { return cell_from_bits(t, cell_to_bits(t, dtype_highest(t)) - 1).f; }
