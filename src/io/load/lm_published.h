/* What a folder holds of a published model or adapter, before another model is written into it. */
#ifndef WF_IO_LOAD_LM_PUBLISHED_H
#define WF_IO_LOAD_LM_PUBLISHED_H

#include "io/os/path.h"

typedef struct wf_published_files {
    bool is_model;    /* the folder's config.json is that of Transformers */
    wf_names weights; /* shards, their index and an adapter; not the one file that a run has too */
    wf_names of_tokenizer; /* those that go with its tokenizer.json */
    wf_names settings;
} wf_published_files;

/* Lists the files that are there, that would pass for a new model's own, and that no run writes. */
weft_status wf_published_files_find(const char *folder, wf_arena *arena, wf_published_files *files);

#endif
