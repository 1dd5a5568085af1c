/* Checks each instruction against the declarations. On the way, each operand learns its resource,
 * the lanes that matter and the type that the instruction takes it for. */
#include <string.h>

#include "base/size.h"
#include "dxbc/shader.h"

enum {
    MOST_RETURNS = 1024, /* in the main program; each one lists all the outputs */
    MOST_CHOICES = 256   /* pairs of a texture and a sampler that one instruction chooses among */
};

wf_dx_operand *wf_dx_operand_in_role(const wf_dx_instruction *instruction, const char *roles) {
    for (int i = 0; i < instruction->operand_count; i++)
        if (strchr(roles, instruction->operands[i].role))
            return &instruction->operands[i];
    return NULL;
}

const wf_dx_index *wf_dx_slot_index(const wf_dx_operand *handle) {
    const wf_dx_resource *resource = handle->resource;
    bool ranged = resource->declaration->ranged && resource->file != REG_SHARED &&
                  resource->file != REG_IMMEDIATE_CONSTANTS;
    return ranged ? &handle->index[1] : NULL;
}

/* Handles */

static weft_status resolve_handle(wf_dx_shader *shader, const wf_dx_instruction *instruction,
                                  wf_dx_operand *handle) {
    bool has_id = handle->file != REG_IMMEDIATE_CONSTANTS;
    for (int i = 0; i < shader->resources.count && !handle->resource; i++) {
        wf_dx_resource *resource = shader->resources.items[i];
        if (resource->file == handle->file && (!has_id || resource->id == handle->index[0].offset))
            handle->resource = resource;
    }
    wf_dx_resource *resource = handle->resource;
    if (!resource)
        return wf_dx_malformed(instruction, "a handle that is not declared");
    const wf_dx_index *slot = wf_dx_slot_index(handle);
    if (handle->index_count != has_id + (slot != NULL) + wf_dx_is_constants(handle))
        return wf_dx_malformed(instruction, "a handle with the wrong number of indices");
    if (has_id && handle->index[0].relative)
        return wf_dx_malformed(instruction, "a relative index where none may be");
    if (slot && slot->relative) {
        for (uint32_t i = 0; i < resource->count; i++)
            resource->slots[i].used = true;
        return WEFT_OK;
    }
    uint32_t chosen = slot ? slot->offset - resource->first.index : 0;
    if (chosen >= resource->count)
        return wf_dx_malformed(instruction, "a register outside its declared range");
    resource->slots[chosen].used = true;
    return WEFT_OK;
}

static unsigned uses_of(const wf_dx_instruction *instruction, const wf_dx_operand *handle) {
    switch (instruction->opcode) {
    case OP_RESINFO:
    case OP_SAMPLEINFO:
    case OP_BUFINFO:
        return 0;
    case OP_IMM_ATOMIC_ALLOC:
    case OP_IMM_ATOMIC_CONSUME:
        return USE_COUNTER;
    case OP_SAMPLE_C:
    case OP_SAMPLE_C_LZ:
    case OP_GATHER4_C:
    case OP_GATHER4_PO_C:
        return USE_COMPARED;
    default:
        if (wf_dx_kind_of(instruction) == KIND_SAMPLE)
            return USE_SAMPLED;
        if (wf_dx_kind_of(instruction) == KIND_ATOMIC)
            return USE_ATOMIC;
        return handle->role == 'M' ? USE_WRITTEN : USE_READ;
    }
}

static bool sampling_fits(const wf_dx_instruction *instruction, const wf_dx_resource *texture,
                          unsigned uses) {
    const wf_dx_shape *shape = &wf_dx_shapes[texture->dimension];
    if (texture->file != REG_RESOURCE || !shape->view || texture->dimension == DIM_2D_MS)
        return false;
    if (uses == USE_COMPARED && (texture->type != TYPE_F32 || texture->dimension == DIM_3D))
        return false;
    if (wf_dx_operand_in_role(instruction, "o"))
        return shape->axes == 2;
    if (wf_dx_is_gather(instruction))
        return shape->axes == 2 || shape->cube;
    return texture->type == TYPE_F32;
}

