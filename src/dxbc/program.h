/* A DXBC file as it is decoded: signatures, resource definitions and instructions.
 *
 * The numbers are those of D3D12TokenizedProgramFormat.hpp in Microsoft's DirectX-Headers. */
#ifndef WF_DXBC_PROGRAM_H
#define WF_DXBC_PROGRAM_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/text.h"
#include "dxbc/opcodes.h"
#include "weft/dxbc.h"

enum {
    WORD_SIZE = 4,
    WORD_BITS = 32,
    ROW_SIZE = 16, /* a register: four lanes of one word */
    LANE_COUNT = 4,
    ALL_LANES = 0xf,
    LEVEL_LANE = 1 << 3, /* of the address that ld takes */
    MOST_INDICES = 3,
    MOST_AXES = 3,
    MOST_MEMBERS = 1 << 15, /* of all constant buffers */
    MOST_INSTRUCTIONS = 1 << 17
};

typedef enum wf_dx_stage {
    STAGE_PIXEL,
    STAGE_VERTEX,
    STAGE_GEOMETRY,
    STAGE_HULL,
    STAGE_DOMAIN,
    STAGE_COMPUTE,
    STAGE_COUNT
} wf_dx_stage;

/* The register files that the translator tells apart. */
typedef enum wf_dx_file {
    REG_TEMP,
    REG_INPUT,
    REG_OUTPUT,
    REG_ARRAY,
    REG_IMMEDIATE,
    REG_IMMEDIATE64,
    REG_SAMPLER,
    REG_RESOURCE,
    REG_CONSTANTS,
    REG_IMMEDIATE_CONSTANTS,
    REG_LABEL,
    REG_PRIMITIVE_ID,
    REG_DEPTH,
    REG_NULL,
    REG_RASTERIZER,
    REG_COVERAGE_OUT,
    REG_INTERFACE = 19,
    REG_THIS = 29,
    REG_UAV,
    REG_SHARED,
    REG_THREAD_ID,
    REG_GROUP_ID,
    REG_ID_IN_GROUP,
    REG_COVERAGE_IN,
    REG_INDEX_IN_GROUP,
    REG_DEPTH_GREATER = 38,
    REG_DEPTH_LESS,
    REG_CYCLE_COUNTER,
    REG_STENCIL_REF,
    REG_INNER_COVERAGE,
    REG_COUNT
} wf_dx_file;

typedef enum wf_dx_dimension {
    DIM_UNKNOWN,
    DIM_BUFFER,
    DIM_1D,
    DIM_2D,
    DIM_2D_MS,
    DIM_3D,
    DIM_CUBE,
    DIM_1D_ARRAY,
    DIM_2D_ARRAY,
    DIM_2D_MS_ARRAY,
    DIM_CUBE_ARRAY,
    DIM_RAW,
    DIM_STRUCTURED,
    DIM_COUNT
} wf_dx_dimension;

typedef enum wf_dx_return_type {
    RETURN_UNORM = 1,
    RETURN_SNORM,
    RETURN_SINT,
    RETURN_UINT,
    RETURN_FLOAT,
    RETURN_MIXED,
    RETURN_DOUBLE,
    RETURN_CONTINUED,
    RETURN_UNUSED,
    RETURN_TYPE_BITS = 4 /* for each lane */
} wf_dx_return_type;

typedef enum wf_dx_system_value {
    SV_NONE,
    SV_POSITION,
    SV_CLIP_DISTANCE,
    SV_CULL_DISTANCE,
    SV_TARGET_INDEX,
    SV_VIEWPORT_INDEX,
    SV_VERTEX_ID,
    SV_PRIMITIVE_ID,
    SV_INSTANCE_ID,
    SV_FRONT_FACE,
    SV_SAMPLE_INDEX
} wf_dx_system_value;

typedef enum wf_dx_interpolation {
    INTERPOLATE_UNDEFINED,
    INTERPOLATE_CONSTANT,
    INTERPOLATE_LINEAR,
    INTERPOLATE_CENTROID,
    INTERPOLATE_SCREEN,
    INTERPOLATE_SCREEN_CENTROID,
    INTERPOLATE_SAMPLE,
    INTERPOLATE_SCREEN_SAMPLE,
    INTERPOLATE_COUNT
} wf_dx_interpolation;

