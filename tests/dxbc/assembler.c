#include "assembler.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "container_writer.h"
#include "dxbc/program.h"

#define EXTENDED 0x80000000U

/* clang-format off */
enum { LENGTH_SHIFT = 24, CONTROL_SHIFT = 11, STAGE_SHIFT = 16, MAJOR_SHIFT = 4 };
enum { ONE_COMPONENT = 1, FOUR_COMPONENTS = 2, SELECTION_SHIFT = 2, LANES_SHIFT = 4,
       FILE_SHIFT = 12, INDEX_COUNT_SHIFT = 20, INDEX_FORM_SHIFT = 22, INDEX_PLUS_RELATIVE = 3 };
enum { MODIFIER = 1, NEGATE = 1 << 6, ABSOLUTE = 1 << 7, TEXEL_OFFSET = 1, OFFSET_SHIFT = 9,
       DIMENSION = 2, RETURN_TYPE = 3, EXTENSION_SHIFT = 6, EVERY_LANE = 0x1111 };
/* clang-format on */

typedef struct assembler {
    const char *at;
    words code;
    container file;
    size_t start; /* of the present instruction */
} assembler;

typedef struct keyword {
    const char *text;
    uint32_t value;
} keyword;

/* Where one starts with another, the longer comes first. */
static const keyword suffixes[] = {{"_sat", TOKEN_SATURATE},
                                   {"_precise", ALL_LANES << 19},
                                   {"_nz", TOKEN_NONZERO},
                                   {"_z", 0},
                                   {"_rcpFloat", RESINFO_RECIPROCAL << CONTROL_SHIFT},
                                   {"_glc", TOKEN_COHERENT},
                                   {"_rov", TOKEN_ORDERED},
                                   {"_opc", TOKEN_COUNTER},
                                   {"_uglobal", TOKEN_SYNC_UAV_GLOBAL},
                                   {"_ugroup", TOKEN_SYNC_UAV_GROUP},
                                   {"_g", TOKEN_SYNC_SHARED},
                                   {"_t", TOKEN_SYNC_THREADS},
                                   {0}};

/* Each is the value of the opcode token's control bits. */
static const keyword controls[] = {{"constant", INTERPOLATE_CONSTANT},
                                   {"linear noperspective centroid", INTERPOLATE_SCREEN_CENTROID},
                                   {"linear noperspective sample", INTERPOLATE_SCREEN_SAMPLE},
                                   {"linear noperspective", INTERPOLATE_SCREEN},
                                   {"linear centroid", INTERPOLATE_CENTROID},
                                   {"linear sample", INTERPOLATE_SAMPLE},
                                   {"linear", INTERPOLATE_LINEAR},
                                   {"immediateIndexed", 0},
                                   {"dynamicIndexed", 1},
                                   {"mode_default", 0},
                                   {"mode_comparison", SAMPLER_COMPARISON},
                                   {"refactoringAllowed", 1},
                                   {"forceEarlyDepthStencil", TOKEN_EARLY_DEPTH >> CONTROL_SHIFT},
                                   {0}};

static const keyword system_values[] = {
    {"position", SV_POSITION},           {"clip_distance", SV_CLIP_DISTANCE},
    {"cull_distance", SV_CULL_DISTANCE}, {"rendertarget_array_index", SV_TARGET_INDEX},
    {"vertex_id", SV_VERTEX_ID},         {"primitive_id", SV_PRIMITIVE_ID},
    {"instance_id", SV_INSTANCE_ID},     {"is_front_face", SV_FRONT_FACE},
    {"sampleIndex", SV_SAMPLE_INDEX},    {0}};

static const keyword return_types[] = {{"unorm", RETURN_UNORM},
                                       {"snorm", RETURN_SNORM},
                                       {"sint", RETURN_SINT},
                                       {"uint", RETURN_UINT},
                                       {"float", RETURN_FLOAT},
                                       {"mixed", RETURN_MIXED},
                                       {0}};

