/* The contents of an f32 variable that is on the device, in any storage type. */
#ifndef WF_RUNTIME_STORED_BYTES_H
#define WF_RUNTIME_STORED_BYTES_H

#include "compile/pieces.h"
#include "graph/model.h"

/* How the model's device holds the variable. */
wf_cut wf_variable_cut(const weft_model *model, const wf_variable *variable);

/* Each moves bytes as they are stored. Reading waits. */
weft_status wf_write_stored(const weft_model *model, const wf_variable *variable, uint64_t offset,
                            const void *data, size_t size);
weft_status wf_read_stored(const weft_model *model, const wf_variable *variable, uint64_t offset,
                           void *data, size_t size);

/* Each moves the `count` values from `first` on, which are whole blocks, and converts them. */
weft_status wf_write_values(const weft_model *model, const wf_variable *variable, int64_t first,
                            const float *values, int64_t count);
weft_status wf_read_values(const weft_model *model, const wf_variable *variable, int64_t first,
                           float *values, int64_t count);

/* Gives `to` the values of `from`, which has its shape, a part at a time. */
weft_status wf_copy_values(const weft_model *model, const wf_variable *to, const wf_variable *from);

#endif
