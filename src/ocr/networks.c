#include "ocr/networks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "graph/model.h"
#include "runtime/program.h"
#include "weft/tensor.h"

#define INPUT "input"
#define OUTPUT "output"
#define DICTIONARY_KEY "character"
/* Old programs are dropped while they take more than this, or a quarter of the device's budget. */
#define KEPT_ON_A_CARD (2 * WF_GIB)
#define KEPT_IN_SHARED_MEMORY (512 * WF_MIB)

enum {
    BUDGET_PARTS = 4,
    /* Small programs take more of the host's memory than of the device's. The recognizer and the
     * classifier have about 100 sizes in all, but the detector has thousands. */
    MOST_KEPT_DETECTORS = 12,
    CHANNELS = 3,
    INPUT_RANK = 4,
    DIRECTIONS = 2,
    MOST_FIXED_SIDE = 4096
};

static const struct {
    const char *name;
    int output_rank;
    const char *output; /* for messages */
} roles[WF_ROLE_COUNT] = {
    [WF_DETECTOR] = {"detector", 4, "[batch, 1, height, width]"},
    [WF_RECOGNIZER] = {"recognizer", 3, "[batch, steps, classes]"},
    [WF_CLASSIFIER] = {"classifier", 2, "[batch, 2]"},
};

static weft_status fail_role(wf_role role) {
    return wf_fail(WEFT_ERROR_SHAPE,
                   "the model given as the %s is not one: it must turn [batch, 3, height, width] "
                   "into %s",
                   roles[role].name, roles[role].output);
}

static weft_status blame(wf_role role, weft_status status) {
    return status == WEFT_OK ? WEFT_OK
                             : wf_fail(status, "the %s: %s", roles[role].name, weft_last_error());
}

static bool may_have_rank(const weft_onnx_port *port, int rank) {
    return port->shape.rank < 0 || port->shape.rank == rank;
}

/* What the file declares. The shapes are checked in full when it is traced. */
static weft_status check_file(const wf_networks *networks, wf_role role) {
    const weft_onnx_info *info = weft_onnx_describe(networks->files[role]);
    if (info->unsupported)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "the %s: %s", roles[role].name, info->unsupported);
    if (info->input_count != 1 || info->output_count != 1 ||
        !may_have_rank(info->inputs, INPUT_RANK) ||
        !may_have_rank(info->outputs, roles[role].output_rank))
        return fail_role(role);
    for (int i = 0; i < CHANNELS && wf_is_normalized(networks, role); i++)
        if (!(networks->normalizations[role].deviation[i] > 0) ||
            !isfinite(networks->normalizations[role].mean[i]))
            return wf_fail(WEFT_ERROR_ARGUMENT,
                           "the %s needs a finite mean and a positive deviation for each channel",
                           roles[role].name);
    const weft_shape *output = &info->outputs->shape;
    if (role == WF_RECOGNIZER && output->rank > 0 && output->dims[output->rank - 1] > 0)
        return wf_dictionary_check(&networks->dictionary, output->dims[output->rank - 1]);
    return WEFT_OK;
}

weft_status wf_networks_open(wf_networks *networks, weft_device *device,
                             const weft_ocr_models *models, const weft_compile_options *compile) {
    *networks = (wf_networks){
        device, *compile, .files = {models->detector, models->recognizer, models->classifier},
        .normalizations = {models->detector_input, [WF_CLASSIFIER] = models->classifier_input}};
    const weft_onnx_info *info = weft_onnx_describe(models->recognizer);
    if (info->output_count != 1 || !may_have_rank(info->outputs, roles[WF_RECOGNIZER].output_rank))
        return fail_role(WF_RECOGNIZER);
    const char *dictionary = models->dictionary
                                 ? models->dictionary
                                 : weft_onnx_metadata(models->recognizer, DICTIONARY_KEY);
    if (!dictionary)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the recognizer needs a dictionary: none was given, "
                                            "and its metadata has no \"" DICTIONARY_KEY "\"");
    WF_TRY(wf_dictionary_read(dictionary, &networks->arena, &networks->dictionary));
    for (wf_role role = 0; role < WF_ROLE_COUNT; role++) {
        if (!networks->files[role])
            continue;
        WF_TRY(check_file(networks, role));
        WF_TRY(weft_model_create(device, NULL, &networks->weights[role]));
    }
    networks->weights[WF_RECOGNIZER]->scratch = &networks->shared;
    return WEFT_OK;
}

/* Frees a network and all that are older. */
static void drop_from(wf_network **link) {
    while (*link) {
        wf_network *network = *link;
        *link = network->older;
        weft_program_destroy(network->program);
        free(network);
    }
}

