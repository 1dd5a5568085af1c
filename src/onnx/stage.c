#include "onnx/stage.h"

#include <stdlib.h>

#include "base/print.h"
#include "base/random.h"
#include "graph/ops/custom.h"
#include "graph/window.h"
#include "onnx/types.h"
#include "runtime/program.h"

wf_onnx_port_name wf_onnx_name_port(const char *kind, int index) {
    wf_onnx_port_name name;
    wf_print(name.text, sizeof name.text, "%s %d", kind, index);
    return name;
}

/* ---- Knowing a graph again ---- */

static uint64_t hash_text(uint64_t hash, const char *text) {
    return text ? wf_hash(hash, text, strlen(text) + 1) : hash;
}

/* What the attributes point to. A stage's own variables are told apart by their indices. */
static uint64_t hash_contents(uint64_t hash, const wf_node *node) {
    const wf_attributes *given = &node->attributes;
    switch (node->op) {
    case WF_DATA:
        return wf_hash(hash, given->elements, (size_t)node->count * weft_dtype_size(node->dtype));
    case WF_VARIABLE:
        return wf_hash(hash, &given->variable->index, sizeof given->variable->index);
    case WF_CUSTOM:
        hash = hash_text(hash, given->custom->given.wgsl);
        return wf_hash(hash, given->custom->given.workgroups, sizeof(uint32_t[3]));
    default:
        return wf_has_window(node) ? wf_hash(hash, given->window, sizeof *given->window)
                                   : wf_hash(hash, &given->elements, sizeof given->elements);
    }
}

static uint64_t recipe_of(const weft_graph *graph) {
    uint64_t hash = WF_HASH_START;
    for (int id = 0; id < graph->nodes.count; id++) {
        const wf_node *node = graph->nodes.items[id];
        const int kind[] = {(int)node->op, (int)node->dtype, node->shape.rank, node->input_count};
        hash = wf_hash(hash, kind, sizeof kind);
        hash = wf_hash(hash, node->shape.dims, (size_t)node->shape.rank * sizeof(int64_t));
        for (int i = 0; i < node->input_count; i++)
            hash = wf_hash(hash, &node->inputs[i]->id, sizeof id);
        hash = wf_hash(hash, &node->attributes, offsetof(wf_attributes, name));
        hash = hash_contents(hash_text(hash, node->attributes.name), node);
    }
    for (int i = 0; i < graph->check_messages.count; i++)
        hash = hash_text(hash, graph->check_messages.items[i]);
    return hash;
}

/* ---- A stage's life ---- */

static void destroy(wf_onnx_stage *stage) {
    weft_program_destroy(stage->program);
    for (int i = 0; i < stage->variable_count; i++)
        wf_variable_release(&stage->variables[i]);
    wf_arena_free(&stage->arena);
    free(stage);
}

static void free_unused_buffers(wf_onnx_stages *stages) {
    int used = 0;
    for (const wf_onnx_stage *stage = stages->first; stage; stage = stage->next)
        used = (int)wf_max(used, stage->position + 1);
    for (int i = used; i < stages->buffers.count; i++) {
        wf_scratch_free(stages->buffers.items[i]);
        *stages->buffers.items[i] = (wf_scratch){.has_ports = true};
    }
}

static weft_status compile(wf_onnx_stages *stages, wf_onnx_stage *stage, const weft_graph *graph) {
    if (stage->position == stages->buffers.count) {
        wf_scratch *added =
            wf_arena_copy(&stages->arena, &(wf_scratch){.has_ports = true}, sizeof *added);
        if (!added || !WF_PUSH(&stages->arena, &stages->buffers, added))
            return wf_fail_memory();
    }
    for (int i = 0; i < stage->variable_count; i++)
        WF_TRY(wf_variable_realize(stages->model, &stage->variables[i]));
    stages->model->scratch = stages->buffers.items[stage->position];
    WF_TRY(weft_program_create(graph, &stages->options, &stage->program));
    stage->next = stages->first;
    stages->first = stage;
    return WEFT_OK;
}

static wf_onnx_stage *find_like(const wf_onnx_stages *stages, const wf_onnx_stage *stage) {
    wf_onnx_stage *other = stage->recipe ? stages->first : NULL;
    while (other && (other->recipe != stage->recipe || other->position != stage->position))
        other = other->next;
    return other;
}

