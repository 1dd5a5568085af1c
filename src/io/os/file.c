#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include "io/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_BYTES = 64 * 1024 /* at a time */
};

static _Thread_local wf_read_watcher watcher;

void wf_watch_reads(wf_read_watcher chosen) {
    watcher = chosen;
}

static weft_status announce_read(const char *path) {
    return watcher.on_read ? watcher.on_read(path, watcher.user) : WEFT_OK;
}

static weft_status fail_too_large(const char *path, size_t limit) {
    return wf_fail(WEFT_ERROR_LIMIT, "%s is larger than the limit of %zu bytes", path, limit);
}

static weft_status read_stream(FILE *file, const char *path, size_t limit, wf_text *contents) {
    struct stat info;
    if (fstat(fileno(file), &info) == 0 && (unsigned long long)info.st_size > limit)
        return fail_too_large(path, limit);
    char block[READ_BYTES];
    size_t total = 0;
    size_t size;
    do {
        size = fread(block, 1, sizeof block, file);
        if (ferror(file))
            return wf_fail_errno("read", path);
        total += size;
        if (total > limit)
            return fail_too_large(path, limit);
        wf_text_append(contents, block, size);
    } while (size == sizeof block && !contents->failed);
    return contents->failed ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_file_read(const char *path, size_t limit, wf_text *contents) {
    WF_TRY(announce_read(path));
    FILE *file = fopen(path, "rbe");
    if (!file)
        return wf_fail_errno("read", path);
    weft_status status = read_stream(file, path, limit, contents);
    fclose(file);
    return status;
}

static void unmap(const weft_bytes *bytes) {
    if (bytes->size > 0)
        munmap((void *)bytes->data, bytes->size);
}

static bool map_descriptor(int descriptor, weft_bytes *bytes) {
    struct stat info;
    if (fstat(descriptor, &info) != 0)
        return false;
    if (S_ISDIR(info.st_mode)) {
        errno = EISDIR;
        return false;
    }
    size_t size = (size_t)info.st_size;
    const void *data = size > 0 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : "";
    *bytes = (weft_bytes){data, size, unmap};
    return size == 0 || data != MAP_FAILED; /* NOLINT(performance-no-int-to-ptr) */
}

weft_status wf_file_map(const char *path, weft_bytes *bytes) {
    WF_TRY(announce_read(path));
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return wf_fail_errno("read", path);
    weft_status status = map_descriptor(descriptor, bytes) ? WEFT_OK : wf_fail_errno("read", path);
    close(descriptor);
    return status;
}

bool wf_file_holds(const char *path, const void *bytes, size_t size) {
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    weft_bytes held;
    bool mapped = map_descriptor(descriptor, &held);
    close(descriptor);
    if (!mapped)
        return false;
    bool same = held.size == size && memcmp(held.data, bytes, size) == 0;
    unmap(&held);
    return same;
}

weft_status wf_produce_bytes(weft_writer writer, void *bytes) {
    const weft_bytes *given = bytes;
    return writer.write(given->data, given->size, writer.user);
}

static weft_status append_piece(const void *bytes, size_t size, void *user) {
    wf_text *text = user;
    wf_text_append(text, bytes, size);
    return text->failed ? wf_fail_memory() : WEFT_OK;
}

weft_writer wf_text_writer(wf_text *text) {
    return (weft_writer){append_piece, text};
}

weft_status wf_file_rename(const char *from, const char *to) {
    return rename(from, to) == 0 ? WEFT_OK : wf_fail_errno("write", to);
}

weft_status wf_file_remove(const char *path) {
    return unlink(path) == 0 || errno == ENOENT ? WEFT_OK : wf_fail_errno("remove", path);
}
