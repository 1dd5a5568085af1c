/* The files that are not text: what holds other files, documents, and Parquet. Each library is
 * loaded when a file first needs it.
 *
 * WEFT_ERROR_FORMAT and WEFT_ERROR_LIMIT blame the file, and WEFT_ERROR_UNSUPPORTED is a missing
 * library. Their message goes on from the file's name, as in "is encrypted". */
#ifndef WF_IO_DATA_CONVERT_H
#define WF_IO_DATA_CONVERT_H

#include "base/size.h"
#include "base/text.h"
#include "weft/io.h"

/* Gives `status`, with such a message in place of one that is a sentence of its own. */
static inline weft_status wf_cannot_be_read(weft_status status) {
    bool goes_on = status == WEFT_ERROR_FORMAT || status == WEFT_ERROR_LIMIT ||
                   status == WEFT_ERROR_UNSUPPORTED;
    return goes_on ? wf_fail(status, "cannot be read: %s", weft_last_error()) : status;
}

/* ---- unpack.c ---- */

typedef enum wf_packing {
    WF_PACKING_GZIP,
    WF_PACKING_STREAM, /* Zstandard, xz or bzip2 */
    WF_PACKING_ARCHIVE /* ZIP or tar */
} wf_packing;

typedef struct wf_unpacker wf_unpacker;

typedef struct wf_member {
    /* Until the next one. It is NULL at the end, and empty for what a compressed file holds. */
    const char *name;
    bool is_file;  /* and not a link or a device; folders are passed over */
    uint64_t size; /* as the archive claims, or 0 */
} wf_member;

weft_status wf_unpacker_open(wf_packing packing, const weft_bytes *bytes, wf_unpacker **unpacker);
weft_status wf_unpacker_next(wf_unpacker *unpacker, wf_member *member);

/* Gives fewer bytes than there is room for only at the member's end. */
weft_status wf_unpacker_read(wf_unpacker *unpacker, char *bytes, size_t room, size_t *size);

void wf_unpacker_close(wf_unpacker *unpacker);

/* ---- markup.c. Both append the text that a reader sees, with a blank line between paragraphs and
 * a tab between a table's cells. ---- */

#define WF_MOST_MARKUP_BYTES ((size_t)(256 * WF_MIB))

/* `encoding` is as in weft_corpus_options. */
weft_status wf_html_text(const weft_bytes *bytes, const char *encoding, wf_text *text);
weft_status wf_docx_text(const weft_bytes *bytes, wf_text *text);

/* ---- parquet.c ---- */

/* Writes the rows as JSON Lines, with null in each column that no record reads. `pads` tells
 * whether a null within a column stands for a member that is missing. */
weft_status wf_parquet_write(const char *path, const weft_corpus_options *options,
                             size_t most_memory, weft_writer writer, bool *pads);

/* ---- pages.c ---- */

/* The name of the models, if they are published ones. NULL for others, and for none. */
const char *wf_ocr_published_name(const weft_ocr_load_options *ocr);

/* A zeroed one with its `options` is ready. The device and the models are opened for the first
 * page that needs them. */
typedef struct wf_page_reader {
    const weft_corpus_options *options;
    weft_device *own_device;
    weft_ocr *ocr;
    bool failed; /* those could not be opened, for which no file is to blame */
    bool has_cached;
} wf_page_reader;

typedef struct wf_pages {
    wf_text text;
    char missing[WF_MESSAGE_SIZE]; /* says which pages it lacks and why, or is empty */
} wf_pages;

/* The text of a PDF or of an image, whose `bytes` are those of the file at `path`. */
weft_status wf_pages_read(wf_page_reader *reader, const char *path, const weft_bytes *bytes,
                          wf_pages *pages);
void wf_page_reader_close(wf_page_reader *reader, bool succeeded);

#endif
