/* Documents in, text out: PDF files and images, a page at a time. It is part of libweft_io, and
 * docs/documents.md describes it. PDF files need Poppler's programs, which Weft runs.
 *
 * A document belongs to one thread at a time, which is that of its reader if it has one. */
#ifndef WEFT_DOCUMENT_H
#define WEFT_DOCUMENT_H

#include "weft/host.h"
#include "weft/ocr.h"

WEFT_BEGIN_DECLS

typedef struct weft_document weft_document;

typedef struct weft_document_options {
    const char *pages; /* such as "1-3,7,10-"; the default is all */
    bool force;        /* recognise even the pages that have text of their own */
    int dpi;           /* of a PDF's pixels; the default is a scan's own, and else 200 */
    /* Optional. Gives the reader for a page that has to be recognised, so that a caller can load
     * the models when they are first needed. With none, such a page is WEFT_PAGE_UNREAD. */
    weft_status (*get_reader)(void *user, weft_ocr **ocr);
    void *user;
    weft_ocr_read_options read;
} weft_document_options;

/* Fails for options that weft_document_open would refuse for any file. */
WEFT_API weft_status weft_document_check_options(const weft_document_options *options);

/* Opens a PDF file, or an image as weft_image_file_open does. It may be a pipe. A PDF that needs a
 * password or is damaged is WEFT_ERROR_FORMAT, and with no Poppler it is WEFT_ERROR_UNSUPPORTED. */
WEFT_API weft_status weft_document_open(const char *path, const weft_document_options *options,
                                        weft_document **document);
WEFT_API void weft_document_close(weft_document *document);

/* How many pages the options pick. */
WEFT_API int weft_document_pages(const weft_document *document);

typedef enum weft_page_source {
    WEFT_PAGE_OWN_TEXT, /* which is none on a blank page */
    WEFT_PAGE_RECOGNIZED,
    WEFT_PAGE_UNREAD /* it needs a reader, and has no lines */
} weft_page_source;

typedef enum weft_block_kind {
    WEFT_BLOCK_PARAGRAPH,
    WEFT_BLOCK_HEADING,
    WEFT_BLOCK_TABLE
} weft_block_kind;

/* Lines that belong together. */
typedef struct weft_block {
    weft_block_kind kind;
    int first_line, line_count;
    /* Its lines, joined. A table has a line end between its rows, and a tab between cells. */
    const char *text;
} weft_block;

typedef struct weft_page {
    int number, count; /* its place in the file, from 1, and the pages that the file has */
    weft_page_source source;
    int width, height;      /* in pixels, which all boxes are in too */
    double dpi;             /* 0 for an image */
    weft_ocr_result result; /* its lines and words, in reading order */
    const weft_block *blocks;
    int block_count;
    const char *text;    /* that of the blocks, each with a line end, and an empty line between */
    const char *warning; /* what was wrong with a page that could still be read, or NULL */
} weft_page;

/* Reads one of the picked pages, from 0. All of it lasts until the next read of the document or of
 * its reader. The pages after it are decoded meanwhile. After a failure the others can be read. */
WEFT_API weft_status weft_document_read(weft_document *document, int index, weft_page *page);

/* The pixels of one of the picked pages. They last until the next call of either function. */
WEFT_API weft_status weft_document_pixels(weft_document *document, int index, weft_pixels *pixels);

/* Starts to decode the first pages that need a reader, and returns. Call it on the next document
 * while another is read. What fails is reported when its page is read. */
WEFT_API void weft_document_prefetch(weft_document *document);

/* ---- Writing what was read ---- */

typedef enum weft_document_format {
    WEFT_DOCUMENT_LINES, /* each line as it was found */
    WEFT_DOCUMENT_TEXT,  /* the text of weft_page */
    WEFT_DOCUMENT_JSON,  /* one object a page, on one line */
    WEFT_DOCUMENT_MARKDOWN,
    WEFT_DOCUMENT_HOCR,
    WEFT_DOCUMENT_PDF /* one PDF or any images, with an invisible text layer; it needs qpdf */
} weft_document_format;

typedef struct weft_document_writer weft_document_writer;

typedef struct weft_document_writer_options {
    weft_document_format format;
    bool name_pages; /* in lines, text and Markdown, say where each page starts */
} weft_document_writer_options;

/* `output` gets each page as it is added, but a PDF only when it is finished. */
WEFT_API weft_status weft_document_writer_create(weft_writer output,
                                                 const weft_document_writer_options *options,
                                                 weft_document_writer **writer);
WEFT_API void weft_document_writer_destroy(weft_document_writer *writer);

/* Adds the page that the document has just given. */
WEFT_API weft_status weft_document_writer_add(weft_document_writer *writer, weft_document *document,
                                              const weft_page *page);

/* Ends the output. A PDF that was added must still be open. */
WEFT_API weft_status weft_document_writer_finish(weft_document_writer *writer);

WEFT_END_DECLS

#endif
