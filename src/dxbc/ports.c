/* The entry point's parameters and results, from the declarations and the signatures.
 *
 * Direct3D links stages by register, and packs several semantics into one. So a varying is a whole
 * register: four components, at the location of the register's number. */
#include <string.h>

#include "base/text.h"
#include "dxbc/shader.h"

enum {
    MOST_TARGETS = 8
};

typedef struct builtin {
    const char *name, *semantic;
    wf_dx_type type;
    int components;
    wf_dx_system_value system_value;
} builtin;

static const builtin system_builtins[] = {
    [SV_POSITION] = {"position", "SV_Position", TYPE_F32, 4, SV_POSITION},
    [SV_CLIP_DISTANCE] = {"clip_distances", "SV_ClipDistance", TYPE_F32, 0, SV_CLIP_DISTANCE},
    [SV_VERTEX_ID] = {"vertex_index", "SV_VertexID", TYPE_U32, 1, SV_VERTEX_ID},
    [SV_PRIMITIVE_ID] = {"primitive_index", "SV_PrimitiveID", TYPE_U32, 1, SV_PRIMITIVE_ID},
    [SV_INSTANCE_ID] = {"instance_index", "SV_InstanceID", TYPE_U32, 1, SV_INSTANCE_ID},
    [SV_FRONT_FACE] = {"front_facing", "SV_IsFrontFace", TYPE_BOOL, 1, SV_FRONT_FACE},
    [SV_SAMPLE_INDEX] = {"sample_index", "SV_SampleIndex", TYPE_U32, 1, SV_SAMPLE_INDEX},
};

static const builtin register_builtins[IO_COUNT] = {
    [IO_THREAD_ID] = {"global_invocation_id", "SV_DispatchThreadID", TYPE_U32, 3},
    [IO_GROUP_ID] = {"workgroup_id", "SV_GroupID", TYPE_U32, 3},
    [IO_ID_IN_GROUP] = {"local_invocation_id", "SV_GroupThreadID", TYPE_U32, 3},
    [IO_INDEX_IN_GROUP] = {"local_invocation_index", "SV_GroupIndex", TYPE_U32, 1},
    [IO_COVERAGE] = {"sample_mask", "SV_Coverage", TYPE_U32, 1},
    [IO_DEPTH] = {"frag_depth", "SV_Depth", TYPE_F32, 1},
};

static const char *const interpolations[INTERPOLATE_COUNT] = {
    [INTERPOLATE_CONSTANT] = "flat",
    [INTERPOLATE_CENTROID] = "perspective, centroid",
    [INTERPOLATE_SCREEN] = "linear",
    [INTERPOLATE_SCREEN_CENTROID] = "linear, centroid",
    [INTERPOLATE_SAMPLE] = "perspective, sample",
    [INTERPOLATE_SCREEN_SAMPLE] = "linear, sample",
};

static wf_dx_port *add_port(wf_dx_shader *shader, wf_dx_side *side, wf_dx_port port) {
    static const weft_dxbc_scalar scalars[] = {[TYPE_BOOL] = WEFT_DXBC_BOOL,
                                               [TYPE_F32] = WEFT_DXBC_FLOAT,
                                               [TYPE_I32] = WEFT_DXBC_INT,
                                               [TYPE_U32] = WEFT_DXBC_UINT};
    port.attribute.type = scalars[port.type];
    wf_dx_port *added = wf_arena_copy(shader->arena, &port, sizeof port);
    return added && WF_PUSH(shader->arena, &side->ports, added) ? added : NULL;
}

static wf_dx_port *find_or_add_builtin(wf_dx_shader *shader, wf_dx_side *side,
                                       const builtin *which) {
    for (int i = 0; i < side->ports.count; i++)
        if (side->ports.items[i]->attribute.builtin == which->name)
            return side->ports.items[i];
    wf_dx_port port = {
        .system_value = which->system_value, .type = which->type, .name = which->name};
    port.attribute = (weft_dxbc_attribute){.semantic = which->semantic,
                                           .builtin = which->name,
                                           .components = (uint32_t)which->components};
    return add_port(shader, side, port);
}

