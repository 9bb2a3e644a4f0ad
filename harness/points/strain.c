#include "harness/points/sampler.h"

#include <math.h>

/* Each mean leaves a type a few digits of the data: bf16, f16 and f32. */
static const struct {
  const char *words;
  bool one_sign, alike;
  double mean;
} strains[STRAINS] = {
    {"at ordinary points"},
    {"with cotangents of one sign", true},
    {"with cotangents of one sign, and all indices alike", true, true},
    {"with cotangents of one sign, and data with a mean of 4", true, false, 4},
    {"on data with a mean of 24", .mean = 24},
    {"on data with a mean of 200", .mean = 200},
    {"on data with a mean of 3000", .mean = 3000},
};

const char *sampler_strain_words(int strain) { return strains[strain].words; }

point sampler_draw_straining(sampler *s, int strain, int number) {
  point at = sampler_draw_scaled(s, ALIKE_EVERY * number + (strains[strain].alike ? ALL_ALIKE : 0), 1);
  for (int i = 0; i < argument_count(s->p); i++) {
    const role *r = &s->roles[i];
    domain_kind domain = s->domains ? s->domains[i] : DOMAIN_ANY;
    bool shifts =
        r->kind == ROLE_DATA && !r->landmark_count && (domain == DOMAIN_ANY || domain == DOMAIN_POSITIVE);
    bool turns = r->kind == ROLE_COTANGENT && strains[strain].one_sign;
    for (int64_t k = 0; (shifts || turns) && k < argument_at(s->p, i)->count; k++)
      s->at[i][k].f = shifts ? s->at[i][k].f + strains[strain].mean : 1 + fabs(s->at[i][k].f);
  }
  return at;
}
