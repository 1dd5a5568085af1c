/* The builtin functions of arithmetic, geometry and logic. */
#include "wgsl/builtins/builtins.h"

static wf_wg_value apply(wf_wg_compiler *c, const wf_wg_call *call) {
    return wf_wg_apply(c, call->op, call->result, call->arguments, call->count);
}

/* Joins the components with an operator. */
static wf_wg_value reduce(wf_wg_compiler *c, int op, wf_wg_value vector) {
    wf_wg_value result = wf_wg_extract(c, vector, 0);
    for (uint32_t i = 1; i < wf_wg_width(vector.type); i++)
        result = wf_wg_binary(c, op, result, wf_wg_extract(c, vector, i));
    return result;
}

static wf_wg_value emit_all_or_any(wf_wg_compiler *c, const wf_wg_call *call) {
    if (wf_wg_all_known(call->arguments, call->count) || wf_wg_is_scalar(call->type))
        return reduce(c, call->op == SpvOpAll ? '&' : '|', call->arguments[0]);
    return apply(c, call);
}

static wf_wg_value emit_select(wf_wg_compiler *c, const wf_wg_call *call) {
    const wf_wg_value *x = call->arguments;
    return WF_WG_APPLY(c, SpvOpSelect, call->type, x[2], x[1], x[0]);
}

static wf_wg_value emit_abs(wf_wg_compiler *c, const wf_wg_call *call) {
    return call->type->leaf == WF_WG_U32 ? call->arguments[0] : apply(c, call);
}

/* SPIR-V's clamp is undefined if its bounds are out of order. */
static wf_wg_value emit_clamp(wf_wg_compiler *c, const wf_wg_call *call) {
    static const uint32_t least[] = {WF_WG_GLSL(FMin), WF_WG_GLSL(SMin), WF_WG_GLSL(UMin)};
    const wf_wg_value *x = call->arguments;
    const wf_wg_value raised = WF_WG_APPLY(c, call->op, call->type, x[0], x[1]);
    return WF_WG_APPLY(c, wf_wg_op_for(least, call->type->leaf), call->type, raised, x[2]);
}

static wf_wg_value saturate(wf_wg_compiler *c, wf_wg_value x) {
    return WF_WG_APPLY(c, WF_WG_GLSL(FClamp), x.type, x, wf_wg_zero_of(c, x.type),
                       wf_wg_number(c, x.type, 1));
}

static wf_wg_value emit_saturate(wf_wg_compiler *c, const wf_wg_call *call) {
    return saturate(c, call->arguments[0]);
}

/* SPIR-V's is undefined for a falling edge. */
static wf_wg_value emit_smoothstep(wf_wg_compiler *c, const wf_wg_call *call) {
    const wf_wg_value *x = call->arguments, above = wf_wg_binary(c, '-', x[2], x[0]);
    const wf_wg_value t =
        saturate(c, wf_wg_binary(c, '/', above, wf_wg_binary(c, '-', x[1], x[0])));
    const wf_wg_value twice = wf_wg_binary(c, '+', t, t), square = wf_wg_binary(c, '*', t, t);
    return wf_wg_binary(c, '*', square, wf_wg_binary(c, '-', wf_wg_number(c, t.type, 3), twice));
}

static wf_wg_value emit_dot(wf_wg_compiler *c, const wf_wg_call *call) {
    if (wf_wg_is_float(call->type->leaf) && !wf_wg_all_known(call->arguments, call->count))
        return apply(c, call);
    return reduce(c, '+', wf_wg_binary(c, '*', call->arguments[0], call->arguments[1]));
}

/* length, distance and normalize, which are spelled out to be folded. */
static wf_wg_value emit_length(wf_wg_compiler *c, const wf_wg_call *call) {
    if (!wf_wg_all_known(call->arguments, call->count))
        return apply(c, call);
    const wf_wg_value *x = call->arguments,
                      v = call->count == 2 ? wf_wg_binary(c, '-', x[0], x[1]) : x[0];
    const wf_wg_value square = reduce(c, '+', wf_wg_binary(c, '*', v, v));
    const wf_wg_value length = WF_WG_APPLY(c, WF_WG_GLSL(Sqrt), square.type, square);
    return call->op == WF_WG_GLSL(Normalize) ? wf_wg_binary(c, '/', v, length) : length;
}

