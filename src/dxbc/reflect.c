#include "dxbc/reflect.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"

/* Each limit that a shader can pass, with WebGPU's default. */
#define LIMITS(X)                                                                                  \
    X(BIND_GROUPS, "maxBindGroups", 4)                                                             \
    X(BINDINGS, "maxBindingsPerBindGroup", 1000)                                                   \
    X(TEXTURES, "maxSampledTexturesPerShaderStage", 16)                                            \
    X(SAMPLERS, "maxSamplersPerShaderStage", 16)                                                   \
    X(STORAGE_BUFFERS, "maxStorageBuffersPerShaderStage", 8)                                       \
    X(STORAGE_TEXTURES, "maxStorageTexturesPerShaderStage", 4)                                     \
    X(UNIFORM_BUFFERS, "maxUniformBuffersPerShaderStage", 12)                                      \
    X(VERTEX_ATTRIBUTES, "maxVertexAttributes", 16)                                                \
    X(VARYINGS, "maxInterStageShaderVariables", 16)                                                \
    X(WORKGROUP_STORAGE, "maxComputeWorkgroupStorageSize", 16384)                                  \
    X(INVOCATIONS, "maxComputeInvocationsPerWorkgroup", 256)                                       \
    X(SIZE_X, "maxComputeWorkgroupSizeX", 256)                                                     \
    X(SIZE_Y, "maxComputeWorkgroupSizeY", 256)                                                     \
    X(SIZE_Z, "maxComputeWorkgroupSizeZ", 64)

#define LIMIT_ENUMERATOR(id, name, value) LIMIT_##id,
#define LIMIT_DEFAULT(id, name, value) {name, value},

typedef enum limit {
    LIMITS(LIMIT_ENUMERATOR) LIMIT_COUNT
} limit;

static const weft_dxbc_limit default_limits[LIMIT_COUNT] = {LIMITS(LIMIT_DEFAULT)};

enum {
    WORKGROUP_VARIABLE_ALIGNMENT = 16
};

typedef struct reflector {
    wf_arena *arena;
    WF_LIST(weft_dxbc_binding) bindings;
    WF_LIST(const char *) features;
    uint32_t needed[LIMIT_COUNT];
} reflector;

static const char *copy_text(reflector *r, const char *text) {
    return wf_format(r->arena, "%s", text);
}

static void need(reflector *r, limit which, int64_t value) {
    r->needed[which] = (uint32_t)wf_max(r->needed[which], value);
}

static void need_feature(reflector *r, const char *name) {
    for (int i = 0; i < r->features.count; i++)
        if (strcmp(r->features.items[i], name) == 0)
            return;
    (void)WF_PUSH(r->arena, &r->features, name);
}

/* Bindings */

static const weft_dxbc_member *copy_members(reflector *r, const weft_dxbc_member *members,
                                            size_t count) {
    weft_dxbc_member *copy = wf_arena_copy(r->arena, members, count * sizeof *members);
    for (size_t i = 0; copy && i < count; i++) {
        copy[i].name = copy_text(r, members[i].name);
        copy[i].members = copy_members(r, members[i].members, members[i].member_count);
    }
    return count > 0 ? copy : NULL;
}

static weft_dxbc_binding describe_resource(reflector *r, const wf_dx_resource *resource) {
    weft_dxbc_binding binding = {.source = resource->first,
                                 .type = resource->binding_type,
                                 .stride = resource->stride,
                                 .view = wf_dx_shapes[resource->dimension].view,
                                 .sample_type = resource->sample_type,
                                 .multisampled = resource->dimension == DIM_2D_MS};
    if (resource->format && binding.type != WEFT_DXBC_TEXTURE)
        binding.format = resource->format->name;
    if (resource->file == REG_CONSTANTS) {
        binding.min_size = resource->rows * ROW_SIZE;
        binding.member_count = resource->definition ? resource->definition->member_count : 0;
        if (binding.member_count > 0)
            binding.members = copy_members(r, resource->definition->members, binding.member_count);
    } else if (resource->file != REG_SAMPLER && !binding.view) {
        binding.min_size = (uint32_t)wf_max(resource->stride, WORD_SIZE);
    }
    if (binding.format && binding.view) {
        wf_dx_support support = wf_dx_support_needed(resource->format, binding.type);
        if (support != SUPPORT_CORE)
            need_feature(r, support == SUPPORT_TIER_1 ? "texture-formats-tier1"
                                                      : "texture-formats-tier2");
    }
    return binding;
}

