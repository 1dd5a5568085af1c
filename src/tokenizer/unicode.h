/* What tokenizers and templates need to know of characters. Their text is well-formed UTF-8. */
#ifndef WF_TOKENIZER_UNICODE_H
#define WF_TOKENIZER_UNICODE_H

#include <stdint.h>

#include "base/text.h"
#include "weft/host.h"

/* Whether a character has Unicode's property White_Space. */
bool wf_is_space(uint32_t code_point);

/* Where the character that starts at `at` ends, and where the one that ends there starts. */
size_t wf_next_character(const char *text, size_t size, size_t at);
size_t wf_previous_character(const char *text, size_t at);

/* The bytes of the characters at a text's start, or at its end, that pass a test. */
size_t wf_leading(const char *text, size_t size, bool (*test)(uint32_t));
size_t wf_trailing(const char *text, size_t size, bool (*test)(uint32_t));

/* Where `part` first occurs from `at` on, or `size`. It is not empty. */
size_t wf_find(const char *text, size_t size, size_t at, const char *part, size_t part_size);

/* Appends a text in a normal form, or in a letter case. */
weft_status wf_append_in_form(const weft_host *host, weft_text_form form, const char *text,
                              size_t size, wf_text *result);

/* Fails with the place of the first byte that is not UTF-8. */
weft_status wf_check_utf8(const char *text, size_t size);

#endif