wf_dx_port *wf_dx_need_thread_index(wf_dx_shader *shader) {
    return find_or_add_builtin(shader, &shader->inputs, &register_builtins[IO_INDEX_IN_GROUP]);
}

bool wf_dx_has_system_value(const wf_dx_side *side, wf_dx_system_value value) {
    for (int i = 0; i < side->ports.count; i++)
        if (side->ports.items[i]->system_value == value)
            return true;
    return false;
}

static const wf_dx_element *element_at(const wf_dx_signature *signature, int index, int lane) {
    for (int i = 0; i < signature->count; i++)
        if (signature->elements[i].index == (uint32_t)index &&
            wf_dx_has_lane(signature->elements[i].mask, lane))
            return &signature->elements[i];
    return NULL;
}

/* Some system values reach a pixel shader just as the stage before wrote them. */
static bool is_passed_on(uint32_t system_value) {
    return system_value == SV_NONE ||
           (system_value >= SV_CLIP_DISTANCE && system_value <= SV_VIEWPORT_INDEX);
}

static bool is_varying(const wf_dx_shader *shader, const wf_dx_side *side) {
    return shader->program.stage == (side == &shader->inputs ? STAGE_PIXEL : STAGE_VERTEX);
}

static bool has_location(const wf_dx_shader *shader, const wf_dx_side *side, int index, int lane) {
    wf_dx_system_value value = side->lanes[index][lane].system_value;
    if (index >= IO_NUMBERED)
        return false;
    return value == SV_NONE ||
           (side == &shader->inputs && is_varying(shader, side) && is_passed_on(value));
}

static bool stage_has_builtin(const wf_dx_shader *shader, const wf_dx_side *side,
                              wf_dx_system_value value) {
    if (side == &shader->outputs)
        return is_varying(shader, side) && (value == SV_POSITION || value == SV_CLIP_DISTANCE);
    if (shader->program.stage == STAGE_VERTEX)
        return value == SV_VERTEX_ID || value == SV_INSTANCE_ID;
    return value == SV_POSITION || value == SV_PRIMITIVE_ID || value == SV_FRONT_FACE ||
           value == SV_SAMPLE_INDEX;
}

static weft_status check_system_value(const wf_dx_shader *shader, const wf_dx_side *side,
                                      const wf_dx_lane *declared) {
    const wf_dx_instruction *dcl = declared->declaration;
    wf_dx_system_value value = declared->system_value;
    if (value == SV_CULL_DISTANCE)
        return wf_dx_refuse(dcl, "cull distance");
    if (value == SV_TARGET_INDEX || value == SV_VIEWPORT_INDEX)
        return wf_dx_refuse(dcl, "choice of layer or viewport");
    if (!stage_has_builtin(shader, side, value))
        return wf_dx_malformed(dcl, "a system value that this stage does not have");
    if ((value == SV_CLIP_DISTANCE || value == SV_PRIMITIVE_ID) && !shader->options->extensions) {
        wf_dx_report(dcl, value == SV_CLIP_DISTANCE ? "clip distance" : "primitive id",
                     "it needs an optional WebGPU feature, which the option `extensions` allows");
        return WEFT_ERROR_UNSUPPORTED;
    }
    return WEFT_OK;
}

static weft_status add_builtin(wf_dx_shader *shader, wf_dx_side *side, int index, int lane) {
    wf_dx_lane *declared = &side->lanes[index][lane];
    const wf_dx_instruction *dcl = declared->declaration;
    wf_dx_system_value value = declared->system_value;
    if (index < IO_NUMBERED)
        WF_TRY(check_system_value(shader, side, declared));
    wf_dx_port *port = find_or_add_builtin(
        shader, side, index < IO_NUMBERED ? &system_builtins[value] : &register_builtins[index]);
    if (!port)
        return wf_fail_memory();
    declared->port = port;
    if (value == SV_CLIP_DISTANCE) /* an array of them all, from whichever register */
        return ++port->attribute.components > MOST_CLIP_DISTANCES
                   ? wf_dx_malformed(dcl, "more than %d clip distances", MOST_CLIP_DISTANCES)
                   : WEFT_OK;
    int components = (int)port->attribute.components;
    if ((port->lanes && (port->index != index || components == 1)) ||
        (components > 1 && lane >= components))
        return wf_dx_malformed(dcl, "a system value with too many lanes");
    port->index = index;
    port->lanes |= 1U << lane;

    /* In WGSL it is asking for the sample's index that makes a shader run for each sample. */
    uint32_t mode = wf_dx_bits(dcl->token, FIELD_MODE);
    if (dcl->opcode == OP_DCL_INPUT_PS_SIV && mode >= INTERPOLATE_SAMPLE)
        find_or_add_builtin(shader, side, &system_builtins[SV_SAMPLE_INDEX]);
    return WEFT_OK;
}

