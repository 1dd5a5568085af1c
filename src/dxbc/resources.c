/* How each resource is bound in WebGPU: its type, its format, and its group and binding. */
#include <string.h>

#include "dxbc/shader.h"

enum {
    DEFAULT_GROUPS = 4,      /* WebGPU's default limit */
    PIXEL_STAGE_SHIFT = 512, /* added to the bindings of a pixel shader */
    MOST_BINDINGS = 1000
};

/* The default bindings of each class of register. docs/dxbc-bindings.md promises these. */
static const struct {
    const char *prefix;
    uint32_t first, count;
} classes[] = {
    [WEFT_DXBC_CLASS_B] = {"b", 0, 128},
    [WEFT_DXBC_CLASS_T] = {"t", 128, 128},
    [WEFT_DXBC_CLASS_S] = {"s", 256, 64},
    [WEFT_DXBC_CLASS_U] = {"u", 320, 64},
    [WEFT_DXBC_CLASS_COUNTER] = {"counter", 384, 64},
    [WEFT_DXBC_CLASS_DRAW] = {"draw", 448, 1},
};

const char *wf_dx_class_prefix(weft_dxbc_class kind) {
    return classes[kind].prefix;
}

/* All that the overrides say of `count` registers. */
static weft_dxbc_override find_override(const wf_dx_shader *shader, weft_dxbc_register first,
                                        uint32_t count) {
    weft_dxbc_override found = {0};
    for (size_t i = 0; i < shader->options->override_count; i++) {
        const weft_dxbc_override *given = &shader->options->overrides[i];
        if (given->target.kind != first.kind || given->target.space != first.space ||
            given->target.index - first.index >= count ||
            (given->stages && !(given->stages & wf_dx_public_stage(shader))))
            continue;
        if (given->placed) {
            found.placed = true;
            found.group = given->group;
            found.binding = given->binding;
        }
        found.format = given->format ? given->format : found.format;
        found.sample_type = given->sample_type ? given->sample_type : found.sample_type;
    }
    return found;
}

static weft_status place(const wf_dx_shader *shader, const wf_dx_instruction *dcl,
                         weft_dxbc_register source, wf_dx_place *result) {
    weft_dxbc_override given = find_override(shader, source, 1);
    if (given.placed) {
        *result = (wf_dx_place){given.group, given.binding};
        return WEFT_OK;
    }
    if (source.space >= DEFAULT_GROUPS || source.index >= classes[source.kind].count) {
        wf_dx_report(dcl, "no default binding", "%s%u in space %u needs an override",
                     classes[source.kind].prefix, source.index, source.space);
        return WEFT_ERROR_UNSUPPORTED;
    }
    bool shifted = shader->program.stage == STAGE_PIXEL && !shader->options->shared_registers;
    *result = (wf_dx_place){source.space, classes[source.kind].first + source.index +
                                              (shifted ? PIXEL_STAGE_SHIFT : 0)};
    return WEFT_OK;
}

static const char *source_name(wf_arena *arena, const wf_dx_resource *resource, uint32_t index) {
    const wf_dx_definition *definition = resource->definition;
    if (definition && definition->count > 1)
        return wf_format(arena, "%s[%u]", definition->name, index - definition->first.index);
    if (definition)
        return definition->name;
    if (resource->file == REG_IMMEDIATE_CONSTANTS)
        return wf_dx_file_names[resource->file];
    const char *name = wf_format(arena, "%s%u", wf_dx_file_names[resource->file], index);
    return resource->first.space ? wf_format(arena, "%s_space%u", name, resource->first.space)
                                 : name;
}

static weft_status place_slots(const wf_dx_shader *shader, wf_dx_resource *resource) {
    for (uint32_t i = 0; i < resource->count; i++) {
        wf_dx_slot *slot = &resource->slots[i];
        weft_dxbc_register source = resource->first;
        source.index += i;
        if (!slot->used)
            continue;
        slot->source_name = source_name(shader->arena, resource, source.index);
        if (wf_dx_is_bound(resource))
            WF_TRY(place(shader, resource->declaration, source, &slot->place));
        source.kind = WEFT_DXBC_CLASS_COUNTER;
        if (resource->uses & USE_COUNTER)
            WF_TRY(place(shader, resource->declaration, source, &slot->counter_place));
    }
    return WEFT_OK;
}

