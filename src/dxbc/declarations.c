/* The declarations, as tables; and the first refusals. */
#include "dxbc/shader.h"

enum {
    MOST_RESOURCES = 512,
    MOST_ARRAYS = 256,
    MOST_STRIDE = 2048,
    MOST_SHARED_BYTES = 32768,
    MOST_THREADS = 1024
};

#define FIELD_RETURN_TYPE ((wf_dx_field){0, RETURN_TYPE_BITS})
#define FIELD_SYSTEM_VALUE ((wf_dx_field){0, 16})

static weft_status refuse_what_webgpu_lacks(const wf_dx_program *program) {
    static const char *const stages[STAGE_COUNT] = {
        [STAGE_GEOMETRY] = "geometry", [STAGE_HULL] = "hull", [STAGE_DOMAIN] = "domain"};
    static const char *const features[KIND_COUNT] = {
        [KIND_DOUBLE] = "double precision",        [KIND_INTERFACE] = "interfaces",
        [KIND_FEEDBACK] = "sparse feedback",       [KIND_LOD] = "level-of-detail query",
        [KIND_POSITION] = "sample position query", [KIND_EVALUATE] = "attribute evaluation",
        [KIND_DEBUG] = "debugging instruction",
    };
    if (stages[program->stage])
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "%s shader: WebGPU has no such stage, in \"%s_%u_%u\" at byte %u",
                       stages[program->stage], wf_dx_stage_prefixes[program->stage], program->major,
                       program->minor, program->offset);
    for (int i = 0; i < program->instructions.count; i++) {
        const wf_dx_instruction *instruction = &program->instructions.items[i];
        if (features[wf_dx_kind_of(instruction)])
            return wf_dx_refuse(instruction, features[wf_dx_kind_of(instruction)]);
        if (wf_dx_kind_of(instruction) == KIND_STAGE)
            return wf_dx_malformed(instruction, "an instruction of another stage");
    }
    return WEFT_OK;
}

/* Inputs and outputs */

int wf_dx_io_index(const wf_dx_operand *operand) {
    if (operand->file == REG_INPUT || operand->file == REG_OUTPUT)
        return operand->index_count == 1 && operand->index[0].offset < IO_NUMBERED
                   ? (int)operand->index[0].offset
                   : -1;
    if (operand->index_count != 0)
        return -1;
    switch (operand->file) {
    case REG_THREAD_ID:
        return IO_THREAD_ID;
    case REG_GROUP_ID:
        return IO_GROUP_ID;
    case REG_ID_IN_GROUP:
        return IO_ID_IN_GROUP;
    case REG_INDEX_IN_GROUP:
        return IO_INDEX_IN_GROUP;
    case REG_COVERAGE_IN:
    case REG_COVERAGE_OUT:
        return IO_COVERAGE;
    case REG_DEPTH:
    case REG_DEPTH_GREATER:
    case REG_DEPTH_LESS:
        return IO_DEPTH;
    default:
        return -1;
    }
}

static bool stage_has_register(wf_dx_stage stage, int index) {
    if (index < IO_NUMBERED)
        return stage != STAGE_COMPUTE;
    return stage == (index >= IO_COVERAGE ? STAGE_PIXEL : STAGE_COMPUTE);
}

static weft_status declare_io(wf_dx_shader *shader, const wf_dx_instruction *dcl) {
    const wf_dx_operand *operand = &dcl->operands[0];
    if (operand->file == REG_STENCIL_REF)
        return wf_dx_refuse(dcl, "stencil reference output");
    if (operand->file == REG_INNER_COVERAGE)
        return wf_dx_refuse(dcl, "inner coverage");
    if (operand->file == REG_CYCLE_COUNTER)
        return wf_dx_refuse(dcl, "cycle counter");
    int index = wf_dx_io_index(operand);
    bool is_output = dcl->opcode >= OP_DCL_OUTPUT;
    bool names_output =
        operand->file == REG_OUTPUT || operand->file == REG_COVERAGE_OUT || index == IO_DEPTH;
    if (index < 0 || is_output != names_output || !stage_has_register(shader->program.stage, index))
        return wf_dx_malformed(dcl, "a register that cannot be declared so");
    if (dcl->word_count > 0 && index >= IO_NUMBERED)
        return wf_dx_malformed(dcl, "a system value in a register that has its own meaning");

    unsigned lanes = index >= IO_INDEX_IN_GROUP ? 1 : operand->mask;
    FOR_EACH_LANE (lane, lanes) {
        wf_dx_lane *declared =
            &(is_output ? &shader->outputs : &shader->inputs)->lanes[index][lane];
        if (declared->declaration)
            return wf_dx_malformed(dcl, "a lane that is declared twice");
        declared->declaration = dcl;
        if (dcl->word_count > 0)
            declared->system_value = wf_dx_bits(dcl->words[0], FIELD_SYSTEM_VALUE);
    }
    return WEFT_OK;
}

