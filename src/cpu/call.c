/* What an anchor does while it runs: find its inputs, share its work out, and run its epilogue. */
#include "cpu/kernel.h"

const void *wf_dense_input(const wf_cpu_call *call, int index) {
    const wf_source *source = call->kernel->inputs[index].source;
    return (const wf_word *)call->bindings[source->binding] + source->view.offset;
}

wf_matrices wf_matrix_input(const wf_cpu_call *call, int index) {
    const wf_cpu_input *input = &call->kernel->inputs[index];
    wf_matrices matrices = input->matrices;
    matrices.data = call->bindings[input->source->binding];
    return matrices;
}

void wf_finish_elements(const wf_cpu_call *call, int64_t first, int64_t count) {
    const wf_cpu_kernel *kernel = call->kernel;
    const wf_word *results = NULL;
    if (kernel->results[0] != WF_NO_BINDING)
        results = (const wf_word *)wf_result_buffer(call, 0) + first;
    wf_run_epilogue(kernel->epilogue, call->bindings, first, count, results);
}

void wf_finish_all(wf_cpu_call *call) {
    if (!wf_chain_is_empty(call->kernel->epilogue))
        wf_share_out(call, wf_finish_elements, call->kernel->count, 1);
}

typedef struct sharing {
    const wf_cpu_call *call;
    wf_cpu_share *work;
    int64_t count, share;
} sharing;

static void take_share(void *argument, int64_t index, int thread) {
    (void)thread;
    const sharing *self = argument;
    int64_t first = index * self->share;
    self->work(self->call, first, wf_min(self->share, self->count - first));
}

void wf_share_out(const wf_cpu_call *call, wf_cpu_share *work, int64_t count, int64_t size) {
    sharing self = {call, work, count, wf_items_in_a_task(size) * size};
    wf_pool_run(call->pool, take_share, &self, wf_ceil_div(count, self.share));
}
