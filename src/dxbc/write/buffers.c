/* Raw and structured buffers, group-shared memory, atomics and counters.
 *
 * Each is an array of words. It is reached through functions that check the address, since outside
 * a buffer Direct3D reads zero and drops writes, where WGSL may clamp. */
#include <string.h>

#include "base/size.h"
#include "dxbc/write/writer.h"

/* How a buffer's functions find a word. */
typedef struct addressing {
    const char *parameters, *guard, *word;
} addressing;

/* The same, at one instruction: the arguments for the first word. */
typedef struct address {
    wf_dx_value element; /* of a structured buffer */
    wf_dx_value word;    /* with no text if it is known */
    uint32_t known_word;
} address;

typedef struct atomic_operation {
    wf_dx_opcode plain, immediate; /* without and with a result */
    const char *verb;
    const char *builtin; /* NULL where a loop around compare-and-exchange does it */
} atomic_operation;

static const atomic_operation atomics[] = {
    {OP_ATOMIC_AND, OP_IMM_ATOMIC_AND, "and", "atomicAnd"},
    {OP_ATOMIC_OR, OP_IMM_ATOMIC_OR, "or", "atomicOr"},
    {OP_ATOMIC_XOR, OP_IMM_ATOMIC_XOR, "xor", "atomicXor"},
    {OP_ATOMIC_IADD, OP_IMM_ATOMIC_IADD, "add", "atomicAdd"},
    {OP_ATOMIC_UMAX, OP_IMM_ATOMIC_UMAX, "umax", "atomicMax"},
    {OP_ATOMIC_UMIN, OP_IMM_ATOMIC_UMIN, "umin", "atomicMin"},
    {OP_IMM_ATOMIC_EXCH, OP_IMM_ATOMIC_EXCH, "exchange", "atomicExchange"},
    {OP_ATOMIC_IMAX, OP_IMM_ATOMIC_IMAX, "imax", NULL},
    {OP_ATOMIC_IMIN, OP_IMM_ATOMIC_IMIN, "imin", NULL},
    {OP_ATOMIC_CMP_STORE, OP_IMM_ATOMIC_CMP_EXCH, "compare_exchange", NULL},
};
_Static_assert(WF_COUNT(atomics) == ACCESSOR_COUNT - ACCESSOR_FIRST_ATOMIC, "one accessor each");

wf_dx_type wf_dx_word_type(const wf_dx_resource *buffer) {
    bool is_packed = buffer->format && buffer->format->bits[0] < WORD_BITS;
    return buffer->atomic || is_packed ? TYPE_U32 : buffer->type;
}

static wf_dx_value word_count(wf_dx_writer *w, const wf_dx_resource *buffer, const char *name) {
    if (buffer->file == REG_SHARED)
        return wf_dx_uint(w, buffer->words);
    return wf_dx_named(FORMAT(w, "arrayLength(&%s)", name), TYPE_U32, 1);
}

/* The elements of a raw buffer are its bytes. */
wf_dx_value wf_dx_element_count(wf_dx_writer *w, const wf_dx_resource *buffer, const char *name) {
    uint32_t stride = buffer->stride ? buffer->stride : 1;
    if (buffer->file == REG_SHARED)
        return wf_dx_uint(w, buffer->words * WORD_SIZE / stride);
    wf_dx_value words = word_count(w, buffer, name);
    if (stride < WORD_SIZE)
        return wf_dx_binary(w, words, "*", wf_dx_uint(w, WORD_SIZE / stride));
    return stride == WORD_SIZE ? words
                               : wf_dx_binary(w, words, "/", wf_dx_uint(w, stride / WORD_SIZE));
}

static addressing addressing_of(wf_dx_writer *w, const wf_dx_resource *buffer, const char *name) {
    if (buffer->dimension != DIM_STRUCTURED)
        return (addressing){"word: u32", FORMAT(w, "word < %s", word_count(w, buffer, name).text),
                            FORMAT(w, "%s[word]", name)};
    return (addressing){"element: u32, word: u32",
                        FORMAT(w, "element < %s", wf_dx_element_count(w, buffer, name).text),
                        FORMAT(w, "%s[element * %uu + word]", name, buffer->stride / WORD_SIZE)};
}

/* Functions */

