/* A data set's catalog is what the hub says of one commit: the "configs" of its card, and its
 * "files". It is kept as catalogs/COMMIT.json, so that a second run asks the hub nothing. */
#include "io/hub/data_set.h"

#include <stdlib.h>
#include <string.h>

#include "io/host/json_text.h"
#include "io/hub/settings.h"

enum {
    MOST_FILES = 100000,
    MOST_PAGES = 2000 /* of the list; the hub puts a thousand entries on one */
};

static const char *catalog_path(const wf_hub_repository *repository) {
    return wf_format(repository->arena, "%s/catalogs/%s.json", repository->own_cache,
                     repository->commit);
}

static weft_status ask_for_card(wf_hub_repository *repository, json_t *catalog) {
    json_t *info;
    const char *route = wf_format(repository->arena, "revision/%s", wf_hub_version(repository));
    WF_TRY(wf_hub_ask(repository, route, &info, NULL));
    const char *commit = json_string_value(json_object_get(info, "sha"));
    json_t *subsets = json_object_get(json_object_get(info, "cardData"), "configs");
    weft_status status = WEFT_OK;
    if (!repository->commit[0] && commit && wf_is_hexadecimal(commit, WF_COMMIT_DIGITS)) {
        memcpy(repository->commit, commit, WF_COMMIT_DIGITS);
        repository->commit_is_new = true;
    }
    if (!repository->commit[0])
        status = wf_fail(WEFT_ERROR_IO, "the hub names no commit of %s", repository->name);
    else if (subsets && json_object_set(catalog, "configs", subsets) != 0)
        status = wf_fail_memory();
    json_decref(info);
    return status;
}

/* The card's own list of files is cut short in a large repository, and the tree is not. */
static weft_status ask_for_files(wf_hub_repository *repository, json_t *files) {
    const char *query = "recursive=true&expand=false";
    for (int pages = 0; query; pages++) {
        if (pages == MOST_PAGES || json_array_size(files) > MOST_FILES)
            return wf_fail(WEFT_ERROR_LIMIT, "%s has more than the limit of %d files",
                           repository->name, MOST_FILES);
        json_t *page;
        const char *route = wf_format(repository->arena, "tree/%s?%s", repository->commit, query);
        WF_TRY(wf_hub_ask(repository, route, &page, &query));
        bool failed = false;
        for (size_t i = 0; i < json_array_size(page) && !failed; i++) {
            json_t *entry = json_array_get(page, i), *path = json_object_get(entry, "path");
            const char *type = json_string_value(json_object_get(entry, "type"));
            failed = type && strcmp(type, "file") == 0 && json_is_string(path) &&
                     json_array_append(files, path) != 0;
        }
        json_decref(page);
        if (failed)
            return wf_fail_memory();
    }
    return WEFT_OK;
}

/* The caller has `catalog`, even after a failure. One that is damaged is asked for again. */
static weft_status get_catalog(wf_hub_repository *repository, json_t **catalog) {
    if (repository->commit[0] && wf_json_load_file(catalog_path(repository), catalog) == WEFT_OK)
        return WEFT_OK;
    if (wf_hub_is_offline())
        return wf_fail(WEFT_ERROR_IO, "no cache has the data set %s, and HF_HUB_OFFLINE is set",
                       repository->name);
    *catalog = json_pack("{s[]}", "files");
    if (!*catalog)
        return wf_fail_memory();
    WF_TRY(ask_for_card(repository, *catalog));
    WF_TRY(ask_for_files(repository, json_object_get(*catalog, "files")));
    char *text = json_dumps(*catalog, JSON_COMPACT);
    weft_status status = text ? wf_hub_write_note(catalog_path(repository), text, repository->arena)
                              : wf_fail_memory();
    free(text);
    return status;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static weft_status fetch_chosen(wf_data_set *self, const json_t *catalog, const char *pattern) {
    wf_arena *arena = self->repository.arena;
    const json_t *listed = json_object_get(catalog, "files");
    wf_names files = {0}, chosen = {0};
    for (size_t i = 0; i < json_array_size(listed); i++)
        if (json_is_string(json_array_get(listed, i)))
            (void)WF_PUSH(arena, &files, json_string_value(json_array_get(listed, i)));
    if (files.count > 0)
        qsort((void *)files.items, (size_t)files.count, sizeof *files.items, compare_names);
    WF_TRY(wf_data_set_choose(self, &files, json_object_get(catalog, "configs"), pattern, &chosen));
    /* The commit is noted first, so that a download which is taken up again goes on with it. */
    WF_TRY(wf_hub_remember(&self->repository));
    for (int i = 0; i < chosen.count; i++) {
        const char *path;
        WF_TRY(wf_hub_fetch(&self->repository, &(wf_hub_file){chosen.items[i]}, &path));
        (void)WF_PUSH(arena, &self->paths, path);
    }
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

/* Gives the repository's name in an address, and leaves what follows it in `pattern`. */
static const char *split_address(const char *address, wf_arena *arena, const char **pattern) {
    size_t size = strcspn(address, "/");
    size += address[size] ? 1 + strcspn(address + size + 1, "/") : 0;
    *pattern = address[size] && address[size + 1] ? address + size + 1 : NULL;
    const char *name = wf_format(arena, "%.*s", (int)size, address);
    for (const char *slash; (slash = strstr(name, "%2F"));)
        name = wf_format(arena, "%.*s/%s", (int)(slash - name), name, slash + strlen("%2F"));
    return name;
}

static bool is_address(const char *name) {
    return strncmp(name, WF_DATA_SET_SCHEME, strlen(WF_DATA_SET_SCHEME)) == 0;
}

const char *wf_data_set_pin(wf_arena *arena, const char *name, const char *pinned) {
    const char *pattern = NULL;
    if (is_address(name))
        name = split_address(name + strlen(WF_DATA_SET_SCHEME), arena, &pattern);
    const size_t size = strcspn(name, "@");
    if (strncmp(name, pinned, size) != 0 || pinned[size] != '@')
        return NULL;
    return wf_format(arena, WF_DATA_SET_SCHEME "%s/%s", pinned, pattern ? pattern : "");
}

weft_status wf_data_set_fetch(wf_data_set *self, const char *name) {
    const char *pattern = NULL;
    if (is_address(name))
        name = split_address(name + strlen(WF_DATA_SET_SCHEME), self->repository.arena, &pattern);
    self->repository.is_data_set = self->repository.skips_loose = true;
    WF_TRY(wf_hub_open(&self->repository, name));
    json_t *catalog = NULL;
    weft_status status = get_catalog(&self->repository, &catalog);
    if (status == WEFT_OK)
        status = fetch_chosen(self, catalog, pattern);
    json_decref(catalog);
    return status;
}
