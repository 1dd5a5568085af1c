/* ONNX Runtime's ops on weights that are quantized in blocks, with several levels in a byte. */
#include <inttypes.h>
#include <limits.h>

#include "onnx/ops/quantize.h"

enum {
    LEAST_BLOCK = 16,
    DEFAULT_BITS = 4,
    DEFAULT_BLOCK = 128
};

static bool is_packed(const wf_call *call, int input, int bits) {
    const wf_onnx_type *type = wf_call_type(call, input);
    return type && type->kind != WF_STORED_FLOAT && bits < type->bits;
}

/* The bytes of an input as the levels in them, the lowest bits first. */
static weft_tensor unpacked(const wf_call *call, int input, int bits) {
    weft_tensor x = wf_call_input(call, input);
    if (is_packed(call, input, bits)) {
        weft_tensor shifts = weft_mul_scalar(weft_arange(call->graph, CHAR_BIT / bits), bits);
        x = weft_shift_right(weft_reshape(x, WEFT_SHAPE(x->count, 1)), shifts);
        x = weft_bitwise_and(x, weft_full_like(x, (1 << bits) - 1));
    }
    return weft_cast(x, WEFT_F32);
}

static void check_count(const wf_call *call, const char *name, int input, int bits, int64_t count) {
    if (!wf_call_type(call, input))
        return;
    const weft_shape shape = wf_call_input_shape(call, input);
    if (weft_shape_count(shape) * (is_packed(call, input, bits) ? CHAR_BIT / bits : 1) != count)
        wf_call_fail(call, "%s is %s, but must hold %" PRId64 " numbers", name,
                     wf_shape_text(&shape).text, count);
}

/* The weight as f32 of `weight.shape`, for which the caller has filled in all but the tensors. */
static weft_tensor dequantized(const wf_call *call, wf_quantized_input from,
                               wf_onnx_quantized weight) {
    const int64_t *dims = weight.shape.dims, blocks = wf_ceil_div(dims[1], weight.block);
    const wf_onnx_type *zero_type = wf_call_type(call, from.zero);
    if (wf_call_type(call, from.scale)->kind != WF_STORED_FLOAT)
        return wf_call_fail(call, "the scales must be floats");
    if (zero_type && zero_type->kind != WF_STORED_FLOAT &&
        zero_type != wf_call_type(call, from.levels))
        return wf_call_fail(call, "the zero points must be floats, or have the weight's type");
    if (weft_shape_count(weight.shape) < 0)
        return wf_call_fail(call, "a weight cannot be %s", wf_shape_text(&weight.shape).text);
    weight.zeros_in_row =
        wf_round_up(blocks, is_packed(call, from.zero, weight.bits) ? CHAR_BIT / weight.bits : 1);
    const weft_shape zeros = WEFT_SHAPE(dims[0], weight.zeros_in_row, dims[2]);
    check_count(call, "the weight", from.levels, weight.bits, weft_shape_count(weight.shape));
    check_count(call, "scales", from.scale, weight.bits, dims[0] * blocks * dims[2]);
    check_count(call, "zero_points", from.zero, weight.bits, weft_shape_count(zeros));
    WF_STOP_IF_FAILED(call);

    weight.levels = wf_call_weight(call, from.levels);
    weight.scales = wf_call_weight(call, from.scale);
    weight.zeros = wf_call_weight(call, from.zero);
    bool is_known = weight.levels && weight.scales && (weight.zeros || !zero_type);
    weft_tensor x = is_known ? wf_onnx_pack(call->tracer, &weight) : NULL;
    if (x)
        return x;
    weft_tensor zero = weft_scalar(call->graph, weight.zero);
    if (zero_type) {
        zero = weft_reshape(unpacked(call, from.zero, weight.bits), zeros);
        zero = wf_onnx_spread_blocks(weft_slice(zero, 1, 0, blocks, 1), weight.shape, weight.block);
    }
    x = weft_sub(weft_reshape(unpacked(call, from.levels, weight.bits), weight.shape), zero);
    return weft_mul(
        x, wf_onnx_spread_blocks(wf_call_input(call, from.scale), weight.shape, weight.block));
}

