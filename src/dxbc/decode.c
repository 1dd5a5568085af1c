/* Tokens to instructions. This checks each instruction's form; check.c checks its meaning. */
#include <string.h>

#include "dxbc/program.h"

#define WF_DX_ROW(id, name, kind, operands) {name, KIND_##kind, operands},
const wf_dx_opcode_info wf_dx_opcodes[OPCODE_COUNT] = {WF_DX_OPCODES(WF_DX_ROW)};

/* The version token. */
#define FIELD_MINOR ((wf_dx_field){0, 4})
#define FIELD_MAJOR ((wf_dx_field){4, 4})
#define FIELD_STAGE ((wf_dx_field){16, 16})
/* Opcode tokens, and those that extend them. */
#define FIELD_OPCODE ((wf_dx_field){0, 11})
#define FIELD_LENGTH ((wf_dx_field){24, 7})
#define FIELD_EXTENDED ((wf_dx_field){31, 1})
#define FIELD_EXTENSION ((wf_dx_field){0, 6})
#define FIELD_TEXEL_OFFSET(axis) ((wf_dx_field){9 + 4 * (axis), 4})
#define FIELD_EXTENDED_DIMENSION ((wf_dx_field){6, 5})
#define FIELD_EXTENDED_STRIDE ((wf_dx_field){11, 12})
#define FIELD_EXTENDED_RETURN ((wf_dx_field){6, 16})
/* Operand tokens, and those that extend them. */
#define FIELD_COMPONENTS ((wf_dx_field){0, 2})
#define FIELD_SELECTION ((wf_dx_field){2, 2})
#define FIELD_MASK ((wf_dx_field){4, 4})
#define FIELD_SWIZZLE(lane) ((wf_dx_field){4 + 2 * (lane), 2})
#define FIELD_FILE ((wf_dx_field){12, 8})
#define FIELD_INDEX_COUNT ((wf_dx_field){20, 2})
#define FIELD_INDEX_FORM(index) ((wf_dx_field){22 + 3 * (index), 3})
#define FIELD_MODIFIER ((wf_dx_field){6, 8})
#define FIELD_PRECISION ((wf_dx_field){14, 3})
#define FIELD_NON_UNIFORM ((wf_dx_field){17, 1})

/* clang-format off */
enum { EXTENSION_EMPTY, EXTENSION_TEXEL_OFFSET, EXTENSION_DIMENSION, EXTENSION_RETURN };
enum { EXTENSION_MODIFIER = 1, MODIFIER_NEGATE = 1, MODIFIER_ABSOLUTE = 2 };
enum { COMPONENTS_NONE, COMPONENTS_ONE, COMPONENTS_FOUR };
enum { INDEX_32, INDEX_64, INDEX_RELATIVE, INDEX_32_RELATIVE, INDEX_64_RELATIVE };
/* clang-format on */

typedef struct decoder {
    wf_arena *arena;
    wf_dx_chunk *chunk;
    uint32_t at, end; /* in bytes: the next token, and the end of the instruction */
    const char *name; /* of the instruction */
} decoder;

/* Blames the token that was read last. The first failure is the one reported. */
static void reject(decoder *d, const char *what) {
    if (d->chunk->status == WEFT_OK)
        d->chunk->status =
            wf_dx_malformed_at(d->chunk->offset + d->at - WORD_SIZE, "%s in %s", what, d->name);
}

static uint32_t next_token(decoder *d) {
    if (d->at >= d->end) {
        reject(d, "too few tokens");
        return 0;
    }
    d->at += WORD_SIZE;
    return wf_dx_word_at(d->chunk, d->at - WORD_SIZE);
}

