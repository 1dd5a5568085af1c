#include "graph/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "device/threads.h"
#include "graph/graph.h"
#include "storage/types.h"

weft_status weft_model_create(weft_device *device, const weft_model_options *options,
                              weft_model **model) {
    WF_REQUIRE(model);
    *model = calloc(1, sizeof **model);
    if (!*model)
        return wf_fail_memory();
    (*model)->device = device;
    (*model)->seed = options ? options->seed : 0;
    return WEFT_OK;
}

static bool enlist(weft_model *model, wf_variable *variable) {
    const char *name = variable->info.name;
    if (!WF_PUSH(&model->arena, &model->variables, variable))
        return false;
    if (wf_table_set(&model->arena, &model->by_name, name, strlen(name), variable->index))
        return true;
    model->variables.count--;
    return false;
}

weft_status wf_model_borrow(const weft_model *owner, weft_model **model) {
    WF_TRY(weft_model_create(owner->device, NULL, model));
    weft_model *made = *model;
    for (; made->borrowed < owner->variables.count; made->borrowed++) {
        if (!enlist(made, owner->variables.items[made->borrowed])) {
            weft_model_destroy(made);
            *model = NULL;
            return wf_fail_memory();
        }
    }
    return WEFT_OK;
}

void wf_variable_release(wf_variable *variable) {
    for (int piece = 0; piece < variable->piece_count; piece++)
        weft_buffer_destroy(variable->pieces[piece].buffer);
    variable->piece_count = 0;
}

void weft_model_destroy(weft_model *model) {
    if (!model)
        return;
    for (int i = model->borrowed; i < model->variables.count; i++)
        wf_variable_release(model->variables.items[i]);
    for (int i = 0; i < model->derived.count; i++)
        wf_variable_release(model->derived.items[i]);
    wf_arena_free(&model->arena);
    free(model);
}

weft_device *weft_model_device(const weft_model *model) {
    return model ? model->device : NULL;
}

uint64_t weft_model_seed(const weft_model *model) {
    return model ? model->seed : 0;
}

int weft_model_variable_count(const weft_model *model) {
    return model ? model->variables.count : 0;
}

const weft_variable *weft_model_variable(const weft_model *model, int index) {
    if (index < 0 || index >= weft_model_variable_count(model))
        return NULL;
    return &model->variables.items[index]->info;
}

wf_variable *wf_model_find(const weft_model *model, const char *name) {
    int place = wf_table_get(&model->by_name, name, strlen(name));
    return place == WF_NOWHERE ? NULL : model->variables.items[place];
}

const weft_variable *weft_model_find(const weft_model *model, const char *name) {
    const wf_variable *variable = model && name ? wf_model_find(model, name) : NULL;
    return variable ? &variable->info : NULL;
}

static wf_variable *add_variable(weft_model *model, const weft_variable *info, weft_init init) {
    wf_arena *arena = &model->arena;
    wf_variable *variable = WF_NEW(arena, wf_variable, 1);
    const char *name = wf_arena_copy(arena, info->name, strlen(info->name) + 1);
    if (init.kind == WEFT_INIT_VALUES)
        init.data = wf_arena_copy(arena, init.data, wf_host_bytes(info));
    if (!variable || !name || (init.kind == WEFT_INIT_VALUES && !init.data))
        return NULL;
    *variable = (wf_variable){*info, model->variables.count,
                              wf_hash(WF_HASH_START, name, strlen(name)), init};
    variable->info.name = name;
    variable->info.storage = WEFT_STORAGE_PLAIN; /* `info` may be another variable's */
    return enlist(model, variable) ? variable : NULL;
}

void *wf_model_add_stored(weft_model *model, const weft_variable *info) {
    int64_t size = weft_storage_bytes(info->storage, weft_shape_count(info->shape));
    void *bytes = (uint64_t)size <= SIZE_MAX ? WF_NEW(&model->arena, char, size) : NULL;
    wf_variable *variable = bytes ? add_variable(model, info, (weft_init){0}) : NULL;
    if (!variable)
        return NULL;
    variable->init = (weft_init){WEFT_INIT_VALUES, .data = bytes};
    variable->info.storage = variable->init_storage = info->storage;
    return bytes;
}

