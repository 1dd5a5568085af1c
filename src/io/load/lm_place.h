/* Where the files of a published model or adapter are: in a folder, or on the hub. */
#ifndef WF_IO_LOAD_LM_PLACE_H
#define WF_IO_LOAD_LM_PLACE_H

#include "io/hub/repository.h"
#include "weft/io.h"

#define WF_INDEX_ENDING ".index.json"

typedef struct wf_lm_place {
    const char *name;
    wf_arena *arena;
    bool on_hub;
    wf_hub_repository hub;
} wf_lm_place;

/* Fails unless `source` is a folder, or else has the form of a name on the hub. */
weft_status wf_lm_check_source(const char *source);

/* weft_lm_name_base for a path, which it makes absolute. */
weft_status wf_lm_name_local_base(weft_lm *lm, const char *path);

/* `weights` is the name that its weights have if they are one file. */
weft_status wf_place_open(wf_lm_place *place, const char *name, const char *weights,
                          const weft_lm_load_options *options, wf_arena *arena);

/* Gives a file's path, after downloading it if need be. That of an optional one may be NULL. */
weft_status wf_place_find(wf_lm_place *place, const char *name, bool optional, const char **path);

/* The same for the first file that is asked for, which shows whether there is such a model at all.
 */
weft_status wf_place_find_first(wf_lm_place *place, const char *name, const char **path);

weft_status wf_place_load_tokenizer(wf_lm_place *place, weft_tokenizer **tokenizer);

/* The paths of the weights: the one file, or the shards that its index names. */
typedef WF_LIST(const char *) wf_weight_paths;
weft_status wf_place_find_weights(wf_lm_place *place, const char *name, wf_weight_paths *paths);

/* Adds the names of the files that an index lists. */
weft_status wf_list_shards(const char *index_path, wf_arena *arena, wf_weight_paths *names);

/* Opens the files of the weights, and adds them to `files`. Close that after a failure too. */
typedef WF_LIST(weft_safetensors *) wf_open_weights;
weft_status wf_place_open_weights(wf_lm_place *place, const char *name, wf_open_weights *files);
void wf_close_weights(wf_open_weights *files);

/* Call it once all files have been found. */
weft_status wf_place_remember(wf_lm_place *place);

#endif