static const char *load_function(wf_dx_writer *w, const wf_dx_resource *buffer, wf_dx_slot *slot) {
    const char *name;
    if (!wf_dx_name_accessor(w, slot, ACCESSOR_LOAD, "load", &name))
        return name;
    addressing a = addressing_of(w, buffer, slot->name);
    wf_text_line(&w->helpers, "fn %s(%s) -> %s {", name, a.parameters,
                 wf_dx_type_name(buffer->type, 1));
    wf_text_line(&w->helpers, "if %s {", a.guard);
    wf_text_line(&w->helpers, buffer->atomic ? "return atomicLoad(&%s);" : "return %s;", a.word);
    wf_text_line(&w->helpers, "}");
    wf_text_line(&w->helpers, "return %s;", wf_dx_splat(w, 0, 1, buffer->type).text);
    wf_text_line(&w->helpers, "}");
    return name;
}

static const char *store_function(wf_dx_writer *w, const wf_dx_resource *buffer, wf_dx_slot *slot) {
    const char *name;
    if (!wf_dx_name_accessor(w, slot, ACCESSOR_STORE, "store", &name))
        return name;
    addressing a = addressing_of(w, buffer, slot->name);
    wf_text_line(&w->helpers, "fn %s(%s, value: %s) {", name, a.parameters,
                 wf_dx_type_name(buffer->type, 1));
    wf_text_line(&w->helpers, "if %s {", a.guard);
    wf_text_line(&w->helpers, buffer->atomic ? "atomicStore(&%s, value);" : "%s = value;", a.word);
    wf_text_line(&w->helpers, "}");
    wf_text_line(&w->helpers, "}");
    return name;
}

/* WGSL's compare-and-exchange may fail for no reason, and an atomic<u32> has no signed order. */
static void write_exchange_loop(wf_text *out, const atomic_operation *operation, const char *word) {
    const char *is_done = "old != expected";
    if (operation->plain != OP_ATOMIC_CMP_STORE)
        is_done = operation->plain == OP_ATOMIC_IMAX ? "i32(old) >= i32(value)"
                                                     : "i32(old) <= i32(value)";
    wf_text_line(out, "loop {");
    wf_text_line(out, "let old = atomicLoad(&%s);", word);
    wf_text_line(out, "if %s {", is_done);
    wf_text_line(out, "return old;");
    wf_text_line(out, "}");
    wf_text_line(out, "if atomicCompareExchangeWeak(&%s, old, value).exchanged {", word);
    wf_text_line(out, "return old;");
    wf_text_line(out, "}");
    wf_text_line(out, "}");
}

static const char *atomic_function(wf_dx_writer *w, const wf_dx_resource *buffer,
                                   wf_dx_slot *slot) {
    wf_dx_opcode opcode = w->step->instruction->opcode;
    int index = 0;
    while (atomics[index].plain != opcode && atomics[index].immediate != opcode)
        index++;
    const atomic_operation *operation = &atomics[index];
    const char *name;
    if (!wf_dx_name_accessor(w, slot, ACCESSOR_FIRST_ATOMIC + index, operation->verb, &name))
        return name;
    addressing a = addressing_of(w, buffer, slot->name);
    wf_text_line(&w->helpers, "fn %s(%s, %svalue: u32) -> u32 {", name, a.parameters,
                 operation->plain == OP_ATOMIC_CMP_STORE ? "expected: u32, " : "");
    wf_text_line(&w->helpers, "if %s {", a.guard);
    if (operation->builtin)
        wf_text_line(&w->helpers, "return %s(&%s, value);", operation->builtin, a.word);
    else
        write_exchange_loop(&w->helpers, operation, a.word);
    wf_text_line(&w->helpers, "}");
    wf_text_line(&w->helpers, "return 0u;");
    wf_text_line(&w->helpers, "}");
    return name;
}

/* Instructions */

/* An atomic has its address in the lanes of one operand; the others in one operand each. */
static address address_of(wf_dx_writer *w, const wf_dx_resource *buffer, bool is_reused) {
    const wf_dx_operand *source = wf_dx_operand_in_role(w->step->instruction, "au");
    unsigned lane = 1;
    address a = {0};
    if (buffer->dimension == DIM_STRUCTURED) {
        a.element = wf_dx_read(w, source, 1, TYPE_U32);
        if (is_reused)
            a.element = wf_dx_reusable(w, a.element);
        if (source->role == 'a')
            lane <<= 1;
        else
            source++;
    }
    uint32_t unit = buffer->dimension == DIM_BUFFER ? 1 : WORD_SIZE;
    uint32_t known[LANE_COUNT];
    if (wf_dx_read_known(w, source, lane, known)) {
        a.known_word = known[0] / unit;
        return a;
    }
    a.word = wf_dx_read(w, source, lane, TYPE_U32);
    if (unit > 1)
        a.word = wf_dx_binary(w, a.word, "/", wf_dx_uint(w, unit));
    if (is_reused)
        a.word = wf_dx_reusable(w, a.word);
    return a;
}

