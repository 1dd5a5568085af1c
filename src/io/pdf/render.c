#include "io/pdf/render.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEADER_ROOM = 64,
    NUMBER_SIZE = 16,
    COLOUR_CHANNELS = 3
};

static size_t bytes_of(const wf_render_request *request, double width, double height) {
    return (size_t)(width * height) * (request->is_grey ? 1 : COLOUR_CHANNELS);
}

static weft_status keep(const void *bytes, size_t size, void *user) {
    wf_render *self = user;
    if (self->is_unwanted || size > self->capacity - self->size)
        return wf_fail(WEFT_ERROR_FORMAT, "pdftoppm drew more than the page");
    memcpy(self->bytes + self->size, bytes, size);
    self->size += size;
    return WEFT_OK;
}

static void *draw(void *argument) {
    wf_render *self = argument;
    const wf_render_request *request = &self->request;
    char dpi[NUMBER_SIZE];
    snprintf(dpi, sizeof dpi, "%d", request->dpi);
    wf_poppler_call call = {"pdftoppm",
                            request->path,
                            request->number,
                            request->number,
                            {"-cropbox", "-r", dpi, request->is_grey ? "-gray" : NULL}};
    self->status = wf_poppler_run(&call, (weft_writer){keep, self});
    const char *problem = self->status == WEFT_OK ? wf_pdf_complaint(&call.end) : weft_last_error();
    snprintf(self->problem, sizeof self->problem, "%s", problem ? problem : "");
    return NULL;
}

static void join(wf_render *self) {
    if (self->is_running)
        pthread_join(self->thread, NULL);
    self->is_running = false;
}

static void stop(wf_render *self) {
    self->is_unwanted = true;
    join(self);
    self->is_unwanted = false;
    self->request.number = 0;
}

weft_status wf_render_start(wf_render *self, const wf_render_request *request) {
    stop(self);
    /* The page's size is known to a hundredth of a point, so Poppler may find a pixel more. */
    const size_t room = HEADER_ROOM + bytes_of(request, request->width + 1, request->height + 1);
    if (room > self->capacity) {
        free(self->bytes);
        self->bytes = malloc(room);
        self->capacity = self->bytes ? room : 0;
    }
    if (!self->bytes)
        return wf_fail_memory();
    self->request = *request;
    self->size = 0;
    self->is_running = pthread_create(&self->thread, NULL, draw, self) == 0;
    if (self->is_running)
        return WEFT_OK;
    self->request.number = 0;
    return wf_fail(WEFT_ERROR_MEMORY, "cannot start a thread");
}

weft_status wf_render_wait(wf_render *self, weft_pixels *pixels) {
    join(self);
    if (self->status != WEFT_OK)
        return wf_fail(self->status, "%s", self->problem);
    char header[HEADER_ROOM] = {0}, *rest = header + strlen("P6\n");
    memcpy(header, self->bytes, self->size < sizeof header ? self->size : sizeof header - 1);
    const double width = wf_scan_number(&rest), height = wf_scan_number(&rest);
    const bool fits = width >= 1 && width <= self->request.width + 1 && height >= 1 &&
                      height <= self->request.height + 1 && wf_scan_word(&rest, "\n255\n");
    if (!fits || self->size != (size_t)(rest - header) + bytes_of(&self->request, width, height))
        return wf_fail(WEFT_ERROR_FORMAT, "the PDF is damaged: pdftoppm could not draw the page");
    *pixels = (weft_pixels){self->bytes + (rest - header), (int)width, (int)height,
                            .format = self->request.is_grey ? WEFT_PIXELS_GREY : WEFT_PIXELS_RGB};
    return WEFT_OK;
}

void wf_render_free(wf_render *self) {
    stop(self);
    free(self->bytes);
}
