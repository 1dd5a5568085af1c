/* From groups to steps: each goes to the generator of its anchor. */
#include <inttypes.h>
#include <string.h>

#include "compile/passes.h"
#include "kernels/flash.h"
#include "kernels/matvec.h"
#include "kernels/window.h"
#include "weft/custom.h"

enum {
    MOST_OPS_IN_A_NAME = 5
};

static wf_generator *const generators[WF_OP_COUNT] = {
    [WF_REDUCE] = wf_generate_reduce,        [WF_MATMUL] = wf_generate_matmul,
    [WF_NORMED_MATVEC] = wf_generate_matvec, [WF_SEGMENT_SUM] = wf_generate_segment_sum,
    [WF_MERGE] = wf_generate_merge,          [WF_SCAN] = wf_generate_scan,
    [WF_SEARCH] = wf_generate_search,        [WF_SOFTMAX] = wf_generate_rows,
    [WF_STANDARDIZE] = wf_generate_rows,     [WF_STANDARDIZE_GRADIENT] = wf_generate_rows,
    [WF_CROSS_ENTROPY] = wf_generate_rows,   [WF_ASSIGN_ROWS] = wf_generate_assign_rows,
    [WF_FLASH] = wf_generate_flash,          [WF_FLASH_QUERIES] = wf_generate_flash,
    [WF_FLASH_KEYS] = wf_generate_flash,     [WF_CONV] = wf_generate_conv,
    [WF_CONV_TRANSPOSED] = wf_generate_conv, [WF_CONV_WEIGHTS] = wf_generate_conv,
    [WF_DILATE] = wf_generate_direct,        [WF_DILATE_GRADIENT] = wf_generate_direct,
};

static wf_generator *generator_of(const wf_node *anchor) {
    if (!anchor)
        return wf_generate_map;
    if (anchor->op == WF_MATMUL && wf_suits_matvec(anchor))
        return wf_generate_matvec;
    return generators[anchor->op];
}

/* Such as "matmul [1, 64, 32] x [1, 32, 16] + add + gelu". */
static const char *name_of(const wf_group *group, wf_arena *arena) {
    const wf_node *first = group->anchor;
    if (!first)
        first = group->members.items[group->members.count - 1].node;
    const char *name =
        wf_format(arena, "%s %s", wf_ops[first->op].name,
                  wf_shape_text(&(group->anchor ? first->inputs[0] : first)->shape).text);
    if (first->op == WF_MATMUL || generators[first->op] == wf_generate_conv)
        name = wf_format(arena, "%s x %s", name, wf_shape_text(&first->inputs[1]->shape).text);
    if (first->attributes.parts > 1)
        name = wf_format(arena, "%s in %" PRId64 " parts", name, first->attributes.parts);
    bool named[WF_OP_COUNT] = {0};
    named[first->op] = true;
    for (int i = group->members.count - 1, listed = 1; i >= 0 && listed <= MOST_OPS_IN_A_NAME;
         i--) {
        wf_op op = group->members.items[i].node->op;
        if (named[op])
            continue;
        named[op] = true;
        name = wf_format(arena, "%s + %s", name,
                         listed++ < MOST_OPS_IN_A_NAME ? wf_ops[op].name : "more");
    }
    return name;
}

static weft_status launch_custom(const wf_node *node, const wf_target *target, wf_arena *arena,
                                 wf_launch *launch) {
    const weft_custom_kernel *kernel = node->attributes.data;
    wf_shader *shader = &launch->shader;
    shader->name = wf_format(arena, "%s", kernel->name);
    shader->wgsl = wf_format(arena, "%s", kernel->wgsl);
    shader->entry_point = wf_format(arena, "%s", kernel->entry_point);
    shader->trusted = node->attributes.mode != 0;
    shader->binding_count = launch->buffer_count = node->input_count + node->result_count;
    int storage_count = 0;
    for (int i = 0; i < shader->binding_count; i++) {
        bool is_input = i < node->input_count;
        launch->buffers[i] =
            is_input ? wf_storage_of(node->inputs[i])->id : node->id + i - node->input_count;
        if (is_input)
            shader->access[i] = kernel->uniform_inputs & WF_BIT(i) ? WF_UNIFORM : WF_READ;
        else
            shader->access[i] = WF_READ_WRITE;
        storage_count += shader->access[i] != WF_UNIFORM;
    }
    WF_TRY(wf_check_storage_count(target, kernel->name, storage_count));
    for (int i = 0; i < 3; i++) {
        launch->workgroups[i] = kernel->workgroups[i] ? kernel->workgroups[i] : 1;
        if (launch->workgroups[i] > WF_MAX_WORKGROUPS)
            return wf_fail(WEFT_ERROR_LIMIT,
                           "%s: %" PRIu32 " workgroups are past the limit "
                           "maxComputeWorkgroupsPerDimension, %d",
                           kernel->name, launch->workgroups[i], WF_MAX_WORKGROUPS);
    }
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status launch_group(const wf_group *group, const wf_target *target, bool fixed_sizes,
                                wf_arena *arena, wf_launch *launch) {
    if (group->anchor && group->anchor->op == WF_CUSTOM)
        return launch_custom(group->anchor, target, arena, launch);
    wf_kernel kernel = {.target = target, .fixed_sizes = fixed_sizes};
    generator_of(group->anchor)(&kernel, group);
    return wf_kernel_finish(&kernel, name_of(group, arena), arena, launch);
}

weft_status wf_emit_steps(const wf_groups *groups, const wf_target *target, bool fixed_sizes,
                          weft_plan *plan) {
    for (int g = 0; g < groups->count; g++) {
        const wf_group *group = groups->items[g];
        wf_step *step = WF_NEW(&plan->arena, wf_step, 1);
        if (!step || !WF_PUSH(&plan->arena, &plan->steps, step))
            return wf_fail_memory();
        wf_launch *launch = &step->launch;
        WF_TRY(launch_group(group, target, fixed_sizes, &plan->arena, launch));
        step->info = (weft_plan_step){launch->shader.name, launch->shader.wgsl,
                                      .operations = launch->operations};
        memcpy(step->info.workgroups, launch->workgroups, sizeof launch->workgroups);
        const weft_graph *graph = group->members.items[0].node->graph;
        for (int i = 0; i < launch->buffer_count; i++) {
            step->binding_bytes[i] = wf_stored_bytes_of(graph->nodes.items[launch->buffers[i]]);
            step->info.bytes += (double)step->binding_bytes[i];
        }
    }
    return WEFT_OK;
}
