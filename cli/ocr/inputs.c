#include "inputs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "io/os/file.h"

#define DIGITS "0123456789"

enum {
    MOST_NAMED = 5 /* of the files that are left out */
};

static const char *const extensions[] = {".pdf",  ".png", ".jpg",  ".jpeg",
                                         ".webp", ".tif", ".tiff", ".bmp"};

typedef struct walk {
    cli_ocr_inputs *inputs;
    wf_names left_out;
} walk;

bool cli_has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && wf_ascii_same(dot, extension);
}

static bool is_document(const char *path) {
    for (size_t i = 0; i < WF_COUNT(extensions); i++)
        if (cli_has_extension(path, extensions[i]))
            return true;
    return false;
}

/* Numbers count by their values. */
static int by_name(const void *first, const void *second) {
    const char *a = *(const char *const *)first, *b = *(const char *const *)second;
    while (*a && *b) {
        size_t size = 1;
        if (strchr(DIGITS, *a) && strchr(DIGITS, *b)) {
            a += strspn(a, "0");
            b += strspn(b, "0");
            size = strspn(a, DIGITS);
            if (size != strspn(b, DIGITS))
                return size < strspn(b, DIGITS) ? -1 : 1;
        }
        if (strncmp(a, b, size) != 0)
            return strncmp(a, b, size);
        a += size;
        b += size;
    }
    return *a || *b ? strcmp(a, b)
                    : strcmp(*(const char *const *)first, *(const char *const *)second);
}

static weft_status add_folder(walk *self, const char *folder, const char *within) {
    cli_ocr_inputs *inputs = self->inputs;
    wf_arena *arena = &inputs->arena;
    wf_names names;
    WF_TRY(wf_folder_list(arena, folder, &names));
    if (names.count > 0)
        qsort((void *)names.items, (size_t)names.count, sizeof *names.items, by_name);
    for (int i = 0; i < names.count && !arena->failed; i++) {
        const char *path = wf_path_join(arena, folder, names.items[i]);
        const char *name = wf_format(arena, "%s%s", within, names.items[i]);
        const wf_path_info info = wf_path_describe(path);
        const bool is_folder = info.kind == WF_PATH_FOLDER;
        if (names.items[i][0] == '.' ||
            (is_folder && inputs->output && wf_path_same(path, inputs->output)))
            continue;
        if (is_folder && !info.is_link) /* a link could lead in a circle */
            WF_TRY(add_folder(self, path, wf_format(arena, "%s/", name)));
        else if (info.kind == WF_PATH_FILE && is_document(name))
            (void)WF_PUSH(arena, &inputs->files, (cli_ocr_input){path, name});
        else
            (void)WF_PUSH(arena, &self->left_out, name);
    }
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

static void report(const char *folder, const wf_names *left_out) {
    if (left_out->count == 0)
        return;
    fprintf(stderr, "Left out %d in %s, as no PDF or image:", left_out->count, folder);
    for (int i = 0; i < wf_min(left_out->count, MOST_NAMED); i++)
        fprintf(stderr, "%s %s", i > 0 ? "," : "", left_out->items[i]);
    fprintf(stderr, "%s\n", left_out->count > MOST_NAMED ? ", ..." : "");
}

weft_status cli_ocr_add_input(cli_ocr_inputs *inputs, const char *path) {
    if (strcmp(path, "-") == 0 || !wf_path_is_folder(path))
        return WF_PUSH(&inputs->arena, &inputs->files, (cli_ocr_input){path, wf_path_name(path)})
                   ? WEFT_OK
                   : wf_fail_memory();
    const int before = inputs->files.count;
    walk self = {inputs};
    WF_TRY(add_folder(&self, path, ""));
    if (inputs->files.count == before)
        return wf_fail(WEFT_ERROR_FORMAT, "the folder %s has no PDF or image", path);
    report(path, &self.left_out);
    return WEFT_OK;
}
