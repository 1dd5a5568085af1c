#include "graph/compose.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool wf_check_types(const char *op, const char *argument, weft_tensor x, unsigned types) {
    if (types & WF_BIT(x->dtype))
        return true;
    const char *allowed = "";
    for (int dtype = 0; dtype < WF_DTYPE_COUNT; dtype++)
        if (types & WF_BIT(dtype))
            allowed = wf_format(&x->graph->arena, "%s%s%s", allowed, allowed[0] ? " or " : "",
                                weft_dtype_name((weft_dtype)dtype));
    wf_mistake(x->graph, WEFT_ERROR_SHAPE, "%s: %s must be %s, not %s; use weft_cast", op, argument,
               allowed, weft_dtype_name(x->dtype));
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
    wf_mistake(x->graph, WEFT_ERROR_ARGUMENT, "%s: %s is %.17g, which is not an i32", op, argument,
               value);
    return false;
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