static bool resource_fits(const wf_dx_instruction *instruction, const wf_dx_resource *resource,
                          unsigned uses) {
    wf_dx_dimension dimension = resource->dimension;
    bool is_typed = dimension < DIM_RAW;
    if (uses & (USE_WRITTEN | USE_ATOMIC | USE_COUNTER) && resource->file == REG_RESOURCE)
        return false;
    switch (instruction->opcode) {
    case OP_LD:
        return resource->file == REG_RESOURCE && is_typed && dimension != DIM_2D_MS &&
               !wf_dx_shapes[dimension].cube;
    case OP_LDMS:
    case OP_SAMPLEINFO:
        return dimension == DIM_2D_MS;
    case OP_RESINFO:
        return is_typed && dimension != DIM_BUFFER;
    case OP_BUFINFO:
        return resource->file != REG_SHARED && (!is_typed || dimension == DIM_BUFFER);
    case OP_LD_UAV_TYPED:
    case OP_STORE_UAV_TYPED:
        return resource->file == REG_UAV && is_typed;
    case OP_LD_RAW:
    case OP_STORE_RAW:
        return dimension == DIM_RAW;
    case OP_LD_STRUCTURED:
    case OP_STORE_STRUCTURED:
        return dimension == DIM_STRUCTURED;
    default:
        if (uses == USE_COUNTER)
            return resource->file == REG_UAV && dimension == DIM_STRUCTURED;
        if (uses == USE_ATOMIC) /* floats can only be exchanged */
            return resource->type != TYPE_F32 || instruction->opcode == OP_IMM_ATOMIC_EXCH;
        return sampling_fits(instruction, resource, uses);
    }
}

/* Shader model 5 repeats a resource's shape and type in each instruction that reads it. */
static bool extensions_agree(const wf_dx_instruction *instruction, const wf_dx_resource *resource) {
    if (instruction->dimension && instruction->dimension != resource->dimension)
        return false;
    if (instruction->dimension == DIM_STRUCTURED && instruction->stride != resource->stride)
        return false;
    return !instruction->return_types || resource->dimension >= DIM_RAW ||
           instruction->return_types == resource->declaration->words[0];
}

static uint32_t choices_of(const wf_dx_operand *handle) {
    const wf_dx_index *slot = wf_dx_slot_index(handle);
    return slot && slot->relative ? handle->resource->count : 1;
}

static weft_status check_sampler(wf_dx_shader *shader, const wf_dx_instruction *instruction,
                                 const wf_dx_operand *texture, bool compares) {
    wf_dx_operand *sampler = wf_dx_operand_in_role(instruction, "s");
    if (sampler->file != REG_SAMPLER)
        return wf_dx_malformed(instruction, "an operand that is not a sampler");
    WF_TRY(resolve_handle(shader, instruction, sampler));
    if (sampler->resource->comparison != compares)
        return wf_dx_malformed(instruction, "a sampler that disagrees with its declaration");
    if (compares && wf_dx_is_gather(instruction) && sampler->swizzle[0] != 0)
        return wf_dx_refuse(instruction, "comparison of a channel other than red");
    if (choices_of(texture) * choices_of(sampler) > MOST_CHOICES)
        return wf_dx_too_large(instruction, "a choice among more than %d textures and samplers",
                               MOST_CHOICES);
    return WEFT_OK;
}

static weft_status check_handles(wf_dx_shader *shader, const wf_dx_instruction *instruction,
                                 wf_dx_operand *handle) {
    if (instruction->opcode == OP_SAMPLEINFO && handle->file == REG_RASTERIZER)
        return handle->index_count == 0
                   ? WEFT_OK
                   : wf_dx_malformed(instruction, "an index where none may be");
    if (handle->file != REG_RESOURCE && handle->file != REG_UAV && handle->file != REG_SHARED)
        return wf_dx_malformed(instruction, "an operand that is not a resource");
    WF_TRY(resolve_handle(shader, instruction, handle));
    wf_dx_resource *resource = handle->resource;
    unsigned uses = uses_of(instruction, handle);
    if (resource->dimension == DIM_2D_MS_ARRAY)
        return wf_dx_refuse(instruction, "multisampled texture array");
    if (!resource_fits(instruction, resource, uses) || !extensions_agree(instruction, resource))
        return wf_dx_malformed(instruction, "a handle that disagrees with its declaration");
    if (uses == USE_ATOMIC && wf_dx_shapes[resource->dimension].view)
        return wf_dx_refuse(instruction, "atomics on a texture");
    if (uses & (USE_WRITTEN | USE_ATOMIC | USE_COUNTER) && shader->program.stage == STAGE_VERTEX)
        return wf_dx_refuse(instruction, "write from a vertex shader");
    bool mask_has_gaps = handle->mask == 0 || (handle->mask & (handle->mask + 1)) != 0;
    if (uses == USE_WRITTEN && resource->dimension >= DIM_RAW && mask_has_gaps)
        return wf_dx_malformed(instruction, "a store whose mask has gaps");
    resource->uses |= uses;
    if (wf_dx_kind_of(instruction) == KIND_SAMPLE)
        return check_sampler(shader, instruction, handle, uses == USE_COMPARED);
    return WEFT_OK;
}

