/* The steps from an image to its lines, in order. */
#include <math.h>
#include <stdlib.h>

#include "ocr/gutters.h"
#include "ocr/layout/order.h"
#include "ocr/layout/skew.h"
#include "ocr/pixels.h"
#include "ocr/sheets.h"
#include "ocr/survey.h"

#define UPRIGHT_ASPECT 1.5 /* a box that is this much taller than wide holds text on its side */
#define GOOD_SCORE 0.9f    /* a line that reads worse is tried upside down */
#define CLEAR_GAIN 0.1f    /* and stays so if it then reads this much better */
#define SMALL_LOSS                                                                                 \
    0.05f                /* a line is turned as its page is, unless it then reads this much worse  \
                          */
#define TALLEST_TEXT 2.5 /* times its width, as a box of one narrow letter is */
#define MOST_UNCLIP 10.0
#define LEAST_LOSSY_STEP 1.1 /* a page that is reduced by less reads as the image would */

enum {
    LEAST_SAFE_HEIGHT = 24, /* of a box on the page; a lower one reads better at a larger size */
    MOST_MIN_SIDE = 2048,
    MOST_MAX_SIDE = 8192
};

static const weft_ocr_read_options defaults = {.max_side = 2000,
                                               .pixel_threshold = 0.3,
                                               .box_threshold = 0.5,
                                               .unclip = 1.6,
                                               .min_score = 0.5};

struct weft_ocr {
    weft_ocr_models models;
    wf_networks networks;
    wf_sheets sheets;
    weft_buffer *scratch;
    wf_arena arena; /* of the latest image */
};

static weft_status set_up(weft_ocr *ocr, weft_device *device, const weft_ocr_options *options) {
    if (!device || !ocr->models.recognizer)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "weft_ocr_create: the device or the recognizer is NULL");
    weft_ocr_options chosen = options ? *options : (weft_ocr_options){0};
    /* The networks' values fit f16, and a close call between two letters needs its bits. */
    if (chosen.compile.precision == WEFT_PRECISION_MIXED)
        chosen.compile.precision = WEFT_PRECISION_MIXED_F16;
    return wf_networks_open(&ocr->networks, device, &ocr->models, &chosen.compile);
}

weft_status weft_ocr_create(weft_device *device, const weft_ocr_models *models,
                            const weft_ocr_options *options, weft_ocr **result) {
    weft_ocr *ocr = models && result ? calloc(1, sizeof *ocr) : NULL;
    if (!ocr && models && models->release)
        models->release(models);
    WF_REQUIRE(result);
    *result = NULL;
    WF_REQUIRE(models);
    if (!ocr)
        return wf_fail_memory();
    ocr->models = *models;
    ocr->sheets = (wf_sheets){&ocr->networks, &ocr->scratch};
    weft_status status = set_up(ocr, device, options);
    ocr->models.dictionary = NULL;
    if (status == WEFT_OK)
        *result = ocr;
    else
        weft_ocr_destroy(ocr);
    return status;
}

void weft_ocr_destroy(weft_ocr *ocr) {
    if (!ocr)
        return;
    wf_sheets_free(&ocr->sheets);
    wf_networks_free(&ocr->networks);
    weft_buffer_destroy(ocr->scratch);
    wf_arena_free(&ocr->arena);
    if (ocr->models.release)
        ocr->models.release(&ocr->models);
    free(ocr);
}

static weft_status check_range(const char *name, double value, double least, double most) {
    if (value >= least && value <= most)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_ARGUMENT, "weft_ocr_read: %s is %g, not from %g to %g", name, value,
                   least, most);
}

/* Gives a field its default if it is zero, and checks it. */
#define SETTLE(field, least, most)                                                                 \
    check_range(#field, options->field = options->field != 0 ? options->field : defaults.field,    \
                least, most)

/* The default of min_side follows from the page, so that stays zero. */
static weft_status settle_options(weft_ocr_read_options *options) {
    if (options->min_side != 0)
        WF_TRY(check_range("min_side", options->min_side, WF_GRID, MOST_MIN_SIDE));
    WF_TRY(SETTLE(max_side, WF_GRID, MOST_MAX_SIDE));
    WF_TRY(SETTLE(pixel_threshold, 0, 1));
    WF_TRY(SETTLE(box_threshold, 0, 1));
    WF_TRY(SETTLE(unclip, 0, MOST_UNCLIP));
    return SETTLE(min_score, -INFINITY, 1);
}

