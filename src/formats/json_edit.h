/* Changing one member of a JSON object in its text, so that the rest stays as it was written. The
 * text must be a valid object. */
#ifndef WF_FORMATS_JSON_EDIT_H
#define WF_FORMATS_JSON_EDIT_H

#include "base/text.h"

/* Gives the member `key` this value, which is JSON, and adds the member if there is none. The key
 * is one that needs no escapes. */
void wf_json_set_member(wf_text *object, const char *key, const char *value);

/* The same for a value that is a string. */
void wf_json_set_string(wf_text *object, const char *key, const char *string, size_t size);

#endif