void wf_networks_free(wf_networks *networks) {
    drop_from(&networks->newest);
    for (wf_role role = 0; role < WF_ROLE_COUNT; role++)
        weft_model_destroy(networks->weights[role]);
    wf_scratch_free(&networks->shared);
    wf_arena_free(&networks->arena);
}

int wf_networks_side(const wf_networks *networks, wf_role role, int axis, int usual) {
    const weft_shape *shape = &weft_onnx_describe(networks->files[role])->inputs->shape;
    int64_t side = shape->rank == INPUT_RANK ? shape->dims[axis] : -1;
    return side > 0 && side <= MOST_FIXED_SIDE ? (int)side : usual;
}

static weft_status check_output(const wf_networks *networks, wf_input_size size, weft_tensor y) {
    weft_shape shape = weft_shape_of(y);
    if (shape.rank != roles[size.role].output_rank || shape.dims[0] != size.batch ||
        weft_shape_count(shape) == 0 || weft_dtype_of(y) != WEFT_F32)
        return fail_role(size.role);
    if (size.role == WF_RECOGNIZER)
        return wf_dictionary_check(&networks->dictionary, weft_dim(y, -1));
    bool fits = size.role == WF_CLASSIFIER ? weft_dim(y, -1) == DIRECTIONS
                                           : shape.dims[1] == 1 && shape.dims[2] == size.height &&
                                                 shape.dims[3] == size.width;
    return fits ? WEFT_OK : fail_role(size.role);
}

static weft_tensor choose(weft_tensor probabilities) {
    weft_tensor choice[] = {weft_cast(weft_argmax(probabilities, -1, true), WEFT_F32),
                            weft_max(probabilities, WEFT_AXES(-1), true)};
    return weft_concat(choice, WF_COUNT(choice), -1);
}

/* From levels of -1 to 1, to what the model was trained on. */
static weft_tensor normalized(weft_tensor x, const weft_ocr_normalization *how) {
    float factors[CHANNELS], terms[CHANNELS];
    for (int i = 0; i < CHANNELS; i++) {
        factors[i] = (float)(0.5 / how->deviation[i]);
        terms[i] = (float)((0.5 - how->mean[i]) / how->deviation[i]);
    }
    weft_graph *graph = weft_graph_of(x);
    const weft_shape shape = WEFT_SHAPE(CHANNELS, 1, 1);
    x = weft_mul(how->red_first ? weft_flip(x, 1) : x,
                 weft_constant(graph, WEFT_F32, shape, factors));
    return weft_add(x, weft_constant(graph, WEFT_F32, shape, terms));
}

static weft_status trace(const wf_networks *networks, wf_input_size size, weft_graph *graph,
                         weft_tensor *output) {
    weft_shape shape = WEFT_SHAPE(size.batch, CHANNELS, size.height, size.width);
    weft_tensor x = weft_input(graph, INPUT, WEFT_F32, shape), y;
    if (wf_is_normalized(networks, size.role))
        x = normalized(x, &networks->normalizations[size.role]);
    WF_TRY(blame(size.role, weft_onnx_trace(networks->files[size.role], graph, &x, NULL, &y)));
    WF_TRY(check_output(networks, size, y));
    *output = weft_output(size.role == WF_DETECTOR ? y : choose(y), OUTPUT);
    return WEFT_OK;
}

static wf_network **find(wf_networks *networks, wf_input_size size) {
    wf_network **link = &networks->newest;
    while (*link && memcmp(&(*link)->size, &size, sizeof size) != 0)
        link = &(*link)->older;
    return link;
}

static weft_status make_plan(const wf_networks *networks, wf_input_size size, weft_plan **plan) {
    weft_graph *graph = weft_graph_create(networks->weights[size.role]);
    weft_tensor output;
    weft_status status = trace(networks, size, graph, &output);
    if (status == WEFT_OK)
        status = blame(size.role,
                       wf_plan_create(graph, &networks->device->target, &networks->compile, plan));
    weft_graph_destroy(graph);
    return status;
}

static weft_status compile_plans(weft_device *device, weft_plan *const *plans, int count,
                                 wf_arena *scratch) {
    WF_LIST(wf_shader) shaders = {0};
    for (int i = 0; i < count; i++)
        for (int step = 0; plans[i] && step < plans[i]->steps.count; step++)
            if (!WF_PUSH(scratch, &shaders, plans[i]->steps.items[step]->launch.shader))
                return wf_fail_memory();
    wf_pipeline **pipelines = WF_NEW(scratch, wf_pipeline *, shaders.count);
    if (!pipelines)
        return wf_fail_memory();
    WF_TRY(wf_device_pipelines(device, shaders.items, shaders.count, pipelines));
    wf_device_let_go(device, shaders.items, shaders.count); /* they stay in the device's cache */
    return WEFT_OK;
}

