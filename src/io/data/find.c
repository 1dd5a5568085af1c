/* From the paths that were given to the entries that they stand for. */
#include <string.h>

#include "io/data/file.h"
#include "io/data/kinds.h"
#include "io/hub/data_set.h"
#include "io/load/lm_folder.h"
#include "io/os/file.h"
#include "io/os/swap.h"

typedef struct finding {
    const weft_corpus_options *options;
    wf_data_files *files;
    int operand;
} finding;

static weft_status add(const finding *state, wf_data_source source) {
    source.operand = state->operand;
    return WF_PUSH(&state->files->arena, &state->files->sources, source) ? WEFT_OK
                                                                         : wf_fail_memory();
}

static weft_status pass_over(const finding *state, const char *path, const char *reason) {
    return add(state, (wf_data_source){path, .objection = reason});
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
        return add(state, (wf_data_source){path});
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

/* A mistyped path must not go to the hub. So "owner/name" is a data set only if there is no folder
 * "owner", and if it does not end as a file of data does. */
static bool is_data_set(wf_arena *arena, const char *path) {
    if (strncmp(path, WF_DATA_SET_SCHEME, strlen(WF_DATA_SET_SCHEME)) == 0)
        return true;
    return wf_is_hub_name(path) && !wf_has_data_extension(path) &&
           !wf_path_exists(
               wf_path_folder(arena, wf_format(arena, "%.*s", (int)strcspn(path, "@"), path)));
}

static weft_status add_data_set(finding *state, const char *name) {
    const weft_corpus_options *options = state->options;
    wf_data_files *files = state->files;
    wf_data_set set = {{&files->arena, .on_progress = options->on_download, .user = options->user},
                       options->subset,
                       options->split};
    weft_status status = wf_data_set_fetch(&set, name);
    if (status == WEFT_ERROR_IO && !set.repository.commit[0] && wf_is_hub_name(name))
        return wf_fail(status, "%s is not a file or a folder, and %s", name, weft_last_error());
    WF_TRY(status);
    for (int i = 0; i < set.paths.count; i++)
        WF_TRY(add(state, (wf_data_source){set.paths.items[i], .named = !set.is_documents}));
    const char *pinned =
        wf_format(&files->arena, "%s@%s", set.repository.name, set.repository.commit);
    return WF_PUSH(&files->arena, &files->data_sets, pinned) && !files->arena.failed
               ? WEFT_OK
               : wf_fail_memory();
}

static weft_status add_named(finding *state, const char *path) {
    if (is_data_set(&state->files->arena, path))
        return add_data_set(state, path);
    wf_path_kind kind = wf_path_describe(path).kind;
    if (kind == WF_PATH_MISSING)
        return wf_fail_errno("read", path);
    if (kind != WF_PATH_FOLDER)
        return add(state,
                   (wf_data_source){path, .named = true, .is_pipe = kind == WF_PATH_SPECIAL});
    int before = state->files->sources.count;
    WF_TRY(add_folder(state, path));
    if (state->files->sources.count == before)
        return wf_fail(WEFT_ERROR_FORMAT, "the folder %s has no file of text", path);
    return WEFT_OK;
}

weft_status wf_data_files_find(const char *const *paths, int count,
                               const weft_corpus_options *options, wf_data_files *files) {
    for (int i = 0; i < count; i++)
        WF_TRY(add_named(&(finding){options, files, i}, paths[i]));
    if ((options->subset || options->split) && files->data_sets.count == 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "a subset or a split goes with a data set on the hub");
    return wf_data_files_admit(paths, options, files);
}

void wf_data_files_free(wf_data_files *files) {
    for (int i = 0; i < files->sources.count; i++)
        wf_text_free(&files->sources.items[i].piped);
    wf_spool_free(&files->spool);
    wf_arena_free(&files->arena);
}
