/* How values lie in a buffer: the WGSL that binds it, loads them and stores them. */
#ifndef WF_KERNELS_ENCODING_H
#define WF_KERNELS_ENCODING_H

#include "kernels/kernel.h"

enum {
    WF_HALVES = 8 /* in a vec4u */
};

/* The 16 bits in which a plan in mixed precision stores its halves. */
static inline weft_storage_type wf_half_of(const wf_target *target) {
    return wf_uses_bf16(target) ? WEFT_STORAGE_BF16 : WEFT_STORAGE_F16;
}

/* A buffer, as a kernel is to see it. */
typedef struct wf_elements {
    int buffer;
    weft_dtype dtype;
    weft_storage_type storage;
    int width; /* 1, or WF_VECTOR for aligned vectors */
} wf_elements;

/* An expression for the value at `index`, which counts in items of that width. */
const char *wf_load(wf_kernel *kernel, wf_elements array, const char *index);

/* Emits the statement that stores `value` there. */
void wf_store(wf_kernel *kernel, wf_elements array, const char *index, const char *value);

/* `value` as it would come back from memory. */
const char *wf_rounded(wf_kernel *kernel, weft_storage_type storage, int width, const char *value);

/* An expression for the four f16 or bf16 in a vec2u, as a vec4f. */
const char *wf_unpacked(wf_kernel *kernel, weft_storage_type type, const char *words);

/* Declares `fn halves(low: vec4f, high: vec4f) -> vec4u`, for a plan on tensor cores. */
void wf_declare_halves(wf_kernel *kernel);

#endif
