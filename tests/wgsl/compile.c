/* wgsl_compile [--checked] [-o out.spv] PATH...
 *
 * Compiles each file, or each .wgsl file under a folder, for a device with every
 * feature, and validates its SPIR-V. Files with the same text are compiled once. */
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier) */
#include <ftw.h>
#include <stdio.h>
#include <string.h>

#include "base/table.h"
#include "io/os/file.h"
#include "validate.h"

enum {
    OPEN_FOLDERS = 16
};

static wf_wgsl_options options = {.features = ALL_FEATURES};
static const char *output;
static int passed, failed;
static wf_arena kept;
static wf_table seen;

static weft_status compile(const wf_text *source, wf_arena *arena) {
    const char *text = wf_text_string(source);
    if (wf_table_get(&seen, text, source->length) != WF_NOWHERE)
        return WEFT_OK;
    const void *copy = wf_arena_copy(&kept, text, source->length);
    if (!copy || !wf_table_set(&kept, &seen, copy, source->length, 0))
        return wf_fail_memory();
    wf_spirv module;
    WF_TRY(wf_wgsl_compile(text, &options, arena, &module));
    if (output)
        WF_TRY(wf_file_replace(output, module.words, module.word_count * sizeof *module.words));
    WF_TRY(validate_spirv(&module));
    passed++;
    return WEFT_OK;
}

static bool is_kernel(const char *path) {
    const char *extension = strrchr(path, '.');
    return extension && strcmp(extension, ".wgsl") == 0;
}

static int visit(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about;
    if (kind != FTW_F || (place->level > 0 && !is_kernel(path)))
        return 0;
    wf_text source = {0};
    wf_arena arena = {0};
    if (wf_file_read(path, SIZE_MAX / 2, &source) || compile(&source, &arena)) {
        fprintf(stderr, "%s:%s\n", path, weft_last_error());
        failed++;
    }
    wf_arena_free(&arena);
    wf_text_free(&source);
    return 0;
}

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++) {
        if (strcmp(arguments[i], "--checked") == 0) {
            options.checked = true;
        } else if (strcmp(arguments[i], "-o") == 0 && i + 1 < count) {
            output = arguments[++i];
        } else if (nftw(arguments[i], visit, OPEN_FOLDERS, 0) != 0) {
            perror(arguments[i]);
            failed++;
        }
    }
    wf_arena_free(&kept);
    printf("%d passed, %d failed\n", passed, failed);
    return passed == 0 || failed > 0;
}
