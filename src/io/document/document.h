#ifndef WF_IO_DOCUMENT_DOCUMENT_H
#define WF_IO_DOCUMENT_DOCUMENT_H

#include "io/image/pages.h"
#include "io/pdf/pages.h"
#include "weft/document.h"

struct weft_document {
    wf_arena arena, page_arena;
    const char *path;
    weft_document_options options;
    wf_image_pages image; /* if that has no file, it is a PDF */
    wf_pdf_pages pdf;
    const char *copy_folder, *copy; /* of a PDF that came through a pipe */
    int count;                      /* of the file's pages */
    WF_LIST(int) numbers;           /* of those that are picked, from 1 */
    struct wf_prefetched {
        int index;
        uint64_t ticket;
    } prefetched; /* the page that the reader has started on */
};

#endif
