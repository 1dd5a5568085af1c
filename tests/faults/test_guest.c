/* The library in a process that forks, or has a locale of its own. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <ctype.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "faults/lm_support.h"
#include "io/os/file.h"

static weft_status open_run(weft_device *device, weft_run **run) {
    const weft_lm_config config = {.context = 4, .layers = 1, .heads = 1, .width = 4};
    weft_lm_recipe recipe;
    WF_TRY(weft_lm_tuning_recipe(&config, false, &recipe));
    recipe.validation_fraction = 0;
    const weft_run_options options = {OUT, WEFT_RUN_RESUME, (const char *[]){"chats.jsonl"},
                                      1,   &config,         &recipe};
    return weft_run_open(device, &options, run);
}

static void a_forked_child_keeps_no_lock(void **state) {
    weft_run *run;
    int ends[2];
    assert_ok(open_run(*state, &run));
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        close(ends[1]);
        _exit((int)read(ends[0], &(char){0}, 1));
    }
    weft_run_close(run);
    weft_status status = open_run(*state, &run);
    close(ends[0]);
    close(ends[1]);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_ok(status);
    weft_run_close(run);
}

/* Makes a locale in which, as in Turkish, the lower case of I is a dotless i. */
static void enter_turkish_locale(void) {
    wf_text map = {0};
    wf_text_printf(&map, "<escape_char> /\nCHARMAP\n");
    for (int code = 0; code <= SCHAR_MAX; code++)
        wf_text_printf(&map, "<U%04X> /x%02x\n", code, code);
    wf_text_printf(&map, "<U0131> /xfd\nEND CHARMAP\n");
    put_file("map", map.data);
    wf_text_free(&map);
    put_file("source", "LC_CTYPE\nupper <U0049>\nlower <U0069>;<U0131>\n"
                       "toupper (<U0131>,<U0049>)\ntolower (<U0049>,<U0131>)\nEND LC_CTYPE\n");
    /* It warns of the categories that are missing. NOLINTNEXTLINE(bugprone-command-processor) */
    assert_int_not_equal(system("localedef --quiet -c -f ./map -i ./source ./dotless"), -1);
    setenv("LOCPATH", ".", true);
    assert_non_null(setlocale(LC_CTYPE, "dotless"));
    assert_int_not_equal(tolower('I'), 'i');
}

static void names_match_in_a_turkish_locale(void **state) {
    (void)state;
    enter_turkish_locale();
    put_file("rows.csv", "ID,TITLE\n1,weft\n");
    weft_corpus *corpus;
    weft_status status = weft_corpus_open((const char *[]){"rows.csv"}, 1,
                                          &(weft_corpus_options){.column = "title"}, &corpus);
    setlocale(LC_CTYPE, "C");
    assert_ok(status);
    assert_int_equal(weft_corpus_describe(corpus)->data.count, sizeof "weft"); /* with its end */
    weft_corpus_close(corpus);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_forked_child_keeps_no_lock),
                                       cmocka_unit_test(names_match_in_a_turkish_locale)};
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
