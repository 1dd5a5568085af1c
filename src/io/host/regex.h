/* The native host's regular expressions, which are PCRE2's. */
#ifndef WF_IO_HOST_REGEX_H
#define WF_IO_HOST_REGEX_H

#include "weft/host.h"

weft_status wf_regex_compile(const char *pattern, void **regex, void *user);
weft_status wf_regex_match(void *regex, const char *text, size_t size, weft_match_visitor visit,
                           void *state, void *user);
void wf_regex_free(void *regex, void *user);

#endif