static weft_status reject_override(const wf_dx_resource *resource, const char *why,
                                   const char *value) {
    wf_dx_report(resource->declaration, "unfitting override", "%s %s", value, why);
    return WEFT_ERROR_ARGUMENT;
}

/* The bytecode says only whether a typed resource holds floats or integers. */
static int likely_channels(const wf_dx_shader *shader, const wf_dx_resource *resource) {
    bool loaded_uav = resource->file == REG_UAV && resource->uses & USE_READ;
    if (resource->uses & USE_ATOMIC || (loaded_uav && !shader->program.loads_any_format))
        return 1;
    int channels = resource->definition ? resource->definition->components : LANE_COUNT;
    return channels == 3 && resource->dimension != DIM_BUFFER ? LANE_COUNT : channels;
}

static weft_status choose_format(const wf_dx_shader *shader, wf_dx_resource *resource,
                                 const char *given) {
    if (given) {
        resource->format = wf_dx_format_named(given);
        if (wf_dx_type_returned(resource->format->encoding) != resource->type)
            return reject_override(resource, "holds another type than the shader's", given);
        if (resource->uses & USE_ATOMIC &&
            (resource->format->bits[1] || wf_dx_format_size(resource->format) != WORD_SIZE))
            return reject_override(resource, "is not one 32-bit channel, as atomics need", given);
    } else if (resource->file == REG_UAV || resource->dimension == DIM_BUFFER) {
        resource->format =
            wf_dx_default_format(resource->encoding, likely_channels(shader, resource));
    }
    return WEFT_OK;
}

static void plan_buffer(const wf_dx_shader *shader, wf_dx_resource *resource) {
    bool writable = resource->file != REG_RESOURCE && shader->program.stage != STAGE_VERTEX;
    resource->binding_type =
        writable ? WEFT_DXBC_STORAGE_BUFFER : WEFT_DXBC_READ_ONLY_STORAGE_BUFFER;
    if (resource->format)
        resource->stride = wf_dx_format_size(resource->format);
    /* Only atomics are coherent between workgroups in WGSL, and only they can write a part of a
     * word without touching its neighbours. */
    bool writes_parts = resource->uses & USE_WRITTEN && resource->stride % WORD_SIZE != 0;
    resource->atomic =
        writable && (resource->uses & USE_ATOMIC || resource->coherent || writes_parts);
}

static weft_status plan_storage_texture(wf_dx_resource *resource, const wf_dx_shader *shader) {
    if (!(resource->uses & USE_WRITTEN) &&
        (resource->uses & USE_READ || shader->program.stage == STAGE_VERTEX))
        resource->binding_type = WEFT_DXBC_READ_ONLY_STORAGE_TEXTURE;
    else if (resource->uses & USE_READ)
        resource->binding_type = WEFT_DXBC_READ_WRITE_STORAGE_TEXTURE;
    else
        resource->binding_type = WEFT_DXBC_WRITE_ONLY_STORAGE_TEXTURE;
    if (resource->coherent && resource->binding_type == WEFT_DXBC_READ_WRITE_STORAGE_TEXTURE &&
        shader->program.stage == STAGE_COMPUTE)
        return wf_dx_refuse(resource->declaration, "globally coherent texture");
    if (wf_dx_support_needed(resource->format, resource->binding_type) != SUPPORT_NEVER)
        return WEFT_OK;
    wf_dx_report(resource->declaration, "storage texture format",
                 "WebGPU cannot use %s in this way; an override can name another",
                 resource->format->name);
    return WEFT_ERROR_UNSUPPORTED;
}

