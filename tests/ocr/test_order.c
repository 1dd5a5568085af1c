/* Reading order, on boxes alone. A page lists its lines in the right order; they are turned,
 * shuffled and sorted. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/size.h"
#include "ocr/layout/bidi.h"
#include "ocr/layout/order.h"
#include "support/support.h"

#define PI 3.14159265358979
#define PROSE "and so the text runs on"
#define HEBREW "\xd7\x90\xd7\x91\xd7\x92"

enum {
    MOST_LINES = 256,
    HEIGHT = 30,
    PITCH = 32
};

typedef struct page {
    wf_ocr_line lines[MOST_LINES];
    int count;
} page;

/* A line's score tells its place. */
static void add(page *self, double left, double top, double width, const char *text) {
    double right = left + width, bottom = top + HEIGHT;
    self->lines[self->count] =
        (wf_ocr_line){{{{left, top}, {right, top}, {right, bottom}, {left, bottom}}},
                      .reading = {text, (float)self->count + 1}};
    self->count++;
}

/* Ragged on the right, with a short line at the end of each paragraph. */
static void add_column(page *self, double left, double top, int lines, const char *text) {
    for (int i = 0; i < lines; i++)
        add(self, left, top + i * PITCH, i % 5 == 4 ? 130 : 400 - i * 17 % 50, text);
}

/* The detector's corners are whole pixels, and a little off. */
static void expect_order_at(page self, double degrees) {
    wf_random random = {(uint64_t)self.count};
    double sine = sin(degrees * PI / 180), cosine = cos(degrees * PI / 180);
    for (int i = 0; i < self.count; i++) {
        wf_ocr_line line = self.lines[i];
        double tilt = 3 * wf_random_uniform(&random) - 1.5;
        for (int corner = 0; corner < WF_CORNERS; corner++) {
            wf_point *at = &line.box.corners[corner];
            at->y += corner == 1 || corner == 2 ? tilt : -tilt;
            *at = (wf_point){rint(at->x * cosine - at->y * sine),
                             rint(at->x * sine + at->y * cosine)};
        }
        int place = (int)wf_random_below(&random, (uint64_t)i + 1);
        self.lines[i] = self.lines[place];
        self.lines[place] = line;
    }
    wf_arena arena = {0};
    assert_ok(wf_lines_sort(self.lines, self.count, &arena));
    wf_arena_free(&arena);
    for (int i = 0; i < self.count; i++)
        if (self.lines[i].reading.score != (float)i + 1)
            fail_with("at %g degrees line %g comes as %d", degrees, self.lines[i].reading.score,
                      i + 1);
}

static void expect_order(const page *self) {
    for (int halves = -14; halves <= 14; halves++)
        expect_order_at(*self, halves / 2.0);
}

static void a_receipt_keeps_its_rows(void **state WF_MAYBE_UNUSED) {
    page self = {0};
    add(&self, 200, 0, 250, "The corner shop");
    for (int i = 0; i < 12; i++) {
        add(&self, 0, 60 + i * PITCH, 70 + i * 37 % 200, "flour");
        add(&self, 640, 60 + i * PITCH, 60, "2.40");
    }
    expect_order(&self);
}

static void tables_keep_their_rows(void **state WF_MAYBE_UNUSED) {
    const char *const cells[][2] = {{"Northern ferry company", "Harbour road, east gate"},
                                    {"ferry to the north isle", "2031-04-17 09:30:00"}};
    for (size_t kind = 0; kind < WF_COUNT(cells); kind++) {
        page self = {0};
        for (int i = 0; i < 20; i++)
            add(&self, i % 2 * 400, (i - i % 2) * PITCH / 2.0, 280 - i * 7 % 40,
                cells[kind][i % 2]);
        expect_order(&self);
    }
}

static void columns_come_one_after_the_other(void **state WF_MAYBE_UNUSED) {
    for (int columns = 2; columns <= 4; columns++) {
        page self = {0};
        add(&self, 0, 0, 200, "Running head");
        add(&self, 415 * columns - 60, 0, 40, "17");
        add(&self, 100, 130, 415 * columns - 200, "A heading across all columns");
        for (int i = 0; i < columns; i++)
            add_column(&self, 415 * i, 180 + i * 11, i + 1 < columns ? 20 : 9, PROSE);
        add(&self, 50, 860, 415 * columns - 100, "A caption across them");
        for (int i = 0; i < columns; i++)
            add_column(&self, 415 * i, 910, 4, PROSE);
        add(&self, 0, 1200, 100, "Footer");
        expect_order(&self);
    }
}

static void a_table_within_a_column_keeps_its_rows(void **state WF_MAYBE_UNUSED) {
    page self = {0};
    add_column(&self, 0, 0, 20, PROSE);
    for (int i = 0; i < 6; i++)
        add(&self, i % 2 * 300, 20 * PITCH + (i - i % 2) * PITCH / 2.0, 80, "12.5");
    add_column(&self, 430, 0, 23, PROSE);
    expect_order(&self);
}

