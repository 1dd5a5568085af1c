/* In Weft's cache a repository has the layout that it has in huggingface_hub's, without the blobs:
 *
 *     refs/REVISION             the commit
 *     snapshots/COMMIT/FILE
 *     .no_exist/COMMIT/FILE     an empty file for each that the commit lacks
 */
#include "io/hub/repository.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "io/host/json_text.h"
#include "io/hub/settings.h"
#include "io/os/cache.h"
#include "io/os/clock.h"
#include "io/os/file.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define DEFAULT_REVISION "main"
#define SNAPSHOTS "snapshots"
#define MISSING ".no_exist"
#define MOST_FILE_BYTES (256 * WF_GIB)

enum {
    PATIENCE_SECONDS = 120,
    SHORT_PATIENCE_SECONDS = 10, /* huggingface_hub's */
    MOST_RETRIES = 5,
    LONGEST_BACKOFF_SECONDS = 8,
    LONGEST_WAIT_SECONDS = 300, /* the window of the hub's rate limits */
    MOST_REF_BYTES = 1024,
    MOST_LISTING_BYTES = 1 << 24
};

/* ---- Names ---- */

/* The number of parts of a relative path, up to the character `end`, that needs no escaping and
 * cannot leave its folder; or 0. */
static int count_parts(const char *path, char end) {
    for (int parts = 1;; parts++) {
        size_t length = strspn(path, NAME_CHARACTERS);
        if (length == 0 || path[0] == '.' || (path[length] != '/' && path[length] != end))
            return 0;
        if (path[length] == end)
            return parts;
        path += length + 1;
    }
}

bool wf_is_hub_name(const char *text) {
    const char *at = strchr(text, '@');
    return count_parts(text, at ? '@' : '\0') == 2 && (!at || count_parts(at + 1, '\0') > 0);
}

/* The files of a data set have all kinds of names. It is enough that they stay in their folder. */
static bool is_file_name(const wf_hub_repository *self, const char *name) {
    if (!self->is_data_set)
        return count_parts(name, '\0') > 0;
    for (const char *letter = name; *letter; letter++)
        if ((unsigned char)*letter < ' ' || *letter == '\\')
            return false;
    return name[0] && !strchr("./", name[0]) && !strstr(name, "/.");
}

static const char *escaped(const char *path, wf_arena *arena) {
    for (size_t at = 0; path[at += strspn(path + at, NAME_CHARACTERS "/")] && !arena->failed;) {
        path =
            wf_format(arena, "%.*s%%%02X%s", (int)at, path, (unsigned char)path[at], path + at + 1);
        at = arena->failed ? 0 : at + strlen("%00");
    }
    return path;
}

static const char *replace_slashes(const char *text, const char *with, wf_arena *arena) {
    for (const char *slash; (slash = strchr(text, '/'));)
        text = wf_format(arena, "%.*s%s%s", (int)(slash - text), text, with, slash + 1);
    return text;
}

const char *wf_hub_version(const wf_hub_repository *self) {
    return self->commit[0] ? self->commit : replace_slashes(self->revision, "%2F", self->arena);
}

static const char *kind_of(const wf_hub_repository *self) {
    return self->is_data_set ? "datasets" : "models";
}

/* ---- The caches ---- */

static const char *path_in(const wf_hub_repository *self, const char *cache, const char *section,
                           const char *file) {
    return wf_format(self->arena, "%s/%s/%s/%s", cache, section, wf_hub_version(self), file);
}

static const char *own_path(const wf_hub_repository *self, const char *file) {
    return self->commit[0] ? path_in(self, self->own_cache, SNAPSHOTS, file)
                           : wf_format(self->arena, "%s/%s", self->loose_folder, file);
}

static const char *ref_in(const wf_hub_repository *self, const char *cache) {
    return wf_format(self->arena, "%s/refs/%s", cache, self->revision);
}

