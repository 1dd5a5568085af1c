/* A handle, and one call on it.
 *
 * A routine describes and checks its arguments, adds steps, and ends. The first failure sticks to
 * the call and makes the rest do nothing, and the steps are queued only at the end. */
#ifndef WF_BLAS_CALL_H
#define WF_BLAS_CALL_H

#include "base/table.h"
#include "blas/array.h"
#include "blas/numbers.h"

typedef enum wf_use {
    WF_UNUSED = 0,
    WF_IN = 1 << 0,
    WF_OUT = 1 << 1
} wf_use;

/* What a handle keeps a buffer for. */
typedef enum wf_scratch {
    WF_SCRATCH_LEFT, /* aligned copies of the operands of a product */
    WF_SCRATCH_RIGHT,
    WF_SCRATCH_PARTS,
    WF_SCRATCH_OLD, /* an operand as it was, for a product in place */
    WF_SCRATCH_COUNT
} wf_scratch;

enum {
    WF_MOST_OPERANDS = 6,
    WF_ARGUMENT_NAME_SIZE = 32
};

/* For the CBLAS front. Arguments then have its names and no defaults, and `stage` moves each
 * operand that is used to the device, and describes it anew. */
typedef struct wf_host {
    weft_status (*stage)(struct wf_host *host, wf_array *array, wf_use use);
    /* The kernels for a product whose operands are to stay on the host, or NULL to stage them. */
    const struct wf_blas_kernels *(*in_tiles)(struct wf_host *host, const wf_array *a,
                                              const wf_array *c);
    char refused[WF_ARGUMENT_NAME_SIZE]; /* the argument that failed a call */
} wf_host;

struct weft_blas {
    weft_device *device;
    wf_numbers numbers;
    weft_buffer *outside; /* double-double sets this word when a value leaves its range */
    weft_buffer *scratch[WF_SCRATCH_COUNT];
    wf_host *host;

    wf_arena arena; /* of the kernels written so far */
    WF_LIST(struct wf_known_kernel *) known;
    wf_table places; /* in that list, by what the code depends on */
    wf_text key;     /* room for the next such key */
};

typedef struct wf_call {
    weft_blas *blas;
    const char *routine;
    weft_status status;
    int element_bytes;
    weft_layout layout; /* 0 in level 1 */
    const struct wf_blas_kernels *kernels;
    const wf_target *target;

    wf_arena arena;
    struct {
        wf_array array;
        wf_use use;
    } operands[WF_MOST_OPERANDS];
    int operand_count;
    WF_LIST(wf_launch) launches;
    WF_LIST(struct wf_known_kernel *) known; /* of each launch */
    WF_LIST(wf_range) ranges;
    WF_LIST(weft_buffer *) outgrown; /* scratch that earlier steps still use */
} wf_call;

wf_call wf_begin_call(weft_blas *blas, const char *routine);
weft_status wf_end_call(wf_call *call);

/* Keeps the first failure, and gives whether there is none. */
static inline bool wf_note_status(wf_call *call, weft_status status) {
    if (call->status == WEFT_OK)
        call->status = status;
    return call->status == WEFT_OK;
}

/* Fails the call, with the argument's name and then the reason. */
void wf_refuse(wf_call *call, const char *argument, const char *format, ...) WF_PRINTF(3, 4);

/* Puts `array`, which starts at offset 0, in a scratch buffer. */
wf_array wf_in_scratch(wf_call *call, wf_scratch purpose, wf_array array);

/* Arguments. Take them in their order, so that the first bad one is the one named. */
void wf_take_layout(wf_call *call, weft_layout layout);
void wf_take_trans(wf_call *call, const char *name, weft_trans trans);
bool wf_take_upper(wf_call *call, weft_uplo uplo);
bool wf_take_right(wf_call *call, weft_side side);
wf_structure wf_take_diag(wf_call *call, weft_diag diag);
void wf_take_size(wf_call *call, const char *name, int64_t size);

/* Gives the number as the handle's precision has it. */
wf_scalar wf_take_scalar(wf_call *call, const char *name, wf_scalar value);

wf_array wf_take_vector(wf_call *call, const char *name, weft_vector vector, int64_t size);
wf_array wf_take_element(wf_call *call, const char *name, weft_vector element);
wf_array wf_take_band(wf_call *call, const char *name, weft_matrix matrix, int64_t rows,
                      int64_t columns, int64_t below, int64_t above);
wf_array wf_take_packed(wf_call *call, const char *name, weft_matrix matrix, int64_t size,
                        bool upper);

/* `rows` and `columns` are those after the transposition. */
wf_array wf_take_matrix(wf_call *call, const char *name, weft_matrix matrix, int64_t rows,
                        int64_t columns, weft_trans trans);

/* op(array) */
wf_array wf_apply_trans(wf_array array, weft_trans trans);

/* Makes a matrix one of a batch. */
void wf_take_batch(wf_call *call, wf_array *array, int64_t stride, int64_t batches);

/* Checks an operand against its buffer and the operands before it. Gives whether the call goes on.
 */
bool wf_use_array(wf_call *call, wf_array *array, wf_use use);

/* The use of an operand that is multiplied by `factor`. */
static inline wf_use wf_read_unless_zero(wf_scalar factor) {
    return factor == 0 ? WF_UNUSED : WF_IN;
}

#endif
