/* Sampling, loads, stores and size queries.
 *
 * WGSL's texture_1d has no levels or layers, so a one-dimensional texture is bound as a
 * two-dimensional one with a single row. A depth texture reads as (depth, 0, 0, 1). */
#include <string.h>

#include "dxbc/numbers.h"
#include "dxbc/write/writer.h"

enum {
    MOST_ARGUMENTS = 8,
    GATHER_OFFSET_BITS = 6
};

#define HALF_BITS 0x3f000000U

typedef struct texture_access {
    wf_dx_writer *w;
    const wf_dx_instruction *instruction;
    const wf_dx_resource *texture;
    const wf_dx_shape *shape;
    wf_dx_slot *slot;
    bool is_depth, has_levels;
    int axes; /* in WGSL */
    wf_dx_value arguments[MOST_ARGUMENTS];
    int argument_count;
} texture_access;

const char *wf_dx_texture_type(wf_dx_writer *w, const wf_dx_resource *texture) {
    const char *suffix = wf_dx_shapes[texture->dimension].suffix;
    if (texture->sample_type == WEFT_DXBC_SAMPLE_DEPTH)
        return FORMAT(w, "texture_depth_%s", suffix);
    if (texture->binding_type == WEFT_DXBC_TEXTURE)
        return FORMAT(w, "texture_%s<%s>", suffix, wf_dx_type_name(texture->type, 1));
    const char *access = "read_write";
    if (texture->binding_type != WEFT_DXBC_READ_WRITE_STORAGE_TEXTURE)
        access = texture->binding_type == WEFT_DXBC_READ_ONLY_STORAGE_TEXTURE ? "read" : "write";
    return FORMAT(w, "texture_storage_%s<%s, %s>", suffix, texture->format->name, access);
}

/* What a load outside a resource gives: zeros, with an alpha of 1 if the format has none. */
wf_dx_value wf_dx_missing_texel(wf_dx_writer *w, const wf_dx_resource *resource) {
    uint32_t bits[LANE_COUNT] = {0};
    if (resource->sample_type == WEFT_DXBC_SAMPLE_DEPTH ||
        (resource->format && !resource->format->bits[LANE_COUNT - 1]))
        bits[LANE_COUNT - 1] = resource->type == TYPE_F32 ? ONE_BITS : 1;
    return wf_dx_literals(w, bits, LANE_COUNT, resource->type);
}

static void add_argument(texture_access *t, wf_dx_value value) {
    t->arguments[t->argument_count++] = value;
}

static wf_dx_value call(texture_access *t, const char *function, int width) {
    return wf_dx_call(t->w, function, t->texture->type, width, t->arguments, t->argument_count);
}

/* A source's lanes along the texture's axes. `row` stands in for the axis that 1D lacks. */
static wf_dx_value along_axes(texture_access *t, const wf_dx_operand *source, uint32_t row) {
    wf_dx_value value = wf_dx_read(t->w, source, wf_dx_first_lanes(t->shape->axes), source->type);
    if (t->shape->axes > 1)
        return value;
    wf_dx_value second = wf_dx_splat(t->w, row, 1, source->type);
    return wf_dx_construct(t->w, ARGUMENTS(value, second));
}

/* The immediate offset; with no text if it is zero. */
static wf_dx_value texel_offset(texture_access *t) {
    uint32_t bits[LANE_COUNT] = {0};
    bool is_zero = true;
    for (int axis = 0; axis < MOST_AXES && !t->shape->cube; axis++) {
        bits[axis] = axis < t->shape->axes ? (uint32_t)t->instruction->texel_offset[axis] : 0;
        is_zero &= bits[axis] == 0;
    }
    return is_zero ? (wf_dx_value){0} : wf_dx_literals(t->w, bits, t->axes, TYPE_I32);
}

/* Sampling */

static wf_dx_value rounded(wf_dx_writer *w, wf_dx_value value) {
    return wf_dx_convert(w, wf_dx_builtin(w, "round", &value, 1), TYPE_I32);
}

