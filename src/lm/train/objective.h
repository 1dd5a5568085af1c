/* What training minimizes, and what validation measures. */
#ifndef WF_LM_TRAIN_OBJECTIVE_H
#define WF_LM_TRAIN_OBJECTIVE_H

#include "lm/model/adapter.h"

typedef struct wf_batch_inputs {
    weft_tensor tokens, targets; /* i32 [rows, length] */
    weft_tensor places;          /* NULL where a row is one text */
} wf_batch_inputs;

/* The graph is of the adapter's model or, with none, of the decoder's. */
typedef struct wf_objective {
    const weft_lm_config *config;
    const wf_adapter *adapter;
    const weft_lm_recipe *recipe;
    wf_batch_inputs batch;
} wf_objective;

/* The batch's summed loss over `divisor`, or with NULL its mean over the tokens. */
weft_tensor wf_trace_loss(const wf_objective *objective, weft_tensor divisor);

/* Adds the outputs "loss" and "hits", which are sums over the batch, with no dropout. */
void wf_trace_score(const wf_objective *objective);

#endif
