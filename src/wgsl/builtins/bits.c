/* The builtin functions that count, move, pack and reinterpret bits. */
#include "wgsl/builtins/builtins.h"

static bool holds_numbers(const wf_wg_type *type) {
    return wf_wg_width(type) && type->leaf != WF_WG_BOOL && type->leaf != WF_WG_BF16;
}

static wf_wg_value emit_bitcast(wf_wg_compiler *c, const wf_wg_call *call) {
    wf_wg_value value = call->arguments[0];
    wf_wg_type *type = call->templates[0].type;
    /* An abstract integer may be too large for i32. */
    for (uint32_t i = 0; value.type->leaf == WF_WG_ABSTRACT_INT && i < wf_wg_width(value.type); i++)
        if (wf_wg_extract(c, value, i).known->integer > INT32_MAX)
            value = wf_wg_convert(c, value, WF_WG_U32);
    value = wf_wg_concrete(c, value);
    if (call->templates[0].role != WF_WG_TYPE || !holds_numbers(type) ||
        !holds_numbers(value.type) || type->size != value.type->size)
        return wf_wg_fail(c, "bitcast cannot make %s from %s", wf_wg_type_name(c, type),
                          wf_wg_type_name(c, value.type));
    return value.type == type ? value : WF_WG_APPLY(c, SpvOpBitcast, type, value);
}

static wf_wg_value emit_leading_zeros(wf_wg_compiler *c, const wf_wg_call *call) {
    const wf_wg_value highest =
        WF_WG_APPLY(c, WF_WG_GLSL(FindUMsb), call->type, call->arguments[0]);
    return wf_wg_binary(c, '-', wf_wg_number(c, call->type, 31), highest);
}

static wf_wg_value emit_trailing_zeros(wf_wg_compiler *c, const wf_wg_call *call) {
    const wf_wg_value lowest = WF_WG_APPLY(c, WF_WG_GLSL(FindILsb), call->type, call->arguments[0]);
    return WF_WG_APPLY(c, WF_WG_GLSL(UMin), call->type, lowest, wf_wg_number(c, call->type, 32));
}

/* The last two arguments are a field's offset and length, which WGSL keeps inside the word. */
static wf_wg_value emit_field(wf_wg_compiler *c, const wf_wg_call *call) {
    wf_wg_value *field = &call->arguments[call->count - 2];
    const wf_wg_value bits = wf_wg_u32(c, 32);
    field[0] = WF_WG_APPLY(c, WF_WG_GLSL(UMin), bits.type, field[0], bits);
    field[1] =
        WF_WG_APPLY(c, WF_WG_GLSL(UMin), bits.type, field[1], wf_wg_binary(c, '-', bits, field[0]));
    return wf_wg_apply(c, call->op, call->type, call->arguments, call->count);
}

static wf_wg_value emit_pack_bytes(wf_wg_compiler *c, const wf_wg_call *call) {
    wf_wg_type *type = call->type;
    wf_wg_value bytes = call->arguments[0];
    const bool clamps = call->builtin->detail;
    if (clamps && type->leaf == WF_WG_I32) {
        bytes = WF_WG_APPLY(c, WF_WG_GLSL(SMax), type, bytes, wf_wg_number(c, type, INT8_MIN));
        bytes = WF_WG_APPLY(c, WF_WG_GLSL(SMin), type, bytes, wf_wg_number(c, type, INT8_MAX));
    } else if (clamps) {
        bytes = WF_WG_APPLY(c, WF_WG_GLSL(UMin), type, bytes, wf_wg_number(c, type, UINT8_MAX));
    }
    bytes = wf_wg_convert(c, bytes, WF_WG_U32);
    wf_wg_value word = wf_wg_extract(c, bytes, 0);
    for (uint32_t i = 1; i < 4; i++)
        word = WF_WG_APPLY(c, SpvOpBitFieldInsert, word.type, word, wf_wg_extract(c, bytes, i),
                           wf_wg_u32(c, 8 * i), wf_wg_u32(c, 8));
    return word;
}

static wf_wg_value byte_of(wf_wg_compiler *c, wf_wg_value word, uint32_t index, wf_wg_kind leaf) {
    word = wf_wg_convert(c, word, leaf);
    return WF_WG_APPLY(c, leaf == WF_WG_I32 ? SpvOpBitFieldSExtract : SpvOpBitFieldUExtract,
                       word.type, word, wf_wg_u32(c, 8 * index), wf_wg_u32(c, 8));
}

static wf_wg_value emit_unpack_bytes(wf_wg_compiler *c, const wf_wg_call *call) {
    wf_wg_value bytes[4];
    for (uint32_t i = 0; i < 4; i++)
        bytes[i] = byte_of(c, call->arguments[0], i, call->result->leaf);
    return wf_wg_compose(c, call->result, bytes);
}