static void give_up(const assembler *a) {
    fprintf(stderr, "cannot assemble \"%.*s\"\n", (int)strcspn(a->at, "\n"), a->at);
    exit(1);
}

/* Skips blanks and commas, and then `text` if that follows. */
static bool accept(assembler *a, const char *text) {
    a->at += strspn(a->at, " ,");
    if (strncmp(a->at, text, strlen(text)) != 0)
        return false;
    a->at += strlen(text);
    return true;
}

static void expect(assembler *a, const char *text) {
    if (!accept(a, text))
        give_up(a);
}

static bool accept_keyword(assembler *a, const keyword *table, uint32_t *value) {
    for (; table->text; table++) {
        if (accept(a, table->text)) {
            *value = table->value;
            return true;
        }
    }
    return false;
}

/* The longest of `names` that follows, in either case; -1 if none does. */
static int accept_name(assembler *a, const char *const *names, size_t stride, int count) {
    int best = -1;
    size_t longest = 0;
    for (int i = 0; i < count; i++) {
        const char *name = *(const char *const *)((const char *)names + (size_t)i * stride);
        size_t length = 0;
        while (name[length] && tolower(name[length]) == tolower(a->at[length]))
            length++;
        if (!name[length] && length > longest) {
            best = i;
            longest = length;
        }
    }
    a->at += longest;
    return best;
}

static int accept_dimension(assembler *a) {
    return accept_name(a, wf_dx_dimension_names, sizeof(char *), DIM_COUNT);
}

static bool at_number(assembler *a) {
    accept(a, "");
    return isdigit(a->at[a->at[0] == '-']);
}

/* A number with a point is a float. */
static uint32_t read_number(assembler *a) {
    if (!at_number(a))
        give_up(a);
    char *end;
    uint32_t bits = (uint32_t)strtoll(a->at, &end, 0);
    if (*end == '.' && isdigit(end[1])) {
        float value = strtof(a->at, &end);
        memcpy(&bits, &value, sizeof bits);
    }
    a->at = end;
    return bits;
}

/* Operands */

static uint32_t read_immediate(assembler *a) {
    int count = 0;
    for (; !accept(a, ")"); count++)
        put(&a->code, read_number(a));
    return REG_IMMEDIATE << FILE_SHIFT | (count == 1 ? ONE_COMPONENT : FOUR_COMPONENTS);
}

static uint32_t read_lanes(assembler *a, bool is_mask) {
    uint32_t mask = 0;
    uint32_t swizzle = 0;
    int count = 0;
    for (a->at++; *a->at >= 'w' && *a->at <= 'z'; a->at++, count++) {
        uint32_t lane = *a->at == 'w' ? 3 : (uint32_t)(*a->at - 'x');
        mask |= 1U << lane;
        swizzle |= lane << 2 * count;
    }
    if (is_mask)
        return FOUR_COMPONENTS | mask << LANES_SHIFT;
    if (count != 1 && count != LANE_COUNT)
        give_up(a);
    return FOUR_COMPONENTS | (count == 1 ? SELECT_ONE : SELECT_SWIZZLE) << SELECTION_SHIFT |
           swizzle << LANES_SHIFT;
}

static void read_operand(assembler *a, char role);

/* Gives the form of the index. */
static uint32_t read_index(assembler *a) {
    if (accept(a, "*")) {
        put(&a->code, UINT32_MAX);
        return 0;
    }
    if (at_number(a)) {
        put(&a->code, read_number(a));
        return 0;
    }
    size_t offset_at = put(&a->code, 0);
    read_operand(a, 'u');
    expect(a, "+");
    uint32_t offset = read_number(a);
    a->code.items[offset_at] = offset;
    return INDEX_PLUS_RELATIVE;
}