/* Names a port after all the semantics in its register. Mixed types travel as bits. */
static void describe_register(wf_dx_shader *shader, const wf_dx_side *side, wf_dx_port *port) {
    const wf_dx_signature *signature =
        side == &shader->inputs ? &shader->program.inputs : &shader->program.outputs;
    const wf_dx_element *previous = NULL;
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        const wf_dx_element *element = element_at(signature, port->index, lane);
        if (!element || (is_varying(shader, side) && !is_passed_on(element->system_value)))
            continue;
        port->attribute.components = (uint32_t)lane + 1;
        if (element == previous)
            continue;
        const char *name =
            wf_format(shader->arena, "%s%u", element->semantic, element->semantic_index);
        if (previous) {
            port->name = wf_format(shader->arena, "%s_%s", port->name, name);
            port->type = port->type == element->type ? port->type : TYPE_U32;
        } else {
            port->name = name;
            port->type = element->type;
            port->attribute.semantic = element->semantic;
            port->attribute.semantic_index = element->semantic_index;
        }
        previous = element;
    }
}

static weft_status set_interpolation(const wf_dx_side *side, wf_dx_port *port) {
    const wf_dx_instruction *first =
        side->lanes[port->index][wf_dx_lowest_lane(port->lanes)].declaration;
    uint32_t mode = wf_dx_bits(first->token, FIELD_MODE);
    if (mode >= INTERPOLATE_COUNT)
        return wf_dx_malformed(first, "an unknown interpolation mode");
    FOR_EACH_LANE (lane, port->lanes) {
        const wf_dx_instruction *dcl = side->lanes[port->index][lane].declaration;
        if (wf_dx_bits(dcl->token, FIELD_MODE) != mode)
            return wf_dx_malformed(dcl, "two interpolation modes in one register");
    }
    if (port->type != TYPE_F32 && mode > INTERPOLATE_CONSTANT)
        return wf_dx_malformed(first, "an integer that is interpolated");
    port->attribute.interpolation =
        interpolations[port->type == TYPE_F32 ? mode : INTERPOLATE_CONSTANT];
    return WEFT_OK;
}

static weft_status add_location(wf_dx_shader *shader, wf_dx_side *side, int index, unsigned lanes) {
    const wf_dx_instruction *dcl = side->lanes[index][wf_dx_lowest_lane(lanes)].declaration;
    wf_dx_port port = {.index = index, .lanes = (uint8_t)lanes};
    port.attribute.location = (uint32_t)index;
    describe_register(shader, side, &port);
    if (port.type == TYPE_ANY || lanes >> port.attribute.components)
        return wf_dx_malformed(dcl, "a register that the signature does not describe");

    bool is_input = side == &shader->inputs;
    if (!is_input && shader->program.stage == STAGE_PIXEL &&
        index >= (shader->options->dual_source ? 2 : MOST_TARGETS))
        return wf_dx_malformed(dcl, "a render target past the last");
    /* Four components fit every render target, and every other stage's view of a varying. */
    if (!is_input || is_varying(shader, side))
        port.attribute.components = LANE_COUNT;
    if (is_varying(shader, side) && is_input)
        WF_TRY(set_interpolation(side, &port));
    else if (is_varying(shader, side) && port.type != TYPE_F32)
        port.attribute.interpolation = interpolations[INTERPOLATE_CONSTANT];

    wf_dx_port *added = add_port(shader, side, port);
    FOR_EACH_LANE (lane, lanes)
        side->lanes[index][lane].port = added;
    return wf_dx_memory_status(shader);
}

