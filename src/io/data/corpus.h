/* What runs need of a corpus beyond weft/io.h. */
#ifndef WF_IO_DATA_CORPUS_H
#define WF_IO_DATA_CORPUS_H

#include "weft/io.h"

/* Fails if the path leads to one of the corpus's files. */
weft_status wf_corpus_check_output(const weft_corpus *corpus, const char *path);

#endif
