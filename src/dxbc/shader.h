/* A shader on its way to WGSL. The passes fill this in, in the order of their declarations at the
 * end of this file; then writer.h turns it into text. */
#ifndef WF_DXBC_SHADER_H
#define WF_DXBC_SHADER_H

#include "dxbc/formats.h"
#include "dxbc/graph.h"
#include "dxbc/program.h"

enum {
    MOST_TEMPS = 4096,
    MOST_ROWS = 4096, /* of a constant buffer */
    MOST_NESTING = 64,
    MOST_CLIP_DISTANCES = 8,
    MOST_RANGE = 128, /* registers in one range */

    /* Inputs and outputs are numbered: v# or o# first, then those that have no number. */
    IO_NUMBERED = 32,
    IO_THREAD_ID = IO_NUMBERED,
    IO_GROUP_ID,
    IO_ID_IN_GROUP,
    IO_INDEX_IN_GROUP,
    IO_COVERAGE,
    IO_DEPTH,
    IO_COUNT,

    /* The registers that become variables: the temporaries, then the outputs. */
    REGISTER_COUNT = MOST_TEMPS + IO_COUNT
};

/* Resources */

enum {
    USE_READ = 1 << 0,
    USE_WRITTEN = 1 << 1,
    USE_ATOMIC = 1 << 2,
    USE_COUNTER = 1 << 3,
    USE_SAMPLED = 1 << 4,
    USE_COMPARED = 1 << 5,
    USE_INDEXED = 1 << 6 /* a constant buffer's row is chosen at run time */
};

/* A set of types: what the instructions that touch some bits take them for. */
typedef uint8_t wf_dx_evidence;

typedef struct wf_dx_place {
    uint32_t group, binding;
} wf_dx_place;

/* One register of a range. */
typedef struct wf_dx_slot {
    bool used;
    const char *source_name;
    wf_dx_place place, counter_place;
    const char *name, *counter_name; /* in WGSL */
    const char **functions;          /* its access functions, as they are written */
} wf_dx_slot;

/* Whatever a handle names: b#, t#, s#, u#, g# or the immediate constants. */
typedef struct wf_dx_resource {
    const wf_dx_instruction *declaration;
    const wf_dx_definition *definition; /* NULL if RDEF has none */
    wf_dx_file file;
    uint32_t id;
    weft_dxbc_register first;
    uint32_t count;
    wf_dx_slot *slots;
    wf_dx_dimension dimension;
    wf_dx_return_type encoding;
    wf_dx_type type; /* of a texel, or of the words of a buffer */
    uint32_t stride; /* in bytes */
    uint32_t rows;   /* of constants */
    uint32_t words;  /* of group-shared memory */
    bool comparison, coherent, unsized;
    unsigned uses;

    wf_dx_evidence evidence;
    wf_dx_evidence *row_evidence; /* of constants, for each row */
    uint8_t *row_lanes;           /* the lanes of each row that are read */

    weft_dxbc_binding_type binding_type;
    weft_dxbc_sample_type sample_type;
    const wf_dx_format *format;
    bool atomic;                 /* its words are atomic<u32> */
    struct wf_dx_layout *layout; /* of a constant buffer that is written as a struct */
} wf_dx_resource;

/* Registers that are indexed at run time: an x#, or all v# or all o#. */
typedef struct wf_dx_array {
    uint32_t id, length;
    int width;
    int node;
    wf_dx_type type;
    const char *name;
} wf_dx_array;

/* Inputs and outputs */

/* What a dcl_input or dcl_output says of one lane. */
typedef struct wf_dx_lane {
    const wf_dx_instruction *declaration; /* NULL if there is none */
    wf_dx_system_value system_value;
    struct wf_dx_port *port;
} wf_dx_lane;

/* A parameter or result of the entry point. Its component n is lane n of its register, unless it
 * is a scalar. */
typedef struct wf_dx_port {
    weft_dxbc_attribute attribute;
    wf_dx_system_value system_value;
    wf_dx_type type;
    int index; /* of its register */
    uint8_t lanes;
    const char *name;
} wf_dx_port;

typedef struct wf_dx_side {
    wf_dx_lane lanes[IO_COUNT][LANE_COUNT];
    WF_LIST(wf_dx_port *) ports;
    wf_dx_array *array; /* if one of the registers is indexed at run time */
} wf_dx_side;

/* Code */

