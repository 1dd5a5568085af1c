/* The tensors of the file as constants and variables. Large ones of 16 bits or fewer keep their
 * size, in a storage type that holds exactly their values. */
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "graph/model.h"
#include "onnx/tracer.h"
#include "storage/affine.h"
#include "storage/floats.h"

enum {
    LARGE = 4096 /* elements; a smaller weight is plain, so that the compiler can fold it */
};

static weft_tensor fail_with_last_error(weft_graph *graph, weft_status status) {
    return wf_mistake(graph, status, "%s", weft_last_error());
}

static const char *whole_name(wf_onnx_tracer *tracer, const char *name) {
    const weft_graph *graph = tracer->graph;
    if (graph->scopes.count == 0)
        return name;
    return wf_format(&tracer->arena, "%s%s", graph->scopes.items[graph->scopes.count - 1], name);
}

/* The data of a variable that the model has already is not read. */
static bool is_declared(wf_onnx_tracer *tracer, const char *name) {
    return !tracer->graph->model || weft_model_find(tracer->graph->model, whole_name(tracer, name));
}

/* The room for the bytes of a new frozen variable, or NULL. */
static uint8_t *add_stored(wf_onnx_tracer *tracer, const char *name, weft_shape shape,
                           weft_storage_type type) {
    const weft_variable info = {whole_name(tracer, name), WEFT_ROLE_FROZEN, WEFT_F32, shape, type};
    uint8_t *bytes = tracer->arena.failed ? NULL : wf_model_add_stored(tracer->graph->model, &info);
    if (!bytes)
        wf_out_of_memory(tracer->graph);
    return bytes;
}

/* ---- Quantized weights ---- */

/* A weight on its way into blocks. Its zero points are moved as its levels are. */
typedef struct packer {
    const wf_onnx_quantized *weight;
    double *scales, *zeros;
    int64_t scale_count, zero_count;
    int shift; /* from a level of the file to that of a block */
    weft_storage_type type;
} packer;

/* NULL with no memory. */
static double *numbers_of(const wf_onnx_tensor *tensor, int bits, double otherwise,
                          int64_t *count) {
    weft_stored_tensor stored = {"", "F64", WEFT_SCALAR, &otherwise, sizeof otherwise};
    stored = tensor ? tensor->stored : stored;
    *count = weft_shape_count(stored.shape);
    if (tensor && tensor->type->kind != WF_STORED_FLOAT && bits < tensor->type->bits) {
        *count *= CHAR_BIT / bits;
        stored.dtype = bits == 2 ? "U2" : "U4";
        stored.shape = WEFT_SHAPE(*count);
    }
    double *values = calloc((size_t)*count, sizeof *values);
    if (values && wf_onnx_to_doubles(&stored, values) == WEFT_OK)
        return values;
    free(values);
    return NULL;
}

/* The smallest type that is exact, or the plain one if there is none. */
static weft_storage_type choose_type(const packer *self) {
    bool has_bytes = self->weight->bits == CHAR_BIT, is_centred = true, has_halves = true;
    for (int64_t i = 0; i < self->zero_count; i++) {
        double zero = self->zeros[i] + self->shift;
        if (zero != rint(zero) || fabs(zero) > UINT8_MAX)
            return WEFT_STORAGE_PLAIN;
        is_centred &= zero == (has_bytes ? 0 : WF_MIDDLE_OF_4_BITS);
    }
    for (int64_t i = 0; i < self->scale_count && has_halves; i++)
        has_halves = wf_from_f16(wf_to_f16((float)self->scales[i])) == self->scales[i];
    if (has_bytes)
        return is_centred && has_halves ? WEFT_STORAGE_Q8_0 : WEFT_STORAGE_INT8_ZP;
    if (!is_centred)
        return WEFT_STORAGE_INT4_ZP;
    return has_halves ? WEFT_STORAGE_Q4_0 : WEFT_STORAGE_INT4;
}