static weft_status add_ports(wf_dx_shader *shader, wf_dx_side *side, bool with_locations) {
    for (int index = 0; index < IO_COUNT; index++) {
        unsigned located = 0;
        for (int lane = 0; lane < LANE_COUNT; lane++) {
            if (!side->lanes[index][lane].declaration)
                continue;
            if (has_location(shader, side, index, lane))
                located |= 1U << lane;
            else
                WF_TRY(add_builtin(shader, side, index, lane));
        }
        if (located && with_locations)
            WF_TRY(add_location(shader, side, index, located));
    }
    return WEFT_OK;
}

static bool same_semantic(const wf_dx_element *a, const wf_dx_element *b) {
    const char *left = a->semantic;
    const char *right = b->semantic;
    for (; *left && wf_ascii_lower(*left) == wf_ascii_lower(*right); left++)
        right++;
    return *left == *right && a->semantic_index == b->semantic_index;
}

/* Gives the vertex shader the varying that the pixel shader reads. Lanes that it does not write
 * are zero, as the layer and the viewport are in Direct3D when no stage chooses them. */
static weft_status link_varying(wf_dx_shader *vertex, const wf_dx_shader *pixel, wf_dx_port port) {
    unsigned wanted = port.lanes;
    port.lanes = 0;
    FOR_EACH_LANE (lane, wanted) {
        const wf_dx_element *taken = element_at(&pixel->program.inputs, port.index, lane);
        const wf_dx_element *given = element_at(&vertex->program.outputs, port.index, lane);
        if (!taken || taken->system_value == SV_TARGET_INDEX ||
            taken->system_value == SV_VIEWPORT_INDEX)
            continue;
        if (!given || !same_semantic(given, taken))
            return wf_fail(
                WEFT_ERROR_ARGUMENT,
                "mismatched pair: the pixel shader takes %s%u from register %d, where "
                "the vertex shader gives %s",
                taken->semantic, taken->semantic_index, port.index,
                given ? wf_format(vertex->arena, "%s%u", given->semantic, given->semantic_index)
                      : "nothing");
        port.lanes |= 1U << lane;
    }
    wf_dx_port *added = add_port(vertex, &vertex->outputs, port);
    FOR_EACH_LANE (lane, port.lanes) {
        wf_dx_lane *declared = &vertex->outputs.lanes[port.index][lane];
        if (!declared->declaration && added)
            added->lanes &= ~(1U << lane);
        else if (!declared->port) /* a clip distance keeps its builtin */
            declared->port = added;
    }
    return wf_dx_memory_status(vertex);
}

static weft_status check_dual_source(const wf_dx_side *outputs) {
    const wf_dx_port *first = outputs->lanes[0][0].port;
    const wf_dx_port *second = outputs->lanes[1][0].port;
    if (first && second && first->type == second->type)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_ARGUMENT, "dual-source blending: the shader must write render "
                                        "targets 0 and 1, with one type");
}

weft_status wf_dx_find_ports(wf_dx_shader *shader, const wf_dx_shader *next) {
    WF_TRY(add_ports(shader, &shader->inputs, true));
    WF_TRY(add_ports(shader, &shader->outputs, !next));
    for (int i = 0; next && i < next->inputs.ports.count; i++)
        if (!next->inputs.ports.items[i]->attribute.builtin)
            WF_TRY(link_varying(shader, next, *next->inputs.ports.items[i]));
    /* WGSL demands a position. Where Direct3D has none, it stays zero, which draws nothing. */
    if (shader->program.stage == STAGE_VERTEX)
        find_or_add_builtin(shader, &shader->outputs, &system_builtins[SV_POSITION]);
    if (shader->program.stage == STAGE_PIXEL && shader->options->dual_source)
        WF_TRY(check_dual_source(&shader->outputs));
    return wf_dx_memory_status(shader);
}
