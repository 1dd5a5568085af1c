/* Your own WGSL kernel as a node of a graph. */
#ifndef WEFT_CUSTOM_H
#define WEFT_CUSTOM_H

#include "weft/graph.h"

WEFT_BEGIN_DECLS

enum {
    WEFT_MAX_CUSTOM_INPUTS = 12,
    WEFT_MAX_CUSTOM_OUTPUTS = 8
};

typedef struct weft_custom_output {
    weft_dtype dtype;
    weft_shape shape;
} weft_custom_output;

/* The kernel's buffers are in @group(0), dense and row-major: the inputs from @binding(0) on, as
 * var<storage, read>, and after them the outputs, as var<storage, read_write>. An output holds
 * stale data at first, so write all of it. Clear workgroup memory yourself too: wgpu-native does
 * not always. */
typedef struct weft_custom_kernel {
    const char *name; /* for messages and profiles */
    const char *wgsl;
    const char *entry_point; /* the default is "main" */
    uint32_t workgroups[3];  /* a zero counts as 1 */
    const weft_tensor *inputs;
    int input_count;
    uint32_t uniform_inputs; /* bit i is set if input i is var<uniform> */
    const weft_custom_output *outputs;
    int output_count;
    /* Optional. Traces the gradient of inputs[index], given that of the first output, `result`.
     * NULL means that this input has none. */
    weft_tensor (*gradient)(const weft_tensor *inputs, weft_tensor result, weft_tensor upstream,
                            int index, void *user);
    void *user;
} weft_custom_kernel;

/* Gives the first output. The kernel is copied, and compiles with its program: an error comes
 * back from there as WEFT_ERROR_SHADER, with the line. */
WEFT_API weft_tensor weft_custom(weft_graph *graph, const weft_custom_kernel *kernel);

/* Output `index` of the kernel whose first output is `first`. */
WEFT_API weft_tensor weft_custom_result(weft_tensor first, int index);

WEFT_END_DECLS

#define WEFT_CUSTOM_DECLARED
#include "weft/sites.h"

#endif
