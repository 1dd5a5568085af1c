#include "io/load/tokenizer_file.h"

#include <string.h>

#include "base/arena.h"
#include "io/host/json_text.h"
#include "io/os/file.h"

/* Where two of them say the same thing, the later one counts. */
static const struct {
    const char *name;
    weft_status (*apply)(weft_tokenizer *, const weft_host *, const char *, size_t);
} companions[] = {{WF_SPECIAL_TOKENS_MAP, weft_tokenizer_configure},
                  {WF_TOKENIZER_CONFIG, weft_tokenizer_configure},
                  {WF_CHAT_TEMPLATE_FILE, weft_tokenizer_set_chat_template}};

static weft_status read_files(const char *path, wf_tokenizer_finder find, void *user, wf_text *text,
                              weft_tokenizer **tokenizer) {
    const weft_host *host = weft_native_host();
    WF_TRY(wf_file_read(path, WF_MOST_TOKENIZER_BYTES, text));
    WF_TRY(wf_blame_file(path, weft_tokenizer_read(host, text->data, text->length, tokenizer)));
    for (size_t i = 0; i < WF_COUNT(companions); i++) {
        WF_TRY(find(companions[i].name, &path, user));
        if (!path)
            continue;
        text->length = 0;
        WF_TRY(wf_file_read(path, WF_MOST_SETTINGS_BYTES, text));
        WF_TRY(
            wf_blame_file(path, companions[i].apply(*tokenizer, host, text->data, text->length)));
    }
    return WEFT_OK;
}

weft_status wf_tokenizer_load_with(const char *path, wf_tokenizer_finder find, void *user,
                                   weft_tokenizer **tokenizer) {
    *tokenizer = NULL;
    wf_text text = {0};
    weft_status status = read_files(path, find, user, &text, tokenizer);
    wf_text_free(&text);
    if (status != WEFT_OK) {
        weft_tokenizer_destroy(*tokenizer);
        *tokenizer = NULL;
    }
    return status;
}

typedef struct neighbours {
    const char *path;
    wf_arena arena;
} neighbours;

static weft_status find_beside(const char *name, const char **path, void *user) {
    neighbours *self = user;
    const char *own_name = wf_path_name(self->path);
    *path = wf_format(&self->arena, "%.*s%s", (int)(own_name - self->path), self->path, name);
    if (strcmp(own_name, WF_TOKENIZER_FILE) != 0 || !wf_path_exists(*path))
        *path = NULL;
    return self->arena.failed ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_tokenizer_load(const char *path, weft_tokenizer **tokenizer) {
    neighbours folder = {path};
    weft_status status = wf_tokenizer_load_with(path, find_beside, &folder, tokenizer);
    wf_arena_free(&folder.arena);
    return status;
}

weft_status wf_produce_tokenizer(weft_writer writer, void *tokenizer) {
    return weft_tokenizer_write(tokenizer, writer);
}

weft_status weft_tokenizer_store(const weft_tokenizer *tokenizer, const char *path) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(path);
    return wf_file_produce(path, wf_produce_tokenizer, (void *)tokenizer);
}
