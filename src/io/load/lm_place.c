#include "io/load/lm_place.h"

#include <string.h>

#include "base/size.h"
#include "io/host/json_text.h"
#include "io/hub/settings.h"
#include "io/load/lm_folder.h"
#include "io/os/file.h"

/* ---- One file ---- */

static bool ends_with(const char *name, const char *ending) {
    size_t length = strlen(name), size = strlen(ending);
    return length >= size && strcmp(name + length - size, ending) == 0;
}

/* One that Weft cannot follow is whole all the same, and its loader says why. */
static weft_status check_tokenizer(const char *path) {
    weft_tokenizer *tokenizer;
    weft_bytes bytes;
    WF_TRY(wf_file_map(path, &bytes));
    weft_status status =
        weft_tokenizer_read(weft_native_host(), bytes.data, bytes.size, &tokenizer);
    weft_tokenizer_destroy(tokenizer);
    bytes.release(&bytes);
    return status == WEFT_ERROR_UNSUPPORTED ? WEFT_OK : status;
}

/* A server may send its complaint as JSON and call that a success. As settings it would pass, since
 * all their keys are optional. A table of tokens may give any word a number. */
static weft_status check_json(const char *path, json_type type, bool has_tokens) {
    static const char *const MESSAGE_KEYS[] = {"error", "errors", "message",
                                               "msg",   "detail", "status"};
    json_t *root;
    WF_TRY(wf_json_load_file(path, &root));
    weft_status status = WEFT_OK;
    if (json_typeof(root) != type)
        status =
            wf_fail(WEFT_ERROR_FORMAT, "it is no JSON %s", type == JSON_ARRAY ? "array" : "object");
    for (size_t i = 0; i < WF_COUNT(MESSAGE_KEYS) && status == WEFT_OK; i++) {
        json_t *value = json_object_get(root, MESSAGE_KEYS[i]);
        if (value && !(has_tokens && json_is_number(value)))
            status = wf_fail(WEFT_ERROR_FORMAT, "it is a server's message, with the key \"%s\"",
                             MESSAGE_KEYS[i]);
    }
    json_decref(root);
    return status;
}

static weft_status check_settings(const char *path) {
    return check_json(path, JSON_OBJECT, false);
}

static weft_status check_tokens(const char *path) {
    return check_json(path, JSON_OBJECT, true);
}

static weft_status check_modules(const char *path) {
    return check_json(path, JSON_ARRAY, false);
}

static weft_status check_weights(const char *path) {
    weft_safetensors *file;
    WF_TRY(weft_safetensors_load(path, &file));
    weft_safetensors_close(file);
    return WEFT_OK;
}

static wf_hub_file describe(const char *name) {
    if (ends_with(name, ".safetensors"))
        return (wf_hub_file){name, .check = check_weights};
    if (strcmp(name, "tokenizer.json") == 0)
        return (wf_hub_file){name, .check = check_tokenizer, .most_bytes = WF_MOST_TOKENIZER_BYTES};
    wf_hub_file file = {name, .most_bytes = WF_MOST_SETTINGS_BYTES};
    if (strcmp(name, "modules.json") == 0)
        file.check = check_modules;
    else if (strcmp(name, "vocab.json") == 0 || strcmp(name, "added_tokens.json") == 0)
        file.check = check_tokens;
    else if (ends_with(name, ".json"))
        file.check = check_settings;
    return file;
}