/* The block that starts at [outer, first, inner]. */
static wf_affine_block block_at(const packer *self, int64_t outer, int64_t first, int64_t inner) {
    const wf_onnx_quantized *weight = self->weight;
    const int64_t length = weight->shape.dims[1], stride = weight->shape.dims[2];
    const int64_t own = first / weight->block, blocks = wf_ceil_div(length, weight->block);
    int64_t scale = (outer * blocks + own) * stride + inner;
    int64_t zero = (outer * weight->zeros_in_row + own) * stride + inner;
    wf_affine_block block = {(float)self->scales[self->scale_count > 1 ? scale : 0],
                             (int)self->zeros[self->zero_count > 1 ? zero : 0] + self->shift};
    const uint8_t *bytes = weight->levels->stored.data;
    const int mask = (1 << weight->bits) - 1;
    const int sign = weight->levels->type->kind == WF_STORED_SIGNED ? (mask + 1) / 2 : 0;
    const int count = (int)wf_min(WF_AFFINE_VALUES, length - first);
    uint64_t bit = (uint64_t)(((outer * length + first) * stride + inner) * weight->bits);
    for (int i = 0; i < count; i++, bit += (uint64_t)(stride * weight->bits)) {
        int code = bytes[bit / CHAR_BIT] >> bit % CHAR_BIT & mask;
        block.levels[i] = (int8_t)((code ^ sign) - sign + self->shift);
    }
    return block;
}

static void fill_blocks(const packer *self, uint8_t *bytes) {
    const int64_t *dims = self->weight->shape.dims;
    for (int64_t row = 0; row < dims[0] * dims[2]; row++) {
        for (int64_t first = 0; first < dims[1]; first += WF_AFFINE_VALUES) {
            const wf_affine_block block = block_at(self, row / dims[2], first, row % dims[2]);
            wf_write_affine_block(self->type, &block, bytes);
            bytes += wf_storage_types[self->type].block_bytes;
        }
    }
}

/* False if no variable was added. */
static bool add_packed(wf_onnx_tracer *tracer, const wf_onnx_quantized *weight, const char *name,
                       weft_shape shape) {
    packer self = {weight};
    self.scales = numbers_of(weight->scales, weight->bits, 1, &self.scale_count);
    self.zeros = numbers_of(weight->zeros, weight->bits, weight->zero, &self.zero_count);
    int middle = weight->levels->type->kind == WF_STORED_SIGNED ? 0 : 1 << (weight->bits - 1);
    self.shift = (weight->bits == CHAR_BIT ? 0 : WF_MIDDLE_OF_4_BITS) - middle;
    if (self.scales && self.zeros)
        self.type = choose_type(&self);
    else
        wf_out_of_memory(tracer->graph);
    uint8_t *bytes = self.type ? add_stored(tracer, name, shape, self.type) : NULL;
    if (bytes)
        fill_blocks(&self, bytes);
    free(self.scales);
    free(self.zeros);
    return bytes;
}

/* Ops that read a weight alike share its variable, as a tied embedding and head do. */
static const char *name_of(wf_onnx_tracer *tracer, const wf_onnx_quantized *weight) {
    const int64_t *dims = weight->shape.dims;
    const int64_t sizes[] = {dims[0],       dims[1],      dims[2],
                             weight->block, weight->bits, (int64_t)weight->zero};
    uint64_t hash = wf_hash(WF_HASH_START, sizes, sizeof sizes);
    const wf_onnx_tensor *others[] = {weight->scales, weight->zeros};
    for (size_t i = 0; i < WF_COUNT(others); i++) {
        const char *name = others[i] ? others[i]->stored.name : "";
        hash = wf_hash(hash, name, strlen(name) + 1);
    }
    return wf_format(&tracer->arena, "%s#q%" PRIx64, weight->levels->stored.name, hash);
}

weft_tensor wf_onnx_pack(wf_onnx_tracer *tracer, const wf_onnx_quantized *weight) {
    WF_GOOD_GRAPH(tracer->graph);
    const int64_t *dims = weight->shape.dims;
    const weft_shape rows = WEFT_SHAPE(dims[0] * dims[2], wf_round_up(dims[1], WF_AFFINE_VALUES));
    if (dims[1] < WF_AFFINE_VALUES || weft_shape_count(rows) <= 0 ||
        (weight->block < dims[1] && weight->block % WF_AFFINE_VALUES != 0))
        return NULL;
    const char *name = name_of(tracer, weight);
    if (!is_declared(tracer, name) && !add_packed(tracer, weight, name, rows))
        return NULL;
    weft_tensor x = weft_frozen(tracer->graph, name, WEFT_F32, rows, weight->levels->stored.data);
    x = weft_reshape(weft_slice(x, 1, 0, dims[1], 1), WEFT_SHAPE(dims[0], dims[2], dims[1]));
    return weft_transpose(x, 1, 2);
}

bool wf_onnx_is_narrow(const wf_onnx_tensor *weight) {
    return weight && wf_onnx_device_type(weight->type) == WEFT_I32 &&
           weight->type->bits <= CHAR_BIT && weft_shape_count(weight->stored.shape) >= LARGE;
}

