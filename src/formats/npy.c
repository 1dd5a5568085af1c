/* A .npy file is a magic string, a version, the length of its header, that header as a Python
 * dictionary, and the elements. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "formats/json.h"
#include "formats/stored.h"

#define MAGIC "\x93NUMPY"

enum {
    MAGIC_BYTES = sizeof MAGIC - 1,
    LENGTH_AT = MAGIC_BYTES + 2, /* after the major and the minor version */
    LATEST_VERSION = 3,
    MOST_HEADER_BYTES = 10000, /* NumPy's own limit */
    DATA_ALIGNMENT = 64,
    MOST_WORD_BYTES = 32,
    DECIMAL = 10
};

struct weft_npy {
    weft_bytes bytes;
    weft_stored_tensor tensor;
    void *reordered; /* the elements, if the file does not have them in Weft's order */
};

/* Copies the elements from row-major and little-endian to `layout`, or back. */
static void reorder(const weft_stored_tensor *tensor, weft_npy_options layout, bool to_layout,
                    unsigned char *out) {
    const unsigned char *in = tensor->data;
    const weft_shape *shape = &tensor->shape;
    size_t width = wf_stored_type_named(tensor->dtype)->bits / CHAR_BIT;
    for (size_t plain = 0; plain < tensor->size / width; plain++) {
        size_t laid = layout.fortran_order ? 0 : plain;
        size_t rest = plain;
        for (int axis = shape->rank - 1; axis >= 0 && layout.fortran_order; axis--) {
            size_t size = (size_t)shape->dims[axis];
            laid = laid * size + rest % size;
            rest /= size;
        }
        const unsigned char *from = in + (to_layout ? plain : laid) * width;
        unsigned char *to = out + (to_layout ? laid : plain) * width;
        for (size_t i = 0; i < width; i++)
            to[i] = from[layout.big_endian ? width - 1 - i : i];
    }
}

/* ---- The header. Each function takes its part from the text, and tells whether it was there. */

typedef struct header {
    char descr[MOST_WORD_BYTES];
    bool fortran_order, has_order, has_shape;
    weft_shape shape; /* its rank may be past the limit */
} header;

static bool take(const char **text, const char *token) {
    *text += strspn(*text, " \t\r\n");
    bool found = strncmp(*text, token, strlen(token)) == 0;
    *text += found ? strlen(token) : 0;
    return found;
}

static bool take_string(const char **text, char word[MOST_WORD_BYTES]) {
    if (!take(text, "'") && !take(text, "\""))
        return false;
    const char quote = (*text)[-1];
    const char *end = *text;
    while (*end >= ' ' && *end != quote)
        end++;
    if (*end != quote || end == *text || end - *text >= MOST_WORD_BYTES)
        return false;
    memcpy(word, *text, (size_t)(end - *text));
    word[end - *text] = '\0';
    *text = end + 1;
    return true;
}

static bool take_shape(const char **text, weft_shape *shape) {
    if (!take(text, "("))
        return false;
    for (shape->rank = 0; !take(text, ")"); shape->rank++) {
        char *end;
        if (**text < '0' || **text > '9')
            return false;
        long long size = strtoll(*text, &end, DECIMAL);
        if (shape->rank < WEFT_MAX_RANK)
            shape->dims[shape->rank] = size;
        *text = end;
        take(text, "L"); /* as Python 2 wrote a long */
        if (size == LLONG_MAX || (!take(text, ",") && **text != ')'))
            return false;
    }
    return true;
}

static bool take_entry(const char **text, header *found) {
    char key[MOST_WORD_BYTES];
    if (!take_string(text, key) || !take(text, ":"))
        return false;
    if (strcmp(key, "descr") == 0 && !found->descr[0])
        return take_string(text, found->descr);
    if (strcmp(key, "shape") == 0 && !found->has_shape) {
        found->has_shape = true;
        return take_shape(text, &found->shape);
    }
    if (strcmp(key, "fortran_order") != 0 || found->has_order)
        return false;
    found->has_order = true;
    found->fortran_order = take(text, "True");
    return found->fortran_order || take(text, "False");
}

