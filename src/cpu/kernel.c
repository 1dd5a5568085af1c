/* From a group to its kernel: the table of anchors, and how each wants its inputs and results. */
#include "cpu/kernel.h"

#include <math.h>

#include "cpu/cpu.h"

enum {
    FIRST = WF_BIT(0),
    SECOND = WF_BIT(1),
    THIRD = WF_BIT(2),
    FOURTH = WF_BIT(3),
    HEADS = WF_BIT(WF_QUERY) | WF_BIT(WF_KEY) | WF_BIT(WF_VALUE)
};

static void run_rows(wf_cpu_call *call) {
    WF_BEST(wf_run_rows)(call);
}

static void run_dilate(wf_cpu_call *call) {
    WF_BEST(wf_run_dilate)(call);
}

/* Inputs that are not listed are read in runs, through their prologues. */
static const struct {
    wf_cpu_anchor *run;
    unsigned dense;    /* inputs that must be words side by side */
    unsigned matrices; /* inputs whose rows and columns must each have one stride */
    unsigned decoded;  /* those of both that may have any storage type */
    bool has_sink;     /* its epilogue takes blocks, so its result needs no buffer */
} anchors[WF_OP_COUNT] = {
    [WF_REDUCE] = {wf_run_reduce},
    [WF_SCAN] = {wf_run_scan},
    [WF_MATMUL] = {wf_run_matmul, 0, FIRST | SECOND, FIRST | SECOND, .has_sink = true},
    [WF_ROUTED_MATMUL] = {wf_run_routed_matmul, SECOND, FIRST | THIRD, FIRST},
    [WF_SEGMENT_SUM] = {wf_run_segment_sum, FIRST | SECOND | THIRD},
    [WF_MERGE] = {wf_run_sort, FIRST},
    [WF_SEARCH] = {wf_run_search, SECOND},
    [WF_SOFTMAX] = {run_rows},
    [WF_STANDARDIZE] = {run_rows},
    [WF_STANDARDIZE_GRADIENT] = {run_rows, SECOND | THIRD},
    [WF_CROSS_ENTROPY] = {run_rows, FIRST | SECOND},
    [WF_ASSIGN_ROWS] = {wf_run_assign_rows, THIRD},
    [WF_CONV] = {wf_run_conv, FIRST | SECOND, .has_sink = true},
    [WF_CONV_TRANSPOSED] = {wf_run_conv, FIRST | SECOND},
    [WF_CONV_WEIGHTS] = {wf_run_conv, FIRST | SECOND, .has_sink = true},
    [WF_DILATE] = {run_dilate, FIRST | SECOND},
    [WF_DILATE_GRADIENT] = {run_dilate, FIRST | SECOND},
    [WF_FLASH] = {wf_run_flash, .matrices = HEADS},
    [WF_FLASH_GRADIENTS] = {wf_run_flash_gradients, WF_BIT(WF_MEAN) | WF_BIT(WF_NORMALIZER),
                            HEADS | WF_BIT(WF_UPSTREAM)},
    [WF_PAGED_ATTENTION] = {wf_run_paged_attention, FIRST | SECOND | THIRD | FOURTH,
                            .decoded = FIRST},
};

/* ---- Inputs ---- */

/* The stride of an axis that spans at most one dimension; `otherwise` if it has one element. */
static int64_t stride_of(const wf_aligned_view *aligned, int axis, int64_t otherwise) {
    int first = aligned->first[axis];
    return first < aligned->first[axis + 1] ? aligned->view.strides[first] : otherwise;
}

static bool as_matrices(const wf_node *input, wf_matrices *result) {
    wf_view view = wf_view_of(input);
    wf_aligned_view aligned;
    if (!wf_view_align(&view, &input->shape, &aligned) || aligned.first[2] - aligned.first[1] > 1 ||
        aligned.first[3] - aligned.first[2] > 1)
        return false;
    int64_t column_stride = stride_of(&aligned, 2, 1);
    *result =
        (wf_matrices){.row_stride = stride_of(&aligned, 1, column_stride * input->shape.dims[2]),
                      .column_stride = column_stride,
                      .storage = wf_storage_of(input)->storage,
                      .batch = aligned.view};
    result->batch.rank = aligned.first[1];
    return true;
}

bool wf_cpu_can_read(const wf_node *node, int index) {
    if (!((anchors[node->op].dense | anchors[node->op].matrices) & WF_BIT(index)))
        return true;
    const wf_node *input = node->inputs[index], *stored = wf_storage_of(input);
    if (wf_class_of(stored) == WF_CLASS_GENERATED ||
        (stored->storage != WEFT_STORAGE_PLAIN && !(anchors[node->op].decoded & WF_BIT(index))))
        return false;
    if (anchors[node->op].matrices & WF_BIT(index))
        return as_matrices(input, &(wf_matrices){0});
    wf_view view = wf_view_of(input);
    if (stored->storage == WEFT_STORAGE_PLAIN)
        view.offset = 0;
    return wf_view_is_dense(&view, input->count);
}

