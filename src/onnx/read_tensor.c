/* Reading a TensorProto. Raw and external data, and packed floats, stay where they are. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "graph/shape.h"
#include "onnx/file.h"

enum {
    TENSOR_DIMS = 1,
    TENSOR_DATA_TYPE = 2,
    TENSOR_FLOAT_DATA = 4,
    TENSOR_INT32_DATA = 5,
    TENSOR_INT64_DATA = 7,
    TENSOR_NAME = 8,
    TENSOR_RAW_DATA = 9,
    TENSOR_DOUBLE_DATA = 10,
    TENSOR_UINT64_DATA = 11,
    TENSOR_EXTERNAL_DATA = 13,

    ENTRY_KEY = 1,
    ENTRY_VALUE = 2,

    DECIMAL = 10
};

/* Where a tensor's data is, if it is not a list of numbers. */
typedef struct source {
    wf_wire raw;
    const char *location, *offset, *length;
} source;

weft_metadata wf_onnx_read_entry(wf_onnx_reader *reader, wf_wire message) {
    weft_metadata entry = {"", ""};
    for (wf_field field; wf_wire_next(&reader->wire, &message, &field);) {
        if (field.number == ENTRY_KEY)
            entry.key = wf_wire_text(&reader->wire, &field);
        if (field.number == ENTRY_VALUE)
            entry.value = wf_wire_text(&reader->wire, &field);
    }
    return entry;
}

/* ---- External data ---- */

static bool stays_in_folder(const char *name) {
    if (!name[0] || name[0] == '/' || strpbrk(name, "\\:"))
        return false;
    for (const char *part = name; *part; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (length == strlen("..") && strncmp(part, "..", length) == 0)
            return false;
        part += length;
    }
    return true;
}

static const weft_bytes *open_external(wf_onnx_reader *reader, const char *name) {
    weft_onnx *onnx = reader->onnx;
    for (int i = 0; i < onnx->externals.count; i++)
        if (strcmp(onnx->externals.items[i].name, name) == 0)
            return &onnx->externals.items[i].bytes;
    if (!stays_in_folder(name))
        wf_wire_fail(&reader->wire, WEFT_ERROR_FORMAT,
                     "the external data \"%s\" is not in the model's folder", name);
    if (!reader->options.open_external)
        wf_wire_fail(&reader->wire, WEFT_ERROR_ARGUMENT,
                     "the model has external data, \"%s\", and open_external is not set", name);
    if (onnx->externals.count == WF_ONNX_MOST_FILES)
        wf_wire_fail(&reader->wire, WEFT_ERROR_LIMIT,
                     "the model is past the limit of %d files of external data",
                     WF_ONNX_MOST_FILES);
    if (!wf_wire_is_good(&reader->wire) || !reader->options.open_external ||
        !WF_PUSH(&onnx->arena, &onnx->externals, (wf_onnx_external){name}))
        return NULL;
    weft_bytes bytes = {0};
    reader->wire.status = reader->options.open_external(name, &bytes, reader->options.user);
    if (reader->wire.status != WEFT_OK)
        return NULL;
    wf_onnx_external *opened = &onnx->externals.items[onnx->externals.count - 1];
    opened->bytes = bytes;
    return &opened->bytes;
}

/* Anything but a number is past the end of every file. */
static uint64_t parse_size(const char *text, uint64_t otherwise) {
    if (!text)
        return otherwise;
    return text[0] && !text[strspn(text, "0123456789")] ? strtoull(text, NULL, DECIMAL)
                                                        : UINT64_MAX;
}

static wf_wire find_external(wf_onnx_reader *reader, const source *from, const char *name,
                             uint64_t size) {
    const weft_bytes *file = open_external(reader, from->location);
    if (!file)
        return (wf_wire){0};
    uint64_t offset = parse_size(from->offset, 0);
    uint64_t length = parse_size(from->length, size);
    if (offset <= file->size && length <= file->size - offset)
        return (wf_wire){file->size ? (const unsigned char *)file->data + offset : NULL,
                         (size_t)length};
    wf_wire_fail(&reader->wire, WEFT_ERROR_FORMAT,
                 "tensor \"%s\" is not within the %zu bytes of \"%s\"", name, file->size,
                 from->location);
    return (wf_wire){0};
}

/* ---- Lists of numbers ---- */

static bool holds_numbers(const wf_field *field, wf_wire_type *type) {
    *type = field->number == TENSOR_FLOAT_DATA    ? WF_WIRE_32_BITS
            : field->number == TENSOR_DOUBLE_DATA ? WF_WIRE_64_BITS
                                                  : WF_WIRE_VARINT;
    return *type != WF_WIRE_VARINT || field->number == TENSOR_INT32_DATA ||
           field->number == TENSOR_INT64_DATA || field->number == TENSOR_UINT64_DATA;
}

/* Gives the bytes that the numbers come to, and writes them if there is `room`. A varint holds one
 * element, or one byte of packed ones. */
