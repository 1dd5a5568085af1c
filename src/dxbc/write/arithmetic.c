/* Arithmetic, logic, comparisons and conversions. Where WGSL's own operator has Direct3D's edge
 * behaviour, or constants rule the edges out, it is used; otherwise a helper is called. */
#include "base/size.h"
#include "dxbc/numbers.h"
#include "dxbc/write/writer.h"

enum {
    COUNT_MASK = WORD_BITS - 1, /* shift counts, widths and offsets use five bits */
    MOST_SOURCES = 4
};

/* The part of an instruction that goes to one variable. */
typedef struct operation {
    wf_dx_writer *w;
    wf_dx_opcode opcode;
    const wf_dx_operand *sources;
    int source_count;
    int result; /* 0, or 1 for an instruction's second result */
    unsigned lanes;
    int width;
    wf_dx_type target;  /* of the variable */
    wf_dx_type integer; /* for the operations that take either sign */
} operation;

static const char *const operators[OPCODE_COUNT] = {
    [OP_EQ] = "==",  [OP_LT] = "<",  [OP_GE] = ">=",  [OP_ILT] = "<",
    [OP_IGE] = ">=", [OP_ULT] = "<", [OP_UGE] = ">=",
};

static const char *const builtins[OPCODE_COUNT] = {
    [OP_EXP] = "exp2",
    [OP_LOG] = "log2",
    [OP_FRC] = "fract",
    [OP_SQRT] = "sqrt",
    [OP_RSQ] = "inverseSqrt",
    [OP_ROUND_NE] = "round",
    [OP_ROUND_NI] = "floor",
    [OP_ROUND_PI] = "ceil",
    [OP_ROUND_Z] = "trunc",
    [OP_IMIN] = "min",
    [OP_IMAX] = "max",
    [OP_UMIN] = "min",
    [OP_UMAX] = "max",
    [OP_COUNTBITS] = "countOneBits",
    [OP_FIRSTBIT_LO] = "firstTrailingBit",
    [OP_BFREV] = "reverseBits",
    [OP_DERIV_RTX] = "dpdx",
    [OP_DERIV_RTY] = "dpdy",
    [OP_DERIV_RTX_COARSE] = "dpdxCoarse",
    [OP_DERIV_RTY_COARSE] = "dpdyCoarse",
    [OP_DERIV_RTX_FINE] = "dpdxFine",
    [OP_DERIV_RTY_FINE] = "dpdyFine",
};

/* HELPER_FLOAT is no instruction's, so 0 means none. */
static const wf_dx_helper helpers[OPCODE_COUNT] = {
    [OP_FTOI] = HELPER_FTOI,
    [OP_FTOU] = HELPER_FTOU,
    [OP_FIRSTBIT_HI] = HELPER_FIRSTBIT_HI,
    [OP_FIRSTBIT_SHI] = HELPER_FIRSTBIT_SHI,
    [OP_MSAD] = HELPER_MSAD,
    [OP_F32TOF16] = HELPER_TO_HALF,
    [OP_F16TOF32] = HELPER_FROM_HALF,
};

static wf_dx_type source_type(const operation *op, int index) {
    wf_dx_type type = op->sources[index].type;
    if (type == TYPE_INTEGER)
        return op->integer;
    return type == TYPE_ANY ? op->target : type;
}

static wf_dx_value source_as(const operation *op, int index, wf_dx_type type) {
    return wf_dx_read(op->w, &op->sources[index], op->lanes, type);
}

static wf_dx_value source(const operation *op, int index) {
    return source_as(op, index, source_type(op, index));
}

/* + - * / and a select's condition take a scalar with a vector. */
static wf_dx_value narrow(const operation *op, int index) {
    return wf_dx_read_narrow(op->w, &op->sources[index], op->lanes, source_type(op, index));
}

