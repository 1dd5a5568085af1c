/* Matches a call of a builtin function to its signature. */
#include "wgsl/builtins/builtins.h"

#include <string.h>

wf_wg_value wf_wg_no_overload(wf_wg_compiler *c, const wf_wg_call *call) {
    const char *types = "";
    for (int i = 0; i < call->count; i++)
        types = wf_format(&c->arena, "%s%s%s", types, i ? ", " : "",
                          wf_wg_type_name(c, call->arguments[i].type));
    return wf_wg_fail(c, "%s does not take (%s)", call->builtin->name, types);
}

/* The type T that the arguments ask for, or NULL if the builtin has no such. */
static wf_wg_type *infer(wf_wg_compiler *c, const wf_wg_call *call, const char *parameters) {
    const unsigned domain = call->builtin->domain;
    wf_wg_type *shape = call->arguments[0].type;
    if (*parameters == 'A')
        return shape->kind == WF_WG_POINTER && shape->element->kind == WF_WG_ATOMIC
                   ? shape->element->element
                   : NULL;
    const unsigned shapes = domain >= WF_WG_AS_MATRIX ? domain : WF_WG_AS_SCALAR | WF_WG_AS_VECTOR;
    if ((!wf_wg_width(shape) && shape->kind != WF_WG_MATRIX) ||
        !(shapes & WF_WG_AS_MATRIX << wf_wg_width(shape)))
        return NULL;
    wf_wg_kind common = shape->leaf;
    for (int i = 1; i < call->count; i++)
        if (strchr("TSM", parameters[i]))
            common = wf_wg_common_leaf(common, call->arguments[i].type->leaf);
    for (wf_wg_kind leaf = WF_WG_BOOL; leaf <= WF_WG_F64; leaf++)
        if (domain & 1u << leaf && wf_wg_converts(common, leaf))
            return wf_wg_with_leaf(c, shape, leaf);
    return NULL;
}

/* The type that a letter of a signature stands for. Some of them depend on what is `given`. */
static wf_wg_type *type_for(wf_wg_compiler *c, char letter, wf_wg_type *type, wf_wg_type *given) {
    // clang-format off
    switch (letter) {
    case 'T': return type;
    case 'S': return wf_wg_scalar(c, type->leaf);
    case 'M': return wf_wg_is_scalar(given) ? wf_wg_scalar(c, type->leaf) : type;
    case 'C': return wf_wg_with_leaf(c, wf_wg_is_scalar(given) ? given : type, WF_WG_BOOL);
    case 'I': return wf_wg_with_leaf(c, type, WF_WG_I32);
    case 'b': return wf_wg_scalar(c, WF_WG_BOOL);
    case 'i': return wf_wg_scalar(c, WF_WG_I32);
    case 'u': return wf_wg_scalar(c, WF_WG_U32);
    case 'n': return wf_wg_scalar(c, given->kind == WF_WG_I32 ? WF_WG_I32 : WF_WG_U32);
    case '2': return wf_wg_vector(c, WF_WG_F32, 2);
    case '4': return wf_wg_vector(c, WF_WG_F32, 4);
    case 'V': return wf_wg_vector(c, WF_WG_I32, 4);
    case 'U': return wf_wg_vector(c, WF_WG_U32, 4);
    default:  return given;
    }
    // clang-format on
}

static bool convert_arguments(wf_wg_compiler *c, const wf_wg_call *call, const char *parameters) {
    for (int i = 0; i < call->count; i++) {
        wf_wg_type *given = call->arguments[i].type;
        const wf_wg_type *wanted = type_for(c, parameters[i], call->type, given);
        if (!wf_wg_converts(given->leaf, wanted->leaf) ||
            wf_wg_with_leaf(c, given, wanted->leaf) != wanted)
            return false;
    }
    for (int i = 0; i < call->count; i++) {
        wf_wg_value *argument = &call->arguments[i];
        *argument =
            wf_wg_coerce(c, *argument, type_for(c, parameters[i], call->type, argument->type));
        if (parameters[i] == 'M')
            *argument = wf_wg_splat(c, *argument, wf_wg_width(call->type));
        else if (parameters[i] == 'n')
            *argument = wf_wg_unsigned(c, *argument);
    }
    return !c->status;
}

wf_wg_value wf_wg_call_builtin(wf_wg_compiler *c, wf_wg_call *call) {
    const wf_wg_builtin *builtin = call->builtin;
    const int template_count = (int)strspn(builtin->signature, "<");
    const char result = builtin->signature[template_count];
    const char *parameters = builtin->signature + template_count + 2;
    if (call->template_count != template_count)
        return wf_wg_fail(c, "%s takes %d template arguments, not %d", builtin->name,
                          template_count, call->template_count);
    if (call->count != (int)strlen(parameters))
        return wf_wg_fail(c, "%s takes %d arguments, not %d", builtin->name,
                          (int)strlen(parameters), call->count);
    call->type = builtin->domain ? infer(c, call, parameters) : wf_wg_scalar(c, WF_WG_VOID);
    if (!call->type || !convert_arguments(c, call, parameters))
        return wf_wg_no_overload(c, call);
    call->result = type_for(c, result, call->type, wf_wg_scalar(c, WF_WG_VOID));
    call->op = builtin->ops[1] ? wf_wg_op_for(builtin->ops, call->type->leaf) : builtin->ops[0];
    if (builtin->emit)
        return builtin->emit(c, call);
    return wf_wg_apply(c, call->op, call->result, call->arguments, call->count);
}
