/* Many shaders at once: it goes on past refusals, and totals them by cause. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "dxbc/dxbc.h"
#include "output.h"
#include "results.h"

#define NOT_A_SHADER "not a DXBC file"

typedef struct cause {
    const char *text;
    int count;
} cause;

typedef struct batch {
    wf_arena *arena;
    const weft_dxbc_options *options;
    cli_results results;
    int done, refused, skipped;
    WF_LIST(cause) causes;
} batch;

/* Finding the files */

bool dxbc_is_result(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot &&
           (strcmp(dot, ".wgsl") == 0 || strcmp(dot, ".json") == 0 || strcmp(dot, ".asm") == 0);
}

/* Links to folders are not followed, so the search ends. */
static weft_status search(wf_arena *arena, const char *folder, const char *prefix,
                          dxbc_jobs *jobs) {
    wf_names names;
    WF_TRY(wf_folder_list(arena, folder, &names));
    for (int i = 0; i < names.count; i++) {
        /* The results of an earlier batch may lie beside their shaders. */
        if (names.items[i][0] == '.' || dxbc_is_result(names.items[i]))
            continue;
        dxbc_job job = {.path = wf_format(arena, "%s/%s", folder, names.items[i]),
                        .name = wf_format(arena, "%s%s", prefix, names.items[i]),
                        .found = true};
        wf_path_info info = wf_path_describe(job.path);
        if (info.kind == WF_PATH_FOLDER && !info.is_link)
            WF_TRY(search(arena, job.path, wf_format(arena, "%s/", job.name), jobs));
        else if (info.kind == WF_PATH_FILE || info.kind == WF_PATH_MISSING)
            (void)WF_PUSH(arena, &jobs->list, job);
    }
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

/* The last part of a path, or "" where that would not be a name. */
static const char *last_part(wf_arena *arena, const char *path) {
    while (!wf_path_name(path)[0] && strlen(wf_path_folder(arena, path)) < strlen(path))
        path = wf_path_folder(arena, path);
    const char *part = wf_path_name(path);
    return strcmp(part, "..") == 0 || strcmp(part, ".") == 0 ? "" : part;
}

weft_status dxbc_find_jobs(wf_arena *arena, char **paths, int count, dxbc_jobs *jobs) {
    for (int i = 0; i < count; i++) {
        const char *name = last_part(arena, paths[i]);
        if (wf_path_is_folder(paths[i]))
            WF_TRY(search(arena, paths[i], count > 1 && *name ? wf_format(arena, "%s/", name) : "",
                          jobs));
        else if (!WF_PUSH(arena, &jobs->list, (dxbc_job){paths[i], .name = name}))
            return wf_fail_memory();
    }
    return WEFT_OK;
}

static int compare_jobs(const void *a, const void *b) {
    return strcmp(((const dxbc_job *)a)->name, ((const dxbc_job *)b)->name);
}

static bool same_input(const dxbc_job *a, const dxbc_job *b) {
    return strcmp(a->path, b->path) == 0 &&
           strcmp(a->pixel_path ? a->pixel_path : "", b->pixel_path ? b->pixel_path : "") == 0;
}

static weft_status order_jobs(dxbc_jobs *jobs, bool writes) {
    dxbc_job *items = jobs->list.items;
    if (jobs->list.count == 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "there are no files to translate");
    qsort(items, (size_t)jobs->list.count, sizeof *items, compare_jobs);
    for (int i = 1; writes && i < jobs->list.count; i++)
        if (compare_jobs(&items[i - 1], &items[i]) == 0 && !same_input(&items[i - 1], &items[i]))
            return wf_fail(WEFT_ERROR_ARGUMENT, "%s and %s would be written to the same file",
                           items[i - 1].path, items[i].path);
    return WEFT_OK;
}

/* Doing the work */

/* Before any result is written, since that could have the name of a later job's shader. */
static weft_status protect(const dxbc_job *job) {
    WF_TRY(cli_input(job->path));
    return job->pixel_path ? cli_input(job->pixel_path) : WEFT_OK;
}

/* With no text, the result of an earlier batch goes. */
static weft_status save(batch *b, const dxbc_job *job, const char *extension, const char *text) {
    const char *name = wf_format(b->arena, "%s.%s", job->name, extension);
    if (b->arena->failed)
        return wf_fail_memory();
    if (!text)
        cli_results_withdraw(&b->results, name);
    return text && b->results.folder ? cli_results_write(&b->results, name, text) : WEFT_OK;
}

static weft_status note_refusal(batch *b, const dxbc_job *job) {
    const char *message = weft_last_error();
    const char *text = wf_format(b->arena, "%.*s", (int)strcspn(message, ":"), message);
    if (job->found && strcmp(text, NOT_A_SHADER) == 0) {
        b->skipped++;
        return WEFT_OK;
    }
    b->refused++;
    fprintf(stderr, "%s%s%s: %s\n", job->path, job->pixel_path ? " and " : "",
            job->pixel_path ? job->pixel_path : "", message);
    for (int i = 0; i < b->causes.count; i++) {
        if (strcmp(b->causes.items[i].text, text) == 0) {
            b->causes.items[i].count++;
            return WEFT_OK;
        }
    }
    return WF_PUSH(b->arena, &b->causes, (cause){text, 1}) ? WEFT_OK : wf_fail_memory();
}

/* Fails only for what would fail the other jobs too. */
static weft_status run_job(batch *b, const dxbc_job *job) {
    weft_dxbc *shader = NULL;
    char *listing = NULL;
    weft_status status = b->options ? dxbc_translate(job, b->options, &shader)
                                    : dxbc_disassemble(job->path, &listing);
    if (status == WEFT_ERROR_MEMORY)
        return status;
    if (status != WEFT_OK)
        WF_TRY(note_refusal(b, job));
    b->done += status == WEFT_OK;
    status = b->options ? save(b, job, "wgsl", shader ? weft_dxbc_wgsl(shader) : NULL)
                        : save(b, job, "asm", listing);
    if (status == WEFT_OK && b->options)
        status = save(b, job, "json", shader ? weft_dxbc_json(shader) : NULL);
    weft_dxbc_destroy(shader);
    weft_dxbc_free_listing(listing);
    return status;
}

static int compare_causes(const void *left, const void *right) {
    const cause *a = left;
    const cause *b = right;
    return a->count != b->count ? b->count - a->count : strcmp(a->text, b->text);
}

static void print_totals(batch *b) {
    printf("%d %s, %d refused", b->done, b->options ? "translated" : "disassembled", b->refused);
    if (b->skipped > 0)
        printf(", %d skipped as not DXBC", b->skipped);
    printf("\n");
    if (b->causes.count > 0)
        qsort(b->causes.items, (size_t)b->causes.count, sizeof(cause), compare_causes);
    for (int i = 0; i < b->causes.count; i++)
        printf("%7d  %s\n", b->causes.items[i].count, b->causes.items[i].text);
}

int dxbc_run_batch(wf_arena *arena, dxbc_jobs *jobs, const weft_dxbc_options *options,
                   const char *folder) {
    batch b = {arena, options};
    weft_status status = order_jobs(jobs, folder != NULL);
    for (int i = 0; status == WEFT_OK && folder && i < jobs->list.count; i++)
        status = protect(&jobs->list.items[i]);
    if (status == WEFT_OK && folder)
        status = cli_results_open(&b.results, folder, jobs->identity, false);
    for (int i = 0; status == WEFT_OK && i < jobs->list.count; i++)
        status = run_job(&b, &jobs->list.items[i]);
    status = cli_results_close(&b.results, status == WEFT_OK, status);
    if (status == WEFT_OK)
        print_totals(&b);
    int exit_status = cli_finish(status);
    return b.refused > 0 || b.done == 0 ? CLI_FAILURE : exit_status;
}
