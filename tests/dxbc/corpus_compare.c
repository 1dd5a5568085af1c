/* Runs one shader's translation and vkd3d's SPIR-V of it on the same random inputs, and prints a
 * verdict. check_corpus.py runs this.
 *
 * usage: dxbc_compare SHADER SPIRV */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/size.h"
#include "dxbc/numbers.h"
#include "dxbc/shader.h"
#include "io/os/file.h"
#include "vulkan_run.h"

enum {
    SEEDS = 4,
    ELEMENTS = 8192, /* of a buffer */
    TEXTURE_SIDE = 16,
    TEXTURE_LEVELS = 3,
    CUBE_FACES = 6,
    VERTICES = 96
};

/* Relative; the drivers may fuse and reorder the two programs differently. */
#define TOLERANCE 1e-4

/* One of the two programs, with its own copy of the data. */
typedef struct side {
    gpu_data data[GPU_MOST_BINDINGS];
    gpu_image image;
} side;

typedef struct comparison {
    wf_arena arena;
    wf_dx_shader shader; /* analysed, to learn which inputs are integers */
    weft_dxbc *translation;
    spirv code;
    vulkan_binding their_bindings[GPU_MOST_BINDINGS];
    wf_random random;
    int seed;
    side ours, theirs;
    const void *initial[GPU_MOST_BINDINGS];
    size_t written, inexact; /* words */
} comparison;

static void finish(const char *verdict, const char *detail) {
    printf("%s: %s\n", verdict, detail);
    exit(0);
}

/* Inputs */

/* Integers are often counts and indices, so the first seeds keep them small. Half of the seeds keep
 * floats positive, for the sake of logarithms and depths. */
