#include "io/os/file.h"

#include "io/os/calls.h"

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
    if ((uint64_t)wf_os_size(wf_os_descriptor(file)) > limit)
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
    FILE *file = wf_os_open_stream(path, 'r');
    if (!file)
        return wf_fail_errno("read", path);
    weft_status status = read_stream(file, path, limit, contents);
    fclose(file);
    return status;
}

weft_status wf_file_map(const char *path, weft_bytes *bytes) {
    WF_TRY(announce_read(path));
    int descriptor = wf_os_open(path, WF_OS_READ);
    if (descriptor < 0)
        return wf_fail_errno("read", path);
    weft_status status = wf_os_map(descriptor, bytes) ? WEFT_OK : wf_fail_errno("read", path);
    wf_os_close(descriptor);
    return status;
}

bool wf_file_holds(const char *path, const void *bytes, size_t size) {
    int descriptor = wf_os_open(path, WF_OS_READ_AT_ONCE);
    if (descriptor < 0)
        return false;
    weft_bytes held;
    bool mapped = wf_os_map(descriptor, &held);
    wf_os_close(descriptor);
    if (!mapped)
        return false;
    bool same = held.size == size && memcmp(held.data, bytes, size) == 0;
    held.release(&held);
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
    return wf_os_rename(from, to) ? WEFT_OK : wf_fail_errno("write", to);
}

weft_status wf_file_remove(const char *path) {
    return wf_os_remove_file(path) || errno == ENOENT ? WEFT_OK : wf_fail_errno("remove", path);
}