static wf_cpu_input input_of(wf_cpu_builder *builder, const wf_node *anchor, int index) {
    const wf_node *node = anchor->inputs[index];
    wf_cpu_input input = {node->shape, node->dtype,
                          .is_all_ones = wf_is_constant(wf_storage_of(node), 1)};
    if (anchors[anchor->op].matrices & WF_BIT(index))
        as_matrices(node, &input.matrices);
    if ((anchors[anchor->op].dense | anchors[anchor->op].matrices) & WF_BIT(index))
        input.source = wf_source_create(builder, node);
    else
        input.prologue = wf_prologue_create(builder, node);
    return input;
}

/* ---- Results ---- */

/* An anchor's result that is not stored borrows the buffer of one that follows from it, if that has
 * nothing to lose. Otherwise it gets a buffer of its own. */
static int bind_result(wf_cpu_builder *builder) {
    const wf_group *group = builder->group;
    const wf_node *holder = group->anchor;
    if (!wf_find_member(group, holder)->stored) {
        if (anchors[holder->op].has_sink)
            return WF_NO_BINDING;
        for (int i = 0; i < group->members.count; i++)
            if (group->members.items[i].stored && !wf_overwrites(group->members.items[i].node))
                holder = group->members.items[i].node;
    }
    return wf_cpu_bind(builder, holder, WF_READ_WRITE);
}

/* ---- The kernel ---- */

static double operations_of(const wf_node *node) {
    const weft_tensor *in = node->inputs;
    double results = (double)node->count;
    switch (node->op) {
    case WF_MATMUL:
    case WF_ROUTED_MATMUL:
        return 2 * results * (double)weft_dim(in[0], 2);
    case WF_CONV:
        return 2 * results * (double)wf_shape_span(&in[1]->shape, 1, 3);
    case WF_CONV_TRANSPOSED:
        return 2 * (double)in[0]->count * (double)wf_shape_span(&in[1]->shape, 1, 3);
    case WF_CONV_WEIGHTS:
        return 2 * (double)in[0]->count * (double)wf_shape_span(&node->shape, 1, 3);
    case WF_FLASH:
    case WF_FLASH_GRADIENTS:
        return (node->op == WF_FLASH ? 4 : 10) * (node->attributes.is_causal ? 0.5 : 1) * results *
               (double)weft_dim(in[WF_KEY], 1);
    default:
        return fmax(results, (double)in[0]->count);
    }
}

/* The kernel outlives the graph, which owns what the attributes point to. */
static wf_attributes copy_attributes(wf_arena *arena, const wf_node *node) {
    wf_attributes copy = node->attributes;
    if (wf_has_window(node))
        copy.window = wf_arena_copy(arena, copy.window, sizeof *copy.window);
    else if (node->op == WF_PAGED_ATTENTION)
        copy.paged = wf_arena_copy(arena, copy.paged, sizeof *copy.paged);
    return copy;
}

static void describe_anchor(wf_cpu_builder *builder, wf_cpu_kernel *kernel) {
    const wf_node *anchor = builder->group->anchor;
    wf_cpu_input *inputs = WF_NEW(builder->arena, wf_cpu_input, anchor->input_count);
    for (int i = 0; inputs && i < anchor->input_count; i++)
        inputs[i] = input_of(builder, anchor, i);
    kernel->run = anchors[anchor->op].run;
    kernel->inputs = inputs;
    kernel->input_count = anchor->input_count;
    kernel->attributes = copy_attributes(builder->arena, anchor);
    kernel->results[0] = bind_result(builder);
    for (int i = 1; i < anchor->result_count; i++)
        kernel->results[i] =
            wf_cpu_bind(builder, anchor->graph->nodes.items[anchor->id + i], WF_READ_WRITE);
    builder->launch->operations += operations_of(anchor);
}

static void run_kernel(const wf_host_kernel *host, void *const *bindings, wf_pool *pool) {
    const wf_cpu_kernel *kernel = (const wf_cpu_kernel *)host;
    kernel->run(&(wf_cpu_call){kernel, bindings, pool});
}

weft_status wf_cpu_launch(const wf_group *group, const char *name, wf_arena *arena,
                          wf_launch *launch) {
    const wf_node *node = group->anchor ? group->anchor : group->members.items[0].node;
    if (group->anchor && !anchors[node->op].run)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "%s: the backend cpu has no such kernel", name);
    wf_cpu_kernel *kernel = WF_NEW(arena, wf_cpu_kernel, 1);
    if (!kernel)
        return wf_fail_memory();
    *kernel = (wf_cpu_kernel){{run_kernel},
                              wf_finish_all,
                              node->op,
                              node->dtype,
                              node->shape,
                              node->count,
                              wf_storage_of(node)->storage,
                              .results = {WF_NO_BINDING}};
    *launch = (wf_launch){.shader = {name, "", .on_host = &kernel->host}, .workgroups = {1, 1, 1}};
    wf_cpu_builder builder = {group, arena, launch};
    if (group->anchor)
        describe_anchor(&builder, kernel);
    kernel->epilogue = wf_epilogue_create(&builder, kernel->results[0]);
    launch->shader.binding_count = launch->buffer_count;
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}
