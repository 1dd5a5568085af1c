#include "io/hub/settings.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "io/os/cache.h"
#include "io/os/file.h"
#include "io/os/library.h"

#define DEFAULT_ENDPOINT "https://huggingface.co"
#define BLANKS " \t\r\n"

enum {
    MOST_PATIENCE_SECONDS = 24 * 60 * 60,
    MOST_TOKEN_BYTES = 64 * 1024,
    DECIMAL = 10
};

static const char *either_variable(const char *name, const char *older_name) {
    const char *value = wf_environment(name);
    return value ? value : wf_environment(older_name);
}

static bool is_true(const char *value) {
    static const char *const spellings[] = {"1", "on", "yes", "true"};
    for (size_t i = 0; value && i < WF_COUNT(spellings); i++)
        if (curl_strequal(value, spellings[i]))
            return true;
    return false;
}

/* A path that no shell has seen, as from a file of settings, may still start with a tilde. */
static const char *expand_home(const char *path, wf_arena *arena) {
    const char *home = wf_home_folder();
    bool expands = path && home && path[0] == '~' && (path[1] == '/' || path[1] == '\0');
    return expands ? wf_format(arena, "%s%s", home, path + 1) : path;
}

/* `chosen`, or else the entry `name` of HF_HOME. */
static const char *in_hub_home(const char *chosen, const char *name, wf_arena *arena) {
    const char *home = wf_environment("HF_HOME"), *caches = wf_user_cache_folder(arena);
    if (!chosen && home)
        chosen = wf_format(arena, "%s/%s", home, name);
    if (!chosen && caches)
        chosen = wf_format(arena, "%s/huggingface/%s", caches, name);
    return expand_home(chosen, arena);
}

const char *wf_hub_endpoint(wf_arena *arena) {
    const char *chosen = wf_environment("HF_ENDPOINT");
    if (!chosen)
        return DEFAULT_ENDPOINT;
    size_t length = strlen(chosen);
    while (length > 0 && chosen[length - 1] == '/')
        length--;
    return wf_format(arena, "%.*s", (int)length, chosen);
}

bool wf_hub_is_offline(void) {
    return is_true(either_variable("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"));
}

long wf_hub_patience_seconds(long usual) {
    const char *value = wf_environment("HF_HUB_DOWNLOAD_TIMEOUT");
    long seconds = value ? strtol(value, NULL, DECIMAL) : 0;
    return seconds > 0 ? (long)wf_min(seconds, MOST_PATIENCE_SECONDS) : usual;
}

const char *wf_hub_shared_cache(wf_arena *arena) {
    return in_hub_home(either_variable("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"), "hub", arena);
}

/* The token goes into a header, so it must be one word. No message shows it. */
static weft_status take_token(const char *text, const char *origin, wf_arena *arena,
                              const char **token) {
    text += strspn(text, BLANKS);
    size_t length = 0;
    while (text[length] > ' ' && text[length] <= '~')
        length++;
    if (text[length + strspn(text + length, BLANKS)] != '\0')
        return wf_fail(WEFT_ERROR_ARGUMENT, "the token in %s is not one word of ASCII", origin);
    *token = length > 0 ? wf_format(arena, "%.*s", (int)length, text) : NULL;
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_hub_token(wf_arena *arena, const char **token) {
    *token = NULL;
    if (is_true(wf_environment("HF_HUB_DISABLE_IMPLICIT_TOKEN")))
        return WEFT_OK;
    const char *given = either_variable("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN");
    if (given)
        WF_TRY(take_token(given, "HF_TOKEN", arena, token));
    const char *path = in_hub_home(wf_environment("HF_TOKEN_PATH"), "token", arena);
    if (*token || !path || !wf_path_exists(path))
        return WEFT_OK;
    wf_text saved = {0};
    weft_status status = wf_file_read(path, MOST_TOKEN_BYTES, &saved);
    if (status == WEFT_OK)
        status = take_token(wf_text_string(&saved), path, arena, token);
    wf_text_free(&saved);
    return status;
}

const char *wf_root_certificates(const char *root, wf_arena *arena) {
    const char *chosen = wf_environment("SSL_CERT_FILE");
    if (chosen)
        return chosen;
    for (size_t i = 0; wf_certificate_files[i]; i++) {
        const char *path = wf_format(arena, "%s%s", root, wf_certificate_files[i]);
        if (wf_path_exists(path))
            return path;
    }
    const char *runtime = wf_runtime_folder(arena);
    const char *own = runtime ? wf_path_join(arena, runtime, "weft-certificates.pem") : NULL;
    return own && wf_path_exists(own) ? own : NULL;
}