static wf_wg_value emit_cross(wf_wg_compiler *c, const wf_wg_call *call) {
    const wf_wg_value *x = call->arguments;
    if (!wf_wg_all_known(x, 2))
        return apply(c, call);
    wf_wg_value parts[3], terms[2];
    for (uint32_t i = 0; i < 3; i++) {
        for (int k = 0; k < 2; k++)
            terms[k] = wf_wg_binary(c, '*', wf_wg_extract(c, x[k], (i + 1) % 3),
                                    wf_wg_extract(c, x[1 - k], (i + 2) % 3));
        parts[i] = wf_wg_binary(c, '-', terms[0], terms[1]);
    }
    return wf_wg_compose(c, call->type, parts);
}

static wf_wg_value emit_split(wf_wg_compiler *c, const wf_wg_call *call) {
    const bool is_frexp = call->op == WF_WG_GLSL(FrexpStruct);
    const char *const names[] = {"fract", is_frexp ? "exp" : "whole"};
    wf_wg_type *type = wf_wg_concrete_type(c, call->type);
    wf_wg_type *pair =
        wf_wg_pair(c, names, type, is_frexp ? wf_wg_with_leaf(c, type, WF_WG_I32) : type);
    return WF_WG_APPLY(c, call->op, pair, call->arguments[0]);
}

static wf_wg_value emit_transpose(wf_wg_compiler *c, const wf_wg_call *call) {
    return wf_wg_transpose(c, call->arguments[0]);
}

static wf_wg_value emit_determinant(wf_wg_compiler *c, const wf_wg_call *call) {
    return call->type->count == call->type->element->count ? apply(c, call)
                                                           : wf_wg_no_overload(c, call);
}

static wf_wg_value emit_array_length(wf_wg_compiler *c, const wf_wg_call *call) {
    const wf_wg_type *type = call->arguments[0].type;
    if (type->kind != WF_WG_POINTER || type->element->kind != WF_WG_ARRAY || type->element->count)
        return wf_wg_no_overload(c, call);
    return wf_wg_length(c, call->arguments[0].place);
}

