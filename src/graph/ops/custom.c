/* The builder of a user's own kernel. */
#include "graph/ops/custom.h"

#include "graph/ops/compose.h"

static const char *fault_of(const weft_custom_kernel *kernel) {
    if (!kernel->wgsl)
        return "wgsl is NULL";
    if (kernel->input_count < 0 || kernel->input_count > WEFT_MAX_CUSTOM_INPUTS)
        return "input_count is not from 0 to WEFT_MAX_CUSTOM_INPUTS";
    if (kernel->output_count < 1 || kernel->output_count > WEFT_MAX_CUSTOM_OUTPUTS)
        return "output_count is not from 1 to WEFT_MAX_CUSTOM_OUTPUTS";
    if (!kernel->outputs || (!kernel->inputs && kernel->input_count > 0))
        return "inputs or outputs is NULL";
    /* WebGPU cannot bind an empty buffer. */
    for (int i = 0; i < kernel->input_count; i++)
        if (!kernel->inputs[i] || kernel->inputs[i]->count == 0)
            return "an input is NULL or empty";
    for (int i = 0; i < kernel->output_count; i++)
        if (weft_shape_count(kernel->outputs[i].shape) == 0)
            return "an output is empty";
    return NULL;
}

weft_tensor wf_custom(weft_graph *graph, const weft_custom_kernel *kernel,
                      const wf_host_kernel *on_host) {
    WF_GOOD_GRAPH(graph);
    if (!kernel)
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "custom: kernel is NULL");
    const char *name = kernel->name ? kernel->name : "custom";
    const char *fault = fault_of(kernel);
    if (fault)
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "%s: %s", name, fault);

    wf_arena *arena = &graph->arena;
    wf_custom_kernel *custom = WF_NEW(arena, wf_custom_kernel, 1);
    if (!custom)
        return wf_out_of_memory(graph);
    *custom = (wf_custom_kernel){*kernel, on_host};
    weft_custom_kernel *copy = &custom->given;
    copy->name = wf_format(arena, "%s", name);
    copy->wgsl = wf_format(arena, "%s", kernel->wgsl);
    copy->entry_point = wf_format(arena, "%s", kernel->entry_point ? kernel->entry_point : "main");
    copy->inputs = NULL;
    copy->outputs = wf_arena_copy(arena, kernel->outputs,
                                  (size_t)kernel->output_count * sizeof *kernel->outputs);
    if (arena->failed)
        return wf_out_of_memory(graph);

    wf_node node = {.op = WF_CUSTOM,
                    .dtype = kernel->outputs[0].dtype,
                    .shape = kernel->outputs[0].shape,
                    .attributes.custom = custom};
    for (int i = 0; i < kernel->input_count; i++) {
        if (kernel->inputs[i]->graph != graph)
            return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "%s: input %d is from another graph",
                              name, i);
        node.inputs[i] = kernel->inputs[i];
    }
    return wf_add(graph, &node);
}

weft_tensor weft_custom(weft_graph *graph, const weft_custom_kernel *kernel) {
    return wf_custom(graph, kernel, NULL);
}

weft_tensor weft_custom_result(weft_tensor first, int index) {
    WF_OPERANDS("custom_result", first);
    if (first->op != WF_CUSTOM || index < 0 || index >= first->result_count)
        return wf_mistake(first->graph, WEFT_ERROR_ARGUMENT,
                          "custom_result: `first` is not a custom kernel with an output %d", index);
    return wf_result(first, index);
}