static wf_dx_value combine(const operation *op, const char *sign) {
    wf_dx_value left = source(op, 0);
    return wf_dx_binary(op->w, left, sign, source(op, 1));
}

static wf_dx_value product(const operation *op, const char *sign) {
    wf_dx_value left = narrow(op, 0);
    return wf_dx_binary(op->w, left, sign, narrow(op, 1));
}

static wf_dx_value call_builtin(const operation *op, const char *name) {
    wf_dx_value arguments[MOST_SOURCES];
    for (int i = 0; i < op->source_count; i++)
        arguments[i] = source(op, i);
    return wf_dx_builtin(op->w, name, arguments, op->source_count);
}

static wf_dx_value call_helper(const operation *op, wf_dx_helper helper) {
    wf_dx_value arguments[MOST_SOURCES];
    for (int i = 0; i < op->source_count; i++)
        arguments[i] = source(op, i);
    return wf_dx_call_helper(op->w, helper, arguments, op->source_count);
}

/* Sums */

static bool is_negative(const operation *op, int index) {
    uint32_t bits[LANE_COUNT];
    if (!wf_dx_read_known(op->w, &op->sources[index], op->lanes, bits))
        return op->sources[index].negate;
    for (int i = 0; i < op->width; i++)
        if (!(bits[i] & SIGN_BIT))
            return false;
    return true;
}

/* Direct3D has no subtraction; it negates. */
static wf_dx_value add(const operation *op, wf_dx_value left, int index) {
    wf_dx_operand term = op->sources[index];
    bool subtracts = is_negative(op, index);
    term.negate ^= subtracts;
    wf_dx_value right = wf_dx_read_narrow(op->w, &term, op->lanes, source_type(op, index));
    return wf_dx_binary(op->w, left, subtracts ? "-" : "+", right);
}

static wf_dx_value sum(const operation *op) {
    int first = is_negative(op, 0) && !is_negative(op, 1) ? 1 : 0;
    return add(op, narrow(op, first), 1 - first);
}

static wf_dx_value add_with_carry(const operation *op) {
    bool subtracts = op->opcode == OP_USUBB;
    if (op->result == 0)
        return combine(op, subtracts ? "-" : "+");
    wf_dx_value carries;
    if (subtracts) {
        carries = combine(op, "<");
    } else {
        wf_dx_value room = wf_dx_prefix(op->w, "~", source(op, 0));
        carries = wf_dx_binary(op->w, room, "<", source(op, 1));
    }
    return wf_dx_convert(op->w, carries, TYPE_U32);
}

/* Integers */

static wf_dx_value multiply_wide(operation *op) {
    if (op->result == 1)
        return product(op, "*");
    op->integer = TYPE_I32;
    return call_helper(op, op->opcode == OP_IMUL ? HELPER_IMUL_HIGH : HELPER_UMUL_HIGH);
}

static wf_dx_value divide(const operation *op) {
    uint32_t bits[LANE_COUNT];
    bool is_safe = wf_dx_read_known(op->w, &op->sources[1], op->lanes, bits);
    for (int i = 0; is_safe && i < op->width; i++)
        is_safe = bits[i] != 0;
    if (is_safe)
        return product(op, op->result == 0 ? "/" : "%");
    return call_helper(op, op->result == 0 ? HELPER_UDIV : HELPER_UREM);
}

static bool known_counts(const operation *op, int index, uint32_t counts[LANE_COUNT]) {
    if (!wf_dx_read_known(op->w, &op->sources[index], op->lanes, counts))
        return false;
    for (int i = 0; i < op->width; i++)
        counts[i] &= COUNT_MASK;
    return true;
}