static void decode_components(decoder *d, uint32_t token, wf_dx_operand *operand) {
    uint32_t form = wf_dx_bits(token, FIELD_COMPONENTS);
    if (form != COMPONENTS_FOUR) {
        if (form > COMPONENTS_FOUR)
            reject(d, "an operand with an undefined number of components");
        operand->selection = SELECT_NOTHING;
        operand->components = operand->mask = form == COMPONENTS_ONE;
        return;
    }
    operand->components = LANE_COUNT;
    operand->selection = wf_dx_bits(token, FIELD_SELECTION);
    if (operand->selection == SELECT_NOTHING)
        reject(d, "an unknown way to select components");
    if (operand->selection == SELECT_MASK)
        operand->mask = (uint8_t)wf_dx_bits(token, FIELD_MASK);
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        uint32_t chosen =
            wf_dx_bits(token, FIELD_SWIZZLE(operand->selection == SELECT_ONE ? 0 : lane));
        operand->swizzle[lane] =
            (uint8_t)(operand->selection == SELECT_MASK ? (uint32_t)lane : chosen);
    }
}

static void decode_modifiers(decoder *d, wf_dx_operand *operand) {
    uint32_t token = next_token(d);
    uint32_t extension = wf_dx_bits(token, FIELD_EXTENSION);
    if (extension > EXTENSION_MODIFIER || wf_dx_bits(token, FIELD_EXTENDED))
        reject(d, "an unknown operand extension");
    if (extension != EXTENSION_MODIFIER)
        return;
    uint32_t modifier = wf_dx_bits(token, FIELD_MODIFIER);
    if (modifier > (MODIFIER_NEGATE | MODIFIER_ABSOLUTE))
        reject(d, "an unknown modifier");
    operand->negate = modifier & MODIFIER_NEGATE;
    operand->absolute = modifier & MODIFIER_ABSOLUTE;
    operand->precision = (uint8_t)wf_dx_bits(token, FIELD_PRECISION);
    operand->non_uniform = wf_dx_bits(token, FIELD_NON_UNIFORM);
    if (operand->absolute && !strchr("fxpg", operand->role))
        reject(d, "an absolute-value modifier where none may be");
    if (operand->negate && !strchr("fxpginko", operand->role))
        reject(d, "a negation where none may be");
}

static bool may_be_relative(const wf_dx_operand *operand, int index, bool ranged) {
    if (operand->role == 'r') /* but for the interface that fcall names */
        return operand->file == REG_INTERFACE;
    switch (operand->file) {
    case REG_TEMP:
    case REG_LABEL:
    case REG_SHARED:
        return false;
    case REG_ARRAY:
        return index > 0;
    case REG_CONSTANTS:
    case REG_RESOURCE:
    case REG_SAMPLER:
    case REG_UAV:
        /* Before shader model 5.1 only a class instance chooses its resource at run time, and
         * check.c refuses those by name. */
        return index > 0 || !ranged;
    default:
        return true;
    }
}

static void decode_operand(decoder *d, wf_dx_operand *operand, bool ranged, int depth);

static void decode_index(decoder *d, uint32_t form, wf_dx_index *index, bool ranged, int depth) {
    if (form > INDEX_64_RELATIVE)
        reject(d, "an unknown form of index");
    if ((form == INDEX_64 || form == INDEX_64_RELATIVE) && next_token(d) != 0)
        reject(d, "an index of more than 32 bits");
    if (form != INDEX_RELATIVE)
        index->offset = next_token(d);
    if (form < INDEX_RELATIVE || d->chunk->status != WEFT_OK)
        return;
    index->relative = WF_NEW(d->arena, wf_dx_operand, 1);
    if (!index->relative) {
        d->chunk->status = wf_fail_memory();
        return;
    }
    index->relative->role = 'u';
    decode_operand(d, index->relative, ranged, depth + 1);
}

static void decode_immediate(decoder *d, wf_dx_operand *operand) {
    if (operand->components == 0 || operand->index_count > 0)
        reject(d, "an immediate with an index or with no value");
    int count =
        operand->file == REG_IMMEDIATE64 && operand->components == 1 ? 2 : operand->components;
    for (int i = 0; i < count; i++)
        operand->immediate[i] = next_token(d);
}

