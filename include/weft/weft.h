/* Weft: compute on any GPU, through WebGPU. This header brings in the tensor library.
 *
 * - Objects are opaque. Each _destroy and _close function accepts NULL. Destroy an object before
 *   what it was made from: programs, then their model, then the device.
 * - In an options struct zero means the default, and NULL stands for all defaults. Later releases
 *   add fields at the end, so name the fields that you set.
 * - A device and all that is made from it (buffers, models, graphs, programs, trainers) belong to
 *   one thread at a time, and so does any other object with what is made from it. They may pass
 *   between threads, or be shared behind one lock of yours. Threads that are to work at once each
 *   open a device, which may be of the same adapter. Nothing else is shared between them: the
 *   library has no global state, and each thread has its own weft_last_error.
 * - A call that fails leaks nothing, and every object can still be destroyed. After
 *   WEFT_ERROR_MEMORY they can also be used again, all but a graph that was being traced. */
#ifndef WEFT_H
#define WEFT_H

#include "weft/device.h"
#include "weft/image_nn.h"
#include "weft/nn.h"
#include "weft/status.h"
#include "weft/tensor.h"
#include "weft/train.h"

#endif
