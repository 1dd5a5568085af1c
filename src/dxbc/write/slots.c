/* What all kinds of resource do with a slot: declare it, choose it, and name its functions. */
#include "dxbc/write/writer.h"

void wf_dx_declare_binding(wf_dx_writer *w, wf_dx_place place, const char *space, const char *name,
                           const char *type) {
    wf_dx_line(w, "@group(%u) @binding(%u) var%s %s: %s;", place.group, place.binding, space, name,
               type);
}

bool wf_dx_name_accessor(wf_dx_writer *w, wf_dx_slot *slot, int accessor, const char *verb,
                         const char **name) {
    *name = "";
    if (!slot->functions)
        slot->functions = WF_NEW(w->arena, const char *, ACCESSOR_COUNT);
    if (!slot->functions)
        return false;
    bool is_new = !slot->functions[accessor];
    if (is_new) {
        slot->functions[accessor] =
            wf_dx_name_global(w->arena, &w->globals, FORMAT(w, "%s_%s", slot->name, verb));
        wf_text_printf(&w->helpers, "\n");
    }
    *name = slot->functions[accessor];
    return is_new;
}

wf_dx_slot *wf_dx_chosen_slot(const wf_dx_writer *w, const wf_dx_operand *handle) {
    const wf_dx_resource *resource = handle->resource;
    const wf_dx_index *index = wf_dx_slot_index(handle);
    if (index && index->relative)
        return &resource
                    ->slots[handle->file == REG_SAMPLER ? w->chosen_sampler : w->chosen_resource];
    return &resource->slots[index ? index->offset - resource->first.index : 0];
}

wf_dx_value wf_dx_pick_result(wf_dx_writer *w, wf_dx_value value) {
    const wf_dx_instruction *instruction = w->step->instruction;
    const wf_dx_operand *handle = wf_dx_operand_in_role(instruction, "t");
    int components[LANE_COUNT];
    int count = 0;
    FOR_EACH_LANE (lane, instruction->operands[0].lanes)
        components[count++] = handle->swizzle[lane];
    return wf_dx_swizzle(w, value, components, count);
}
