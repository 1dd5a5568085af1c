/* What each system's folder of io/os promises about files, in a folder with a non-ASCII name. */
#include <cmocka.h>
#include <string.h>

#include "io/os/calls.h"
#include "io/os/file.h"
#include "io/os/swap.h"
#include "io/os/temporary.h"

#define assert_ok(call) assert_int_equal(call, WEFT_OK)

static wf_arena arena;
static const char *top, *folder;

static int make_folder(void **state) {
    (void)state;
    assert_ok(wf_temporary_folder(&arena, &top));
    folder = wf_path_join(&arena, top, "Grüße 日本 🧵");
    assert_ok(wf_folder_create(folder));
    return 0;
}

static int remove_folder(void **state) {
    (void)state;
    assert_true(wf_os_remove_tree(top));
    assert_false(wf_path_exists(top));
    wf_arena_free(&arena);
    return 0;
}

static const char *put(const char *where, const char *name, const char *text) {
    const char *path = wf_path_join(&arena, where, name);
    assert_ok(wf_file_replace(path, text, strlen(text)));
    return path;
}

static bool holds(const char *path, const char *text) {
    return wf_file_holds(path, text, strlen(text));
}

static void expect_only(const char *name) {
    wf_names names;
    assert_ok(wf_folder_list(&arena, folder, &names));
    assert_int_equal(names.count, 1);
    assert_string_equal(names.items[0], name);
}

static void names_and_bytes_stay_as_they_are(void **state) {
    (void)state;
    const char *const bytes = "a\nb\r\n\x1a after Ctrl-Z";
    wf_text text = {0};
    assert_ok(wf_file_read(put(folder, "布.txt", bytes), strlen(bytes), &text));
    assert_string_equal(text.data, bytes);
    wf_text_free(&text);
    expect_only("布.txt");
    const char *real;
    assert_ok(wf_path_resolve(&arena, wf_path_join(&arena, folder, "./布.txt"), &real));
    assert_non_null(strstr(real, "/Grüße 日本 🧵/布.txt"));
}

static void a_path_may_be_long(void **state) {
    (void)state;
    const char *deep = wf_format(&arena, "%s/%0200d/%0200d", folder, 1, 2);
    assert_ok(wf_folder_create(deep));
    assert_true(holds(put(deep, "file", "far"), "far"));
}

/* Windows would keep the bytes in a hidden stream of the file "a". */
static void a_name_with_a_colon_is_whole_or_refused(void **state) {
    (void)state;
    if (wf_file_replace(wf_path_join(&arena, folder, "a:b"), "x", 1) == WEFT_OK)
        expect_only("a:b");
    assert_false(wf_path_exists(wf_path_join(&arena, folder, "a")));
}

static void a_mapped_file_is_replaced(void **state) {
    (void)state;
    weft_bytes old;
    assert_ok(wf_file_map(put(folder, "model", "old"), &old));
    assert_true(holds(put(folder, "model", "newer"), "newer"));
    assert_memory_equal(old.data, "old", 3);
    old.release(&old);
    expect_only("model");
}

static void mapped_files_are_swapped(void **state) {
    (void)state;
    weft_bytes old;
    assert_ok(wf_file_map(put(folder, "model", "old"), &old));
    const char *index = put(folder, "index", "old");
    wf_swap swap = {0};
    assert_ok(wf_swap_begin(&swap, folder));
    put(swap.staging, "model", "newer");
    assert_ok(wf_swap_drop(&swap, "index"));
    assert_ok(wf_swap_commit(&swap));
    wf_swap_end(&swap);
    assert_false(wf_path_exists(index));
    assert_true(holds(wf_path_join(&arena, folder, "model"), "newer"));
    assert_memory_equal(old.data, "old", 3);
    old.release(&old);
    expect_only("model");
}

static void a_folder_has_one_lock_by_any_name(void **state) {
    (void)state;
    wf_lock first = {0}, second = {0};
    const char *other_name = wf_path_join(&arena, folder, ".");
    assert_ok(wf_lock_take(&first, folder));
    assert_int_equal(wf_lock_try(&second, other_name, "there"), WEFT_ERROR_IO);
    assert_string_equal(weft_last_error(), "another process is there");
    wf_lock_release(&first);
    assert_ok(wf_lock_try(&second, other_name, "there"));
    wf_lock_release(&second);
}

#define IN_FOLDER(name) cmocka_unit_test_setup_teardown(name, make_folder, remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(names_and_bytes_stay_as_they_are),
        IN_FOLDER(a_path_may_be_long),
        IN_FOLDER(a_name_with_a_colon_is_whole_or_refused),
        IN_FOLDER(a_mapped_file_is_replaced),
        IN_FOLDER(mapped_files_are_swapped),
        IN_FOLDER(a_folder_has_one_lock_by_any_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
