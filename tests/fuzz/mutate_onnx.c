/* Changes one field of a model, at any depth, and mends the lengths of the messages around it.
 * Changes to plain bytes seldom get past the reader, and so would leave the ops untried. */
#include <string.h>

#include "base/random.h"
#include "base/text.h"
#include "onnx/call.h"

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);

enum {
    MOST_FIELDS = 256,
    LONGEST_TEXT = 256,
    MODEL_GRAPH = 7,
    TENSOR_INTEGERS = 7,
    VARINT_MORE = 128,
    WIRE_TYPES = 8
};

static bool chance(wf_random *random, uint64_t one_in) {
    return wf_random_below(random, one_in) == 0;
}

static void put_varint(wf_text *out, uint64_t value) {
    for (bool more = true; more; value /= VARINT_MORE) {
        more = value >= VARINT_MORE;
        wf_text_append(out, &(uint8_t){(uint8_t)(value % VARINT_MORE + (more ? VARINT_MORE : 0))},
                       1);
    }
}

static void put_field(wf_text *out, const wf_field *field, const void *bytes, size_t size) {
    put_varint(out, field->number * WIRE_TYPES + field->type);
    if (field->type == WF_WIRE_BYTES)
        put_varint(out, size);
    wf_text_append(out, bytes, size);
}

/* Gives 0 unless the bytes are a message. */
static size_t list_fields(wf_wire message, wf_field *fields) {
    wf_arena arena = {0};
    wf_wire_reader reader = {&arena, message.next};
    size_t count = 0;
    while (count < MOST_FIELDS && wf_wire_next(&reader, &message, &fields[count]))
        count++;
    wf_arena_free(&arena);
    return reader.status == WEFT_OK ? count : 0;
}

/* Small, or beside a power of two. */
static uint64_t some_integer(wf_random *random) {
    uint64_t value = wf_random_below(random, chance(random, 2) ? 5 : 28);
    if (chance(random, 4))
        value = (UINT64_C(1) << wf_random_below(random, chance(random, 4) ? 64 : 32)) - value % 2;
    return chance(random, 6) ? -value : value;
}

static const char *some_op(wf_random *random) {
#define TABLE(family) wf_onnx_##family##_ops,
    static const wf_onnx_op *const tables[] = {WF_ONNX_FAMILIES(TABLE)};
    const wf_onnx_op *ops = tables[wf_random_below(random, WF_COUNT(tables))];
    size_t count = 0;
    while (ops[count].name)
        count++;
    return ops[wf_random_below(random, count)].name;
}

/* Replaces one number of a packed list. */
static void change_list(wf_random *random, const uint8_t *old, size_t size, wf_text *out) {
    size_t start = wf_random_below(random, size), end = start;
    while (start > 0 && old[start - 1] >= VARINT_MORE)
        start--;
    while (end + 1 < size && old[end] >= VARINT_MORE)
        end++;
    wf_text_append(out, old, start);
    put_varint(out, some_integer(random));
    wf_text_append(out, old + end + 1, size - end - 1);
}

static void change_value(wf_random *random, const wf_field *field, wf_text *out) {
    const uint8_t *old = field->bytes.next;
    const size_t size = field->bytes.size;
    uint8_t bytes[LONGEST_TEXT] = {0};
    if (field->type == WF_WIRE_VARINT) {
        put_varint(out, some_integer(random));
    } else if (field->type != WF_WIRE_BYTES) {
        LLVMFuzzerMutate(memcpy(bytes, old, size), size, size);
        wf_text_append(out, bytes, size);
    } else if (field->number == TENSOR_INTEGERS && size > 0) {
        change_list(random, old, size, out);
    } else if (size > 1 && old[0] >= 'A' && old[0] <= 'Z') {
        wf_text_printf(out, "%s", some_op(random));
    } else if (size == 1 && old[0] >= 'a' && old[0] <= 'z') {
        wf_text_printf(out, "%.1s", &"abcdxyz"[wf_random_below(random, sizeof "abcdxyz")]);
    } else {
        size_t kept = (size_t)wf_min((int64_t)size, LONGEST_TEXT);
        wf_text_append(out, bytes, LLVMFuzzerMutate(memcpy(bytes, old, kept), kept, LONGEST_TEXT));
    }
}

/* False, with nothing written, unless the bytes are a message. */
static bool change_message(wf_random *random, wf_wire message, bool is_model, wf_text *out) {
    wf_field fields[MOST_FIELDS];
    size_t count = list_fields(message, fields);
    size_t chosen = count > 0 ? wf_random_below(random, count) : 0;
    for (size_t i = 0; i < count && is_model; i++)
        if (fields[i].number == MODEL_GRAPH && !chance(random, 8))
            chosen = i;
    for (size_t i = 0; i < count; i++) {
        const wf_field *field = &fields[i];
        if (i != chosen || chance(random, 24)) /* it stays, or gets a changed twin */
            put_field(out, field, field->bytes.next, field->bytes.size);
        if (i != chosen || chance(random, 24)) /* or it is dropped */
            continue;
        wf_text value = {0};
        if (field->type != WF_WIRE_BYTES || !change_message(random, field->bytes, false, &value))
            change_value(random, field, &value);
        put_field(out, field, wf_text_string(&value), value.length);
        wf_text_free(&value);
    }
    return count > 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    wf_random random = {seed};
    wf_text changed = {0};
    bool is_changed = !chance(&random, 8) &&
                      change_message(&random, (wf_wire){bytes, size}, true, &changed) &&
                      changed.length <= room;
    if (is_changed)
        memcpy(bytes, wf_text_string(&changed), changed.length);
    size = is_changed ? changed.length : LLVMFuzzerMutate(bytes, size, room);
    wf_text_free(&changed);
    return size;
}