static bool stands_upright(const wf_quad *box) {
    wf_crop crop = wf_crop_of(box, 0, 1);
    return crop.size[1] >= UPRIGHT_ASPECT * crop.size[0];
}

static weft_status find_lines(weft_ocr *ocr, const wf_sheet *sheet,
                              const weft_ocr_read_options *options, wf_ocr_lines *lines) {
    const wf_page *page = &sheet->page;
    if (options->single_line) {
        wf_quad all = {{{0, 0}, {page->width, 0}, {page->width, page->height}, {0, page->height}}};
        return WF_PUSH(&ocr->arena, lines, (wf_ocr_line){all}) ? WEFT_OK : wf_fail_memory();
    }
    wf_quads boxes = {0};
    WF_TRY(wf_find_boxes(&sheet->detection.map, options, page->width, page->height, &ocr->arena,
                         &boxes));
    for (int i = 0; i < boxes.count; i++)
        if (!WF_PUSH(&ocr->arena, lines,
                     (wf_ocr_line){boxes.items[i], stands_upright(&boxes.items[i]) ? 1 : 0}))
            return wf_fail_memory();
    return WEFT_OK;
}

/* A way to read some lines again. */
typedef struct retry {
    /* Gives a line's own, to leave it out. */
    int (*turns)(const wf_ocr_line *line, const wf_ocr_lines *all, int usual);
    bool (*is_better)(float score, float before);
} retry;

/* The recognizer is unsure of text that is upside down, which makes it a classifier too. */
static int upside_down(const wf_ocr_line *line, const wf_ocr_lines *all, int usual) {
    (void)all, (void)usual;
    return line->reading.score < GOOD_SCORE ? (line->turns + 2) % WF_CORNERS : line->turns;
}

static bool is_clearly_better(float score, float before) {
    return score >= fmaxf(GOOD_SCORE, before + CLEAR_GAIN);
}

static double area_of(const wf_quad *box) {
    return wf_quad_side(box, 0) * wf_quad_side(box, 1);
}

/* The detector may give one stroke of a large character a box of its own. Some way of turning that
 * makes a letter of it. */
static bool is_part_of_another(const wf_ocr_line *line, const wf_ocr_lines *all) {
    for (const wf_ocr_line *other = all->items; other < all->items + all->count; other++)
        if (area_of(&other->box) > area_of(&line->box) &&
            wf_quad_holds_centre(&other->box, &line->box))
            return true;
    return false;
}

/* The box of a short text does not show which way that runs, and 86 reads well upside down. */
static int as_the_page(const wf_ocr_line *line, const wf_ocr_lines *all, int usual) {
    const bool fits =
        wf_quad_side(&line->box, usual + 1) < TALLEST_TEXT * wf_quad_side(&line->box, usual);
    return fits && usual != line->turns && !is_part_of_another(line, all) ? usual : line->turns;
}

static bool is_about_as_good(float score, float before) {
    return score > before - SMALL_LOSS;
}

static weft_status read_again(const wf_line_context *context, retry way, wf_ocr_lines *lines) {
    const int usual = wf_usual_turns(lines->items, lines->count);
    wf_ocr_lines turned = {0};
    for (int i = 0; i < lines->count; i++) {
        const wf_ocr_line line = {lines->items[i].box, way.turns(&lines->items[i], lines, usual)};
        if (line.turns != lines->items[i].turns && !WF_PUSH(context->arena, &turned, line))
            return wf_fail_memory();
    }
    WF_TRY(wf_lines_recognize(context, turned.items, turned.count));
    for (int i = 0, tried = 0; tried < turned.count; i++) {
        wf_ocr_line *line = &lines->items[i];
        if (way.turns(line, lines, usual) == line->turns)
            continue;
        const wf_ocr_line *other = &turned.items[tried++];
        if (way.is_better(other->reading.score, line->reading.score))
            *line = *other;
    }
    return WEFT_OK;
}

/* One reading of an image, at one size. */
typedef struct pass {
    weft_ocr *ocr;
    const weft_pixels *image;
    weft_ocr_read_options options;
    uint64_t ticket;                  /* of its prefetch, or 0 */
    bool may_lose_print, loses_print; /* the first until the image has been looked at */
    const wf_page *page;
    wf_ocr_lines lines; /* in the image's pixels, once they are read */
} pass;