static wf_dx_value shift(const operation *op, const char *sign) {
    wf_dx_writer *w = op->w;
    wf_dx_value shifted = source(op, 0);
    uint32_t counts[LANE_COUNT];
    if (known_counts(op, 1, counts))
        return wf_dx_binary(w, shifted, sign, wf_dx_literals(w, counts, op->width, TYPE_U32));
    wf_dx_value count = narrow(op, 1);
    count = wf_dx_binary(w, count, "&", wf_dx_splat(w, COUNT_MASK, count.width, TYPE_U32));
    return wf_dx_binary(w, shifted, sign, wf_dx_widen(w, count, op->width));
}

/* WGSL's bit-field functions take one field for all lanes, and it must end within the word. */
static wf_dx_value bit_field(operation *op, wf_dx_helper helper) {
    uint32_t widths[LANE_COUNT] = {0};
    uint32_t offsets[LANE_COUNT] = {0};
    bool is_fixed = known_counts(op, 0, widths) && known_counts(op, 1, offsets);
    for (int i = 1; is_fixed && i < op->width; i++)
        is_fixed = widths[i] == widths[0] && offsets[i] == offsets[0];
    if (!is_fixed || widths[0] == 0) {
        op->integer = TYPE_U32;
        return call_helper(op, helper);
    }
    wf_dx_value offset = wf_dx_uint(op->w, offsets[0]);
    wf_dx_value width = wf_dx_uint(op->w, (uint32_t)wf_min(widths[0], WORD_BITS - offsets[0]));
    wf_dx_value bits = source(op, 2);
    if (helper != HELPER_BFI)
        return wf_dx_builtin(op->w, "extractBits", ARGUMENTS(bits, offset, width));
    wf_dx_value base = source(op, 3);
    return wf_dx_builtin(op->w, "insertBits", ARGUMENTS(base, bits, offset, width));
}

static wf_dx_value compare_integers(operation *op) {
    bool is_signed = wf_dx_held_type(op->w, &op->sources[0], op->lanes) == TYPE_I32 ||
                     wf_dx_held_type(op->w, &op->sources[1], op->lanes) == TYPE_I32;
    op->integer = is_signed ? TYPE_I32 : TYPE_U32;
    return combine(op, op->opcode == OP_IEQ ? "==" : "!=");
}

/* Logic and choices */

static wf_dx_value logic(operation *op) {
    bool is_boolean = op->target == TYPE_BOOL;
    for (int mask = 0; op->opcode == OP_AND && !is_boolean && mask < 2; mask++) {
        if (wf_dx_held_type(op->w, &op->sources[mask], op->lanes) != TYPE_BOOL)
            continue;
        wf_dx_value kept = source_as(op, 1 - mask, op->target);
        wf_dx_value condition = wf_dx_read_narrow(op->w, &op->sources[mask], op->lanes, TYPE_BOOL);
        return wf_dx_select(op->w, wf_dx_splat(op->w, 0, op->width, op->target), kept, condition);
    }
    if (is_boolean)
        op->integer = TYPE_BOOL;
    if (op->opcode == OP_NOT)
        return wf_dx_prefix(op->w, is_boolean ? "!" : "~", source(op, 0));
    if (op->opcode == OP_XOR)
        return combine(op, is_boolean ? "!=" : "^");
    return combine(op, op->opcode == OP_AND ? "&" : "|");
}

static wf_dx_value choose(const operation *op) {
    int if_set = op->opcode == OP_SWAPC && op->result == 0 ? 2 : 1;
    wf_dx_value condition = narrow(op, 0);
    wf_dx_value yes = source(op, if_set);
    return wf_dx_select(op->w, source(op, 3 - if_set), yes, condition);
}

/* Floats */

static wf_dx_value min_or_max(const operation *op) {
    if (op->w->shader->options->assume_no_nan)
        return call_builtin(op, op->opcode == OP_MIN ? "min" : "max");
    return call_helper(op, op->opcode == OP_MIN ? HELPER_MIN : HELPER_MAX);
}

