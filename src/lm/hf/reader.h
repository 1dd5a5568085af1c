/* Taking values from a config.json. A reader keeps its first fault, so its user checks once. */
#ifndef WF_LM_HF_READER_H
#define WF_LM_HF_READER_H

#include "lm/hf/families.h"

typedef struct wf_reader {
    const wf_json *json;
    const wf_family *family; /* for wf_followed and wf_usual */
    weft_status status;
} wf_reader;

/* NULL if the key is left out or null. */
const wf_json *wf_setting(const wf_json *object, const char *key);

/* Whether Python takes the value for true. */
bool wf_is_truthy(const wf_json *value);

/* Notes that Weft cannot follow this key, or that its value is not `wanted`. */
void wf_refuse_key(wf_reader *reader, const char *key);
void wf_refuse_value(wf_reader *reader, const char *key, const char *wanted);

/* The value as a number above 0, or as a whole one; `usual` for NULL. */
double wf_positive(wf_reader *reader, const wf_json *value, double usual);
int64_t wf_whole(wf_reader *reader, const wf_json *value, int64_t usual);

/* If the key is there, sets an activation that is gated as the given one is. */
void wf_read_activation(wf_reader *reader, const char *key, weft_lm_activation *activation);

/* The file's value, if the family reads the key; or NULL. */
const wf_json *wf_followed(const wf_reader *reader, const char *key);

/* The family's default; 0 if it does not follow the key. */
double wf_usual(const wf_reader *reader, const char *key);

/* In read_rope.c. The config's sizes must have been checked. */
void wf_read_rope(wf_reader *reader, weft_lm_config *config);

#endif
