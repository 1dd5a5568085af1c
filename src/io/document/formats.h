/* The formats that are text. Each appends one page. */
#ifndef WF_IO_DOCUMENT_FORMATS_H
#define WF_IO_DOCUMENT_FORMATS_H

#include "base/text.h"
#include "weft/document.h"

typedef struct wf_written_page {
    const weft_page *page;
    const char *path;
    int index;     /* among those that are written */
    bool is_named; /* the text says where it starts */
} wf_written_page;

void wf_write_json_page(wf_text *text, const wf_written_page *written);
void wf_write_markdown_page(wf_text *text, const wf_written_page *written);

/* Its pages stand between a start and an end. */
void wf_write_hocr_page(wf_text *text, const wf_written_page *written);
void wf_write_hocr_start(wf_text *text);
void wf_write_hocr_end(wf_text *text);

/* Appends any bytes as text of XML or HTML. */
void wf_write_escaped(wf_text *text, const char *bytes);

#endif
