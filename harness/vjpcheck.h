/* libvjpcheck: checks that a backward computes the gradient of its forward. docs/library.md is the manual.
 *
 * Nothing here prints, exits or aborts on bad input: that gives VJPCHECK_ERROR and a message. Structs hold
 * only fixed-width numbers and pointers, and zero is every field's default, so ctypes can mirror them. */
#ifndef VJPCHECK_H
#define VJPCHECK_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes whenever a struct below does. */
#define VJPCHECK_ABI 2
int32_t vjpcheck_abi(void);
const char *vjpcheck_version(void);

enum { VJPCHECK_MAX_RANK = 8, VJPCHECK_MAX_TENSORS = 16, VJPCHECK_MAX_PARAMETERS = 24 };

/* Verdicts. Each is also the command's exit code. */
enum { VJPCHECK_PASS, VJPCHECK_FAIL, VJPCHECK_ERROR, VJPCHECK_INCONCLUSIVE };

typedef struct {
  uint64_t seed;
  int32_t edges; /* 1 is --edges, 0 the default, and -1 --no-edges */
} vjpcheck_options;

typedef struct {
  int32_t verdict;
  int32_t input;      /* the first input whose gradient is wrong, or -1 */
  double error;       /* the worst element's, over the largest entry of its gradient */
  char message[1024]; /* what the command would print */
} vjpcheck_report;

/* ---- Compiled kernels ---- */

/* The types of elements. The two narrow floats are passed as their bits, in a uint16_t, and a bool as a byte.
 */
enum {
  VJPCHECK_F32 = 1,
  VJPCHECK_F64,
  VJPCHECK_F16,
  VJPCHECK_BF16,
  VJPCHECK_I32,
  VJPCHECK_I64,
  VJPCHECK_BOOL
};

enum {
  VJPCHECK_VARIABLE, /* floats that have a gradient, or as an output a cotangent */
  VJPCHECK_CONSTANT, /* an input of floats that have none */
  VJPCHECK_INDEX,    /* an input of integers or bools, from `low` to `high` inclusive */
  VJPCHECK_SAVED,    /* an output that is only there for the backward to read */
  VJPCHECK_SCRATCH,  /* an output that both may write, and that holds nothing when either is called */
};

/* A tensor, dense and row-major unless the kernel is VJPCHECK_STRIDED. An output has no range or values. */
typedef struct {
  const char *name; /* may be NULL */
  int32_t role, rank;
  int64_t shape[VJPCHECK_MAX_RANK];
  double low,
      high; /* where its values lie; both 0 means anywhere, or for an index whatever the reference takes */
  const void *
      values; /* if not NULL, the check is made at these values, which are dense, rather than at drawn ones */
  int32_t type; /* 0 for the kernel's precision, or for an index VJPCHECK_I64 */
} vjpcheck_tensor;

/* How a kernel treats its buffers. */
enum {
  VJPCHECK_ACCUMULATES = 1,         /* the backward adds to the gradients, rather than setting them */
  VJPCHECK_FORWARD_ACCUMULATES = 2, /* the forward adds to the outputs */
  VJPCHECK_IN_PLACE = 4,            /* gradient 0 may be the same buffer as cotangent 0 */
  VJPCHECK_OPTIONAL_GRADIENTS = 8,  /* a gradient that is not wanted may be NULL */
  VJPCHECK_STRIDED = 16,            /* inputs and cotangents may have any strides: see vjpcheck_strides */
  VJPCHECK_ROUNDS_INSIDE = 32,      /* any op may round to the narrowest type of the kernel's tensors */
};

/* Both return 0. A forward returns anything else at a point that is outside its domain, and a backward to
 * fail the check. Each output that is a variable has a cotangent, and each such input a gradient; the other
 * entries are NULL. The backward always follows a forward on the same inputs. */
typedef int32_t vjpcheck_forward(void *context, const void *const *inputs, void *const *outputs);
typedef int32_t vjpcheck_backward(void *context, const void *const *inputs, const void *const *outputs,
                                  const void *const *cotangents, void *const *gradients);
/* The strides of `buffers[i]`, in elements, where `buffers` is one of the lists that a callback was given. */
const int64_t *vjpcheck_strides(const void *const *buffers, int32_t i);

typedef struct vjpcheck_graph vjpcheck_graph;

/* The same forward over the reals, in at most one of these ways. It takes the kernel's inputs, and gives
 * those of its outputs that are variables. */
typedef struct {
  const char *stablehlo;
  const char *built_in; /* a bridge and its sizes, such as "rmsnorm batch=4 n=768" */
  void (*build)(void *context, vjpcheck_graph *g); /* calls vjpcheck_input and vjpcheck_result */
  vjpcheck_forward *forward; /* is called as the kernel's is, with doubles for all floats */
} vjpcheck_reference;

typedef struct {
  int32_t precision, flags; /* a precision of 0 is VJPCHECK_F64 */
  int32_t input_count, output_count;
  vjpcheck_tensor inputs[VJPCHECK_MAX_TENSORS], outputs[VJPCHECK_MAX_TENSORS];
  vjpcheck_forward *forward;
  vjpcheck_backward *backward;
  void *context;
  const vjpcheck_tensor *input_list, *output_list; /* of any length; each that is set replaces its array */
  vjpcheck_reference reference;
} vjpcheck_kernel;

