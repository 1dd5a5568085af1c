/* Which excerpts share a sequence. */
#ifndef WF_LM_TRAIN_PACKING_H
#define WF_LM_TRAIN_PACKING_H

#include "lm/train/excerpts.h"

typedef enum wf_packing {
    WF_ONE_A_ROW,
    WF_PACKED,    /* as many as fit */
    WF_PAIR_A_ROW /* a chosen conversation, and then the rejected one */
} wf_packing;

/* The excerpts of one sequence. */
typedef struct wf_pack {
    const wf_excerpt *excerpts;
    int count;
} wf_pack;

typedef WF_LIST(wf_pack) wf_packs;

/* Adds the sequences that hold `count` excerpts. Only WF_PACKED reads `length`. */
weft_status wf_pack_excerpts(const wf_excerpt *excerpts, size_t count, wf_packing packing,
                             size_t length, wf_arena *arena, wf_packs *packs);

/* Fails unless the excerpts are pairs of whole conversations. `length` is what they were cut to. */
weft_status wf_check_pairs(const wf_excerpts *excerpts, size_t length);

static inline size_t wf_pack_inputs(const wf_pack *pack) {
    size_t inputs = 0;
    for (int i = 0; i < pack->count; i++)
        inputs += wf_excerpt_inputs(&pack->excerpts[i]);
    return inputs;
}

#endif
