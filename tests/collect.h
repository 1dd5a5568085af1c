/* A weft_writer for tests, which gathers a file in memory. */
#ifndef TESTS_COLLECT_H
#define TESTS_COLLECT_H

#include "base/text.h"
#include "weft/host.h"

static inline weft_status collect_bytes(const void *bytes, size_t size, void *text) {
    wf_text_append(text, bytes, size);
    return WEFT_OK;
}

static inline weft_writer collect_in(wf_text *text) {
    return (weft_writer){collect_bytes, text};
}

#endif
