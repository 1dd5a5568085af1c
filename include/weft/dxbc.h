/* Translating Direct3D shader bytecode (DXBC, shader models 4.0 to 5.1) to WGSL.
 *
 *     weft_dxbc *shader;
 *     if (weft_dxbc_translate(bytes, size, NULL, &shader) != WEFT_OK)
 *         return report(weft_last_error());
 *     create_pipeline(weft_dxbc_wgsl(shader), weft_dxbc_reflect(shader));
 *     weft_dxbc_destroy(shader);
 *
 * No GPU is needed, and any number of threads may translate at once. What WebGPU cannot express
 * gives WEFT_ERROR_UNSUPPORTED, broken bytecode WEFT_ERROR_FORMAT, and a shader past the limits
 * WEFT_ERROR_LIMIT. The message has the form "cause: details"; its cause is a fixed phrase that
 * refusals can be counted by. docs/dxbc.md is the manual. */
#ifndef WEFT_DXBC_H
#define WEFT_DXBC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "weft/status.h"

WEFT_BEGIN_DECLS

enum {
    WEFT_DXBC_MAX_SIZE = 16 * 1024 * 1024 /* of a file, in bytes */
};

/* The values are the bits of WebGPU's GPUShaderStage. */
typedef enum weft_dxbc_stage {
    WEFT_DXBC_VERTEX = 1,
    WEFT_DXBC_PIXEL = 2,
    WEFT_DXBC_COMPUTE = 4
} weft_dxbc_stage;

typedef enum weft_dxbc_class {
    WEFT_DXBC_CLASS_B,       /* b#: a constant buffer */
    WEFT_DXBC_CLASS_T,       /* t#: a texture or a read-only buffer */
    WEFT_DXBC_CLASS_S,       /* s#: a sampler */
    WEFT_DXBC_CLASS_U,       /* u#: an unordered access view */
    WEFT_DXBC_CLASS_COUNTER, /* the hidden counter of u#, as a buffer of one u32 */
    WEFT_DXBC_CLASS_DRAW     /* the buffer of a draw's bases; its index is 0 */
} weft_dxbc_class;

/* A register as HLSL names it: register(t3, space1) is {WEFT_DXBC_CLASS_T, 3, 1}. */
typedef struct weft_dxbc_register {
    weft_dxbc_class kind;
    uint32_t index, space;
} weft_dxbc_register;

typedef enum weft_dxbc_sample_type {
    WEFT_DXBC_SAMPLE_AUTO, /* in an override: as the shader's use of the texture suggests */
    WEFT_DXBC_SAMPLE_FLOAT,
    WEFT_DXBC_SAMPLE_UNFILTERABLE_FLOAT,
    WEFT_DXBC_SAMPLE_DEPTH,
    WEFT_DXBC_SAMPLE_SINT,
    WEFT_DXBC_SAMPLE_UINT
} weft_dxbc_sample_type;

/* Options */

/* What the caller knows of one register. An override that matches no register is ignored, so one
 * list can serve many shaders. Where two set the same thing, the later one counts. */
typedef struct weft_dxbc_override {
    weft_dxbc_register target;
    unsigned stages; /* weft_dxbc_stage bits; 0 is every stage */
    bool placed;     /* `group` and `binding` replace the default */
    uint32_t group, binding;
    const char *format; /* of a typed buffer or a texture, by WebGPU's name: "rgba16float" */
    weft_dxbc_sample_type sample_type; /* of a t# texture that holds floats */
} weft_dxbc_override;

typedef struct weft_dxbc_options {
    const weft_dxbc_override *overrides;
    size_t override_count;
    /* A register means the same resource in the vertex and the pixel stage, as under a root
     * signature, and gets one binding. By default each stage has its own, as in Direct3D 11. */
    bool shared_registers;
    /* Asks for the buffer that `zero_bases` describes, even where that is set. */
    bool draw_offsets;
    /* Clip distances and the primitive id may be used. They need optional WebGPU features. */
    bool extensions;
    /* Render targets 0 and 1 are the two sources of dual-source blending. */
    bool dual_source;
    /* min, max and saturate become WGSL's own, which are quicker but leave NaN unspecified. */
    bool assume_no_nan;
    /* The render target's sample count, for shaders that ask for it. The default is 1. */
    uint32_t sample_count;
    /* Direct3D's vertex and instance ids leave out the draw's base, and WebGPU's include it. So a
     * shader that reads one gets a uniform buffer of two u32 to subtract: the base vertex and the
     * first instance. This promises that both are always 0, and leaves the buffer out. */
    bool zero_bases;
} weft_dxbc_options;

/* Reflection */

typedef enum weft_dxbc_scalar {
    WEFT_DXBC_FLOAT,
    WEFT_DXBC_INT,
    WEFT_DXBC_UINT,
    WEFT_DXBC_BOOL,
    WEFT_DXBC_DOUBLE,
    WEFT_DXBC_STRUCT,
    WEFT_DXBC_OBJECT
} weft_dxbc_scalar;

/* A member of a constant buffer, or of a struct in one. */
typedef struct weft_dxbc_member {
    const char *name;
    uint32_t offset; /* in bytes, from the start of the buffer or of the enclosing struct */
    uint32_t size;   /* in bytes, with all elements of an array */
    weft_dxbc_scalar type;
    uint32_t rows, columns;
    uint32_t elements; /* 0 unless it is an array */
    bool column_major;
    const struct weft_dxbc_member *members;
    size_t member_count;
} weft_dxbc_member;