/* WGSL's offsets are constants, so one that is computed moves the coordinates instead. */
static wf_dx_value move_by_texels(texture_access *t, wf_dx_value place,
                                  const wf_dx_operand *source) {
    wf_dx_writer *w = t->w;
    wf_dx_value offset = along_axes(t, source, 0);
    wf_dx_value start = wf_dx_uint(w, 0);
    wf_dx_value bits = wf_dx_uint(w, GATHER_OFFSET_BITS);
    offset =
        wf_dx_convert(w, wf_dx_builtin(w, "extractBits", ARGUMENTS(offset, start, bits)), TYPE_F32);
    wf_dx_value size =
        wf_dx_named(FORMAT(w, "vec2f(textureDimensions(%s))", t->slot->name), TYPE_F32, 2);
    return wf_dx_binary(w, place, "+", wf_dx_binary(w, offset, "/", size));
}

static void add_sample_arguments(texture_access *t, const wf_dx_operand *sampler) {
    wf_dx_writer *w = t->w;
    const wf_dx_instruction *instruction = t->instruction;
    const wf_dx_operand *place = wf_dx_operand_in_role(instruction, "p");
    const wf_dx_operand *moved = wf_dx_operand_in_role(instruction, "o");
    add_argument(t, wf_dx_named(t->slot->name, TYPE_ANY, 1));
    add_argument(t, wf_dx_named(wf_dx_chosen_slot(w, sampler)->name, TYPE_ANY, 1));
    wf_dx_value coordinates = along_axes(t, place, HALF_BITS);
    add_argument(t, moved ? move_by_texels(t, coordinates, moved) : coordinates);
    if (t->shape->layered)
        add_argument(t, rounded(w, wf_dx_read(w, place, 1U << t->shape->axes, TYPE_F32)));
    /* The operands after the sampler come in the order that WGSL wants. */
    for (const wf_dx_operand *extra = sampler + 1;
         extra < instruction->operands + instruction->operand_count; extra++) {
        wf_dx_value value =
            extra->role == 'g' ? along_axes(t, extra, 0) : wf_dx_read(w, extra, 1, TYPE_F32);
        add_argument(t,
                     t->is_depth && instruction->opcode == OP_SAMPLE_L ? rounded(w, value) : value);
    }
    wf_dx_value offset = texel_offset(t);
    if (offset.text)
        add_argument(t, offset);
}

static wf_dx_value depth_as_texel(wf_dx_writer *w, wf_dx_value depth) {
    return wf_dx_named(FORMAT(w, "vec4f(%s, 0.0, 0.0, 1.0)", depth.text), TYPE_F32, LANE_COUNT);
}

static wf_dx_value sample(texture_access *t) {
    static const char *const functions[OPCODE_COUNT] = {
        [OP_SAMPLE] = "textureSample",           [OP_SAMPLE_B] = "textureSampleBias",
        [OP_SAMPLE_L] = "textureSampleLevel",    [OP_SAMPLE_D] = "textureSampleGrad",
        [OP_SAMPLE_C] = "textureSampleCompare",  [OP_SAMPLE_C_LZ] = "textureSampleCompareLevel",
        [OP_GATHER4] = "textureGather",          [OP_GATHER4_PO] = "textureGather",
        [OP_GATHER4_C] = "textureGatherCompare", [OP_GATHER4_PO_C] = "textureGatherCompare",
    };
    const wf_dx_operand *sampler = wf_dx_operand_in_role(t->instruction, "s");
    bool gathers = wf_dx_is_gather(t->instruction);
    int channel = sampler->swizzle[0];
    if (gathers && t->is_depth && channel > 0)
        return wf_dx_splat(t->w, channel == LANE_COUNT - 1 ? ONE_BITS : 0, LANE_COUNT, TYPE_F32);
    if (gathers && !t->is_depth)
        add_argument(t, wf_dx_uint(t->w, (uint32_t)channel));
    add_sample_arguments(t, sampler);
    wf_dx_value value =
        call(t, functions[t->instruction->opcode], t->is_depth && !gathers ? 1 : LANE_COUNT);
    return value.width == 1 && !sampler->resource->comparison ? depth_as_texel(t->w, value) : value;
}

/* Loads and stores, which WGSL might clamp where Direct3D gives zero or does nothing */

typedef struct texel_address {
    const char *parameters, *arguments, *guard;
} texel_address;

