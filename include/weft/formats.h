/* Tensor files, in memory. weft/io.h opens them by path. */
#ifndef WEFT_FORMATS_H
#define WEFT_FORMATS_H

#include "weft/host.h"
#include "weft/shape.h"

WEFT_BEGIN_DECLS

typedef struct weft_safetensors weft_safetensors;

typedef struct weft_stored_tensor {
    const char *name;
    const char *dtype; /* as safetensors spells it: "F32", "BF16", "I64", "BOOL" ... */
    weft_shape shape;
    const void *data; /* little-endian and row-major; it may be unaligned */
    size_t size;      /* in bytes */
} weft_stored_tensor;

typedef struct weft_metadata {
    const char *key;
    const char *value;
} weft_metadata;

/* All that a safetensors file holds. */
typedef struct weft_safetensors_contents {
    const weft_stored_tensor *tensors;
    int tensor_count;
    const weft_metadata *metadata;
    int metadata_count;
} weft_safetensors_contents;

/* Reads the header, and refuses a file whose tensors do not cover its data exactly once. */
WEFT_API weft_status weft_safetensors_open(const weft_host *host, weft_bytes bytes,
                                           weft_safetensors **file);
WEFT_API void weft_safetensors_close(weft_safetensors *file);

/* The tensors are in order of name. */
WEFT_API const weft_safetensors_contents *weft_safetensors_list(const weft_safetensors *file);

/* Both give NULL if there is no such one. */
WEFT_API const weft_stored_tensor *weft_safetensors_find(const weft_safetensors *file,
                                                         const char *name);
WEFT_API const char *weft_safetensors_metadata(const weft_safetensors *file, const char *key);

/* Writes the tensors in their order. Nothing is written if one of them is not well formed. */
WEFT_API weft_status weft_safetensors_write(const weft_safetensors_contents *contents,
                                            weft_writer writer);

WEFT_END_DECLS

#endif