static void a_title_over_the_middle_column_comes_first(void **state WF_MAYBE_UNUSED) {
    page self = {0};
    add(&self, 470, 0, 300, "A short title");
    for (int i = 0; i < 3; i++)
        add_column(&self, 430 * i, 64, 8, PROSE);
    expect_order(&self);
}

/* Its cells leave the gutters free, or only those of its first row do. */
static void a_table_across_the_columns_keeps_its_rows(void **state WF_MAYBE_UNUSED) {
    for (int shift = 0; shift <= 100; shift += 100) {
        page self = {0};
        for (int i = 0; i < 2; i++)
            add_column(&self, 430 * i, 0, 7, PROSE);
        for (int i = 0; i < 15; i++)
            add(&self, i % 3 * 280 + (i > 2 ? shift : 0), 246 + (i - i % 3) * 12, 90, "12.5");
        for (int i = 0; i < 2; i++)
            add_column(&self, 430 * i, 446, 4, PROSE);
        expect_order(&self);
    }
}

static void white_across_the_columns_does_not_end_them(void **state WF_MAYBE_UNUSED) {
    page self = {0};
    for (int i = 0; i < 2; i++) {
        add_column(&self, 430 * i, 0, 5, PROSE);
        add(&self, 430 * i, 180, 120, "Heading");
        add_column(&self, 430 * i, 232, 5, PROSE);
    }
    expect_order(&self);
}

/* As in a newspaper. Most lines are found in two pieces, which meet at one place in four rows. */
static void justified_lines_that_are_found_in_pieces(void **state WF_MAYBE_UNUSED) {
    page self = {0};
    for (int i = 0; i < 32; i++) {
        const int left = i / 16 * 620, row = i % 16,
                  cut = row > 5 && row < 10 ? 300 : 90 + i * 170 % 400;
        const bool is_whole = row % 5 == 0;
        add(&self, left, row * PITCH, is_whole ? 600 : cut, PROSE);
        if (!is_whole)
            add(&self, left + cut + 6, row * PITCH, 594 - cut, PROSE);
    }
    expect_order(&self);
}

static void right_to_left_pages_start_on_the_right(void **state WF_MAYBE_UNUSED) {
    page self = {0};
    add(&self, 700, 0, 130, HEBREW);
    add(&self, 0, 0, 60, "2.40");
    add_column(&self, 430, 140, 8, HEBREW);
    add_column(&self, 0, 140, 8, HEBREW);
    expect_order(&self);
}

/* Here a capital stands for a Hebrew letter. */
static const char *in_hebrew(const char *text, wf_arena *arena) {
    const char *result = "";
    for (; *text; text++)
        result = *text >= 'A' && *text <= 'Z'
                     ? wf_format(arena, "%s\xd7%c", result, 0x90 + *text - 'A')
                     : wf_format(arena, "%s%c", result, *text);
    return result;
}

static void right_to_left_text_comes_in_logical_order(void **state WF_MAYBE_UNUSED) {
    const char *const pairs[][2] = {
        {"plain (text) 12", "plain (text) 12"},
        {".FED CBA", "ABC DEF."},
        {"FED 1,234.50 CBA", "ABC 1,234.50 DEF"},
        {"FE 34 12 DC 15% BA", "AB 15% CD 12 34 EF"},
        {"JIHG (FE) os x 10 DCBA", "ABCD os x 10 (EF) GHIJ"},
        {"he said FED 12 CBA, and left", "he said ABC 12 DEF, and left"},
    };
    wf_arena arena = {0};
    for (size_t i = 0; i < WF_COUNT(pairs); i++)
        assert_string_equal(
            wf_logical_order(in_hebrew(pairs[i][0], &arena), NULL, (wf_letter_counts){0}, &arena),
            in_hebrew(pairs[i][1], &arena));
    /* Arabic "year 2031", whose digits run from the left too. */
    assert_string_equal(wf_logical_order("\u0662\u0660\u0663\u0661 \u0645\u0627\u0639", NULL,
                                         (wf_letter_counts){0}, &arena),
                        "\u0639\u0627\u0645 \u0662\u0660\u0663\u0661");
    wf_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_receipt_keeps_its_rows),
        cmocka_unit_test(tables_keep_their_rows),
        cmocka_unit_test(columns_come_one_after_the_other),
        cmocka_unit_test(a_table_within_a_column_keeps_its_rows),
        cmocka_unit_test(a_title_over_the_middle_column_comes_first),
        cmocka_unit_test(a_table_across_the_columns_keeps_its_rows),
        cmocka_unit_test(white_across_the_columns_does_not_end_them),
        cmocka_unit_test(justified_lines_that_are_found_in_pieces),
        cmocka_unit_test(right_to_left_pages_start_on_the_right),
        cmocka_unit_test(right_to_left_text_comes_in_logical_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