static texel_address address_of(const texture_access *t) {
    wf_dx_writer *w = t->w;
    const char *name = t->slot->name;
    texel_address a = {FORMAT(w, "at: %s", wf_dx_type_name(TYPE_U32, t->axes)), "at"};
    a.guard = FORMAT(w, "all(at < textureDimensions(%s%s))", name, t->has_levels ? ", level" : "");
    if (t->shape->layered) {
        a.parameters = FORMAT(w, "%s, layer: u32", a.parameters);
        a.arguments = FORMAT(w, "%s, layer", a.arguments);
        a.guard = FORMAT(w, "layer < textureNumLayers(%s) && %s", name, a.guard);
    }
    if (t->texture->file == REG_RESOURCE) {
        const char *last = t->has_levels ? "level" : "element";
        a.parameters = FORMAT(w, "%s, %s: u32", a.parameters, last);
        a.arguments = FORMAT(w, "%s, %s", a.arguments, last);
        a.guard = FORMAT(w, "%s < textureNum%s(%s) && %s", last,
                         t->has_levels ? "Levels" : "Samples", name, a.guard);
    }
    return a;
}

static void add_address_arguments(texture_access *t) {
    wf_dx_writer *w = t->w;
    const wf_dx_operand *address = wf_dx_operand_in_role(t->instruction, "a");
    wf_dx_value at = along_axes(t, address, 0);
    wf_dx_value offset = texel_offset(t);
    if (offset.text)
        at = wf_dx_convert(w, wf_dx_binary(w, wf_dx_convert(w, at, TYPE_I32), "+", offset),
                           TYPE_U32);
    add_argument(t, at);
    if (t->shape->layered)
        add_argument(t, wf_dx_read(w, address, 1U << t->shape->axes, TYPE_U32));
    if (t->has_levels)
        add_argument(t, wf_dx_read(w, address, LEVEL_LANE, TYPE_U32));
    if (t->instruction->opcode == OP_LDMS)
        add_argument(t, wf_dx_read(w, wf_dx_operand_in_role(t->instruction, "k"), 1, TYPE_U32));
}

static wf_dx_value load(texture_access *t) {
    wf_dx_writer *w = t->w;
    const char *name;
    if (wf_dx_name_accessor(w, t->slot, ACCESSOR_LOAD, "load", &name)) {
        texel_address a = address_of(t);
        wf_dx_value texel = {FORMAT(w, "textureLoad(%s, %s)", t->slot->name, a.arguments)};
        wf_text_line(&w->helpers, "fn %s(%s) -> %s {", name, a.parameters,
                     wf_dx_type_name(t->texture->type, LANE_COUNT));
        wf_text_line(&w->helpers, "if %s {", a.guard);
        wf_text_line(&w->helpers, "return %s;",
                     t->is_depth ? depth_as_texel(w, texel).text : texel.text);
        wf_text_line(&w->helpers, "}");
        wf_text_line(&w->helpers, "return %s;", wf_dx_missing_texel(w, t->texture).text);
        wf_text_line(&w->helpers, "}");
    }
    add_address_arguments(t);
    return call(t, name, LANE_COUNT);
}

static void store(texture_access *t) {
    wf_dx_writer *w = t->w;
    const char *name;
    if (wf_dx_name_accessor(w, t->slot, ACCESSOR_STORE, "store", &name)) {
        texel_address a = address_of(t);
        wf_text_line(&w->helpers, "fn %s(%s, value: %s) {", name, a.parameters,
                     wf_dx_type_name(t->texture->type, LANE_COUNT));
        wf_text_line(&w->helpers, "if %s {", a.guard);
        wf_text_line(&w->helpers, "textureStore(%s, %s, value);", t->slot->name, a.arguments);
        wf_text_line(&w->helpers, "}");
        wf_text_line(&w->helpers, "}");
    }
    add_address_arguments(t);
    add_argument(
        t, wf_dx_read(w, wf_dx_operand_in_role(t->instruction, "v"), ALL_LANES, t->texture->type));
    wf_dx_line(w, "%s;", call(t, name, 1).text);
}

/* Queries */

/* A cube's faces have two axes. */
static int measured_axes(const wf_dx_shape *shape) {
    return shape->cube ? 2 : shape->axes;
}

