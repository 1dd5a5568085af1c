/* The three models, and their programs for the input sizes that were used lately. */
#ifndef WF_OCR_NETWORKS_H
#define WF_OCR_NETWORKS_H

#include "ocr/ctc.h"
#include "runtime/scratch.h"
#include "weft/ocr.h"

typedef enum wf_role {
    WF_DETECTOR,
    WF_RECOGNIZER,
    WF_CLASSIFIER,
    WF_ROLE_COUNT
} wf_role;

/* An input is [batch, 3, height, width]: blue, green and red, from -1 to 1. */
typedef struct wf_input_size {
    wf_role role;
    int batch, height, width;
} wf_input_size;

/* A model, compiled for one size. The detector's output is a probability for each pixel. That of
 * the others is `steps` wf_choice for each image, so their many classes stay on the device. */
typedef struct wf_network {
    wf_input_size size;
    weft_program *program;
    weft_buffer *input, *output; /* the program's */
    int steps;
    struct wf_network *older;
} wf_network;

typedef struct wf_networks {
    weft_device *device;
    weft_compile_options compile;
    const weft_onnx *files[WF_ROLE_COUNT]; /* NULL for one that is left out */
    weft_ocr_normalization normalizations[WF_ROLE_COUNT];
    weft_model *weights[WF_ROLE_COUNT];
    /* Of the recognizer's programs. A few pages of text need dozens of those, and with buffers of
     * their own they would push each other out. */
    wf_scratch shared;
    wf_dictionary dictionary;
    wf_arena arena;
    wf_network *newest;
} wf_networks;

/* Checks that each model can play its role. Free the result after a failure too. */
weft_status wf_networks_open(wf_networks *networks, weft_device *device,
                             const weft_ocr_models *models, const weft_compile_options *compile);
void wf_networks_free(wf_networks *networks);

static inline bool wf_is_normalized(const wf_networks *networks, wf_role role) {
    return networks->normalizations[role].deviation[0] != 0;
}

/* The size that a model's file fixes for an axis of its input, or else `usual`. */
int wf_networks_side(const wf_networks *networks, wf_role role, int axis, int usual);

/* Compiles the kernels of several sizes side by side, which is faster than size after size. */
weft_status wf_networks_prepare(wf_networks *networks, const wf_input_size *sizes, int count);

/* Drops every program and the buffers that they share; false if there was nothing to drop. */
bool wf_networks_make_room(wf_networks *networks);

/* The result lasts until the next call. Work that was queued on it is not disturbed by that. */
weft_status wf_networks_get(wf_networks *networks, wf_input_size size, wf_network **network);

#endif
