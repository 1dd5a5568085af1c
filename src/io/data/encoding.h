/* Files in other encodings than UTF-8. A byte order mark or the user says which; nothing is
 * guessed.
 */
#ifndef WF_IO_DATA_ENCODING_H
#define WF_IO_DATA_ENCODING_H

#include "base/text.h"
#include "weft/host.h"

/* The encoding that the bytes' mark names, or else `given`. NULL stands for UTF-8. */
const char *wf_encoding_of(const weft_bytes *bytes, const char *given);

/* Fails if iconv does not know the name. */
weft_status wf_encoding_check(const char *encoding);

/* Whether ordinary text has zero bytes in it, as in UTF-16. */
bool wf_encoding_is_wide(const char *encoding);

/* Appends the bytes as UTF-8. With WEFT_ERROR_FORMAT, `text` has all before the bad bytes. */
weft_status wf_encoding_convert(const char *encoding, const weft_bytes *bytes, wf_text *text);

#endif
