#include <cmocka.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/print.h"
#include "base/random.h"
#include "base/size.h"
#include "base/table.h"
#include "base/text.h"
#include "base/utf8.h"

static void a_message_can_wrap_the_last_one(void **state) {
    (void)state;
    assert_int_equal(wf_fail(WEFT_ERROR_IO, "disk %s", "full"), WEFT_ERROR_IO);
    wf_set_error("saving: %s", weft_last_error());
    assert_string_equal(weft_last_error(), "saving: disk full");
    wf_set_error("no tensor %s", "a\nb");
    assert_string_equal(weft_last_error(), "no tensor a?b");
    assert_string_equal(weft_status_text(WEFT_ERROR_DEVICE_LOST), "the device was lost");
}

static void an_arena_refuses_sizes_that_overflow(void **state) {
    (void)state;
    wf_arena arena = {0};
    assert_null(wf_arena_alloc(&arena, SIZE_MAX / 2, 4));
    assert_true(arena.failed);
    wf_arena_free(&arena);
}

static void a_list_keeps_its_items_as_it_grows(void **state) {
    (void)state;
    wf_arena arena = {0};
    WF_LIST(int) list = {0};
    for (int i = 0; i < 20000; i++)
        assert_true(WF_PUSH(&arena, &list, 3 * i));
    for (int i = 0; i < list.count; i++)
        assert_int_equal(list.items[i], 3 * i);
    wf_arena_free(&arena);
}

static void lines_follow_braces(void **state) {
    (void)state;
    wf_text text = {0};
    wf_text_line(&text, "if %s {", "a");
    wf_text_line(&text, "b;");
    wf_text_line(&text, "} else {");
    wf_text_line(&text, "c;");
    wf_text_line(&text, "}");
    assert_string_equal(text.data, "if a {\n    b;\n} else {\n    c;\n}\n");
    wf_text_free(&text);
}

WF_PRINTF(1, 2) static void assert_prints_as_libc(const char *format, ...) {
    for (size_t size = 1; size <= 100; size++) {
        char found[101] = {0}, expected[101] = {0};
        va_list ours, theirs;
        va_start(ours, format);
        va_copy(theirs, ours);
        assert_int_equal(wf_vprint(found, size, format, ours),
                         vsnprintf(expected, size, format, theirs));
        va_end(theirs);
        va_end(ours);
        assert_string_equal(found, expected);
        assert_int_equal(found[size], 0);
    }
}

static void printing_is_as_in_libc_with_any_room(void **state) {
    (void)state;
    assert_prints_as_libc("%s", "");
    assert_prints_as_libc("let %c%d = %s %% %d;", 'a', 0, "sizes.count", -10);
    assert_prints_as_libc("%d %d %u", INT_MIN, INT_MAX, UINT_MAX);
    assert_prints_as_libc("%" PRId64 " %lld %ld", INT64_MIN, LLONG_MAX, 99L);
    assert_prints_as_libc("%d %5d %.2s %g %lu %zu", 1, 2, "abc", 0.5, 3UL, sizeof(int32_t));
}

static void json_strings_are_escaped(void **state) {
    (void)state;
    wf_text text = {0};
    wf_text_json_string(&text, "\"\\\n\0\xc3\xa9", 6);
    assert_string_equal(text.data, "\"\\\"\\\\\\u000a\\u0000\xc3\xa9\"");
    wf_text_free(&text);
}

static void normal_numbers_have_mean_0_and_deviation_1(void **state) {
    (void)state;
    const int count = 100000;
    wf_random random = wf_random_stream(1, 2);
    double sum = 0;
    double squares = 0;
    for (int i = 0; i < count; i++) {
        double value = wf_random_normal(&random);
        sum += value;
        squares += value * value;
    }
    assert_true(fabs(sum / count) < 0.01);
    assert_true(fabs(squares / count - 1) < 0.02);
}

static void a_table_keeps_its_keys_as_it_grows(void **state) {
    (void)state;
    static const char text[] = "every prefix of this text is a key of its own, even the empty one";
    wf_arena arena = {0};
    wf_table table = {0};
    for (size_t size = 0; size < sizeof text; size++) {
        assert_int_equal(wf_table_get(&table, text, size), WF_NOWHERE);
        assert_true(wf_table_set(&arena, &table, text, size, (int)size));
    }
    for (size_t size = 0; size < sizeof text; size++)
        assert_int_equal(wf_table_get(&table, text, size), size);
    assert_true(wf_table_set(&arena, &table, "every", strlen("every"), 0));
    assert_int_equal(wf_table_get(&table, text, strlen("every")), 0);
    wf_arena_free(&arena);
}

static void a_cut_character_is_not_utf8(void **state) {
    (void)state;
    assert_true(wf_utf8_is_valid("caf\xc3\xa9", 5));
    assert_false(wf_utf8_is_valid("caf\xc3\xa9", 4));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_can_wrap_the_last_one),
        cmocka_unit_test(an_arena_refuses_sizes_that_overflow),
        cmocka_unit_test(a_list_keeps_its_items_as_it_grows),
        cmocka_unit_test(a_table_keeps_its_keys_as_it_grows),
        cmocka_unit_test(a_cut_character_is_not_utf8),
        cmocka_unit_test(lines_follow_braces),
        cmocka_unit_test(printing_is_as_in_libc_with_any_room),
        cmocka_unit_test(json_strings_are_escaped),
        cmocka_unit_test(normal_numbers_have_mean_0_and_deviation_1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