static uint64_t unpack(wf_wire_reader *reader, wf_wire message, const wf_onnx_type *type,
                       unsigned char *room) {
    uint64_t size = 0, bits;
    wf_wire_type wire_type;
    for (wf_field field; wf_wire_next(reader, &message, &field);) {
        if (!holds_numbers(&field, &wire_type))
            continue;
        size_t unit = wire_type == WF_WIRE_32_BITS   ? sizeof(float)
                      : wire_type == WF_WIRE_64_BITS ? sizeof(double)
                                                     : wf_onnx_size(type, 1);
        for (; wf_wire_next_number(reader, &field, wire_type, &bits); size += unit)
            if (room)
                wf_store_little(room + size, unit, bits);
    }
    return size;
}

/* If they are not `size` bytes, it gives only how many they are. */
static wf_wire find_numbers(wf_wire_reader *reader, wf_wire message, const wf_onnx_type *type,
                            uint64_t size) {
    wf_wire rest = message;
    wf_wire_type wire_type;
    for (wf_field field; wf_wire_next(reader, &rest, &field);)
        if (holds_numbers(&field, &wire_type) && wire_type != WF_WIRE_VARINT &&
            field.bytes.size == size)
            return field.bytes;
    uint64_t found = unpack(reader, message, type, NULL);
    unsigned char *room = found == size ? WF_NEW(reader->arena, unsigned char, size) : NULL;
    if (room)
        unpack(reader, message, type, room);
    return (wf_wire){room, (size_t)found};
}

/* ---- The tensor ---- */

static void note_entry(source *from, weft_metadata entry) {
    if (strcmp(entry.key, "location") == 0)
        from->location = entry.value;
    if (strcmp(entry.key, "offset") == 0)
        from->offset = entry.value;
    if (strcmp(entry.key, "length") == 0)
        from->length = entry.value;
}

static void read_fields(wf_onnx_reader *reader, wf_wire message, wf_onnx_tensor *tensor,
                        source *from) {
    wf_wire_reader *wire = &reader->wire;
    uint64_t size;
    for (wf_field field; wf_wire_next(wire, &message, &field);) {
        while (field.number == TENSOR_DIMS &&
               wf_wire_next_number(wire, &field, WF_WIRE_VARINT, &size))
            tensor->stored.shape = wf_shape_append(tensor->stored.shape, (int64_t)size);
        if (field.number == TENSOR_DATA_TYPE)
            tensor->type = wf_onnx_type_of(wf_wire_integer(wire, &field));
        if (field.number == TENSOR_NAME)
            tensor->stored.name = wf_wire_text(wire, &field);
        if (field.number == TENSOR_RAW_DATA)
            from->raw = wf_wire_bytes(wire, &field);
        if (field.number == TENSOR_EXTERNAL_DATA)
            note_entry(from, wf_onnx_read_entry(reader, wf_wire_bytes(wire, &field)));
    }
}

static void find_data(wf_onnx_reader *reader, wf_wire message, wf_onnx_tensor *tensor,
                      const source *from) {
    weft_stored_tensor *stored = &tensor->stored;
    uint64_t size = wf_onnx_size(tensor->type, weft_shape_count(stored->shape));
    wf_wire data = from->raw;
    if (from->location)
        data = find_external(reader, from, stored->name, size);
    else if (data.size == 0 && tensor->type->kind != WF_STORED_OPAQUE)
        data = find_numbers(&reader->wire, message, tensor->type, size);
    stored->data = data.next;
    stored->size = data.size;
    if (data.size != size && tensor->type->kind != WF_STORED_OPAQUE)
        wf_wire_fail(&reader->wire, WEFT_ERROR_FORMAT,
                     "tensor \"%s\" is %s %s, which takes %" PRIu64 " bytes, but it has %zu",
                     stored->name, stored->dtype, wf_shape_text(&stored->shape).text, size,
                     data.size);
}

wf_onnx_tensor *wf_onnx_read_tensor(wf_onnx_reader *reader, wf_wire message) {
    weft_onnx *onnx = reader->onnx;
    wf_onnx_tensor tensor = {.stored.name = "", .slot = WF_NO_SLOT};
    source from = {0};
    read_fields(reader, message, &tensor, &from);
    if (!tensor.type) {
        wf_wire_fail(&reader->wire, WEFT_ERROR_FORMAT, "tensor \"%s\" has no known type",
                     tensor.stored.name);
    } else if (weft_shape_count(tensor.stored.shape) < 0) {
        wf_wire_fail(&reader->wire, WEFT_ERROR_LIMIT,
                     "tensor \"%s\" has the shape %s, which is negative or past the limit of %d "
                     "axes and 2^31 - 1 elements",
                     tensor.stored.name, wf_shape_text(&tensor.stored.shape).text, WEFT_MAX_RANK);
    } else {
        tensor.stored.dtype = tensor.type->name;
        find_data(reader, message, &tensor, &from);
    }
    wf_onnx_tensor *kept = wf_arena_copy(&onnx->arena, &tensor, sizeof tensor);
    return wf_wire_is_good(&reader->wire) && WF_PUSH(&onnx->arena, &onnx->all_tensors, kept) ? kept
                                                                                             : NULL;
}