static weft_status plan_texture(wf_dx_resource *resource, weft_dxbc_sample_type given) {
    resource->binding_type = WEFT_DXBC_TEXTURE;
    if (resource->type != TYPE_F32)
        resource->sample_type =
            resource->type == TYPE_I32 ? WEFT_DXBC_SAMPLE_SINT : WEFT_DXBC_SAMPLE_UINT;
    else if (resource->uses & USE_COMPARED)
        resource->sample_type = WEFT_DXBC_SAMPLE_DEPTH;
    else if (given && given <= WEFT_DXBC_SAMPLE_DEPTH)
        resource->sample_type = given;
    else /* a texture that is only loaded from may as well have any float format */
        resource->sample_type = resource->uses & USE_SAMPLED ? WEFT_DXBC_SAMPLE_FLOAT
                                                             : WEFT_DXBC_SAMPLE_UNFILTERABLE_FLOAT;
    if ((given && given != resource->sample_type) ||
        (given == WEFT_DXBC_SAMPLE_DEPTH && resource->dimension == DIM_3D) ||
        (given == WEFT_DXBC_SAMPLE_FLOAT && resource->dimension == DIM_2D_MS))
        return reject_override(resource, "does not fit the texture's use", "the sample type");
    return WEFT_OK;
}

static weft_status plan_resource(const wf_dx_shader *shader, wf_dx_resource *resource) {
    if (resource->file == REG_SAMPLER) {
        resource->binding_type =
            resource->comparison ? WEFT_DXBC_COMPARISON_SAMPLER : WEFT_DXBC_FILTERING_SAMPLER;
        return WEFT_OK;
    }
    if (resource->dimension == DIM_UNKNOWN) {
        resource->binding_type = WEFT_DXBC_UNIFORM_BUFFER;
        return WEFT_OK;
    }
    weft_dxbc_override given = find_override(shader, resource->first, resource->count);
    if (resource->dimension < DIM_RAW)
        WF_TRY(choose_format(shader, resource, given.format));
    if (!wf_dx_shapes[resource->dimension].view) {
        plan_buffer(shader, resource);
        return WEFT_OK;
    }
    return resource->file == REG_UAV ? plan_storage_texture(resource, shader)
                                     : plan_texture(resource, given.sample_type);
}

/* WebGPU lets a sampler filter only if each texture that it meets can be filtered. */
static weft_status plan_sampling(const wf_dx_instruction *instruction) {
    const wf_dx_resource *texture = wf_dx_operand_in_role(instruction, "t")->resource;
    wf_dx_resource *sampler = wf_dx_operand_in_role(instruction, "s")->resource;
    if (!sampler->comparison && texture->sample_type != WEFT_DXBC_SAMPLE_FLOAT)
        sampler->binding_type = WEFT_DXBC_NON_FILTERING_SAMPLER;
    if (texture->sample_type == WEFT_DXBC_SAMPLE_DEPTH &&
        (instruction->opcode == OP_SAMPLE_B || instruction->opcode == OP_SAMPLE_D))
        return wf_dx_refuse(instruction, "depth texture with a bias or gradients");
    return WEFT_OK;
}

static weft_status plan_draw_offsets(wf_dx_shader *shader) {
    bool reads_ids = wf_dx_has_system_value(&shader->inputs, SV_VERTEX_ID) ||
                     wf_dx_has_system_value(&shader->inputs, SV_INSTANCE_ID);
    shader->draw_offsets.used =
        reads_ids && (shader->options->draw_offsets || !shader->options->zero_bases);
    return place(shader, NULL, (weft_dxbc_register){WEFT_DXBC_CLASS_DRAW},
                 &shader->draw_offsets.place);
}

weft_status wf_dx_plan_resources(wf_dx_shader *shader) {
    uint32_t slots = 0;
    uint32_t members = 0; /* each register of a range lists its own */
    for (int i = 0; i < shader->resources.count; i++) {
        wf_dx_resource *resource = shader->resources.items[i];
        if (!wf_dx_is_used(resource))
            continue;
        slots += resource->count;
        if (slots > MOST_BINDINGS)
            return wf_dx_too_large(resource->declaration, "more than %d bindings", MOST_BINDINGS);
        members += resource->definition ? resource->count * resource->definition->nested_count : 0;
        if (members > MOST_MEMBERS)
            return wf_dx_too_large(resource->declaration, "more than %d constant-buffer members",
                                   MOST_MEMBERS);
        WF_TRY(plan_resource(shader, resource));
        WF_TRY(place_slots(shader, resource));
    }
    for (int i = 0; i < shader->steps.count; i++)
        if (wf_dx_kind_of(shader->steps.items[i].instruction) == KIND_SAMPLE)
            WF_TRY(plan_sampling(shader->steps.items[i].instruction));
    return plan_draw_offsets(shader);
}
