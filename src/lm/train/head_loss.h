/* The projection onto the vocabulary and its loss, as one op. */
#ifndef WF_LM_TRAIN_HEAD_LOSS_H
#define WF_LM_TRAIN_HEAD_LOSS_H

#include "weft/nn.h"

enum {
    WF_MOST_LOGITS = 1 << 27
};

typedef struct wf_head_options {
    weft_cross_entropy_options loss; /* a mean or a sum, with no mask */
    /* Above this many logits the rows go in chunks, each of which is differentiated at once and
     * then forgotten. */
    int64_t most_logits;
    bool aligned; /* pads the vocabulary to whole tiles, which tensor cores need for their speed */
    double logit_cap; /* as in the config */
} wf_head_options;

/* The cross-entropy of `hidden` [..., width] times `table` [vocabulary, width]. */
weft_tensor wf_head_loss(weft_tensor hidden, weft_tensor table, weft_tensor targets,
                         const wf_head_options *options);

/* The same for each position, in the targets' shape. Only `hidden` gets a gradient. */
weft_tensor wf_head_losses(weft_tensor hidden, weft_tensor table, weft_tensor targets,
                           const wf_head_options *options);

/* Scalars with no gradient: the summed loss, and how many targets are the likeliest token. */
typedef struct wf_head_score {
    weft_tensor loss, hits;
} wf_head_score;

wf_head_score wf_score_head(weft_tensor hidden, weft_tensor table, weft_tensor targets,
                            const wf_head_options *options);

#endif
