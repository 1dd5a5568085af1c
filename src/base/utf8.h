#ifndef WF_BASE_UTF8_H
#define WF_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    WF_CODE_POINTS = 0x110000,
    WF_UTF8_MOST_BYTES = 4
};

/* Reads the first character of `size` bytes, at least one. Gives its length, or 0 if it is not
 * well-formed UTF-8. */
size_t wf_utf8_decode(const char *text, size_t size, uint32_t *code_point);

/* How many of the first bytes are well-formed UTF-8, and whether that is all of them. */
size_t wf_utf8_valid_size(const char *text, size_t size);
bool wf_utf8_is_valid(const char *text, size_t size);

/* Writes a character and gives its length. */
size_t wf_utf8_encode(uint32_t code_point, char bytes[WF_UTF8_MOST_BYTES]);

/* The length of the byte order mark at the start of a text; 0 if it has none. */
size_t wf_utf8_bom_size(const char *text, size_t size);

#endif
