/* Listings in fxc's notation. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "dxbc/numbers.h"
#include "dxbc/program.h"

enum {
    INDENT = 2,
    MOST_INDENTS = 64,
    LARGEST_DECIMAL = 10000 /* larger integers are shown in hexadecimal */
};

#define FIELD_ENUMERATION ((wf_dx_field){11, 6})
#define NAME_OF(names, value) ((value) < WF_COUNT(names) && (names)[value] ? (names)[value] : "?")

/* clang-format off */
const char *const wf_dx_stage_prefixes[STAGE_COUNT] = {"ps", "vs", "gs", "hs", "ds", "cs"};

const char *const wf_dx_file_names[REG_COUNT] = {
    "r", "v", "o", "x", "l", "d", "s", "t", "cb", "icb", "l", "vPrim", "oDepth", "null",
    "rasterizer", "oMask", "m", "fb", "ft", "fp", "fi", "fo", "vOutputControlPointID",
    "vForkInstanceID", "vJoinInstanceID", "vicp", "vocp", "vpc", "vDomain", "this", "u", "g",
    "vThreadID", "vThreadGroupID", "vThreadIDInGroup", "vCoverage", "vThreadIDInGroupFlattened",
    "vGSInstanceID", "oDepthGE", "oDepthLE", "vCycleCounter", "oStencilRef", "vInnerCoverage"};

const char *const wf_dx_dimension_names[DIM_COUNT] = {
    "unknown", "buffer", "texture1d", "texture2d", "texture2dms", "texture3d", "texturecube",
    "texture1darray", "texture2darray", "texture2dmsarray", "texturecubearray", "raw_buffer",
    "structured_buffer"};

static const char *const return_types[] = {
    NULL, "unorm", "snorm", "sint", "uint", "float", "mixed", "double", "<continued>", "<unused>"};
static const char *const system_values[] = {
    "undefined", "position", "clip_distance", "cull_distance", "rendertarget_array_index",
    "viewport_array_index", "vertex_id", "primitive_id", "instance_id", "is_front_face",
    "sampleIndex", "finalQuadUeq0EdgeTessFactor", "finalQuadVeq0EdgeTessFactor",
    "finalQuadUeq1EdgeTessFactor", "finalQuadVeq1EdgeTessFactor", "finalQuadUInsideTessFactor",
    "finalQuadVInsideTessFactor", "finalTriUeq0EdgeTessFactor", "finalTriVeq0EdgeTessFactor",
    "finalTriWeq0EdgeTessFactor", "finalTriInsideTessFactor", "finalLineDetailTessFactor",
    "finalLineDensityTessFactor"};
static const char *const interpolations[] = {
    "undefined", "constant", "linear", "linear centroid", "linear noperspective",
    "linear noperspective centroid", "linear sample", "linear noperspective sample"};
static const char *const global_flags[] = {
    "refactoringAllowed", "enableDoublePrecisionFloatOps", "forceEarlyDepthStencil",
    "enableRawAndStructuredBuffers", "skipOptimization", "enableMinimumPrecision",
    "enable11_1DoubleExtensions", "enable11_1ShaderExtensions", "allResourcesBound"};
static const char *const topologies[] = {
    NULL, "pointlist", "linelist", "linestrip", "trianglelist", "trianglestrip"};
static const char *const primitives[] = {
    NULL, "point", "line", "triangle", NULL, NULL, "lineadj", "triangleadj"};
static const char *const sampler_modes[] = {"default", "comparison", "mono"};
static const char *const precisions[] = {NULL, "min16f", "min2_8f", NULL, "min16i", "min16u"};
static const char *const domains[] = {NULL, "isoline", "tri", "quad"};
static const char *const partitionings[] = {
    NULL, "integer", "pow2", "fractional_odd", "fractional_even"};
static const char *const tessellator_outputs[] = {
    NULL, "point", "line", "triangle_cw", "triangle_ccw"};
/* clang-format on */

static void print_lanes(wf_text *text, unsigned lanes) {
    FOR_EACH_LANE (lane, lanes)
        wf_text_append(text, &"xyzw"[lane], 1);
}