static void decode_operand(decoder *d, wf_dx_operand *operand, bool ranged, int depth) {
    uint32_t token = next_token(d);
    if (wf_dx_bits(token, FIELD_FILE) >= REG_COUNT) {
        reject(d, "an unknown register file");
        return;
    }
    operand->file = wf_dx_bits(token, FIELD_FILE);
    operand->index_count = (uint8_t)wf_dx_bits(token, FIELD_INDEX_COUNT);
    decode_components(d, token, operand);
    if (wf_dx_bits(token, FIELD_EXTENDED))
        decode_modifiers(d, operand);
    if (operand->file == REG_IMMEDIATE || operand->file == REG_IMMEDIATE64)
        decode_immediate(d, operand);
    for (int i = 0; i < operand->index_count; i++) {
        uint32_t form = wf_dx_bits(token, FIELD_INDEX_FORM(i));
        bool may_nest = depth == 0 || (depth == 1 && operand->file == REG_THIS);
        if (form >= INDEX_RELATIVE && !(may_nest && may_be_relative(operand, i, ranged)))
            reject(d, "a relative index where none may be");
        decode_index(d, form, &operand->index[i], ranged, depth);
    }
}

static void decode_extensions(decoder *d, wf_dx_instruction *instruction) {
    enum {
        OFFSET_SIGN = 8
    };
    for (uint32_t token = instruction->token; wf_dx_bits(token, FIELD_EXTENDED);) {
        token = next_token(d);
        switch (wf_dx_bits(token, FIELD_EXTENSION)) {
        case EXTENSION_EMPTY:
            break;
        case EXTENSION_TEXEL_OFFSET:
            instruction->has_offset = true;
            for (int axis = 0; axis < MOST_AXES; axis++) {
                int bits = (int)wf_dx_bits(token, FIELD_TEXEL_OFFSET(axis));
                instruction->texel_offset[axis] = (bits ^ OFFSET_SIGN) - OFFSET_SIGN;
            }
            break;
        case EXTENSION_DIMENSION:
            instruction->dimension = wf_dx_bits(token, FIELD_EXTENDED_DIMENSION);
            instruction->stride = wf_dx_bits(token, FIELD_EXTENDED_STRIDE);
            if (instruction->dimension >= DIM_COUNT)
                reject(d, "an unknown resource dimension");
            break;
        case EXTENSION_RETURN:
            instruction->return_types = wf_dx_bits(token, FIELD_EXTENDED_RETURN);
            break;
        default:
            reject(d, "an unknown opcode extension");
        }
    }
}

/* Shader model 5.1 ends a handle's declaration with a space, and a constant buffer's with its size
 * and a space. */
static int range_words(const wf_dx_instruction *instruction) {
    switch (instruction->opcode) {
    case OP_DCL_CONSTANTBUFFER:
        return instruction->ranged ? 2 : 0;
    case OP_DCL_SAMPLER:
    case OP_DCL_RESOURCE:
    case OP_DCL_RESOURCE_RAW:
    case OP_DCL_RESOURCE_STRUCTURED:
    case OP_DCL_UAV_TYPED:
    case OP_DCL_UAV_RAW:
    case OP_DCL_UAV_STRUCTURED:
        return instruction->ranged ? 1 : 0;
    default:
        return 0;
    }
}

static weft_status decode_operands(decoder *d, wf_dx_instruction *instruction) {
    const char *roles =
        instruction->opcode == OP_CUSTOMDATA ? "*" : wf_dx_opcodes[instruction->opcode].operands;
    bool has_words = strpbrk(roles, "w*") || range_words(instruction) > 0;
    size_t room = has_words ? (d->end - d->at) / WORD_SIZE + strlen(roles) + 2 : 0;
    instruction->operands = WF_NEW(d->arena, wf_dx_operand, strlen(roles));
    instruction->words = WF_NEW(d->arena, uint32_t, room);
    if (!instruction->operands || !instruction->words)
        return wf_fail_memory();
    for (const char *role = roles; *role; role++) {
        if (*role == 'w') {
            instruction->words[instruction->word_count++] = next_token(d);
        } else if (*role == '*') {
            while (d->at < d->end)
                instruction->words[instruction->word_count++] = next_token(d);
        } else {
            wf_dx_operand *operand = &instruction->operands[instruction->operand_count++];
            operand->role = *role;
            decode_operand(d, operand, instruction->ranged, 0);
        }
    }
    for (int i = 0; i < range_words(instruction); i++)
        instruction->words[instruction->word_count++] = next_token(d);
    /* fxc pads samplepos with a zero. */
    if (instruction->opcode == OP_SAMPLEPOS && d->at + WORD_SIZE == d->end)
        next_token(d);
    if (d->at < d->end) {
        next_token(d);
        reject(d, "leftover tokens");
    }
    return d->chunk->status;
}

