/* A node's inputs, outputs and attributes. */
#include "onnx/call.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define GREATEST_INTEGER 0x1p31
#define OUTSIDE_AXIS "an index is outside its axis, which has %" PRId64 " places"

weft_tensor wf_call_input(const wf_call *call, int index) {
    return index >= 0 && index < call->input_count
               ? wf_onnx_resolve(call->tracer, &call->inputs[index])
               : NULL;
}

const wf_onnx_type *wf_call_type(const wf_call *call, int index) {
    const wf_onnx_value *input =
        index >= 0 && index < call->input_count ? &call->inputs[index] : NULL;
    return input && (input->tensor || input->weight || input->is_sequence) ? input->type : NULL;
}

weft_shape wf_call_input_shape(const wf_call *call, int index) {
    const wf_onnx_value *input = &call->inputs[index];
    return input->tensor ? input->tensor->shape : input->weight->stored.shape;
}

const wf_onnx_tensor *wf_call_weight(const wf_call *call, int index) {
    return index >= 0 && index < call->input_count ? call->inputs[index].weight : NULL;
}

weft_tensor *wf_call_tensors(const wf_call *call) {
    weft_tensor *tensors = WF_ROOM(call->tracer, weft_tensor, call->input_count);
    for (int i = 0; i < call->input_count && tensors; i++)
        tensors[i] = wf_call_input(call, i);
    return tensors;
}

bool wf_call_wants(const wf_call *call, int output) {
    return output < call->output_count && call->node->outputs.items[output].slot != WF_NO_SLOT;
}

weft_tensor wf_call_give(wf_call *call, int output, weft_tensor x, const wf_onnx_type *type) {
    if (output < call->output_count)
        call->outputs[output] = (wf_onnx_value){x, type};
    return x;
}

weft_tensor wf_call_give_indices(wf_call *call, int output, weft_tensor x) {
    return wf_call_give(call, output, x, wf_onnx_type_of(WF_ONNX_I64));
}

/* ---- Attributes ---- */

const wf_onnx_attribute *wf_onnx_find_attribute(const wf_onnx_attributes *attributes,
                                                const char *name) {
    for (int i = 0; i < attributes->count && name; i++)
        if (strcmp(attributes->items[i]->name, name) == 0)
            return attributes->items[i];
    return NULL;
}

const wf_onnx_attribute *wf_call_attribute(const wf_call *call, const char *name) {
    const wf_onnx_attribute *own = wf_onnx_find_attribute(&call->node->attributes, name);
    const wf_onnx_frame *frame = call->frame;
    if (!own || !own->reference[0] || !frame->caller)
        return own;
    const wf_onnx_attribute *passed = wf_call_attribute(frame->caller, own->reference);
    passed = passed ? passed : wf_onnx_find_attribute(&frame->body->defaults, own->reference);
    if (!passed || !passed->graph)
        return passed;
    wf_mistake(call->graph, WEFT_ERROR_UNSUPPORTED,
               "Weft does not support a graph as an argument of a function");
    return NULL;
}

static int64_t cut_off(double value) {
    return (int64_t)fmin(fmax(value, -GREATEST_INTEGER), GREATEST_INTEGER);
}

/* A writer may leave out a number that is 0. */
static double number_of(const wf_onnx_attribute *attribute) {
    if (attribute->ints.count > 0)
        return (double)attribute->ints.items[0];
    return attribute->floats.count > 0 ? attribute->floats.items[0] : 0;
}

int64_t wf_call_int(const wf_call *call, const char *name, int64_t otherwise) {
    return wf_call_integer(call, name, WF_NO_INPUT, otherwise);
}

double wf_call_float(const wf_call *call, const char *name, double otherwise) {
    return wf_call_number(call, name, WF_NO_INPUT, otherwise);
}

const char *wf_call_text(const wf_call *call, const char *name, const char *otherwise) {
    const wf_onnx_attribute *attribute = wf_call_attribute(call, name);
    return attribute && attribute->texts.count > 0 ? attribute->texts.items[0] : otherwise;
}

int wf_onnx_place_among(const char *words, const char *text) {
    for (int index = 0; *words; index++) {
        size_t length = strcspn(words, " ");
        if (strlen(text) == length && strncmp(text, words, length) == 0)
            return index;
        words += length + (words[length] == ' ');
    }
    return -1;
}