static uint32_t read_register(assembler *a, char role) {
    int file = role == 'l' && accept(a, "l")
                   ? REG_LABEL
                   : accept_name(a, wf_dx_file_names, sizeof(char *), REG_COUNT);
    if (file < 0)
        give_up(a);
    uint32_t token = (uint32_t)file << FILE_SHIFT;
    uint32_t count = 0;
    if (isdigit(*a->at)) {
        put(&a->code, read_number(a));
        count++;
    }
    while (count < MOST_INDICES && (*a->at == '[' || (*a->at == ':' && count == 2))) {
        a->at++;
        token |= read_index(a) << (INDEX_FORM_SHIFT + 3 * count++);
        a->at += *a->at == ']';
    }
    if (*a->at == '.')
        token |= read_lanes(a, isupper(role) || role == 'r');
    else if (count == 0 && file != REG_NULL)
        token |= ONE_COMPONENT;
    return token | count << INDEX_COUNT_SHIFT;
}

static void read_operand(assembler *a, char role) {
    size_t token_at = put(&a->code, 0);
    uint32_t modifiers = accept(a, "-") ? NEGATE : 0;
    modifiers |= accept(a, "|") ? ABSOLUTE : 0;
    if (modifiers)
        put(&a->code, MODIFIER | modifiers);
    uint32_t token = accept(a, "l(") ? read_immediate(a) : read_register(a, role);
    a->code.items[token_at] = token | (modifiers ? EXTENDED : 0);
    if (modifiers & ABSOLUTE)
        expect(a, "|");
}

/* Instructions */

static uint32_t read_return_types(assembler *a) {
    uint32_t type = 0;
    while (!accept(a, ")"))
        if (!accept_keyword(a, return_types, &type))
            give_up(a);
    return type * EVERY_LANE;
}

static void extend(assembler *a, uint32_t token) {
    a->code.items[a->code.count - 1] |= EXTENDED;
    put(&a->code, token);
}

static void read_extensions(assembler *a) {
    bool has_offset = accept(a, "_aoffimmi");
    bool is_indexable = accept(a, "_indexable");
    if (has_offset) {
        uint32_t token = TEXEL_OFFSET;
        expect(a, "(");
        for (int axis = 0; axis < 3; axis++)
            token |= (read_number(a) & ALL_LANES) << (OFFSET_SHIFT + 4 * axis);
        expect(a, ")");
        extend(a, token);
    }
    if (is_indexable) {
        expect(a, "(");
        uint32_t token = DIMENSION | (uint32_t)accept_dimension(a) << EXTENSION_SHIFT;
        extend(a, token | (accept(a, "stride=") ? read_number(a) << CONTROL_SHIFT : 0));
        expect(a, ")(");
        extend(a, RETURN_TYPE | read_return_types(a) << EXTENSION_SHIFT);
    }
}

static uint32_t read_suffixes(assembler *a, wf_dx_opcode opcode) {
    enum {
        SAMPLES_SHIFT = 16
    };
    uint32_t bits = 0;
    if (opcode == OP_DCL_RESOURCE || opcode == OP_DCL_UAV_TYPED) {
        expect(a, "_");
        bits = (uint32_t)accept_dimension(a) << CONTROL_SHIFT;
        if (*a->at == '(' && accept(a, "(")) {
            bits |= read_number(a) << SAMPLES_SHIFT;
            expect(a, ")");
        }
    }
    read_extensions(a);
    if (accept(a, "_uint"))
        bits |= (opcode == OP_RESINFO ? RESINFO_UINT : SAMPLEINFO_UINT) << CONTROL_SHIFT;
    for (uint32_t value; accept_keyword(a, suffixes, &value);)
        bits |= value;
    return bits;
}

static bool at_line_end(assembler *a) {
    accept(a, "");
    return *a->at == '\n' || *a->at == '\0' || *a->at == ':';
}

