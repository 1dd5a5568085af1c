/* Opening a GGUF file. No count or size in it is believed before its bytes have been seen. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/utf8.h"
#include "formats/gguf.h"
#include "formats/stored.h"

enum {
    OLDEST_VERSION = 2,
    MOST_ENTRIES = 1 << 16, /* of values, and of tensors */
    MOST_NAME_BYTES = 1 << 16,
    MOST_AXES = 4,
    MOST_ALIGNMENT = 1 << 24,
    LISTED_ITEMS = 4
};

typedef struct reader {
    weft_gguf *file;
    const char *at;
    size_t left;
    WF_LIST(uint64_t) offsets; /* of the tensors, from the start of the data */
} reader;

/* Passes over `count` items of `size` bytes. */
static weft_status skip(reader *self, uint64_t count, size_t size) {
    if (count > self->left / size)
        return wf_fail(WEFT_ERROR_FORMAT,
                       "the file is cut short or damaged: its header goes on past its %zu bytes",
                       self->file->bytes.size);
    self->at += count * size;
    self->left -= (size_t)count * size;
    return WEFT_OK;
}

static weft_status read_number(reader *self, size_t size, uint64_t *number) {
    WF_TRY(skip(self, 1, size));
    *number = wf_load_little(self->at - size, size);
    return WEFT_OK;
}

static weft_status read_string(reader *self, wf_gguf_string *string) {
    uint64_t size;
    WF_TRY(read_number(self, WF_GGUF_LONG, &size));
    *string = (wf_gguf_string){self->at, (size_t)size};
    return skip(self, size, 1);
}

static weft_status read_name(reader *self, const char **name) {
    wf_gguf_string string;
    WF_TRY(read_string(self, &string));
    if (string.size == 0 || string.size >= MOST_NAME_BYTES ||
        memchr(string.text, '\0', string.size) || !wf_utf8_is_valid(string.text, string.size))
        return wf_fail(WEFT_ERROR_FORMAT, "the file is damaged: a name in its header is no text");
    *name = wf_format(&self->file->arena, "%.*s", (int)string.size, string.text);
    return self->file->arena.failed ? wf_fail_memory() : WEFT_OK;
}

/* ---- The header ---- */

static weft_status read_value(reader *self) {
    wf_gguf_value value;
    uint64_t kind, count = 1;
    WF_TRY(read_name(self, &value.key));
    WF_TRY(read_number(self, WF_GGUF_WORD, &kind));
    value.is_list = kind == WF_GGUF_LIST;
    if (value.is_list) {
        WF_TRY(read_number(self, WF_GGUF_WORD, &kind));
        WF_TRY(read_number(self, WF_GGUF_LONG, &count));
    }
    if (kind >= WF_GGUF_KINDS || kind == WF_GGUF_LIST)
        return wf_fail(WEFT_ERROR_FORMAT, "\"%s\" is no number or string, nor a list of them",
                       value.key);
    if (wf_gguf_find(self->file, value.key))
        return wf_fail(WEFT_ERROR_FORMAT, "the metadata has \"%s\" twice", value.key);
    value.kind = (wf_gguf_kind)kind;
    value.data = self->at;
    for (uint64_t i = 0; kind == WF_GGUF_STRING && i < count; i++)
        WF_TRY(read_string(self, &(wf_gguf_string){0}));
    if (kind != WF_GGUF_STRING)
        WF_TRY(skip(self, count, wf_gguf_item_size(value.kind)));
    value.count = (size_t)count;
    value.size = (size_t)(self->at - value.data);
    wf_gguf_add(self->file, value);
    return WEFT_OK;
}

static weft_status fail_cut(const reader *self, const char *tensor) {
    return wf_fail(WEFT_ERROR_FORMAT,
                   "the file is cut short or damaged: tensor \"%s\" goes on past its %zu bytes",
                   tensor, self->file->bytes.size);
}

