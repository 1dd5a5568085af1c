/* Checkpoints: a model's variables as a safetensors file, with a format version and a checksum.
 * Every release opens the checkpoints of those before it. */
#ifndef WEFT_CHECKPOINT_H
#define WEFT_CHECKPOINT_H

#include "weft/formats.h"
#include "weft/train.h"

WEFT_BEGIN_DECLS

typedef struct weft_checkpoint_options {
    /* With a trainer, its moments, its step count and the model's seed are stored too, and training
     * can go on exactly. Save after an update: gradients are not stored. */
    const weft_trainer *trainer;
    /* Your own notes, such as a position in the data. Keys that start with "weft." are Weft's. */
    const weft_metadata *metadata;
    int metadata_count;
} weft_checkpoint_options;

/* Waits, then writes the model's parameters and state. */
WEFT_API weft_status weft_checkpoint_save(weft_model *model, const weft_checkpoint_options *options,
                                          weft_writer writer);

/* Fails if a checkpoint is of a later format or does not match its checksum. A safetensors file
 * from elsewhere has neither, and passes. */
WEFT_API weft_status weft_checkpoint_verify(const weft_safetensors *file);

/* Verifies `file`, and sets every parameter and state of the model from the tensor of its name.
 * `trainer` may be NULL; otherwise it goes on from the checkpoint, whose seed the model must have.
 * If anything does not fit, nothing is changed. */
WEFT_API weft_status weft_checkpoint_load(weft_model *model, weft_trainer *trainer,
                                          const weft_safetensors *file);

WEFT_END_DECLS

#endif