static void add_binding(reflector *r, const wf_dx_shader *shader, weft_dxbc_binding binding,
                        const char *name, wf_dx_place place) {
    binding.name = copy_text(r, name);
    binding.group = place.group;
    binding.binding = place.binding;
    binding.visibility = wf_dx_public_stage(shader);
    (void)WF_PUSH(r->arena, &r->bindings, binding);
}

static void add_resource(reflector *r, const wf_dx_shader *shader, const wf_dx_resource *resource) {
    weft_dxbc_binding binding = describe_resource(r, resource);
    for (uint32_t i = 0; i < resource->count; i++, binding.source.index++) {
        const wf_dx_slot *slot = &resource->slots[i];
        if (!slot->used)
            continue;
        add_binding(r, shader, binding, slot->source_name, slot->place);
        weft_dxbc_binding counter = {
            .source = binding.source, .type = WEFT_DXBC_STORAGE_BUFFER, .min_size = WORD_SIZE};
        counter.source.kind = WEFT_DXBC_CLASS_COUNTER;
        if (resource->uses & USE_COUNTER)
            add_binding(r, shader, counter, slot->source_name, slot->counter_place);
    }
}

static void add_bindings(reflector *r, const wf_dx_shader *shader) {
    for (int i = 0; i < shader->resources.count; i++)
        if (wf_dx_is_bound(shader->resources.items[i]) && wf_dx_is_used(shader->resources.items[i]))
            add_resource(r, shader, shader->resources.items[i]);
    weft_dxbc_binding draw = {.source.kind = WEFT_DXBC_CLASS_DRAW,
                              .type = WEFT_DXBC_UNIFORM_BUFFER,
                              .min_size = 2 * WORD_SIZE};
    if (shader->draw_offsets.used)
        add_binding(r, shader, draw, "draw_offsets", shader->draw_offsets.place);
}

static int compare_places(const void *left, const void *right) {
    const weft_dxbc_binding *a = left;
    const weft_dxbc_binding *b = right;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    if (a->binding != b->binding)
        return a->binding < b->binding ? -1 : 1;
    return (int)a->visibility - (int)b->visibility;
}

static bool is_either(int a, int b, int one, int other) {
    return (a == one || a == other) && (b == one || b == other);
}

/* Makes `kept` serve for both stages, if one layout entry can. */
static bool merge_binding(weft_dxbc_binding *kept, const weft_dxbc_binding *other) {
    if (is_either(kept->type, other->type, WEFT_DXBC_FILTERING_SAMPLER,
                  WEFT_DXBC_NON_FILTERING_SAMPLER))
        kept->type = kept->type == other->type ? kept->type : WEFT_DXBC_NON_FILTERING_SAMPLER;
    else if (kept->type != other->type)
        return false;
    if (is_either(kept->sample_type, other->sample_type, WEFT_DXBC_SAMPLE_FLOAT,
                  WEFT_DXBC_SAMPLE_UNFILTERABLE_FLOAT))
        kept->sample_type =
            kept->sample_type == other->sample_type ? kept->sample_type : WEFT_DXBC_SAMPLE_FLOAT;
    else if (kept->sample_type != other->sample_type)
        return false;
    if (kept->visibility & other->visibility || kept->view != other->view ||
        kept->multisampled != other->multisampled || kept->format != other->format ||
        kept->stride != other->stride)
        return false;
    kept->visibility |= other->visibility;
    kept->min_size = (uint32_t)wf_max(kept->min_size, other->min_size);
    if (other->member_count > kept->member_count) {
        kept->members = other->members;
        kept->member_count = other->member_count;
    }
    return true;
}