/* Resources */

static const wf_dx_definition *find_definition(const wf_dx_program *program,
                                               weft_dxbc_register first) {
    for (int i = 0; i < program->definitions.count; i++) {
        const wf_dx_definition *definition = &program->definitions.items[i];
        if (definition->first.kind == first.kind && definition->first.space == first.space &&
            first.index >= definition->first.index &&
            first.index - definition->first.index < definition->count)
            return definition;
    }
    return NULL;
}

static weft_status read_range(const wf_dx_instruction *dcl, wf_dx_resource *resource) {
    const wf_dx_operand *operand = &dcl->operands[0];
    bool ranged = dcl->ranged && resource->file != REG_SHARED;
    int index_count = resource->file == REG_CONSTANTS ? 2 : 1;
    if (operand->file != resource->file || operand->index_count != (ranged ? 3 : index_count))
        return wf_dx_malformed(dcl, "a register that cannot be declared so");
    resource->id = resource->first.index = operand->index[0].offset;
    if (!ranged)
        return WEFT_OK;
    uint32_t first = operand->index[1].offset;
    uint32_t last = operand->index[2].offset;
    if (last == UINT32_MAX)
        return wf_dx_refuse(dcl, "unbounded range");
    if (last < first)
        return wf_dx_malformed(dcl, "a range that ends before it starts");
    if (last - first >= MOST_RANGE)
        return wf_dx_too_large(dcl, "a range of more than %d registers", MOST_RANGE);
    resource->first.index = first;
    resource->first.space = dcl->words[dcl->word_count - 1];
    resource->count = last - first + 1;
    return WEFT_OK;
}

static weft_status describe_typed(const wf_dx_instruction *dcl, wf_dx_resource *resource) {
    wf_dx_dimension dimension = wf_dx_bits(dcl->token, FIELD_DIMENSION);
    if (dimension == DIM_UNKNOWN || dimension >= DIM_RAW ||
        (resource->file == REG_UAV && (wf_dx_shapes[dimension].cube || dimension == DIM_2D_MS)))
        return wf_dx_malformed(dcl, "a dimension that this resource cannot have");
    resource->dimension = dimension;
    resource->encoding = wf_dx_bits(dcl->words[0], FIELD_RETURN_TYPE);
    if (resource->encoding == RETURN_DOUBLE)
        return wf_dx_refuse(dcl, "double precision");
    if (resource->encoding == RETURN_MIXED) /* a tbuffer */
        resource->encoding = RETURN_UINT;
    if (resource->encoding < RETURN_UNORM || resource->encoding > RETURN_FLOAT)
        return wf_dx_malformed(dcl, "an unknown return type");
    resource->type = wf_dx_type_returned(resource->encoding);
    return WEFT_OK;
}

static weft_status describe_memory(const wf_dx_instruction *dcl, wf_dx_resource *resource,
                                   bool structured) {
    resource->dimension = structured ? DIM_STRUCTURED : DIM_RAW;
    resource->stride = structured ? dcl->words[0] : 0;
    uint32_t most = resource->file == REG_SHARED ? MOST_SHARED_BYTES : MOST_STRIDE;
    if (structured &&
        (resource->stride == 0 || resource->stride % WORD_SIZE != 0 || resource->stride > most))
        return wf_dx_malformed(dcl, "a stride that is not a multiple of 4 from 4 to %u", most);
    if (resource->file != REG_SHARED)
        return WEFT_OK;
    uint64_t size = structured ? (uint64_t)dcl->words[0] * dcl->words[1] : dcl->words[0];
    if (size == 0 || size % WORD_SIZE != 0 || size > MOST_SHARED_BYTES)
        return wf_dx_malformed(dcl, "a size that is not a multiple of 4 from 4 to %d",
                               MOST_SHARED_BYTES);
    resource->words = (uint32_t)size / WORD_SIZE;
    return WEFT_OK;
}

