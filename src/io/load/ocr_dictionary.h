/* Dictionaries of recognizers, in files. */
#ifndef WF_IO_LOAD_OCR_DICTIONARY_H
#define WF_IO_LOAD_OCR_DICTIONARY_H

#include "base/text.h"

/* Appends the entries, one a line, of a text file or, by its name, of PaddleOCR's YAML. */
weft_status wf_dictionary_load(const char *path, wf_text *entries);

#endif
