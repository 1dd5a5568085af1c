/* Calling a shader's own functions.
 *
 * SPIR-V can pass a pointer only to a whole variable of a function. So a function that takes
 * pointers is written once for each shape of the places that it is given. It names a global
 * variable itself, and takes the indices that lead from the variable to the place as parameters. */
#include "wgsl/walk.h"

typedef WF_LIST(uintptr_t) key_words;

/* Adds what the callee takes to `operands`, and what it is written for to `key`. */
static void pass_place(wf_wg_compiler *c, const wf_wg_place *place, wf_wg_words *operands,
                       key_words *key) {
    wf_wg_variable *variable = place->variable;
    if (!place->outer) {
        const bool is_local = variable->space == WF_WG_FUNCTION;
        WF_WG_PUSH(c, key, is_local ? (uintptr_t)variable->type : (uintptr_t)variable);
        if (is_local)
            WF_WG_PUSH(c, operands, wf_wg_variable_id(c, variable));
        return;
    }
    pass_place(c, place->outer, operands, key);
    WF_WG_PUSH(c, key, place->member);
    if (place->outer->type->kind != WF_WG_STRUCT)
        WF_WG_PUSH(c, operands, place->index);
}

static uint32_t new_parameter(wf_wg_compiler *c, uint32_t type, wf_wg_words *types,
                              wf_wg_words *out) {
    const uint32_t id = wf_wg_new_id(c);
    WF_WG_PUSH(c, types, type);
    wf_wg_write(c, out, SpvOpFunctionParameter, WF_WG_WORDS(type, id));
    return id;
}

static wf_wg_value receive_place(wf_wg_compiler *c, const wf_wg_place *shape, wf_wg_words *types,
                                 wf_wg_words *out) {
    if (shape->outer) {
        const wf_wg_value outer = receive_place(c, shape->outer, types, out);
        const uint32_t index =
            shape->outer->type->kind == WF_WG_STRUCT
                ? shape->index
                : wf_wg_receive(c, wf_wg_scalar(c, WF_WG_U32), NULL, types, out).id;
        return wf_wg_reference_part(c, outer, index, shape->member);
    }
    if (shape->variable->space != WF_WG_FUNCTION)
        return wf_wg_reference(c, shape->variable);
    wf_wg_variable *variable = WF_WG_NEW(c, wf_wg_variable, 1);
    if (!variable)
        return wf_wg_nothing(c);
    const uint32_t pointer = wf_wg_pointer_id(c, WF_WG_FUNCTION, shape->type);
    *variable =
        (wf_wg_variable){shape->type, WF_WG_FUNCTION, new_parameter(c, pointer, types, out)};
    return wf_wg_reference(c, variable);
}

wf_wg_value wf_wg_receive(wf_wg_compiler *c, wf_wg_type *type, const wf_wg_place *shape,
                          wf_wg_words *types, wf_wg_words *out) {
    if (shape)
        return wf_wg_address_of(c, receive_place(c, shape, types, out));
    return (wf_wg_value){type, .id = new_parameter(c, wf_wg_type_id(c, type), types, out)};
}

/* The id of the variant with this key, which is written later if it is new. */
static uint32_t variant_id(wf_wg_compiler *c, wf_wg_global *function, const wf_wg_value *arguments,
                           const key_words *key) {
    const size_t size = (size_t)key->count * sizeof *key->items;
    const int place = wf_table_get(&c->variant_table, key->items, size);
    if (place != WF_NOWHERE)
        return c->variants.items[place].id;
    if (c->variants.count - c->globals.count >= WF_WG_MAX_POINTER_VARIANTS)
        wf_wg_past_limit(c, "copies of functions for their pointers", WF_WG_MAX_POINTER_VARIANTS);
    const wf_wg_variant variant = {function, arguments, wf_wg_new_id(c)};
    if (WF_WG_PUSH(c, &c->variants, variant))
        wf_wg_remember(c, &c->variant_table, key->items, size, c->variants.count - 1);
    return variant.id;
}

wf_wg_value wf_wg_call_function(wf_wg_compiler *c, const wf_wg_node *name, wf_wg_value *arguments,
                                int count) {
    wf_wg_global *function = name->name->global;
    const char *text = name->name->text;
    if (!c->function)
        return wf_wg_fail(c, "%s cannot be called in a constant expression", text);
    if (wf_wg_attribute(function->node, "compute"))
        return wf_wg_fail(c, "%s is an entry point, which cannot be called", text);
    if (count != function->parameter_count)
        return wf_wg_fail(c, "%s takes %d arguments, not %d", text, function->parameter_count,
                          count);
    wf_wg_words operands = {0};
    key_words key = {0};
    WF_WG_PUSH(c, &c->function->needs, name);
    WF_WG_PUSH(c, &operands, 0);
    WF_WG_PUSH(c, &key, (uintptr_t)function);
    for (int i = 0; i < count && !c->status; i++) {
        const wf_wg_value argument = wf_wg_coerce(c, arguments[i], function->parameters[i]);
        if (argument.type->kind == WF_WG_POINTER)
            pass_place(c, argument.place, &operands, &key);
        else
            WF_WG_PUSH(c, &operands, wf_wg_id(c, argument));
    }
    if (operands.count > WF_WG_MAX_PARAMETERS + 1)
        wf_wg_past_limit(c, "parameters", WF_WG_MAX_PARAMETERS);
    if (c->status || !operands.items)
        return wf_wg_nothing(c);
    operands.items[0] = variant_id(c, function, arguments, &key);
    return wf_wg_instruction(c, SpvOpFunctionCall, function->value.type, operands.items,
                             operands.count);
}
