/* Child programs and loaded libraries. The child is this program, found on PATH. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/size.h"
#include "io/os/clock.h"
#include "io/os/file.h"
#include "io/os/library.h"
#include "io/os/process.h"
#include "io/os/program.h"

enum {
    PATIENCE_SECONDS = 600,
    CHILD_STATUS = 3,
    FLOOD_BYTES = 1 << 20,
    HOARD_BYTES = 96 << 20
};

static const wf_process_limits ample = {PATIENCE_SECONDS, 1024 * WF_MIB};
static char *volatile hoard;

static int be_the_child(char **words) {
    if (strcmp(words[0], "hoard") == 0 && (hoard = malloc(HOARD_BYTES)))
        memset(hoard, 1, HOARD_BYTES);
    if (strcmp(words[0], "sleep") == 0 || hoard)
        wf_sleep(PATIENCE_SECONDS);
    static const char noise[4096];
    while (strcmp(words[0], "babble") == 0)
        fwrite(noise, 1, sizeof noise, strcmp(words[1], "errors") == 0 ? stderr : stdout);
    for (int i = 0; strcmp(words[0], "flood") == 0 && i < FLOOD_BYTES / 4; i++) {
        fputs("out ", stdout);
        fputs(i % 64 ? "" : "an error, of which there are more than a pipe holds ", stderr);
    }
    for (int i = 1; words[i]; i++)
        printf("[%s]", words[i]);
    return getchar() == EOF ? CHILD_STATUS : 0;
}

static weft_status run(const char *const *arguments, double seconds, wf_text *output,
                       wf_process_end *end) {
    return wf_process_run(arguments, (wf_process_limits){seconds, ample.memory},
                          wf_text_writer(output), end);
}

static void arguments_arrive_as_they_are(void **state) {
    (void)state;
    const char *const words[] = {"test_os",  "echo",       "a b", "",           "\"q\"", "c:\\d\\",
                                 "\\\" x\\", "$x; %PATH%", "*",   "Grüße 日本", NULL};
    wf_text output = {0};
    wf_process_end end;
    assert_int_equal(run(words, PATIENCE_SECONDS, &output, &end), WEFT_OK);
    assert_string_equal(output.data,
                        "[a b][][\"q\"][c:\\d\\][\\\" x\\][$x; %PATH%][*][Grüße 日本]");
    assert_int_equal(end.exit_status, CHILD_STATUS);
    wf_text_free(&output);
}

static void both_pipes_are_drained(void **state) {
    (void)state;
    wf_text output = {0};
    wf_process_end end;
    assert_int_equal(
        run((const char *[]){"test_os", "flood", NULL}, PATIENCE_SECONDS, &output, &end), WEFT_OK);
    assert_int_equal(output.length, FLOOD_BYTES);
    assert_int_equal(strlen(end.errors), sizeof end.errors - 1);
    assert_memory_equal(end.errors, "an error", 8);
    wf_text_free(&output);
}

static weft_status refuse(const void *bytes, size_t size, void *user) {
    (void)bytes, (void)size, (void)user;
    return wf_fail(WEFT_ERROR_FORMAT, "enough");
}

static void failures_end_the_child(void **state) {
    (void)state;
    wf_text output = {0};
    wf_process_end end;
    assert_int_equal(run((const char *[]){"test_os", "sleep", NULL}, 0.1, &output, &end),
                     WEFT_ERROR_LIMIT);
    assert_int_equal(wf_process_run((const char *[]){"test_os", "flood", NULL}, ample,
                                    (weft_writer){refuse}, &end),
                     WEFT_ERROR_FORMAT);
    assert_int_equal(run((const char *[]){"no-such-program", NULL}, 1, &output, &end),
                     WEFT_ERROR_UNSUPPORTED);
    assert_string_equal(weft_last_error(), "the program no-such-program is not installed");
}

static void assert_passes(const char *const *arguments, const char *message) {
    const wf_process_limits most = {PATIENCE_SECONDS, 64 * WF_MIB, WF_MIB};
    wf_text output = {0};
    wf_process_end end;
    assert_int_equal(wf_process_run(arguments, most, wf_text_writer(&output), &end),
                     WEFT_ERROR_LIMIT);
    assert_string_equal(weft_last_error(), message);
    assert_true(output.length <= most.output);
    wf_text_free(&output);
}

static void memory_and_both_pipes_have_limits(void **state) {
    (void)state;
    assert_passes((const char *[]){"test_os", "hoard", NULL},
                  "test_os passed the limit of 64 MiB of memory");
    assert_passes((const char *[]){"test_os", "babble", "output", NULL},
                  "test_os passed the limit of 1 MiB of output");
    assert_passes((const char *[]){"test_os", "babble", "errors", NULL},
                  "test_os passed the limit of 16 MiB of error messages");
}

static void libraries_fill_a_table(void **state) {
    (void)state;
#define FUNCTIONS(X) X(abs) X(atoi)
    static const wf_library c = {"libc.so.6", "libSystem.dylib", "ucrtbase.dll"};
    struct {
        FUNCTIONS(WF_FUNCTION_FIELD)
    } table;
    assert_int_equal(
        wf_library_load(&c, (const char *[]){FUNCTIONS(WF_FUNCTION_NAME) NULL}, &table, "a test"),
        WEFT_OK);
    assert_int_equal(table.abs(table.atoi("-7")), 7);
    assert_int_equal(wf_library_load(&c, (const char *[]){"absent", NULL}, &table, "a test"),
                     WEFT_ERROR_UNSUPPORTED);
    assert_non_null(strstr(weft_last_error(), "absent"));
    assert_int_equal(wf_library_load(&(wf_library){"none", "none", "none"}, (const char *[]){NULL},
                                     &table, "a test"),
                     WEFT_ERROR_UNSUPPORTED);
    assert_non_null(strstr(weft_last_error(), "a test needs none: "));
}

int main(int count, char **words) {
    wf_program_begin(&count, &words);
    if (count > 1)
        return be_the_child(words + 1);
    const struct CMUnitTest tests[] = {cmocka_unit_test(arguments_arrive_as_they_are),
                                       cmocka_unit_test(both_pipes_are_drained),
                                       cmocka_unit_test(failures_end_the_child),
                                       cmocka_unit_test(memory_and_both_pipes_have_limits),
                                       cmocka_unit_test(libraries_fill_a_table)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