static weft_status measure(const reader *self, const wf_gguf_type *type,
                           weft_stored_tensor *tensor) {
    const weft_shape *shape = &tensor->shape;
    int last = shape->rank - 1;
    if ((last < 0 ? 1 : shape->dims[last]) % type->block_values != 0)
        return wf_fail(WEFT_ERROR_FORMAT, "the rows of tensor \"%s\" are not whole %s blocks",
                       tensor->name, type->name);
    tensor->dtype = type->name;
    tensor->size = (size_t)type->block_bytes;
    for (int axis = 0; axis <= last; axis++) {
        uint64_t length = (uint64_t)(shape->dims[axis] / (axis == last ? type->block_values : 1));
        if (length > self->left || !wf_size_mul(tensor->size, (size_t)length, &tensor->size))
            return fail_cut(self, tensor->name);
    }
    return WEFT_OK;
}

static weft_status read_tensor(reader *self) {
    weft_stored_tensor tensor = {0};
    uint64_t rank, number, offset;
    WF_TRY(read_name(self, &tensor.name));
    WF_TRY(read_number(self, WF_GGUF_WORD, &rank));
    if (rank > MOST_AXES)
        return wf_fail(WEFT_ERROR_FORMAT, "tensor \"%s\" has %" PRIu64 " axes; the limit is %d",
                       tensor.name, rank, MOST_AXES);
    tensor.shape.rank = (int)rank;
    while (rank-- > 0) {
        WF_TRY(read_number(self, WF_GGUF_LONG, &number));
        if (number > INT64_MAX)
            return fail_cut(self, tensor.name);
        tensor.shape.dims[rank] = (int64_t)number;
    }
    WF_TRY(read_number(self, WF_GGUF_WORD, &number));
    WF_TRY(read_number(self, WF_GGUF_LONG, &offset));
    const wf_gguf_type *type = wf_gguf_type_numbered(number);
    if (!type)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "tensor \"%s\" has the unknown type %" PRIu64,
                       tensor.name, number);
    if (wf_gguf_tensor(self->file, tensor.name))
        return wf_fail(WEFT_ERROR_FORMAT, "two tensors are named \"%s\"", tensor.name);
    WF_TRY(measure(self, type, &tensor));
    wf_gguf_add_tensor(self->file, tensor);
    return WF_PUSH(&self->file->arena, &self->offsets, offset) ? WEFT_OK : wf_fail_memory();
}

static weft_status read_header(reader *self) {
    size_t magic = strlen(WF_GGUF_MAGIC);
    if (self->left < magic || memcmp(self->at, WF_GGUF_MAGIC, magic) != 0)
        return wf_fail(WEFT_ERROR_FORMAT, "not a GGUF file: it does not start with \"GGUF\"");
    uint64_t version, tensors, values;
    WF_TRY(skip(self, magic, 1));
    WF_TRY(read_number(self, WF_GGUF_WORD, &version));
    if (version > UINT16_MAX && version % (UINT16_MAX + 1) == 0)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "the file is for big-endian machines");
    if (version < OLDEST_VERSION || version > WF_GGUF_VERSION)
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "the file has GGUF version %" PRIu64 ", and Weft reads %d and %d", version,
                       OLDEST_VERSION, WF_GGUF_VERSION);
    WF_TRY(read_number(self, WF_GGUF_LONG, &tensors));
    WF_TRY(read_number(self, WF_GGUF_LONG, &values));
    if (tensors > MOST_ENTRIES || values > MOST_ENTRIES)
        return wf_fail(WEFT_ERROR_LIMIT,
                       "the file claims %" PRIu64 " tensors and %" PRIu64
                       " values; the limit is %d of each",
                       tensors, values, MOST_ENTRIES);
    while (values-- > 0)
        WF_TRY(read_value(self));
    while (tensors-- > 0)
        WF_TRY(read_tensor(self));
    return self->file->arena.failed ? wf_fail_memory() : WEFT_OK;
}

/* ---- The data ---- */

