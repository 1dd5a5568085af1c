/* Paragraphs, headings and tables, from the places of lines that are in reading order. */
#ifndef WF_IO_DOCUMENT_BLOCKS_H
#define WF_IO_DOCUMENT_BLOCKS_H

#include "base/arena.h"
#include "weft/document.h"

/* Sets a page's blocks and its text. */
weft_status wf_find_blocks(weft_page *result, wf_arena *arena);

#endif
