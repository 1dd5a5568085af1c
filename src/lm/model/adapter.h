/* LoRA adapters. Each has a model of its own, which borrows the decoder's parameters, so that its
 * factors and their moments come and go with it. */
#ifndef WF_LM_MODEL_ADAPTER_H
#define WF_LM_MODEL_ADAPTER_H

#include "lm/model/lora.h"
#include "lm/model/sources.h"

/* A model that shares the decoder's parameters and, if there is one, an adapter's. */
weft_status wf_lm_borrow(const weft_lm *lm, const wf_adapter *adapter, weft_model **model);

/* Fails if there is none of this name. */
weft_status wf_adapter_find(const weft_lm *lm, const char *name, wf_adapter **adapter);

/* Attaches the adapter of this name, which must have these settings, or else adds it. */
weft_status wf_adapter_ensure(weft_lm *lm, const weft_lm_adapter *settings);
void wf_adapter_destroy(weft_lm *lm, wf_adapter *adapter);

/* Fails unless all of a file's tensors were found to be factors. */
weft_status wf_check_factor_count(int tensors, int factors);

/* Adds and attaches an adapter, whose factors `fill` sets. A failure leaves the decoder as it was.
 * `name` may be NULL. */
weft_status wf_adapter_import(weft_lm *lm, const char *name, weft_lm_adapter settings,
                              weft_status (*fill)(wf_adapter *adapter, void *user), void *user);

/* Sets one of its factors from the tensor that `source` names. */
weft_status wf_adapter_set_factor(wf_adapter *adapter, const weft_variable *factor,
                                  wf_source source, const weft_safetensors *file);

/* Whether it changes one of the decoder's weights, and reading those changes. The adapter may be
 * NULL, and so may the weight. */
bool wf_adapter_changes_weight(const wf_adapter *adapter, const weft_variable *weight);
weft_status wf_adapter_read_changes(const weft_lm *lm, const wf_adapter *adapter,
                                    const weft_variable *weight, wf_arena *arena,
                                    wf_row_changes *changes);

/* Whether a checkpoint has an adapter's factors, and setting them from it. */
bool wf_holds_adapter(const weft_safetensors *file);
weft_status wf_adapter_load(wf_adapter *adapter, const weft_safetensors *file);

#endif
