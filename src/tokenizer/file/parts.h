/* The parts of a tokenizer.json around its model. One that Weft lacks is refused by name, since to
 * ignore it would give other ids. A part may be NULL, for one that is missing. */
#ifndef WF_TOKENIZER_FILE_PARTS_H
#define WF_TOKENIZER_FILE_PARTS_H

#include "formats/json.h"
#include "tokenizer/tokenizer.h"

bool wf_part_in_use(const wf_json *part);
bool wf_part_is(const wf_json *part, const char *type);

/* Whether a member is there, and is not null, false, zero or empty. */
bool wf_part_has(const wf_json *part, const char *key);

const char *wf_part_string(const wf_json *part, const char *key, const char *otherwise);

/* How many items a list has; 0 for anything else. */
size_t wf_part_count(const wf_json *list);

weft_status wf_part_refuse(const char *name, const wf_json *part);

/* These two keep their strings in the tokenizer's arena. */
weft_status wf_read_pattern(weft_tokenizer *tokenizer, const wf_json *part, wf_pattern *pattern);
weft_status wf_read_replace(weft_tokenizer *tokenizer, const wf_json *part, wf_normalizer *steps);

bool wf_is_byte_level(const wf_json *pre_tokenizer);

/* The character that a Metaspace stage writes for a space, and when it starts a text with one. */
weft_status wf_read_metaspace(weft_tokenizer *tokenizer, const wf_json *part,
                              wf_split_stage *stage);

weft_status wf_read_normalizer(weft_tokenizer *tokenizer, const wf_json *part);
weft_status wf_read_pre_tokenizer(weft_tokenizer *tokenizer, const wf_json *part);

/* These two come after the vocabulary. The second changes each piece from its name to its text. */
weft_status wf_read_post_processor(weft_tokenizer *tokenizer, const wf_json *part);
weft_status wf_read_decoder(weft_tokenizer *tokenizer, const wf_json *part);

#endif
