/* A safetensors file is the length of its header in 8 bytes, that header in JSON, and the data. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "formats/json.h"
#include "formats/stored.h"

#define METADATA_KEY "__metadata__"

enum {
    LENGTH_BYTES = 8,
    DATA_ALIGNMENT = 8,
    MOST_HEADER_BYTES = 100 * 1000 * 1000 /* the format's own limit */
};

struct weft_safetensors {
    wf_arena arena;
    weft_bytes bytes;
    weft_safetensors_contents contents;
};

static int by_name(const void *first, const void *second) {
    const weft_stored_tensor *a = first, *b = second;
    return strcmp(a->name, b->name);
}

static int by_place(const void *first, const void *second) {
    const weft_stored_tensor *a = first, *b = second;
    if (a->data != b->data)
        return (const char *)a->data < (const char *)b->data ? -1 : 1;
    return (a->size > b->size) - (a->size < b->size);
}

static weft_status sort_by_name(weft_stored_tensor *tensors, int count, weft_status failure) {
    qsort(tensors, (size_t)count, sizeof *tensors, by_name);
    for (int i = 1; i < count; i++)
        if (by_name(&tensors[i - 1], &tensors[i]) == 0)
            return wf_fail(failure, "two tensors are named \"%s\"", tensors[i].name);
    return WEFT_OK;
}

static weft_status check_header_size(uint64_t size) {
    if (size <= MOST_HEADER_BYTES)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_LIMIT, "the header has %" PRIu64 " bytes; the limit is %d", size,
                   MOST_HEADER_BYTES);
}

/* ---- Reading ---- */

/* A string with no NUL in it. */
static bool is_text(const wf_json *value) {
    return wf_json_is(value, WEFT_JSON_STRING) && strlen(value->string) == value->size;
}

static weft_status read_tensor(const wf_json *entry, const char *data, size_t size,
                               weft_stored_tensor *tensor) {
    const wf_json *dtype = wf_json_member(entry, "dtype");
    const wf_json *shape = wf_json_member(entry, "shape");
    const wf_json *offsets = wf_json_member(entry, "data_offsets");
    int64_t start, end;
    if (!is_text(dtype) || !wf_json_is(shape, WEFT_JSON_ARRAY) ||
        !wf_json_is(offsets, WEFT_JSON_ARRAY) || offsets->size != 2 ||
        !wf_json_count(&offsets->items[0], &start) || !wf_json_count(&offsets->items[1], &end) ||
        start > end)
        return wf_fail(WEFT_ERROR_FORMAT, "tensor \"%s\" lacks a valid dtype, shape or offsets",
                       entry->key);
    if ((uint64_t)end > size)
        return wf_fail(WEFT_ERROR_FORMAT,
                       "the file is cut short: tensor \"%s\" ends at byte %" PRId64 " of %zu",
                       entry->key, end, size);
    if (shape->size > WEFT_MAX_RANK)
        return wf_fail(WEFT_ERROR_LIMIT, "tensor \"%s\" has %zu axes; the limit is %d", entry->key,
                       shape->size, WEFT_MAX_RANK);
    *tensor = (weft_stored_tensor){
        entry->key, dtype->string, {(int)shape->size}, data + start, (size_t)(end - start)};
    for (size_t axis = 0; axis < shape->size; axis++)
        if (!wf_json_count(&shape->items[axis], &tensor->shape.dims[axis]))
            return wf_fail(WEFT_ERROR_FORMAT, "tensor \"%s\" has a bad shape", entry->key);
    return wf_check_stored(tensor, WEFT_ERROR_FORMAT);
}

static weft_status read_metadata(weft_safetensors *file, const wf_json *object) {
    if (!object || object->kind == WEFT_JSON_NULL)
        return WEFT_OK;
    if (object->kind != WEFT_JSON_OBJECT)
        return wf_fail(WEFT_ERROR_FORMAT, "the metadata is not an object");
    weft_metadata *metadata = WF_NEW(&file->arena, weft_metadata, object->size);
    if (!metadata)
        return wf_fail_memory();
    for (size_t i = 0; i < object->size; i++) {
        const wf_json *item = &object->items[i];
        if (item->kind != WEFT_JSON_STRING)
            return wf_fail(WEFT_ERROR_FORMAT, "the metadata \"%s\" is not a string", item->key);
        metadata[i] = (weft_metadata){item->key, item->string};
    }
    file->contents.metadata = metadata;
    file->contents.metadata_count = (int)object->size;
    return WEFT_OK;
}