static weft_status describe_constants(wf_arena *arena, const wf_dx_instruction *dcl,
                                      wf_dx_resource *resource) {
    if (dcl->opcode == OP_CUSTOMDATA && (dcl->word_count == 0 || dcl->word_count % LANE_COUNT != 0))
        return wf_dx_malformed(dcl, "constants that do not fill their rows");
    if (dcl->opcode == OP_CUSTOMDATA)
        resource->rows = (uint32_t)dcl->word_count / LANE_COUNT;
    else
        resource->rows = dcl->ranged ? dcl->words[0] : dcl->operands[0].index[1].offset;
    if (resource->rows > MOST_ROWS)
        return wf_dx_malformed(dcl, "more than %d rows of constants", MOST_ROWS);
    resource->unsized = resource->rows == 0;
    uint32_t room = resource->unsized ? MOST_ROWS : resource->rows;
    resource->row_evidence = WF_NEW(arena, wf_dx_evidence, room);
    resource->row_lanes = WF_NEW(arena, uint8_t, room);
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status describe_resource(wf_dx_shader *shader, wf_dx_resource *resource) {
    const wf_dx_instruction *dcl = resource->declaration;
    if (resource->file == REG_UAV && (dcl->token & TOKEN_ORDERED))
        return wf_dx_refuse(dcl, "rasterizer-ordered view");
    if (resource->file == REG_SHARED && shader->program.stage != STAGE_COMPUTE)
        return wf_dx_malformed(dcl, "a declaration of another stage");
    resource->coherent = resource->file == REG_UAV && (dcl->token & TOKEN_COHERENT);
    switch (dcl->opcode) {
    case OP_CUSTOMDATA:
    case OP_DCL_CONSTANTBUFFER:
        return describe_constants(shader->arena, dcl, resource);
    case OP_DCL_SAMPLER:
        if (wf_dx_bits(dcl->token, FIELD_MODE) > SAMPLER_COMPARISON)
            return wf_dx_refuse(dcl, "monochrome filter");
        resource->comparison = wf_dx_bits(dcl->token, FIELD_MODE) == SAMPLER_COMPARISON;
        return WEFT_OK;
    case OP_DCL_RESOURCE:
    case OP_DCL_UAV_TYPED:
        return describe_typed(dcl, resource);
    case OP_DCL_RESOURCE_RAW:
    case OP_DCL_UAV_RAW:
    case OP_DCL_TGSM_RAW:
        return describe_memory(dcl, resource, false);
    default:
        return describe_memory(dcl, resource, true);
    }
}

static bool clash(const wf_dx_resource *a, const wf_dx_resource *b) {
    bool overlap = a->first.space == b->first.space &&
                   a->first.index <= b->first.index + (b->count - 1) &&
                   b->first.index <= a->first.index + (a->count - 1);
    return a->file == b->file && (a->id == b->id || overlap);
}

static weft_status declare_resource(wf_dx_shader *shader, const wf_dx_instruction *dcl,
                                    wf_dx_file file) {
    static const weft_dxbc_class classes[REG_COUNT] = {[REG_CONSTANTS] = WEFT_DXBC_CLASS_B,
                                                       [REG_RESOURCE] = WEFT_DXBC_CLASS_T,
                                                       [REG_SAMPLER] = WEFT_DXBC_CLASS_S,
                                                       [REG_UAV] = WEFT_DXBC_CLASS_U};
    if (shader->resources.count == MOST_RESOURCES)
        return wf_dx_too_large(dcl, "more than %d resources", MOST_RESOURCES);
    wf_dx_resource *resource = WF_NEW(shader->arena, wf_dx_resource, 1);
    if (!resource)
        return wf_fail_memory();
    *resource =
        (wf_dx_resource){.declaration = dcl, .file = file, .first.kind = classes[file], .count = 1};
    if (file != REG_IMMEDIATE_CONSTANTS)
        WF_TRY(read_range(dcl, resource));
    WF_TRY(describe_resource(shader, resource));
    if (file != REG_IMMEDIATE_CONSTANTS && file != REG_SHARED)
        resource->definition = find_definition(&shader->program, resource->first);
    for (int i = 0; i < shader->resources.count; i++)
        if (clash(shader->resources.items[i], resource))
            return wf_dx_malformed(dcl, "a register that is declared twice");
    resource->slots = WF_NEW(shader->arena, wf_dx_slot, resource->count);
    (void)WF_PUSH(shader->arena, &shader->resources, resource);
    return wf_dx_memory_status(shader);
}

/* The rest */

static weft_status declare_array(wf_dx_shader *shader, const wf_dx_instruction *dcl) {
    wf_dx_array array = {.id = dcl->words[0], .length = dcl->words[1]};
    if (array.length == 0 || array.length > MOST_TEMPS || dcl->words[2] == 0 ||
        dcl->words[2] > LANE_COUNT)
        return wf_dx_malformed(dcl, "an array of an impossible size");
    if (shader->arrays.count == MOST_ARRAYS)
        return wf_dx_too_large(dcl, "more than %d indexable temporaries", MOST_ARRAYS);
    for (int i = 0; i < shader->arrays.count; i++)
        if (shader->arrays.items[i]->id == array.id)
            return wf_dx_malformed(dcl, "a register that is declared twice");
    array.width = (int)dcl->words[2];
    array.name = wf_format(shader->arena, "x%u", array.id);
    (void)WF_PUSH(shader->arena, &shader->arrays,
                  wf_arena_copy(shader->arena, &array, sizeof array));
    return wf_dx_memory_status(shader);
}

static weft_status declare_workgroup(wf_dx_shader *shader, const wf_dx_instruction *dcl) {
    if (shader->program.stage != STAGE_COMPUTE)
        return wf_dx_malformed(dcl, "a declaration of another stage");
    uint64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        shader->workgroup_size[axis] = dcl->words[axis];
        threads *= dcl->words[axis];
        if (threads == 0 || threads > MOST_THREADS)
            return wf_dx_malformed(dcl, "a group that has not 1 to %d threads", MOST_THREADS);
    }
    return WEFT_OK;
}

