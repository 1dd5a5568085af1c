#include "output.h"

#include <string.h>

#include "base/table.h"
#include "weft/io.h"

static struct {
    wf_arena arena;
    wf_table places; /* by wf_file_id */
    wf_names paths;
} inputs;

static const char *unfinished; /* the output that cli_output is writing */

static int place_of(const wf_path_info *info) {
    return info->kind == WF_PATH_FILE ? wf_table_get(&inputs.places, &info->id, sizeof info->id)
                                      : WF_NOWHERE;
}

weft_status cli_input(const char *path) {
    wf_path_info info = wf_path_describe(path);
    if (info.kind != WF_PATH_FILE || place_of(&info) != WF_NOWHERE)
        return WEFT_OK;
    wf_arena *arena = &inputs.arena;
    const wf_file_id *id = wf_arena_copy(arena, &info.id, sizeof info.id);
    bool noted = id && WF_PUSH(arena, &inputs.paths, wf_format(arena, "%s", path)) &&
                 wf_table_set(arena, &inputs.places, id, sizeof *id, inputs.paths.count - 1);
    return noted && !arena->failed ? WEFT_OK : wf_fail_memory();
}

static weft_status note_read(const char *path, void *user) {
    (void)user;
    return cli_input(path);
}

void cli_inputs_watch(void) {
    weft_watch_reads(note_read, NULL);
    wf_watch_reads((wf_read_watcher){note_read});
}

void cli_inputs_forget(void) {
    wf_arena_free(&inputs.arena);
    memset(&inputs, 0, sizeof inputs);
}

/* It does not exist yet, but its temporary file does. A second writer would wait for ever. */
static weft_status check_not_unfinished(const char *path) {
    wf_arena arena = {0};
    bool same = wf_path_same(wf_format(&arena, "%s" WF_TEMPORARY_ENDING, path),
                             wf_format(&arena, "%s" WF_TEMPORARY_ENDING, unfinished));
    weft_status status = arena.failed ? wf_fail_memory() : WEFT_OK;
    wf_arena_free(&arena);
    return same ? wf_fail(WEFT_ERROR_ARGUMENT, "cannot write %s: it is another output too", path)
                : status;
}

weft_status cli_output_check(const char *path) {
    if (unfinished)
        WF_TRY(check_not_unfinished(path));
    wf_path_info info = wf_path_describe(path);
    int place = place_of(&info);
    /* A file that was removed since, as from a cache, may have left its id to another. */
    if (place == WF_NOWHERE || !wf_path_same(path, inputs.paths.items[place]))
        return WEFT_OK;
    return wf_fail_input(path, inputs.paths.items[place]);
}

weft_status cli_output_claim(const char *path, bool overwrite) {
    WF_TRY(cli_output_check(path));
    if (overwrite || wf_path_describe(path).kind != WF_PATH_FILE)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_EXISTS, "%s already exists; replace it with --overwrite", path);
}

weft_status cli_output(const char *path, wf_producer produce, void *user) {
    WF_TRY(cli_output_check(path));
    unfinished = path;
    weft_status status = wf_file_produce(path, produce, user);
    unfinished = NULL;
    return status;
}

weft_status cli_output_text(const char *path, const char *text) {
    return cli_output(path, wf_produce_bytes, &(weft_bytes){text, strlen(text)});
}
