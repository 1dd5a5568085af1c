/* The values and the tensors of a GGUF file. */
#include "formats/gguf.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/size.h"
#include "base/text.h"
#include "formats/stored.h"
#include "storage/floats.h"

/* Those that have the name of a storage type can be loaded. The others can only be listed. */
static const wf_gguf_type types[] = {
    {"F32", 0, 1, 4},         {"F16", 1, 1, 2},         {"BF16", 30, 1, 2},
    {"Q8_0", 8, 32, 34},      {"Q4_0", 2, 32, 18},      {"Q4_1", 3, 32, 20},
    {"Q5_0", 6, 32, 22},      {"Q5_1", 7, 32, 24},      {"Q2_K", 10, 256, 84},
    {"Q3_K", 11, 256, 110},   {"Q4_K", 12, 256, 144},   {"Q5_K", 13, 256, 176},
    {"Q6_K", 14, 256, 210},   {"IQ4_NL", 20, 32, 18},   {"IQ4_XS", 23, 256, 136},
    {"MXFP4", 39, 32, 17},    {"IQ2_XXS", 16, 256, 66}, {"IQ2_XS", 17, 256, 74},
    {"IQ3_XXS", 18, 256, 98}, {"IQ1_S", 19, 256, 50},   {"IQ3_S", 21, 256, 110},
    {"IQ2_S", 22, 256, 82},   {"I8", 24, 1, 1},         {"I16", 25, 1, 2},
    {"I32", 26, 1, 4},        {"I64", 27, 1, 8},        {"F64", 28, 1, 8},
    {"IQ1_M", 29, 256, 56},   {"TQ1_0", 34, 256, 54},   {"TQ2_0", 35, 256, 66},
    {"NVFP4", 40, 64, 36},    {"Q1_0", 41, 128, 18},
};

const wf_gguf_type *wf_gguf_type_numbered(uint64_t number) {
    for (size_t i = 0; i < WF_COUNT(types); i++)
        if (types[i].number == number)
            return &types[i];
    return NULL;
}

const wf_gguf_type *wf_gguf_type_of(weft_storage_type storage) {
    for (size_t i = 0; i < WF_COUNT(types); i++)
        if (wf_ascii_same(types[i].name, weft_storage_name(storage)))
            return &types[i];
    return NULL;
}

/* ---- Looking things up ---- */

const wf_gguf_value *wf_gguf_find(const weft_gguf *file, const char *key) {
    int place = wf_table_get(&file->value_places, key, strlen(key));
    return place == WF_NOWHERE ? NULL : &file->values.items[place];
}

const weft_stored_tensor *wf_gguf_tensor(const weft_gguf *file, const char *name) {
    int place = wf_table_get(&file->tensor_places, name, strlen(name));
    return place == WF_NOWHERE ? NULL : &file->tensors.items[place];
}

size_t wf_gguf_item_size(wf_gguf_kind kind) {
    static const size_t sizes[WF_GGUF_KINDS] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
    return sizes[kind];
}

/* So that 1e-5 is not 9.99999974738e-06 in a config. */
static double shortest_decimal(float value) {
    if (!isnormal(value))
        return value;
    int first_place = (int)floor(log10(fabs((double)value)));
    for (int place = first_place; place > first_place - FLT_DECIMAL_DIG; place--) {
        double power = pow(10, place < 0 ? -place : place);
        double decimal = place < 0 ? round(value * power) / power : round(value / power) * power;
        if (fabs(decimal) <= FLT_MAX && (float)decimal == value)
            return decimal;
    }
    return value;
}

double wf_gguf_item(const wf_gguf_value *value, size_t index) {
    if (!value || value->kind == WF_GGUF_STRING || index >= value->count)
        return NAN;
    size_t size = wf_gguf_item_size(value->kind);
    uint64_t bits = wf_load_little(value->data + index * size, size);
    uint64_t sign = UINT64_C(1) << (size * CHAR_BIT - 1);
    double number;
    switch (value->kind) {
    case WF_GGUF_F32:
        number = wf_bits_float((uint32_t)bits);
        return value->is_list ? number : shortest_decimal((float)number);
    case WF_GGUF_F64:
        memcpy(&number, &bits, sizeof number);
        return number;
    case WF_GGUF_I8:
    case WF_GGUF_I16:
    case WF_GGUF_I32:
    case WF_GGUF_I64:
        return bits & sign ? -(double)((~bits & (sign - 1)) + 1) : (double)bits;
    default:
        return (double)bits;
    }
}

double wf_gguf_number(const wf_gguf_value *value, double otherwise) {
    if (!value)
        return otherwise;
    return value->is_list ? NAN : wf_gguf_item(value, 0);
}

wf_gguf_string wf_gguf_next_string(const char **place) {
    wf_gguf_string string = {*place + WF_GGUF_LONG, (size_t)wf_load_little(*place, WF_GGUF_LONG)};
    *place = string.text + string.size;
    return string;
}

wf_gguf_string wf_gguf_text(const wf_gguf_value *value) {
    if (!value || value->kind != WF_GGUF_STRING || value->is_list)
        return (wf_gguf_string){"", 0};
    return wf_gguf_next_string(&(const char *){value->data});
}

bool wf_gguf_string_is(wf_gguf_string string, const char *text) {
    return string.size == strlen(text) && memcmp(string.text, text, string.size) == 0;
}

/* ---- Putting a file together ---- */