static void print_number(wf_text *text, uint32_t bits, char role) {
    bool seems_float = wf_dx_looks_like_float(bits) || bits == SIGN_BIT;
    bool is_float = strchr("fpg", role) || (strchr("xvc", role) && seems_float);
    int64_t value = (int32_t)bits;
    if (is_float && wf_dx_is_finite(bits))
        wf_text_printf(text, "%f", (double)wf_dx_float_of(bits));
    else if (llabs(value) <= LARGEST_DECIMAL)
        wf_text_printf(text, "%d", (int)value);
    else
        wf_text_printf(text, "0x%08x", bits);
}

static void print_immediate(wf_text *text, const wf_dx_operand *operand) {
    wf_text_printf(text, "%s(", wf_dx_file_names[operand->file]);
    for (int i = 0; i < operand->components; i++) {
        if (i > 0)
            wf_text_printf(text, strchr("xvc", operand->role) ? "," : ", ");
        if (operand->file == REG_IMMEDIATE) {
            print_number(text, operand->immediate[i], operand->role);
            continue;
        }
        uint64_t bits = operand->immediate[i] | (uint64_t)operand->immediate[i + 1] << 32;
        double value;
        memcpy(&value, &bits, sizeof value);
        wf_text_printf(text, "%fl", value);
        i++;
    }
    wf_text_printf(text, ")");
}

static bool is_handle(const wf_dx_operand *operand) {
    return operand->file == REG_CONSTANTS || operand->file == REG_RESOURCE ||
           operand->file == REG_SAMPLER || operand->file == REG_UAV;
}

static void print_operand(wf_text *text, const wf_dx_operand *operand, bool ranged);

static void print_register(wf_text *text, const wf_dx_operand *operand, bool ranged) {
    const char *name = wf_dx_file_names[operand->file];
    bool is_range = ranged && is_handle(operand);
    for (const char *letter = name; *letter; letter++)
        wf_text_printf(text, "%c", is_range ? *letter - 'a' + 'A' : *letter);
    if (is_range && operand->role == 'r') {
        wf_text_printf(text, "%u[%u:", operand->index[0].offset, operand->index[1].offset);
        if (operand->index[2].offset == UINT32_MAX)
            wf_text_printf(text, "*]");
        else
            wf_text_printf(text, "%u]", operand->index[2].offset);
        return;
    }
    bool is_numbered = operand->file == REG_ARRAY || operand->file == REG_INTERFACE ||
                       is_handle(operand) ||
                       (operand->index_count == 1 && operand->file != REG_THIS &&
                        operand->file != REG_IMMEDIATE_CONSTANTS);
    for (int i = 0; i < operand->index_count; i++) {
        const wf_dx_index *index = &operand->index[i];
        if (index->relative) {
            wf_text_printf(text, "[");
            print_operand(text, index->relative, ranged);
            wf_text_printf(text, " + %u]", index->offset);
        } else {
            wf_text_printf(text, i == 0 && is_numbered ? "%u" : "[%u]", index->offset);
        }
    }
}

static void print_selection(wf_text *text, const wf_dx_operand *operand) {
    if (operand->selection == SELECT_NOTHING || (operand->role == 'r' && is_handle(operand)) ||
        (operand->selection == SELECT_MASK && operand->mask == 0))
        return;
    wf_text_printf(text, ".");
    if (operand->selection == SELECT_MASK)
        print_lanes(text, operand->mask);
    else
        for (int i = 0; i < (operand->selection == SELECT_ONE ? 1 : LANE_COUNT); i++)
            print_lanes(text, 1U << operand->swizzle[i]);
}

static void print_operand(wf_text *text, const wf_dx_operand *operand, bool ranged) {
    const char *bar = operand->absolute ? "|" : "";
    wf_text_printf(text, "%s%s", operand->negate ? "-" : "", bar);
    if (operand->file == REG_IMMEDIATE || operand->file == REG_IMMEDIATE64) {
        print_immediate(text, operand);
    } else {
        print_register(text, operand, ranged);
        print_selection(text, operand);
    }
    wf_text_printf(text, "%s", bar);
    if (operand->precision)
        wf_text_printf(text, " {%s}", NAME_OF(precisions, operand->precision));
    if (operand->non_uniform)
        wf_text_printf(text, " {nonuniform}");
}