static const char *arguments_for(wf_dx_writer *w, const address *a, int word) {
    wf_dx_value at = wf_dx_uint(w, a->known_word + (uint32_t)word);
    if (a->word.text)
        at = word == 0 ? a->word : wf_dx_binary(w, a->word, "+", at);
    return a->element.text ? FORMAT(w, "%s, %s", a->element.text, at.text) : at.text;
}

static wf_dx_value load(wf_dx_writer *w, const wf_dx_operand *handle) {
    const wf_dx_resource *buffer = handle->resource;
    const char *function = load_function(w, buffer, wf_dx_chosen_slot(w, handle));
    unsigned lanes = w->step->instruction->operands[0].lanes;
    address a = address_of(w, buffer, wf_dx_lane_count(lanes) > 1);
    wf_dx_value words[LANE_COUNT];
    int count = 0;
    FOR_EACH_LANE (lane, lanes) {
        const char *text =
            FORMAT(w, "%s(%s)", function, arguments_for(w, &a, handle->swizzle[lane]));
        words[count++] = wf_dx_named(text, buffer->type, 1);
    }
    return wf_dx_construct(w, words, count);
}

static void store(wf_dx_writer *w, const wf_dx_operand *handle) {
    const wf_dx_resource *buffer = handle->resource;
    const char *function = store_function(w, buffer, wf_dx_chosen_slot(w, handle));
    const wf_dx_operand *data = wf_dx_operand_in_role(w->step->instruction, "v");
    int count = wf_dx_lane_count(data->lanes);
    address a = address_of(w, buffer, count > 1);
    wf_dx_value shared = {0};
    if (count > 1 && wf_dx_atom_of(w, data, 0).computed)
        shared = wf_dx_bind(w, wf_dx_read(w, data, data->lanes, buffer->type));
    for (int word = 0; word < count; word++) {
        wf_dx_value value = shared.text ? wf_dx_component(w, shared, word)
                                        : wf_dx_read(w, data, 1U << word, buffer->type);
        wf_dx_line(w, "%s(%s, %s);", function, arguments_for(w, &a, word), value.text);
    }
}

static const char *atomic_call(wf_dx_writer *w, const wf_dx_operand *handle) {
    const wf_dx_instruction *instruction = w->step->instruction;
    wf_dx_slot *slot = wf_dx_chosen_slot(w, handle);
    if (instruction->opcode == OP_IMM_ATOMIC_ALLOC)
        return FORMAT(w, "atomicAdd(&%s, 1u)", slot->counter_name);
    if (instruction->opcode == OP_IMM_ATOMIC_CONSUME)
        return FORMAT(w, "atomicSub(&%s, 1u)", slot->counter_name);
    address a = address_of(w, handle->resource, false);
    const char *arguments = arguments_for(w, &a, 0);
    for (const wf_dx_operand *value = handle + 2;
         value < instruction->operands + instruction->operand_count; value++)
        arguments = FORMAT(w, "%s, %s", arguments, wf_dx_read(w, value, 1, TYPE_U32).text);
    return FORMAT(w, "%s(%s)", atomic_function(w, handle->resource, slot), arguments);
}

static wf_dx_value apply_atomic(wf_dx_writer *w, const wf_dx_operand *handle) {
    const wf_dx_instruction *instruction = w->step->instruction;
    wf_dx_value old = wf_dx_named(atomic_call(w, handle), TYPE_U32, 1);
    if (!wf_dx_is_result(&instruction->operands[0]) || !instruction->operands[0].lanes) {
        wf_dx_line(w, "%s;", old.text);
        return (wf_dx_value){0};
    }
    /* Consuming gives the new count. */
    return instruction->opcode == OP_IMM_ATOMIC_CONSUME
               ? wf_dx_binary(w, old, "-", wf_dx_uint(w, 1))
               : old;
}

wf_dx_value wf_dx_access_buffer(wf_dx_writer *w, const wf_dx_operand *handle) {
    const wf_dx_instruction *instruction = w->step->instruction;
    if (wf_dx_kind_of(instruction) == KIND_ATOMIC)
        return apply_atomic(w, handle);
    if (instruction->opcode == OP_BUFINFO)
        return wf_dx_element_count(w, handle->resource, wf_dx_chosen_slot(w, handle)->name);
    if (handle->role == 't')
        return load(w, handle);
    store(w, handle);
    return (wf_dx_value){0};
}
