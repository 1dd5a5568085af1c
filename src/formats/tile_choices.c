/* A device's tunings as JSON. docs/file-formats.md describes it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "device/device.h"
#include "formats/json.h"

enum {
    VERSION = 1,
    KEY_DIGITS = 16,
    HEXADECIMAL = 16
};

/* All that decides which tile is fastest, beside the kernel. */
static const char *describe(const weft_device_info *info, wf_arena *arena) {
    return wf_format(arena, "%s; %s; %s%s", info->name, info->driver,
                     info->library ? info->library : "WebGPU",
                     info->unchecked ? ", unchecked" : "");
}

static void write_member(wf_text *text, const char *key, const char *value) {
    wf_text_printf(text, ", \"%s\": ", key);
    wf_text_json_string(text, value, strlen(value));
}

weft_status weft_tunings_write(const weft_device *device, weft_writer writer) {
    WF_REQUIRE(device);
    WF_REQUIRE(writer.write);
    wf_arena arena = {0};
    wf_text text = {0};
    wf_text_printf(&text, "{\"version\": %d", VERSION);
    write_member(&text, "device", describe(&device->info, &arena));
    wf_text_printf(&text, ", \"tunings\": [");
    for (int i = 0; i < device->tile_choices.known.count; i++) {
        const wf_tile_choice *tuning = &device->tile_choices.known.items[i];
        wf_text_printf(&text, "%s\n{\"key\": \"%016" PRIx64 "\"", i > 0 ? "," : "", tuning->key);
        write_member(&text, "kernel", tuning->kernel);
        write_member(&text, "tile", tuning->tile);
        wf_text_printf(&text, "}");
    }
    wf_text_printf(&text, "\n]}\n");
    text.failed = text.failed || arena.failed;
    wf_arena_free(&arena);
    return wf_json_deliver(&text, writer);
}

static const char *string_of(const wf_json *object, const char *key) {
    const wf_json *value = wf_json_member(object, key);
    return wf_json_is(value, WEFT_JSON_STRING) ? value->string : NULL;
}

static bool read_tuning(const wf_json *item, wf_tile_choice *tuning) {
    const char *key = string_of(item, "key");
    if (!key || strlen(key) != KEY_DIGITS || strspn(key, "0123456789abcdef") != KEY_DIGITS)
        return false;
    *tuning = (wf_tile_choice){strtoull(key, NULL, HEXADECIMAL), string_of(item, "kernel"),
                               string_of(item, "tile")};
    return tuning->kernel && tuning->tile;
}

static weft_status read_tunings(weft_device *device, const wf_json *root, wf_arena *arena) {
    int64_t version;
    if (!wf_json_count(wf_json_member(root, "version"), &version) || version != VERSION)
        return wf_fail(WEFT_ERROR_FORMAT, "these are not tunings of version %d", VERSION);
    const char *own = describe(&device->info, arena);
    if (arena->failed)
        return wf_fail_memory();
    if (!wf_json_equals(wf_json_member(root, "device"), own))
        return wf_fail(WEFT_ERROR_FORMAT, "the tunings are not for this device: %s", own);
    const wf_json *list = wf_json_member(root, "tunings");
    if (!wf_json_is(list, WEFT_JSON_ARRAY))
        return wf_fail(WEFT_ERROR_FORMAT, "\"tunings\" is not a list");
    wf_tile_choice *tunings = WF_NEW(arena, wf_tile_choice, list->size);
    if (!tunings)
        return wf_fail_memory();
    for (size_t i = 0; i < list->size; i++)
        if (!read_tuning(&list->items[i], &tunings[i]))
            return wf_fail(WEFT_ERROR_FORMAT, "tuning %zu lacks its key, kernel or tile", i + 1);
    for (size_t i = 0; i < list->size; i++)
        WF_TRY(wf_keep_tile_choice(&device->tile_choices, tunings[i]));
    return WEFT_OK;
}

weft_status weft_tunings_read(weft_device *device, const weft_host *host, const char *text,
                              size_t size) {
    WF_REQUIRE(device);
    WF_REQUIRE(host);
    WF_REQUIRE(text);
    wf_arena arena = {0};
    const wf_json *root;
    weft_status status = wf_json_parse(host, text, size, &arena, &root);
    if (status == WEFT_OK)
        status = read_tunings(device, root, &arena);
    wf_arena_free(&arena);
    return status;
}
