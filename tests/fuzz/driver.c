/* Stands in for libFuzzer: gives a target each file that is named, or is in a named folder. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "io/os/file.h"

static void run_file(const char *path) {
    fprintf(stderr, "%s\n", path);
    wf_text contents = {0};
    REQUIRE(wf_file_read(path, SIZE_MAX, &contents) == WEFT_OK);
    /* A copy with nothing after it, so that the sanitizer sees a read past the end. */
    uint8_t *bytes = malloc(contents.length ? contents.length : 1);
    REQUIRE(bytes);
    if (contents.length)
        memcpy(bytes, contents.data, contents.length);
    LLVMFuzzerTestOneInput(bytes, contents.length);
    free(bytes);
    wf_text_free(&contents);
}

static void run_folder(const char *path) {
    wf_text pattern = {0};
    wf_text_printf(&pattern, "%s/*", path);
    glob_t files;
    bool has_files = glob(pattern.data, 0, NULL, &files) == 0;
    REQUIRE(has_files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        run_file(files.gl_pathv[i]);
    globfree(&files);
    wf_text_free(&pattern);
}

int main(int argc, char **argv) {
    REQUIRE(argc > 1);
    for (int i = 1; i < argc; i++) {
        if (wf_path_is_folder(argv[i]))
            run_folder(argv[i]);
        else
            run_file(argv[i]);
    }
    return 0;
}
