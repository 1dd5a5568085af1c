/* From records to a tokenizer, and to a file of tokens: their ids as int32_t, then a checksum.
 * Where there are replies, their bounds follow the ids, and then the count of those with a minus
 * sign. */
#ifndef WF_IO_DATA_TOKENS_H
#define WF_IO_DATA_TOKENS_H

#include "io/data/file.h"

/* The share of the text that learning leaves out. A tokenizer of characters must have them all. */
static inline double wf_data_held_out(const weft_corpus_options *options) {
    return options->learn && options->learn->kind == WEFT_TOKENIZER_BPE
               ? options->validation_fraction
               : 0;
}

weft_status wf_data_learn(const wf_data_files *files, const weft_corpus_options *options,
                          weft_tokenizer **tokenizer);

weft_status wf_data_encode(const wf_data_files *files, const weft_corpus_options *options,
                           const weft_tokenizer *tokenizer, weft_writer writer);

/* Finds the ids in what wf_data_encode wrote. False if that is damaged. */
bool wf_data_tokens_in(const void *bytes, size_t size, weft_lm_data *tokens);

#endif
