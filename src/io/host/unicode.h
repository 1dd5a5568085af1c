/* The native host's normal forms and letter cases, which are utf8proc's. */
#ifndef WF_IO_HOST_UNICODE_H
#define WF_IO_HOST_UNICODE_H

#include "weft/host.h"

weft_status wf_unicode_normalize(weft_text_form form, const char *text, size_t size,
                                 weft_text_visitor visit, void *state, void *user);

#endif
