/* A tokenizer with its chat template and the names of its special tokens, from their files. */
#ifndef WF_IO_LOAD_TOKENIZER_FILE_H
#define WF_IO_LOAD_TOKENIZER_FILE_H

#include "base/size.h"
#include "weft/io.h"

#define WF_MOST_TOKENIZER_BYTES ((size_t)(256 * WF_MIB))

#define WF_TOKENIZER_FILE "tokenizer.json"
#define WF_TOKENIZER_CONFIG "tokenizer_config.json"
#define WF_SPECIAL_TOKENS_MAP "special_tokens_map.json"
#define WF_CHAT_TEMPLATE_FILE "chat_template.jinja"

/* Gives the path of the file with this name that goes with a tokenizer, or NULL if there is none.
 */
typedef weft_status (*wf_tokenizer_finder)(const char *name, const char **path, void *user);

/* Reads a tokenizer.json, and then those of special_tokens_map.json, tokenizer_config.json and
 * chat_template.jinja that `find` gives. A failure leaves `tokenizer` NULL. */
weft_status wf_tokenizer_load_with(const char *path, wf_tokenizer_finder find, void *user,
                                   weft_tokenizer **tokenizer);

/* The same with the files in its folder. They count only for a file named tokenizer.json. */
weft_status wf_tokenizer_load(const char *path, weft_tokenizer **tokenizer);

weft_status wf_produce_tokenizer(weft_writer writer, void *tokenizer);

#endif
