#define _GNU_SOURCE            /* NOLINT(bugprone-reserved-identifier) */
#define CURL_DISABLE_TYPECHECK /* its macros make hundreds of statements of each call */
#include "io/hub/download.h"

#include <curl/curl.h>
#include <dirent.h>
#include <inttypes.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/size.h"
#include "device/installed.h"
#include "io/os/cache.h"
#include "io/os/file.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define DEFAULT_ENDPOINT "https://huggingface.co"
#define MOST_FILE_BYTES (256 * WF_GIB)
#define PARTIAL ".partial-"

enum {
    SHA256_DIGITS = 2 * SHA256_DIGEST_LENGTH,
    HTTP_NOT_FOUND = 404,
    PATIENCE_SECONDS = 120,
    MOST_PATIENCE_SECONDS = 24 * 60 * 60,
    DECIMAL = 10
};

typedef struct transfer {
    const wf_hub_file *file;
    const char *url;
    int64_t most_bytes, received;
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

static bool is_offline(void) {
    const char *value = wf_environment("HF_HUB_OFFLINE");
    return value && strcmp(value, "0") != 0 && strcasecmp(value, "false") != 0;
}

static long patience_seconds(void) {
    const char *value = wf_environment("HF_HUB_DOWNLOAD_TIMEOUT");
    long seconds = value ? strtol(value, NULL, DECIMAL) : 0;
    return seconds > 0 ? (long)wf_min(seconds, MOST_PATIENCE_SECONDS) : PATIENCE_SECONDS;
}

static weft_status fail_too_large(const transfer *job) {
    return wf_fail(WEFT_ERROR_LIMIT, "%s is larger than the limit of %" PRId64 " bytes", job->url,
                   job->most_bytes);
}

/* Before version 8.4, curl holds only an announced size against the limit. */
static size_t receive(char *bytes, size_t size, size_t count, void *user) {
    transfer *job = user;
    job->received += (int64_t)(size * count);
    job->write_status = job->received > job->most_bytes
                            ? fail_too_large(job)
                            : job->writer.write(bytes, size * count, job->writer.user);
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

/* Any libcurl but an installed Weft's knows where its own certificates are. */
static void choose_certificates(CURL *curl) {
    const char *chosen = wf_environment("SSL_CERT_FILE");
    char installed[PATH_MAX];
    if (!chosen &&
        wf_find_beside(curl_version_info(CURLVERSION_NOW), "weft-certificates.pem", installed))
        chosen = installed;
    if (chosen)
        curl_easy_setopt(curl, CURLOPT_CAINFO, chosen);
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
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, patience_seconds());
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, patience_seconds());
    curl_easy_setopt(curl, CURLOPT_MAXFILESIZE_LARGE, (curl_off_t)job->most_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, job);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, report);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, job->file);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, (long)!job->file->on_progress);
    choose_certificates(curl);
    CURLcode result = curl_easy_perform(curl);
    WF_TRY(job->write_status);
    long code = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &code);
    job->missing = code == HTTP_NOT_FOUND;
    if (result == CURLE_HTTP_RETURNED_ERROR)
        return wf_fail(WEFT_ERROR_IO, "cannot download %s: HTTP status %ld", job->url, code);
    if (result == CURLE_FILESIZE_EXCEEDED)
        return fail_too_large(job);
    if (result == CURLE_OPERATION_TIMEDOUT)
        return wf_fail(WEFT_ERROR_IO, "cannot download %s: the server stalled for %ld s", job->url,
                       patience_seconds());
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

/* Removes what a download that was killed has left of the file. */
static void remove_partial_files(const char *folder, const char *prefix) {
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    int descriptor = dirfd(entries);
    for (const struct dirent *entry; descriptor >= 0 && (entry = readdir(entries));)
        if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0)
            unlinkat(descriptor, entry->d_name, 0);
    closedir(entries);
}

static weft_status download_through(transfer *job, char *partial, const char *path) {
    int descriptor = mkstemp(partial);
    if (descriptor < 0)
        return wf_fail_errno("write", path);
    close(descriptor);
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

/* Each download has its own partial file, so several threads, processes or machines may fetch the
 * same one at once. The first to finish removes those of the others, which then take its file. */
static weft_status download(transfer *job, const char *path, wf_arena *arena) {
    const char *name = strrchr(path, '/') + 1;
    const char *folder = wf_format(arena, "%.*s", (int)(name - 1 - path), path);
    const char *prefix = wf_format(arena, "%s" PARTIAL, name);
    char *partial = (char *)wf_format(arena, "%s" PARTIAL "XXXXXX", path);
    if (arena->failed)
        return wf_fail_memory();
    WF_TRY(wf_folder_create(folder));
    weft_status status = download_through(job, partial, path);
    if (status == WEFT_OK)
        remove_partial_files(folder, prefix);
    return wf_path_exists(path) ? WEFT_OK : status;
}

weft_status wf_hub_fetch(const wf_hub_file *file, wf_arena *arena, const char **path) {
    if (!wf_is_hub_name(file->repository) || count_parts(file->name) == 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "\"%s\" of \"%s\" is not a name of the hub", file->name,
                       file->repository);
    const char *cache = wf_cache_folder(arena), *endpoint = wf_environment("HF_ENDPOINT");
    if (!cache)
        return wf_fail(WEFT_ERROR_IO, "there is no folder for downloads; set WEFT_CACHE");
    *path = wf_format(arena, "%s/hub/%s/%s", cache, file->repository, file->name);
    const char *url =
        wf_format(arena, "%s/%s/resolve/main/%s", endpoint ? endpoint : DEFAULT_ENDPOINT,
                  file->repository, file->name);
    if (arena->failed)
        return wf_fail_memory();
    if (wf_path_exists(*path))
        return WEFT_OK;
    transfer job = {file, url, file->most_bytes > 0 ? (int64_t)file->most_bytes : MOST_FILE_BYTES,
                    .missing = file->cache_only || is_offline()};
    weft_status status = job.missing ? wf_fail(WEFT_ERROR_IO, "%s is not there, and %s", *path,
                                               file->cache_only ? "no download was asked for"
                                                                : "HF_HUB_OFFLINE is set")
                                     : download(&job, *path, arena);
    if (!job.missing || !file->optional)
        return status;
    *path = NULL;
    return WEFT_OK;
}
