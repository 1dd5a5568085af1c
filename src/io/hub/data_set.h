/* The files of one split of a data set on the hub, chosen as Hugging Face's `datasets` does. */
#ifndef WF_IO_HUB_DATA_SET_H
#define WF_IO_HUB_DATA_SET_H

#include "io/hub/repository.h"

#define WF_DATA_SET_SCHEME "hf://datasets/"

/* The caller fills in the first group, and that of the repository. */
typedef struct wf_data_set {
    wf_hub_repository repository;
    const char *subset, *split; /* optional */

    wf_names paths;    /* in a cache */
    bool is_documents; /* each file is one, and not a shard of the records */
} wf_data_set;

/* `name` is "owner/name" or "owner/name@revision". After WF_DATA_SET_SCHEME it may go on with the
 * path of a file or a folder, or with a pattern; a revision's slashes are then written %2F. */
weft_status wf_data_set_fetch(wf_data_set *self, const char *name);

/* `name` at the commit of `pinned`, which is "owner/name@commit"; NULL for another data set. */
const char *wf_data_set_pin(wf_arena *arena, const char *name, const char *pinned);

/* The part of wf_data_set_fetch which chooses among the names of the repository's `files`, in
 * splits.c. `subsets` are the "configs" of its card, or NULL. `pattern` overrules them, unless it
 * is NULL. */
weft_status wf_data_set_choose(wf_data_set *self, const wf_names *files, const json_t *subsets,
                               const char *pattern, wf_names *chosen);

#endif