static weft_status parse_header(const char *bytes, size_t size, header *found) {
    char copy[MOST_HEADER_BYTES + 1];
    memcpy(copy, bytes, size);
    copy[size] = '\0';
    const char *text = copy;
    bool good = take(&text, "{");
    while (good && !take(&text, "}"))
        good = take_entry(&text, found) && (take(&text, ",") || *text == '}');
    if (!good && !found->descr[0] && *text == '[')
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "the array has named fields; save each on its own");
    take(&text, "");
    if (!good || text != copy + size)
        return wf_fail(WEFT_ERROR_FORMAT, "the header is malformed at its byte %td", text - copy);
    if (!found->descr[0] || !found->has_order || !found->has_shape)
        return wf_fail(WEFT_ERROR_FORMAT, "the header lacks descr, fortran_order or shape");
    if (found->shape.rank > WEFT_MAX_RANK)
        return wf_fail(WEFT_ERROR_LIMIT, "the array has %d axes; the limit is %d",
                       found->shape.rank, WEFT_MAX_RANK);
    return WEFT_OK;
}

/* Such as "<f4": the byte order, the kind and the bytes. A single byte needs no order. */
static const wf_stored_type *type_of(const char *descr) {
    if (strlen(descr) != strlen("<f4") || descr[2] < '1')
        return NULL;
    size_t width = (size_t)(descr[2] - '0');
    bool has_order = descr[0] == '<' || descr[0] == '>' || (descr[0] == '|' && width == 1);
    return has_order ? wf_stored_type_of((wf_stored_kind)descr[1], width * CHAR_BIT) : NULL;
}

/* ---- Reading ---- */

static weft_status read_header(weft_bytes file, header *found, size_t *data_at) {
    const char *bytes = file.data;
    if (wf_is_zip(file))
        return wf_fail(WEFT_ERROR_FORMAT, "not a .npy file, but a zip archive such as a .npz");
    if (file.size < LENGTH_AT || memcmp(bytes, MAGIC, MAGIC_BYTES) != 0)
        return wf_fail(WEFT_ERROR_FORMAT, "not a .npy file: it does not start with \\x93NUMPY");
    int major = (unsigned char)bytes[MAGIC_BYTES];
    int minor = (unsigned char)bytes[MAGIC_BYTES + 1];
    if (major < 1 || major > LATEST_VERSION || minor != 0)
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "the file has .npy version %d.%d, and Weft reads 1.0 to %d.0", major, minor,
                       LATEST_VERSION);
    size_t start = LENGTH_AT + (major == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
    size_t length =
        file.size < start ? 0 : (size_t)wf_load_little(bytes + LENGTH_AT, start - LENGTH_AT);
    if (length > MOST_HEADER_BYTES)
        return wf_fail(WEFT_ERROR_LIMIT, "the header has %zu bytes; the limit is %d", length,
                       MOST_HEADER_BYTES);
    *data_at = start + length;
    if (*data_at > file.size)
        return wf_fail(WEFT_ERROR_FORMAT, "the file is cut short: it ends within its header");
    return parse_header(bytes + start, length, found);
}

static weft_status read_file(weft_npy *file) {
    header found = {0};
    size_t data_at = 0;
    WF_TRY(read_header(file->bytes, &found, &data_at));
    const wf_stored_type *type = type_of(found.descr);
    if (!type)
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "the array's type is \"%s\"; Weft reads bool, integers, and floats of 16 "
                       "to 64 bits",
                       found.descr);
    size_t size;
    size_t left = file->bytes.size - data_at;
    if (!wf_stored_size(type, &found.shape, &size))
        return wf_fail(WEFT_ERROR_LIMIT, "the array's shape is too large for any file");
    if (size != left)
        return wf_fail(WEFT_ERROR_FORMAT, "the file is %s: its array takes %zu bytes, not %zu",
                       size > left ? "cut short" : "too long", size, left);
    file->tensor = (weft_stored_tensor){"array", type->name, found.shape,
                                        (const char *)file->bytes.data + data_at, size};
    weft_npy_options layout = {found.fortran_order, found.descr[0] == '>'};
    if (size == 0 || !(layout.fortran_order || layout.big_endian))
        return WEFT_OK;
    file->reordered = malloc(size);
    if (!file->reordered)
        return wf_fail_memory();
    reorder(&file->tensor, layout, false, file->reordered);
    file->tensor.data = file->reordered;
    return WEFT_OK;
}

