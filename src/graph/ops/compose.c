#include "graph/ops/compose.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Such as "f32 or i32". */
static const char *names_of(weft_graph *graph, unsigned types) {
    const char *names = "";
    for (int dtype = 0; dtype < WF_DTYPE_COUNT; dtype++)
        if (types & WF_BIT(dtype))
            names = wf_format(&graph->arena, "%s%s%s", names, names[0] ? " or " : "",
                              weft_dtype_name((weft_dtype)dtype));
    return names;
}

bool wf_check_types(const char *op, const char *argument, weft_tensor x, unsigned types) {
    if (types & WF_BIT(x->dtype))
        return true;
    wf_mistake(x->graph, WEFT_ERROR_SHAPE, "%s: %s must be %s, not %s", op, argument,
               names_of(x->graph, types), weft_dtype_name(x->dtype));
    return false;
}

bool wf_check_dtype(const char *op, const char *argument, weft_tensor x, weft_dtype dtype) {
    return wf_check_types(op, argument, x, WF_BIT(dtype));
}

bool wf_check_domain(const char *op, const char *argument, weft_tensor x, unsigned types) {
    if (types & WF_BIT(x->dtype))
        return true;
    wf_mistake(x->graph, WEFT_ERROR_SHAPE, "%s: is not defined for %s; cast %s to %s", op,
               weft_dtype_name(x->dtype), argument, names_of(x->graph, types));
    return false;
}

bool wf_check_alike(const char *op, const char *arguments, weft_tensor a, weft_tensor b) {
    if (a->dtype == b->dtype)
        return true;
    wf_mistake(a->graph, WEFT_ERROR_SHAPE, "%s: the operands are %s %s and %s %s; cast %s", op,
               weft_dtype_name(a->dtype), wf_shape_text(&a->shape).text, weft_dtype_name(b->dtype),
               wf_shape_text(&b->shape).text, arguments);
    return false;
}

bool wf_check_count(weft_graph *graph, const char *op, const char *argument, int64_t count) {
    if (count >= 0 && count <= WF_MAX_ELEMENTS)
        return true;
    wf_mistake(graph, count < 0 ? WEFT_ERROR_ARGUMENT : WEFT_ERROR_LIMIT,
               "%s: %s must be from 0 to 2^31 - 1, not %" PRId64, op, argument, count);
    return false;
}

bool wf_check_broadcast(const char *op, const char *argument, weft_tensor x, weft_shape shape) {
    weft_shape joint;
    if (wf_shape_broadcast(&x->shape, &shape, &joint) && wf_shape_equal(&joint, &shape))
        return true;
    wf_mistake(x->graph, WEFT_ERROR_SHAPE, "%s: %s %s does not broadcast to %s", op, argument,
               wf_shape_text(&x->shape).text, wf_shape_text(&shape).text);
    return false;
}

bool wf_check_number(const char *op, const char *argument, weft_tensor x, double value) {
    if (x->dtype != WEFT_I32 || wf_dtype_round(WEFT_I32, value) == value)
        return true;
    wf_mistake(x->graph, WEFT_ERROR_ARGUMENT, "%s: %s %.17g is not an i32", op, argument, value);
    return false;
}

weft_tensor weft_broadcast(weft_tensor x, weft_shape shape) {
    WF_OPERANDS("broadcast", x);
    if (!wf_check_type_and_shape(x->graph, "broadcast", x->dtype, &shape))
        return &x->graph->failed;
    if (wf_shape_equal(&x->shape, &shape))
        return x;
    weft_shape joint;
    if (!wf_shape_broadcast(&x->shape, &shape, &joint) || !wf_shape_equal(&joint, &shape))
        return wf_mistake(x->graph, WEFT_ERROR_SHAPE, "broadcast: %s does not broadcast to %s",
                          wf_shape_text(&x->shape).text, wf_shape_text(&shape).text);
    return wf_add(x->graph,
                  &(wf_node){.op = WF_BROADCAST, .dtype = x->dtype, .shape = shape, .inputs = {x}});
}

bool wf_broadcast_pair(const char *op, const char *first_name, weft_tensor *first,
                       const char *second_name, weft_tensor *second) {
    weft_graph *graph = (*first)->graph;
    weft_shape shape;
    if (!wf_shape_broadcast(&(*first)->shape, &(*second)->shape, &shape)) {
        wf_mistake(graph, WEFT_ERROR_SHAPE, "%s: the shapes %s and %s do not broadcast (%s and %s)",
                   op, wf_shape_text(&(*first)->shape).text, wf_shape_text(&(*second)->shape).text,
                   first_name, second_name);
        return false;
    }
    if (!wf_check_type_and_shape(graph, op, (*first)->dtype, &shape))
        return false;
    *first = weft_broadcast(*first, shape);
    *second = weft_broadcast(*second, shape);
    return graph->status == WEFT_OK;
}

weft_tensor wf_blame(const char *op, weft_tensor result) {
    weft_graph *graph = result->graph;
    const char *cause = graph->status != WEFT_OK ? strchr(graph->message, ':') : NULL;
    if (cause) {
        char message[sizeof graph->message];
        snprintf(message, sizeof message, "%s%s", op, cause);
        memcpy(graph->message, message, sizeof message);
    }
    return result;
}

weft_tensor wf_with_slope(weft_tensor value, weft_tensor x, weft_tensor slope) {
    return wf_add(x->graph, &(wf_node){.op = WF_WITH_SLOPE, .inputs = {value, x, slope}});
}
