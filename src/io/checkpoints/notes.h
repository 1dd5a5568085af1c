/* A run's weft-run.json: those of its options that are not in the checkpoint, which knows no files.
 */
#ifndef WF_IO_CHECKPOINTS_NOTES_H
#define WF_IO_CHECKPOINTS_NOTES_H

#include "base/arena.h"
#include "base/text.h"
#include "weft/io.h"

/* Fills in the options that are not set, if there is such a file. Fails if another base model is
 * named. */
weft_status wf_run_notes_read(const char *path, wf_arena *arena, weft_run_options *options);

/* Leaves `text` empty if there is nothing to note. */
weft_status wf_run_notes_write(const weft_run_options *options, const weft_corpus_info *data,
                               wf_text *text);

#endif
