/* Gives each web, array and buffer a type. Any choice would be correct, since the writer converts
 * wherever types meet; the aim is to convert seldom, and never to keep an integer in a float, where
 * a driver could flush or quiet it.
 *
 * 1. A web that only ever holds the results of comparisons is a bool.
 * 2. A web whose writes all have one type has that type.
 * 3. The others form classes with the webs that they are moved from and to. A class takes the type
 *    that its reads and writes suggest.
 * 4. A buffer takes the type in which it is read. */
#include "dxbc/numbers.h"
#include "dxbc/shader.h"

#define SUGGESTS(type) ((wf_dx_evidence)(1U << (type)))

typedef struct node {
    int parent; /* in its class; 0 for the root */
    wf_dx_evidence written, evidence;
    wf_dx_type fixed;
} node;

typedef struct inference {
    wf_dx_shader *shader;
    node *nodes;
    wf_dx_graph logic; /* from the sources of moves and bitwise operations to their results */
    bool *holds_truth, *holds_other;
} inference;

typedef void lane_visitor(inference *in, const wf_dx_instruction *instruction,
                          const wf_dx_operand *result, int lane);

wf_dx_type wf_dx_type_for(wf_dx_evidence evidence) {
    if (evidence == SUGGESTS(TYPE_F32))
        return TYPE_F32;
    wf_dx_evidence unsure = SUGGESTS(TYPE_INTEGER) | SUGGESTS(TYPE_BOOL);
    return (evidence & ~unsure) == SUGGESTS(TYPE_I32) ? TYPE_I32 : TYPE_U32;
}

static void visit_results(inference *in, lane_visitor *visit) {
    for (int i = 0; i < in->shader->steps.count; i++) {
        const wf_dx_instruction *instruction = in->shader->steps.items[i].instruction;
        for (int k = 0; k < wf_dx_result_count(instruction); k++)
            FOR_EACH_LANE (lane, instruction->operands[k].lanes)
                visit(in, instruction, &instruction->operands[k], lane);
    }
}

static uint32_t immediate_in(const wf_dx_operand *operand, int lane) {
    return operand->immediate[operand->swizzle[lane]];
}

static wf_dx_type member_type(const wf_dx_definition *definition, uint32_t offset) {
    /* Members are in order of their offsets unless the author placed them; then this may miss. */
    size_t low = 0;
    for (size_t high = definition->member_count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (definition->members[middle].offset <= offset)
            low = middle;
        else
            high = middle;
    }
    if (low >= definition->member_count)
        return TYPE_ANY;
    const weft_dxbc_member *member = &definition->members[low];
    return offset - member->offset < member->size ? wf_dx_type_of_member(member) : TYPE_ANY;
}

/* What is known of a source that is neither a web nor an array. */
static wf_dx_type given_type(const wf_dx_shader *shader, const wf_dx_operand *source, int lane) {
    if (source->file == REG_IMMEDIATE) {
        uint32_t bits = immediate_in(source, lane);
        bool may_be_float = bits == 0 || wf_dx_looks_like_float(bits) ||
                            (bits & ~SIGN_BIT) == EXPONENT_BITS || bits == SIGN_BIT;
        return may_be_float ? TYPE_ANY : TYPE_INTEGER;
    }
    if (source->file == REG_CONSTANTS && source->resource->definition)
        return member_type(source->resource->definition,
                           wf_dx_last_index(source)->offset * ROW_SIZE +
                               source->swizzle[lane] * WORD_SIZE);
    int index = wf_dx_io_index(source);
    const wf_dx_port *port =
        index < 0 ? NULL : shader->inputs.lanes[index][source->swizzle[lane]].port;
    return port ? port->type : TYPE_ANY;
}

/* Booleans */

static bool is_logic(const wf_dx_instruction *instruction, const wf_dx_operand *result) {
    wf_dx_opcode op = instruction->opcode;
    return op == OP_AND || op == OP_OR || op == OP_XOR || op == OP_NOT ||
           (wf_dx_is_lanewise(instruction) && result->type == TYPE_ANY);
}