static wf_dx_value compute(operation *op) {
    wf_dx_writer *w = op->w;
    if (operators[op->opcode])
        return combine(op, operators[op->opcode]);
    if (builtins[op->opcode])
        return call_builtin(op, builtins[op->opcode]);
    if (helpers[op->opcode])
        return call_helper(op, helpers[op->opcode]);
    switch (op->opcode) {
    case OP_ADD:
    case OP_IADD:
        return sum(op);
    case OP_MUL:
        return product(op, "*");
    case OP_DIV:
        return product(op, "/");
    case OP_MAD:
    case OP_IMAD:
    case OP_UMAD:
        return add(op, product(op, "*"), 2);
    case OP_RCP:
        return wf_dx_binary(w, wf_dx_splat(w, ONE_BITS, 1, TYPE_F32), "/", narrow(op, 0));
    case OP_MIN:
    case OP_MAX:
        return min_or_max(op);
    case OP_SINCOS:
        return call_builtin(op, op->result == 0 ? "sin" : "cos");
    case OP_NE: /* true for NaN, which != need not be */
        return wf_dx_prefix(w, "!", combine(op, "=="));
    case OP_ITOF:
    case OP_UTOF:
        return wf_dx_convert(w, narrow(op, 0), TYPE_F32);
    case OP_INEG:
        return wf_dx_prefix(w, "-", narrow(op, 0));
    case OP_IEQ:
    case OP_INE:
        return compare_integers(op);
    case OP_IMUL:
    case OP_UMUL:
        return multiply_wide(op);
    case OP_UDIV:
        return divide(op);
    case OP_UADDC:
    case OP_USUBB:
        return add_with_carry(op);
    case OP_ISHL:
        return shift(op, "<<");
    case OP_ISHR:
    case OP_USHR:
        return shift(op, ">>");
    case OP_UBFE:
        return bit_field(op, HELPER_UBFE);
    case OP_IBFE:
        return bit_field(op, HELPER_IBFE);
    case OP_BFI:
        return bit_field(op, HELPER_BFI);
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_NOT:
        return logic(op);
    case OP_MOVC:
    case OP_SWAPC:
        return choose(op);
    default: /* mov */
        return narrow(op, 0);
    }
}

static void write_dot(wf_dx_writer *w, const wf_dx_operand *operands) {
    if (!operands[0].lanes)
        return;
    wf_dx_value left = wf_dx_read(w, &operands[1], operands[1].lanes, TYPE_F32);
    wf_dx_value right = wf_dx_read(w, &operands[2], operands[2].lanes, TYPE_F32);
    wf_dx_value dot = wf_dx_builtin(w, "dot", ARGUMENTS(left, right));
    dot.width = 1;
    wf_dx_assign(w, &operands[0], dot);
}

void wf_dx_write_arithmetic(wf_dx_writer *w) {
    const wf_dx_instruction *instruction = w->step->instruction;
    if (wf_dx_kind_of(instruction) == KIND_DOT) {
        write_dot(w, instruction->operands);
        return;
    }
    int result_count = wf_dx_result_count(instruction);
    for (int k = 0; k < result_count; k++) {
        const wf_dx_operand *result = &instruction->operands[k];
        unsigned groups[LANE_COUNT];
        int group_count = wf_dx_lane_groups(result, groups);
        for (int i = 0; i < group_count; i++) {
            operation op = {.w = w,
                            .opcode = instruction->opcode,
                            .sources = instruction->operands + result_count,
                            .source_count = instruction->operand_count - result_count,
                            .result = k,
                            .lanes = groups[i],
                            .width = wf_dx_lane_count(groups[i]),
                            .target = wf_dx_target_type(result, groups[i])};
            op.integer = op.target == TYPE_I32 ? TYPE_I32 : TYPE_U32;
            bool is_plain_move = op.opcode == OP_MOV && result->type == TYPE_ANY;
            if (!is_plain_move || !wf_dx_alias(w, result, op.lanes, op.sources))
                wf_dx_assign_group(w, result, op.lanes, compute(&op));
        }
    }
}