static bool has_length_word(wf_dx_opcode opcode, uint32_t token) {
    bool can_be_long = opcode == OP_FCALL || opcode == OP_DCL_FUNCTION_BODY ||
                       opcode == OP_DCL_FUNCTION_TABLE || opcode == OP_DCL_INTERFACE;
    return opcode == OP_CUSTOMDATA || (can_be_long && wf_dx_bits(token, FIELD_EXTENDED));
}

static weft_status decode_instruction(decoder *d, uint32_t code_end,
                                      wf_dx_instruction *instruction) {
    uint32_t start = d->at;
    d->end = code_end;
    instruction->offset = d->chunk->offset + start;
    instruction->token = next_token(d);
    uint32_t opcode = wf_dx_bits(instruction->token, FIELD_OPCODE);
    if (opcode >= OPCODE_COUNT || wf_dx_opcodes[opcode].kind == KIND_RESERVED)
        return wf_dx_malformed_at(instruction->offset, "the unknown opcode %u", opcode);
    instruction->opcode = opcode;
    d->name = wf_dx_opcodes[opcode].name;

    bool is_long = has_length_word(opcode, instruction->token);
    uint64_t length = is_long ? next_token(d) : wf_dx_bits(instruction->token, FIELD_LENGTH);
    uint64_t end = start + length * WORD_SIZE;
    if (end < d->at || end > code_end)
        reject(d, "a length that does not fit");
    WF_TRY(d->chunk->status);
    d->end = (uint32_t)end;
    if (!is_long)
        decode_extensions(d, instruction);
    return decode_operands(d, instruction);
}

static weft_status decode_version(wf_dx_chunk *chunk, wf_dx_program *program) {
    uint32_t version = wf_dx_word_at(chunk, 0);
    WF_TRY(chunk->status);
    program->offset = chunk->offset;
    program->major = wf_dx_bits(version, FIELD_MAJOR);
    program->minor = wf_dx_bits(version, FIELD_MINOR);
    if ((program->major != 4 && program->major != 5) || program->minor > 1)
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "unknown shader model: %u.%u, at byte %u; only 4.0 to 5.1 are translated",
                       program->major, program->minor, chunk->offset);
    if (wf_dx_bits(version, FIELD_STAGE) >= STAGE_COUNT)
        return wf_dx_malformed_at(chunk->offset, "an unknown stage");
    program->stage = wf_dx_bits(version, FIELD_STAGE);
    return WEFT_OK;
}

weft_status wf_dx_decode(wf_arena *arena, wf_dx_chunk *chunk, wf_dx_program *program) {
    WF_TRY(decode_version(chunk, program));
    decoder d = {arena, chunk, .at = 2 * WORD_SIZE};
    uint64_t end = (uint64_t)wf_dx_word_at(chunk, WORD_SIZE) * WORD_SIZE;
    if (end < d.at || end > chunk->size)
        return wf_dx_malformed_at(chunk->offset + WORD_SIZE,
                                  "a program that does not fit its chunk");
    for (uint32_t number = 0; d.at < end;) {
        if (program->instructions.count == MOST_INSTRUCTIONS)
            return wf_fail(WEFT_ERROR_LIMIT, "past a limit: more than %d instructions",
                           MOST_INSTRUCTIONS);
        wf_dx_instruction instruction = {.number = number};
        instruction.ranged = program->major == 5 && program->minor == 1;
        WF_TRY(decode_instruction(&d, (uint32_t)end, &instruction));
        number += wf_dx_kind_of(&instruction) != KIND_DECLARATION;
        if (!WF_PUSH(arena, &program->instructions, instruction))
            return wf_fail_memory();
    }
    return WEFT_OK;
}