weft_status wf_place_find(wf_lm_place *place, const char *name, bool optional, const char **path) {
    if (place->on_hub) {
        wf_hub_file file = describe(name);
        file.optional = optional;
        return wf_hub_fetch(&place->hub, &file, path);
    }
    *path = wf_format(place->arena, "%s/%s", place->name, name);
    if (optional && !wf_path_exists(*path))
        *path = NULL;
    return place->arena->failed ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_place_find_first(wf_lm_place *place, const char *name, const char **path) {
    weft_status status = wf_place_find(place, name, false, path);
    if (status == WEFT_ERROR_IO)
        return wf_fail(status, "%s is not a folder, nor to be had from the hub: %s", place->name,
                       weft_last_error());
    return status;
}

static weft_status find_companion(const char *name, const char **path, void *place) {
    return wf_place_find(place, name, true, path);
}

weft_status wf_place_load_tokenizer(wf_lm_place *place, weft_tokenizer **tokenizer) {
    const char *path;
    WF_TRY(wf_place_find(place, WF_TOKENIZER_FILE, false, &path));
    return wf_tokenizer_load_with(path, find_companion, place, tokenizer);
}

/* ---- The weights ---- */

static weft_status add_once(wf_weight_paths *names, const char *name, wf_arena *arena) {
    for (int i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return WEFT_OK;
    (void)WF_PUSH(arena, names, wf_format(arena, "%s", name));
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_list_shards(const char *index_path, wf_arena *arena, wf_weight_paths *names) {
    json_t *index;
    WF_TRY(wf_json_load_file(index_path, &index));
    json_t *map = json_object_get(index, "weight_map");
    weft_status status = WEFT_OK;
    if (json_object_size(map) == 0)
        status = wf_fail(WEFT_ERROR_FORMAT, "%s is not JSON with a \"weight_map\"", index_path);
    for (void *at = json_object_iter(map); at && status == WEFT_OK;
         at = json_object_iter_next(map, at)) {
        const char *name = json_string_value(json_object_iter_value(at));
        status = name && wf_path_name(name) == name
                     ? add_once(names, name, arena)
                     : wf_fail(WEFT_ERROR_FORMAT, "%s names no file of its folder for \"%s\"",
                               index_path, json_object_iter_key(at));
    }
    json_decref(index);
    return status;
}

/* Leaves `names` empty if there is neither the one file nor an index. */
static weft_status list_weights(wf_lm_place *place, const char *name, wf_weight_paths *names) {
    const char *index = wf_format(place->arena, "%s" WF_INDEX_ENDING, name), *path;
    WF_TRY(wf_place_find(place, name, true, &path));
    if (path)
        return add_once(names, name, place->arena);
    WF_TRY(wf_place_find(place, index, true, &path));
    return path ? wf_list_shards(path, place->arena, names) : WEFT_OK;
}

/* The caches are asked for both forms before the hub is, so a model there needs no network. */
weft_status wf_place_find_weights(wf_lm_place *place, const char *name, wf_weight_paths *paths) {
    place->hub.cache_only = true;
    weft_status status = list_weights(place, name, paths);
    place->hub.cache_only = false;
    WF_TRY(status);
    if (paths->count == 0 && place->on_hub)
        WF_TRY(list_weights(place, name, paths));
    if (paths->count == 0 && place->hub.trouble)
        return wf_fail(WEFT_ERROR_IO, "%s", place->hub.trouble);
    if (paths->count == 0)
        return wf_fail(WEFT_ERROR_IO, "cannot find %s or its shards in %s%s", name, place->name,
                       place->on_hub && wf_hub_is_offline() ? ", and HF_HUB_OFFLINE is set" : "");
    for (int i = 0; i < paths->count; i++)
        WF_TRY(wf_place_find(place, paths->items[i], false, &paths->items[i]));
    return WEFT_OK;
}

weft_status wf_place_open_weights(wf_lm_place *place, const char *name, wf_open_weights *files) {
    wf_weight_paths paths = {0};
    WF_TRY(wf_place_find_weights(place, name, &paths));
    for (int i = 0; i < paths.count; i++) {
        if (!WF_PUSH(place->arena, files, NULL))
            return wf_fail_memory();
        WF_TRY(weft_safetensors_load(paths.items[i], &files->items[files->count - 1]));
    }
    return WEFT_OK;
}

void wf_close_weights(wf_open_weights *files) {
    for (int i = 0; i < files->count; i++)
        weft_safetensors_close(files->items[i]);
}

/* ---- Places ---- */

static weft_status holds_all_weights(const char *folder, const char *name, wf_arena *arena,
                                     bool *answer) {
    wf_weight_paths paths = {0};
    weft_status status = wf_place_find_weights(&(wf_lm_place){folder, arena}, name, &paths);
    *answer = status == WEFT_OK;
    for (int i = 0; *answer && i < paths.count; i++)
        *answer = wf_path_exists(paths.items[i]);
    return status == WEFT_ERROR_MEMORY ? status : WEFT_OK;
}

/* Files of an unknown commit serve only as a whole model, since the rest may be of another. */
weft_status wf_lm_check_source(const char *source) {
    if (wf_path_is_folder(source))
        return WEFT_OK;
    if (wf_path_exists(source))
        return wf_fail(WEFT_ERROR_IO, "%s is a file; name the folder that holds it", source);
    if (!wf_is_hub_name(source))
        return wf_fail(WEFT_ERROR_IO, "%s is not a folder, nor a hub's name such as owner/name",
                       source);
    return WEFT_OK;
}

weft_status wf_place_open(wf_lm_place *place, const char *name, const char *weights,
                          const weft_lm_load_options *options, wf_arena *arena) {
    WF_TRY(wf_lm_check_source(name));
    *place = (wf_lm_place){name,
                           arena,
                           !wf_path_is_folder(name),
                           {arena, .on_progress = options->on_download, .user = options->user}};
    if (!place->on_hub)
        return WEFT_OK;
    WF_TRY(wf_hub_open(&place->hub, name));
    bool whole;
    WF_TRY(holds_all_weights(place->hub.loose_folder, weights, arena, &whole));
    place->hub.skips_loose = !whole;
    return WEFT_OK;
}

weft_status wf_place_remember(wf_lm_place *place) {
    return place->on_hub ? wf_hub_remember(&place->hub) : WEFT_OK;
}

/* A file keeps its name though it is a link, since that tells the other parts of a split model. */
weft_status wf_lm_name_local_base(weft_lm *lm, const char *path) {
    wf_arena arena = {0};
    bool is_folder = wf_path_is_folder(path);
    const char *real;
    weft_status status =
        wf_path_resolve(&arena, is_folder ? path : wf_path_folder(&arena, path), &real);
    if (status == WEFT_OK && !is_folder)
        real = wf_path_join(&arena, real, wf_path_name(path));
    if (status == WEFT_OK)
        status = weft_lm_name_base(lm, real, NULL);
    status = arena.failed ? wf_fail_memory() : status;
    wf_arena_free(&arena);
    return status;
}
