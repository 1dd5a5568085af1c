#include "results.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/size.h"
#include "output.h"

/* A line has the job and the checksum in hexadecimal, and then the name. */
#define LIST ".weft-results"
#define MOST_LIST_BYTES ((size_t)(256 * WF_MIB))

static cli_result *find(cli_results *self, const char *name) {
    int place = wf_table_get(&self->places, name, strlen(name));
    return place == WF_NOWHERE ? NULL : &self->files.items[place];
}

static weft_status note(cli_results *self, cli_result file) {
    file.name = wf_format(&self->arena, "%s", file.name);
    const int place = wf_table_get(&self->places, file.name, strlen(file.name));
    if (place != WF_NOWHERE)
        self->files.items[place] = file;
    else if (WF_PUSH(&self->arena, &self->files, file))
        (void)wf_table_set(&self->arena, &self->places, file.name, strlen(file.name),
                           self->files.count - 1);
    return self->arena.failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status read_list(cli_results *self, char *text, bool goes_on) {
    for (char *end; text && (end = strchr(text, '\n')); text = end + 1) {
        *end = '\0';
        uint64_t job = strtoull(text, &text, 16), checksum = strtoull(text, &text, 16);
        if (text[0] == ' ')
            WF_TRY(note(self, (cli_result){text + 1, job, checksum, !goes_on && job == self->job}));
    }
    return WEFT_OK;
}

weft_status cli_results_open(cli_results *self, const char *folder, uint64_t job, bool goes_on) {
    self->job = job;
    const char *path = wf_path_join(&self->arena, folder, LIST);
    wf_text list = {0};
    weft_status status = self->arena.failed ? wf_fail_memory() : WEFT_OK;
    if (status == WEFT_OK && wf_path_exists(path))
        status = wf_file_read(path, MOST_LIST_BYTES, &list);
    if (status == WEFT_OK)
        status = read_list(self, list.data, goes_on);
    wf_text_free(&list);
    self->folder = status == WEFT_OK ? folder : NULL;
    return status;
}

/* These files can be made again, so they are not worth a flush to the disk each. */
weft_status cli_results_write(cli_results *self, const char *name, const char *text) {
    const char *path = wf_path_join(&self->arena, self->folder, name);
    const char *folder = wf_path_folder(&self->arena, path);
    WF_TRY(self->arena.failed ? wf_fail_memory() : wf_folder_create(folder));
    WF_TRY(cli_output_check(path));
    weft_bytes bytes = {text, strlen(text)};
    WF_TRY(wf_file_produce_unflushed(path, wf_produce_bytes, &bytes));
    if (strchr(name, '\n')) /* which the list cannot hold */
        return WEFT_OK;
    return note(self, (cli_result){name, self->job, wf_hash(0, bytes.data, bytes.size)});
}

void cli_results_withdraw(cli_results *self, const char *name) {
    cli_result *file = find(self, name);
    if (file)
        file->is_stale = true;
}

/* The list may have come with someone else's folder, so it is not trusted to stay inside. */
static weft_status remove_if_unchanged(cli_results *self, const cli_result *file) {
    const char *path = wf_path_join(&self->arena, self->folder, file->name), *real, *root;
    if (wf_path_describe(path).kind != WF_PATH_FILE || cli_output_check(path) != WEFT_OK)
        return self->arena.failed ? wf_fail_memory() : WEFT_OK;
    WF_TRY(wf_path_resolve(&self->arena, self->folder, &root));
    WF_TRY(wf_path_resolve(&self->arena, path, &real));
    if (strcmp(real, wf_path_join(&self->arena, root, file->name)) != 0)
        return WEFT_OK;
    weft_bytes bytes;
    WF_TRY(wf_file_map(path, &bytes));
    bool is_unchanged = wf_hash(0, bytes.data, bytes.size) == file->checksum;
    bytes.release(&bytes);
    return is_unchanged ? wf_file_remove(path) : WEFT_OK;
}

static weft_status settle(cli_results *self, bool removes, wf_text *list) {
    for (int i = 0; i < self->files.count; i++) {
        const cli_result *file = &self->files.items[i];
        if (removes && file->is_stale)
            WF_TRY(remove_if_unchanged(self, file));
        else
            wf_text_printf(list, "%" PRIx64 " %" PRIx64 " %s\n", file->job, file->checksum,
                           file->name);
    }
    const char *path = wf_path_join(&self->arena, self->folder, LIST);
    if (list->failed || self->arena.failed)
        return wf_fail_memory();
    return list->length > 0 ? wf_file_replace(path, list->data, list->length)
                            : wf_file_remove(path);
}

weft_status cli_results_close(cli_results *self, bool are_whole, weft_status status) {
    char cause[WF_MESSAGE_SIZE];
    snprintf(cause, sizeof cause, "%s", weft_last_error());
    wf_text list = {0};
    weft_status settled = self->folder ? settle(self, are_whole, &list) : WEFT_OK;
    wf_text_free(&list);
    wf_arena_free(&self->arena);
    *self = (cli_results){0};
    return status == WEFT_OK ? settled : wf_fail(status, "%s", cause);
}
