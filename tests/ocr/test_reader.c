/* weft/ocr.h, with the toy models and the script of toy_models.py. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "device/device.h"
#include "io/os/file.h"
#include "support/support.h"
#include "weft/ocr.h"

enum {
    CELL = 24,
    BAND = 200,
    MARGIN = 40,
    PITCH = 96,
    MOST_LINES = 40,
    MOST_TEXT = 32
};

static const weft_ocr_read_options as_it_is = {.min_side = 32, .max_side = 8192};

typedef struct reader {
    weft_device *device;
    weft_onnx *detector, *recognizer;
    weft_ocr *ocr;
} reader;

static weft_onnx *open_toy(const char *name) {
    char path[4096];
    const char *folder = getenv("WEFT_TEST_TOYS");
    snprintf(path, sizeof path, "%s/%s", folder ? folder : ".", name);
    weft_bytes bytes;
    weft_onnx *onnx;
    assert_ok(wf_file_map(path, &bytes));
    assert_ok(weft_onnx_open(bytes, NULL, &onnx));
    return onnx;
}

static int set_up(void **state) {
    reader *self = *state = calloc(1, sizeof *self);
    assert_non_null(self);
    *self = (reader){open_device((weft_device_options){.memory_budget = 256 * WF_MIB}),
                     open_toy("det.onnx"), open_toy("rec.onnx")};
    assert_ok(weft_ocr_create(self->device, &(weft_ocr_models){self->detector, self->recognizer},
                              NULL, &self->ocr));
    return 0;
}

static int tear_down(void **state) {
    reader *self = *state;
    weft_ocr_destroy(self->ocr);
    weft_onnx_close(self->detector);
    weft_onnx_close(self->recognizer);
    weft_device_close(self->device);
    free(self);
    return 0;
}

/* The texts are of R, G, B and K. */
static void draw_line(uint8_t *rgb, size_t width, const char *text) {
    for (size_t y = 0; y < CELL; y++) {
        for (size_t x = 0; x < (2 * strlen(text) + 1) * CELL; x++) {
            bool inked = y < CELL / 2 && x / CELL % 2 == 1;
            for (size_t channel = 0; channel < 3; channel++)
                rgb[(y * width + x) * 3 + channel] = !inked ? BAND
                                                     : text[x / CELL / 2] == "RGB"[channel]
                                                         ? UINT8_MAX
                                                         : 0;
        }
    }
}

static weft_pixels draw_page(int width, const char *const *texts, int count) {
    int height = (int)wf_round_up((int64_t)count * PITCH + MARGIN, 32) + width / 256 * 32;
    size_t size = (size_t)width * (size_t)height * 3;
    uint8_t *rgb = memset(test_malloc(size), UINT8_MAX, size);
    for (size_t i = 0; i < (size_t)count; i++)
        draw_line(rgb + ((MARGIN + i * PITCH) * (size_t)width + MARGIN) * 3, (size_t)width,
                  texts[i]);
    return (weft_pixels){rgb, width, height};
}

/* Reads a page with these lines, checks them, and gives the first one's score. */
static float read_page(const reader *self, int width, const char *const *texts, int count) {
    const weft_pixels page = draw_page(width, texts, count);
    weft_ocr_result result;
    assert_ok(weft_ocr_read(self->ocr, &page, &as_it_is, &result));
    test_free((void *)page.data);
    assert_int_equal(result.line_count, count);
    for (int i = 0; i < count; i++)
        assert_string_equal(result.lines[i].text, texts[i]);
    return result.lines[0].score;
}

static void test_a_b_a(void **state) {
    const char *const a[] = {"RGB", "KK"}, *const b[] = {"BBBB", "GRKG", "KRKRKRKRKR"};
    float first = read_page(*state, 320, a, WF_COUNT(a));
    read_page(*state, 640, b, WF_COUNT(b));
    assert_true(read_page(*state, 320, a, WF_COUNT(a)) == first);
}

/* The toy's scores follow the padding, as a real model's do. */
static void test_a_line_alone_and_in_a_batch(void **state) {
    const char *const letters = "RGBKKBGRRBKGGKRBRGBK", *texts[MOST_LINES];
    for (size_t i = 0; i < MOST_LINES; i++)
        texts[i] = letters + (i % 4 == 3 ? i / 4 : 17 - i % 3);
    float alone = read_page(*state, 1088, texts, 1);
    assert_float_equal(read_page(*state, 1088, texts, 5), alone, 1e-6);
    assert_float_equal(read_page(*state, 1088, texts, MOST_LINES), alone, 1e-6);
}

