/* Writing a PDF with qpdf, from objects in its JSON form. They wait in a temporary file, so that
 * the pages of a long document take no memory. */
#ifndef WF_IO_PDF_OBJECTS_H
#define WF_IO_PDF_OBJECTS_H

#include <jansson.h>

#include "base/arena.h"
#include "io/os/journal.h"
#include "weft/host.h"

typedef struct wf_pdf_objects {
    wf_arena arena;
    const char *folder, *path;
    wf_journal file;
    int written, last_id;
    const char *original; /* the path of the PDF that they change, or NULL for a new one */
    json_t *pages, *old;  /* what qpdf lists of that */
} wf_pdf_objects;

/* `objects` is zeroed, and must be freed after a failure too. */
weft_status wf_pdf_objects_start(wf_pdf_objects *objects, const char *original);
void wf_pdf_objects_free(wf_pdf_objects *objects);

/* A reference, such as "7 0 R", to an object that is yet to be put. */
const char *wf_pdf_reserve(wf_pdf_objects *objects);

/* What a value of the original is, or refers to. A stream gives NULL. */
json_t *wf_pdf_resolve(const wf_pdf_objects *objects, json_t *value);

/* Each adds or replaces an object, and takes over the value, of which NULL means that there was no
 * memory. The first also takes "trailer" for a reference. */
weft_status wf_pdf_put(wf_pdf_objects *objects, const char *reference, json_t *value);
weft_status wf_pdf_put_stream(wf_pdf_objects *objects, const char *reference, json_t *dictionary,
                              const void *bytes, size_t size);

/* The original's streams are copied as they are, but that bare ones are compressed. */
weft_status wf_pdf_objects_write(wf_pdf_objects *objects, weft_writer output);

#endif