static weft_status declare(wf_dx_shader *shader, const wf_dx_instruction *dcl) {
    if (dcl->opcode >= OP_DCL_INPUT && dcl->opcode <= OP_DCL_OUTPUT_SIV)
        return declare_io(shader, dcl);
    switch (dcl->opcode) {
    case OP_CUSTOMDATA: /* the other classes are comments and debugging aids */
        if (wf_dx_bits(dcl->token, FIELD_DATA_CLASS) != DATA_IMMEDIATE_CONSTANTS)
            return WEFT_OK;
        return declare_resource(shader, dcl, REG_IMMEDIATE_CONSTANTS);
    case OP_DCL_CONSTANTBUFFER:
        return declare_resource(shader, dcl, REG_CONSTANTS);
    case OP_DCL_SAMPLER:
        return declare_resource(shader, dcl, REG_SAMPLER);
    case OP_DCL_RESOURCE:
    case OP_DCL_RESOURCE_RAW:
    case OP_DCL_RESOURCE_STRUCTURED:
        return declare_resource(shader, dcl, REG_RESOURCE);
    case OP_DCL_UAV_TYPED:
    case OP_DCL_UAV_RAW:
    case OP_DCL_UAV_STRUCTURED:
        return declare_resource(shader, dcl, REG_UAV);
    case OP_DCL_TGSM_RAW:
    case OP_DCL_TGSM_STRUCTURED:
        return declare_resource(shader, dcl, REG_SHARED);
    case OP_DCL_TEMPS:
        shader->temp_count = dcl->words[0];
        if (shader->temp_count > MOST_TEMPS)
            return wf_dx_malformed(dcl, "more than %d temporaries", MOST_TEMPS);
        return WEFT_OK;
    case OP_DCL_INDEXABLETEMP:
        return declare_array(shader, dcl);
    case OP_DCL_THREAD_GROUP:
        return declare_workgroup(shader, dcl);
    case OP_DCL_GLOBALFLAGS:
        shader->early_depth = dcl->token & TOKEN_EARLY_DEPTH ? dcl : NULL;
        shader->allows_refactoring = dcl->token & TOKEN_REFACTORING;
        return WEFT_OK;
    case OP_DCL_INDEXRANGE: /* any input or output may be indexed here */
        return WEFT_OK;
    case OP_DCL_FUNCTION_BODY:
    case OP_DCL_FUNCTION_TABLE:
    case OP_DCL_INTERFACE:
        return wf_dx_refuse(dcl, "interfaces");
    default:
        return wf_dx_malformed(dcl, "a declaration of another stage");
    }
}

weft_status wf_dx_read_declarations(wf_dx_shader *shader) {
    const wf_dx_program *program = &shader->program;
    WF_TRY(refuse_what_webgpu_lacks(program));
    for (int i = 0; i < program->instructions.count; i++)
        if (wf_dx_kind_of(&program->instructions.items[i]) == KIND_DECLARATION)
            WF_TRY(declare(shader, &program->instructions.items[i]));
    if (program->stage == STAGE_COMPUTE && shader->workgroup_size[0] == 0)
        return wf_dx_malformed_at(program->offset, "a compute shader with no dcl_thread_group");
    return WEFT_OK;
}
