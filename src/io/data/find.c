/* Finding the files of a corpus, and telling what they are. */
#include <string.h>

#include "base/size.h"
#include "base/utf8.h"
#include "io/data/encoding.h"
#include "io/data/reader.h"
#include "io/load/lm_folder.h"
#include "io/os/file.h"
#include "io/os/swap.h"

#define MOST_PIPED_BYTES ((size_t)WF_GIB)
#define ZIP_SIGNATURE "PK\x03\x04"

enum {
    SNIFFED_BYTES = 4096
};

typedef struct finding {
    const weft_corpus_options *options;
    wf_data_files *files;
} finding;

/* Files that are not text, by their first bytes and, where one is given, their extension. */
static const struct foreign_kind {
    const char *signature, *extension, *advice;
} foreign_kinds[] = {
    {"%PDF-", NULL, "is a PDF; convert it to text, as in: pdftotext FILE.pdf FILE.txt"},
    {ZIP_SIGNATURE, ".docx",
     "is a Word document; convert it to text, as in: pandoc FILE.docx -t plain -o FILE.txt"},
    {ZIP_SIGNATURE, ".xlsx", "is an Excel workbook; save its sheet as CSV UTF-8"},
    {ZIP_SIGNATURE, NULL,
     "is a ZIP archive; unpack it and name the folder, as in: unzip FILE.zip -d FOLDER"},
    {"\x1f\x8b", NULL, "is compressed; unpack it, as in: gunzip FILE.gz"},
    {"PAR1\x15", NULL, "is a Parquet table; export it as JSON Lines or CSV"}};

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && wf_data_name_is(dot, strlen(dot), extension);
}

/* A pipe has no name to go by, nor has a file that the shell gave as /dev/stdin or /dev/fd/3. */
static bool is_nameless(const char *path, bool piped) {
    return piped || strcmp(path, "/dev/stdin") == 0 ||
           strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0;
}

static weft_data_format format_of(const weft_corpus_options *options, const char *path,
                                  bool piped) {
    static const struct {
        const char *extension;
        weft_data_format format;
    } known[] = {{".csv", WEFT_DATA_CSV},
                 {".tsv", WEFT_DATA_TSV},
                 {".json", WEFT_DATA_JSON},
                 {".jsonl", WEFT_DATA_JSON},
                 {".ndjson", WEFT_DATA_JSON}};
    if (options->format != WEFT_DATA_BY_NAME)
        return options->format;
    for (size_t i = 0; i < WF_COUNT(known); i++)
        if (has_extension(path, known[i].extension))
            return known[i].format;
    bool open = is_nameless(path, piped) || options->column || options->separator;
    return open ? WEFT_DATA_BY_NAME : WEFT_DATA_TEXT;
}

/* Why the start of a file shows that it is no data, or NULL. A NUL in one that was named is left
 * to the reader, which gives its line. */
static const struct foreign_kind *objection_to(const char *path, const weft_bytes *bytes,
                                               bool named, const char *given_encoding) {
    static const struct foreign_kind empty = {.advice = "is empty"};
    static const struct foreign_kind binary = {.advice = "is binary or not UTF-8 text"};
    if (bytes->size == wf_utf8_bom_size(bytes->data, bytes->size))
        return &empty;
    for (size_t i = 0; i < WF_COUNT(foreign_kinds); i++) {
        const struct foreign_kind *kind = &foreign_kinds[i];
        size_t size = strlen(kind->signature);
        if (bytes->size >= size && memcmp(bytes->data, kind->signature, size) == 0 &&
            (!kind->extension || has_extension(path, kind->extension)))
            return kind;
    }
    size_t sniffed = bytes->size < SNIFFED_BYTES ? bytes->size : SNIFFED_BYTES;
    if (named || !memchr(bytes->data, '\0', sniffed))
        return NULL;
    const char *encoding = wf_encoding_of(bytes, given_encoding);
    return encoding && wf_encoding_is_wide(encoding) ? NULL : &binary;
}

static void keep_bytes(const weft_bytes *bytes) {
    (void)bytes;
}

weft_status wf_data_file_map(const wf_data_file *file, weft_bytes *bytes) {
    if (!file->piped.data)
        return wf_file_map(file->path, bytes);
    *bytes = (weft_bytes){file->piped.data, file->piped.length, keep_bytes};
    return WEFT_OK;
}