/* Both return the verdict. `options`, `report` and `json` may be NULL. `*json` gets a vjpcheck.report.v1
 * document, to be freed with vjpcheck_free. The kernel is called on the caller's thread. */
int32_t vjpcheck_check_kernel(const vjpcheck_kernel *kernel, const vjpcheck_options *options,
                              vjpcheck_report *report, char **json);
/* `backward` is NULL if `forward` holds both functions, a value and its gradient, or a train step. */
int32_t vjpcheck_check_stablehlo(const char *forward, const char *backward, const vjpcheck_options *options,
                                 vjpcheck_report *report, char **json);
void vjpcheck_free(char *json);

/* ---- Bridges: a forward and its backward, built as one graph of f64 tensors ----
 * Errors are sticky: after a bad call every value is 0, and the case is reported with the first message. */

typedef int32_t vjpcheck_value;

/* A shape, or a list of axes. VJPCHECK_LIST(2, 3) writes one in place; (vjpcheck_list){0} is empty. */
typedef struct {
  int64_t n, at[VJPCHECK_MAX_RANK];
} vjpcheck_list;
#define VJPCHECK_LIST(...)                                                                                   \
  ((vjpcheck_list){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})

vjpcheck_value vjpcheck_input(vjpcheck_graph *g, const char *name, vjpcheck_list shape);
/* Makes `y` the next result of the forward, and returns its cotangent. Inputs come before results. */
vjpcheck_value vjpcheck_result(vjpcheck_graph *g, vjpcheck_value y);
/* Claims `dx` as the gradient of the input `x`. Every input needs one. */
void vjpcheck_gradient(vjpcheck_graph *g, vjpcheck_value x, vjpcheck_value dx);

/* A constant in the shape of `like`. */
vjpcheck_value vjpcheck_splat(vjpcheck_graph *g, vjpcheck_value like, double x);
/* `op` is a StableHLO name, such as "tanh" or "multiply"; for a comparison, one such as "GT". */
vjpcheck_value vjpcheck_unary(vjpcheck_graph *g, const char *op, vjpcheck_value x);
vjpcheck_value vjpcheck_binary(vjpcheck_graph *g, const char *op, vjpcheck_value a, vjpcheck_value b);
vjpcheck_value vjpcheck_select(vjpcheck_graph *g, vjpcheck_value mask, vjpcheck_value a, vjpcheck_value b);
vjpcheck_value vjpcheck_reduce(vjpcheck_graph *g, const char *op, vjpcheck_value x, vjpcheck_list axes);
/* Sums the products along one axis of each. */
vjpcheck_value vjpcheck_contract(vjpcheck_graph *g, vjpcheck_value a, int32_t a_axis, vjpcheck_value b,
                                 int32_t b_axis);
/* Axis i of `x` becomes axis axes.at[i] of the result. */
vjpcheck_value vjpcheck_broadcast(vjpcheck_graph *g, vjpcheck_value x, vjpcheck_list shape,
                                  vjpcheck_list axes);
vjpcheck_value vjpcheck_reshape(vjpcheck_graph *g, vjpcheck_value x, vjpcheck_list shape);
vjpcheck_value vjpcheck_transpose(vjpcheck_graph *g, vjpcheck_value x, vjpcheck_list permutation);
vjpcheck_value vjpcheck_reverse(vjpcheck_graph *g, vjpcheck_value x, vjpcheck_list axes);
/* Pads one axis with zeros. A negative amount cuts. */
vjpcheck_value vjpcheck_pad(vjpcheck_graph *g, vjpcheck_value x, int32_t axis, int64_t low, int64_t high);
vjpcheck_value vjpcheck_concatenate(vjpcheck_graph *g, vjpcheck_value a, vjpcheck_value b, int32_t axis);

/* ---- Plug-ins, for `vjpcheck fuzz --plugin FILE` ---- */

typedef struct {
  const char *name;
  int64_t min, max;
} vjpcheck_parameter;

/* One of the two functions is set. It gets a value for each parameter, and returns NULL, or why it skips
 * them. `kernel` arrives zeroed, except that its context is the parameters, which outlive the check. */
typedef struct {
  const char *name;
  vjpcheck_parameter parameters[VJPCHECK_MAX_PARAMETERS]; /* ends at one with no name */
  const char *(*bridge)(const int64_t *parameters, vjpcheck_graph *g);
  const char *(*kernel)(const int64_t *parameters, vjpcheck_kernel *kernel);
} vjpcheck_op;

/* A plug-in lists its ops once, at file scope: VJPCHECK_PLUGIN({"op", {{"n", 1, 64}}, .bridge = f}, ...); */
extern const int32_t vjpcheck_plugin_abi;
extern const vjpcheck_op vjpcheck_plugin_ops[];
#define VJPCHECK_PLUGIN(...)                                                                                 \
  const int32_t vjpcheck_plugin_abi = VJPCHECK_ABI;                                                          \
  const vjpcheck_op vjpcheck_plugin_ops[] = {__VA_ARGS__, {0}}

#ifdef __cplusplus
}
#endif
#endif
