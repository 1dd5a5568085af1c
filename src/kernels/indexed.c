/* Gather and place: the elementwise ops that read an input at a place of their own choosing. */
#include <stdlib.h>

#include "kernels/elementwise.h"
#include "kernels/indexed.wgsl.h"

static const char *size_named(wf_kernel *kernel, const char *owner, const char *what,
                              int64_t value) {
    return wf_size_u32(kernel, wf_string(kernel, "%s_%s", owner, what), value);
}

/* Defines $locate, which cuts `index` into outer, slot and inner. */
static void define_locate(wf_kernel *kernel, const char *name, const wf_node *node) {
    const char *slots = size_named(kernel, name, "slots", node->shape.dims[1]);
    const char *inner =
        node->shape.dims[2] > 1 ? size_named(kernel, name, "inner", node->shape.dims[2]) : "1";
    wf_define(kernel, "locate",
              "let outer = index / %s / %s;\n"
              "let slot = index / %s %% %s;\n"
              "let inner = index %% %s;",
              inner, slots, inner, slots, inner);
}

static void define_steps(wf_kernel *kernel, const char *name, const wf_attributes *place) {
    const char *start = size_named(kernel, name, "start", place->start);
    /* A slot on the wrong side of the start wraps around to a distance that is too far. */
    if (place->step > 0)
        wf_define(kernel, "distance", "slot - %s", start);
    else
        wf_define(kernel, "distance", "%s - slot", start);
    if (llabs(place->step) == 1) {
        wf_define(kernel, "steps", "distance");
        wf_define(kernel, "between", "%s", "");
        return;
    }
    const char *step = size_named(kernel, name, "step", llabs(place->step));
    wf_define(kernel, "steps", "distance / %s", step);
    wf_define(kernel, "between", " || distance %% %s != 0", step);
}

/* The axis along which a vector's lanes stay together in the source, or -1. */
static int lane_axis_of(const wf_node *node, const wf_node *source) {
    if (node->shape.dims[2] % WF_VECTOR == 0)
        return 2;
    bool whole_vectors = node->op == WF_PLACE && node->shape.dims[2] == 1 &&
                         node->attributes.step == 1 && node->attributes.start % WF_VECTOR == 0 &&
                         node->shape.dims[1] % WF_VECTOR == 0 &&
                         source->shape.dims[1] % WF_VECTOR == 0;
    return whole_vectors ? 1 : -1;
}

/* Declares the op's function, and gives its name. */
static const char *declare(wf_kernel *kernel, const wf_node *node, const wf_node *source, int width,
                           int lane_axis) {
    wf_operand from = wf_node_operand(kernel, source);
    const char *name = wf_string(kernel, "%s_%s", wf_ops[node->op].name, from.name);
    wf_position position = {source->shape, {"outer", "row", "inner"}, width, lane_axis};
    wf_define(kernel, "read", "%s", wf_read(kernel, &from, &position));
    wf_define(kernel, "rows", "%s", size_named(kernel, name, "rows", source->shape.dims[1]));
    define_locate(kernel, name, node);
    if (node->op == WF_GATHER) {
        wf_position slot = {node->inputs[1]->shape, {"slot"}, 1};
        wf_define(kernel, "choice", "%s", wf_read_node(kernel, node->inputs[1], slot));
    } else {
        define_steps(kernel, name, &node->attributes);
    }
    wf_define(kernel, "name", "%s", name);
    wf_define(kernel, "T", "%s", wf_value_type(node->dtype, width));
    wf_declare_once(kernel, node->op == WF_GATHER ? gather_wgsl : place_wgsl);
    return name;
}

const char *wf_indexed(wf_kernel *kernel, const wf_node *node, int width, const char *index,
                       const char *base) {
    bool places = node->op == WF_PLACE;
    const wf_node *source = node->inputs[places ? 1 : 0];
    int lane_axis = width > 1 ? lane_axis_of(node, source) : 0;
    if (lane_axis >= 0)
        return wf_string(kernel, "%s(%s%s%s)", declare(kernel, node, source, width, lane_axis),
                         index, places ? ", " : "", places ? base : "");
    const char *name = declare(kernel, node, source, 1, 0);
    const char *lanes = "";
    for (int lane = 0; lane < WF_VECTOR; lane++)
        lanes = wf_string(kernel, "%s%s%s(%s + %d%s)", lanes, lane > 0 ? ", " : "", name, index,
                          lane, places ? wf_string(kernel, ", %s[%d]", base, lane) : "");
    return wf_string(kernel, "%s(%s)", wf_value_type(node->dtype, width), lanes);
}
