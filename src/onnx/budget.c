/* The limits on a trace's memory and length. */
#include "onnx/tracer.h"

enum {
    MOST_TENSORS = 1 << 20 /* in the graph */
};

bool wf_onnx_spend(wf_onnx_tracer *tracer, int64_t count, size_t item_size) {
    const uint64_t most = WF_ONNX_MOST_GIB * WF_GIB;
    if ((uint64_t)count <= most / item_size && (tracer->bytes += count * item_size) <= most)
        return true;
    wf_mistake(tracer->graph, WEFT_ERROR_LIMIT,
               "planning is past the limit of %d GiB for shapes, indices and tables",
               WF_ONNX_MOST_GIB);
    return false;
}

void *wf_onnx_room(wf_onnx_tracer *tracer, int64_t count, size_t item_size) {
    if (!wf_onnx_spend(tracer, count, item_size))
        return NULL;
    void *room = wf_arena_alloc(&tracer->arena, (size_t)count, item_size);
    if (!room)
        wf_out_of_memory(tracer->graph);
    return room;
}

bool wf_onnx_step(wf_onnx_tracer *tracer) {
    if (++tracer->steps > WF_ONNX_MOST_STEPS || tracer->graph->nodes.count > MOST_TENSORS)
        wf_mistake(tracer->graph, WEFT_ERROR_LIMIT,
                   "with its loops written out, the model is past the limit of %d nodes or %d "
                   "tensors",
                   WF_ONNX_MOST_STEPS, MOST_TENSORS);
    return tracer->graph->status == WEFT_OK;
}
