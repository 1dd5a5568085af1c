/* The RDEF chunk: the names of resources, and the members of constant buffers. */
#include <string.h>

#include "base/size.h"
#include "dxbc/program.h"

enum {
    MOST_DEFINITIONS = 1024,
    MOST_STRUCT_DEPTH = 16
};

/* The byte offsets of the fields of each record, and the record's size. */
/* clang-format off */
enum { HEADER_BUFFER_COUNT = 0, HEADER_BUFFERS = 4, HEADER_BINDING_COUNT = 8,
       HEADER_BINDINGS = 12, HEADER_VERSION = 16 };
enum { BINDING_NAME = 0, BINDING_TYPE = 4, BINDING_FIRST = 20, BINDING_COUNT = 24,
       BINDING_FLAGS = 28, BINDING_SPACE = 32, BINDING_SIZE = 32, BINDING_SIZE_5_1 = 40 };
enum { BUFFER_NAME = 0, BUFFER_VARIABLE_COUNT = 4, BUFFER_VARIABLES = 8, BUFFER_TYPE = 20,
       BUFFER_SIZE = 24 };
enum { VARIABLE_NAME = 0, VARIABLE_OFFSET = 4, VARIABLE_BYTES = 8, VARIABLE_TYPE = 16,
       VARIABLE_SIZE = 24, VARIABLE_SIZE_5_0 = 40 };
enum { TYPE_CLASS_AND_SCALAR = 0, TYPE_ROWS_AND_COLUMNS = 4, TYPE_ELEMENTS_AND_MEMBERS = 8,
       TYPE_MEMBERS = 12 };
enum { MEMBER_NAME = 0, MEMBER_TYPE = 4, MEMBER_OFFSET = 8, MEMBER_SIZE = 12 };

/* From d3dcommon.h: D3D_SHADER_VARIABLE_CLASS and D3D_SHADER_VARIABLE_TYPE. */
enum { CLASS_COLUMN_MAJOR = 3, CLASS_STRUCT = 5 };
enum { SCALAR_BOOL = 1, SCALAR_INT = 2, SCALAR_FLOAT = 3, SCALAR_UINT = 19, SCALAR_DOUBLE = 39,
       SCALAR_MIN10_FLOAT = 53, SCALAR_MIN16_FLOAT, SCALAR_MIN12_INT, SCALAR_MIN16_INT,
       SCALAR_MIN16_UINT };
/* clang-format on */

#define FIELD_LOW ((wf_dx_field){0, 16})
#define FIELD_HIGH ((wf_dx_field){16, 16})
#define FIELD_EXTRA_COMPONENTS ((wf_dx_field){2, 2})

enum {
    VERSION_5_0 = 0x500,
    VERSION_5_1 = 0x501
};

typedef struct reader {
    wf_arena *arena;
    wf_dx_chunk *chunk;
    uint32_t version, member_count;
} reader;

static weft_dxbc_scalar scalar_of(uint32_t code) {
    switch (code) {
    case SCALAR_BOOL:
        return WEFT_DXBC_BOOL;
    case SCALAR_INT:
    case SCALAR_MIN12_INT:
    case SCALAR_MIN16_INT:
        return WEFT_DXBC_INT;
    case SCALAR_UINT:
    case SCALAR_MIN16_UINT:
        return WEFT_DXBC_UINT;
    case SCALAR_FLOAT:
    case SCALAR_MIN10_FLOAT:
    case SCALAR_MIN16_FLOAT:
        return WEFT_DXBC_FLOAT;
    case SCALAR_DOUBLE:
        return WEFT_DXBC_DOUBLE;
    default:
        return WEFT_DXBC_OBJECT;
    }
}

/* Types can be shared, so a small chunk could name any number of members. */
static weft_status new_members(reader *r, uint32_t count, weft_dxbc_member **members) {
    if (count > MOST_MEMBERS - r->member_count)
        return wf_fail(WEFT_ERROR_LIMIT, "past a limit: more than %d constant-buffer members",
                       MOST_MEMBERS);
    r->member_count += count;
    *members = WF_NEW(r->arena, weft_dxbc_member, count);
    return *members ? WEFT_OK : wf_fail_memory();
}

