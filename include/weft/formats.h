/* Tensor files, in memory. weft/io.h opens them by path. An open file never changes, so any number
 * of threads may read it at once. What it gives lasts until it is closed. */
#ifndef WEFT_FORMATS_H
#define WEFT_FORMATS_H

#include "weft/host.h"
#include "weft/shape.h"

WEFT_BEGIN_DECLS

typedef struct weft_stored_tensor {
    const char *name;
    const char *dtype; /* as safetensors spells it: "F32", "BF16", "I64", "BOOL" ... */
    weft_shape shape;
    const void *data; /* little-endian and row-major; it may be unaligned */
    size_t size;      /* in bytes */
} weft_stored_tensor;

/* Fills `data`, which has `size` bytes, with the elements as another type. "F32", "I32" and "BOOL"
 * are what programs and models take. The types that convert are those, "F16", "BF16", "F64", and
 * all integers. Floats round to the nearest. A finite number that would become infinite, and any
 * that an integer type cannot hold or that is past 2^53, is WEFT_ERROR_LIMIT. */
WEFT_API weft_status weft_stored_convert(const weft_stored_tensor *tensor, const char *dtype,
                                         void *data, size_t size);

/* ---- safetensors ---- */

typedef struct weft_safetensors weft_safetensors;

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

/* Keeps `bytes`, reads the header, and refuses a file whose tensors do not cover its data exactly
 * once. */
WEFT_API weft_status weft_safetensors_open(const weft_host *host, weft_bytes bytes,
                                           weft_safetensors **file);
WEFT_API void weft_safetensors_close(weft_safetensors *file);

/* The tensors are in order of name. */
WEFT_API const weft_safetensors_contents *weft_safetensors_list(const weft_safetensors *file);

/* Both give NULL if there is no such one. */
WEFT_API const weft_stored_tensor *weft_safetensors_find(const weft_safetensors *file,
                                                         const char *name);
WEFT_API const char *weft_safetensors_metadata(const weft_safetensors *file, const char *key);

/* Writes the tensors in their order. Nothing is written if one of them is not well formed, or if a
 * name or the metadata is not UTF-8. */
WEFT_API weft_status weft_safetensors_write(const weft_safetensors_contents *contents,
                                            weft_writer writer);

/* ---- NumPy's .npy ---- */

typedef struct weft_npy weft_npy;

/* Keeps `bytes`, which hold an array of bool, integers or floats, in either order and either byte
 * order. */
WEFT_API weft_status weft_npy_open(weft_bytes bytes, weft_npy **file);
WEFT_API void weft_npy_close(weft_npy *file);

/* The array, named "array". It is row-major and little-endian, whatever the file is. */
WEFT_API const weft_stored_tensor *weft_npy_tensor(const weft_npy *file);

/* How the file is laid out; the tensor is always row-major and little-endian. */
typedef struct weft_npy_options {
    bool fortran_order;
    bool big_endian;
} weft_npy_options;

/* Writes a file of version 1.0. The tensor needs no name. NumPy has no BF16. */
WEFT_API weft_status weft_npy_write(const weft_stored_tensor *tensor,
                                    const weft_npy_options *options, weft_writer writer);

WEFT_END_DECLS

#endif
