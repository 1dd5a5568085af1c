/* Writing one kernel: its WGSL, its bindings and its sizes.
 *
 * A generator writes `sizes.<name>` for every size, stride and scalar. Those are constants if sizes
 * are fixed and uniforms if not, so the source then depends only on tiles and alignments. */
#ifndef WF_KERNELS_KERNEL_H
#define WF_KERNELS_KERNEL_H

#include "base/size.h"
#include "base/text.h"
#include "device/device.h"
#include "graph/shape.h"

enum {
    WF_VECTOR = 4,   /* the lanes of a vec4 */
    WF_THREADS = 256 /* the most that every device allows in a workgroup */
};

/* What a kernel may enable. docs/wgsl.md describes those that are Weft's own. */
typedef enum wf_extension {
    WF_ENABLE_F16 = 1 << 0,
    WF_ENABLE_SUBGROUPS = 1 << 1,
    WF_ENABLE_MATRICES = 1 << 2,
    WF_ENABLE_BF16 = 1 << 3,
    WF_ENABLE_MATRIX_ELEMENTS = 1 << 4,
    WF_ENABLE_MATRIX_MATH = 1 << 5,
    WF_ENABLE_LOOP_HINTS = 1 << 6
} wf_extension;

typedef struct wf_binding {
    int buffer; /* the caller's own number for it */
    int width;  /* the values in one element of the array */
    wf_access access;
    const char *type; /* of those elements, in WGSL */
} wf_binding;

typedef struct wf_size {
    const char *name;
    uint32_t bits;
    bool is_float;
    bool always_dynamic;
    bool is_double;
    uint32_t high_bits; /* of a double */
} wf_size;

typedef struct wf_definition {
    const char *name;
    size_t length; /* of the name */
    const char *text;
} wf_definition;

/* Start from {.target, .fixed_sizes}, and end with wf_kernel_finish. Running out of memory shows
 * only there. */
typedef struct wf_kernel {
    const wf_target *target;
    bool fixed_sizes;
    /* Set if only the sizes differ from a kernel that was written before. It then needs no code
     * and no names, so each size from then on must be given just once. */
    const wf_shader *known;
    /* The tile that a product is to have, or NULL for the estimate's. wf_tile_for then sets it, if
     * others would give the same result. */
    const struct wf_tile *tile;

    wf_arena arena;
    wf_text code;
    wf_text expanded; /* the latest template */
    WF_LIST(wf_binding) bindings;
    WF_LIST(wf_size) sizes;
    WF_LIST(wf_definition) definitions;
    WF_LIST(const char *) functions; /* which come before `code` */
    int operand_count;
    unsigned extensions; /* wf_extension bits */
    const char *clash;   /* the name of a size that was given two values */
    uint32_t workgroups[3];
    double operations;
} wf_kernel;

/* A finished kernel. If it has uniforms, they are its last binding. */
typedef struct wf_launch {
    wf_shader shader;
    int buffers[WF_MAX_BINDINGS];
    int buffer_count;
    const uint32_t *uniforms;
    size_t uniform_bytes;
    uint32_t workgroups[3];
    double operations;
} wf_launch;

/* Puts the result in `arena`, and frees the kernel. */
weft_status wf_kernel_finish(wf_kernel *kernel, const char *name, wf_arena *arena,
                             wf_launch *launch);

/* Fails if a kernel has more storage bindings than the device allows. */
weft_status wf_check_storage_count(const wf_target *target, const char *name, int count);

/* A string that lasts as long as the kernel. */
#define wf_string(kernel, ...) wf_format(&(kernel)->arena, __VA_ARGS__)

/* Sets what $name stands for in templates. */
void wf_define(wf_kernel *kernel, const char *name, const char *format, ...) WF_PRINTF(3, 4);
const char *wf_expand(wf_kernel *kernel, const char *template);

/* Each adds to the kernel's code, indented by its braces. */
void wf_emit(wf_kernel *kernel, const char *template);
#define wf_line(kernel, ...) wf_text_line(&(kernel)->code, __VA_ARGS__)

/* Adds a function, or another declaration, unless the kernel has it already. */
void wf_declare_once(wf_kernel *kernel, const char *template);

/* Each declares a value, and gives the expression for it. A dynamic one is a uniform even if sizes
 * are fixed: it is what tells apart kernels that should share a pipeline. */
const char *wf_size_u32(wf_kernel *kernel, const char *name, int64_t value);
const char *wf_size_f32(wf_kernel *kernel, const char *name, double value);
const char *wf_dynamic_u32(wf_kernel *kernel, const char *name, uint32_t value);
const char *wf_dynamic_f64(wf_kernel *kernel, const char *name, double value);

/* The name of the array through which the kernel sees a buffer. */
const char *wf_bind(wf_kernel *kernel, wf_binding binding);

/* The type that a value is computed in, and that of unsigned integers beside it. */
const char *wf_value_type(weft_dtype dtype, int width);
const char *wf_unsigned_type(int width);

/* Sets the number of workgroups, and gives the expression for it. wf_begin_main does this too. */
const char *wf_size_groups(wf_kernel *kernel, int64_t count);

/* Opens main() for `count` workgroups of `threads`, any number of them. It defines `group` and
 * `thread`. With subgroups it also defines `subgroup`, `subgroup_lane` and `subgroup_size`, and
 * `thread` counts through each subgroup in turn. */
void wf_begin_main(wf_kernel *kernel, int64_t count, int threads);

/* WF_VECTOR if that divides `size`, or else 1. */
static inline int wf_width_for(int64_t size) {
    return size % WF_VECTOR == 0 ? WF_VECTOR : 1;
}

#endif