weft_tensor wf_onnx_levels(wf_onnx_tracer *tracer, const wf_onnx_tensor *weight, double *offset) {
    const weft_shape *shape = &weight->stored.shape;
    const int64_t rows = shape->rank > 1 ? shape->dims[0] : 1;
    const int64_t length = weft_shape_count(*shape) / rows;
    const int bits = weight->type->bits;
    *offset = weight->type->kind == WF_STORED_SIGNED ? 0 : 1 << (bits - 1);
    weft_tensor x =
        wf_onnx_pack(tracer, &(wf_onnx_quantized){weight, .shape = WEFT_SHAPE(rows, length, 1),
                                                  .block = length, .bits = bits, .zero = *offset});
    return x ? weft_reshape(x, *shape) : NULL;
}

/* ---- All others ---- */

static weft_tensor as_constant(wf_onnx_tracer *tracer, const wf_onnx_tensor *tensor) {
    const weft_stored_tensor *stored = &tensor->stored;
    double *values = WF_ROOM(tracer, double, weft_shape_count(stored->shape));
    weft_status status = values ? wf_onnx_to_doubles(stored, values) : WEFT_OK;
    if (status != WEFT_OK)
        return fail_with_last_error(tracer->graph, status);
    if (tensor->type == wf_onnx_type_of(WF_ONNX_F64))
        return wf_onnx_double_constant(tracer, stored->name, stored->shape, values);
    return wf_onnx_constant(tracer, stored->name, wf_onnx_device_type(tensor->type), stored->shape,
                            values);
}

static weft_tensor as_variable(wf_onnx_tracer *tracer, const wf_onnx_tensor *tensor,
                               bool is_trained) {
    const weft_stored_tensor *stored = &tensor->stored;
    weft_dtype dtype = wf_onnx_device_type(tensor->type);
    const void *data = stored->data;
    void *converted = NULL;
    if (tensor->type != wf_onnx_type_of(WF_ONNX_F32) && !is_declared(tracer, stored->name)) {
        data = converted = calloc((size_t)weft_shape_count(stored->shape), weft_dtype_size(dtype));
        weft_status status = converted ? wf_onnx_to_device(stored, converted) : wf_fail_memory();
        if (status != WEFT_OK)
            fail_with_last_error(tracer->graph, status);
    }
    weft_tensor variable =
        is_trained ? weft_parameter(tracer->graph, stored->name, stored->shape,
                                    &(weft_init){WEFT_INIT_VALUES, .data = data})
                   : weft_frozen(tracer->graph, stored->name, dtype, stored->shape, data);
    free(converted);
    return variable;
}

static weft_tensor as_frozen(wf_onnx_tracer *tracer, const wf_onnx_tensor *tensor) {
    WF_GOOD_GRAPH(tracer->graph);
    const weft_stored_tensor *stored = &tensor->stored;
    double offset = 0;
    weft_tensor levels = wf_onnx_is_narrow(tensor) ? wf_onnx_levels(tracer, tensor, &offset) : NULL;
    if (levels)
        return weft_cast(weft_add_scalar(levels, offset), WEFT_I32);
    weft_storage_type type;
    if (weft_shape_count(stored->shape) >= LARGE && wf_storage_named(stored->dtype, &type) &&
        type != WEFT_STORAGE_PLAIN && !is_declared(tracer, stored->name)) {
        uint8_t *bytes = add_stored(tracer, stored->name, stored->shape, type);
        if (bytes)
            memcpy(bytes, stored->data, stored->size);
    }
    return as_variable(tracer, tensor, false);
}

wf_onnx_value wf_onnx_weight(wf_onnx_tracer *tracer, const wf_onnx_tensor *tensor) {
    int64_t count = weft_shape_count(tensor->stored.shape);
    bool is_float = tensor->type->kind == WF_STORED_FLOAT;
    /* A single number is an exponent or an epsilon, unless it looks like a layer's one bias. */
    bool is_bias = count == 1 && tensor->stored.shape.rank > 0 && tensor->slot != WF_NO_SLOT;
    if (tracer->trainable && is_float && (count > 1 || is_bias))
        return (wf_onnx_value){as_variable(tracer, tensor, true), tensor->type};
    bool is_constant =
        tensor->type == wf_onnx_type_of(WF_ONNX_F64) || count <= (is_float ? 1 : WF_ONNX_SMALL);
    return (wf_onnx_value){is_constant ? as_constant(tracer, tensor) : NULL, tensor->type,
                           .weight = tensor};
}

weft_tensor wf_onnx_resolve(wf_onnx_tracer *tracer, wf_onnx_value *value) {
    if (!value->tensor && value->weight)
        value->tensor = as_frozen(tracer, value->weight);
    return value->tensor;
}