weft_status wf_onnx_add_pass(wf_onnx_run *run, wf_onnx_pass pass, const weft_graph *graph,
                             bool shareable) {
    wf_onnx_passes *passes = run->passes;
    wf_onnx_stage *made = pass.stage;
    weft_status status = weft_graph_status(graph);
    if (status == WEFT_OK && !WF_PUSH(&passes->arena, &passes->list, pass))
        status = wf_fail_memory();
    if (status != WEFT_OK) {
        destroy(made);
        return status;
    }
    made->position = passes->list.count - 1;
    made->recipe = shareable ? recipe_of(graph) : 0;
    wf_onnx_stage *like = find_like(run->stages, made);
    status = like ? WEFT_OK : compile(run->stages, made, graph);
    if (status == WEFT_OK)
        (passes->list.items[made->position].stage = like ? like : made)->users++;
    else
        passes->list.count--;
    if (like || status != WEFT_OK)
        destroy(made);
    return status;
}

void wf_onnx_free_passes(wf_onnx_stages *stages, wf_onnx_passes *passes) {
    for (int i = 0; i < passes->list.count; i++)
        passes->list.items[i].stage->users--;
    for (wf_onnx_stage **link = &stages->first; *link;) {
        wf_onnx_stage *stage = *link;
        if (stage->users > 0) {
            link = &stage->next;
            continue;
        }
        *link = stage->next;
        destroy(stage);
    }
    free_unused_buffers(stages);
    wf_arena_free(&passes->arena);
}

/* ---- Running ---- */

weft_status wf_onnx_find_result(const wf_onnx_run *run, wf_onnx_place place, wf_storage *result) {
    const wf_onnx_stage *stage = run->passes->list.items[place.pass].stage;
    if (stage->variable_count == 0)
        return wf_program_output(stage->program, wf_onnx_name_port("output", place.index).text,
                                 result);
    *result = wf_variable_storage(&stage->variables[place.index]);
    return WEFT_OK;
}

static weft_status upload(const wf_storage *to, const weft_stored_tensor *input) {
    size_t size = (size_t)weft_shape_count(input->shape) * weft_dtype_size(to->dtype);
    if (size == 0 || wf_onnx_type_named(input->dtype) == wf_onnx_type_of(WF_ONNX_F32))
        return wf_storage_write(to, input->data, size);
    void *converted = calloc(size, 1);
    if (!converted)
        return wf_fail_memory();
    weft_status status = wf_onnx_to_device(input, converted);
    if (status == WEFT_OK)
        status = wf_storage_write(to, converted, size);
    else
        wf_set_error("%s; the device's numbers have 32 bits", weft_last_error());
    free(converted);
    return status;
}

static weft_status feed(const wf_onnx_run *run, const wf_storage *to, wf_onnx_place source) {
    if (source.pass != WF_ONNX_GIVEN) {
        wf_storage from;
        WF_TRY(wf_onnx_find_result(run, source, &from));
        return wf_storage_copy(to, &from);
    }
    if (source.index == run->input_count)
        return wf_storage_write(to, &run->slack, sizeof run->slack);
    const weft_onnx_value *input = &run->inputs[source.index];
    wf_storage front;
    WF_TRY(wf_storage_front(to, weft_shape_count(input->tensor.shape), run->arena, &front));
    if (!input->buffer)
        return upload(&front, &input->tensor);
    const wf_range whole = {input->buffer, 0, weft_buffer_size(input->buffer)};
    return wf_storage_copy(&front, &(wf_storage){input->tensor.name, to->dtype, &whole, 1});
}

static weft_status run_pass(const wf_onnx_run *run, const wf_onnx_pass *pass) {
    const wf_onnx_stage *stage = pass->stage;
    for (int i = 0; i < stage->state_count; i++) {
        const wf_storage state = wf_variable_storage(&stage->variables[i]);
        WF_TRY(feed(run, &state, pass->sources[i]));
    }
    for (int i = 0; i < stage->input_count; i++) {
        wf_storage input;
        WF_TRY(wf_program_input(stage->program, wf_onnx_name_port("input", i).text, &input));
        WF_TRY(feed(run, &input, pass->sources[stage->state_count + i]));
    }
    for (int64_t turn = 0; turn < pass->turns; turn++) {
        weft_program_set_run_count(stage->program, run->number);
        WF_TRY(weft_program_run(stage->program));
    }
    return wf_program_read_checks(stage->program);
}

weft_status wf_onnx_advance(wf_onnx_run *run) {
    for (; run->passes_done < run->passes->list.count; run->passes_done++)
        WF_TRY(run_pass(run, &run->passes->list.items[run->passes_done]));
    return WEFT_OK;
}