static weft_status check_cover(weft_stored_tensor *tensors, int count, const char *data,
                               size_t size) {
    qsort(tensors, (size_t)count, sizeof *tensors, by_place);
    size_t covered = 0;
    for (int i = 0; i < count; i++) {
        if (tensors[i].data != data + covered)
            return wf_fail(WEFT_ERROR_FORMAT, "tensor \"%s\" overlaps another or follows a gap",
                           tensors[i].name);
        covered += tensors[i].size;
    }
    if (covered != size)
        return wf_fail(WEFT_ERROR_FORMAT, "%zu bytes follow the last tensor", size - covered);
    return WEFT_OK;
}

static weft_status read_file(const weft_host *host, weft_safetensors *file) {
    const char *bytes = file->bytes.data;
    if (!bytes && file->bytes.size > 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "weft_safetensors_open: bytes.data is NULL");
    bool has_header = file->bytes.size > LENGTH_BYTES && bytes[LENGTH_BYTES] == '{';
    if (!has_header && wf_is_zip(file->bytes))
        return wf_fail(WEFT_ERROR_FORMAT, "not a safetensors file, but a zip archive such as "
                                          "torch.save writes; use safetensors.torch.save_file");
    if (!has_header)
        return wf_fail(WEFT_ERROR_FORMAT, "not a safetensors file: it has no header");
    uint64_t length = wf_load_little(bytes, LENGTH_BYTES);
    if (length > file->bytes.size - LENGTH_BYTES)
        return wf_fail(
            WEFT_ERROR_FORMAT,
            "the file is cut short or damaged: it has %zu bytes and a header of %" PRIu64,
            file->bytes.size, length);
    WF_TRY(check_header_size(length));
    const wf_json *header;
    weft_status status =
        wf_json_parse(host, bytes + LENGTH_BYTES, (size_t)length, &file->arena, &header);
    if (status != WEFT_OK)
        return wf_fail(status, "cannot read the header: %s", weft_last_error());
    const wf_json *metadata = wf_json_member(header, METADATA_KEY);
    WF_TRY(read_metadata(file, metadata));

    const char *data = bytes + LENGTH_BYTES + length;
    size_t size = file->bytes.size - LENGTH_BYTES - (size_t)length;
    weft_stored_tensor *tensors = WF_NEW(&file->arena, weft_stored_tensor, header->size);
    if (!tensors)
        return wf_fail_memory();
    int count = 0;
    for (size_t i = 0; i < header->size; i++)
        if (&header->items[i] != metadata)
            WF_TRY(read_tensor(&header->items[i], data, size, &tensors[count++]));
    file->contents.tensors = tensors;
    file->contents.tensor_count = count;
    WF_TRY(check_cover(tensors, count, data, size));
    return sort_by_name(tensors, count, WEFT_ERROR_FORMAT);
}

weft_status weft_safetensors_open(const weft_host *host, weft_bytes bytes,
                                  weft_safetensors **file) {
    weft_safetensors *opened = file ? calloc(1, sizeof *opened) : NULL;
    if (!opened)
        wf_release_bytes(&bytes);
    WF_REQUIRE(file);
    *file = NULL;
    if (!opened)
        return wf_fail_memory();
    opened->bytes = bytes;
    weft_status status = read_file(host, opened);
    if (status == WEFT_OK)
        *file = opened;
    else
        weft_safetensors_close(opened);
    return status;
}

void weft_safetensors_close(weft_safetensors *file) {
    if (!file)
        return;
    wf_release_bytes(&file->bytes);
    wf_arena_free(&file->arena);
    free(file);
}

const weft_safetensors_contents *weft_safetensors_list(const weft_safetensors *file) {
    return file ? &file->contents : NULL;
}

const weft_stored_tensor *weft_safetensors_find(const weft_safetensors *file, const char *name) {
    if (!file || !name)
        return NULL;
    weft_stored_tensor wanted = {.name = name};
    return bsearch(&wanted, file->contents.tensors, (size_t)file->contents.tensor_count,
                   sizeof wanted, by_name);
}

const char *weft_safetensors_metadata(const weft_safetensors *file, const char *key) {
    for (int i = 0; file && key && i < file->contents.metadata_count; i++)
        if (strcmp(file->contents.metadata[i].key, key) == 0)
            return file->contents.metadata[i].value;
    return NULL;
}

/* ---- Writing ---- */

