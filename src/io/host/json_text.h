/* JSON as jansson's values. */
#ifndef WF_IO_HOST_JSON_TEXT_H
#define WF_IO_HOST_JSON_TEXT_H

#include <jansson.h>
#include <stdbool.h>

#include "base/size.h"
#include "weft/status.h"

/* Of a file of settings: a config.json, an index of shards or a run's notes. */
#define WF_MOST_SETTINGS_BYTES ((size_t)(16 * WF_MIB))

typedef struct wf_json_extent {
    size_t values;
    bool ends;   /* within the bytes that were given */
    size_t size; /* and if so, after how many */
} wf_json_extent;

/* Measures the first value of a text, as far as quotes, brackets and commas tell. */
wf_json_extent wf_json_measure(const char *text, size_t size);

/* json_loadb, with every number as a double and no key twice. Too many values are refused before
 * they take any memory. */
weft_status wf_json_load_bytes(const char *text, size_t size, size_t flags, json_t **value,
                               json_error_t *error);

/* Parse a whole document, and a file of settings. The caller has `root`, which a failure leaves
 * NULL. */
weft_status wf_json_load_text(const char *text, size_t size, json_t **root);
weft_status wf_json_load_file(const char *path, json_t **root);

#endif