/* A bit field of a token. */
typedef struct wf_dx_field {
    int shift, width;
} wf_dx_field;

#define FIELD_MODE ((wf_dx_field){11, 4}) /* interpolation, or a sampler's mode */
#define FIELD_DIMENSION ((wf_dx_field){11, 5})
#define FIELD_RESULT ((wf_dx_field){11, 2}) /* of resinfo and sampleinfo */
#define FIELD_SAMPLES ((wf_dx_field){16, 7})
#define FIELD_PRECISE ((wf_dx_field){19, 4})
#define FIELD_DATA_CLASS ((wf_dx_field){11, 21})

static inline uint32_t wf_dx_bits(uint32_t token, wf_dx_field field) {
    return (token >> field.shift) & ((1U << field.width) - 1);
}

/* Values of those fields, and single bits of an opcode token. */
enum {
    SAMPLER_COMPARISON = 1,
    RESINFO_RECIPROCAL = 1,
    RESINFO_UINT = 2,
    SAMPLEINFO_UINT = 1,
    DATA_IMMEDIATE_CONSTANTS = 3,
    TOKEN_DYNAMIC = 1 << 11,
    TOKEN_SATURATE = 1 << 13,
    TOKEN_NONZERO = 1 << 18,
    TOKEN_SYNC_THREADS = 1 << 11,
    TOKEN_SYNC_SHARED = 1 << 12,
    TOKEN_SYNC_UAV_GROUP = 1 << 13,
    TOKEN_SYNC_UAV_GLOBAL = 1 << 14,
    TOKEN_REFACTORING = 1 << 11,
    TOKEN_EARLY_DEPTH = 1 << 13,
    TOKEN_COHERENT = 1 << 16,
    TOKEN_ORDERED = 1 << 17,
    TOKEN_COUNTER = 1 << 23
};

/* Registers have no type; the instructions that use them suggest one. */
typedef enum wf_dx_type {
    TYPE_ANY,
    TYPE_INTEGER, /* of either sign */
    TYPE_BOOL,
    TYPE_F32,
    TYPE_I32,
    TYPE_U32
} wf_dx_type;

typedef enum wf_dx_selection {
    SELECT_MASK,
    SELECT_SWIZZLE,
    SELECT_ONE,
    SELECT_NOTHING /* the operand has one component or none */
} wf_dx_selection;

typedef struct wf_dx_index {
    uint32_t offset;
    struct wf_dx_operand *relative; /* added to the offset, if there is one */
} wf_dx_index;

typedef struct wf_dx_operand {
    wf_dx_file file;
    wf_dx_selection selection;
    char role; /* its letter in the opcode table */
    bool negate, absolute, non_uniform;
    uint8_t precision, components, index_count, mask, swizzle[LANE_COUNT];
    wf_dx_index index[MOST_INDICES];
    uint32_t immediate[LANE_COUNT];

    /* Set by the analyses. Lanes count after the swizzle. */
    uint8_t lanes; /* those that the instruction reads or writes */
    wf_dx_type type;
    struct wf_dx_resource *resource;
    struct wf_dx_array *array;
    struct wf_dx_web *webs[LANE_COUNT];
} wf_dx_operand;

typedef struct wf_dx_instruction {
    wf_dx_opcode opcode;
    uint32_t token;
    uint32_t offset; /* in bytes, in the file */
    uint32_t number; /* among the instructions that are not declarations, from 0 */
    bool ranged;     /* shader model 5.1: a handle names a range, then a register in it */
    wf_dx_operand *operands;
    int operand_count;
    uint32_t *words;
    int word_count;

    /* From the extended opcode tokens. */
    bool has_offset;
    int texel_offset[MOST_AXES];
    wf_dx_dimension dimension;
    uint32_t stride, return_types;
} wf_dx_instruction;

/* An element of an input or output signature. */
typedef struct wf_dx_element {
    const char *semantic;
    uint32_t semantic_index, system_value, index;
    wf_dx_type type;
    uint8_t mask;
} wf_dx_element;

typedef struct wf_dx_signature {
    wf_dx_element *elements;
    int count;
} wf_dx_signature;

