/* The steps that run on the host: geometry, boxes, decoding and the cutting of long things. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "ocr/boxes.h"
#include "ocr/ctc.h"
#include "ocr/spans.h"
#include "support/support.h"

static void expect_quad(wf_quad found, wf_quad expected) {
    for (int i = 0; i < WF_CORNERS; i++) {
        assert_double_equal(found.corners[i].x, expected.corners[i].x, 1e-9);
        assert_double_equal(found.corners[i].y, expected.corners[i].y, 1e-9);
    }
}

static wf_quad upright(double left, double top, double right, double bottom) {
    return (wf_quad){{{left, top}, {right, top}, {right, bottom}, {left, bottom}}};
}

static void test_least_rectangle(void **state) {
    (void)state;
    wf_point hull[16];
    wf_point tilted[] = {{40, 30}, {20, 20}, {0, 0}, {37, 34}, {20, 15}, {-3, 4}, {0, 0}};
    expect_quad(wf_least_rectangle(tilted, WF_COUNT(tilted), hull),
                (wf_quad){{{0, 0}, {40, 30}, {37, 34}, {-3, 4}}});
    wf_point one[] = {{5, 7}, {5, 7}}, row[] = {{9, 2}, {1, 2}, {4, 2}};
    expect_quad(wf_least_rectangle(one, WF_COUNT(one), hull), upright(5, 7, 5, 7));
    expect_quad(wf_least_rectangle(row, WF_COUNT(row), hull), upright(1, 2, 9, 2));
}

static void test_perspective_meets_the_corners(void **state) {
    (void)state;
    wf_quad quad = {{{3, 5}, {90, 1}, {80, 40}, {0, 22}}}, found = upright(0, 0, 1, 1);
    wf_perspective view = wf_perspective_onto(&quad);
    for (int i = 0; i < WF_CORNERS; i++) {
        double s = found.corners[i].x, t = found.corners[i].y;
        double depth = 1 + s * view.depth.x + t * view.depth.y;
        found.corners[i] =
            (wf_point){view.origin.x + (s * view.across.x + t * view.down.x) / depth,
                       view.origin.y + (s * view.across.y + t * view.down.y) / depth};
    }
    expect_quad(found, quad);
}

enum {
    SIDE = 128
};

static const weft_ocr_read_options usual = {.box_threshold = 0.5, .unclip = 1.6};

static void mark(uint8_t *map, int left, int top, int right, int bottom, double probability) {
    for (int y = top; y <= bottom; y++)
        for (int x = left; x <= right; x++)
            map[y * SIDE + x] = WF_MAP_TEXT | (uint8_t)(probability * WF_MAP_PROBABILITY);
}

static void test_boxes(void **state) {
    (void)state;
    uint8_t pixels[SIDE * SIDE] = {0};
    mark(pixels, 20, 10, 24, 20, 1); /* two arms that join only further down, */
    mark(pixels, 26, 10, 60, 20, 1);
    mark(pixels, 25, 20, 25, 20, 1);
    mark(pixels, 20, 40, 60, 42, 1);    /* one too thin, */
    mark(pixels, 20, 60, 60, 70, 0.4);  /* one too faint, */
    mark(pixels, 87, 117, 127, 127, 1); /* and one in the corner */
    wf_arena arena = {0};
    wf_quads boxes = {0};
    assert_ok(
        wf_find_boxes(&(wf_text_map){pixels, SIDE, SIDE}, &usual, 2 * SIDE, SIDE, &arena, &boxes));
    /* Each grows by 1.6 x 400 / 100, and then the page is twice as wide. */
    assert_int_equal(boxes.count, 2);
    expect_quad(boxes.items[0], upright(28, 4, 132, 26));
    expect_quad(boxes.items[1], upright(162, 111, 255, 127));
    wf_arena_free(&arena);
}

static void test_boxes_of_noise_stay_on_the_page(void **state) {
    (void)state;
    wf_random random = wf_random_stream(1, 0);
    int found = 0;
    for (uint64_t percent = 10; percent <= 100; percent += 5) {
        uint8_t pixels[SIDE * SIDE];
        for (size_t i = 0; i < sizeof pixels; i++)
            pixels[i] = wf_random_next(&random) % 100 < percent ? UINT8_MAX : WF_MAP_PROBABILITY;
        wf_arena arena = {0};
        wf_quads boxes = {0};
        assert_ok(
            wf_find_boxes(&(wf_text_map){pixels, SIDE, SIDE}, &usual, 100, 200, &arena, &boxes));
        for (int i = 0; i < boxes.count * WF_CORNERS; i++) {
            wf_point corner = boxes.items[i / WF_CORNERS].corners[i % WF_CORNERS];
            assert_true(corner.x >= 0 && corner.x < 100 && corner.y >= 0 && corner.y < 200);
        }
        found += boxes.count;
        wf_arena_free(&arena);
    }
    assert_true(found > 100);
}

static void test_decoding(void **state) {
    (void)state;
    wf_arena arena = {0};
    wf_dictionary dictionary;
    assert_ok(wf_dictionary_read("a\nbc\n", &arena, &dictionary));
    const wf_choice steps[] = {{1, 0.5f}, {1, 1}, {0, 1},     {1, 0.75f},
                               {3, 1},    {3, 0}, {2, 0.75f}, {NAN, NAN}};
    wf_reading reading;
    assert_ok(wf_ctc_decode(&dictionary, steps, WF_COUNT(steps), &arena, &reading));
    assert_string_equal(reading.text, "aa bc");
    assert_true(reading.score == 0.75f);
    assert_ok(wf_ctc_decode(&dictionary, steps + 4, 2, &arena, &reading));
    assert_string_equal(reading.text, "");
    assert_true(reading.score == 0);
    wf_arena_free(&arena);
}

/* The first part sees a character just after the middle of the overlap, and the second just before.
 * A seam in the middle would lose it. */
static void test_parts_join_between_characters(void **state) {
    (void)state;
    wf_choice line[10] = {[0] = {1}, [5] = {2}};
    const wf_choice second[8] = {[2] = {2}, [7] = {3}};
    assert_int_equal(wf_ctc_join(line, 8, second, 2, 8), 10);
    int seen[4] = {0};
    for (size_t i = 0; i < WF_COUNT(line); i++)
        seen[(int)line[i].index]++;
    assert_true(seen[1] == 1 && seen[2] == 1 && seen[3] == 1);
}

static void test_spans_cover_and_overlap(void **state) {
    (void)state;
    for (int total = 1; total < 40000; total += 7) {
        wf_spans spans = wf_spans_cover(total, 3200, 320);
        int last = (spans.count - 1) * spans.step;
        assert_true(spans.length <= 3200 && last < total && last + spans.length >= total);
        assert_true(spans.count == 1 || spans.length - spans.step == 320);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_least_rectangle),
        cmocka_unit_test(test_perspective_meets_the_corners),
        cmocka_unit_test(test_boxes),
        cmocka_unit_test(test_boxes_of_noise_stay_on_the_page),
        cmocka_unit_test(test_decoding),
        cmocka_unit_test(test_parts_join_between_characters),
        cmocka_unit_test(test_spans_cover_and_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