/* Registers */

static weft_status check_constants(wf_dx_shader *shader, const wf_dx_instruction *instruction,
                                   wf_dx_operand *operand) {
    WF_TRY(resolve_handle(shader, instruction, operand));
    wf_dx_resource *resource = operand->resource;
    const wf_dx_index *row = wf_dx_last_index(operand);
    const wf_dx_index *slot = wf_dx_slot_index(operand);
    if (!row->relative && row->offset >= (resource->unsized ? MOST_ROWS : resource->rows))
        return wf_dx_malformed(instruction, "a row past the declared size");
    if (resource->unsized)
        resource->rows =
            row->relative ? MOST_ROWS : (uint32_t)wf_max(resource->rows, row->offset + 1);
    if (row->relative || (slot && slot->relative))
        resource->uses |= USE_INDEXED;
    return WEFT_OK;
}

static weft_status check_array(wf_dx_shader *shader, const wf_dx_instruction *instruction,
                               wf_dx_operand *operand) {
    for (int i = 0; i < shader->arrays.count && !operand->array; i++)
        if (shader->arrays.items[i]->id == operand->index[0].offset)
            operand->array = shader->arrays.items[i];
    if (!operand->array || operand->index_count != 2)
        return wf_dx_malformed(instruction, "an array that is not declared");
    if (!operand->index[1].relative && operand->index[1].offset >= operand->array->length)
        return wf_dx_malformed(instruction, "an element past the declared size");
    FOR_EACH_LANE (lane, operand->lanes)
        if (operand->swizzle[lane] >= operand->array->width)
            return wf_dx_malformed(instruction, "a lane past the declared width");
    return WEFT_OK;
}

static weft_status check_io(const wf_dx_instruction *instruction, wf_dx_operand *operand,
                            const wf_dx_side *side) {
    int index = wf_dx_io_index(operand);
    bool declared = index >= 0 && operand->index[0].relative;
    for (int lane = 0; index >= 0 && lane < LANE_COUNT; lane++)
        declared |= side->lanes[index][lane].declaration != NULL;
    if (!declared)
        return wf_dx_malformed(instruction, "an input or output that is not declared");
    if (operand->index[0].relative || operand->file == REG_OUTPUT)
        operand->array = side->array;
    return WEFT_OK;
}

static weft_status check_register(wf_dx_shader *shader, const wf_dx_instruction *instruction,
                                  wf_dx_operand *operand) {
    bool written = wf_dx_is_result(operand);
    switch (operand->file) {
    case REG_TEMP:
        if (operand->index_count != 1 || operand->index[0].offset >= shader->temp_count)
            return wf_dx_malformed(instruction, "a temporary that is not declared");
        return WEFT_OK;
    case REG_ARRAY:
        return check_array(shader, instruction, operand);
    case REG_OUTPUT:
    case REG_COVERAGE_OUT:
    case REG_DEPTH:
    case REG_DEPTH_GREATER:
    case REG_DEPTH_LESS:
        if (written)
            return check_io(instruction, operand, &shader->outputs);
        break;
    case REG_NULL:
        if (written && operand->index_count == 0)
            return WEFT_OK;
        break;
    case REG_IMMEDIATE:
        if (!written)
            return WEFT_OK;
        break;
    case REG_CONSTANTS:
    case REG_IMMEDIATE_CONSTANTS:
        if (!written)
            return check_constants(shader, instruction, operand);
        break;
    default:
        if (!written && wf_dx_io_index(operand) >= 0)
            return check_io(instruction, operand, &shader->inputs);
    }
    return wf_dx_malformed(instruction, "a register that cannot be %s",
                           written ? "written" : "read");
}

/* Lanes and types */

static unsigned result_lanes(const wf_dx_instruction *instruction) {
    unsigned lanes = 0;
    for (int i = 0; i < instruction->operand_count; i++)
        if (wf_dx_is_result(&instruction->operands[i]) && instruction->operands[i].file != REG_NULL)
            lanes |= instruction->operands[i].mask;
    return lanes;
}

