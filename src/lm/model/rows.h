/* Weights on their way from a file to a decoder or back, which change their type and their order a
 * few rows at a time. */
#ifndef WF_LM_MODEL_ROWS_H
#define WF_LM_MODEL_ROWS_H

#include "base/arena.h"
#include "weft/formats.h"
#include "weft/model.h"

/* RoPE turns pairs of a head's features. In Weft and in Transformers, a pair's two features are
 * half of `turned` apart. For some architectures, llama.cpp reorders the rows so that they are
 * neighbours. */
typedef struct wf_pairing {
    int64_t head_width; /* 0 if the rows keep their order */
    int64_t turned;
    bool to_neighbours; /* or else from them */
} wf_pairing;

/* What an adapter adds to some rows of a weight: `b` [count, rank] times `a` [rank, width]. */
typedef struct wf_row_change {
    int64_t first, count, rank, width;
    const float *a, *b;
} wf_row_change;

typedef WF_LIST(wf_row_change) wf_row_changes;

/* Adds them to `count` values of the weight's row, from `column` on. */
void wf_add_changes(wf_row_changes changes, int64_t row, int64_t column, int64_t count,
                    float *values);

/* A tensor as a matrix. A vector has a row for each element. */
typedef struct wf_rows {
    const char *name;
    int64_t count, width;
    weft_storage_type type;
    const void *data;
    bool transposed; /* the data is [width, count] */
    wf_pairing pairing;
    float shift;            /* is added to each value */
    wf_row_changes changes; /* and so are these, for which the data starts at `first_row` */
    int64_t first_row;
} wf_rows;

/* Rows of this shape, with no data yet. */
wf_rows wf_rows_shaped(const char *name, weft_shape shape);

/* Gives them the data of a file's tensor. Fails unless that has this shape and a storage type. */
weft_status wf_rows_take(wf_rows *rows, const weft_stored_tensor *tensor, weft_shape shape);

/* Hands the rows to a writer in this type, piece by piece. It converts on all cores. */
weft_status wf_rows_convert(const wf_rows *rows, weft_storage_type type, weft_writer writer);

/* Sets a variable from the tensors that hold its rows, in their order. It keeps its type. */
weft_status wf_rows_write(weft_model *model, const weft_variable *variable, const wf_rows *parts,
                          int count);

/* As wf_rows_convert, for rows whose data is that of a variable, from its row `first` on. */
weft_status wf_rows_read(weft_model *model, const weft_variable *variable, int64_t first,
                         wf_rows rows, weft_storage_type type, weft_writer writer);

#endif