/* What the RDEF chunk says of a range of registers. */
typedef struct wf_dx_definition {
    const char *name;
    weft_dxbc_register first;
    uint32_t count;
    int components; /* of a typed resource */
    const weft_dxbc_member *members;
    size_t member_count;
    uint32_t nested_count; /* of the members, with those of its structs */
} wf_dx_definition;

typedef struct wf_dx_program {
    wf_dx_stage stage;
    uint32_t major, minor;
    uint32_t offset;       /* of the version token */
    bool loads_any_format; /* typed UAV loads are not limited to one 32-bit channel */
    wf_dx_signature inputs, outputs;
    WF_LIST(wf_dx_definition) definitions;
    WF_LIST(wf_dx_instruction) instructions; /* with the declarations */
} wf_dx_program;

/* A chunk of the container. The first bad read sets `status`; later reads give zeros. */
typedef struct wf_dx_chunk {
    const char *name;
    const uint8_t *bytes;
    uint32_t size, offset;
    weft_status status;
} wf_dx_chunk;

/* container.c */
weft_status wf_dx_read_file(wf_arena *arena, const void *bytes, size_t size,
                            wf_dx_program *program);

/* chunk.c */
uint32_t wf_dx_word_at(wf_dx_chunk *chunk, uint64_t at);
const char *wf_dx_name_at(wf_arena *arena, wf_dx_chunk *chunk, uint64_t pointer_at);

/* rdef.c and decode.c */
weft_status wf_dx_read_definitions(wf_arena *arena, wf_dx_chunk *chunk, wf_dx_program *program);
weft_status wf_dx_decode(wf_arena *arena, wf_dx_chunk *chunk, wf_dx_program *program);

/* disassemble.c */
extern const char *const wf_dx_stage_prefixes[STAGE_COUNT];
extern const char *const wf_dx_file_names[REG_COUNT];
extern const char *const wf_dx_dimension_names[DIM_COUNT];
void wf_dx_print_instruction(wf_text *text, const wf_dx_instruction *instruction);

enum {
    WF_DX_DETAIL_SIZE = 256
};

/* chunk.c and errors.c. Each sets a message of the form "cause: details"; the macros give the
 * status. */
void wf_dx_report_offset(uint64_t offset, const char *format, ...) WF_PRINTF(2, 3);
void wf_dx_report(const wf_dx_instruction *instruction, const char *cause, const char *format, ...)
    WF_PRINTF(3, 4);

#define wf_dx_malformed_at(offset, ...)                                                            \
    (wf_dx_report_offset(offset, __VA_ARGS__), WEFT_ERROR_FORMAT)
#define wf_dx_malformed(instruction, ...)                                                          \
    (wf_dx_report(instruction, "malformed bytecode", __VA_ARGS__), WEFT_ERROR_FORMAT)
#define wf_dx_too_large(instruction, ...)                                                          \
    (wf_dx_report(instruction, "past a limit", __VA_ARGS__), WEFT_ERROR_LIMIT)
#define wf_dx_refuse(instruction, feature)                                                         \
    (wf_dx_report(instruction, feature, "WebGPU cannot express it"), WEFT_ERROR_UNSUPPORTED)

static inline wf_dx_kind wf_dx_kind_of(const wf_dx_instruction *instruction) {
    return wf_dx_opcodes[instruction->opcode].kind;
}

static inline bool wf_dx_is_result(const wf_dx_operand *operand) {
    return operand->role >= 'A' && operand->role <= 'Z' && operand->role != 'M';
}

static inline bool wf_dx_has_lane(unsigned lanes, int lane) {
    return (lanes >> lane) & 1U;
}

static inline unsigned wf_dx_first_lanes(int count) {
    return (1U << count) - 1;
}

static inline int wf_dx_lane_count(unsigned lanes) {
    return (int)((lanes & 1U) + (lanes >> 1 & 1U) + (lanes >> 2 & 1U) + (lanes >> 3 & 1U));
}

static inline int wf_dx_lowest_lane(unsigned lanes) {
    return wf_dx_lane_count(~lanes & (lanes - 1)) % LANE_COUNT;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `lane` is declared here */
#define FOR_EACH_LANE(lane, lanes)                                                                 \
    for (int lane = 0; (lane) < LANE_COUNT; (lane)++)                                              \
        if (wf_dx_has_lane(lanes, lane))
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
