/* One ONNX node being lowered: its inputs and attributes. Whatever is wrong with them fails the graph, and
 * gives a harmless stand-in, so that a rule reads straight through. */
#pragma once

#include "harness/formats/model_reader.h"
#include "harness/formats/onnx/onnx.pb-c.h"
#include "kernels/ops/composite.h"

typedef struct onnx_rule onnx_rule;

typedef struct {
  graph *g;
  model_reader *model;
  const Onnx__Node *node;
  const onnx_rule *rule;
  int opset;
  const char *folder;
  const value *in; /* NO_VALUE for an optional input that is left out, up to the rule's most */
  int in_count;
  value *out;      /* a rule returns output 0, and sets any others here */
  bool *consulted; /* by attribute: one that no rule reads could change the meaning, so it is refused */
} onnx_site;

enum { VARIADIC = 1 << 20, MOST_OUTPUTS = 3 /* of any op but Split */ };

struct onnx_rule {
  const char *op;
  int since, least_inputs, most_inputs; /* `since` is the first opset in which the op is taken */
  value (*lower)(onnx_site *s);
  int variant; /* for rules that share a function: an opcode, a direction or a flag */
};

/* Each list ends at a rule with no op. */
extern const onnx_rule onnx_elementwise_rules[], onnx_activation_rules[], onnx_shape_rules[],
    onnx_index_rules[], onnx_reduction_rules[], onnx_layer_rules[], onnx_window_rules[];
const onnx_rule *onnx_rule_for(const char *op);
value onnx_resize(onnx_site *s);

typedef struct {
  int64_t n;
  const int64_t *at; /* null if the list is not given */
} integers;

bool onnx_has(const onnx_site *s, const char *name);
/* For an attribute that does not bear on what the node denotes. */
void onnx_ignore(onnx_site *s, const char *name);
int64_t onnx_int(onnx_site *s, const char *name, int64_t otherwise);
int64_t onnx_required_int(onnx_site *s, const char *name);
double onnx_real(onnx_site *s, const char *name, double otherwise);
const char *onnx_text(onnx_site *s, const char *name);
/* The position of a string attribute among `choices`, which end in null. The first is the default. */
int onnx_choice(onnx_site *s, const char *name, const char *const *choices);
#define ONNX_CHOICE(s, name, ...) onnx_choice(s, name, (const char *const[]){__VA_ARGS__, nullptr})
integers onnx_ints(onnx_site *s, const char *name);
/* An attribute that holds numbers or a tensor, as a constant; NO_VALUE if it is not given. */
value onnx_attribute_value(onnx_site *s, const char *name);

/* The cells of input `k`, which must be known as the model is read. null if it is left out. */
const cell *onnx_static(onnx_site *s, int k);
double onnx_static_number(onnx_site *s, int k, double otherwise);
integers onnx_static_ints(onnx_site *s, int k);
/* A list that was the attribute `name` until it became input `k` in opset `moved`. */
integers onnx_moved_ints(onnx_site *s, const char *name, int k, int moved);
/* Input `k`, which must have one element, as a scalar. */
value onnx_scalar(onnx_site *s, int k);

/* A list of extents, steps or margins, each small enough to compute with. */
dims onnx_dims(onnx_site *s, integers list);
/* A list of pads: `count` for the starts of the axes, then as many for their ends. */
void onnx_margins(onnx_site *s, integers pads, int64_t count, dims *low, dims *high);
/* One end of a range along an axis: counted from the end if negative, then clamped. */
int64_t onnx_bound(int64_t position, int64_t extent, int64_t least, int64_t most);
/* A gather would clamp an index outside [0, bound), where ONNX has an error. This lets `run` give that. */
void onnx_vet_indices(onnx_site *s, value indices, value bounds);
/* The list as an i64 constant. */
value onnx_vector(graph *g, dims list);
/* Input 0 as a matrix: the axes before `axis` make its rows. */
value onnx_as_matrix(onnx_site *s, int axis);
/* Negative axes count from the end. */
int onnx_axis(onnx_site *s, int64_t axis, int64_t rank);
dims onnx_axes(onnx_site *s, integers list, int64_t rank);

static inline const dims *onnx_shape(const onnx_site *s, int k) { return shape_of(s->g, s->in[k]); }
static inline int64_t onnx_rank(const onnx_site *s, int k) { return onnx_shape(s, k)->n; }
/* Fails the graph unless input 0 has at least this many axes. */
bool onnx_needs_rank(onnx_site *s, int64_t least);

/* tensor.c */
/* Fails the graph on a type that has no dtype. */
dtype onnx_element(graph *g, int64_t code);
/* The tensor as a constant. External data must lie under `folder`; null allows none. */
value onnx_constant(graph *g, const Onnx__Tensor *t, const char *folder);
