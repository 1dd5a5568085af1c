#ifndef WF_IO_DOCUMENT_DOCUMENT_H
#define WF_IO_DOCUMENT_DOCUMENT_H

#include "io/image/file.h"
#include "io/pdf/pages.h"
#include "weft/document.h"

struct weft_document {
    wf_arena arena, page_arena;
    const char *path;
    weft_document_options options;
    weft_image_file *image; /* or else it is a PDF */
    wf_pdf_pages pdf;
    const char *copy_folder, *copy; /* of a PDF that came through a pipe */
    int count;                      /* of the file's pages */
    WF_LIST(int) numbers;           /* of those that are picked, from 1 */
    weft_pixels latest;             /* the latest page that was decoded */
};

#endif
