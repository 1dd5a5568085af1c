/* Writing a function, and the inputs of an entry point. */
#include <string.h>

#include "base/size.h"
#include "wgsl/walk.h"

static const struct {
    const char *name;
    SpvBuiltIn builtin;
    uint32_t width;
    bool needs_subgroups;
} inputs[] = {
    {"local_invocation_id", SpvBuiltInLocalInvocationId, 3},
    {"local_invocation_index", SpvBuiltInLocalInvocationIndex, 1},
    {"global_invocation_id", SpvBuiltInGlobalInvocationId, 3},
    {"workgroup_id", SpvBuiltInWorkgroupId, 3},
    {"num_workgroups", SpvBuiltInNumWorkgroups, 3},
    {"subgroup_id", SpvBuiltInSubgroupId, 1, true},
    {"num_subgroups", SpvBuiltInNumSubgroups, 1, true},
    {"subgroup_invocation_id", SpvBuiltInSubgroupLocalInvocationId, 1, true},
    {"subgroup_size", SpvBuiltInSubgroupSize, 1, true},
};

static wf_wg_value load_input(wf_wg_compiler *c, size_t input, wf_wg_type *type) {
    if (inputs[input].needs_subgroups) {
        wf_wg_use_feature(c, WF_WGSL_SUBGROUPS);
        wf_wg_capability(c, SpvCapabilityGroupNonUniform);
    }
    const uint32_t pointer = wf_wg_declare(
        c, SpvOpTypePointer, 0, WF_WG_WORDS(SpvStorageClassInput, wf_wg_type_id(c, type)));
    const uint32_t id = wf_wg_new_id(c);
    wf_wg_write(c, &c->module.declarations, SpvOpVariable,
                WF_WG_WORDS(pointer, id, SpvStorageClassInput));
    WF_WG_DECORATE(c, id, SpvDecorationBuiltIn, inputs[input].builtin);
    WF_WG_PUSH(c, &c->module.interface, id);
    return wf_wg_instruction(c, SpvOpLoad, type, &id, 1);
}

/* The value of a parameter or a member with a @builtin. `taken` has a bit for each input so far. */
static wf_wg_value builtin_input(wf_wg_compiler *c, const wf_wg_node *node, wf_wg_type *type,
                                 unsigned *taken) {
    const wf_wg_node *attribute = wf_wg_attribute(node, "builtin");
    const wf_wg_node *word = attribute ? attribute->list : NULL;
    c->at = node->at;
    if (!word || word->kind != WF_WG_IDENTIFIER || word->list || word->next)
        return wf_wg_fail(c, "%s needs a @builtin with the name of an input", node->name->text);
    const char *name = word->name->text;
    size_t input = 0;
    while (input < WF_COUNT(inputs) && strcmp(inputs[input].name, name) != 0)
        input++;
    c->at = word->at;
    if (input == WF_COUNT(inputs))
        return wf_wg_refuse(c, "@builtin(%s) is not supported", name);
    if (*taken & 1u << input)
        return wf_wg_fail(c, "@builtin(%s) is given twice", name);
    *taken |= 1u << input;
    wf_wg_type *wanted = wf_wg_vector(c, WF_WG_U32, inputs[input].width);
    if (type != wanted)
        return wf_wg_fail(c, "@builtin(%s) must be %s", name, wf_wg_type_name(c, wanted));
    return load_input(c, input, type);
}

static wf_wg_value entry_parameter(wf_wg_compiler *c, const wf_wg_node *node, wf_wg_type *type,
                                   unsigned *taken) {
    if (type->kind != WF_WG_STRUCT || node->attributes)
        return builtin_input(c, node, type, taken);
    wf_wg_value *parts = WF_WG_NEW(c, wf_wg_value, type->count);
    for (uint32_t i = 0; parts && i < type->count; i++)
        parts[i] = builtin_input(c, type->members[i].node, type->members[i].type, taken);
    return wf_wg_compose(c, type, parts);
}

static void read_workgroup_size(wf_wg_compiler *c, const wf_wg_node *function) {
    const wf_wg_node *attribute = wf_wg_attribute(function, "workgroup_size");
    const wf_wg_node *side = attribute ? attribute->list : NULL;
    c->at = function->at;
    if (!side || wf_wg_list_length(side) > 3)
        wf_wg_fail(c, "%s needs a @workgroup_size of one to three numbers", function->name->text);
    for (int i = 0; i < 3; i++, side = side ? side->next : NULL)
        c->module.workgroup_size[i] =
            side ? wf_wg_constant_count(c, wf_wg_value_of(c, side), 1, "a workgroup's size") : 1;
}

/* What a pointer parameter leads to. A function that nothing calls is checked with a variable that
 * is made up. */
static const wf_wg_place *shape_of(wf_wg_compiler *c, const wf_wg_variant *variant, int index) {
    const wf_wg_type *type = variant->function->parameters[index];
    if (type->kind != WF_WG_POINTER)
        return NULL;
    if (variant->arguments)
        return variant->arguments[index].place;
    wf_wg_variable *variable = WF_WG_NEW(c, wf_wg_variable, 1);
    if (!variable)
        return NULL;
    *variable = (wf_wg_variable){type->element, type->space, wf_wg_new_id(c)};
    return wf_wg_reference(c, variable).place;
}

void wf_wg_write_function(wf_wg_compiler *c, wf_wg_variant variant) {
    wf_wg_module *module = &c->module;
    wf_wg_global *function = variant.function;
    const wf_wg_node *node = function->node;
    const bool is_entry = wf_wg_attribute(node, "compute");
    if (is_entry)
        read_workgroup_size(c, node);
    c->function = function;
    c->at = node->at;
    function->checked = true;
    module->variables.count = module->code.count = 0;
    const uint32_t label = module->block = wf_wg_new_id(c),
                   result = wf_wg_type_id(c, function->value.type);

    wf_wg_words types = {0}, parameters = {0};
    WF_WG_PUSH(c, &types, result);
    unsigned taken = 0;
    int i = 0;
    for (const wf_wg_node *each = node->list; each && !c->status; each = each->next, i++) {
        wf_wg_type *type = function->parameters[i];
        wf_wg_declare_local(
            c, each,
            is_entry ? entry_parameter(c, each, type, &taken)
                     : wf_wg_receive(c, type, shape_of(c, &variant, i), &types, &parameters));
    }
    wf_wg_write_body(c, node->body);
    c->function = NULL;

    wf_wg_words *out = &module->functions;
    const uint32_t signature = wf_wg_declare(c, SpvOpTypeFunction, 0, types.items, types.count);
    wf_wg_write(c, out, SpvOpFunction,
                WF_WG_WORDS(result, variant.id, SpvFunctionControlMaskNone, signature));
    wf_wg_append(c, out, parameters.items, parameters.count);
    wf_wg_write(c, out, SpvOpLabel, &label, 1);
    wf_wg_append(c, out, module->variables.items, module->variables.count);
    wf_wg_append(c, out, module->code.items, module->code.count);
    wf_wg_write(c, out, SpvOpFunctionEnd, NULL, 0);
}
