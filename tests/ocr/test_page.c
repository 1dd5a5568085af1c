/* From the caller's pixels to the page on the device. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ocr/page.h"
#include "support/support.h"

enum {
    SIDE = 33,
    STRIDE = 4 * SIDE + 3
};

static const weft_ocr_read_options usual = {.max_side = 2000};

/* The page's pixels as 0xRRGGBB. */
static uint32_t *load(weft_device *device, const weft_pixels *image,
                      const weft_ocr_read_options *options, int width, int height) {
    wf_page page = {0};
    assert_ok(wf_page_load(&page, device, image, options));
    assert_int_equal(page.width, width);
    assert_int_equal(page.height, height);
    size_t size = (size_t)width * (size_t)height * sizeof(uint32_t);
    uint32_t *pixels = test_malloc(size);
    assert_ok(weft_buffer_read(page.pixels, 0, pixels, size));
    wf_page_free(&page);
    return pixels;
}

static void test_formats_and_strides(void **state) {
    const char *const orders[] = {
        [WEFT_PIXELS_RGB] = "rgb",   [WEFT_PIXELS_RGBA] = "rgba", [WEFT_PIXELS_BGR] = "bgr",
        [WEFT_PIXELS_BGRA] = "bgra", [WEFT_PIXELS_BGRX] = "bgrx", [WEFT_PIXELS_GREY] = "g"};
    for (size_t format = 0; format < WF_COUNT(orders); format++) {
        size_t size = strlen(orders[format]);
        /* The last row has no padding, so that a sanitizer sees a read past it. */
        uint8_t *bytes = calloc((SIDE - 1) * (size_t)STRIDE + SIDE * size, 1);
        assert_non_null(bytes);
        for (size_t i = 0; i < (size_t)SIDE * SIDE * size; i++) {
            size_t x = i / size % SIDE, y = i / size / SIDE;
            const size_t values[] = {
                ['r'] = x, ['g'] = 100 + x + y, ['b'] = y, ['a'] = 255, ['x'] = 0};
            bytes[y * STRIDE + x * size + i % size] =
                (uint8_t)values[(int)orders[format][i % size]];
        }
        weft_pixels image = {bytes, SIDE, SIDE, STRIDE, (weft_pixel_format)format};
        uint32_t *pixels = load(*state, &image, &usual, SIDE, SIDE);
        for (uint32_t i = 0; i < SIDE * SIDE; i++) {
            uint32_t x = i % SIDE, y = i / SIDE, green = 100 + x + y;
            assert_int_equal(pixels[i], size == 1 ? green * 0x010101 : x << 16 | green << 8 | y);
        }
        test_free(pixels);
        free(bytes);
    }
}

static void test_transparency_contrasts_with_the_ink(void **state) {
    const struct {
        uint8_t ink, alpha;
        uint32_t inked, background;
    } cases[] = {{0, 255, 0, 0xffffff},
                 {255, 255, 0xffffff, 0},
                 {0, 51, 0xcccccc, 0xffffff},
                 {255, 0, 0xffffff, 0xffffff}};
    for (size_t i = 0; i < WF_COUNT(cases); i++) {
        uint8_t bytes[SIDE * SIDE][4] = {
            {cases[i].ink, cases[i].ink, cases[i].ink, cases[i].alpha}};
        weft_pixels image = {bytes, SIDE, SIDE, .format = WEFT_PIXELS_RGBA};
        uint32_t *pixels = load(*state, &image, &usual, SIDE, SIDE);
        assert_int_equal(pixels[0], cases[i].inked);
        assert_int_equal(pixels[1], cases[i].background);
        test_free(pixels);
    }
}

/* Black strokes, and beside them a light panel that has far more pixels. */
static void test_a_panel_does_not_hide_the_ink_beside_it(void **state) {
    uint8_t bytes[SIDE][SIDE][4] = {0};
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            memcpy(bytes[y][x],
                   x < 8 ? (uint8_t[]){0, 0, 0, x % 2 * 255} : (uint8_t[]){255, 220, 90, 255}, 4);
    weft_pixels image = {bytes, SIDE, SIDE, .format = WEFT_PIXELS_RGBA};
    uint32_t *pixels = load(*state, &image, &usual, SIDE, SIDE);
    assert_int_equal(pixels[0], 0xffffff);
    test_free(pixels);

    memset(bytes[0][3], 255, 4); /* with white ink too, only grey shows both */
    pixels = load(*state, &image, &usual, SIDE, SIDE);
    assert_int_equal(pixels[0], 0x808080);
    test_free(pixels);
}

/* The image takes two bands. It is a ramp downwards, with a thin stroke in each eighth column. */
static void test_a_large_image_is_averaged(void **state) {
    const int side = 4608, reduced = side / 8;
    uint8_t *bytes = test_malloc((size_t)side * (size_t)side);
    for (int i = 0; i < side * side; i++)
        bytes[i] = (uint8_t)(i % 8 == 0 ? 0 : i / side / 8 % 32 * 8);
    weft_pixels image = {bytes, side, side, .format = WEFT_PIXELS_GREY};
    uint32_t *pixels =
        load(*state, &image, &(weft_ocr_read_options){.max_side = reduced}, reduced, reduced);
    for (int i = 0; i < reduced * reduced; i++)
        assert_int_equal(pixels[i], i / reduced % 32 * 7 * 0x010101);
    test_free(pixels);
    test_free(bytes);
}

static void test_layouts(void **state) {
    (void)state;
    const struct {
        int width, height;
        wf_page page;
    } cases[] = {
        {640, 480, {640, 480}},
        {4000, 3000, {1984, 1504}},
        {65, 11, {192, 32}},
        {700, 30, {700, 174, 72}},
        {1, 1, {32, 32}},
        {1080, 20000, {800, 14816}}, /* a long page keeps a useful width */
        {20000, 60, {20000, 500, 220}},
        {1, WEFT_MAX_IMAGE_SIDE, {32, WEFT_MAX_IMAGE_SIDE}},
        {2000, WEFT_MAX_IMAGE_SIDE, {768, 38720}},
    };
    for (size_t i = 0; i < WF_COUNT(cases); i++) {
        wf_page page = {0};
        wf_page_lay_out(&page, cases[i].width, cases[i].height, &usual);
        assert_int_equal(page.width, cases[i].page.width);
        assert_int_equal(page.height, cases[i].page.height);
        assert_int_equal(page.margin, cases[i].page.margin);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_formats_and_strides),
        cmocka_unit_test(test_transparency_contrasts_with_the_ink),
        cmocka_unit_test(test_a_panel_does_not_hide_the_ink_beside_it),
        cmocka_unit_test(test_a_large_image_is_averaged),
        cmocka_unit_test(test_layouts),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}
