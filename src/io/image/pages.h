/* Going through the pages of an image file. The next is decoded while the caller has one. */
#ifndef WF_IO_IMAGE_PAGES_H
#define WF_IO_IMAGE_PAGES_H

#include <pthread.h>

#include "io/image/file.h"

/* The caller sets `file`, which is then this one's, and zeroes the rest. */
typedef struct wf_image_pages {
    weft_image_file *file;
    wf_decoded current, next;
    int current_number, next_number; /* from 1, or 0 for none */
    pthread_t thread;
    bool is_running, is_next_good;
} wf_image_pages;

/* Starts on a page, if it can. */
void wf_image_pages_start(wf_image_pages *pages, int number);

/* Makes a page the current one. */
weft_status wf_image_pages_get(wf_image_pages *pages, int number);

void wf_image_pages_free(wf_image_pages *pages);

#endif
