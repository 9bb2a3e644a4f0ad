/* The lowerings under test. Each backward is the formula as derived by hand, never a call to reverse mode.
 * oracles/definitions.h gives their shapes. */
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
