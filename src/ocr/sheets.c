#include "ocr/sheets.h"

#include <stdatomic.h>

enum {
    MOST_ENLARGEMENT = 8, /* by default; the detector loses letters that are blown up further */
    /* A second page takes five to eight bytes a pixel, which the networks should never miss. */
    BUDGET_FOR_A_PIXEL = 256
};

/* One count for all readers, so that none takes another's ticket for its own. */
static atomic_uint_least64_t tickets;

/* The map of a sheet that is not read may still be on its way into the arena. */
static weft_status clear(const wf_sheets *self, wf_sheet *sheet) {
    const weft_status status = sheet->ticket ? weft_device_wait(self->networks->device) : WEFT_OK;
    sheet->ticket = 0;
    wf_arena_free(&sheet->arena);
    return status;
}

static wf_sheet *spare(wf_sheets *self) {
    return &self->both[self->both[1].ticket < self->both[0].ticket];
}

static weft_status start(const wf_sheets *self, wf_sheet *sheet, const weft_pixels *image,
                         weft_ocr_read_options options) {
    WF_TRY(clear(self, sheet));
    sheet->width = image->width;
    sheet->height = image->height;
    sheet->options = options;
    wf_page *page = &sheet->page;
    weft_status status = wf_page_load(page, self->networks->device, image, &options);
    if (status == WEFT_ERROR_MEMORY && wf_networks_make_room(self->networks))
        status = wf_page_load(page, self->networks->device, image, &options);
    if (status != WEFT_OK || options.single_line)
        return status;
    if (options.min_side == 0)
        options.min_side =
            (int)wf_min(WF_USUAL_MIN_SIDE, MOST_ENLARGEMENT * wf_min(page->width, page->height));
    return wf_detection_start(self->networks, page, &options, self->scratch, &sheet->arena,
                              &sheet->detection);
}

weft_status wf_sheets_prefetch(wf_sheets *self, const weft_pixels *image,
                               const weft_ocr_read_options *options, uint64_t *ticket) {
    const weft_device *device = self->networks->device;
    const uint64_t pixels = (uint64_t)image->width * (uint64_t)image->height;
    *ticket = 0;
    if (device->target.is_host || pixels > device->usage.budget / BUDGET_FOR_A_PIXEL)
        return WEFT_OK;
    wf_sheet *sheet = spare(self);
    WF_TRY(start(self, sheet, image, *options));
    *ticket = sheet->ticket = ++tickets;
    return WEFT_OK;
}

static bool was_started_with(const wf_sheet *sheet, const weft_pixels *image,
                             const weft_ocr_read_options *options) {
    const weft_ocr_read_options *own = &sheet->options;
    return sheet->width == image->width && sheet->height == image->height &&
           own->single_line == options->single_line && own->min_side == options->min_side &&
           own->max_side == options->max_side && own->pixel_threshold == options->pixel_threshold;
}

weft_status wf_sheets_get(wf_sheets *self, const weft_pixels *image,
                          const weft_ocr_read_options *options, uint64_t ticket,
                          const wf_sheet **result) {
    wf_sheet *sheet = &self->both[self->both[1].ticket == ticket];
    if (ticket == 0 || sheet->ticket != ticket) {
        sheet = spare(self);
        WF_TRY(start(self, sheet, image, *options));
    } else if (!was_started_with(sheet, image, options)) {
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the ticket is for an image of another size, or for other options");
    }
    if (!options->single_line)
        WF_TRY(wf_detection_finish(self->networks->device, &sheet->detection));
    sheet->ticket = 0;
    *result = sheet;
    return WEFT_OK;
}

void wf_sheets_free(wf_sheets *self) {
    for (wf_sheet *sheet = self->both; sheet < self->both + WF_COUNT(self->both); sheet++) {
        (void)clear(self, sheet);
        wf_page_free(&sheet->page);
    }
}