/* A function's body, a branch, a loop's body or a case. */
typedef struct wf_dx_scope {
    struct wf_dx_scope *parent;
    int depth;
    int opener; /* the step of the parent that holds it */
} wf_dx_scope;

/* An instruction that can be reached. */
typedef struct wf_dx_step {
    wf_dx_instruction *instruction;
    wf_dx_scope *scope;
    int block, function;
    int callee;         /* of a call */
    int end;            /* of a switch: the step of its endswitch */
    bool falls_through; /* of a switch: a case with code runs on into the next */
    bool agreed;        /* its condition is passed through workgroup memory, to make it uniform */
    WF_LIST(wf_dx_operand *) reads;  /* sources, relative indices, and the outputs at a return */
    struct wf_dx_variable *declares; /* those that are declared just before it */
} wf_dx_step;

typedef struct wf_dx_function {
    uint32_t label;
    int first, end; /* its steps */
} wf_dx_function;

/* One lane of a register, from the writes that can reach the same reads to those reads. */
typedef struct wf_dx_web {
    struct wf_dx_web *parent; /* while webs are merged */
    int node;
    int first, last; /* where it lives: twice the step, plus one for a write */
    int writes;
    bool read, global;
    struct wf_dx_web *partners[LANE_COUNT]; /* the webs that all its writes write too */
    wf_dx_type type;
    struct wf_dx_variable *variable; /* NULL if it is never read or never written */
    const struct wf_dx_atom *value;  /* where the writer keeps it */
} wf_dx_web;

typedef enum wf_dx_storage {
    STORAGE_LET,
    STORAGE_VAR,     /* declared by its first write */
    STORAGE_HOISTED, /* declared before the statement that holds its first write */
    STORAGE_PRIVATE  /* shared with a subroutine */
} wf_dx_storage;

/* The webs of one type that are always written together. */
typedef struct wf_dx_variable {
    int index; /* of its register */
    uint8_t lanes;
    wf_dx_type type;
    wf_dx_storage storage;
    wf_dx_web *webs[LANE_COUNT];
    int readers;                 /* operands */
    const wf_dx_operand *reader; /* the last of them, and its step */
    int reader_step;
    struct wf_dx_variable *next; /* that is declared in the same place */
    const char *name;
} wf_dx_variable;

typedef struct wf_dx_shader {
    wf_arena *arena;
    const weft_dxbc_options *options;
    wf_dx_program program;

    uint32_t temp_count, workgroup_size[3];
    const wf_dx_instruction *early_depth;
    bool allows_refactoring;
    WF_LIST(wf_dx_resource *) resources;
    WF_LIST(wf_dx_array *) arrays;
    wf_dx_side inputs, outputs;

    WF_LIST(wf_dx_step) steps;
    WF_LIST(wf_dx_function) functions; /* the main program first */
    wf_dx_graph predecessors;          /* of each block */
    WF_LIST(int) loop_of_block;        /* the step of the loop that a block starts, or -1 */

    int node_count; /* webs and arrays are the nodes of the analyses' graphs */
    WF_LIST(wf_dx_web *) webs;
    wf_dx_variable *globals;

    bool varying_derivatives; /* one is taken where WGSL cannot prove the control flow uniform */
    const wf_dx_port *thread_index; /* if some step is `agreed` */
    wf_dx_slot draw_offsets;

    const char *entry_name;
    WF_LIST(weft_dxbc_line) lines;
} wf_dx_shader;

/* translate.c: runs the passes below. `next` is the pixel shader of a pair, already analysed. */
weft_status wf_dx_analyse(wf_dx_shader *shader, const wf_dx_shader *next);

/* declarations.c: gathers them, and refuses the stages and instructions that WebGPU lacks. */
weft_status wf_dx_read_declarations(wf_dx_shader *shader);
int wf_dx_io_index(const wf_dx_operand *operand); /* -1 if it is no input or output */

/* ports.c: the entry point's parameters and results. */
weft_status wf_dx_find_ports(wf_dx_shader *shader, const wf_dx_shader *next);
bool wf_dx_has_system_value(const wf_dx_side *side, wf_dx_system_value value);
wf_dx_port *wf_dx_need_thread_index(wf_dx_shader *shader);

/* flow.c: the steps that can be reached, with their scopes, blocks and functions. */
weft_status wf_dx_trace_flow(wf_dx_shader *shader);