static weft_status check_contents(const weft_safetensors_contents *contents) {
    if (contents->tensor_count < 0 || (contents->tensor_count > 0 && !contents->tensors))
        return wf_fail(WEFT_ERROR_ARGUMENT, "tensors does not match tensor_count");
    if (contents->metadata_count < 0 || (contents->metadata_count > 0 && !contents->metadata))
        return wf_fail(WEFT_ERROR_ARGUMENT, "metadata does not match metadata_count");
    for (int i = 0; i < contents->metadata_count; i++) {
        const weft_metadata *item = &contents->metadata[i];
        if (!item->key || !item->value)
            return wf_fail(WEFT_ERROR_ARGUMENT, "metadata %d lacks its key or its value", i);
        for (int earlier = 0; earlier < i; earlier++)
            if (strcmp(contents->metadata[earlier].key, item->key) == 0)
                return wf_fail(WEFT_ERROR_ARGUMENT, "the metadata has \"%s\" twice", item->key);
    }
    for (int i = 0; i < contents->tensor_count; i++) {
        const weft_stored_tensor *tensor = &contents->tensors[i];
        if (!tensor->name || !tensor->dtype || (!tensor->data && tensor->size > 0))
            return wf_fail(WEFT_ERROR_ARGUMENT, "tensor %d lacks its name, type or data", i);
        if (strcmp(tensor->name, METADATA_KEY) == 0)
            return wf_fail(WEFT_ERROR_ARGUMENT, "a tensor cannot be named " METADATA_KEY);
        WF_TRY(wf_check_stored(tensor, WEFT_ERROR_ARGUMENT));
    }
    if (contents->tensor_count <= 0)
        return WEFT_OK;
    size_t size = (size_t)contents->tensor_count * sizeof *contents->tensors;
    weft_stored_tensor *sorted = malloc(size);
    if (!sorted)
        return wf_fail_memory();
    memcpy(sorted, contents->tensors, size);
    weft_status status = sort_by_name(sorted, contents->tensor_count, WEFT_ERROR_ARGUMENT);
    free(sorted);
    return status;
}

static void write_key(wf_text *text, const char *before, const char *key) {
    wf_text_printf(text, "%s", before);
    wf_text_json_string(text, key, strlen(key));
    wf_text_printf(text, ":");
}

static void write_header(wf_text *text, const weft_safetensors_contents *contents) {
    wf_text_printf(text, "{\"" METADATA_KEY "\":{");
    for (int i = 0; i < contents->metadata_count; i++) {
        const weft_metadata *item = &contents->metadata[i];
        write_key(text, i > 0 ? "," : "", item->key);
        wf_text_json_string(text, item->value, strlen(item->value));
    }
    wf_text_printf(text, "}");
    uint64_t offset = 0;
    for (int i = 0; i < contents->tensor_count; i++) {
        const weft_stored_tensor *tensor = &contents->tensors[i];
        write_key(text, ",", tensor->name);
        wf_text_printf(text, "{\"dtype\":\"%s\",\"shape\":[", tensor->dtype);
        for (int axis = 0; axis < tensor->shape.rank; axis++)
            wf_text_printf(text, "%s%" PRId64, axis > 0 ? "," : "", tensor->shape.dims[axis]);
        wf_text_printf(text, "],\"data_offsets\":[%" PRIu64 ",%" PRIu64 "]}", offset,
                       offset + tensor->size);
        offset += tensor->size;
    }
    wf_text_printf(text, "}");
    while (text->length % DATA_ALIGNMENT != 0 && !text->failed)
        wf_text_printf(text, " ");
}

/* What cannot be read back is not written. */
static weft_status check_header(const char *json, size_t size) {
    WF_TRY(check_header_size(size));
    if (!wf_utf8_is_valid(json, size))
        return wf_fail(WEFT_ERROR_ARGUMENT, "a tensor's name or the metadata is not UTF-8");
    return wf_json_check_values(json, size);
}

weft_status weft_safetensors_write(const weft_safetensors_contents *contents, weft_writer writer) {
    WF_REQUIRE(contents);
    WF_REQUIRE(writer.write);
    WF_TRY(check_contents(contents));
    wf_text text = {0};
    wf_text_append(&text, (char[LENGTH_BYTES]){0}, LENGTH_BYTES);
    write_header(&text, contents);
    size_t length = text.length - LENGTH_BYTES;
    weft_status status =
        text.failed ? wf_fail_memory() : check_header(text.data + LENGTH_BYTES, length);
    if (status != WEFT_OK) {
        wf_text_free(&text);
        return status;
    }
    wf_store_little(text.data, LENGTH_BYTES, length);
    WF_TRY(wf_json_deliver(&text, writer));
    for (int i = 0; i < contents->tensor_count; i++)
        if (contents->tensors[i].size > 0)
            WF_TRY(writer.write(contents->tensors[i].data, contents->tensors[i].size, writer.user));
    return WEFT_OK;
}