weft_status wf_model_borrow_one(weft_model *model, const wf_variable *variable) {
    wf_variable *loan = wf_model_find(model, variable->info.name);
    if (!loan) {
        loan = add_variable(model, &variable->info,
                            variable->init_storage ? (weft_init){0} : variable->init);
        if (!loan)
            return wf_fail_memory();
        model->borrowed++;
    }
    loan->info.shape = variable->info.shape;
    loan->info.storage = variable->info.storage;
    loan->pieces = variable->pieces;
    loan->piece_count = variable->piece_count;
    return WEFT_OK;
}

wf_variable *wf_model_find_derived(const weft_model *model, uint64_t recipe) {
    int place = wf_table_get(&model->by_recipe, &recipe, sizeof recipe);
    return place == WF_NOWHERE ? NULL : model->derived.items[place];
}

wf_variable *wf_model_add_derived(weft_model *model, uint64_t recipe, weft_shape shape,
                                  const float *values) {
    wf_variable made = {{"a folded weight", WEFT_ROLE_FROZEN, WEFT_F32, shape}, -1, recipe};
    made.init.kind = WEFT_INIT_VALUES;
    made.init.data = wf_arena_copy(&model->arena, values, wf_host_bytes(&made.info));
    wf_variable *variable = wf_arena_copy(&model->arena, &made, sizeof made);
    bool added = made.init.data && variable && WF_PUSH(&model->arena, &model->derived, variable) &&
                 wf_table_set(&model->arena, &model->by_recipe, &variable->name_hash, sizeof recipe,
                              model->derived.count - 1);
    return added ? variable : NULL;
}

static const char *fault_of(const weft_variable *info, const weft_init *init) {
    if ((unsigned)init->kind > WEFT_INIT_XAVIER_UNIFORM)
        return "init.kind is not a weft_init_kind";
    if (init->kind == WEFT_INIT_VALUES && !init->data)
        return "init.data is NULL";
    bool has_fans = init->kind >= WEFT_INIT_KAIMING_NORMAL;
    if (has_fans && info->shape.rank < 2)
        return "Kaiming's and Xavier's init need two or more axes";
    if (!has_fans && init->kind != WEFT_INIT_NORMAL && init->kind != WEFT_INIT_UNIFORM)
        return NULL;
    if (!(init->value >= 0 && isfinite(init->value)))
        return "init.value must be finite and not negative";
    return info->dtype == WEFT_F32 ? NULL : "random first values need f32";
}

/* Kaiming's and Xavier's as the plain distribution that they are for this shape. */
static weft_init without_fans(weft_init init, const weft_shape *shape) {
    if (init.kind < WEFT_INIT_KAIMING_NORMAL)
        return init;
    bool is_kaiming = init.kind <= WEFT_INIT_KAIMING_UNIFORM;
    double inputs = (double)shape->dims[1];
    double fan = (is_kaiming ? inputs : (inputs + (double)shape->dims[0]) / 2) *
                 (double)wf_shape_span(shape, 2, shape->rank);
    double gain = init.value != 0 ? init.value : sqrt(is_kaiming ? 2 : 1);
    double deviation = gain / sqrt(fan);
    if (init.kind == WEFT_INIT_KAIMING_NORMAL || init.kind == WEFT_INIT_XAVIER_NORMAL)
        return (weft_init){WEFT_INIT_NORMAL, deviation};
    return (weft_init){WEFT_INIT_UNIFORM, sqrt(3) * deviation};
}