static wf_quad on_image(const pass *self, wf_quad box) {
    const wf_page *page = self->page;
    for (int i = 0; i < WF_CORNERS; i++) {
        wf_point *corner = &box.corners[i];
        corner->x = corner->x * self->image->width / page->width;
        corner->y =
            (corner->y - page->margin) * self->image->height / (page->height - 2 * page->margin);
    }
    return box;
}

static wf_quad on_page(const pass *self, wf_quad box) {
    const wf_page *page = self->page;
    for (int i = 0; i < WF_CORNERS; i++) {
        wf_point *corner = &box.corners[i];
        corner->x = corner->x * page->width / self->image->width;
        corner->y =
            corner->y * (page->height - 2 * page->margin) / self->image->height + page->margin;
    }
    return box;
}

static weft_status part_columns(const pass *self, wf_ocr_lines *lines) {
    wf_quad *places = WF_NEW(&self->ocr->arena, wf_quad, lines->count);
    if (!places)
        return wf_fail_memory();
    for (int i = 0; i < lines->count; i++)
        places[i] = on_image(self, lines->items[i].box);
    return wf_cut_at_gutters(self->image, places, &self->ocr->arena, lines);
}

static bool lies_in_any(const wf_quad *box, const wf_ocr_lines *lines) {
    for (int i = 0; i < lines->count; i++)
        if (wf_quad_holds_centre(&lines->items[i].box, box))
            return true;
    return false;
}

static bool overlaps_any(const wf_quad *box, const wf_ocr_lines *lines) {
    for (int i = 0; i < lines->count; i++)
        if (wf_quad_holds_centre(box, &lines->items[i].box))
            return true;
    return lies_in_any(box, lines);
}

/* On a page that is mostly blank, the detector may miss a line that it saw at another size. */
static weft_status add_missed(const pass *self, const wf_ocr_lines *seen, wf_ocr_lines *lines) {
    const wf_ocr_lines found = *lines;
    for (int i = 0; i < seen->count; i++) {
        const wf_ocr_line line = {on_page(self, seen->items[i].box), seen->items[i].turns};
        if (!overlaps_any(&line.box, &found) && !WF_PUSH(&self->ocr->arena, lines, line))
            return wf_fail_memory();
    }
    return WEFT_OK;
}

/* How many of the image's pixels become one of the page's. */
static double step_of(const pass *self) {
    wf_page page = {0};
    wf_page_lay_out(&page, self->image->width, self->image->height, &self->options);
    return (double)self->image->width / page.width;
}

static bool loses_print(const pass *self) {
    return step_of(self) > LEAST_LOSSY_STEP && wf_has_fine_print(self->image, step_of(self));
}

/* It takes the host longer than any other step, and needs nothing from the device. */
static void look_for_small_print(void *argument) {
    pass *self = argument;
    if (self->may_lose_print)
        self->loses_print = loses_print(self);
    self->may_lose_print = false;
}

/* Keeps the lines that have text and score enough. Of an earlier pass's lines, the places of those
 * that are `known` are not read, and those of the `doubtful` are. */
static weft_status read_page(pass *self, const wf_ocr_lines *known, const wf_ocr_lines *doubtful) {
    weft_ocr *ocr = self->ocr;
    const weft_ocr_read_options *options = &self->options;
    const wf_sheet *sheet;
    WF_TRY(wf_sheets_get(&ocr->sheets, self->image, options, self->ticket, &sheet));
    self->page = &sheet->page;
    wf_ocr_lines found = {0}, lines = {0};
    WF_TRY(find_lines(ocr, sheet, options, &found));
    WF_TRY(part_columns(self, &found));
    for (int i = 0; i < found.count; i++) {
        wf_quad box = on_image(self, found.items[i].box);
        if (!lies_in_any(&box, known) && !WF_PUSH(&ocr->arena, &lines, found.items[i]))
            return wf_fail_memory();
    }
    WF_TRY(add_missed(self, doubtful, &lines));
    wf_line_context context = {&ocr->networks, self->page,           &ocr->scratch,
                               &ocr->arena,    look_for_small_print, self};
    if (ocr->networks.files[WF_CLASSIFIER])
        WF_TRY(wf_lines_classify(&context, lines.items, lines.count));
    WF_TRY(wf_lines_recognize(&context, lines.items, lines.count));
    if (!options->no_retry) {
        WF_TRY(read_again(&context, (retry){upside_down, is_clearly_better}, &lines));
        WF_TRY(read_again(&context, (retry){as_the_page, is_about_as_good}, &lines));
    }
    for (int i = 0; i < lines.count; i++) {
        wf_ocr_line line = lines.items[i];
        line.box = on_image(self, line.box);
        if (line.reading.text[0] != '\0' && line.reading.score >= options->min_score &&
            !WF_PUSH(&ocr->arena, &self->lines, line))
            return wf_fail_memory();
    }
    return WEFT_OK;
}

