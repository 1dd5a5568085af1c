/* Writing a model's variables as the tensors of a GGUF file. */
#ifndef WF_LM_GGUF_EXPORT_H
#define WF_LM_GGUF_EXPORT_H

#include "lm/gguf/architectures.h"

/* Where a tensor's values come from. With no variable they are zeros. */
typedef struct wf_exported_rows {
    const weft_variable *variable;
    int64_t first_row;
    wf_rows rows;
    weft_storage_type type; /* in the file */
} wf_exported_rows;

typedef struct wf_gguf_export {
    weft_model *model;
    weft_gguf file;
    WF_LIST(wf_exported_rows) sources; /* of the file's last tensors */
} wf_gguf_export;

/* Adds a tensor. Its name is that of its rows. */
void wf_export_rows(wf_gguf_export *self, weft_shape shape, wf_exported_rows source);

/* Writes the file if `status` is good, and frees it. */
weft_status wf_export_finish(wf_gguf_export *self, weft_status status, weft_writer writer);

#endif
