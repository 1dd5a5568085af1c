/* What the readers of tensor files share: element types, and the handling of bytes. */
#ifndef WF_FORMATS_STORED_H
#define WF_FORMATS_STORED_H

#include "weft/formats.h"

/* The letters are NumPy's. */
typedef enum wf_stored_kind {
    WF_STORED_OPAQUE = 0, /* can be listed and copied, but not converted */
    WF_STORED_BOOL = 'b',
    WF_STORED_SIGNED = 'i',
    WF_STORED_UNSIGNED = 'u',
    WF_STORED_FLOAT = 'f'
} wf_stored_kind;

typedef struct wf_stored_type {
    const char *name;
    size_t bits;
    wf_stored_kind kind;
    int fraction_bits; /* of a float */
} wf_stored_type;

/* Both give NULL if there is no such one. The second gives IEEE's floats, and never BF16. */
const wf_stored_type *wf_stored_type_named(const char *name);
const wf_stored_type *wf_stored_type_of(wf_stored_kind kind, size_t bits);

/* The type whose elements are laid out as those of `dtype` are in host memory. */
const wf_stored_type *wf_stored_type_for(weft_dtype dtype);

/* The bytes of a tensor; false if it has no valid shape or whole number of them. */
bool wf_stored_size(const wf_stored_type *type, const weft_shape *shape, size_t *size);

/* Checks that a tensor's type and shape take exactly its bytes. */
weft_status wf_check_stored(const weft_stored_tensor *tensor, weft_status failure);

/* Calls their `release`, if it is set. */
void wf_release_bytes(const weft_bytes *bytes);

/* Whether a file is a zip archive, as those of torch.save and numpy.savez are. */
bool wf_is_zip(weft_bytes file);

/* A number of `size` bytes, the lowest first. */
uint64_t wf_load_little(const void *bytes, size_t size);
void wf_store_little(void *bytes, size_t size, uint64_t value);

#endif