void wf_gguf_add(weft_gguf *file, wf_gguf_value value) {
    if (WF_PUSH(&file->arena, &file->values, value))
        wf_table_set(&file->arena, &file->value_places, value.key, strlen(value.key),
                     file->values.count - 1);
}

void wf_gguf_add_tensor(weft_gguf *file, weft_stored_tensor tensor) {
    if (WF_PUSH(&file->arena, &file->tensors, tensor))
        wf_table_set(&file->arena, &file->tensor_places, tensor.name, strlen(tensor.name),
                     file->tensors.count - 1);
}

void wf_gguf_append_number(wf_text *items, wf_gguf_kind kind, double number) {
    char bytes[WF_GGUF_LONG];
    uint64_t bits = kind == WF_GGUF_F32 ? wf_float_bits((float)number) : (uint64_t)(int64_t)number;
    wf_store_little(bytes, sizeof bytes, bits);
    wf_text_append(items, bytes, wf_gguf_item_size(kind));
}

void wf_gguf_append_string(wf_text *items, const char *text, size_t size) {
    wf_gguf_append_number(items, WF_GGUF_U64, (double)size);
    wf_text_append(items, text, size);
}

static void add_items(weft_gguf *file, wf_gguf_value value, wf_text *items) {
    value.data = wf_arena_copy(&file->arena, wf_text_string(items), items->length + 1);
    value.size = items->length;
    file->arena.failed |= items->failed;
    wf_text_free(items);
    if (!file->arena.failed)
        wf_gguf_add(file, value);
}

void wf_gguf_add_list(weft_gguf *file, const char *key, wf_gguf_kind kind, size_t count,
                      wf_text *items) {
    add_items(file, (wf_gguf_value){key, kind, true, count}, items);
}

void wf_gguf_add_number(weft_gguf *file, const char *key, wf_gguf_kind kind, double number) {
    wf_text item = {0};
    wf_gguf_append_number(&item, kind, number);
    add_items(file, (wf_gguf_value){key, kind, false, 1}, &item);
}

void wf_gguf_add_text(weft_gguf *file, const char *key, const char *text) {
    wf_text item = {0};
    wf_gguf_append_string(&item, text, strlen(text));
    add_items(file, (wf_gguf_value){key, WF_GGUF_STRING, false, 1}, &item);
}

/* ---- Writing ---- */

static size_t padding_after(uint64_t size) {
    return (size_t)(-size % WF_GGUF_ALIGNMENT);
}

static uint32_t number_of(const char *dtype) {
    const wf_gguf_type *type = types;
    while (strcmp(type->name, dtype) != 0)
        type++;
    return type->number;
}

static void write_header(const weft_gguf *file, wf_text *text) {
    wf_text_append(text, WF_GGUF_MAGIC, strlen(WF_GGUF_MAGIC));
    wf_gguf_append_number(text, WF_GGUF_U32, WF_GGUF_VERSION);
    wf_gguf_append_number(text, WF_GGUF_U64, file->tensors.count);
    wf_gguf_append_number(text, WF_GGUF_U64, file->values.count);
    for (int i = 0; i < file->values.count; i++) {
        const wf_gguf_value *value = &file->values.items[i];
        wf_gguf_append_string(text, value->key, strlen(value->key));
        if (value->is_list)
            wf_gguf_append_number(text, WF_GGUF_U32, WF_GGUF_LIST);
        wf_gguf_append_number(text, WF_GGUF_U32, value->kind);
        if (value->is_list)
            wf_gguf_append_number(text, WF_GGUF_U64, (double)value->count);
        wf_text_append(text, value->data, value->size);
    }
    uint64_t offset = 0;
    for (int i = 0; i < file->tensors.count; i++) {
        const weft_stored_tensor *tensor = &file->tensors.items[i];
        wf_gguf_append_string(text, tensor->name, strlen(tensor->name));
        wf_gguf_append_number(text, WF_GGUF_U32, tensor->shape.rank);
        for (int axis = tensor->shape.rank - 1; axis >= 0; axis--)
            wf_gguf_append_number(text, WF_GGUF_U64, (double)tensor->shape.dims[axis]);
        wf_gguf_append_number(text, WF_GGUF_U32, number_of(tensor->dtype));
        wf_gguf_append_number(text, WF_GGUF_U64, (double)offset);
        offset += tensor->size + padding_after(tensor->size);
    }
}

static weft_status pad(uint64_t size, weft_writer writer) {
    static const char zeros[WF_GGUF_ALIGNMENT];
    size_t padding = padding_after(size);
    return padding > 0 ? writer.write(zeros, padding, writer.user) : WEFT_OK;
}

weft_status wf_gguf_write(const weft_gguf *file, wf_tensor_producer produce, void *user,
                          weft_writer writer) {
    wf_text header = {0};
    write_header(file, &header);
    size_t size = header.length;
    weft_status status = header.failed || file->arena.failed
                             ? wf_fail_memory()
                             : writer.write(header.data, size, writer.user);
    wf_text_free(&header);
    WF_TRY(status);
    WF_TRY(pad(size, writer));
    for (int i = 0; i < file->tensors.count; i++) {
        const weft_stored_tensor *tensor = &file->tensors.items[i];
        WF_TRY(tensor->data ? writer.write(tensor->data, tensor->size, writer.user)
                            : produce(i, writer, user));
        WF_TRY(pad(tensor->size, writer));
    }
    return WEFT_OK;
}
