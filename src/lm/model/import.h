/* Making a decoder from weights that another program wrote. */
#ifndef WF_LM_MODEL_IMPORT_H
#define WF_LM_MODEL_IMPORT_H

#include "base/table.h"
#include "lm/model/rows.h"
#include "weft/lm.h"

typedef WF_LIST(wf_rows) wf_row_list;

typedef struct wf_importer {
    /* Adds the tensors that hold a parameter's rows to `parts`, or fails if it cannot. */
    weft_status (*locate)(const void *files, const weft_lm_config *config,
                          const weft_variable *parameter, wf_arena *arena, wf_row_list *parts);
    /* Optional. Is given the names of all those tensors, and fails if the files have others. */
    weft_status (*check_rest)(const void *files, const wf_table *used);
    const void *files;
} wf_importer;

/* Every tensor is found and checked before the device is asked for memory. After a failure the
 * caller destroys the decoder. */
weft_status wf_lm_import(weft_device *device, weft_lm_config config, const wf_importer *importer,
                         const weft_lm_import_options *options, weft_lm **lm);

#endif
