/* Building the SPIR-V module: its instructions, types, constants and blocks. */
#ifndef WF_WGSL_SPIRV_H
#define WF_WGSL_SPIRV_H

#include <spirv/unified1/GLSL.std.450.h>
#include <spirv/unified1/spirv.h>

#include "wgsl/compiler.h"

enum {
    WF_WG_GLSL_ID = 1, /* of the imported instructions */
    WF_WG_MAIN_ID = 2
};

/* An array of words and their number, as two arguments. */
#define WF_WG_WORDS(...)                                                                           \
    (const uint32_t[]){__VA_ARGS__},                                                               \
        (int)(sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))

uint32_t wf_wg_new_id(wf_wg_compiler *c);
void wf_wg_write(wf_wg_compiler *c, wf_wg_words *section, SpvOp op, const uint32_t *operands,
                 int count);
void wf_wg_append(wf_wg_compiler *c, wf_wg_words *section, const uint32_t *words, int count);
void wf_wg_capability(wf_wg_compiler *c, SpvCapability capability);
#define WF_WG_DECORATE(c, ...)                                                                     \
    wf_wg_write(c, &(c)->module.decorations, SpvOpDecorate, WF_WG_WORDS(__VA_ARGS__))

/* These add to the open block, and drop the instruction if there is none. The second gives the id
 * of its result. */
void wf_wg_emit(wf_wg_compiler *c, SpvOp op, const uint32_t *operands, int count);
uint32_t wf_wg_emit_result(wf_wg_compiler *c, SpvOp op, uint32_t type, const uint32_t *operands,
                           int count);

/* The one id of a type, for which `type` is 0, or of a constant. */
uint32_t wf_wg_declare(wf_wg_compiler *c, SpvOp op, uint32_t type, const uint32_t *operands,
                       int count);
uint32_t wf_wg_type_id(wf_wg_compiler *c, wf_wg_type *type);
/* Vulkan wants offsets and strides on the types of buffers, and on no others. */
uint32_t wf_wg_type_id_in(wf_wg_compiler *c, wf_wg_space space, wf_wg_type *type);
uint32_t wf_wg_pointer_id(wf_wg_compiler *c, wf_wg_space space, wf_wg_type *type);
/* The struct that a buffer of this type is bound as. */
uint32_t wf_wg_block_id(wf_wg_compiler *c, wf_wg_space space, wf_wg_type *type);
/* Whether that is the type itself. If not, the type is its one member. */
bool wf_wg_is_block(const wf_wg_type *type);
SpvStorageClass wf_wg_storage_class(wf_wg_space space);
uint32_t wf_wg_constant_id(wf_wg_compiler *c, wf_wg_type *type, const wf_wg_constant *constant);
uint32_t wf_wg_u32_id(wf_wg_compiler *c, uint32_t number);

/* Cooperative matrices need Vulkan's memory model, and other modules have GLSL's. */
bool wf_wg_has_vulkan_memory(const wf_wg_compiler *c);

/* A block that is yet to be written. */
typedef struct wf_wg_label {
    uint32_t id;
    bool named;   /* by a construct that can run, so it has to be written */
    bool reached; /* by a branch that can run */
} wf_wg_label;

wf_wg_label wf_wg_new_label(wf_wg_compiler *c);
/* Opens the block if it is reached. */
void wf_wg_enter(wf_wg_compiler *c, const wf_wg_label *label);
/* These close the open block. */
void wf_wg_end_block(wf_wg_compiler *c, SpvOp op, const uint32_t *operands, int count);
void wf_wg_branch(wf_wg_compiler *c, wf_wg_label *to);
/* With a `merge`, it starts a selection. */
void wf_wg_branch_if(wf_wg_compiler *c, uint32_t condition, wf_wg_label *yes, wf_wg_label *no,
                     wf_wg_label *merge);

/* Copies the finished module to `arena`. */
void wf_wg_assemble(wf_wg_compiler *c, wf_arena *arena, wf_spirv *spirv);

#endif