static weft_status order_bindings(reflector *r) {
    weft_dxbc_binding *items = r->bindings.items;
    if (r->bindings.count == 0)
        return WEFT_OK;
    qsort(items, (size_t)r->bindings.count, sizeof *items, compare_places);
    int count = 1;
    for (int i = 1; i < r->bindings.count; i++) {
        weft_dxbc_binding *kept = &items[count - 1];
        if (kept->group != items[i].group || kept->binding != items[i].binding)
            items[count++] = items[i];
        else if (!merge_binding(kept, &items[i]))
            return wf_fail(WEFT_ERROR_ARGUMENT,
                           "binding clash: %s and %s cannot share group %u, binding %u", kept->name,
                           items[i].name, kept->group, kept->binding);
    }
    r->bindings.count = count;
    return WEFT_OK;
}

/* Limits */

static void count_bindings(reflector *r, weft_dxbc_stage stage) {
    static const limit counted_in[] = {
        [WEFT_DXBC_UNIFORM_BUFFER] = LIMIT_UNIFORM_BUFFERS,
        [WEFT_DXBC_STORAGE_BUFFER] = LIMIT_STORAGE_BUFFERS,
        [WEFT_DXBC_READ_ONLY_STORAGE_BUFFER] = LIMIT_STORAGE_BUFFERS,
        [WEFT_DXBC_FILTERING_SAMPLER] = LIMIT_SAMPLERS,
        [WEFT_DXBC_NON_FILTERING_SAMPLER] = LIMIT_SAMPLERS,
        [WEFT_DXBC_COMPARISON_SAMPLER] = LIMIT_SAMPLERS,
        [WEFT_DXBC_TEXTURE] = LIMIT_TEXTURES,
        [WEFT_DXBC_WRITE_ONLY_STORAGE_TEXTURE] = LIMIT_STORAGE_TEXTURES,
        [WEFT_DXBC_READ_ONLY_STORAGE_TEXTURE] = LIMIT_STORAGE_TEXTURES,
        [WEFT_DXBC_READ_WRITE_STORAGE_TEXTURE] = LIMIT_STORAGE_TEXTURES,
    };
    int counts[LIMIT_COUNT] = {0};
    for (int i = 0; i < r->bindings.count; i++) {
        const weft_dxbc_binding *binding = &r->bindings.items[i];
        need(r, LIMIT_BIND_GROUPS, (int64_t)binding->group + 1);
        need(r, LIMIT_BINDINGS, (int64_t)binding->binding + 1);
        if (binding->visibility & stage)
            need(r, counted_in[binding->type], ++counts[counted_in[binding->type]]);
    }
}

/* Builtins other than the position take room among the varyings too. */
static void count_ports(reflector *r, const wf_dx_side *side, limit which) {
    int count = 0;
    int clip_slots = 0;
    for (int i = 0; i < side->ports.count; i++)
        if (side->ports.items[i]->system_value == SV_CLIP_DISTANCE)
            clip_slots = (int)wf_ceil_div(side->ports.items[i]->attribute.components, LANE_COUNT);
    for (int i = 0; i < side->ports.count; i++) {
        const wf_dx_port *port = side->ports.items[i];
        if (!port->attribute.builtin)
            need(r, which, (int64_t)port->attribute.location + 1 + clip_slots);
        if (port->system_value != SV_POSITION)
            need(r, which, ++count);
    }
}

static void count_workgroup(reflector *r, const wf_dx_shader *shader) {
    const uint32_t *size = shader->workgroup_size;
    int64_t bytes = shader->thread_index ? WORKGROUP_VARIABLE_ALIGNMENT : 0;
    for (int i = 0; i < shader->resources.count; i++) {
        const wf_dx_resource *resource = shader->resources.items[i];
        if (wf_dx_is_used(resource))
            bytes +=
                wf_round_up((int64_t)resource->words * WORD_SIZE, WORKGROUP_VARIABLE_ALIGNMENT);
    }
    need(r, LIMIT_WORKGROUP_STORAGE, bytes);
    need(r, LIMIT_INVOCATIONS, (int64_t)size[0] * size[1] * size[2]);
    for (int axis = 0; axis < 3; axis++)
        need(r, LIMIT_SIZE_X + axis, size[axis]);
}

