/* Ops that make constants, ranges and random numbers, and those that pass a value on. */
#include "onnx/call.h"

static weft_tensor identity(wf_call *call) {
    call->outputs[0] = call->inputs[0];
    return NULL;
}

static weft_tensor listed(wf_call *call, const wf_onnx_attribute *list, wf_onnx_code code,
                          bool is_scalar) {
    bool are_floats = code == WF_ONNX_F32;
    int given = are_floats ? list->floats.count : list->ints.count;
    int count = is_scalar ? 1 : given;
    double *values = WF_ROOM(call->tracer, double, count);
    for (int i = 0; i < count && i < given && values; i++)
        values[i] = are_floats ? list->floats.items[i] : (double)list->ints.items[i];
    return wf_call_give(call, 0,
                        wf_onnx_constant(call->tracer, call->node->name,
                                         are_floats ? WEFT_F32 : WEFT_I32,
                                         is_scalar ? WEFT_SCALAR : WEFT_SHAPE(count), values),
                        wf_onnx_type_of(code));
}

static weft_tensor constant(wf_call *call) {
    static const struct {
        const char *name;
        wf_onnx_code code;
        bool is_scalar;
    } forms[] = {{"value_float", WF_ONNX_F32, true},
                 {"value_floats", WF_ONNX_F32},
                 {"value_int", WF_ONNX_I64, true},
                 {"value_ints", WF_ONNX_I64}};
    const wf_onnx_attribute *value = wf_call_attribute(call, "value");
    if (value && value->tensor) {
        call->outputs[0] = wf_onnx_weight(call->tracer, value->tensor);
        return NULL;
    }
    for (size_t i = 0; i < WF_COUNT(forms); i++) {
        value = wf_call_attribute(call, forms[i].name);
        if (value)
            return listed(call, value, forms[i].code, forms[i].is_scalar);
    }
    return wf_mistake(call->graph, WEFT_ERROR_UNSUPPORTED,
                      "it has no numbers, and Weft does not support STRING");
}

static weft_tensor constant_of_shape(wf_call *call) {
    const wf_onnx_attribute *attribute = wf_call_attribute(call, "value");
    wf_onnx_value value = {weft_scalar(call->graph, 0), wf_onnx_type_of(WF_ONNX_F32)};
    if (attribute && attribute->tensor)
        value = wf_onnx_weight(call->tracer, attribute->tensor);
    weft_tensor scalar = weft_reshape(wf_onnx_resolve(call->tracer, &value), WEFT_SCALAR);
    return wf_call_give(call, 0, weft_broadcast(scalar, wf_call_shape(call, NULL, 0)), value.type);
}

static weft_tensor range(wf_call *call) {
    double start = wf_call_number(call, NULL, 0, 0), limit = wf_call_number(call, NULL, 1, 0);
    return weft_range(call->graph, wf_call_input(call, 0)->dtype, start, limit,
                      wf_call_number(call, NULL, 2, 1));
}

static weft_tensor eye_like(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    const wf_onnx_type *type = wf_call_element_type(call, "dtype", wf_call_type(call, 0));
    if (!wf_call_check_rank(call, "input", x, 2, 2))
        return NULL;
    weft_tensor diagonals =
        weft_sub(wf_axis_index(call->graph, x->shape, 1), wf_axis_index(call->graph, x->shape, 0));
    weft_tensor is_one = wf_is(diagonals, (double)wf_call_int(call, "k", 0));
    return wf_call_give(call, 0, weft_cast(is_one, wf_onnx_device_type(type)), type);
}

/* ---- Random numbers. No two runtimes draw the same, so a session must ask for Weft's. ---- */

static weft_tensor draw(const wf_call *call, weft_tensor numbers) {
    if (call->tracer->run && weft_model_seed(call->graph->model) == 0)
        return wf_mistake(call->graph, WEFT_ERROR_UNSUPPORTED,
                          "it draws random numbers, which differ from those of other runtimes; set "
                          "a seed to allow that");
    return numbers;
}

/* An op whose name ends in "Like" takes the shape and type of its input. */
static weft_tensor give_random(wf_call *call, weft_tensor (*source)(weft_graph *, weft_shape),
                               double scale, double offset) {
    weft_tensor like = wf_call_input(call, 0);
    const wf_onnx_type *type = wf_call_element_type(
        call, "dtype", like ? wf_call_type(call, 0) : wf_onnx_type_of(WF_ONNX_F32));
    weft_shape shape = like ? like->shape : wf_call_shape(call, "shape", WF_NO_INPUT);
    weft_tensor numbers = weft_mul_scalar(draw(call, source(call->graph, shape)), scale);
    return wf_call_give(call, 0, wf_onnx_cast(weft_add_scalar(numbers, offset), type, true), type);
}

static weft_tensor random_uniform(wf_call *call) {
    double low = wf_call_float(call, "low", 0);
    return give_random(call, weft_random_uniform, wf_call_float(call, "high", 1) - low, low);
}

static weft_tensor random_normal(wf_call *call) {
    return give_random(call, weft_random_normal, wf_call_float(call, "scale", 1),
                       wf_call_float(call, "mean", 0));
}

static weft_tensor bernoulli(wf_call *call) {
    weft_tensor chances = wf_call_input(call, 0);
    const wf_onnx_type *type = wf_call_element_type(call, "dtype", wf_call_type(call, 0));
    weft_tensor numbers = draw(call, weft_random_uniform(call->graph, chances->shape));
    return wf_call_give(call, 0, weft_cast(weft_less(numbers, chances), wf_onnx_device_type(type)),
                        type);
}

static weft_tensor multinomial(wf_call *call) {
    weft_tensor classes =
        weft_random_categorical(wf_call_input(call, 0), wf_call_int(call, "sample_size", 1));
    const wf_onnx_type *type = wf_call_element_type(call, "dtype", wf_onnx_type_of(WF_ONNX_I32));
    return wf_call_give(call, 0, wf_onnx_cast(draw(call, classes), type, true), type);
}

static weft_tensor dropout(wf_call *call) {
    enum {
        OPSET_OF_BOOL_MASK = 10 /* before it, the mask has the type of the data */
    };
    weft_tensor x = wf_call_input(call, 0);
    weft_tensor factors = weft_full_like(x, 1);
    double rate = wf_call_number(call, NULL, 2, 0) != 0 ? wf_call_number(call, NULL, 1, 0.5) : 0;
    if (rate != 0)
        factors = draw(call, weft_dropout(factors, rate));
    wf_call_give(call, 1, call->opset < OPSET_OF_BOOL_MASK ? factors : wf_above(factors, 0), NULL);
    return rate != 0 ? weft_mul(x, factors) : x;
}

const wf_onnx_op wf_onnx_source_ops[] = {
    {"Identity", 1, identity, WF_TAKES_ANY_VALUE},
    {"Constant", 0, constant},
    {"ConstantOfShape", 1, constant_of_shape},
    {"Range", 3, range},
    {"EyeLike", 1, eye_like},
    {"RandomUniform", 0, random_uniform},
    {"RandomUniformLike", 1, random_uniform},
    {"RandomNormal", 0, random_normal},
    {"RandomNormalLike", 1, random_normal},
    {"Bernoulli", 1, bernoulli},
    {"Multinomial", 1, multinomial},
    {"Dropout", 1, dropout},
    {0},
};
