/* A page of 640 x 480 pixels with eight lines, from its pixels in host memory to its text. */
#include <leptonica/allheaders.h>
#include <string.h>

#include "base/size.h"
#include "bench/workloads.h"
#include "weft/io.h"

enum {
    WIDTH = 640,
    HEIGHT = 480,
    /* Leptonica's font has no grey edges, so the page is set at twice its size and then halved. */
    FONT_SIZE = 14,
    LEFT = 60,
    FIRST_BASELINE = 200,
    LINE_PITCH = 80
};

static const char *const lines[] = {
    "The warp is stretched on the loom before",
    "any weaving starts, and the weft is then",
    "drawn through it.",
    "A shuttle carries the thread from side to",
    "side, over one strand and under the next.",
    "A quick weaver makes about 60 passes in",
    "a minute, and a modern jet loom will do",
    "more than 1500 of them in the same time.",
};

typedef struct page_job {
    weft_ocr *ocr;
    weft_pixels page;
    weft_ocr_result result;
} page_job;

static weft_status set_page(uint8_t *rgb) {
    PIX *large = pixCreate(2 * WIDTH, 2 * HEIGHT, 1);
    L_BMF *font = bmfCreate(NULL, FONT_SIZE);
    for (int i = 0; large && font && i < (int)WF_COUNT(lines); i++)
        pixSetTextline(large, font, lines[i], 1, LEFT, FIRST_BASELINE + i * LINE_PITCH, NULL, NULL);
    PIX *grey = large && font ? pixScaleToGray2(large) : NULL;
    weft_status status = grey && rgb ? WEFT_OK : wf_fail_memory();
    for (int i = 0; status == WEFT_OK && i < WIDTH * HEIGHT; i++) {
        l_uint32 value;
        pixGetPixel(grey, i % WIDTH, i / WIDTH, &value);
        memset(rgb + 3 * (size_t)i, (int)value, 3);
    }
    pixDestroy(&grey);
    pixDestroy(&large);
    bmfDestroy(&font);
    return status;
}

static weft_status read_page(void *user) {
    page_job *job = user;
    return weft_ocr_read(job->ocr, &job->page, NULL, &job->result);
}

/* Spaces do not count, since PP-OCRv4 loses many. */
static bool same_letters(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (*a != *b || *a == '\0')
            return *a == *b;
    }
}

static weft_status check_text(const weft_ocr_result *result) {
    if (result->line_count != (int)WF_COUNT(lines))
        return wf_fail(WEFT_ERROR_DEVICE, "it found %d lines of %zu", result->line_count,
                       WF_COUNT(lines));
    for (int i = 0; i < result->line_count; i++)
        if (!same_letters(result->lines[i].text, lines[i]))
            return wf_fail(WEFT_ERROR_DEVICE, "it read \"%s\" for \"%s\"", result->lines[i].text,
                           lines[i]);
    return WEFT_OK;
}

weft_status cli_bench_ocr_page(cli_trial *trial) {
    uint8_t *rgb = WF_NEW(&trial->arena, uint8_t, 3 * WIDTH * HEIGHT);
    WF_TRY(set_page(rgb));
    page_job job = {.page = {rgb, WIDTH, HEIGHT}};
    weft_ocr_load_options models = {.download = true,
                                    .detector = trial->detector,
                                    .recognizer = trial->recognizer,
                                    .dictionary = trial->dictionary,
                                    .reader =
                                        &(weft_ocr_options){.compile.precision = trial->precision}};
    WF_TRY(weft_ocr_load(trial->device, &models, &job.ocr));
    trial->work = 1;
    weft_status status = cli_time(trial, read_page, &job);
    if (status == WEFT_OK)
        status = check_text(&job.result);
    weft_ocr_destroy(job.ocr);
    return status;
}
