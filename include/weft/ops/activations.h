/* Activation functions of f32, as PyTorch defines them. */
#ifndef WEFT_OPS_ACTIVATIONS_H
#define WEFT_OPS_ACTIVATIONS_H

#include "weft/graph.h"

WEFT_BEGIN_DECLS

WEFT_API weft_tensor weft_relu(weft_tensor x);  /* also of i32 */
WEFT_API weft_tensor weft_relu6(weft_tensor x); /* also of i32 */

/* x above 0, and slope * x elsewhere. `slopes` broadcasts to the shape of `x`. */
WEFT_API weft_tensor weft_leaky_relu(weft_tensor x, double slope);
WEFT_API weft_tensor weft_prelu(weft_tensor x, weft_tensor slopes);

/* x above 0, and alpha * (exp(x) - 1) elsewhere. */
WEFT_API weft_tensor weft_elu(weft_tensor x, double alpha);
WEFT_API weft_tensor weft_selu(weft_tensor x);

WEFT_API weft_tensor weft_gelu(weft_tensor x);      /* the exact form, with erf */
WEFT_API weft_tensor weft_gelu_tanh(weft_tensor x); /* GPT-2's approximation */

/* 1 / (1 + exp(-x)), and its logarithm, which stays finite far below 0. */
WEFT_API weft_tensor weft_sigmoid(weft_tensor x);
WEFT_API weft_tensor weft_log_sigmoid(weft_tensor x);
WEFT_API weft_tensor weft_silu(weft_tensor x);         /* x * sigmoid(x) */
WEFT_API weft_tensor weft_softplus(weft_tensor x);     /* log(1 + exp(x)) */
WEFT_API weft_tensor weft_hard_sigmoid(weft_tensor x); /* relu6(x + 3) / 6 */
WEFT_API weft_tensor weft_hard_swish(weft_tensor x);   /* x * hard_sigmoid(x) */

WEFT_END_DECLS

#define WEFT_ACTIVATIONS_DECLARED
#include "weft/sites.h"

#endif