int wf_call_choice(const wf_call *call, const char *name, const char *choices) {
    const char *text = wf_call_text(call, name, "");
    int place = wf_onnx_place_among(choices, text);
    if (place >= 0)
        return place;
    if (text[0])
        wf_mistake(call->graph, WEFT_ERROR_UNSUPPORTED, "%s is \"%s\", and Weft supports only: %s",
                   name, text, choices);
    return 0;
}

const wf_onnx_type *wf_call_element_type(const wf_call *call, const char *name,
                                         const wf_onnx_type *otherwise) {
    int64_t code = wf_call_int(call, name, 0);
    const wf_onnx_type *type = code == 0 ? otherwise : wf_onnx_type_of(code);
    if (!type)
        wf_call_fail(call, "%s is %" PRId64 ", which is no known type", name, code);
    else if (type->kind == WF_STORED_OPAQUE)
        wf_mistake(call->graph, WEFT_ERROR_UNSUPPORTED,
                   "Weft does not support %s as the type of a tensor", type->name);
    return type && wf_call_is_good(call) ? type : wf_onnx_type_of(WF_ONNX_F32);
}

/* ---- Attributes or inputs ---- */

wf_list wf_call_list(const wf_call *call, const char *name, int input) {
    const wf_onnx_attribute *attribute = wf_call_attribute(call, name);
    weft_tensor x = wf_call_input(call, input);
    if (!attribute && !x)
        return (wf_list){0};
    const double *values = attribute ? NULL : wf_onnx_values(call->tracer, x);
    int count = attribute ? attribute->ints.count : values ? (int)x->count : 0;
    int64_t *items = WF_ROOM(call->tracer, int64_t, count);
    for (int i = 0; i < count && items; i++)
        items[i] = cut_off(attribute ? (double)attribute->ints.items[i] : values[i]);
    return (wf_list){items, items ? count : 0, true};
}

weft_shape wf_call_shape(const wf_call *call, const char *name, int input) {
    wf_list list = wf_call_list(call, name, input);
    if (list.count > WEFT_MAX_RANK)
        wf_mistake(call->graph, WEFT_ERROR_LIMIT, "a list of %d is past the limit of %d axes",
                   list.count, WEFT_MAX_RANK);
    weft_shape shape = {0};
    for (int i = 0; i < list.count && list.count <= WEFT_MAX_RANK; i++)
        shape = wf_shape_append(shape, list.items[i]);
    return shape;
}

double wf_call_number(const wf_call *call, const char *name, int input, double otherwise) {
    const wf_onnx_attribute *attribute = wf_call_attribute(call, name);
    weft_tensor x = wf_call_input(call, input);
    if (attribute || !x)
        return attribute ? number_of(attribute) : otherwise;
    if (x->count != 1)
        wf_call_fail(call, "input %d must be one number, not %s", input,
                     wf_shape_text(&x->shape).text);
    const double *values = wf_onnx_values(call->tracer, x);
    return values ? values[0] : otherwise;
}

int64_t wf_call_integer(const wf_call *call, const char *name, int input, int64_t otherwise) {
    return cut_off(wf_call_number(call, name, input, (double)otherwise));
}

weft_axes wf_call_axes(const wf_call *call, const char *name, int input, int rank) {
    weft_axes axes = wf_call_shape(call, name, input);
    unsigned seen = 0;
    for (int i = 0; i < axes.rank; i++) {
        axes.dims[i] = wf_call_axis(call, axes.dims[i], rank);
        if (seen & WF_BIT(axes.dims[i]))
            wf_call_fail(call, "axis %" PRId64 " is named twice", axes.dims[i]);
        seen |= WF_BIT(axes.dims[i]);
    }
    return wf_call_is_good(call) ? axes : WEFT_SCALAR;
}

weft_axes wf_call_axes_or_all(const wf_call *call, const char *name, int input, int rank) {
    weft_axes axes = wf_call_axes(call, name, input, rank);
    return axes.rank > 0 ? axes : wf_onnx_axes_between(0, rank);
}

/* ---- Checks ---- */