/* With the bits and the block of the node, and the zero point of levels in bytes. */
static wf_onnx_quantized in_bytes(const wf_call *call) {
    int64_t bits = wf_call_int(call, "bits", DEFAULT_BITS);
    int64_t block = wf_call_int(call, "block_size", DEFAULT_BLOCK);
    if (bits != 2 && bits != 4 && bits != CHAR_BIT)
        wf_mistake(call->graph, WEFT_ERROR_UNSUPPORTED,
                   "bits is %" PRId64 ", and Weft supports only 2, 4 and 8", bits);
    if (block < LEAST_BLOCK || block != wf_next_power_of_two(block))
        wf_call_fail(call, "block_size must be a power of 2, and at least %d", LEAST_BLOCK);
    if (!wf_call_is_good(call))
        return (wf_onnx_quantized){.block = DEFAULT_BLOCK, .bits = DEFAULT_BITS};
    return (wf_onnx_quantized){.block = block, .bits = (int)bits, .zero = 1 << (bits - 1)};
}

/* accuracy_level allows less than f32 for A, and does not ask for it. */
static weft_tensor matmul_n_bits(wf_call *call) {
    enum {
        A,
        B,
        SCALES,
        ZEROS,
        GROUPS,
        BIAS
    };
    wf_onnx_quantized weight = in_bytes(call);
    const int64_t k = wf_call_int(call, "K", 0), n = wf_call_int(call, "N", 0);
    wf_call_refuse_input(call, "g_idx", GROUPS);
    if (wf_call_type(call, B) != wf_onnx_type_of(WF_ONNX_U8) || k < 1 || n < 1)
        wf_call_fail(call, "B must be U8, and K and N positive");
    WF_STOP_IF_FAILED(call);
    weight.shape = WEFT_SHAPE(n, wf_round_up(k, weight.block), 1);
    weft_tensor b = dequantized(call, (wf_quantized_input){B, SCALES, ZEROS}, weight);
    b = weft_slice(wf_onnx_squeeze(b, 2), 1, 0, k, 1);
    weft_tensor y = weft_matmul(wf_call_input(call, A), weft_transpose(b, 0, 1));
    return wf_call_type(call, BIAS) ? weft_add(y, wf_call_input(call, BIAS)) : y;
}

static weft_tensor gather_blocks(wf_call *call) {
    enum {
        DATA,
        INDICES,
        SCALES,
        ZEROS
    };
    wf_onnx_quantized weight = in_bytes(call);
    const wf_onnx_type *type = wf_call_type(call, DATA);
    weft_shape shape = wf_call_input_shape(call, DATA);
    int axis = wf_call_axis(call, wf_call_int(call, "gather_axis", 0), shape.rank);
    int along = wf_call_axis(call, wf_call_int(call, "quantize_axis", 1), shape.rank);
    bool has_bytes = type == wf_onnx_type_of(WF_ONNX_U8);
    if (!has_bytes && (type->bits != weight.bits || wf_onnx_device_type(type) != WEFT_I32))
        wf_call_fail(call, "data is %s, which does not have levels of %d bits", type->name,
                     weight.bits);
    if (has_bytes && along != shape.rank - 1)
        wf_call_fail(call, "data of U8 must be quantized along its last axis");
    WF_STOP_IF_FAILED(call);
    if (has_bytes)
        shape.dims[along] *= CHAR_BIT / weight.bits;
    else
        weight.zero = 0;
    weight.shape = wf_shape_around(&shape, along);
    weft_tensor table = dequantized(call, (wf_quantized_input){DATA, SCALES, ZEROS}, weight);
    weft_tensor indices = wf_call_indices(call, wf_call_input(call, INDICES), shape.dims[axis]);
    return wf_call_give(call, 0, weft_gather(weft_reshape(table, shape), axis, indices),
                        wf_call_type(call, SCALES));
}

const wf_onnx_op wf_onnx_quantized_weights_ops[] = {
    {WF_CONTRIB("MatMulNBits"), 3, matmul_n_bits, WF_PACKS_WEIGHTS,
     .attributes = "K N accuracy_level bits block_size", 6},
    {WF_CONTRIB("GatherBlockQuantized"), 3, gather_blocks, WF_PACKS_WEIGHTS,
     .attributes = "bits block_size gather_axis quantize_axis", 4},
    {0},
};