static void note_logic(inference *in, const wf_dx_instruction *instruction,
                       const wf_dx_operand *result, int lane) {
    int to = wf_dx_node_of(result, lane);
    if (result->array || !is_logic(instruction, result)) {
        (result->type == TYPE_BOOL && !result->array ? in->holds_truth : in->holds_other)[to] =
            true;
        return;
    }
    for (int i = wf_dx_result_count(instruction); i < instruction->operand_count; i++) {
        const wf_dx_operand *source = &instruction->operands[i];
        if (source->role == 'c')
            continue;
        if (source->webs[lane])
            wf_dx_connect(&in->logic, source->webs[lane]->node, to);
        else if (source->file == REG_IMMEDIATE)
            in->holds_other[to] |=
                immediate_in(source, lane) != 0 && immediate_in(source, lane) != TRUE_BITS;
        else if (!source->array && given_type(in->shader, source, lane) == TYPE_BOOL)
            in->holds_truth[to] = true;
        else
            in->holds_other[to] = true;
    }
}

static void find_booleans(inference *in) {
    int count = in->shader->node_count;
    visit_results(in, note_logic);
    wf_dx_spread(&in->logic, in->holds_truth, count);
    wf_dx_spread(&in->logic, in->holds_other, count);
    for (int i = 1; i < count; i++)
        if (in->holds_truth[i] && !in->holds_other[i])
            in->nodes[i].fixed = TYPE_BOOL;
}

static bool is_boolean(const inference *in, const wf_dx_operand *source, int lane) {
    int at = wf_dx_node_of(source, lane);
    return (at ? in->nodes[at].fixed : given_type(in->shader, source, lane)) == TYPE_BOOL;
}

/* Compilers write `condition ? x : 0` as an and, which then only moves x. */
static bool is_masking(const inference *in, const wf_dx_instruction *instruction, int lane) {
    return instruction->opcode == OP_AND && (is_boolean(in, &instruction->operands[1], lane) ||
                                             is_boolean(in, &instruction->operands[2], lane));
}

/* Classes */

static void note_write(inference *in, const wf_dx_instruction *instruction,
                       const wf_dx_operand *result, int lane) {
    wf_dx_type type = is_masking(in, instruction, lane) ? TYPE_ANY : result->type;
    in->nodes[wf_dx_node_of(result, lane)].written |= SUGGESTS(type);
}

static void fix_written_types(inference *in) {
    visit_results(in, note_write);
    for (int i = 0; i < in->shader->webs.count; i++) {
        node *n = &in->nodes[in->shader->webs.items[i]->node];
        for (wf_dx_type type = TYPE_F32; type <= TYPE_U32; type++)
            if (n->written == SUGGESTS(type))
                n->fixed = type;
    }
}

static node *class_of(inference *in, int at) {
    node *nodes = in->nodes;
    while (nodes[at].parent) {
        int parent = nodes[at].parent;
        if (nodes[parent].parent)
            nodes[at].parent = nodes[parent].parent;
        at = parent;
    }
    return &nodes[at];
}

static void suggest(inference *in, int at, wf_dx_type type) {
    if (at && !in->nodes[at].fixed && type != TYPE_ANY)
        class_of(in, at)->evidence |= SUGGESTS(type);
}

static void join(inference *in, int a, int b) {
    node *first = class_of(in, a);
    node *second = class_of(in, b);
    if (first == second)
        return;
    first->evidence |= second->evidence;
    second->parent = (int)(first - in->nodes);
}

/* Ties a result to the sources whose type it shares. */
static void note_sharing(inference *in, const wf_dx_instruction *instruction,
                         const wf_dx_operand *result, int lane) {
    int to = wf_dx_node_of(result, lane);
    bool masks = is_masking(in, instruction, lane);
    bool moves = masks || result->type == TYPE_ANY;
    suggest(in, to, moves ? TYPE_ANY : result->type);
    if (!wf_dx_is_lanewise(instruction) || (!moves && result->type != TYPE_INTEGER))
        return;
    for (int i = wf_dx_result_count(instruction); i < instruction->operand_count; i++) {
        const wf_dx_operand *source = &instruction->operands[i];
        int from = wf_dx_node_of(source, lane);
        if (source->type != result->type || (masks && is_boolean(in, source, lane)))
            continue;
        wf_dx_type known = from ? in->nodes[from].fixed : given_type(in->shader, source, lane);
        if (known == TYPE_ANY && from && in->nodes[to].fixed)
            suggest(in, from, moves ? in->nodes[to].fixed : TYPE_INTEGER);
        else if (known == TYPE_ANY && from)
            join(in, to, from);
        else if (moves || known != TYPE_F32)
            suggest(in, to, known);
    }
}

static void note_reads(inference *in, const wf_dx_step *step) {
    for (int i = 0; i < step->reads.count; i++) {
        const wf_dx_operand *source = step->reads.items[i];
        FOR_EACH_LANE (lane, source->lanes)
            if (source->role != 'b' || !is_masking(in, step->instruction, lane))
                suggest(in, wf_dx_node_of(source, lane), source->type);
    }
}