weft_status weft_npy_open(weft_bytes bytes, weft_npy **file) {
    weft_npy *opened = file ? calloc(1, sizeof *opened) : NULL;
    if (!opened)
        wf_release_bytes(&bytes);
    WF_REQUIRE(file);
    *file = NULL;
    if (!opened)
        return wf_fail_memory();
    opened->bytes = bytes;
    weft_status status = bytes.data || bytes.size == 0
                             ? read_file(opened)
                             : wf_fail(WEFT_ERROR_ARGUMENT, "weft_npy_open: bytes.data is NULL");
    if (status == WEFT_OK)
        *file = opened;
    else
        weft_npy_close(opened);
    return status;
}

void weft_npy_close(weft_npy *file) {
    if (!file)
        return;
    wf_release_bytes(&file->bytes);
    free(file->reordered);
    free(file);
}

const weft_stored_tensor *weft_npy_tensor(const weft_npy *file) {
    return file ? &file->tensor : NULL;
}

/* ---- Writing ---- */

static weft_status write_header(const wf_stored_type *type, const weft_shape *shape,
                                weft_npy_options layout, weft_writer writer) {
    const char start[] = MAGIC "\1\0\0"; /* version 1.0; with the NUL, room for the length */
    wf_text text = {0};
    wf_text_append(&text, start, sizeof start);
    const char *order = layout.big_endian ? ">" : "<";
    wf_text_printf(&text, "{'descr': '%s%c%zu', 'fortran_order': %s, 'shape': (",
                   type->bits == CHAR_BIT ? "|" : order, (char)type->kind, type->bits / CHAR_BIT,
                   layout.fortran_order ? "True" : "False");
    for (int axis = 0; axis < shape->rank; axis++)
        wf_text_printf(&text, "%s%" PRId64, axis > 0 ? ", " : "", shape->dims[axis]);
    wf_text_printf(&text, "%s), }", shape->rank == 1 ? "," : "");
    wf_text_printf(&text, "%*s", (int)(DATA_ALIGNMENT - text.length % DATA_ALIGNMENT), "\n");
    if (!text.failed)
        wf_store_little(text.data + LENGTH_AT, sizeof(uint16_t), text.length - sizeof start);
    return wf_json_deliver(&text, writer);
}

weft_status weft_npy_write(const weft_stored_tensor *tensor, const weft_npy_options *options,
                           weft_writer writer) {
    WF_REQUIRE(tensor);
    WF_REQUIRE(writer.write);
    WF_TRY(wf_check_stored(tensor, WEFT_ERROR_ARGUMENT));
    const wf_stored_type *type = wf_stored_type_named(tensor->dtype);
    if (wf_stored_type_of(type->kind, type->bits) != type)
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "a .npy file cannot hold the tensor's dtype, %s; convert it first",
                       type->name);
    const weft_npy_options layout = options ? *options : (weft_npy_options){0};
    unsigned char *reordered = NULL;
    if (tensor->size > 0 && (layout.fortran_order || layout.big_endian)) {
        reordered = malloc(tensor->size);
        if (!reordered)
            return wf_fail_memory();
        reorder(tensor, layout, true, reordered);
    }
    weft_status status = write_header(type, &tensor->shape, layout, writer);
    if (status == WEFT_OK && tensor->size > 0)
        status = writer.write(reordered ? reordered : tensor->data, tensor->size, writer.user);
    free(reordered);
    return status;
}
