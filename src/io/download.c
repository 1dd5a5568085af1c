#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#define CURL_DISABLE_TYPECHECK  /* its macros make hundreds of statements of each call */
#include "io/download.h"

#include <curl/curl.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "io/file.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define DEFAULT_ENDPOINT "https://huggingface.co"
#define PATIENCE_SECONDS 120L

enum {
    SHA256_DIGITS = 2 * SHA256_DIGEST_LENGTH,
    HTTP_NOT_FOUND = 404
};

typedef struct transfer {
    const wf_hub_file *file;
    const char *url;
    CURL *curl;
    weft_writer writer;
    weft_status write_status;
    bool missing;
} transfer;

/* The number of parts of a relative path that needs no escaping and cannot leave its folder; or 0.
 */
static int count_parts(const char *path) {
    for (int parts = 1;; parts++) {
        size_t length = strspn(path, NAME_CHARACTERS);
        if (length == 0 || path[0] == '.' || (path[length] != '/' && path[length] != '\0'))
            return 0;
        if (path[length] == '\0')
            return parts;
        path += length + 1;
    }
}

bool wf_is_hub_name(const char *text) {
    return count_parts(text) == 2;
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

static bool is_offline(void) {
    const char *value = variable("HF_HUB_OFFLINE");
    return value && strcmp(value, "0") != 0 && strcasecmp(value, "false") != 0;
}

const char *wf_cache_folder(wf_arena *arena) {
    if (variable("WEFT_CACHE"))
        return variable("WEFT_CACHE");
    if (variable("XDG_CACHE_HOME"))
        return wf_format(arena, "%s/weft", variable("XDG_CACHE_HOME"));
    return variable("HOME") ? wf_format(arena, "%s/.cache/weft", variable("HOME")) : NULL;
}

static size_t receive(char *bytes, size_t size, size_t count, void *user) {
    transfer *job = user;
    job->write_status = job->writer.write(bytes, size * count, job->writer.user);
    return job->write_status == WEFT_OK ? size * count : 0;
}

static int report(void *user, curl_off_t total, curl_off_t done, curl_off_t to_send,
                  curl_off_t sent) {
    (void)to_send;
    (void)sent;
    const wf_hub_file *file = user;
    file->on_progress(file->name, done, total, file->user);
    return 0;
}

static weft_status perform(weft_writer writer, void *user) {
    transfer *job = user;
    CURL *curl = job->curl;
    job->writer = writer;
    curl_easy_setopt(curl, CURLOPT_URL, job->url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, PATIENCE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, PATIENCE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, job);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, report);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, job->file);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, (long)!job->file->on_progress);
    if (variable("SSL_CERT_FILE"))
        curl_easy_setopt(curl, CURLOPT_CAINFO, variable("SSL_CERT_FILE"));
    CURLcode result = curl_easy_perform(curl);
    WF_TRY(job->write_status);
    long code = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &code);
    job->missing = code == HTTP_NOT_FOUND;
    if (result == CURLE_HTTP_RETURNED_ERROR)
        return wf_fail(WEFT_ERROR_IO, "cannot download %s: HTTP status %ld", job->url, code);
    if (result != CURLE_OK)
        return wf_fail(WEFT_ERROR_IO, "cannot download %s: %s", job->url,
                       curl_easy_strerror(result));
    return WEFT_OK;
}

/* The hub names a large file by its SHA-256, in its first answer. */
static const char *announced_sha256(CURL *curl) {
    struct curl_header *header;
    if (curl_easy_header(curl, "x-linked-etag", 0, CURLH_HEADER, 0, &header) != CURLHE_OK &&
        curl_easy_header(curl, "etag", 0, CURLH_HEADER, 0, &header) != CURLHE_OK)
        return NULL;
    const char *digits = header->value + strspn(header->value, "\"");
    return strspn(digits, "0123456789abcdef") == SHA256_DIGITS ? digits : NULL;
}

static weft_status verify(const transfer *job, const char *path) {
    const char *announced = announced_sha256(job->curl);
    const char *expected = announced ? announced : job->file->sha256;
    if (!expected)
        return WEFT_OK;
    weft_bytes bytes;
    WF_TRY(wf_file_map(path, &bytes));
    unsigned char digest[SHA256_DIGEST_LENGTH] = {0};
    EVP_Digest(bytes.data, bytes.size, digest, NULL, EVP_sha256(), NULL);
    bytes.release(&bytes);
    char digits[SHA256_DIGITS + 1];
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(digits + 2 * i, sizeof digits - 2 * i, "%02x", digest[i]);
    if (strncmp(digits, expected, SHA256_DIGITS) != 0)
        return wf_fail(WEFT_ERROR_IO, "%s arrived damaged: its checksum does not match", job->url);
    return WEFT_OK;
}

/* Each process has its own partial file, so several may fetch the same one at once. */
static weft_status download(transfer *job, const char *path, wf_arena *arena) {
    const char *folder = wf_format(arena, "%.*s", (int)(strrchr(path, '/') - path), path);
    const char *partial = wf_format(arena, "%s.%ld", path, (long)getpid());
    if (arena->failed)
        return wf_fail_memory();
    WF_TRY(wf_folder_create(folder));
    job->curl = curl_easy_init();
    weft_status status = job->curl ? wf_file_produce(partial, perform, job) : wf_fail_memory();
    if (status == WEFT_OK)
        status = verify(job, partial);
    if (status == WEFT_OK && rename(partial, path) != 0)
        status = wf_fail_errno("write", path);
    unlink(partial);
    curl_easy_cleanup(job->curl);
    return status;
}

weft_status wf_hub_fetch(const wf_hub_file *file, wf_arena *arena, const char **path) {
    if (!wf_is_hub_name(file->repository) || count_parts(file->name) == 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "\"%s\" of \"%s\" is not a name of the hub", file->name,
                       file->repository);
    const char *cache = wf_cache_folder(arena), *endpoint = variable("HF_ENDPOINT");
    if (!cache)
        return wf_fail(WEFT_ERROR_IO, "there is no folder for downloads; set WEFT_CACHE");
    *path = wf_format(arena, "%s/hub/%s/%s", cache, file->repository, file->name);
    transfer job = {file, wf_format(arena, "%s/%s/resolve/main/%s",
                                    endpoint ? endpoint : DEFAULT_ENDPOINT, file->repository,
                                    file->name)};
    if (arena->failed)
        return wf_fail_memory();
    if (wf_path_exists(*path))
        return WEFT_OK;
    if (file->cache_only)
        return wf_fail(WEFT_ERROR_IO, "%s is not there, and no download was asked for", *path);
    job.missing = is_offline();
    weft_status status =
        job.missing ? wf_fail(WEFT_ERROR_IO, "%s is not there, and HF_HUB_OFFLINE is set", *path)
                    : download(&job, *path, arena);
    if (!job.missing || !file->optional)
        return status;
    *path = NULL;
    return WEFT_OK;
}