weft_tensor wf_declare(weft_graph *graph, const weft_variable *info, const weft_init *init) {
    WF_GOOD_GRAPH(graph);
    const weft_init given = init ? *init : (weft_init){0};
    if (!wf_check_type_and_shape(graph, info->name, info->dtype, &info->shape))
        return &graph->failed;
    const char *fault = graph->model ? fault_of(info, &given) : "the graph has no model";
    if (fault)
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "%s: %s", info->name, fault);

    wf_variable *variable = wf_model_find(graph->model, info->name);
    if (!variable)
        variable = add_variable(graph->model, info, without_fans(given, &info->shape));
    if (!variable)
        return wf_out_of_memory(graph);
    const weft_variable *known = &variable->info;
    if (known->dtype != info->dtype || !wf_shape_equal(&known->shape, &info->shape))
        return wf_mistake(graph, WEFT_ERROR_SHAPE, "%s: is %s %s in the model, not %s %s",
                          info->name, weft_dtype_name(known->dtype),
                          wf_shape_text(&known->shape).text, weft_dtype_name(info->dtype),
                          wf_shape_text(&info->shape).text);
    if ((known->role == WEFT_ROLE_FROZEN) != (info->role == WEFT_ROLE_FROZEN))
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "%s: is %s in the model", info->name,
                          known->role == WEFT_ROLE_FROZEN ? "frozen" : "not frozen");

    while (graph->variables.count <= variable->index)
        if (!WF_PUSH(&graph->arena, &graph->variables, NULL))
            return wf_out_of_memory(graph);
    weft_tensor *latest = &graph->variables.items[variable->index];
    if (!*latest)
        *latest = wf_add(graph, &(wf_node){.op = WF_VARIABLE,
                                           .dtype = info->dtype,
                                           .shape = info->shape,
                                           .attributes.variable = variable});
    return *latest;
}

enum {
    DRAWN_AT_ONCE = 1 << 15 /* about a millisecond's work */
};

typedef struct drawing {
    const wf_variable *variable;
    wf_random random;
    void *data;
} drawing;

static void draw_share(void *argument, int index) {
    const drawing *all = argument;
    const wf_variable *variable = all->variable;
    const weft_init *init = &variable->init;
    void *data = all->data;
    int64_t first = (int64_t)index * DRAWN_AT_ONCE;
    int64_t end = wf_min(first + DRAWN_AT_ONCE, weft_shape_count(variable->info.shape));
    wf_random random = all->random;
    wf_random_skip(&random, (uint64_t)first * (init->kind == WEFT_INIT_NORMAL ? 2 : 1));
    for (int64_t i = first; i < end; i++) {
        double value = init->kind == WEFT_INIT_DEFAULT ? 0 : init->value;
        if (init->kind == WEFT_INIT_NORMAL)
            value *= wf_random_normal(&random);
        else if (init->kind == WEFT_INIT_UNIFORM)
            value *= 2 * wf_random_uniform(&random) - 1;
        value = wf_dtype_round(variable->info.dtype, value);
        if (variable->info.dtype == WEFT_F32)
            ((float *)data)[i] = (float)value;
        else if (variable->info.dtype == WEFT_I32)
            ((int32_t *)data)[i] = (int32_t)value;
        else
            ((uint8_t *)data)[i] = (uint8_t)value;
    }
}

void wf_variable_first_values(const weft_model *model, const wf_variable *variable, void *data) {
    if (variable->init_storage != WEFT_STORAGE_PLAIN) {
        wf_storage_types[variable->init_storage].decode(variable->init.data, data,
                                                        weft_shape_count(variable->info.shape));
        return;
    }
    if (variable->init.kind == WEFT_INIT_VALUES) {
        memcpy(data, variable->init.data, wf_host_bytes(&variable->info));
        return;
    }
    drawing all = {variable, wf_random_stream(model->seed, variable->name_hash), data};
    int64_t shares = wf_ceil_div(weft_shape_count(variable->info.shape), DRAWN_AT_ONCE);
    wf_side_by_side(draw_share, &all, (int)shares, WF_MOST_THREADS);
}
