#include "io/pdf/render.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/pdf/jpegs.h"

enum {
    HEADER_ROOM = 64,
    NUMBER_SIZE = 16,
    COLOUR_CHANNELS = 3
};

static size_t bytes_of(const wf_render_request *request, double width, double height) {
    return (size_t)(width * height) * (request->is_grey ? 1 : COLOUR_CHANNELS);
}

static weft_status keep(const void *bytes, size_t size, void *user) {
    wf_render *render = user;
    if (render->is_unwanted || size > render->capacity - render->size)
        return wf_fail(WEFT_ERROR_FORMAT, "pdftoppm drew more than the page");
    memcpy(render->bytes + render->size, bytes, size);
    render->size += size;
    return WEFT_OK;
}

static void *draw(void *argument) {
    wf_render *render = argument;
    const wf_render_request *request = &render->request;
    char dpi[NUMBER_SIZE];
    snprintf(dpi, sizeof dpi, "%d", request->dpi);
    wf_poppler_call call = {"pdftoppm",
                            request->path,
                            request->number,
                            request->number,
                            {"-cropbox", "-r", dpi, request->is_grey ? "-gray" : NULL},
                            (double)request->width * request->height + request->image_pixels};
    render->status = wf_poppler_run(&call, (weft_writer){keep, render});
    const char *problem =
        render->status == WEFT_OK ? wf_pdf_complaint(&call.end) : weft_last_error();
    if (!problem && request->has_jpegs && !render->is_unwanted &&
        wf_pdf_check_jpegs(request->path, request->number, request->image_pixels) != WEFT_OK)
        problem = weft_last_error();
    snprintf(render->problem, sizeof render->problem, "%s", problem ? problem : "");
    render->is_done = true;
    return NULL;
}

static void join(wf_render *render) {
    if (render->is_running)
        pthread_join(render->thread, NULL);
    render->is_running = false;
}

static void stop(wf_render *render) {
    render->is_unwanted = true;
    join(render);
    render->is_unwanted = render->is_done = false;
    render->request.number = 0;
}

weft_status wf_render_start(wf_render *render, const wf_render_request *request) {
    stop(render);
    /* The page's size is known to a hundredth of a point, so Poppler may find a pixel more. */
    const size_t room = HEADER_ROOM + bytes_of(request, request->width + 1, request->height + 1);
    if (room > render->capacity) {
        free(render->bytes);
        render->bytes = malloc(room);
        render->capacity = render->bytes ? room : 0;
    }
    if (!render->bytes)
        return wf_fail_memory();
    render->request = *request;
    render->size = 0;
    render->is_running = pthread_create(&render->thread, NULL, draw, render) == 0;
    if (render->is_running)
        return WEFT_OK;
    render->request.number = 0;
    return wf_fail(WEFT_ERROR_MEMORY, "cannot start a thread");
}

weft_status wf_render_wait(wf_render *render, weft_pixels *pixels) {
    join(render);
    if (render->status != WEFT_OK)
        return wf_fail(render->status, "%s", render->problem);
    char header[HEADER_ROOM] = {0}, *rest = header + strlen("P6\n");
    memcpy(header, render->bytes, render->size < sizeof header ? render->size : sizeof header - 1);
    const double width = wf_scan_number(&rest), height = wf_scan_number(&rest);
    const bool fits = width >= 1 && width <= render->request.width + 1 && height >= 1 &&
                      height <= render->request.height + 1 && wf_scan_word(&rest, "\n255\n");
    if (!fits ||
        render->size != (size_t)(rest - header) + bytes_of(&render->request, width, height))
        return wf_fail(WEFT_ERROR_FORMAT, "the PDF is damaged: pdftoppm could not draw the page");
    *pixels = (weft_pixels){render->bytes + (rest - header), (int)width, (int)height,
                            .format = render->request.is_grey ? WEFT_PIXELS_GREY : WEFT_PIXELS_RGB};
    return WEFT_OK;
}

void wf_render_free(wf_render *render) {
    stop(render);
    free(render->bytes);
}
