/* Sums over the processes that train together. In a process group of one they do nothing. */
#ifndef WF_LM_TRAIN_PROCESS_GROUP_H
#define WF_LM_TRAIN_PROCESS_GROUP_H

#include "weft/lm.h"

static inline int wf_process_count(const weft_lm_team *team) {
    return team->size > 1 ? team->size : 1;
}

weft_status wf_process_group_check(const weft_lm_team *team);
weft_status wf_process_group_sum(const weft_lm_team *team, double *number);

/* Queues the trainer's gradient phase, and replaces the model's gradients and its loss by their
 * mean over the group. They pass through host memory in buckets of at most `bucket_floats`: small
 * tensors share one, and large ones fill several. Each is summed while the device works on the
 * later ones.
 */
weft_status wf_process_group_accumulate(const weft_lm_team *team, weft_trainer *trainer,
                                        size_t bucket_floats);

#endif