/* 37 lines of 320 columns are a batch of 32 and one of 6, which a small card has no room for. */
static void test_the_batches_of_a_large_card(void **state) {
    reader large = *(const reader *)*state;
    large.device = open_device((weft_device_options){.memory_budget = WF_GIB});
    large.device->info.free_bytes = 8 * WF_GIB;
    large.device->info.max_binding_bytes = WF_GIB;
    assert_ok(weft_ocr_create(large.device, &(weft_ocr_models){large.detector, large.recognizer},
                              NULL, &large.ocr));
    const char *texts[37];
    for (size_t i = 0; i < WF_COUNT(texts); i++)
        texts[i] = (const char *[]){"RG", "K", "BK"}[i % 3];
    const float alone = read_page(&large, 256, texts, 1);
    assert_float_equal(read_page(&large, 256, texts, WF_COUNT(texts)), alone, 1e-6);
    weft_ocr_destroy(large.ocr);
    weft_device_close(large.device);
}

static void test_100_widths_share_their_pipelines(void **state) {
    const reader *self = *state;
    int halfway = 0;
    for (int i = 0; i < 100; i++) {
        int width = 200 + (i % 50) * 24 + i / 50 * 11;
        char text[MOST_TEXT] = "";
        memset(text, 'G', (size_t)(width - 2 * MARGIN - CELL) / 2 / CELL);
        read_page(self, width, (const char *[]){text}, 1);
        if (i == 49)
            halfway = weft_device_get_usage(self->device).pipelines;
    }
    assert_int_equal(weft_device_get_usage(self->device).pipelines, halfway);
    /* Their programs together would take several times as much. */
    assert_true(weft_device_get_usage(self->device).bytes < 128 * WF_MIB);
}

static uint64_t prefetch(const reader *self, const weft_pixels *page) {
    uint64_t ticket;
    assert_ok(weft_ocr_prefetch(self->ocr, page, &as_it_is, &ticket));
    assert_int_equal(ticket == 0,
                     weft_device_describe(self->device)->backend_id == WEFT_BACKEND_CPU);
    return ticket;
}

static weft_ocr_line read_line(const reader *self, const weft_pixels *page, uint64_t ticket) {
    weft_ocr_result result;
    assert_ok(weft_ocr_read_prefetched(self->ocr, page, &as_it_is, ticket, &result));
    assert_int_equal(result.line_count, 1);
    return result.lines[0];
}

/* The pages have one size, so only the ticket tells them apart. */
static void test_prefetched_pages_read_as_others_do(void **state) {
    const reader *self = *state;
    const char *const texts[] = {"RGB", "KK", "GBRK"};
    weft_pixels pages[WF_COUNT(texts)];
    weft_ocr_line plain[WF_COUNT(texts)];
    uint64_t tickets[WF_COUNT(texts)];
    for (size_t i = 0; i < WF_COUNT(texts); i++) {
        pages[i] = draw_page(320, &texts[i], 1);
        plain[i] = read_line(self, &pages[i], 0);
    }
    tickets[0] = prefetch(self, &pages[0]);
    for (size_t turn = 0; turn < 2 * WF_COUNT(texts); turn++) {
        const size_t i = turn % WF_COUNT(texts), next = (i + 1) % WF_COUNT(texts);
        tickets[next] = prefetch(self, &pages[next]);
        const weft_ocr_line line = read_line(self, &pages[i], tickets[i]);
        assert_string_equal(line.text, texts[i]);
        assert_true(line.score == plain[i].score);
        assert_memory_equal(line.box, plain[i].box, sizeof line.box);
    }
    /* The first makes way for the third, and then each is used twice. */
    for (size_t i = 0; i < WF_COUNT(texts); i++)
        tickets[i] = prefetch(self, &pages[i]);
    for (size_t turn = 0; turn < 2 * WF_COUNT(texts); turn++) {
        const size_t i = turn % WF_COUNT(texts);
        assert_string_equal(read_line(self, &pages[i], tickets[i]).text, texts[i]);
    }
    for (size_t i = 0; i < WF_COUNT(texts); i++)
        test_free((void *)pages[i].data);
}

static void test_a_ticket_stands_for_its_image(void **state) {
    const reader *self = *state;
    const weft_pixels first = draw_page(320, (const char *[]){"RGB"}, 1);
    const weft_pixels second = draw_page(320, (const char *[]){"KK"}, 1);
    const uint64_t ticket = prefetch(self, &first);
    weft_ocr_result result;
    if (ticket != 0)
        assert_fails(weft_ocr_read_prefetched(self->ocr, &first, NULL, ticket, &result),
                     WEFT_ERROR_ARGUMENT, "other options");
    assert_string_equal(read_line(self, &second, 0).text, "KK");
    /* Only so does it show that the image is not uploaded again. */
    assert_string_equal(read_line(self, &second, ticket).text, ticket ? "RGB" : "KK");
    prefetch(self, &first); /* which is never read */
    test_free((void *)first.data);
    test_free((void *)second.data);
}

