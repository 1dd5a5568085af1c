/* A searchable PDF: the pages of one PDF, or of any images, with their text laid over them. */
#ifndef WF_IO_DOCUMENT_SEARCHABLE_H
#define WF_IO_DOCUMENT_SEARCHABLE_H

#include "io/document/document.h"
#include "io/pdf/layer.h"

/* A zeroed one has no pages. */
typedef struct wf_searchable {
    wf_pdf_objects objects;
    wf_layer_fonts fonts;
    bool is_started;
    const char *save_state; /* a stream that goes before a page's own content */
    const char *tree;       /* the parent of new pages, and */
    json_t *kids;
} wf_searchable;

weft_status wf_searchable_add(wf_searchable *self, weft_document *document, const weft_page *page);
weft_status wf_searchable_write(wf_searchable *self, weft_writer output);
void wf_searchable_free(wf_searchable *self);

#endif
