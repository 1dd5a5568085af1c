/* Reading the text that a model learns from. */
#ifndef WF_IO_CORPUS_H
#define WF_IO_CORPUS_H

#include "base/text.h"

/* Joins UTF-8 files, each from a new line, with no BOM and with LF for every line ending. */
weft_status wf_corpus_read(const char *const *paths, int count, wf_text *text);

#endif