static weft_status pass_over(const finding *state, const char *path, const char *reason) {
    if (state->options->on_left_out)
        state->options->on_left_out(path, reason, state->options->user);
    return WEFT_OK;
}

static weft_status add_file(finding *state, const char *path, bool piped, bool named) {
    wf_data_files *files = state->files;
    wf_data_file entry = {path, format_of(state->options, path, piped)};
    if (!WF_PUSH(&files->arena, &files->list, entry))
        return wf_fail_memory();
    wf_data_file *file = &files->list.items[files->list.count - 1];
    if (piped)
        WF_TRY(wf_file_read(path, MOST_PIPED_BYTES, &file->piped));
    weft_bytes bytes;
    WF_TRY(wf_data_file_map(file, &bytes));
    const struct foreign_kind *objection =
        objection_to(path, &bytes, named, state->options->encoding);
    file->size = bytes.size;
    bytes.release(&bytes);
    if (!objection) {
        files->bytes += file->size;
        files->has_records |= file->format > WEFT_DATA_TEXT;
        return WEFT_OK;
    }
    if (named)
        return wf_fail(WEFT_ERROR_FORMAT, "%s %s", path, objection->advice);
    files->list.count--;
    return pass_over(state, path, objection->advice);
}

static weft_status add_folder(finding *state, const char *folder);

static bool holds_a_model(wf_arena *arena, const char *folder) {
    return wf_path_exists(wf_swap_find(arena, folder, "model.safetensors"));
}

/* Whether an entry is a run's file, or the folder of one. */
static bool is_of_a_run(const char *name) {
    size_t size = strlen(name);
    for (const wf_run_file *file = wf_run_files; file->name; file++)
        if (strcspn(file->name, "/") == size && strncmp(file->name, name, size) == 0)
            return true;
    return false;
}

static weft_status add_entry(finding *state, const char *path) {
    wf_path_info info = wf_path_describe(path);
    if (info.kind == WF_PATH_MISSING)
        return wf_fail_errno("read", path);
    if (info.kind == WF_PATH_FILE)
        return add_file(state, path, false, false);
    if (info.kind != WF_PATH_FOLDER || info.is_link) /* a link could lead in a circle */
        return pass_over(state, path, "is neither a file nor a folder of its own");
    if (holds_a_model(&state->files->arena, path))
        return pass_over(state, path, "holds a model");
    return add_folder(state, path);
}

static bool is_hidden(const char *name) {
    size_t size = strlen(name), ending = strlen(WF_TEMPORARY_ENDING);
    return name[0] == '.' || strcmp(name, WF_TOKEN_CACHE_NAME) == 0 ||
           (size > ending && strcmp(name + size - ending, WF_TEMPORARY_ENDING) == 0);
}

/* One that was named may be the run's own folder too. */
static weft_status add_folder(finding *state, const char *folder) {
    wf_arena *arena = &state->files->arena;
    bool has_run = holds_a_model(arena, folder);
    wf_names names;
    WF_TRY(wf_folder_list(arena, folder, &names));
    for (int i = 0; i < names.count; i++) {
        const char *path = wf_path_join(arena, folder, names.items[i]);
        if (arena->failed)
            return wf_fail_memory();
        if (has_run && is_of_a_run(names.items[i]))
            WF_TRY(pass_over(state, path, "is part of a model"));
        else if (!is_hidden(names.items[i]))
            WF_TRY(add_entry(state, path));
    }
    return WEFT_OK;
}

static weft_status add_named(finding *state, const char *path) {
    wf_path_kind kind = wf_path_describe(path).kind;
    if (kind == WF_PATH_MISSING)
        return wf_fail_errno("read", path);
    if (kind != WF_PATH_FOLDER)
        return add_file(state, path, kind == WF_PATH_SPECIAL, true);
    int before = state->files->list.count;
    WF_TRY(add_folder(state, path));
    if (state->files->list.count == before)
        return wf_fail(WEFT_ERROR_FORMAT, "the folder %s has no file of text", path);
    return WEFT_OK;
}

weft_status wf_data_files_find(const char *const *paths, int count,
                               const weft_corpus_options *options, wf_data_files *files) {
    for (int i = 0; i < count; i++)
        WF_TRY(add_named(&(finding){options, files}, paths[i]));
    return WEFT_OK;
}

void wf_data_files_free(wf_data_files *files) {
    for (int i = 0; i < files->list.count; i++)
        wf_text_free(&files->list.items[i].piped);
    wf_arena_free(&files->arena);
}