static wf_wg_value emit_packed_dot(wf_wg_compiler *c, const wf_wg_call *call) {
    const wf_wg_value *x = call->arguments;
    if (c->options->features & WF_WGSL_INTEGER_DOT && !(x[0].known && x[1].known)) {
        wf_wg_use_feature(c, WF_WGSL_INTEGER_DOT);
        wf_wg_capability(c, SpvCapabilityDotProduct);
        wf_wg_capability(c, SpvCapabilityDotProductInput4x8BitPacked);
        return wf_wg_instruction(c, call->op, call->result,
                                 WF_WG_WORDS(wf_wg_id(c, x[0]), wf_wg_id(c, x[1]),
                                             SpvPackedVectorFormatPackedVectorFormat4x8Bit));
    }
    wf_wg_value sum = wf_wg_zero_of(c, call->result);
    for (uint32_t i = 0; i < 4; i++) {
        const wf_wg_value left = byte_of(c, x[0], i, call->result->leaf);
        const wf_wg_value right = byte_of(c, x[1], i, call->result->leaf);
        sum = wf_wg_binary(c, '+', sum, wf_wg_binary(c, '*', left, right));
    }
    return sum;
}

const wf_wg_builtin wf_wg_bit_builtins[] = {
    {"bitcast", "<?:?", 0, {0}, emit_bitcast},
    {"countLeadingZeros", "T:T", WF_WG_OF_WORDS, {0}, emit_leading_zeros},
    {"countOneBits", "T:T", WF_WG_OF_WORDS, {SpvOpBitCount}},
    {"countTrailingZeros", "T:T", WF_WG_OF_WORDS, {0}, emit_trailing_zeros},
    {"dot4I8Packed", "i:uu", 0, {SpvOpSDot}, emit_packed_dot},
    {"dot4U8Packed", "u:uu", 0, {SpvOpUDot}, emit_packed_dot},
    {"extractBits",
     "T:Tuu",
     WF_WG_OF_WORDS,
     {0, SpvOpBitFieldSExtract, SpvOpBitFieldUExtract},
     emit_field},
    {"firstLeadingBit", "T:T", WF_WG_OF_WORDS, {0, WF_WG_GLSL(FindSMsb), WF_WG_GLSL(FindUMsb)}},
    {"firstTrailingBit", "T:T", WF_WG_OF_WORDS, {WF_WG_GLSL(FindILsb)}},
    {"insertBits", "T:TTuu", WF_WG_OF_WORDS, {SpvOpBitFieldInsert}, emit_field},
    {"pack2x16float", "u:2", 0, {WF_WG_GLSL(PackHalf2x16)}},
    {"pack2x16snorm", "u:2", 0, {WF_WG_GLSL(PackSnorm2x16)}},
    {"pack2x16unorm", "u:2", 0, {WF_WG_GLSL(PackUnorm2x16)}},
    {"pack4x8snorm", "u:4", 0, {WF_WG_GLSL(PackSnorm4x8)}},
    {"pack4x8unorm", "u:4", 0, {WF_WG_GLSL(PackUnorm4x8)}},
    {"pack4xI8", "u:T", WF_WG_OF_I32 | WF_WG_AS_VEC4, {0}, emit_pack_bytes, false},
    {"pack4xI8Clamp", "u:T", WF_WG_OF_I32 | WF_WG_AS_VEC4, {0}, emit_pack_bytes, true},
    {"pack4xU8", "u:T", WF_WG_OF_U32 | WF_WG_AS_VEC4, {0}, emit_pack_bytes, false},
    {"pack4xU8Clamp", "u:T", WF_WG_OF_U32 | WF_WG_AS_VEC4, {0}, emit_pack_bytes, true},
    {"reverseBits", "T:T", WF_WG_OF_WORDS, {SpvOpBitReverse}},
    {"unpack2x16float", "2:u", 0, {WF_WG_GLSL(UnpackHalf2x16)}},
    {"unpack2x16snorm", "2:u", 0, {WF_WG_GLSL(UnpackSnorm2x16)}},
    {"unpack2x16unorm", "2:u", 0, {WF_WG_GLSL(UnpackUnorm2x16)}},
    {"unpack4x8snorm", "4:u", 0, {WF_WG_GLSL(UnpackSnorm4x8)}},
    {"unpack4x8unorm", "4:u", 0, {WF_WG_GLSL(UnpackUnorm4x8)}},
    {"unpack4xI8", "V:u", 0, {0}, emit_unpack_bytes},
    {"unpack4xU8", "U:u", 0, {0}, emit_unpack_bytes},
    {0}};
