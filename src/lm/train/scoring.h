/* Loss and accuracy with no training. */
#ifndef WF_LM_TRAIN_SCORING_H
#define WF_LM_TRAIN_SCORING_H

#include "lm/model/lm.h"
#include "lm/train/batches.h"

typedef struct wf_scorer {
    weft_device *device;
    weft_program *program; /* of wf_trace_score */
    wf_batches *batches;
    weft_lm_team team;
    void (*on_progress)(int64_t done, int64_t total, void *user);
    void *user;
} wf_scorer;

/* Score the held-out rows, and a run's sequences from `first` up to `end`. */
weft_status wf_score_held(const wf_scorer *scorer, weft_lm_score *score);
weft_status wf_score_drawn(const wf_scorer *scorer, int64_t first, int64_t end,
                           weft_lm_score *score);

#endif
