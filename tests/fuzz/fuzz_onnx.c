/* Any bytes are opened, traced and planned with no device, or refused with a cause. A model is
 * traced as a session does it and, with its weights as parameters, as a caller's graph does. */
#include <string.h>

#include "base/checksum.h"
#include "fuzz.h"
#include "onnx/tracer.h"

enum {
    OPEN_SIZE = 2,
    DATA_BYTES = 4096,
    /* A trace starts with all but this much of its limits spent, so that no input takes long. */
    BYTES_LEFT = 1 << 20,
    STEPS_LEFT = 200
};

/* The values of each input, and each file of external data. */
static const uint8_t data[DATA_BYTES] = {1, [8] = 2, [16] = 3};

static weft_status open_external(const char *name, weft_bytes *bytes, void *user) {
    (void)user;
    REQUIRE(name[0] != '/' && strncmp(name, "../", 3) != 0 && !strstr(name, "/../"));
    *bytes = (weft_bytes){data, sizeof data};
    return WEFT_OK;
}

/* False if `data` is too short for it. */
static bool make_input(const weft_onnx_port *port, weft_stored_tensor *input) {
    *input = (weft_stored_tensor){port->name, port->dtype, port->shape, data};
    if (port->shape.rank < 0)
        input->shape = WEFT_SHAPE(OPEN_SIZE);
    for (int axis = 0; axis < port->shape.rank; axis++)
        if (port->shape.dims[axis] < 0)
            input->shape.dims[axis] = OPEN_SIZE;
    int64_t count = weft_shape_count(input->shape);
    input->size = count < 0 ? SIZE_MAX : wf_onnx_size(wf_onnx_type_named(port->dtype), count);
    return input->size <= sizeof data;
}

static void plan_outputs(wf_onnx_tracer *tracer, const wf_onnx_value *values, int count,
                         const weft_compile_options *options) {
    for (int id = 0; id < tracer->graph->nodes.count; id++) {
        wf_node *node = tracer->graph->nodes.items[id];
        if (node->op == WF_INPUT && !node->attributes.name)
            node->attributes.name = wf_format(&tracer->arena, "input %d", id);
    }
    for (int i = 0; i < count; i++)
        weft_output(values[i].tensor, wf_format(&tracer->arena, "output %d", i));
    for (int i = 0; i < tracer->checks.count; i++)
        weft_output(weft_any(tracer->checks.items[i].is_bad, WEFT_ALL_AXES, false),
                    wf_format(&tracer->arena, "check %d", i));
    weft_plan *plan;
    if (weft_plan_create(tracer->graph, NULL, options, &plan) != WEFT_OK)
        REQUIRE(!plan && weft_last_error()[0]);
    weft_plan_destroy(plan);
}

static void trace_and_plan(const weft_onnx *onnx, bool in_session, weft_compile_options options) {
    const weft_onnx_info *info = weft_onnx_describe(onnx);
    weft_model *model;
    REQUIRE(weft_model_create(NULL, &(weft_model_options){.seed = 1}, &model) == WEFT_OK);
    wf_onnx_tracer tracer = {weft_graph_create(model), .trainable = !in_session,
                             .bytes = WF_ONNX_MOST_GIB * WF_GIB - BYTES_LEFT,
                             .steps = WF_ONNX_MOST_STEPS - STEPS_LEFT};
    const int count = wf_onnx_count_inputs(info);
    weft_onnx_value *inputs = WF_NEW(&tracer.arena, weft_onnx_value, count);
    weft_tensor *tensors = WF_NEW(&tracer.arena, weft_tensor, count);
    /* A stage is cut out, and then fails for want of a device. */
    wf_onnx_stages stages = {model, options};
    wf_onnx_passes passes = {0};
    wf_onnx_run run = {inputs, count, .stages = &stages, .passes = &passes,
                       .decides = WF_NEW(&tracer.arena, bool, count)};
    REQUIRE(inputs && tensors && run.decides);
    for (int i = 0; i < info->input_count; i++)
        in_session = make_input(&info->inputs[i], &inputs[i].tensor) && in_session;
    for (int i = 0; i < info->input_count; i++) {
        const weft_stored_tensor *input = &inputs[i].tensor;
        const wf_onnx_place place = {in_session ? WF_ONNX_GIVEN : 0, i};
        tensors[i] = wf_onnx_add_held(
            &tracer, wf_onnx_device_type(wf_onnx_type_named(input->dtype)), input->shape, place);
    }
    tracer.run = in_session ? &run : NULL;
    const wf_onnx_value *values = wf_onnx_trace_model(&tracer, onnx, tensors);
    if (values)
        plan_outputs(&tracer, values, info->output_count, &options);
    else
        REQUIRE(weft_graph_status(tracer.graph) != WEFT_OK && weft_last_error()[0]);
    wf_onnx_free_passes(&stages, &passes);
    wf_arena_free(&stages.arena);
    weft_graph_destroy(tracer.graph);
    wf_arena_free(&tracer.arena);
    weft_model_destroy(model);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    weft_onnx *onnx;
    weft_set_last_error("");
    if (weft_onnx_open((weft_bytes){bytes, size}, &(weft_onnx_options){open_external}, &onnx) !=
        WEFT_OK) {
        REQUIRE(!onnx && weft_last_error()[0]);
        return 0;
    }
    const weft_onnx_info *info = weft_onnx_describe(onnx);
    for (int i = 0; i < info->weight_count; i++)
        wf_checksum(0, info->weights[i].data, info->weights[i].size);
    /* The file's size chooses among the ways. */
    const weft_compile_options options = {.fixed_sizes = size % 3 == 0,
                                          .no_fusion = size % 7 == 0,
                                          .precision = size % 5 == 0 ? WEFT_PRECISION_MIXED
                                                                     : WEFT_PRECISION_F32};
    if (!info->unsupported)
        trace_and_plan(onnx, size % 4 != 0, options);
    weft_onnx_close(onnx);
    return 0;
}
