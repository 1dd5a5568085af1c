/* Tensors on the device: lists of buffer ranges, one for each piece. */
#ifndef WF_RUNTIME_STORAGE_H
#define WF_RUNTIME_STORAGE_H

#include "device/device.h"
#include "graph/model.h"

typedef struct wf_storage {
    const char *name;
    weft_dtype dtype;
    const wf_range *pieces;
    int count;
} wf_storage;

/* Each moves a whole tensor, and checks that `size` is its bytes in host memory. A fetch arrives at
 * the next wait; a read waits. */
weft_status wf_storage_write(const wf_storage *storage, const void *data, size_t size);
weft_status wf_storage_fetch(const wf_storage *storage, void *data, size_t size);
weft_status wf_storage_read(const wf_storage *storage, void *data, size_t size);

/* Queues a copy of as many bytes as both have, however they are cut. */
weft_status wf_storage_copy(const wf_storage *to, const wf_storage *from);

/* The first `count` elements of a tensor, which has at least so many. */
weft_status wf_storage_front(const wf_storage *whole, int64_t count, wf_arena *arena,
                             wf_storage *front);

static inline wf_storage wf_variable_storage(const wf_variable *variable) {
    return (wf_storage){variable->info.name, variable->info.dtype, variable->pieces,
                        variable->piece_count};
}

/* Gives a variable its buffers and its first values, unless it has them. */
weft_status wf_variable_realize(weft_model *model, wf_variable *variable);

/* Fails if the variables that have no buffers yet would not fit the device together. */
weft_status wf_variables_check_budget(const weft_model *model);

/* Gives `to` the values of `from`, which has its shape and may have another storage type. */
weft_status wf_variable_convert(weft_model *model, wf_variable *to, wf_variable *from);

/* Gives each variable of this role its first values again. */
weft_status wf_variables_reset(weft_model *model, weft_role role);

#endif