/* A narrower line adds its input, its output and its uniforms, and nothing else. */
static void test_batches_share_their_scratch_buffers(void **state) {
    const reader *self = *state;
    const weft_ocr_read_options line = {.single_line = true, .no_retry = true};
    weft_ocr *ocr;
    assert_ok(
        weft_ocr_create(self->device, &(weft_ocr_models){NULL, self->recognizer}, NULL, &ocr));
    uint8_t *grey = test_calloc(48, 1280);
    uint64_t before = 0;
    for (int width = 1280; width >= 1120; width -= 160) {
        weft_ocr_result result;
        before = weft_device_get_usage(self->device).bytes;
        assert_ok(weft_ocr_read(ocr, &(weft_pixels){grey, width, 48, .format = WEFT_PIXELS_GREY},
                                &line, &result));
    }
    const uint64_t input = sizeof(float[3][48][1120]);
    assert_uint_in_range(weft_device_get_usage(self->device).bytes - before, input,
                         input + 16 * WF_KIB);
    test_free(grey);
    weft_ocr_destroy(ocr);
}

static void test_bad_arguments(void **state) {
    const reader *self = *state;
    const uint8_t bytes[12] = {0};
    const struct {
        weft_pixels image;
        weft_ocr_read_options options;
        weft_status status;
        const char *cause;
    } cases[] = {
        {{NULL, 2, 2}, {0}, WEFT_ERROR_ARGUMENT, "NULL"},
        {{bytes, 0, 2}, {0}, WEFT_ERROR_ARGUMENT, "0 x 2"},
        {{bytes, 2, 2, 5}, {0}, WEFT_ERROR_ARGUMENT, "stride"},
        {{bytes, 2, 2, 0, (weft_pixel_format)99}, {0}, WEFT_ERROR_ARGUMENT, "format"},
        {{bytes, INT32_MAX, INT32_MAX}, {0}, WEFT_ERROR_LIMIT, "limit"},
        {{bytes, 20000, 20000}, {0}, WEFT_ERROR_LIMIT, "200000000"},
        {{bytes, 2, 2}, {.min_side = -1}, WEFT_ERROR_ARGUMENT, "min_side"},
        {{bytes, 2, 2}, {.unclip = NAN}, WEFT_ERROR_ARGUMENT, "unclip"},
    };
    for (size_t i = 0; i < WF_COUNT(cases); i++) {
        weft_ocr_result result = {.line_count = 1};
        assert_fails(weft_ocr_read(self->ocr, &cases[i].image, &cases[i].options, &result),
                     cases[i].status, cases[i].cause);
        assert_int_equal(result.line_count, 0);
    }
    read_page(self, 320, (const char *[]){"RGB"}, 1);
}

static void count_release(const weft_ocr_models *models) {
    ++*(int *)models->user;
}

static void test_models_are_released_once(void **state) {
    const reader *self = *state;
    int releases = 0;
    weft_ocr_models models = {.recognizer = self->recognizer,
                              .dictionary = "a\n",
                              .release = count_release,
                              .user = &releases};
    weft_ocr *ocr;
    assert_fails(weft_ocr_create(self->device, &models, NULL, &ocr), WEFT_ERROR_SHAPE, "entries");
    assert_int_equal(releases, 1);

    assert_fails(weft_ocr_create(self->device, &models, NULL, NULL), WEFT_ERROR_ARGUMENT, "NULL");
    assert_int_equal(releases, 2);

    models.dictionary = NULL;
    assert_ok(weft_ocr_create(self->device, &models, NULL, &ocr));
    weft_ocr_result result;
    assert_fails(weft_ocr_read(ocr, &(weft_pixels){"rgb", 1, 1}, NULL, &result),
                 WEFT_ERROR_ARGUMENT, "no detector");
    assert_int_equal(releases, 2);
    weft_ocr_destroy(ocr);
    assert_int_equal(releases, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_100_widths_share_their_pipelines),
        cmocka_unit_test(test_a_b_a),
        cmocka_unit_test(test_a_line_alone_and_in_a_batch),
        cmocka_unit_test(test_the_batches_of_a_large_card),
        cmocka_unit_test(test_batches_share_their_scratch_buffers),
        cmocka_unit_test(test_prefetched_pages_read_as_others_do),
        cmocka_unit_test(test_bad_arguments),
        cmocka_unit_test(test_models_are_released_once),
        cmocka_unit_test(test_a_ticket_stands_for_its_image),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
