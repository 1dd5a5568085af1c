#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include "io/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static weft_status fail_errno(const char *action, const char *path) {
    return wf_fail(WEFT_ERROR_IO, "cannot %s %s: %s", action, path, strerror(errno));
}

static weft_status fail_too_large(const char *path, size_t limit) {
    return wf_fail(WEFT_ERROR_LIMIT, "%s is larger than the limit of %zu bytes", path, limit);
}

static weft_status read_stream(FILE *file, const char *path, size_t limit, wf_text *contents) {
    struct stat info;
    if (fstat(fileno(file), &info) == 0 && (unsigned long long)info.st_size > limit)
        return fail_too_large(path, limit);
    char block[64 * 1024];
    size_t total = 0;
    size_t size;
    do {
        size = fread(block, 1, sizeof block, file);
        if (ferror(file))
            return fail_errno("read", path);
        total += size;
        if (total > limit)
            return fail_too_large(path, limit);
        wf_text_append(contents, block, size);
    } while (size == sizeof block && !contents->failed);
    return contents->failed ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_file_read(const char *path, size_t limit, wf_text *contents) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return fail_errno("read", path);
    weft_status status = read_stream(file, path, limit, contents);
    fclose(file);
    return status;
}

static bool write_and_sync(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    if (!file)
        return false;
    bool written = fwrite(bytes, 1, size, file) == size && fflush(file) == 0;
    written = written && fsync(fileno(file)) == 0;
    int cause = errno;
    bool closed = fclose(file) == 0;
    if (!written)
        errno = cause;
    return written && closed;
}

weft_status wf_file_replace(const char *path, const void *bytes, size_t size) {
    wf_text temporary = {0};
    wf_text_printf(&temporary, "%s.tmp", path);
    if (temporary.failed)
        return wf_fail_memory();
    weft_status status = WEFT_OK;
    if (!write_and_sync(temporary.data, bytes, size) || rename(temporary.data, path) != 0) {
        status = fail_errno("write", path);
        unlink(temporary.data);
    }
    wf_text_free(&temporary);
    return status;
}

weft_status wf_folder_create(const char *path) {
    char *prefix = strdup(path);
    if (!prefix)
        return wf_fail_memory();
    weft_status status = WEFT_OK;
    size_t length = strlen(path);
    for (size_t end = 1; end <= length && status == WEFT_OK; end++) {
        if (end < length && path[end] != '/')
            continue;
        prefix[end] = '\0';
        if (!wf_path_is_folder(prefix) && mkdir(prefix, S_IRWXU | S_IRWXG | S_IRWXO) != 0)
            status = fail_errno("create the folder", prefix);
        prefix[end] = path[end];
    }
    free(prefix);
    return status;
}

bool wf_path_exists(const char *path) {
    struct stat info;
    return stat(path, &info) == 0;
}

bool wf_path_is_folder(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}
