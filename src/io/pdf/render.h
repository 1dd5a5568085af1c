/* The pixels of a PDF's page, which are drawn while the caller does other work. */
#ifndef WF_IO_PDF_RENDER_H
#define WF_IO_PDF_RENDER_H

#include <pthread.h>
#include <stdatomic.h>

#include "io/pdf/programs.h"
#include "weft/ocr.h"

typedef struct wf_render_request {
    const char *path; /* as in wf_poppler_call */
    int number;       /* from 1 */
    int dpi;
    int width, height; /* that it has at that resolution */
    bool is_grey;
    double image_pixels; /* of its largest image */
    bool has_jpegs;
} wf_render_request;

/* A zeroed one is idle. It keeps its memory from page to page. */
typedef struct wf_render {
    wf_render_request request;
    pthread_t thread;
    bool is_running;
    atomic_bool is_unwanted;
    atomic_bool is_done; /* so wf_render_wait would return at once */
    char *bytes;         /* a PPM or PGM file */
    size_t size, capacity;
    weft_status status;
    char problem[WF_MESSAGE_SIZE]; /* the message of a failure, or else a sign of damage */
} wf_render;

/* Drops the page that it has, and starts on another. */
weft_status wf_render_start(wf_render *render, const wf_render_request *request);

/* The pixels last until the next start. */
weft_status wf_render_wait(wf_render *render, weft_pixels *pixels);

void wf_render_free(wf_render *render);

#endif