/* ---- Small print ---- */

/* Reads the image again, as large as its print needs. Lines that were large and clear stay, since
 * the detector loses the largest letters at that size. So do those that nothing replaces. */
static weft_status add_small_print(pass *first) {
    wf_arena *arena = &first->ocr->arena;
    pass second = {first->ocr, first->image, first->options};
    do
        second.options.max_side *= 2;
    while (second.options.max_side < WEFT_MAX_IMAGE_SIDE && loses_print(&second));
    wf_ocr_lines clear = {0}, doubtful = {0};
    for (int i = 0; i < first->lines.count; i++) {
        wf_ocr_line line = first->lines.items[i];
        bool is_large =
            wf_quad_side(&line.box, line.turns + 1) >= LEAST_SAFE_HEIGHT * step_of(first);
        wf_ocr_lines *list = is_large && line.reading.score >= GOOD_SCORE ? &clear : &doubtful;
        (void)WF_PUSH(arena, list, line);
    }
    WF_TRY(read_page(&second, &clear, &doubtful));
    for (int i = 0; i < doubtful.count; i++)
        if (!overlaps_any(&doubtful.items[i].box, &second.lines))
            (void)WF_PUSH(arena, &clear, doubtful.items[i]);
    for (int i = 0; i < second.lines.count; i++)
        (void)WF_PUSH(arena, &clear, second.lines.items[i]);
    first->lines = clear;
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

/* ---- The whole ---- */

static weft_status check_request(const weft_ocr *ocr, const weft_pixels *image,
                                 weft_ocr_read_options *options) {
    WF_TRY(wf_check_pixels(image));
    WF_TRY(settle_options(options));
    if (!options->single_line && !ocr->networks.files[WF_DETECTOR])
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "weft_ocr_read: a reader with no detector reads only single lines");
    return WEFT_OK;
}

weft_status weft_ocr_prefetch(weft_ocr *ocr, const weft_pixels *image,
                              const weft_ocr_read_options *options, uint64_t *ticket) {
    WF_REQUIRE(ticket);
    *ticket = 0;
    WF_REQUIRE(ocr);
    weft_ocr_read_options settled = options ? *options : (weft_ocr_read_options){0};
    WF_TRY(check_request(ocr, image, &settled));
    return wf_sheets_prefetch(&ocr->sheets, image, &settled, ticket);
}

weft_status weft_ocr_read_prefetched(weft_ocr *ocr, const weft_pixels *image,
                                     const weft_ocr_read_options *options, uint64_t ticket,
                                     weft_ocr_result *result) {
    WF_REQUIRE(result);
    *result = (weft_ocr_result){0};
    WF_REQUIRE(ocr);
    const weft_ocr_read_options given = options ? *options : (weft_ocr_read_options){0};
    pass whole = {ocr, image, given, ticket, given.max_side == 0 && !given.single_line};
    WF_TRY(check_request(ocr, image, &whole.options));
    wf_arena_free(&ocr->arena);
    WF_TRY(read_page(&whole, &(wf_ocr_lines){0}, &(wf_ocr_lines){0}));
    look_for_small_print(&whole); /* if it found no line, the device gave no time for that */
    if (whole.loses_print)
        WF_TRY(add_small_print(&whole));
    WF_TRY(wf_lines_sort(whole.lines.items, whole.lines.count, &ocr->arena));
    return wf_lines_publish(&whole.lines, image->width, image->height, &ocr->arena, result);
}

weft_status weft_ocr_read(weft_ocr *ocr, const weft_pixels *image,
                          const weft_ocr_read_options *options, weft_ocr_result *result) {
    WF_REQUIRE(result);
    *result = (weft_ocr_result){0};
    WF_REQUIRE(ocr);
    return weft_ocr_read_prefetched(ocr, image, options, 0, result);
}