/* As llama.cpp does, it takes only tensors that follow each other in the header's order. */
static weft_status place_tensors(reader *self) {
    weft_gguf *file = self->file;
    double given = wf_gguf_number(wf_gguf_find(file, "general.alignment"), WF_GGUF_ALIGNMENT);
    if (!(given >= 1 && given <= MOST_ALIGNMENT) || given != exp2(ilogb(given)))
        return wf_fail(WEFT_ERROR_FORMAT, "\"general.alignment\" is not a power of two");
    const int64_t alignment = (int64_t)given, size = (int64_t)file->bytes.size;
    const int64_t start = wf_round_up(size - (int64_t)self->left, alignment);
    int64_t next = start;
    for (int i = 0; i < self->offsets.count; i++) {
        weft_stored_tensor *tensor = &file->tensors.items[i];
        if (self->offsets.items[i] != (uint64_t)(next - start))
            return wf_fail(WEFT_ERROR_FORMAT, "tensor \"%s\" overlaps another or follows a gap",
                           tensor->name);
        if (next > size || tensor->size > (uint64_t)(size - next))
            return fail_cut(self, tensor->name);
        tensor->data = (const char *)file->bytes.data + next;
        next = wf_round_up(next + (int64_t)tensor->size, alignment);
    }
    return WEFT_OK;
}

/* ---- The listing ---- */

static void describe_item(const wf_gguf_value *value, size_t index, const char **place,
                          wf_text *text) {
    if (value->kind == WF_GGUF_BOOL) {
        wf_text_printf(text, "%s", wf_gguf_item(value, index) != 0 ? "true" : "false");
    } else if (value->kind != WF_GGUF_STRING) {
        wf_text_json_number(text, wf_gguf_item(value, index));
    } else {
        wf_gguf_string string = wf_gguf_next_string(place);
        if (!wf_utf8_is_valid(string.text, string.size))
            wf_text_printf(text, "(%zu bytes)", string.size);
        else if (value->is_list)
            wf_text_json_string(text, string.text, string.size);
        else
            wf_text_append(text, string.text, string.size);
    }
}

static const char *describe(const wf_gguf_value *value, wf_arena *arena) {
    wf_text text = {0};
    const char *place = value->data;
    wf_text_printf(&text, "%s", value->is_list ? "[" : "");
    for (size_t i = 0; i < value->count && i < LISTED_ITEMS; i++) {
        wf_text_printf(&text, "%s", i > 0 ? ", " : "");
        describe_item(value, i, &place, &text);
    }
    if (value->count > LISTED_ITEMS)
        wf_text_printf(&text, " and %zu more", value->count - LISTED_ITEMS);
    wf_text_printf(&text, "%s", value->is_list ? "]" : "");
    const char *kept = wf_arena_copy(arena, wf_text_string(&text), text.length + 1);
    arena->failed |= text.failed;
    wf_text_free(&text);
    return kept;
}

static weft_status make_listing(weft_gguf *file) {
    weft_metadata *metadata = WF_NEW(&file->arena, weft_metadata, file->values.count + 1);
    for (int i = 0; i < file->values.count && metadata; i++) {
        const wf_gguf_value *value = &file->values.items[i];
        metadata[i] = (weft_metadata){value->key, describe(value, &file->arena)};
    }
    file->listing = (weft_safetensors_contents){file->tensors.items, file->tensors.count, metadata,
                                                file->values.count};
    return file->arena.failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status read_file(weft_gguf *file) {
    reader self = {file, file->bytes.data, file->bytes.size};
    if (!self.at && self.left > 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "weft_gguf_open: bytes.data is NULL");
    WF_TRY(read_header(&self));
    WF_TRY(place_tensors(&self));
    return make_listing(file);
}

weft_status weft_gguf_open(weft_bytes bytes, weft_gguf **file) {
    weft_gguf *opened = file ? calloc(1, sizeof *opened) : NULL;
    if (!opened)
        wf_release_bytes(&bytes);
    WF_REQUIRE(file);
    *file = NULL;
    if (!opened)
        return wf_fail_memory();
    opened->bytes = bytes;
    weft_status status = read_file(opened);
    if (status == WEFT_OK)
        *file = opened;
    else
        weft_gguf_close(opened);
    return status;
}

void weft_gguf_close(weft_gguf *file) {
    if (!file)
        return;
    wf_release_bytes(&file->bytes);
    wf_arena_free(&file->arena);
    free(file);
}

const weft_safetensors_contents *weft_gguf_list(const weft_gguf *file) {
    return file ? &file->listing : NULL;
}
