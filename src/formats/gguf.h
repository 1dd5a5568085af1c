/* A GGUF file is a header of typed values under keys, a list of tensors, and their data. All
 * numbers are little-endian, and a string is its length in 8 bytes and then its bytes. */
#ifndef WF_FORMATS_GGUF_H
#define WF_FORMATS_GGUF_H

#include "base/table.h"
#include "base/text.h"
#include "weft/gguf.h"

#define WF_GGUF_MAGIC "GGUF"

enum {
    WF_GGUF_VERSION = 3,
    WF_GGUF_ALIGNMENT = 32, /* of the tensors' data, unless the file names another */
    WF_GGUF_WORD = 4,
    WF_GGUF_LONG = 8
};

/* These are the format's numbers. */
typedef enum wf_gguf_kind {
    WF_GGUF_U8,
    WF_GGUF_I8,
    WF_GGUF_U16,
    WF_GGUF_I16,
    WF_GGUF_U32,
    WF_GGUF_I32,
    WF_GGUF_F32,
    WF_GGUF_BOOL,
    WF_GGUF_STRING,
    WF_GGUF_LIST,
    WF_GGUF_U64,
    WF_GGUF_I64,
    WF_GGUF_F64,
    WF_GGUF_KINDS
} wf_gguf_kind;

typedef struct wf_gguf_value {
    const char *key;
    wf_gguf_kind kind; /* of its items */
    bool is_list;
    size_t count;     /* 1 unless it is a list */
    const char *data; /* the items, as the file has them */
    size_t size;
} wf_gguf_value;

/* A file that was read, or one that is being put together; a zeroed one is empty. After adding to
 * it, check its arena. */
struct weft_gguf {
    wf_arena arena;
    WF_LIST(wf_gguf_value) values;
    WF_LIST(weft_stored_tensor) tensors;
    wf_table value_places, tensor_places;
    weft_bytes bytes;
    weft_safetensors_contents listing;
};

typedef struct wf_gguf_string {
    const char *text; /* with no NUL after it */
    size_t size;
} wf_gguf_string;

/* The arguments of "%.*s" in a message. */
#define WF_GGUF_SHOWN(string) (int)((string).size < 64 ? (string).size : 64), (string).text

/* ---- Types of tensors ---- */

typedef struct wf_gguf_type {
    const char *name;
    uint32_t number;
    int block_values, block_bytes;
} wf_gguf_type;

/* Each gives NULL if GGUF has no such type. */
const wf_gguf_type *wf_gguf_type_numbered(uint64_t number);
const wf_gguf_type *wf_gguf_type_of(weft_storage_type storage);

/* ---- Looking things up. A value that is missing is NULL, and all of these take that. ---- */

const wf_gguf_value *wf_gguf_find(const weft_gguf *file, const char *key);
const weft_stored_tensor *wf_gguf_tensor(const weft_gguf *file, const char *name);

/* An item as a number; NaN if it is none. An f32 becomes the shortest decimal that rounds to it. */
double wf_gguf_item(const wf_gguf_value *value, size_t index);

/* The value if it is one number, NaN if it is anything else, and `otherwise` if it is missing. */
double wf_gguf_number(const wf_gguf_value *value, double otherwise);

/* The value if it is one string, and otherwise an empty one. */
wf_gguf_string wf_gguf_text(const wf_gguf_value *value);
bool wf_gguf_string_is(wf_gguf_string string, const char *text);

/* Takes a string from a list of them. `*place` starts as the list's `data`. */
wf_gguf_string wf_gguf_next_string(const char **place);

/* The bytes of one item; 0 for a string. */
size_t wf_gguf_item_size(wf_gguf_kind kind);

/* ---- Putting a file together. Keys and names are not copied, and values are. ---- */

void wf_gguf_add(weft_gguf *file, wf_gguf_value value);
void wf_gguf_add_number(weft_gguf *file, const char *key, wf_gguf_kind kind, double number);
void wf_gguf_add_text(weft_gguf *file, const char *key, const char *text);
void wf_gguf_add_tensor(weft_gguf *file, weft_stored_tensor tensor);

/* A list is made by appending its items to a text, which the last of these frees. */
void wf_gguf_append_number(wf_text *items, wf_gguf_kind kind, double number);
void wf_gguf_append_string(wf_text *items, const char *text, size_t size);
void wf_gguf_add_list(weft_gguf *file, const char *key, wf_gguf_kind kind, size_t count,
                      wf_text *items);

/* Writes the file. `produce` writes the bytes of each tensor that has no `data`. */
typedef weft_status (*wf_tensor_producer)(int index, weft_writer writer, void *user);
weft_status wf_gguf_write(const weft_gguf *file, wf_tensor_producer produce, void *user,
                          weft_writer writer);

#endif
