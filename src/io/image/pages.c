#include "io/image/pages.h"

static void *decode_next(void *argument) {
    wf_image_pages *pages = argument;
    pages->is_next_good =
        wf_image_file_decode(pages->file, pages->next_number - 1, &pages->next) == WEFT_OK;
    return NULL;
}

static void join(wf_image_pages *pages) {
    if (pages->is_running)
        pthread_join(pages->thread, NULL);
    pages->is_running = false;
}

void wf_image_pages_start(wf_image_pages *pages, int number) {
    if (pages->next_number == number)
        return;
    join(pages);
    pages->next_number = number;
    pages->is_next_good = false;
    pages->is_running = pthread_create(&pages->thread, NULL, decode_next, pages) == 0;
}

weft_status wf_image_pages_get(wf_image_pages *pages, int number) {
    if (pages->current_number == number)
        return WEFT_OK;
    join(pages);
    pages->current_number = 0;
    if (pages->next_number == number && pages->is_next_good) {
        pixDestroy(&pages->current.pix);
        pages->current = pages->next;
        pages->next = (wf_decoded){0};
        pages->next_number = 0;
    } else { /* One that has failed does so again, with its message in this thread. */
        WF_TRY(wf_image_file_decode(pages->file, number - 1, &pages->current));
    }
    pages->current_number = number;
    return WEFT_OK;
}

void wf_image_pages_free(wf_image_pages *pages) {
    join(pages);
    pixDestroy(&pages->current.pix);
    pixDestroy(&pages->next.pix);
    weft_image_file_close(pages->file);
}