/* HLSL starts each of several parts on a new row, and does not pad the last. */
static uint32_t packed_size(uint32_t parts, uint32_t part_size) {
    return parts > 1 ? (parts - 1) * (uint32_t)wf_round_up(part_size, ROW_SIZE) + part_size
                     : part_size;
}

static uint32_t size_of(const weft_dxbc_member *member) {
    uint32_t scalar = member->type == WEFT_DXBC_DOUBLE ? 2 * WORD_SIZE : WORD_SIZE;
    uint32_t size = member->column_major ? packed_size(member->columns, member->rows * scalar)
                                         : packed_size(member->rows, member->columns * scalar);
    if (member->member_count > 0) {
        const weft_dxbc_member *last = &member->members[member->member_count - 1];
        size = last->offset + last->size;
    }
    return packed_size(member->elements, size);
}

static weft_status read_type(reader *r, uint64_t at, int depth, weft_dxbc_member *member) {
    if (depth > MOST_STRUCT_DEPTH)
        return wf_fail(WEFT_ERROR_LIMIT, "past a limit: structs nested more than %d deep",
                       MOST_STRUCT_DEPTH);
    uint32_t kind = wf_dx_word_at(r->chunk, at + TYPE_CLASS_AND_SCALAR);
    uint32_t shape = wf_dx_word_at(r->chunk, at + TYPE_ROWS_AND_COLUMNS);
    uint32_t counts = wf_dx_word_at(r->chunk, at + TYPE_ELEMENTS_AND_MEMBERS);
    member->type = scalar_of(wf_dx_bits(kind, FIELD_HIGH));
    member->column_major = wf_dx_bits(kind, FIELD_LOW) == CLASS_COLUMN_MAJOR;
    member->rows = wf_dx_bits(shape, FIELD_LOW);
    member->columns = wf_dx_bits(shape, FIELD_HIGH);
    member->elements = wf_dx_bits(counts, FIELD_LOW);
    if (wf_dx_bits(kind, FIELD_LOW) == CLASS_STRUCT) {
        weft_dxbc_member *members;
        member->type = WEFT_DXBC_STRUCT;
        member->member_count = wf_dx_bits(counts, FIELD_HIGH);
        WF_TRY(new_members(r, (uint32_t)member->member_count, &members));
        member->members = members;
        uint64_t field = wf_dx_word_at(r->chunk, at + TYPE_MEMBERS);
        for (size_t i = 0; i < member->member_count; i++, field += MEMBER_SIZE) {
            members[i].name = wf_dx_name_at(r->arena, r->chunk, field + MEMBER_NAME);
            members[i].offset = wf_dx_word_at(r->chunk, field + MEMBER_OFFSET);
            uint32_t type_at = wf_dx_word_at(r->chunk, field + MEMBER_TYPE);
            WF_TRY(read_type(r, type_at, depth + 1, &members[i]));
        }
    }
    member->size = size_of(member);
    return r->chunk->status;
}

static weft_status read_variables(reader *r, uint64_t buffer_at, wf_dx_definition *definition) {
    uint32_t count = wf_dx_word_at(r->chunk, buffer_at + BUFFER_VARIABLE_COUNT);
    uint64_t at = wf_dx_word_at(r->chunk, buffer_at + BUFFER_VARIABLES);
    uint32_t count_before = r->member_count;
    weft_dxbc_member *members;
    WF_TRY(new_members(r, count, &members));
    for (uint32_t i = 0; i < count; i++) {
        WF_TRY(read_type(r, wf_dx_word_at(r->chunk, at + VARIABLE_TYPE), 0, &members[i]));
        members[i].name = wf_dx_name_at(r->arena, r->chunk, at + VARIABLE_NAME);
        members[i].offset = wf_dx_word_at(r->chunk, at + VARIABLE_OFFSET);
        members[i].size = wf_dx_word_at(r->chunk, at + VARIABLE_BYTES);
        at += r->version >= VERSION_5_0 ? VARIABLE_SIZE_5_0 : VARIABLE_SIZE;
    }
    definition->members = members;
    definition->member_count = count;
    definition->nested_count = r->member_count - count_before;
    return r->chunk->status;
}

