/* The way from a graph to a plan. */
#include <stdlib.h>

#include "compile/passes.h"
#include "graph/window.h"

/* When a pass runs. */
typedef enum occasion {
    ALWAYS,
    IF_FUSING,
    IF_FUSING_ON_A_GPU, /* a CPU gains nothing by fewer launches, and compiles large ones slowly */
    IF_FUSING_ON_TENSOR_CORES,
    IF_MIXED, /* but for the CPU backend, on which rounding would only cost time */
    IF_ON_THE_HOST
} occasion;

static bool is_cached_attention(const wf_node *node, const wf_target *target) {
    (void)target;
    return node->op == WF_CACHED_ATTENTION;
}

static bool is_attention(const wf_node *node, const wf_target *target) {
    (void)target;
    return node->op == WF_ATTENTION || node->op == WF_ATTENTION_GRADIENT;
}

static bool is_conv(const wf_node *node, const wf_target *target) {
    (void)target;
    return wf_is_conv(node);
}

static bool is_write(const wf_node *node, const wf_target *target) {
    (void)target;
    return wf_overwrites(node);
}

static const struct {
    wf_pass *run;
    occasion when;
    wf_trigger *trigger; /* NULL if it runs on any graph */
} passes[] = {
    {wf_expand_cached_attention, ALWAYS, is_cached_attention},
    {wf_simplify},
    {wf_recognize, IF_FUSING},
    {wf_expand_attention, ALWAYS, is_attention},
    {wf_fold, ALWAYS, wf_can_fold},
    {wf_resolve_views, ALWAYS, wf_has_view_to_resolve},
    {wf_fold_scales, IF_FUSING, is_conv},
    {wf_put_channels_last, IF_FUSING_ON_TENSOR_CORES, is_conv},
    {wf_choose_conv_forms, IF_FUSING, is_conv},
    {wf_fold, IF_FUSING, wf_can_fold},
    {wf_resolve_views, ALWAYS, wf_has_view_to_resolve},
    {wf_precompute, IF_FUSING, wf_may_precompute},
    {wf_split, ALWAYS, wf_may_need_split},
    {wf_resolve_views, ALWAYS, wf_has_view_to_resolve},
    {wf_fuse_linears, IF_FUSING_ON_A_GPU, wf_is_linear},
    {wf_parallelize, ALWAYS, wf_can_parallelize},
    {wf_absorb_low_rank, IF_FUSING_ON_TENSOR_CORES, wf_has_low_rank},
    {wf_resolve_views, ALWAYS, wf_has_view_to_resolve},
    {wf_copy_cpu_operands, IF_ON_THE_HOST, wf_has_cpu_operand_to_copy},
    {wf_protect_old_values, ALWAYS, is_write},
    {wf_narrow, IF_MIXED},
};

static bool has_work(wf_trigger *trigger, const weft_graph *graph, const wf_target *target) {
    for (int id = 0; trigger && id < graph->nodes.count; id++)
        if (trigger(graph->nodes.items[id], target))
            return true;
    return !trigger;
}

static bool is_due(occasion when, const wf_target *target, weft_compile_options options) {
    switch (when) {
    case IF_FUSING:
        return !options.no_fusion;
    case IF_FUSING_ON_A_GPU:
        return !options.no_fusion && target->device_class != WF_CLASS_CPU;
    case IF_FUSING_ON_TENSOR_CORES:
        return !options.no_fusion && wf_uses_tensor_cores(target);
    case IF_MIXED:
        return options.precision != WEFT_PRECISION_F32 && !target->is_host;
    case IF_ON_THE_HOST:
        return target->is_host;
    default:
        return true;
    }
}

static weft_status plan_kernels(const weft_graph *graph, const wf_target *target,
                                weft_compile_options options, weft_plan *plan) {
    wf_arena scratch = {0};
    wf_groups groups = {0};
    weft_status status = wf_fuse(graph, target, options.no_fusion, &scratch, &groups);
    if (status == WEFT_OK)
        status = wf_schedule(graph, &scratch, &groups);
    if (status == WEFT_OK && is_due(IF_FUSING_ON_A_GPU, target, options))
        status = wf_merge_siblings(target, &scratch, &groups);
    if (status == WEFT_OK && is_due(IF_FUSING_ON_A_GPU, target, options) && target->is_vulkan)
        status = wf_gather_waves(graph, &scratch, &groups);
    if (status == WEFT_OK) {
        const wf_twin *twins = wf_find_twins(graph, &groups, &scratch);
        status = twins ? wf_emit_steps(&groups, twins, target, options.fixed_sizes, plan)
                       : wf_fail_memory();
    }
    if (status == WEFT_OK)
        status = wf_plan_memory(graph, target, &scratch, plan);
    wf_arena_free(&scratch);
    return status;
}

weft_status wf_plan_create(const weft_graph *graph, const wf_target *device,
                           const weft_compile_options *given, weft_plan **result) {
    WF_TRY(weft_graph_status(graph));
    const weft_compile_options options = given ? *given : (weft_compile_options){0};
    if (options.precision == WEFT_PRECISION_INT8)
        return wf_fail(
            WEFT_ERROR_UNSUPPORTED,
            "the precision int8 is only for a decoder's generation and evaluation; use mixed");
    if ((unsigned)options.precision > WEFT_PRECISION_MIXED_F16)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%d is not a weft_precision", (int)options.precision);
    wf_target target = *device;
    target.precision = options.precision;
    weft_plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return wf_fail_memory();
    /* A graph shares data with those before it, which therefore give up only their nodes. */
    weft_graph *stages[WF_COUNT(passes)] = {0};
    weft_graph *previous = NULL;
    weft_status status = WEFT_OK;
    for (size_t i = 0; i < WF_COUNT(passes) && status == WEFT_OK; i++) {
        if (!is_due(passes[i].when, &target, options) ||
            !has_work(passes[i].trigger, graph, &target))
            continue;
        graph = stages[i] = passes[i].run(graph, &target);
        if (graph && graph->status == WEFT_OK)
            wf_prune(stages[i]);
        status = weft_graph_status(graph);
        if (previous)
            wf_arena_free(&previous->node_arena);
        previous = stages[i];
    }
    if (status == WEFT_OK)
        status = plan_kernels(graph, &target, options, plan);
    for (size_t i = 0; i < WF_COUNT(passes); i++)
        weft_graph_destroy(stages[i]);
    if (status == WEFT_OK)
        *result = plan;
    else
        weft_plan_destroy(plan);
    return status;
}

weft_status weft_plan_create(const weft_graph *graph, const weft_device_info *target,
                             const weft_compile_options *options, weft_plan **plan) {
    WF_REQUIRE(plan);
    *plan = NULL;
    wf_target limits = wf_target_of(target);
    return wf_plan_create(graph, &limits, options, plan);
}

void weft_plan_destroy(weft_plan *plan) {
    if (!plan)
        return;
    wf_arena_free(&plan->arena);
    free(plan);
}

int weft_plan_step_count(const weft_plan *plan) {
    return plan ? plan->steps.count : 0;
}

const weft_plan_step *weft_plan_get_step(const weft_plan *plan, int index) {
    return index >= 0 && index < weft_plan_step_count(plan) ? &plan->steps.items[index]->info
                                                            : NULL;
}

uint64_t weft_plan_memory(const weft_plan *plan) {
    uint64_t bytes = 0;
    for (int i = 0; plan && i < plan->buffers.count; i++)
        if (plan->buffers.items[i].use != WF_BUFFER_VARIABLE)
            bytes += (uint64_t)plan->buffers.items[i].bytes;
    return bytes;
}
