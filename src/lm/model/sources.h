/* Setting a parameter from the tensors of a file that another program wrote. */
#ifndef WF_LM_MODEL_SOURCES_H
#define WF_LM_MODEL_SOURCES_H

#include "lm/model/rows.h"
#include "weft/lm.h"

/* Some rows of a parameter, as one tensor of Transformers. */
typedef struct wf_source {
    const char *name;
    const char *short_name; /* in a checkpoint saved with no head */
    weft_shape shape;       /* as it is stored */
    bool transposed;
} wf_source;

typedef struct wf_sources {
    const wf_source *items;
    int count;
} wf_sources;

typedef struct wf_weight_files {
    const weft_safetensors *const *items;
    int count;
} wf_weight_files;

/* The tensor by either of its names; NULL if no file has it. */
const weft_stored_tensor *wf_find_source(wf_weight_files from, const wf_source *source);

/* Fails if the files lack the tensor, or have it with another shape. */
weft_status wf_source_rows(wf_weight_files from, const wf_source *source, wf_rows *rows);

/* Sets a parameter from the one tensor that has its shape. The parameter keeps its type. */
weft_status wf_set_from_source(weft_model *model, const weft_variable *parameter, wf_source source,
                               wf_weight_files from);

/* `shape` is that of `from`. */
void wf_transpose(const float *from, weft_shape shape, float *to);

#endif
