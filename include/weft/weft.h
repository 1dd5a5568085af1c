/* Weft: compute on any GPU, through WebGPU. This header brings in the tensor library.
 *
 * - Objects are opaque. Each _destroy and _close function accepts NULL. Destroy an object before
 *   what it was made from: programs, then their model, then the device.
 * - In an options struct zero means the default, and NULL stands for all defaults. Later releases
 *   add fields at the end, so name the fields that you set.
 * - A device and all that is made from it belong to one thread at a time. */
#ifndef WEFT_H
#define WEFT_H

#include "weft/device.h"
#include "weft/image_nn.h"
#include "weft/nn.h"
#include "weft/status.h"
#include "weft/tensor.h"
#include "weft/train.h"

#endif