/* The size along each axis, then the layers, zeros, and the number of levels. */
static const char *size_function(texture_access *t) {
    wf_dx_writer *w = t->w;
    const char *texture = t->slot->name;
    const char *name;
    if (!wf_dx_name_accessor(w, t->slot, ACCESSOR_SIZE, "size", &name))
        return name;
    const char *levels = t->has_levels ? FORMAT(w, "textureNumLevels(%s)", texture) : "1u";
    const char *sizes = FORMAT(w, "textureDimensions(%s%s)%s", texture,
                               t->has_levels ? ", level" : "", t->shape->axes == 1 ? ".x" : "");
    if (t->shape->layered)
        sizes = FORMAT(w, "%s, textureNumLayers(%s)", sizes, texture);
    for (int lane = measured_axes(t->shape) + t->shape->layered; lane < LANE_COUNT - 1; lane++)
        sizes = FORMAT(w, "%s, 0u", sizes);
    wf_text_line(&w->helpers, "fn %s(level: u32) -> vec4u {", name);
    wf_text_line(&w->helpers, "if level < %s {", levels);
    wf_text_line(&w->helpers, "return vec4u(%s, %s);", sizes, levels);
    wf_text_line(&w->helpers, "}");
    wf_text_line(&w->helpers, "return vec4u(0u, 0u, 0u, %s);", levels);
    wf_text_line(&w->helpers, "}");
    return name;
}

static wf_dx_value measure(texture_access *t) {
    wf_dx_writer *w = t->w;
    uint32_t form = wf_dx_bits(t->instruction->token, FIELD_RESULT);
    wf_dx_value level = wf_dx_read(w, wf_dx_operand_in_role(t->instruction, "k"), 1, TYPE_U32);
    wf_dx_value size = wf_dx_call(w, size_function(t), TYPE_U32, LANE_COUNT, &level, 1);
    if (form == RESINFO_UINT)
        return size;
    size = wf_dx_convert(w, size, TYPE_F32);
    if (form != RESINFO_RECIPROCAL)
        return size;
    uint32_t inverted[LANE_COUNT] = {0};
    for (int axis = 0; axis < measured_axes(t->shape); axis++)
        inverted[axis] = TRUE_BITS;
    size = wf_dx_bind(w, size);
    wf_dx_value inverse = wf_dx_binary(w, wf_dx_splat(w, ONE_BITS, 1, TYPE_F32), "/", size);
    return wf_dx_select(w, size, inverse, wf_dx_literals(w, inverted, LANE_COUNT, TYPE_BOOL));
}

static wf_dx_value count_samples(wf_dx_writer *w, const wf_dx_operand *handle) {
    uint32_t given = w->shader->options->sample_count;
    wf_dx_atom count = {.bits = given ? given : 1};
    if (handle->resource)
        count.whole = wf_dx_named(
            FORMAT(w, "textureNumSamples(%s)", wf_dx_chosen_slot(w, handle)->name), TYPE_U32, 1);
    const wf_dx_operand *result = &w->step->instruction->operands[0];
    wf_dx_atom atoms[LANE_COUNT];
    int width = 0;
    FOR_EACH_LANE (lane, result->lanes)
        atoms[width++] = handle->swizzle[lane] == 0 ? count : (wf_dx_atom){0};
    wf_dx_value value = wf_dx_gather(w, atoms, width, TYPE_U32);
    return result->type == TYPE_F32 ? wf_dx_convert(w, value, TYPE_F32) : value;
}

wf_dx_value wf_dx_access_texture(wf_dx_writer *w, const wf_dx_operand *handle) {
    const wf_dx_instruction *instruction = w->step->instruction;
    if (instruction->opcode == OP_SAMPLEINFO)
        return count_samples(w, handle);
    const wf_dx_resource *texture = handle->resource;
    const wf_dx_shape *shape = &wf_dx_shapes[texture->dimension];
    texture_access t = {
        .w = w,
        .instruction = instruction,
        .texture = texture,
        .shape = shape,
        .slot = wf_dx_chosen_slot(w, handle),
        .is_depth = texture->sample_type == WEFT_DXBC_SAMPLE_DEPTH,
        .has_levels = texture->file == REG_RESOURCE && texture->dimension != DIM_2D_MS,
        .axes = shape->axes == 1 ? 2 : shape->axes,
    };
    if (instruction->opcode == OP_STORE_UAV_TYPED) {
        store(&t);
        return (wf_dx_value){0};
    }
    if (wf_dx_kind_of(instruction) == KIND_SAMPLE)
        return wf_dx_pick_result(w, sample(&t));
    return wf_dx_pick_result(w, instruction->opcode == OP_RESINFO ? measure(&t) : load(&t));
}