static void print_return_types(wf_text *text, uint32_t types) {
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        uint32_t type = wf_dx_bits(types, (wf_dx_field){lane * RETURN_TYPE_BITS, RETURN_TYPE_BITS});
        wf_text_printf(text, "%s%s", lane == 0 ? "(" : ",", NAME_OF(return_types, type));
    }
    wf_text_printf(text, ")");
}

static void print_flag(wf_text *text, uint32_t token, uint32_t flag, const char *suffix) {
    if (token & flag)
        wf_text_printf(text, "%s", suffix);
}

static void print_custom_data(wf_text *text, const wf_dx_instruction *data) {
    uint32_t kind = wf_dx_bits(data->token, FIELD_DATA_CLASS);
    if (kind != DATA_IMMEDIATE_CONSTANTS) {
        wf_text_printf(text, "// custom data of class %u, %d words", kind, data->word_count);
        return;
    }
    const char *opening = "dcl_immediateConstantBuffer { ";
    wf_text_printf(text, "%s{ ", opening);
    for (int i = 0; i < data->word_count; i++) {
        if (i > 0 && i % LANE_COUNT == 0)
            wf_text_printf(text, "},\n%*s{ ", (int)strlen(opening), "");
        else if (i > 0)
            wf_text_printf(text, ", ");
        print_number(text, data->words[i], 'x');
    }
    wf_text_printf(text, "} }");
}

static void print_list(wf_text *text, const wf_dx_instruction *dcl, int first, const char *prefix) {
    wf_text_printf(text, " = {");
    for (int i = first; i < dcl->word_count; i++)
        wf_text_printf(text, "%s%s%u", i > first ? ", " : "", prefix, dcl->words[i]);
    wf_text_printf(text, "}");
}

/* Declarations that name no register as an operand. */
static void print_setting(wf_text *text, const wf_dx_instruction *dcl) {
    enum {
        FIRST_FLAG = 11,
        FIRST_PATCH = 8,
        ARRAY_LENGTH_SHIFT = 16
    };
    uint32_t value = wf_dx_bits(dcl->token, FIELD_ENUMERATION);
    const uint32_t *words = dcl->words;
    const char *separator = " ";
    switch (dcl->opcode) {
    case OP_DCL_GLOBALFLAGS:
        for (size_t i = 0; i < WF_COUNT(global_flags); i++)
            if (dcl->token >> (FIRST_FLAG + i) & 1U) {
                wf_text_printf(text, "%s%s", separator, global_flags[i]);
                separator = " | ";
            }
        break;
    case OP_DCL_INDEXABLETEMP:
        wf_text_printf(text, " x%u[%u], %u", words[0], words[1], words[2]);
        break;
    case OP_DCL_OUTPUTTOPOLOGY:
        wf_text_printf(text, " %s", NAME_OF(topologies, value));
        break;
    case OP_DCL_INPUTPRIMITIVE:
        if (value >= FIRST_PATCH)
            wf_text_printf(text, " patch%u", value - FIRST_PATCH + 1);
        else
            wf_text_printf(text, " %s", NAME_OF(primitives, value));
        break;
    case OP_DCL_INPUT_CONTROL_POINT_COUNT:
    case OP_DCL_OUTPUT_CONTROL_POINT_COUNT:
        wf_text_printf(text, " %u", value);
        break;
    case OP_DCL_TESSELLATOR_DOMAIN:
        wf_text_printf(text, " domain_%s", NAME_OF(domains, value));
        break;
    case OP_DCL_TESSELLATOR_PARTITIONING:
        wf_text_printf(text, " partitioning_%s", NAME_OF(partitionings, value));
        break;
    case OP_DCL_TESSELLATOR_OUTPUT_PRIMITIVE:
        wf_text_printf(text, " output_%s", NAME_OF(tessellator_outputs, value));
        break;
    case OP_DCL_HS_MAX_TESSFACTOR:
        wf_text_printf(text, " l(%f)", (double)wf_dx_float_of(words[0]));
        break;
    case OP_DCL_FUNCTION_BODY:
        wf_text_printf(text, " fb%u", words[0]);
        break;
    case OP_DCL_FUNCTION_TABLE:
        wf_text_printf(text, " ft%u", words[0]);
        print_list(text, dcl, 2, "fb");
        break;
    case OP_DCL_INTERFACE:
        print_flag(text, dcl->token, TOKEN_DYNAMIC, "_dynamicindexed");
        wf_text_printf(text, " fp%u[%u][%u]", words[0], words[2] >> ARRAY_LENGTH_SHIFT, words[1]);
        print_list(text, dcl, 3, "ft");
        break;
    default:
        for (int i = 0; i < dcl->word_count; i++)
            wf_text_printf(text, "%s%u", i > 0 ? ", " : " ", words[i]);
    }
}

