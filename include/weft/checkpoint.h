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
    /* "F16", "BF16" or "F64" stores floats as that; the default is each one's own type. Not with a
     * trainer. */
    const char *float_dtype;
} weft_checkpoint_options;

/* Waits, then writes the model's parameters and state. With no trainer, PyTorch loads the file as a
 * state_dict. */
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

/* ---- Weights from elsewhere ---- */

typedef enum weft_mismatch {
    WEFT_TENSOR_MISSING,  /* in the model alone */
    WEFT_TENSOR_EXTRA,    /* in the file alone */
    WEFT_TENSOR_MISSHAPEN /* with another shape, or a type of another kind */
} weft_mismatch;

typedef struct weft_state_dict_options {
    bool allow_missing; /* those variables keep their values */
    bool allow_extra;
    /* Optional. Hears of every mismatch, allowed or not. A message has room for the first few. */
    void (*on_mismatch)(const char *name, weft_mismatch kind, void *user);
    void *user;
} weft_state_dict_options;

/* PyTorch's load_state_dict: sets each parameter and state that the model's graphs have declared
 * from the tensor of its name. Floats of any width become f32, and integers i32. If anything does
 * not fit, nothing is changed, and the message lists the missing, extra and misshapen tensors
 * together. Tensors named "optimizer.*" are passed over. */
WEFT_API weft_status weft_state_dict_load(weft_model *model, const weft_safetensors *file,
                                          const weft_state_dict_options *options);

WEFT_END_DECLS

#endif