/* A buffer's layout and its binding are tied by their name alone. */
static weft_status read_buffer(reader *r, uint64_t at, wf_dx_program *program) {
    const char *name = wf_dx_name_at(r->arena, r->chunk, at + BUFFER_NAME);
    if (wf_dx_word_at(r->chunk, at + BUFFER_TYPE) != 0) /* a tbuffer or a structure's layout */
        return WEFT_OK;
    for (int i = 0; i < program->definitions.count; i++) {
        wf_dx_definition *definition = &program->definitions.items[i];
        if (definition->first.kind == WEFT_DXBC_CLASS_B && !definition->members &&
            strcmp(definition->name, name) == 0)
            return read_variables(r, at, definition);
    }
    return r->chunk->status;
}

static weft_status read_binding(reader *r, uint64_t at, wf_dx_program *program) {
    /* By D3D_SHADER_INPUT_TYPE. */
    static const weft_dxbc_class classes[] = {
        WEFT_DXBC_CLASS_B, WEFT_DXBC_CLASS_T, WEFT_DXBC_CLASS_T, WEFT_DXBC_CLASS_S,
        WEFT_DXBC_CLASS_U, WEFT_DXBC_CLASS_T, WEFT_DXBC_CLASS_U, WEFT_DXBC_CLASS_T,
        WEFT_DXBC_CLASS_U, WEFT_DXBC_CLASS_U, WEFT_DXBC_CLASS_U, WEFT_DXBC_CLASS_U};
    enum {
        INPUT_TBUFFER = 1
    };
    uint32_t type = wf_dx_word_at(r->chunk, at + BINDING_TYPE);
    if (type >= WF_COUNT(classes))
        return wf_dx_malformed_at(r->chunk->offset + at, "a binding of the unknown type %u", type);
    wf_dx_definition definition = {.first.kind = classes[type], .components = LANE_COUNT};
    definition.name = wf_dx_name_at(r->arena, r->chunk, at + BINDING_NAME);
    definition.first.index = wf_dx_word_at(r->chunk, at + BINDING_FIRST);
    definition.count = wf_dx_word_at(r->chunk, at + BINDING_COUNT);
    if (r->version >= VERSION_5_1)
        definition.first.space = wf_dx_word_at(r->chunk, at + BINDING_SPACE);
    uint32_t flags = wf_dx_word_at(r->chunk, at + BINDING_FLAGS);
    if (type != INPUT_TBUFFER)
        definition.components = 1 + (int)wf_dx_bits(flags, FIELD_EXTRA_COMPONENTS);
    WF_TRY(r->chunk->status);
    return WF_PUSH(r->arena, &program->definitions, definition) ? WEFT_OK : wf_fail_memory();
}

weft_status wf_dx_read_definitions(wf_arena *arena, wf_dx_chunk *chunk, wf_dx_program *program) {
    reader r = {arena, chunk, wf_dx_bits(wf_dx_word_at(chunk, HEADER_VERSION), FIELD_LOW)};
    uint32_t binding_count = wf_dx_word_at(chunk, HEADER_BINDING_COUNT);
    uint32_t buffer_count = wf_dx_word_at(chunk, HEADER_BUFFER_COUNT);
    if (binding_count > MOST_DEFINITIONS || buffer_count > MOST_DEFINITIONS)
        return wf_fail(WEFT_ERROR_LIMIT, "past a limit: more than %d resource definitions",
                       MOST_DEFINITIONS);
    uint64_t binding_size = r.version >= VERSION_5_1 ? BINDING_SIZE_5_1 : BINDING_SIZE;
    for (uint64_t i = 0; i < binding_count; i++)
        WF_TRY(read_binding(&r, wf_dx_word_at(chunk, HEADER_BINDINGS) + i * binding_size, program));
    for (uint64_t i = 0; i < buffer_count; i++)
        WF_TRY(read_buffer(&r, wf_dx_word_at(chunk, HEADER_BUFFERS) + i * BUFFER_SIZE, program));
    return chunk->status;
}