static void print_before_register(wf_text *text, const wf_dx_instruction *dcl) {
    uint32_t dimension = wf_dx_bits(dcl->token, FIELD_DIMENSION);
    bool is_typed = dcl->opcode == OP_DCL_RESOURCE || dcl->opcode == OP_DCL_UAV_TYPED;
    if (is_typed)
        wf_text_printf(text, "_%s", NAME_OF(wf_dx_dimension_names, dimension));
    if (is_typed && (dimension == DIM_2D_MS || dimension == DIM_2D_MS_ARRAY))
        wf_text_printf(text, "(%u)", wf_dx_bits(dcl->token, FIELD_SAMPLES));
    if (dcl->operands[0].file == REG_UAV) {
        print_flag(text, dcl->token, TOKEN_COHERENT, "_glc");
        print_flag(text, dcl->token, TOKEN_ORDERED, "_rov");
        print_flag(text, dcl->token, TOKEN_COUNTER, "_opc");
    }
    wf_text_printf(text, " ");
    if (is_typed) {
        print_return_types(text, dcl->words[0]);
        wf_text_printf(text, " ");
    }
    uint32_t mode = wf_dx_bits(dcl->token, FIELD_MODE);
    if (dcl->opcode >= OP_DCL_INPUT_PS && dcl->opcode <= OP_DCL_INPUT_PS_SIV && mode != 0)
        wf_text_printf(text, "%s ", NAME_OF(interpolations, mode));
}

static void print_after_register(wf_text *text, const wf_dx_instruction *dcl) {
    bool has_space = dcl->ranged && is_handle(&dcl->operands[0]) && dcl->word_count > 0;
    switch (dcl->opcode) {
    case OP_DCL_CONSTANTBUFFER:
        if (dcl->ranged)
            wf_text_printf(text, "[%u]", dcl->words[0]);
        wf_text_printf(text, ", %sIndexed", dcl->token & TOKEN_DYNAMIC ? "dynamic" : "immediate");
        break;
    case OP_DCL_SAMPLER:
        wf_text_printf(text, ", mode_%s",
                       NAME_OF(sampler_modes, wf_dx_bits(dcl->token, FIELD_MODE)));
        break;
    case OP_DCL_INDEXRANGE:
        wf_text_printf(text, " %u", dcl->words[0]);
        break;
    case OP_DCL_INPUT_SGV:
    case OP_DCL_INPUT_SIV:
    case OP_DCL_INPUT_PS_SGV:
    case OP_DCL_INPUT_PS_SIV:
    case OP_DCL_OUTPUT_SGV:
    case OP_DCL_OUTPUT_SIV:
        wf_text_printf(text, ", %s", NAME_OF(system_values, dcl->words[0]));
        break;
    case OP_DCL_RESOURCE:
    case OP_DCL_UAV_TYPED:
        break;
    default:
        for (int i = 0; i < dcl->word_count - has_space; i++)
            wf_text_printf(text, ", %u", dcl->words[i]);
    }
    if (has_space)
        wf_text_printf(text, ", space=%u", dcl->words[dcl->word_count - 1]);
}

