/* Lists such as "norm, blocks.8-11", which choose layers by name. */
#ifndef WF_LM_MODEL_SELECTION_H
#define WF_LM_MODEL_SELECTION_H

#include "weft/model.h"

typedef struct wf_entry {
    const char *text;
    size_t size;
} wf_entry;

/* Takes the next entry from a list that commas or spaces divide. False at its end. */
bool wf_next_entry(const char **list, wf_entry *entry);
bool wf_entry_is(wf_entry entry, const char *text);

/* Whether a recipe's `only` names this parameter. An empty list names all. */
bool wf_is_selected(const char *list, const char *parameter);

/* Fails if an entry names none of the model's variables from `first` up to `end`. */
weft_status wf_check_selection(const char *list, const weft_model *model, int first, int end);

#endif