static uint32_t random_word(comparison *c, wf_dx_type type) {
    int bits_in_integers = c->seed < SEEDS ? 2 + c->seed % 2 * 3 : 2 * c->seed;
    if (type != TYPE_F32)
        return (uint32_t)wf_random_below(&c->random, UINT64_C(1) << bits_in_integers);
    float value = (float)wf_random_uniform(&c->random);
    value = c->seed % SEEDS < 2 ? value : 2 * value - 1;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static const wf_dx_resource *resource_of(const comparison *c, weft_dxbc_register source) {
    if (source.kind == WEFT_DXBC_CLASS_COUNTER)
        source.kind = WEFT_DXBC_CLASS_U;
    for (int i = 0; i < c->shader.resources.count; i++) {
        const wf_dx_resource *resource = c->shader.resources.items[i];
        if (wf_dx_is_bound(resource) && resource->first.kind == source.kind &&
            resource->first.space == source.space &&
            source.index - resource->first.index < resource->count)
            return resource;
    }
    finish("failed", "a binding with no declaration");
    return NULL;
}

static wf_dx_type constant_type(const weft_dxbc_binding *binding, const wf_dx_resource *buffer,
                                uint32_t offset) {
    for (const weft_dxbc_member *m = binding->members;
         m && m < binding->members + binding->member_count; m++)
        if (offset - m->offset < m->size && wf_dx_type_of_member(m) != TYPE_ANY)
            return wf_dx_type_of_member(m);
    wf_dx_evidence evidence = buffer->row_evidence[offset / ROW_SIZE];
    return evidence ? wf_dx_type_for(evidence) : buffer->type;
}

static void shape_texture(const weft_dxbc_binding *binding, const wf_dx_resource *texture,
                          gpu_data *data) {
    const wf_dx_shape *shape = &wf_dx_shapes[texture->dimension];
    bool has_levels =
        binding->type == WEFT_DXBC_TEXTURE && !binding->multisampled && shape->axes > 1;
    data->width = TEXTURE_SIDE;
    data->height = shape->axes > 1 ? TEXTURE_SIDE : 1;
    data->layers = (shape->cube ? CUBE_FACES : 1) *
                   (shape->layered || binding->view == WEFT_DXBC_VIEW_3D ? 4 : 1);
    data->levels = has_levels ? TEXTURE_LEVELS : 1;
    data->size = gpu_texture_size(binding, data);
}

static gpu_data random_data(comparison *c, const weft_dxbc_binding *binding) {
    const wf_dx_resource *resource = resource_of(c, binding->source);
    gpu_data data = {.size = binding->min_size,
                     .filters = binding->type != WEFT_DXBC_NON_FILTERING_SAMPLER};
    if (binding->view)
        shape_texture(binding, resource, &data);
    else if (binding->source.kind == WEFT_DXBC_CLASS_T || binding->source.kind == WEFT_DXBC_CLASS_U)
        data.size = (size_t)binding->min_size * (resource->dimension == DIM_STRUCTURED
                                                     ? ELEMENTS * WORD_SIZE / binding->min_size
                                                     : ELEMENTS);
    uint32_t *words = data.bytes = wf_arena_alloc(&c->arena, data.size + WORD_SIZE, 1);
    bool is_bytes = binding->type == WEFT_DXBC_TEXTURE ||
                    (binding->format && strchr(binding->format, '8')) ||
                    (resource->dimension == DIM_RAW && resource->type != TYPE_F32);
    for (uint32_t i = 0; i * (size_t)WORD_SIZE < data.size; i++) {
        if (resource->file == REG_CONSTANTS)
            words[i] = random_word(c, constant_type(binding, resource, i * WORD_SIZE));
        else
            words[i] =
                is_bytes ? (uint32_t)wf_random_next(&c->random) : random_word(c, resource->type);
    }
    return data;
}

/* A lone pixel shader's triangles are in view, with perspective. */
static uint32_t *random_vertices(comparison *c, const weft_dxbc_entry_point *entry) {
    uint32_t *vertices = wf_arena_alloc(&c->arena, VERTICES, gpu_vertex_size(entry));
    uint32_t *next = vertices;
    for (int vertex = 0; vertex < VERTICES; vertex++) {
        if (entry->stage == WEFT_DXBC_PIXEL) {
            float position[LANE_COUNT];
            for (int lane = 0; lane < LANE_COUNT; lane++) {
                float unit = (float)wf_random_uniform(&c->random);
                position[lane] = lane < 2 ? 4 * unit - 2 : unit + (float)(lane - 2);
            }
            memcpy(next, position, sizeof position);
            next += LANE_COUNT;
        }
        for (size_t i = 0; i < entry->input_count; i++) {
            const weft_dxbc_attribute *input = &entry->inputs[i];
            for (int lane = 0; lane < LANE_COUNT && !input->builtin; lane++) {
                /* vkd3d reads the layer from Vulkan, where it is 0. */
                bool is_layer =
                    c->shader.inputs.lanes[input->location][lane].system_value == SV_TARGET_INDEX;
                *next++ =
                    is_layer ? 0
                             : random_word(c, input->type == WEFT_DXBC_FLOAT ? TYPE_F32 : TYPE_U32);
            }
        }
    }
    return vertices;
}

/* vkd3d's side */

static const char *their_name(comparison *c, const weft_dxbc_binding *binding,
                              const wf_dx_resource *resource) {
    if (resource->file == REG_CONSTANTS)
        return wf_format(&c->arena, "cb%u_%u", resource->id, resource->first.index);
    return wf_format(&c->arena, "%s%u%s", wf_dx_file_names[resource->file], resource->id,
                     binding->source.kind == WEFT_DXBC_CLASS_COUNTER ? "_counter" : "");
}

static void prepare_sides(comparison *c) {
    const weft_dxbc_reflection *reflection = weft_dxbc_reflect(c->translation);
    for (uint32_t i = 0; i < reflection->binding_count; i++) {
        const weft_dxbc_binding *binding = &reflection->bindings[i];
        const wf_dx_resource *resource = resource_of(c, binding->source);
        gpu_data data = c->ours.data[i] = c->theirs.data[i] = random_data(c, binding);
        c->theirs.data[i].bytes = wf_arena_copy(&c->arena, data.bytes, data.size);
        c->initial[i] = wf_arena_copy(&c->arena, data.bytes, data.size);
        c->their_bindings[i].one_dimensional = wf_dx_shapes[resource->dimension].axes == 1;
        bool is_buffer = resource->dimension != DIM_UNKNOWN && !binding->view;
        c->their_bindings[i].texel_format =
            is_buffer && !binding->format ? "r32uint" : binding->format;
        if (resource->count > 1)
            finish("not run", "vkd3d binds a range as an array");
        if (!spirv_rebind(c->code, their_name(c, binding, resource), i))
            finish("not run", "vkd3d's variable for a binding was not found");
    }
}

/* Comparing */

static bool is_close(uint32_t our_bits, uint32_t their_bits, wf_dx_type type) {
    double a = wf_dx_float_of(our_bits);
    double b = wf_dx_float_of(their_bits);
    if (type != TYPE_F32)
        return false;
    return (isnan(a) && isnan(b)) ||
           (isfinite(a - b) && fabs(a - b) <= TOLERANCE * fmax(1, fabs(b)));
}

/* `before` is NULL if it was `fill` throughout. */
static void compare(comparison *c, const char *what, const void *ours, const void *theirs,
                    size_t size, wf_dx_type type, const void *before, uint32_t fill) {
    for (size_t at = 0; at < size; at += WORD_SIZE) {
        uint32_t a;
        uint32_t b;
        memcpy(&a, (const char *)ours + at, sizeof a);
        memcpy(&b, (const char *)theirs + at, sizeof b);
        if (before)
            memcpy(&fill, (const char *)before + at, sizeof fill);
        c->written += b != fill && (type != TYPE_F32 || wf_dx_is_finite(b));
        c->inexact += a != b;
        if (a != b && !is_close(a, b, type))
            finish("different",
                   wf_format(&c->arena, "seed %d, %s, word %zu: 0x%08x (%g), vkd3d 0x%08x (%g)",
                             c->seed, what, at / WORD_SIZE, a, wf_dx_float_of(a), b,
                             wf_dx_float_of(b)));
    }
}

static void compare_images(comparison *c, const weft_dxbc_entry_point *entry,
                           size_t first_varying) {
    wf_dx_type types[GPU_TARGETS] = {TYPE_F32};
    for (size_t i = 0; i < entry->output_count; i++) {
        size_t target =
            entry->stage == WEFT_DXBC_PIXEL ? entry->outputs[i].location : i - first_varying + 1;
        if (!entry->outputs[i].builtin && i >= first_varying && target < GPU_TARGETS)
            types[target] = entry->outputs[i].type == WEFT_DXBC_FLOAT ? TYPE_F32 : TYPE_U32;
    }
    const gpu_image *ours = &c->ours.image;
    const gpu_image *theirs = &c->theirs.image;
    for (int i = 0; i < GPU_TARGETS; i++)
        compare(c, wf_format(&c->arena, "target %d", i), ours->targets[i], theirs->targets[i],
                sizeof ours->targets[i], types[i], NULL, 0);
    size_t written = c->written;
    compare(c, "depth", ours->depth, theirs->depth, sizeof ours->depth, TYPE_F32, NULL, ONE_BITS);
    if (!c->shader.outputs.lanes[IO_DEPTH][0].port) /* then it is not the shader's work */
        c->written = written;
}

static void run_both(comparison *c, size_t first_varying) {
    const weft_dxbc_entry_point *entry = weft_dxbc_reflect(c->translation)->entry_points;
    c->random = wf_random_stream((uint64_t)c->seed, 0);
    prepare_sides(c);
    gpu_job job = {.reflection = weft_dxbc_reflect(c->translation),
                   .data = c->ours.data,
                   .image = &c->ours.image,
                   .wgsl = weft_dxbc_wgsl(c->translation),
                   .workgroups = {2, 2, 1},
                   .vertices = random_vertices(c, entry),
                   .vertex_count = VERTICES,
                   .first_varying = first_varying};
    memset(&c->ours.image, 0, sizeof c->ours.image);
    memset(&c->theirs.image, 0, sizeof c->theirs.image);
    const char *error = gpu_run(&job);
    if (error)
        finish("failed", error);
    job.data = c->theirs.data;
    job.image = &c->theirs.image;
    vulkan_run(&job, c->code, c->their_bindings);
    for (size_t i = 0; i < job.reflection->binding_count; i++) {
        const weft_dxbc_binding *binding = &job.reflection->bindings[i];
        bool is_packed = binding->format && !strstr(binding->format, "32");
        compare(c, binding->name, c->ours.data[i].bytes, c->theirs.data[i].bytes,
                c->ours.data[i].size, is_packed ? TYPE_U32 : resource_of(c, binding->source)->type,
                c->initial[i], 0);
    }
    if (entry->stage != WEFT_DXBC_COMPUTE)
        compare_images(c, entry, first_varying);
}

static weft_status load(comparison *c, const char *shader_path, const char *spirv_path) {
    static const weft_dxbc_options defaults = {0};
    static wf_text bytes;
    static wf_text code;
    WF_TRY(wf_file_read(shader_path, WEFT_DXBC_MAX_SIZE, &bytes));
    WF_TRY(wf_file_read(spirv_path, WEFT_DXBC_MAX_SIZE, &code));
    c->code = (spirv){wf_arena_copy(&c->arena, code.data, code.length), code.length / WORD_SIZE};
    WF_TRY(weft_dxbc_translate(bytes.data, bytes.length, NULL, &c->translation));
    c->shader = (wf_dx_shader){.arena = &c->arena, .options = &defaults};
    WF_TRY(wf_dx_read_file(&c->arena, bytes.data, bytes.length, &c->shader.program));
    return wf_dx_analyse(&c->shader, NULL);
}

int main(int argc, char **argv) {
    static comparison c;
    if (argc != 3)
        finish("failed", "usage: dxbc_compare SHADER SPIRV");
    if (load(&c, argv[1], argv[2]) != WEFT_OK)
        finish("failed", weft_last_error());
    const char *error = gpu_open();
    if (error)
        finish("failed", error);
    const weft_dxbc_reflection *reflection = weft_dxbc_reflect(c.translation);
    if (!gpu_can_run(reflection))
        finish("not run", "the adapter lacks what it needs");
    const weft_dxbc_entry_point *entry = reflection->entry_points;
    size_t varyings = entry->stage == WEFT_DXBC_VERTEX ? entry->output_count : 1;
    /* Further seeds are for the shaders that have not yet drawn or written anything. */
    for (; c.seed < SEEDS || (c.written == 0 && c.seed < SEEDS * SEEDS); c.seed++)
        for (size_t first = 0; first < varyings; first += GPU_TARGETS - 1)
            run_both(&c, first);
    if (c.written == 0)
        finish("no output", "neither program drew or wrote anything");
    finish(c.inexact ? "close" : "identical",
           wf_format(&c.arena, "%zu words written, %zu not identical", c.written, c.inexact));
    return 0;
}