static void print_suffixes(wf_text *text, const wf_dx_instruction *instruction) {
    uint32_t token = instruction->token;
    uint32_t result = wf_dx_bits(token, FIELD_RESULT);
    if (instruction->has_offset)
        wf_text_printf(text, "_aoffimmi");
    if (instruction->dimension)
        wf_text_printf(text, "_indexable");
    if (instruction->has_offset)
        wf_text_printf(text, "(%d,%d,%d)", instruction->texel_offset[0],
                       instruction->texel_offset[1], instruction->texel_offset[2]);
    if (instruction->dimension == DIM_STRUCTURED)
        wf_text_printf(text, "(structured_buffer, stride=%u)", instruction->stride);
    else if (instruction->dimension)
        wf_text_printf(text, "(%s)", wf_dx_dimension_names[instruction->dimension]);
    if (instruction->return_types)
        print_return_types(text, instruction->return_types);

    if (instruction->opcode == OP_SYNC) {
        print_flag(text, token, TOKEN_SYNC_UAV_GLOBAL, "_uglobal");
        print_flag(text, token, TOKEN_SYNC_UAV_GROUP, "_ugroup");
        print_flag(text, token, TOKEN_SYNC_SHARED, "_g");
        print_flag(text, token, TOKEN_SYNC_THREADS, "_t");
        return;
    }
    if (instruction->opcode == OP_RESINFO && result != 0)
        wf_text_printf(text, result == RESINFO_UINT ? "_uint" : "_rcpFloat");
    if (instruction->opcode == OP_SAMPLEINFO && result == SAMPLEINFO_UINT)
        wf_text_printf(text, "_uint");
    if (wf_dx_opcodes[instruction->opcode].operands[0] == 'c')
        wf_text_printf(text, token & TOKEN_NONZERO ? "_nz" : "_z");
    print_flag(text, token, TOKEN_SATURATE, "_sat");
    uint32_t precise = wf_dx_bits(token, FIELD_PRECISE);
    if (precise) {
        wf_text_printf(text, precise == ALL_LANES ? " [precise" : " [precise(");
        print_lanes(text, precise == ALL_LANES ? 0 : precise);
        wf_text_printf(text, precise == ALL_LANES ? "]" : ")]");
    }
}

void wf_dx_print_instruction(wf_text *text, const wf_dx_instruction *instruction) {
    if (instruction->opcode == OP_CUSTOMDATA) {
        print_custom_data(text, instruction);
        return;
    }
    wf_text_printf(text, "%s", wf_dx_opcodes[instruction->opcode].name);
    if (wf_dx_kind_of(instruction) != KIND_DECLARATION) {
        print_suffixes(text, instruction);
        for (int i = 0; i < instruction->operand_count; i++) {
            wf_text_printf(text, i > 0 ? ", " : " ");
            print_operand(text, &instruction->operands[i], instruction->ranged);
        }
        if (instruction->opcode == OP_FCALL)
            wf_text_printf(text, "[%u]", instruction->words[0]);
    } else if (instruction->operand_count == 0) {
        print_setting(text, instruction);
    } else {
        print_before_register(text, instruction);
        print_operand(text, &instruction->operands[0], instruction->ranged);
        print_after_register(text, instruction);
    }
}

static void print_program(wf_text *text, const wf_dx_program *program) {
    wf_text_printf(text, "%s_%u_%u\n", wf_dx_stage_prefixes[program->stage], program->major,
                   program->minor);
    int depth = 0;
    for (int i = 0; i < program->instructions.count; i++) {
        wf_dx_opcode op = program->instructions.items[i].opcode;
        if (op == OP_ELSE || op == OP_ENDIF || op == OP_ENDLOOP || op == OP_ENDSWITCH)
            depth = (int)wf_max(depth - 1, 0);
        wf_text_printf(text, "%*s", (int)wf_min(depth, MOST_INDENTS) * INDENT, "");
        wf_dx_print_instruction(text, &program->instructions.items[i]);
        wf_text_printf(text, "\n");
        if (op == OP_IF || op == OP_ELSE || op == OP_LOOP || op == OP_SWITCH)
            depth++;
    }
}

weft_status weft_dxbc_disassemble(const void *bytes, size_t size, char **listing) {
    WF_REQUIRE(listing);
    *listing = NULL;
    WF_REQUIRE(bytes);
    wf_arena arena = {0};
    wf_dx_program program = {0};
    wf_text text = {0};
    weft_status status = wf_dx_read_file(&arena, bytes, size, &program);
    if (status == WEFT_OK)
        print_program(&text, &program);
    wf_arena_free(&arena);
    if (text.failed) {
        wf_text_free(&text);
        return wf_fail_memory();
    }
    *listing = text.data;
    return status;
}

void weft_dxbc_free_listing(char *listing) {
    free(listing);
}
