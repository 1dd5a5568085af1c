/* The WGSL of the elementwise primitives. */
#ifndef WF_KERNELS_ELEMENTWISE_H
#define WF_KERNELS_ELEMENTWISE_H

#include "kernels/operand.h"

/* An expression for an op on `inputs`, which are names of values of the given width. */
const char *wf_elementwise(wf_kernel *kernel, wf_op op, weft_dtype dtype, int width,
                           const char *const *inputs, int count);

/* Declares the functions of functions.c that a template calls. Its $names must be defined. */
void wf_declare_callees(wf_kernel *kernel, const char *template);

/* An expression for a gather or a place at the row-major `index`. `base` names a place's first
 * input. */
const char *wf_indexed(wf_kernel *kernel, const wf_node *node, int width, const char *index,
                       const char *base);

#endif