/* GLSL.std.450 has no transcendental functions of f64. */
const wf_wg_builtin wf_wg_numeric_builtins[] = {
    {"abs", "T:T", WF_WG_OF_NUMBERS, {WF_WG_GLSL(FAbs), WF_WG_GLSL(SAbs)}, emit_abs},
    {"acos", "T:T", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Acos)}},
    {"acosh", "T:T", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Acosh)}},
    {"all", "b:T", WF_WG_OF_BOOL, {SpvOpAll}, emit_all_or_any},
    {"any", "b:T", WF_WG_OF_BOOL, {SpvOpAny}, emit_all_or_any},
    {"arrayLength", "u:?", 0, {0}, emit_array_length},
    {"asin", "T:T", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Asin)}},
    {"asinh", "T:T", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Asinh)}},
    {"atan", "T:T", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Atan)}},
    {"atan2", "T:TT", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Atan2)}},
    {"atanh", "T:T", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Atanh)}},
    {"ceil", "T:T", WF_WG_OF_FLOATS, {WF_WG_GLSL(Ceil)}},
    {"clamp",
     "T:TTT",
     WF_WG_OF_NUMBERS,
     {WF_WG_GLSL(FMax), WF_WG_GLSL(SMax), WF_WG_GLSL(UMax)},
     emit_clamp},
    {"cos", "T:T", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Cos)}},
    {"cosh", "T:T", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Cosh)}},
    {"cross", "T:TT", WF_WG_OF_FLOATS | WF_WG_AS_VEC3, {WF_WG_GLSL(Cross)}, emit_cross},
    {"degrees", "T:T", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Degrees)}},
    {"determinant",
     "S:T",
     WF_WG_OF_FLOATS | WF_WG_AS_MATRIX,
     {WF_WG_GLSL(Determinant)},
     emit_determinant},
    {"distance", "S:TT", WF_WG_OF_FLOATS, {WF_WG_GLSL(Distance)}, emit_length},
    {"dot", "S:TT", WF_WG_OF_NUMBERS | WF_WG_AS_VECTOR, {SpvOpDot}, emit_dot},
    {"exp", "T:T", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Exp)}},
    {"exp2", "T:T", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Exp2)}},
    {"faceForward", "T:TTT", WF_WG_OF_FLOATS | WF_WG_AS_VECTOR, {WF_WG_GLSL(FaceForward)}},
    {"floor", "T:T", WF_WG_OF_FLOATS, {WF_WG_GLSL(Floor)}},
    {"fma", "T:TTT", WF_WG_OF_FLOATS, {WF_WG_GLSL(Fma)}},
    {"fract", "T:T", WF_WG_OF_FLOATS, {WF_WG_GLSL(Fract)}},
    {"frexp", "?:T", WF_WG_OF_FLOATS, {WF_WG_GLSL(FrexpStruct)}, emit_split},
    {"inverseSqrt", "T:T", WF_WG_OF_FLOATS, {WF_WG_GLSL(InverseSqrt)}},
    {"ldexp", "T:TI", WF_WG_OF_FLOATS, {WF_WG_GLSL(Ldexp)}},
    {"length", "S:T", WF_WG_OF_FLOATS, {WF_WG_GLSL(Length)}, emit_length},
    {"log", "T:T", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Log)}},
    {"log2", "T:T", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Log2)}},
    {"max", "T:TT", WF_WG_OF_NUMBERS, {WF_WG_GLSL(FMax), WF_WG_GLSL(SMax), WF_WG_GLSL(UMax)}},
    {"min", "T:TT", WF_WG_OF_NUMBERS, {WF_WG_GLSL(FMin), WF_WG_GLSL(SMin), WF_WG_GLSL(UMin)}},
    {"mix", "T:TTM", WF_WG_OF_FLOATS, {WF_WG_GLSL(FMix)}},
    {"modf", "?:T", WF_WG_OF_FLOATS, {WF_WG_GLSL(ModfStruct)}, emit_split},
    {"normalize", "T:T", WF_WG_OF_FLOATS | WF_WG_AS_VECTOR, {WF_WG_GLSL(Normalize)}, emit_length},
    {"pow", "T:TT", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Pow)}},
    {"quantizeToF16", "T:T", WF_WG_OF_F32, {SpvOpQuantizeToF16}},
    {"radians", "T:T", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Radians)}},
    {"reflect", "T:TT", WF_WG_OF_FLOATS | WF_WG_AS_VECTOR, {WF_WG_GLSL(Reflect)}},
    {"refract", "T:TTS", WF_WG_OF_FLOATS | WF_WG_AS_VECTOR, {WF_WG_GLSL(Refract)}},
    {"round", "T:T", WF_WG_OF_FLOATS, {WF_WG_GLSL(RoundEven)}},
    {"saturate", "T:T", WF_WG_OF_FLOATS, {0}, emit_saturate},
    {"select", "T:TTC", WF_WG_OF_NUMBERS | WF_WG_OF_BOOL, {0}, emit_select},
    {"sign", "T:T", WF_WG_OF_SIGNED, {WF_WG_GLSL(FSign), WF_WG_GLSL(SSign)}},
    {"sin", "T:T", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Sin)}},
    {"sinh", "T:T", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Sinh)}},
    {"smoothstep", "T:TTT", WF_WG_OF_FLOATS, {0}, emit_smoothstep},
    {"sqrt", "T:T", WF_WG_OF_FLOATS, {WF_WG_GLSL(Sqrt)}},
    {"step", "T:TT", WF_WG_OF_FLOATS, {WF_WG_GLSL(Step)}},
    {"tan", "T:T", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Tan)}},
    {"tanh", "T:T", WF_WG_OF_SHORT_FLOATS, {WF_WG_GLSL(Tanh)}},
    {"transpose", "?:T", WF_WG_OF_FLOATS | WF_WG_AS_MATRIX, {0}, emit_transpose},
    {"trunc", "T:T", WF_WG_OF_FLOATS, {WF_WG_GLSL(Trunc)}},
    {0}};