/* A ref that holds no commit is passed over, since the hub can be asked again. */
static weft_status read_ref(wf_hub_repository *self, const char *cache) {
    if (self->commit[0] || !cache || !wf_path_exists(ref_in(self, cache)))
        return WEFT_OK;
    wf_text text = {0};
    weft_status status = wf_file_read(ref_in(self, cache), MOST_REF_BYTES, &text);
    if (status == WEFT_OK && wf_is_hexadecimal(wf_text_string(&text), WF_COMMIT_DIGITS))
        memcpy(self->commit, text.data, WF_COMMIT_DIGITS);
    wf_text_free(&text);
    return status;
}

weft_status wf_hub_open(wf_hub_repository *self, const char *name) {
    wf_arena *arena = self->arena;
    if (!wf_is_hub_name(name))
        return wf_fail(WEFT_ERROR_ARGUMENT, "\"%s\" is not a name of the hub", name);
    const char *own = wf_cache_folder(arena), *shared = wf_hub_shared_cache(arena);
    if (!own)
        return wf_fail(WEFT_ERROR_IO, "there is no folder for downloads; set WEFT_CACHE");
    const char *at = strchr(name, '@');
    self->name = wf_format(arena, "%.*s", (int)strcspn(name, "@"), name);
    self->revision = at ? wf_format(arena, "%s", at + 1) : DEFAULT_REVISION;
    self->own_cache =
        wf_format(arena, "%s/%s/%s", own, self->is_data_set ? "datasets" : "hub", self->name);
    if (shared)
        self->shared_cache = wf_format(arena, "%s/%s--%s", shared, kind_of(self),
                                       replace_slashes(self->name, "--", arena));
    self->loose_folder =
        strcmp(self->revision, DEFAULT_REVISION) == 0
            ? self->own_cache
            : wf_format(arena, "%s/" SNAPSHOTS "/%s", self->own_cache, wf_hub_version(self));
    if (wf_is_hexadecimal(self->revision, WF_COMMIT_DIGITS))
        memcpy(self->commit, self->revision, WF_COMMIT_DIGITS);
    WF_TRY(read_ref(self, self->own_cache));
    WF_TRY(read_ref(self, self->shared_cache));
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status has_checksum(const char *path, const char *expected, bool *matches) {
    weft_bytes bytes;
    WF_TRY(wf_file_map(path, &bytes));
    unsigned char digest[SHA256_DIGEST_LENGTH] = {0};
    EVP_Digest(bytes.data, bytes.size, digest, NULL, EVP_sha256(), NULL);
    bytes.release(&bytes);
    char digits[WF_SHA256_DIGITS + 1];
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(digits + 2 * i, sizeof digits - 2 * i, "%02x", digest[i]);
    *matches = strcmp(digits, expected) == 0;
    return WEFT_OK;
}

/* Weft's own files were checked as they arrived; the others meet a pinned checksum here. */
static weft_status find_cached(const wf_hub_repository *self, const wf_hub_file *file,
                               const char **path) {
    *path = wf_format(self->arena, "%s/%s", self->loose_folder, file->name);
    bool found = !self->skips_loose && wf_path_exists(*path);
    if (!found && self->commit[0]) {
        *path = own_path(self, file->name);
        found = wf_path_exists(*path);
    }
    if (!found && self->commit[0] && self->shared_cache) {
        *path = path_in(self, self->shared_cache, SNAPSHOTS, file->name);
        found = wf_path_exists(*path);
        if (found && file->sha256)
            WF_TRY(has_checksum(*path, file->sha256, &found));
    }
    if (!found)
        *path = NULL;
    return self->arena->failed ? wf_fail_memory() : WEFT_OK;
}

static bool is_noted_missing(const wf_hub_repository *self, const char *file) {
    return wf_path_exists(path_in(self, self->own_cache, MISSING, file)) ||
           (self->shared_cache && wf_path_exists(path_in(self, self->shared_cache, MISSING, file)));
}

static weft_status create_folder_for(const char *path, wf_arena *arena) {
    const char *folder = wf_path_folder(arena, path);
    return arena->failed ? wf_fail_memory() : wf_folder_create(folder);
}

/* It goes through a partial file, since several processes may write it at once. */
weft_status wf_hub_write_note(const char *path, const char *text, wf_arena *arena) {
    WF_TRY(create_folder_for(path, arena));
    wf_partial note;
    WF_TRY(wf_partial_open(path, arena, &note));
    weft_status status = wf_partial_clear(&note);
    if (status == WEFT_OK)
        status = wf_partial_append(&note, text, strlen(text));
    if (status == WEFT_OK)
        status = wf_partial_finish(&note, path);
    wf_partial_close(&note, false);
    return status;
}

weft_status wf_hub_remember(wf_hub_repository *self) {
    for (int i = 0; i < self->downloads.count; i++) {
        const wf_hub_download *asked = &self->downloads.items[i];
        if (!asked->path)
            WF_TRY(wf_hub_write_note(path_in(self, self->own_cache, MISSING, asked->name), "",
                                     self->arena));
    }
    if (self->commit_is_new)
        WF_TRY(wf_hub_write_note(ref_in(self, self->own_cache), self->commit, self->arena));
    self->commit_is_new = false;
    return WEFT_OK;
}

/* ---- Downloads ---- */

typedef struct download {
    wf_hub_repository *repository;
    const wf_hub_file *file;
    wf_partial partial;
    wf_hub_answer answer; /* the latest */
    bool damaged;         /* all of it came, and was wrong */
    const char *route;    /* of the API, or NULL for one of the repository's files */
} download;

static const char *url_of(const download *job) {
    const wf_hub_repository *self = job->repository;
    const char *hub = wf_hub_endpoint(self->arena), *version = wf_hub_version(self);
    if (job->route)
        return wf_format(self->arena, "%s/api/%s/%s/%s", hub, kind_of(self), self->name,
                         job->route);
    return wf_format(self->arena, "%s/%s%s/resolve/%s/%s", hub,
                     self->is_data_set ? "datasets/" : "", self->name, version,
                     escaped(job->file->name, self->arena));
}

/* Bytes of two requests are joined only if they are of one commit, or if a checksum will tell. */
static weft_status ask(download *job, const char *token) {
    wf_hub_repository *self = job->repository;
    const wf_hub_file *file = job->file;
    if (job->route || (!self->commit[0] && !file->sha256 && !job->answer.sha256[0]))
        WF_TRY(wf_partial_clear(&job->partial));
    wf_hub_request request = {url_of(job),
                              token,
                              &job->partial,
                              file->most_bytes > 0 ? (int64_t)file->most_bytes : MOST_FILE_BYTES,
                              file->name,
                              self->on_progress,
                              self->user,
                              wf_hub_patience_seconds(self->has_answered || !file->optional
                                                          ? PATIENCE_SECONDS
                                                          : SHORT_PATIENCE_SECONDS),
                              self->is_data_set,
                              self->is_data_set && strstr(file->name, ".htm")};
    if (self->arena->failed)
        return wf_fail_memory();
    weft_status status = wf_hub_get(&request, &job->answer);
    self->has_answered |= status == WEFT_OK || job->answer.failure != WF_HUB_BROKEN;
    const char *commit = job->answer.commit;
    if (commit[0] && !self->commit[0]) {
        memcpy(self->commit, commit, WF_COMMIT_DIGITS);
        self->commit_is_new = true;
    }
    if (!commit[0] || strcmp(commit, self->commit) == 0)
        return status;
    job->answer.failure = WF_HUB_LOCAL;
    return wf_fail(WEFT_ERROR_IO, "cannot download %s: the server sent that of the commit %s",
                   request.url, commit);
}

/* As huggingface_hub does, it tries five more times, after waits that double. A connection that
 * brought new bytes is taken up again at once, and one that never came about is not. */
static weft_status receive(download *job) {
    const char *token;
    WF_TRY(wf_hub_token(job->repository->arena, &token));
    int64_t furthest = job->partial.size;
    bool reached = false;
    for (int retries = 0;;) {
        weft_status status = ask(job, token);
        const wf_hub_answer *answer = &job->answer;
        if (status == WEFT_OK)
            return WEFT_OK;
        if (answer->failure == WF_HUB_BROKEN && job->partial.size > furthest) {
            furthest = job->partial.size;
            reached = true;
            retries = 0;
            continue;
        }
        bool passing =
            answer->failure == WF_HUB_BUSY || (answer->failure == WF_HUB_BROKEN && reached);
        if (!passing || retries == MOST_RETRIES)
            return status;
        if (answer->wait_seconds > LONGEST_WAIT_SECONDS)
            return wf_fail(status, "%s; try again in %ld s", weft_last_error(),
                           answer->wait_seconds);
        wf_sleep(answer->wait_seconds >= 0 ? (double)answer->wait_seconds
                                           : (double)wf_min(1 << retries, LONGEST_BACKOFF_SECONDS));
        retries++;
    }
}

static weft_status verify(download *job) {
    const wf_hub_file *file = job->file;
    const char *expected = file->sha256 ? file->sha256 : job->answer.sha256;
    bool matches = true;
    if (expected[0])
        WF_TRY(has_checksum(job->partial.path, expected, &matches));
    if (!matches)
        return wf_fail(WEFT_ERROR_IO, "its checksum does not match");
    if (file->check)
        return file->check(job->partial.path);
    if (!expected[0] && !job->answer.delimited)
        return wf_fail(WEFT_ERROR_IO, "with no length and no checksum, it may have been cut short");
    return WEFT_OK;
}

/* What an earlier run left may be to blame for a wrong file, so that gets a second, whole try. */
static weft_status receive_whole(download *job) {
    bool resumed = job->partial.size > 0;
    WF_TRY(receive(job));
    weft_status status = verify(job);
    if (status != WEFT_OK && resumed) {
        WF_TRY(wf_partial_clear(&job->partial));
        WF_TRY(receive(job));
        status = verify(job);
    }
    job->damaged = status != WEFT_OK;
    if (!job->damaged || status == WEFT_ERROR_MEMORY)
        return status;
    return wf_fail(status, "%s of %s arrived damaged: %s", job->file->name, job->repository->name,
                   weft_last_error());
}

static weft_status complete(download *job, const char **path) {
    wf_hub_repository *self = job->repository;
    WF_TRY(find_cached(self, job->file, path)); /* another process may have just fetched it */
    if (*path)
        return WEFT_OK;
    WF_TRY(receive_whole(job));
    job->answer.failure = WF_HUB_LOCAL;
    *path = own_path(self, job->file->name);
    WF_TRY(create_folder_for(*path, self->arena));
    return wf_partial_finish(&job->partial, *path);
}

static weft_status run_download(download *job, const char **path) {
    wf_hub_repository *self = job->repository;
    if (self->trouble)
        return wf_fail(WEFT_ERROR_IO, "%s", self->trouble);
    const char *target = own_path(self, job->file->name);
    WF_TRY(create_folder_for(target, self->arena));
    WF_TRY(wf_partial_open(target, self->arena, &job->partial));
    weft_status status = complete(job, path);
    wf_partial_close(&job->partial,
                     status != WEFT_OK && !job->damaged && job->answer.failure != WF_HUB_LOCAL);
    return status;
}

static weft_status leave_unanswered(wf_hub_repository *self, const char *file) {
    (void)WF_PUSH(self->arena, &self->unanswered, wf_format(self->arena, "%s", file));
    return self->arena->failed ? wf_fail_memory() : WEFT_OK;
}

const char *wf_hub_doubt(const wf_hub_repository *self, const char *file) {
    for (int i = 0; i < self->unanswered.count; i++)
        if (strcmp(self->unanswered.items[i], file) == 0)
            return self->trouble ? self->trouble : "HF_HUB_OFFLINE is set";
    return NULL;
}

static weft_status fetch_anew(wf_hub_repository *self, const wf_hub_file *file, const char **path) {
    download job = {self, file, .answer.failure = WF_HUB_LOCAL};
    weft_status status = run_download(&job, path);
    if (status != WEFT_OK)
        *path = NULL;
    if (status != WEFT_OK && (status != WEFT_ERROR_IO || !file->optional || job.damaged))
        return status;
    if (*path || job.answer.failure == WF_HUB_MISSING)
        (void)WF_PUSH(self->arena, &self->downloads,
                      (wf_hub_download){wf_format(self->arena, "%s", file->name), *path});
    else if (job.answer.failure != WF_HUB_FORBIDDEN || self->commit[0])
        self->trouble = wf_format(self->arena, "%s", weft_last_error());
    if (self->trouble)
        return leave_unanswered(self, file->name);
    return self->arena->failed ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_hub_fetch(wf_hub_repository *self, const wf_hub_file *file, const char **path) {
    if (!is_file_name(self, file->name))
        return wf_fail(WEFT_ERROR_ARGUMENT, "\"%s\" of \"%s\" is not a name of the hub", file->name,
                       self->name);
    for (int i = 0; i < self->downloads.count; i++) {
        *path = self->downloads.items[i].path;
        if (strcmp(self->downloads.items[i].name, file->name) == 0 && (*path || file->optional))
            return WEFT_OK;
    }
    WF_TRY(find_cached(self, file, path));
    bool offline = self->cache_only || wf_hub_is_offline();
    if (*path || (file->optional && (self->cache_only || is_noted_missing(self, file->name))))
        return self->arena->failed ? wf_fail_memory() : WEFT_OK;
    if (offline && file->optional)
        return leave_unanswered(self, file->name);
    if (offline)
        return wf_fail(WEFT_ERROR_IO, "%s is not there, and %s", own_path(self, file->name),
                       self->cache_only ? "no download was asked for" : "HF_HUB_OFFLINE is set");
    return fetch_anew(self, file, path);
}

/* ---- Lists of files ---- */

/* With those of the folders in it, one level down. */
static weft_status list_folder(wf_arena *arena, const char *root, const char *folder,
                               wf_names *files) {
    const char *path = wf_format(arena, "%s/%s", root, folder);
    wf_names entries = {0};
    if (wf_path_is_folder(path))
        WF_TRY(wf_folder_list(arena, path, &entries));
    for (int i = 0; i < entries.count; i++) {
        const char *name = wf_format(arena, "%s%s", folder, entries.items[i]);
        if (!wf_path_is_folder(wf_path_join(arena, root, name)))
            (void)WF_PUSH(arena, files, name);
        else if (folder[0] == '\0')
            WF_TRY(list_folder(arena, root, wf_format(arena, "%s/", name), files));
    }
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_hub_list_cached(wf_hub_repository *self, wf_names *files) {
    WF_TRY(list_folder(self->arena, self->loose_folder, "", files));
    if (self->commit[0])
        WF_TRY(list_folder(self->arena, own_path(self, "."), "", files));
    if (self->commit[0] && self->shared_cache)
        WF_TRY(
            list_folder(self->arena, path_in(self, self->shared_cache, SNAPSHOTS, "."), "", files));
    return WEFT_OK;
}

weft_status wf_hub_ask(wf_hub_repository *self, const char *route, json_t **answer,
                       const char **next_query) {
    wf_hub_file listing = {"the list of files", .most_bytes = MOST_LISTING_BYTES};
    download job = {self, &listing, .route = route};
    const char *target = wf_format(self->arena, "%s/.files", self->own_cache);
    WF_TRY(create_folder_for(target, self->arena));
    WF_TRY(wf_partial_open(target, self->arena, &job.partial));
    weft_status status = receive(&job);
    const char *next = job.answer.next_query;
    if (next_query)
        *next_query = next[0] ? wf_format(self->arena, "%s", next) : NULL;
    if (status == WEFT_OK)
        status =
            self->arena->failed ? wf_fail_memory() : wf_json_load_file(job.partial.path, answer);
    wf_partial_close(&job.partial, false);
    return status;
}

weft_status wf_hub_list(wf_hub_repository *self, wf_names *files) {
    wf_arena *arena = self->arena;
    if (wf_hub_is_offline())
        return wf_fail(WEFT_ERROR_IO, "no cache has that file of %s, and HF_HUB_OFFLINE is set",
                       self->name);
    json_t *model;
    WF_TRY(wf_hub_ask(self, wf_format(arena, "revision/%s", wf_hub_version(self)), &model, NULL));
    json_t *siblings = json_object_get(model, "siblings");
    for (size_t i = 0; i < json_array_size(siblings); i++) {
        json_t *name = json_object_get(json_array_get(siblings, i), "rfilename");
        if (json_is_string(name))
            (void)WF_PUSH(arena, files, wf_format(arena, "%s", json_string_value(name)));
    }
    json_decref(model);
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}