static unsigned lanes_of(const wf_dx_instruction *instruction, const wf_dx_operand *operand,
                         const wf_dx_operand *handle) {
    if (wf_dx_is_result(operand))
        return operand->file == REG_NULL ? 0 : operand->mask;
    if (wf_dx_is_lanewise(instruction))
        return result_lanes(instruction);
    if (wf_dx_kind_of(instruction) == KIND_DOT)
        return wf_dx_first_lanes(wf_dx_opcodes[instruction->opcode].name[2] - '0'); /* dp2 to dp4 */
    if (!handle || !handle->resource)
        return 1;
    const wf_dx_shape *shape = &wf_dx_shapes[handle->resource->dimension];
    unsigned place = wf_dx_first_lanes(shape->axes + shape->layered);
    switch (operand->role) {
    case 'a':
        return instruction->opcode == OP_LD && shape->view ? place | LEVEL_LANE : place;
    case 'p':
        return place;
    case 'g':
    case 'o':
        return wf_dx_first_lanes(shape->axes);
    case 'v':
        return instruction->opcode == OP_STORE_UAV_TYPED ? ALL_LANES : handle->mask;
    default:
        return 1;
    }
}

/* A move with a modifier is float arithmetic. */
static wf_dx_type moved_type(const wf_dx_instruction *instruction) {
    bool modified = instruction->token & TOKEN_SATURATE;
    for (int i = 0; i < instruction->operand_count; i++)
        modified |= instruction->operands[i].negate || instruction->operands[i].absolute;
    return modified && wf_dx_is_lanewise(instruction) ? TYPE_F32 : TYPE_ANY;
}

static wf_dx_type resource_type(const wf_dx_instruction *instruction, const wf_dx_operand *handle) {
    uint32_t result = wf_dx_bits(instruction->token, FIELD_RESULT);
    if (instruction->opcode == OP_RESINFO)
        return result == RESINFO_UINT ? TYPE_U32 : TYPE_F32;
    if (instruction->opcode == OP_SAMPLEINFO)
        return result == SAMPLEINFO_UINT ? TYPE_U32 : TYPE_F32;
    return handle && handle->resource ? handle->resource->type : TYPE_ANY;
}

static wf_dx_type type_of(const wf_dx_instruction *instruction, char role,
                          const wf_dx_operand *handle) {
    if (strchr("Ffpg", role))
        return TYPE_F32;
    if (strchr("Iio", role))
        return TYPE_I32;
    if (strchr("Nnb", role))
        return TYPE_INTEGER;
    if (strchr("Bc", role))
        return TYPE_BOOL;
    if (strchr("Xx", role))
        return moved_type(instruction);
    return strchr("Vv", role) ? resource_type(instruction, handle) : TYPE_U32;
}

/* Instructions */

static weft_status check_indices(wf_dx_shader *shader, wf_dx_step *step, wf_dx_operand *operand) {
    for (int i = 0; i < operand->index_count; i++) {
        wf_dx_operand *index = operand->index[i].relative;
        if (!index)
            continue;
        index->lanes = 1;
        index->type = TYPE_INTEGER;
        WF_TRY(check_register(shader, step->instruction, index));
        (void)WF_PUSH(shader->arena, &step->reads, index);
    }
    return WEFT_OK;
}

static weft_status check_operand(wf_dx_shader *shader, wf_dx_step *step, wf_dx_operand *operand,
                                 const wf_dx_operand *handle) {
    const wf_dx_instruction *instruction = step->instruction;
    if (operand->role == 'l')
        return WEFT_OK;
    if (strchr("tMs", operand->role))
        return check_indices(shader, step, operand);
    operand->lanes = (uint8_t)lanes_of(instruction, operand, handle);
    operand->type = type_of(instruction, operand->role, handle);
    if (!wf_dx_is_result(operand))
        (void)WF_PUSH(shader->arena, &step->reads, operand);
    else if (operand->selection == SELECT_SWIZZLE || operand->selection == SELECT_ONE)
        return wf_dx_malformed(instruction, "a destination with a swizzle");
    else if (instruction->token & TOKEN_SATURATE && operand->type != TYPE_F32)
        return wf_dx_malformed(instruction, "saturation of what is not a float");
    WF_TRY(check_register(shader, instruction, operand));
    return check_indices(shader, step, operand);
}