/* The sizes of SM 5.1's constant buffers and of arrays follow in brackets. */
static void read_operands(assembler *a, wf_dx_opcode opcode) {
    const char *role = wf_dx_opcodes[opcode].operands;
    uint32_t types = accept(a, "(") ? read_return_types(a) : 0;
    if (opcode == OP_DCL_INDEXABLETEMP)
        expect(a, "x");
    while (!at_line_end(a)) {
        uint32_t value;
        if (accept_keyword(a, controls, &value)) {
            a->code.items[a->start] |= value << CONTROL_SHIFT;
        } else if (*role == 'w' && accept_keyword(a, system_values, &value)) {
            put(&a->code, value);
        } else if (accept(a, "space=") || accept(a, "[") || at_number(a)) {
            put(&a->code, read_number(a));
            accept(a, "]");
        } else if (*role == '\0' || *role == 'w') {
            read_operand(a, 'u'); /* one too many */
        } else {
            read_operand(a, *role++);
            if (types)
                put(&a->code, types);
        }
    }
}

static void note_element(assembler *a, wf_dx_opcode opcode) {
    const uint32_t *operand = &a->code.items[a->start + 1];
    uint32_t file = operand[0] >> FILE_SHIFT & UINT8_MAX;
    if (file != REG_INPUT && file != REG_OUTPUT)
        return;
    element e = {"TEXCOORD", operand[1], .index = operand[1],
                 .mask = operand[0] >> LANES_SHIFT & ALL_LANES};
    if (strchr(wf_dx_opcodes[opcode].operands, 'w'))
        e.system_value = operand[2];
    snprintf(e.type, sizeof e.type, "%s", e.system_value >= SV_TARGET_INDEX ? "uint" : "float");
    if (accept(a, ":")) {
        accept(a, "");
        size_t length = strcspn(a->at, "0123456789");
        snprintf(e.semantic, sizeof e.semantic, "%.*s", (int)length, a->at);
        a->at += length;
        e.semantic_index = read_number(a);
        sscanf(a->at, "%7s", e.type);
        a->at += strcspn(a->at, "\n");
    }
    add_element(&a->file, file == REG_OUTPUT, &e);
}

static void read_immediate_constants(assembler *a) {
    put(&a->code, OP_CUSTOMDATA | DATA_IMMEDIATE_CONSTANTS << CONTROL_SHIFT);
    put(&a->code, 0);
    while (!at_line_end(a))
        if (!accept(a, "{") && !accept(a, "},\n") && !accept(a, "}"))
            put(&a->code, read_number(a));
    a->code.items[a->start + 1] = (uint32_t)(a->code.count - a->start);
}

static void read_line(assembler *a) {
    a->start = a->code.count;
    if (accept(a, ".")) {
        add_definition(&a->file, a->at);
        a->at += strcspn(a->at, "\n");
        return;
    }
    if (accept(a, "dcl_immediateConstantBuffer")) {
        read_immediate_constants(a);
        return;
    }
    int opcode = accept_name(a, &wf_dx_opcodes[0].name, sizeof wf_dx_opcodes[0], OPCODE_COUNT);
    if (opcode < 0)
        give_up(a);
    put(&a->code, (uint32_t)opcode);
    uint32_t bits = read_suffixes(a, opcode);
    read_operands(a, opcode);
    a->code.items[a->start] |= bits | (uint32_t)(a->code.count - a->start) << LENGTH_SHIFT;
    if (opcode >= OP_DCL_INPUT && opcode <= OP_DCL_OUTPUT_SIV)
        note_element(a, opcode);
}

wf_text assemble(const char *source) {
    assembler a = {source};
    int stage = accept_name(&a, wf_dx_stage_prefixes, sizeof(char *), STAGE_COUNT);
    expect(&a, "_");
    uint32_t version = read_number(&a) << MAJOR_SHIFT;
    expect(&a, "_");
    put(&a.code, (uint32_t)stage << STAGE_SHIFT | version | read_number(&a));
    put(&a.code, 0);
    while (*a.at) {
        if (!accept(&a, "\n") && *a.at)
            read_line(&a);
    }
    a.code.items[1] = (uint32_t)a.code.count;
    return finish_container(&a.file, &a.code);
}
