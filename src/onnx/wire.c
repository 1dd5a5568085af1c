#include "onnx/wire.h"

#include <string.h>

#include "base/utf8.h"
#include "formats/stored.h"

enum {
    VARINT_BITS = 7, /* in each byte, below one that says whether more follow */
    VARINT_MORE = 1 << VARINT_BITS,
    LONGEST_VARINT = 10,
    WIRE_TYPES = 8 /* a tag is the field's number times this, plus its type */
};

bool wf_wire_fail(wf_wire_reader *reader, weft_status status, const char *format, ...) {
    if (!wf_wire_is_good(reader))
        return false;
    va_list arguments;
    va_start(arguments, format);
    reader->status = wf_fail(status, "%s", wf_vformat(reader->arena, format, arguments));
    va_end(arguments);
    return false;
}

bool wf_wire_is_good(wf_wire_reader *reader) {
    if (reader->status == WEFT_OK && reader->arena->failed)
        reader->status = wf_fail_memory();
    return reader->status == WEFT_OK;
}

static bool damaged(wf_wire_reader *reader, const wf_wire *place, const char *fault) {
    return wf_wire_fail(reader, WEFT_ERROR_FORMAT,
                        "not an ONNX model, or a damaged or cut-off one: at byte %zu, %s",
                        (size_t)(place->next - reader->start), fault);
}

static bool take(wf_wire_reader *reader, wf_wire *from, uint64_t size, wf_wire *taken) {
    if (size > from->size)
        return damaged(reader, from, "a field runs past the end");
    *taken = (wf_wire){from->next, (size_t)size};
    *from = (wf_wire){from->next + size, from->size - (size_t)size};
    return true;
}

static bool take_number(wf_wire_reader *reader, wf_wire *from, wf_wire_type type, uint64_t *bits) {
    wf_wire taken = {0};
    *bits = 0;
    if (type != WF_WIRE_VARINT) {
        if (!take(reader, from, type == WF_WIRE_32_BITS ? sizeof(uint32_t) : sizeof *bits, &taken))
            return false;
        *bits = wf_load_little(taken.next, taken.size);
        return true;
    }
    for (size_t i = 0; i < from->size && i < LONGEST_VARINT; i++) {
        *bits |= (uint64_t)(from->next[i] % VARINT_MORE) << (VARINT_BITS * i);
        if (from->next[i] < VARINT_MORE)
            return take(reader, from, i + 1, &taken);
    }
    return damaged(reader, from, "a number does not end");
}

bool wf_wire_next(wf_wire_reader *reader, wf_wire *message, wf_field *field) {
    const wf_wire start = *message;
    uint64_t tag, value;
    if (!wf_wire_is_good(reader) || message->size == 0 ||
        !take_number(reader, message, WF_WIRE_VARINT, &tag))
        return false;
    *field = (wf_field){tag / WIRE_TYPES, (wf_wire_type)(tag % WIRE_TYPES), *message};
    if (field->number == 0 || (field->type > WF_WIRE_BYTES && field->type != WF_WIRE_32_BITS))
        return damaged(reader, &start, "no field starts");
    if (field->type == WF_WIRE_BYTES)
        return take_number(reader, message, WF_WIRE_VARINT, &value) &&
               take(reader, message, value, &field->bytes);
    if (!take_number(reader, message, field->type, &value))
        return false;
    field->bytes.size -= message->size;
    return true;
}

static bool has_type(wf_wire_reader *reader, const wf_field *field, wf_wire_type type) {
    return field->type == type || damaged(reader, &field->bytes, "a field has the wrong type");
}

bool wf_wire_next_number(wf_wire_reader *reader, wf_field *field, wf_wire_type type,
                         uint64_t *bits) {
    return wf_wire_is_good(reader) && field->bytes.size > 0 &&
           (field->type == WF_WIRE_BYTES || has_type(reader, field, type)) &&
           take_number(reader, &field->bytes, type, bits);
}

wf_wire wf_wire_bytes(wf_wire_reader *reader, const wf_field *field) {
    return has_type(reader, field, WF_WIRE_BYTES) ? field->bytes : (wf_wire){field->bytes.next};
}

const char *wf_wire_text(wf_wire_reader *reader, const wf_field *field) {
    wf_wire bytes = wf_wire_bytes(reader, field);
    char *text = WF_NEW(reader->arena, char, bytes.size + 1);
    if (!text)
        return "";
    memcpy(text, bytes.next, bytes.size);
    for (size_t at = 0, length; at < bytes.size; at += length ? length : 1) {
        uint32_t code_point;
        length = wf_utf8_decode(text + at, bytes.size - at, &code_point);
        if (length == 0)
            text[at] = '?';
    }
    return text;
}

int64_t wf_wire_integer(wf_wire_reader *reader, const wf_field *field) {
    wf_wire bytes = field->bytes;
    uint64_t bits = 0;
    if (has_type(reader, field, WF_WIRE_VARINT))
        take_number(reader, &bytes, WF_WIRE_VARINT, &bits);
    return (int64_t)bits;
}
