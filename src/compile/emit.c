/* From groups to steps: each goes to the generator of its anchor. */
#include <inttypes.h>
#include <string.h>

#include "base/random.h"
#include "compile/passes.h"
#include "cpu/cpu.h"
#include "graph/ops/custom.h"
#include "kernels/attention/flash.h"
#include "kernels/attention/paged.h"
#include "kernels/conv/window.h"
#include "kernels/matmul/matmul.h"
#include "kernels/matmul/matvec.h"

enum {
    MOST_OPS_IN_A_NAME = 5
};

static wf_generator *const generators[WF_OP_COUNT] = {
    [WF_REDUCE] = wf_generate_reduce,
    [WF_MATMUL] = wf_generate_matmul,
    [WF_LINEAR] = wf_generate_linear,
    [WF_SEGMENT_SUM] = wf_generate_segment_sum,
    [WF_MERGE] = wf_generate_merge,
    [WF_SCAN] = wf_generate_scan,
    [WF_SEARCH] = wf_generate_search,
    [WF_SOFTMAX] = wf_generate_rows,
    [WF_STANDARDIZE] = wf_generate_rows,
    [WF_STANDARDIZE_GRADIENT] = wf_generate_rows,
    [WF_CROSS_ENTROPY] = wf_generate_rows,
    [WF_ASSIGN_ROWS] = wf_generate_assign_rows,
    [WF_FLASH] = wf_generate_flash,
    [WF_FLASH_QUERIES] = wf_generate_flash,
    [WF_FLASH_KEYS] = wf_generate_flash,
    [WF_CONV] = wf_generate_conv,
    [WF_CONV_TRANSPOSED] = wf_generate_conv,
    [WF_CONV_WEIGHTS] = wf_generate_conv,
    [WF_DILATE] = wf_generate_direct,
    [WF_DILATE_GRADIENT] = wf_generate_direct,
    [WF_ROUTED_MATMUL] = wf_generate_routed,
    [WF_PAGED_ATTENTION] = wf_generate_decoding,
    [WF_DECODE_ATTENTION] = wf_generate_decoding,
    [WF_PAGED_FLASH] = wf_generate_paged_flash,
    [WF_JOIN_ATTENTION] = wf_generate_join,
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
    if (first->op == WF_MATMUL || first->op == WF_LINEAR ||
        generators[first->op] == wf_generate_conv)
        name = wf_format(arena, "%s x %s", name, wf_shape_text(&first->inputs[1]->shape).text);
    if (first->op == WF_MATMUL && first->input_count > WF_ADDED_A)
        name =
            wf_format(arena, "%s and rank %" PRId64, name, weft_dim(first->inputs[WF_ADDED_A], 2));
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
    const wf_custom_kernel *custom = node->attributes.custom;
    const weft_custom_kernel *kernel = &custom->given;
    wf_shader *shader = &launch->shader;
    shader->name = wf_format(arena, "%s", kernel->name);
    shader->wgsl = wf_format(arena, "%s", kernel->wgsl);
    shader->entry_point = wf_format(arena, "%s", kernel->entry_point);
    shader->on_host = custom->on_host;
    shader->trusted = custom->on_host != NULL;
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

/* A group on its way to a step. */
typedef struct emitter {
    const wf_group *group;
    const wf_target *target;
    bool fixed_sizes;
    wf_arena *arena;
} emitter;

/* `tile` is as in wf_kernel, both before and after. */
static weft_status generate(const emitter *self, const wf_tile **tile, wf_launch *launch) {
    wf_kernel kernel = {.target = self->target, .fixed_sizes = self->fixed_sizes, .tile = *tile};
    generator_of(self->group->anchor)(&kernel, self->group);
    *tile = kernel.tile;
    return wf_kernel_finish(&kernel, name_of(self->group, self->arena), self->arena, launch);
}

static void measure_bindings(const wf_group *group, const wf_launch *launch, int64_t *bytes) {
    const weft_graph *graph = group->members.items[0].node->graph;
    for (int i = 0; i < launch->buffer_count; i++)
        bytes[i] = wf_stored_bytes_of(graph->nodes.items[launch->buffers[i]]);
}

static weft_status add_rivals(const emitter *self, uint64_t key, const wf_tile *usual,
                              wf_step *step) {
    int candidates = 0;
    while (wf_candidate_tile(self->target, candidates))
        candidates++;
    wf_rivals *rivals = WF_NEW(self->arena, wf_rivals, 1);
    const char **tiles = WF_NEW(self->arena, const char *, candidates + 1);
    wf_launch *launches = WF_NEW(self->arena, wf_launch, candidates + 1);
    if (!rivals || !tiles || !launches)
        return wf_fail_memory();
    *rivals = (wf_rivals){key, 1, tiles, launches,
                          .parts = wf_max(self->group->anchor->attributes.parts, 1)};
    tiles[0] = wf_tile_name(usual, self->arena);
    launches[0] = step->launch;
    measure_bindings(self->group, &step->launch, rivals->binding_bytes);
    for (int i = 0; i < step->launch.buffer_count; i++)
        rivals->storage_types[i] =
            self->group->anchor->graph->nodes.items[step->launch.buffers[i]]->storage;
    for (int i = 0; i < candidates; i++) {
        const wf_tile *tile = wf_candidate_tile(self->target, i);
        tiles[rivals->count] = wf_tile_name(tile, self->arena);
        if (strcmp(tiles[rivals->count], tiles[0]) != 0)
            WF_TRY(generate(self, &tile, &launches[rivals->count++]));
    }
    step->rivals = rivals;
    return WEFT_OK;
}

/* A tuning whose tile is no candidate, as in a file that was edited, is passed over. */
static weft_status apply_tunings(const emitter *self, const wf_tile *usual, wf_step *step) {
    const wf_tile_choices *tile_choices = self->target->tile_choices;
    wf_launch *launch = &step->launch;
    uint64_t key = wf_hash(WF_HASH_START, launch->shader.wgsl, strlen(launch->shader.wgsl));
    key = wf_hash(key, launch->uniforms, launch->uniform_bytes);
    const wf_tile_choice *tuning = wf_find_tile_choice(tile_choices, key);
    if (tile_choices->is_tuning && !(tuning && tuning->is_fresh))
        return add_rivals(self, key, usual, step);
    const wf_tile *tile;
    for (int i = 0; tuning && (tile = wf_candidate_tile(self->target, i)); i++)
        if (strcmp(wf_tile_name(tile, self->arena), tuning->tile) == 0)
            return generate(self, &tile, launch);
    return WEFT_OK;
}

static weft_status launch_group(const emitter *self, wf_step *step) {
    const wf_node *anchor = self->group->anchor;
    if (anchor && anchor->op == WF_CUSTOM)
        return launch_custom(anchor, self->target, self->arena, &step->launch);
    if (self->target->is_host)
        return wf_cpu_launch(self->group, name_of(self->group, self->arena), self->arena,
                             &step->launch);
    const wf_tile *tile = NULL;
    WF_TRY(generate(self, &tile, &step->launch));
    const wf_tile_choices *tile_choices = self->target->tile_choices;
    bool may_be_tuned = anchor && tile && tile_choices &&
                        (tile_choices->is_tuning || tile_choices->known.count > 0);
    return may_be_tuned ? apply_tunings(self, tile, step) : WEFT_OK;
}

static void copy_launch(const wf_step *first, const int *first_ids, const int *ids, wf_step *step) {
    step->launch = first->launch;
    step->rivals = first->rivals;
    for (int i = 0; i < step->launch.buffer_count; i++) {
        int place = 0;
        while (first_ids[place] != first->launch.buffers[i])
            place++;
        step->launch.buffers[i] = ids[place];
    }
}

static weft_status describe_step(const wf_group *group, wf_arena *arena, wf_step *step) {
    const wf_launch *launch = &step->launch;
    step->binding_offsets = WF_NEW(arena, int64_t, launch->buffer_count);
    step->binding_bytes = WF_NEW(arena, int64_t, launch->buffer_count);
    if (!step->binding_offsets || !step->binding_bytes)
        return wf_fail_memory();
    step->info = (weft_plan_step){launch->shader.name, launch->shader.wgsl,
                                  .operations = launch->operations};
    memcpy(step->info.workgroups, launch->workgroups, sizeof launch->workgroups);
    measure_bindings(group, launch, step->binding_bytes);
    for (int i = 0; i < launch->buffer_count; i++)
        step->info.bytes += (double)step->binding_bytes[i];
    return WEFT_OK;
}

weft_status wf_emit_steps(const wf_groups *groups, const wf_twin *twins, const wf_target *target,
                          bool fixed_sizes, weft_plan *plan) {
    for (int g = 0; g < groups->count; g++) {
        const wf_group *group = groups->items[g];
        wf_step *step = WF_NEW(&plan->arena, wf_step, 1);
        if (!step || !WF_PUSH(&plan->arena, &plan->steps, step))
            return wf_fail_memory();
        step->wave = group->wave ? group->wave : g + 1;
        step->twin = twins[g].first;
        if (step->twin == g)
            WF_TRY(launch_group(&(emitter){group, target, fixed_sizes, &plan->arena}, step));
        else
            copy_launch(plan->steps.items[step->twin], twins[step->twin].ids, twins[g].ids, step);
        WF_TRY(describe_step(group, &plan->arena, step));
    }
    return WEFT_OK;
}
