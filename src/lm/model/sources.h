/* Setting a parameter from the tensors of a file that another program wrote. */
#ifndef WF_LM_MODEL_SOURCES_H
#define WF_LM_MODEL_SOURCES_H

#include "weft/lm.h"

enum {
    WF_MOST_SOURCES = 3
};

/* Some rows of a parameter, as one tensor of Transformers. */
typedef struct wf_source {
    const char *name;
    const char *short_name; /* in a checkpoint saved with no head */
    weft_shape shape;       /* as it is stored */
    bool transposed;
} wf_source;

typedef struct wf_weight_files {
    const weft_safetensors *const *items;
    int count;
} wf_weight_files;

/* Sets a parameter from its tensors in these files. */
weft_status wf_set_from_sources(weft_model *model, const weft_variable *parameter,
                                const wf_source *sources, int count, wf_weight_files from);

/* `shape` is that of `from`. */
void wf_transpose(const float *from, weft_shape shape, float *to);

#endif