/* check.c: checks each operand against its declaration, and notes its lanes and type. */
weft_status wf_dx_check(wf_dx_shader *shader);
wf_dx_operand *wf_dx_operand_in_role(const wf_dx_instruction *instruction, const char *roles);
const wf_dx_index *wf_dx_slot_index(const wf_dx_operand *handle); /* NULL if it is in no range */

/* resources.c: how each resource is bound: its type, format and place. */
weft_status wf_dx_plan_resources(wf_dx_shader *shader);
const char *wf_dx_class_prefix(weft_dxbc_class kind);

/* webs.c: which writes reach which reads. */
weft_status wf_dx_find_webs(wf_dx_shader *shader);
int wf_dx_register_of(const wf_dx_operand *operand); /* -1 unless it is kept in variables */

/* types.c: a type for each web, array and buffer. */
weft_status wf_dx_infer_types(wf_dx_shader *shader);
wf_dx_type wf_dx_type_for(wf_dx_evidence evidence);

/* variables.c: webs to variables, each in the innermost scope that can hold it. */
weft_status wf_dx_place_variables(wf_dx_shader *shader);

/* uniformity.c: which derivatives and barriers WGSL would reject. */
weft_status wf_dx_analyse_uniformity(wf_dx_shader *shader);

static inline bool wf_dx_is_lanewise(const wf_dx_instruction *instruction) {
    return wf_dx_kind_of(instruction) == KIND_LANES ||
           wf_dx_kind_of(instruction) == KIND_DERIVATIVE;
}

/* Results come first among the operands. */
static inline int wf_dx_result_count(const wf_dx_instruction *instruction) {
    int count = 0;
    while (count < instruction->operand_count && wf_dx_is_result(&instruction->operands[count]))
        count++;
    return count;
}

/* The web or array that holds a lane of an operand; 0 if there is none. */
static inline int wf_dx_node_of(const wf_dx_operand *operand, int lane) {
    if (operand->array)
        return operand->array->node;
    return operand->webs[lane] ? operand->webs[lane]->node : 0;
}

static inline wf_dx_type wf_dx_type_of_member(const weft_dxbc_member *member) {
    if (member->type == WEFT_DXBC_FLOAT)
        return TYPE_F32;
    if (member->type == WEFT_DXBC_INT)
        return TYPE_I32;
    return member->type == WEFT_DXBC_UINT || member->type == WEFT_DXBC_BOOL ? TYPE_U32 : TYPE_ANY;
}

static inline bool wf_dx_is_gather(const wf_dx_instruction *instruction) {
    wf_dx_opcode op = instruction->opcode;
    return op == OP_GATHER4 || op == OP_GATHER4_C || op == OP_GATHER4_PO || op == OP_GATHER4_PO_C;
}

static inline bool wf_dx_takes_derivatives(const wf_dx_instruction *instruction) {
    wf_dx_opcode op = instruction->opcode;
    return wf_dx_kind_of(instruction) == KIND_DERIVATIVE || op == OP_SAMPLE || op == OP_SAMPLE_B ||
           op == OP_SAMPLE_C;
}

static inline bool wf_dx_is_constants(const wf_dx_operand *operand) {
    return operand->file == REG_CONSTANTS || operand->file == REG_IMMEDIATE_CONSTANTS;
}

/* The index that chooses a row of constants, or an element of an array. */
static inline const wf_dx_index *wf_dx_last_index(const wf_dx_operand *operand) {
    return &operand->index[operand->index_count - 1];
}

static inline bool wf_dx_is_bound(const wf_dx_resource *resource) {
    return resource->file != REG_SHARED && resource->file != REG_IMMEDIATE_CONSTANTS;
}

static inline bool wf_dx_is_used(const wf_dx_resource *resource) {
    for (uint32_t i = 0; i < resource->count; i++)
        if (resource->slots[i].used)
            return true;
    return false;
}

static inline weft_dxbc_stage wf_dx_public_stage(const wf_dx_shader *shader) {
    if (shader->program.stage == STAGE_COMPUTE)
        return WEFT_DXBC_COMPUTE;
    return shader->program.stage == STAGE_VERTEX ? WEFT_DXBC_VERTEX : WEFT_DXBC_PIXEL;
}

static inline weft_status wf_dx_memory_status(const wf_dx_shader *shader) {
    return shader->arena->failed ? wf_fail_memory() : WEFT_OK;
}

#endif
