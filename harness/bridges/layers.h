/* The lowerings under test. Each backward is the formula as derived by hand, never a call to reverse mode.
 * oracles/definitions/definitions.h gives their shapes. */
#pragma once

#include "harness/bridges/chain.h"

/* dense_layers.c */
extern const layer dense_layer, product_layer, softmax_layer, cross_entropy_layer;
/* activation_layers.c */
extern const layer relu_layer, gelu_layer, swish_layer, sigmoid_layer;
/* image_layers.c */
extern const layer conv_layer, maxpool_layer;
/* norm_layers.c */
extern const layer affine_layer, normalize_layer;

/* Each of these files holds a layer and the bridges that are made of it. */
typedef void bridge_builder(chain *c, const int64_t *sizes);
/* convolution.c */
extern const layer convolution_layer;
bridge_builder build_convolution;
bool convolution_fits(const int64_t *sizes);
/* pooling.c */
extern const layer max_pool_layer, average_pool_layer;
bridge_builder build_max_pool, build_average_pool;
bool pool_fits(const int64_t *sizes);
/* row_layers.c */
extern const layer rms_layer, log_softmax_layer, sum_layer;
bridge_builder build_rmsnorm, build_log_softmax;
/* attention.c, rope.c, embedding.c, recurrent.c */
extern const layer attention_layer, rope_layer;
bridge_builder build_attention, build_rope, build_embedding, build_recurrent;
/* random_chain.c */
enum { PROGRAM_STEPS = 6, PROGRAM_LAYERS = 18 };
bridge_builder build_program;

/* pack_layers.c, under the pattern "b * c". The backward of each is the other. */
extern const layer pack_layer;
/* Ends the chain with an output for each of up to three parts. */
void chain_unpack(chain *c, int count, const dims *stars);