int wf_call_axis(const wf_call *call, int64_t axis, int rank) {
    if (rank > WEFT_MAX_RANK)
        wf_mistake(call->graph, WEFT_ERROR_LIMIT, "%d axes are past the limit of %d", rank,
                   WEFT_MAX_RANK);
    if (axis < -rank || axis >= rank)
        wf_call_fail(call, "there is no axis %" PRId64 " among %d", axis, rank);
    return wf_call_is_good(call) ? (int)(axis < 0 ? axis + rank : axis) : 0;
}

bool wf_call_check_rank(const wf_call *call, const char *name, weft_tensor x, int least, int most) {
    if (x->shape.rank < least || x->shape.rank > most)
        wf_call_fail(call, "%s is %s, but must have %s %d axes", name,
                     wf_shape_text(&x->shape).text,
                     least == most           ? "just"
                     : x->shape.rank < least ? "at least"
                                             : "at most",
                     x->shape.rank < least ? least : most);
    return wf_call_is_good(call);
}

bool wf_call_check_shape(const wf_call *call, const char *name, int input, weft_shape shape) {
    const weft_shape given = wf_call_type(call, input) ? wf_call_input_shape(call, input) : shape;
    if (!wf_shape_equal(&given, &shape))
        wf_call_fail(call, "%s is %s, but must be %s", name, wf_shape_text(&given).text,
                     wf_shape_text(&shape).text);
    return wf_call_is_good(call);
}

void wf_call_refuse_input(const wf_call *call, const char *name, int input) {
    if (wf_call_type(call, input))
        wf_mistake(call->graph, WEFT_ERROR_UNSUPPORTED, "Weft does not support the input %s", name);
}

void wf_call_refuse_attribute(const wf_call *call, const char *name) {
    if (wf_call_float(call, name, 0) != 0)
        wf_mistake(call->graph, WEFT_ERROR_UNSUPPORTED, "Weft supports the attribute %s only as 0",
                   name);
}

weft_tensor wf_call_guard(const wf_call *call, weft_tensor x, weft_tensor is_bad,
                          const char *what) {
    wf_onnx_tracer *tracer = call->tracer;
    const char *message = wf_format(&tracer->arena, "node \"%.200s\" (%s): %s", call->node->name,
                                    call->node->op_name, what);
    if (!WF_PUSH(&tracer->arena, &tracer->checks, (wf_onnx_check){x, is_bad, message}))
        return wf_out_of_memory(call->graph);
    return x;
}

static weft_tensor known_indices(const wf_call *call, weft_shape shape, const double *given,
                                 int64_t size) {
    const int64_t count = weft_shape_count(shape);
    double *counted = WF_ROOM(call->tracer, double, count);
    for (int64_t i = 0; i < count && counted; i++) {
        counted[i] = given[i] < 0 ? given[i] + (double)size : given[i];
        if (counted[i] < 0 || counted[i] >= (double)size)
            return wf_call_fail(call, OUTSIDE_AXIS, size);
    }
    return wf_onnx_constant(call->tracer, "indices", WEFT_I32, shape, counted);
}

weft_tensor wf_call_indices(const wf_call *call, weft_tensor indices, int64_t size) {
    WF_OPERAND("indices", indices, WF_INTEGERS);
    const double *values =
        wf_onnx_is_constant(indices) ? wf_onnx_evaluate(call->tracer, indices) : NULL;
    if (values)
        return known_indices(call, indices->shape, values, size);
    weft_tensor counted =
        weft_where(wf_below(indices, 0), weft_add_scalar(indices, (double)size), indices);
    return wf_call_guard(call, counted,
                         weft_logical_or(wf_below(counted, 0), wf_above(counted, (double)size - 1)),
                         wf_format(&call->tracer->arena, OUTSIDE_AXIS, size));
}

const wf_onnx_op *wf_onnx_find_op(const wf_onnx_op *const *tables, const char *name) {
    for (; *tables; tables++)
        for (const wf_onnx_op *op = *tables; op->name; op++)
            if (strcmp(op->name, name) == 0)
                return op;
    return NULL;
}

weft_tensor wf_call_constant(const wf_call *call, const int64_t *values, weft_shape shape) {
    int64_t count = weft_shape_count(shape);
    double *exact = WF_ROOM(call->tracer, double, count);
    for (int64_t i = 0; i < count && exact; i++)
        exact[i] = (double)values[i];
    return wf_onnx_constant(call->tracer, call->node->name, WEFT_I32, shape, exact);
}
