/* What a WF_CUSTOM node holds. */
#ifndef WF_GRAPH_OPS_CUSTOM_H
#define WF_GRAPH_OPS_CUSTOM_H

#include "device/cpu/host.h"
#include "weft/custom.h"

typedef struct wf_custom_kernel {
    weft_custom_kernel given;
    const wf_host_kernel *on_host;
} wf_custom_kernel;

/* weft_custom. A kernel of Weft's own has a twin for the CPU backend, and its shader is trusted. */
weft_tensor wf_custom(weft_graph *graph, const weft_custom_kernel *kernel,
                      const wf_host_kernel *on_host);

#endif
