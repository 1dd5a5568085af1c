/* Routed experts. Each token is copied into one row for each of its active experts, and the rows
 * are gathered into blocks that have one expert each. Configs here have their defaults. */
#ifndef WF_LM_MODEL_EXPERTS_H
#define WF_LM_MODEL_EXPERTS_H

#include "weft/lm.h"

typedef struct wf_routing {
    weft_tensor chances; /* [tokens, experts] */
    weft_tensor picks;   /* i32 [tokens, active experts] */
    weft_tensor weights; /* of those */
    weft_tensor choices; /* i32 [blocks]: each block's expert, or none past the last */
    /* i32 [blocks, rows]: each row's place among the picks, or -1. NULL if each pick is a block. */
    weft_tensor places;
} wf_routing;

/* From the router's logits, [tokens, experts]. */
wf_routing wf_route(const weft_lm_config *config, weft_tensor logits);

/* x [tokens, width] to [blocks, rows, width], and the experts' results back to their weighted sum.
 */
weft_tensor wf_dispatch(const wf_routing *routing, weft_tensor x);
weft_tensor wf_collect(const wf_routing *routing, weft_tensor results);

/* Sums over the tokens of all layers, from which the load-balancing loss follows. */
typedef struct wf_expert_load {
    weft_tensor counted;        /* f32 [tokens]: 1, or 0 for padding */
    weft_tensor chances, picks; /* f32 [experts] */
    int layers;
} wf_expert_load;

/* The tokens after a sequence's last target, in i32 [batch, positions], do not count. */
wf_expert_load wf_begin_load(const weft_lm_config *config, weft_tensor targets);
void wf_add_load(wf_expert_load *load, const wf_routing *routing);

/* Switch Transformer's loss: the number of experts, times the sum over them of their picks a token
 * times their mean chance. */
weft_tensor wf_balance_loss(const wf_expert_load *load);

#endif