typedef enum weft_dxbc_binding_type {
    WEFT_DXBC_UNIFORM_BUFFER,
    WEFT_DXBC_STORAGE_BUFFER,
    WEFT_DXBC_READ_ONLY_STORAGE_BUFFER,
    WEFT_DXBC_FILTERING_SAMPLER,
    WEFT_DXBC_NON_FILTERING_SAMPLER,
    WEFT_DXBC_COMPARISON_SAMPLER,
    WEFT_DXBC_TEXTURE,
    WEFT_DXBC_WRITE_ONLY_STORAGE_TEXTURE,
    WEFT_DXBC_READ_ONLY_STORAGE_TEXTURE,
    WEFT_DXBC_READ_WRITE_STORAGE_TEXTURE
} weft_dxbc_binding_type;

/* Direct3D's one-dimensional textures are bound as two-dimensional ones of height 1. */
typedef enum weft_dxbc_view {
    WEFT_DXBC_VIEW_NONE,
    WEFT_DXBC_VIEW_2D,
    WEFT_DXBC_VIEW_2D_ARRAY,
    WEFT_DXBC_VIEW_CUBE,
    WEFT_DXBC_VIEW_CUBE_ARRAY,
    WEFT_DXBC_VIEW_3D
} weft_dxbc_view;

/* One entry of a bind group layout. */
typedef struct weft_dxbc_binding {
    const char *name; /* in HLSL; the register's own name where the file has no RDEF chunk */
    weft_dxbc_register source;
    uint32_t group, binding;
    unsigned visibility; /* weft_dxbc_stage bits */
    weft_dxbc_binding_type type;
    uint32_t min_size;  /* of a buffer, in bytes */
    uint32_t stride;    /* of a structured or typed buffer's elements, in bytes */
    const char *format; /* of a typed buffer or a storage texture; otherwise NULL */
    weft_dxbc_view view;
    weft_dxbc_sample_type sample_type;
    bool multisampled;
    const weft_dxbc_member *members; /* of a constant buffer, from the RDEF chunk */
    size_t member_count;
} weft_dxbc_binding;

/* An input or output of a stage: a vertex attribute, a varying, a render target or a builtin. */
typedef struct weft_dxbc_attribute {
    const char *semantic; /* the first, where Direct3D packed several into one register */
    uint32_t semantic_index;
    const char *builtin; /* WGSL's name, or NULL if it has a location */
    uint32_t location;
    weft_dxbc_scalar type;
    uint32_t components;
    const char *interpolation; /* the arguments of @interpolate, or NULL for the default */
} weft_dxbc_attribute;

/* Lines count from 1. `offset` is the instruction's byte offset in its file. */
typedef struct weft_dxbc_line {
    uint32_t line, instruction, offset;
} weft_dxbc_line;

typedef struct weft_dxbc_entry_point {
    const char *name;
    weft_dxbc_stage stage;
    uint32_t model_major, model_minor;
    uint32_t workgroup_size[3]; /* zeros, but for a compute shader */
    const weft_dxbc_attribute *inputs, *outputs;
    size_t input_count, output_count;
    const weft_dxbc_line *lines; /* the lines of the WGSL that come from an instruction, in order */
    size_t line_count;
} weft_dxbc_entry_point;

typedef struct weft_dxbc_limit {
    const char *name; /* as in GPUSupportedLimits */
    uint32_t value;
} weft_dxbc_limit;

typedef struct weft_dxbc_reflection {
    const weft_dxbc_entry_point *entry_points; /* one; or the vertex, then the pixel shader */
    size_t entry_point_count;
    const weft_dxbc_binding *bindings; /* ordered by group and binding */
    size_t binding_count;
    const char *const *features; /* GPUFeatureName values that the device must have */
    size_t feature_count;
    const weft_dxbc_limit *limits; /* those that must be above WebGPU's defaults */
    size_t limit_count;
} weft_dxbc_reflection;

/* Functions */

/* A WGSL module with its reflection. It keeps no pointer to the bytecode or the options, and never
 * changes, so threads may share it. */
typedef struct weft_dxbc weft_dxbc;

/* Translates a vertex, pixel or compute shader. Its entry point is "main". `options` may be
 * NULL. */
WEFT_API weft_status weft_dxbc_translate(const void *bytes, size_t size,
                                         const weft_dxbc_options *options, weft_dxbc **result);

/* Translates two shaders into one module with one layout. Its entry points are "vertex_main" and
 * "pixel_main", and the first gives exactly the varyings that the second takes. */
WEFT_API weft_status weft_dxbc_translate_pair(const void *vertex, size_t vertex_size,
                                              const void *pixel, size_t pixel_size,
                                              const weft_dxbc_options *options, weft_dxbc **result);

/* The module, its reflection, and the reflection as JSON. Each lives as long as `shader`. */
WEFT_API const char *weft_dxbc_wgsl(const weft_dxbc *shader);
WEFT_API const weft_dxbc_reflection *weft_dxbc_reflect(const weft_dxbc *shader);
WEFT_API const char *weft_dxbc_json(const weft_dxbc *shader);

/* NULL is allowed. */
WEFT_API void weft_dxbc_destroy(weft_dxbc *shader);

/* Lists a shader of any stage in fxc's notation. Release the text with weft_dxbc_free_listing. */
WEFT_API weft_status weft_dxbc_disassemble(const void *bytes, size_t size, char **listing);
WEFT_API void weft_dxbc_free_listing(char *listing); /* NULL is allowed */

WEFT_END_DECLS

#endif