static wf_dx_type type_of_node(inference *in, int at) {
    return in->nodes[at].fixed ? in->nodes[at].fixed : wf_dx_type_for(class_of(in, at)->evidence);
}

/* Buffers */

/* The type in which the writer reads or stores a lane of an operand. */
static wf_dx_type settled_type(inference *in, const wf_dx_instruction *instruction,
                               const wf_dx_operand *operand, int lane) {
    bool moved =
        operand->type == TYPE_ANY || (operand->role == 'b' && is_masking(in, instruction, lane));
    if (!moved)
        return operand->type;
    const wf_dx_operand *typed =
        wf_dx_is_lanewise(instruction) ? &instruction->operands[0] : operand;
    int at = wf_dx_node_of(typed, lane);
    if (at)
        return type_of_node(in, at);
    return typed == operand ? given_type(in->shader, operand, lane) : TYPE_U32;
}

static void note_constants(inference *in, const wf_dx_instruction *instruction,
                           const wf_dx_operand *source) {
    wf_dx_resource *resource = source->resource;
    const wf_dx_index *row = wf_dx_last_index(source);
    FOR_EACH_LANE (lane, source->lanes) {
        wf_dx_type type = settled_type(in, instruction, source, lane);
        wf_dx_evidence evidence = SUGGESTS(type == TYPE_ANY ? TYPE_U32 : type);
        resource->evidence |= evidence;
        if (!row->relative) {
            resource->row_evidence[row->offset] |= evidence;
            resource->row_lanes[row->offset] |= 1U << source->swizzle[lane];
        }
    }
}

static void note_buffers(inference *in, const wf_dx_step *step) {
    const wf_dx_instruction *instruction = step->instruction;
    for (int i = 0; i < step->reads.count; i++)
        if (wf_dx_is_constants(step->reads.items[i]))
            note_constants(in, instruction, step->reads.items[i]);
    const wf_dx_operand *data = wf_dx_operand_in_role(instruction, "Xv");
    if (wf_dx_kind_of(instruction) != KIND_MEMORY || !data)
        return;
    wf_dx_resource *resource = wf_dx_operand_in_role(instruction, "tM")->resource;
    FOR_EACH_LANE (lane, data->lanes) {
        wf_dx_type type = settled_type(in, instruction, data, lane);
        if (type != TYPE_ANY || data->file != REG_IMMEDIATE)
            resource->evidence |= SUGGESTS(type);
    }
}

static void settle_resource(wf_dx_resource *resource) {
    if (resource->file == REG_IMMEDIATE_CONSTANTS) /* a WGSL constant cannot be infinite or NaN */
        for (int i = 0; i < resource->declaration->word_count; i++)
            if (!wf_dx_is_finite(resource->declaration->words[i]))
                resource->evidence |= SUGGESTS(TYPE_INTEGER);
    if (resource->type == TYPE_ANY)
        resource->type = resource->atomic ? TYPE_U32 : wf_dx_type_for(resource->evidence);
}

weft_status wf_dx_infer_types(wf_dx_shader *shader) {
    inference in = {.shader = shader, .logic.arena = shader->arena};
    in.nodes = WF_NEW(shader->arena, node, shader->node_count);
    in.holds_truth = WF_NEW(shader->arena, bool, shader->node_count);
    in.holds_other = WF_NEW(shader->arena, bool, shader->node_count);
    if (!in.nodes || !in.holds_truth || !in.holds_other)
        return wf_fail_memory();
    find_booleans(&in);
    fix_written_types(&in);
    visit_results(&in, note_sharing);
    for (int i = 0; i < shader->steps.count; i++)
        note_reads(&in, &shader->steps.items[i]);
    for (int i = 0; shader->inputs.array && i < shader->inputs.ports.count; i++)
        suggest(&in, shader->inputs.array->node, shader->inputs.ports.items[i]->type);

    for (int i = 0; i < shader->webs.count; i++)
        shader->webs.items[i]->type = type_of_node(&in, shader->webs.items[i]->node);
    for (int i = 0; i < shader->arrays.count; i++)
        shader->arrays.items[i]->type = type_of_node(&in, shader->arrays.items[i]->node);
    for (int i = 0; i < shader->steps.count; i++)
        note_buffers(&in, &shader->steps.items[i]);
    for (int i = 0; i < shader->resources.count; i++)
        settle_resource(shader->resources.items[i]);
    return wf_dx_memory_status(shader);
}
