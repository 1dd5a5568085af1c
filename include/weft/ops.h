/* The ops, in a header for each topic. Each has a gradient where one exists, and a negative axis
 * counts from the last. docs/ops.md lists them by their names in PyTorch. */
#ifndef WEFT_OPS_H
#define WEFT_OPS_H

#include "weft/ops/activations.h"
#include "weft/ops/constants.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/fourier.h"
#include "weft/ops/indexing.h"
#include "weft/ops/movement.h"
#include "weft/ops/products.h"
#include "weft/ops/reductions.h"

#endif