static weft_status check_stage(const wf_dx_shader *shader, const wf_dx_instruction *instruction) {
    wf_dx_stage stage = shader->program.stage;
    if ((wf_dx_takes_derivatives(instruction) || instruction->opcode == OP_DISCARD) &&
        stage != STAGE_PIXEL)
        return wf_dx_malformed(instruction, "an instruction of another stage");
    if (instruction->opcode == OP_SYNC && stage != STAGE_COMPUTE)
        return wf_dx_refuse(instruction, "memory fence outside a compute shader");
    /* Where the shader changes nothing that the test could come before, the order cannot show. */
    if (shader->early_depth &&
        (instruction->opcode == OP_DISCARD || wf_dx_operand_in_role(instruction, "M")))
        return wf_dx_refuse(instruction, "forced early depth test");
    return WEFT_OK;
}

/* Leaving the main program reads each output register. */
static void read_outputs(wf_dx_shader *shader, wf_dx_step *step) {
    for (int index = 0; index < IO_COUNT; index++) {
        wf_dx_operand output = {.file = REG_OUTPUT, .role = 'x', .swizzle = {0, 1, 2, 3}};
        for (int lane = 0; lane < LANE_COUNT; lane++)
            if (shader->outputs.lanes[index][lane].port)
                output.lanes |= 1U << lane;
        if (!output.lanes)
            continue;
        output.type = shader->outputs.lanes[index][wf_dx_lowest_lane(output.lanes)].port->type;
        if (index < IO_NUMBERED) {
            output.index_count = 1;
            output.index[0].offset = (uint32_t)index;
            output.array = shader->outputs.array;
        } else {
            output.file = index == IO_DEPTH ? REG_DEPTH : REG_COVERAGE_OUT;
        }
        (void)WF_PUSH(shader->arena, &step->reads,
                      wf_arena_copy(shader->arena, &output, sizeof output));
    }
}

static void keep_in_array(wf_dx_shader *shader, wf_dx_side *side, const char *name) {
    if (side->array)
        return;
    wf_dx_array array = {.length = 1, .width = LANE_COUNT, .name = name};
    for (uint32_t index = 0; index < IO_NUMBERED; index++)
        for (int lane = 0; lane < LANE_COUNT; lane++)
            if (side->lanes[index][lane].declaration)
                array.length = index + 1;
    side->array = wf_arena_copy(shader->arena, &array, sizeof array);
}

static void find_indexed_io(wf_dx_shader *shader, const wf_dx_instruction *instruction) {
    for (int i = 0; i < instruction->operand_count; i++) {
        const wf_dx_operand *operand = &instruction->operands[i];
        if (operand->file == REG_INPUT && operand->index[0].relative)
            keep_in_array(shader, &shader->inputs, "inputs");
        if (operand->file == REG_OUTPUT && operand->index[0].relative)
            keep_in_array(shader, &shader->outputs, "outputs");
    }
}

static weft_status check_step(wf_dx_shader *shader, wf_dx_step *step) {
    wf_dx_instruction *instruction = step->instruction;
    wf_dx_operand *handle = wf_dx_operand_in_role(instruction, "tM");
    WF_TRY(check_stage(shader, instruction));
    if (handle)
        WF_TRY(check_handles(shader, instruction, handle));
    for (int i = 0; i < instruction->operand_count; i++)
        WF_TRY(check_operand(shader, step, &instruction->operands[i], handle));
    return wf_dx_memory_status(shader);
}

weft_status wf_dx_check(wf_dx_shader *shader) {
    for (int i = 0; i < shader->steps.count; i++)
        find_indexed_io(shader, shader->steps.items[i].instruction);
    int returns = 0;
    for (int i = 0; i < shader->steps.count; i++) {
        wf_dx_step *step = &shader->steps.items[i];
        wf_dx_opcode op = step->instruction->opcode;
        WF_TRY(check_step(shader, step));
        if (step->function != 0 || (op != OP_RET && op != OP_RETC) || !shader->outputs.ports.count)
            continue;
        if (++returns > MOST_RETURNS)
            return wf_dx_too_large(step->instruction, "more than %d returns", MOST_RETURNS);
        read_outputs(shader, step);
    }
    if (shader->inputs.array)
        (void)WF_PUSH(shader->arena, &shader->arrays, shader->inputs.array);
    if (shader->outputs.array)
        (void)WF_PUSH(shader->arena, &shader->arrays, shader->outputs.array);
    return wf_dx_memory_status(shader);
}
