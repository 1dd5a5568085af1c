/* Declares each resource, and sends each access to the writer for its kind. */
#include "dxbc/write/writer.h"

static void declare_buffer(wf_dx_writer *w, const wf_dx_resource *buffer, wf_dx_slot *slot) {
    const char *word = buffer->atomic ? "atomic<u32>" : wf_dx_type_name(wf_dx_word_type(buffer), 1);
    const char *writable = "<storage, read_write>";
    if (buffer->file == REG_SHARED)
        wf_dx_line(w, "var<workgroup> %s: array<%s, %u>;", slot->name, word, buffer->words);
    else
        wf_dx_declare_binding(w, slot->place,
                              buffer->binding_type == WEFT_DXBC_STORAGE_BUFFER ? writable
                                                                               : "<storage>",
                              slot->name, FORMAT(w, "array<%s>", word));
    if (buffer->uses & USE_COUNTER) {
        slot->counter_name =
            wf_dx_name_global(w->arena, &w->globals, FORMAT(w, "%s_counter", slot->name));
        wf_dx_declare_binding(w, slot->counter_place, writable, slot->counter_name, "atomic<u32>");
    }
}

static void declare_slot(wf_dx_writer *w, const wf_dx_resource *resource, wf_dx_slot *slot) {
    if (resource->file == REG_SAMPLER)
        wf_dx_declare_binding(w, slot->place, "", slot->name,
                              resource->comparison ? "sampler_comparison" : "sampler");
    else if (wf_dx_shapes[resource->dimension].view)
        wf_dx_declare_binding(w, slot->place, "", slot->name, wf_dx_texture_type(w, resource));
    else
        declare_buffer(w, resource, slot);
}

void wf_dx_declare_resources(wf_dx_writer *w) {
    wf_dx_shader *shader = w->shader;
    for (int i = 0; i < shader->resources.count; i++) {
        wf_dx_resource *resource = shader->resources.items[i];
        bool holds_constants = resource->row_lanes != NULL;
        for (wf_dx_slot *slot = resource->slots; slot < resource->slots + resource->count; slot++) {
            if (!slot->used)
                continue;
            slot->name = wf_dx_name_global(w->arena, &w->globals, slot->source_name);
            if (!holds_constants)
                declare_slot(w, resource, slot);
        }
        if (holds_constants && wf_dx_is_used(resource))
            wf_dx_declare_constants(w, resource);
    }
    if (shader->draw_offsets.used) {
        shader->draw_offsets.name = wf_dx_name_global(w->arena, &w->globals, "draw_offsets");
        wf_dx_declare_binding(w, shader->draw_offsets.place, "<uniform>", shader->draw_offsets.name,
                              "vec2u");
    }
}

static wf_dx_value access_chosen(wf_dx_writer *w, const wf_dx_operand *handle) {
    if (!handle->resource || wf_dx_shapes[handle->resource->dimension].view)
        return wf_dx_access_texture(w, handle);
    if (wf_dx_kind_of(w->step->instruction) == KIND_TEXTURE)
        return wf_dx_access_typed_buffer(w, handle);
    return wf_dx_access_buffer(w, handle);
}

static bool is_chosen_late(const wf_dx_operand *handle) {
    const wf_dx_index *index = handle && handle->resource ? wf_dx_slot_index(handle) : NULL;
    return index && index->relative;
}

/* WebGPU has no arrays of bindings, so a switch has a case for each register of the range. Outside
 * it the result stays zero. */
static void write_choice(wf_dx_writer *w, const wf_dx_operand *chooser, wf_dx_value result) {
    const wf_dx_instruction *instruction = w->step->instruction;
    const wf_dx_operand *sampler = wf_dx_operand_in_role(instruction, "s");
    const wf_dx_resource *range = chooser->resource;
    wf_dx_line(w, "switch %s {",
               wf_dx_read_index(w, wf_dx_slot_index(chooser), range->first.index).text);
    for (uint32_t i = 0; i < range->count; i++) {
        *(chooser == sampler ? &w->chosen_sampler : &w->chosen_resource) = i;
        wf_dx_line(w, "case %uu {", i);
        if (chooser != sampler && is_chosen_late(sampler)) {
            write_choice(w, sampler, result);
        } else {
            wf_dx_value value = access_chosen(w, wf_dx_operand_in_role(instruction, "tM"));
            if (result.text) {
                value = wf_dx_widen(w, wf_dx_reinterpret(w, value, result.type), result.width);
                wf_dx_line(w, "%s = %s;", result.text, value.text);
            }
        }
        wf_dx_line(w, "}");
    }
    wf_dx_line(w, "default {}");
    wf_dx_line(w, "}");
}

void wf_dx_write_access(wf_dx_writer *w) {
    const wf_dx_instruction *instruction = w->step->instruction;
    const wf_dx_operand *handle = wf_dx_operand_in_role(instruction, "tM");
    const wf_dx_operand *sampler = wf_dx_operand_in_role(instruction, "s");
    const wf_dx_operand *result = &instruction->operands[0];
    bool is_wanted = wf_dx_is_result(result) && result->lanes;
    if (!is_wanted && handle->role != 'M')
        return;
    wf_dx_value value = {0};
    if (!is_chosen_late(handle) && !is_chosen_late(sampler)) {
        value = access_chosen(w, handle);
    } else {
        if (is_wanted) {
            wf_dx_type type = result->type == TYPE_ANY ? handle->resource->type : result->type;
            value = wf_dx_named(wf_dx_new_temporary(w), type, wf_dx_lane_count(result->lanes));
            wf_dx_line(w, "var %s: %s;", value.text, wf_dx_type_name(type, value.width));
        }
        write_choice(w, is_chosen_late(handle) ? handle : sampler, value);
    }
    if (is_wanted)
        wf_dx_assign(w, result, value);
}