static void count_needs(reflector *r, const wf_dx_shader *shader) {
    count_bindings(r, wf_dx_public_stage(shader));
    if (shader->program.stage == STAGE_COMPUTE) {
        count_workgroup(r, shader);
    } else if (shader->program.stage == STAGE_VERTEX) {
        count_ports(r, &shader->inputs, LIMIT_VERTEX_ATTRIBUTES);
        count_ports(r, &shader->outputs, LIMIT_VARYINGS);
    } else {
        count_ports(r, &shader->inputs, LIMIT_VARYINGS);
    }
    if (wf_dx_has_system_value(&shader->outputs, SV_CLIP_DISTANCE))
        need_feature(r, "clip-distances");
    if (wf_dx_has_system_value(&shader->inputs, SV_PRIMITIVE_ID))
        need_feature(r, "primitive-index");
    if (shader->program.stage == STAGE_PIXEL && shader->options->dual_source)
        need_feature(r, "dual-source-blending");
}

/* Entry points */

static const weft_dxbc_attribute *copy_attributes(reflector *r, const wf_dx_side *side) {
    weft_dxbc_attribute *attributes = WF_NEW(r->arena, weft_dxbc_attribute, side->ports.count);
    for (int i = 0; attributes && i < side->ports.count; i++) {
        attributes[i] = side->ports.items[i]->attribute;
        attributes[i].semantic = copy_text(r, attributes[i].semantic);
    }
    return attributes;
}

static weft_dxbc_entry_point describe_entry_point(reflector *r, const wf_dx_shader *shader) {
    weft_dxbc_entry_point entry = {.name = shader->entry_name,
                                   .stage = wf_dx_public_stage(shader),
                                   .model_major = shader->program.major,
                                   .model_minor = shader->program.minor,
                                   .inputs = copy_attributes(r, &shader->inputs),
                                   .input_count = (size_t)shader->inputs.ports.count,
                                   .outputs = copy_attributes(r, &shader->outputs),
                                   .output_count = (size_t)shader->outputs.ports.count,
                                   .line_count = (size_t)shader->lines.count};
    memcpy(entry.workgroup_size, shader->workgroup_size, sizeof entry.workgroup_size);
    entry.lines =
        wf_arena_copy(r->arena, shader->lines.items, entry.line_count * sizeof *entry.lines);
    return entry;
}

weft_status wf_dx_reflect(wf_arena *arena, const wf_dx_shader *shaders, int count,
                          weft_dxbc_reflection *reflection) {
    reflector r = {.arena = arena};
    weft_dxbc_entry_point *entries = WF_NEW(arena, weft_dxbc_entry_point, count);
    weft_dxbc_limit *limits = WF_NEW(arena, weft_dxbc_limit, LIMIT_COUNT);
    if (!entries || !limits)
        return wf_fail_memory();
    for (int i = 0; i < count; i++) {
        entries[i] = describe_entry_point(&r, &shaders[i]);
        add_bindings(&r, &shaders[i]);
    }
    WF_TRY(order_bindings(&r));
    for (int i = 0; i < count; i++)
        count_needs(&r, &shaders[i]);
    size_t limit_count = 0;
    for (int i = 0; i < LIMIT_COUNT; i++)
        if (r.needed[i] > default_limits[i].value)
            limits[limit_count++] = (weft_dxbc_limit){default_limits[i].name, r.needed[i]};
    *reflection = (weft_dxbc_reflection){.entry_points = entries,
                                         .entry_point_count = (size_t)count,
                                         .bindings = r.bindings.items,
                                         .binding_count = (size_t)r.bindings.count,
                                         .features = r.features.items,
                                         .feature_count = (size_t)r.features.count,
                                         .limits = limits,
                                         .limit_count = limit_count};
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}