static bool is_new(wf_networks *networks, const wf_input_size *sizes, int index) {
    bool repeats = index > 0 && memcmp(&sizes[index], &sizes[index - 1], sizeof *sizes) == 0;
    return !repeats && !*find(networks, sizes[index]);
}

weft_status wf_networks_prepare(wf_networks *networks, const wf_input_size *sizes, int count) {
    int missing = 0;
    for (int i = 0; i < count; i++)
        missing += is_new(networks, sizes, i);
    if (missing < 2 || networks->device->target.is_host)
        return WEFT_OK;
    wf_arena scratch = {0};
    weft_plan **plans = WF_NEW(&scratch, weft_plan *, count);
    weft_status status = plans ? WEFT_OK : wf_fail_memory();
    for (int i = 0; i < count && status == WEFT_OK; i++)
        if (is_new(networks, sizes, i))
            status = make_plan(networks, sizes[i], &plans[i]);
    if (status == WEFT_OK)
        status = compile_plans(networks->device, plans, count, &scratch);
    for (int i = 0; plans && i < count; i++)
        weft_plan_destroy(plans[i]);
    wf_arena_free(&scratch);
    return status;
}

/* The kernels around a network use the program's own buffers. Binding one marks it as set. */
static weft_status share_port(weft_program *program, const char *name, weft_buffer **buffer) {
    *buffer = program->own[wf_program_find(program, name)];
    return weft_program_bind(program, name, *buffer, 0);
}

static weft_status compile(const wf_networks *networks, weft_graph *graph, wf_network *network) {
    wf_input_size size = network->size;
    weft_tensor output;
    WF_TRY(trace(networks, size, graph, &output));
    network->steps = size.role == WF_RECOGNIZER ? (int)weft_dim(output, 1) : 1;
    WF_TRY(blame(size.role, weft_program_create(graph, &networks->compile, &network->program)));
    WF_TRY(share_port(network->program, INPUT, &network->input));
    return share_port(network->program, OUTPUT, &network->output);
}

static weft_status create(const wf_networks *networks, wf_input_size size, wf_network **network) {
    *network = calloc(1, sizeof **network);
    if (!*network)
        return wf_fail_memory();
    (*network)->size = size;
    weft_graph *graph = weft_graph_create(networks->weights[size.role]);
    weft_status status = compile(networks, graph, *network);
    weft_graph_destroy(graph);
    if (status != WEFT_OK)
        drop_from(network);
    return status;
}

static int64_t own_bytes(const weft_program *program) {
    const weft_plan *plan = program->plan;
    return (int64_t)(weft_plan_memory(plan) - wf_scratch_saving(program->scratch, plan));
}

static void drop_surplus(wf_networks *networks) {
    const weft_device *device = networks->device;
    bool is_card = device->target.device_class == WF_CLASS_DISCRETE;
    int64_t room = wf_min(is_card ? KEPT_ON_A_CARD : KEPT_IN_SHARED_MEMORY,
                          (int64_t)(device->usage.budget / BUDGET_PARTS));
    int detectors = networks->newest->size.role == WF_DETECTOR;
    for (wf_network **link = &networks->newest->older; *link;) {
        wf_network *network = *link;
        if (network->size.role == WF_DETECTOR && ++detectors > MOST_KEPT_DETECTORS) {
            *link = network->older;
            network->older = NULL;
            drop_from(&network);
            continue;
        }
        wf_scratch_refresh(network->program); /* or it would hold buffers that were outgrown */
        room -= own_bytes(network->program);
        if (room < 0)
            drop_from(link);
        else
            link = &network->older;
    }
}

bool wf_networks_make_room(wf_networks *networks) {
    if (!networks->newest && networks->shared.buffers.count == 0)
        return false;
    drop_from(&networks->newest);
    wf_scratch_free(&networks->shared);
    networks->shared = (wf_scratch){0};
    return weft_device_wait(networks->device) == WEFT_OK; /* their memory comes free only then */
}

weft_status wf_networks_get(wf_networks *networks, wf_input_size size, wf_network **network) {
    wf_network **link = find(networks, size);
    *network = *link;
    if (*network) {
        *link = (*network)->older;
    } else {
        weft_status status = create(networks, size, network);
        if (status == WEFT_ERROR_MEMORY && wf_networks_make_room(networks))
            status = create(networks, size, network);
        WF_TRY(status);
    }
    (*network)->older = networks->newest;
    networks->newest = *network;
    drop_surplus(networks);
    return WEFT_OK;
}
