#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include "io/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"

enum {
    READ_BYTES = 64 * 1024 /* at a time */
};

weft_status wf_fail_errno(const char *action, const char *path) {
    weft_status status = errno == ENOMEM ? WEFT_ERROR_MEMORY : WEFT_ERROR_IO;
    return wf_fail(status, "cannot %s %s: %s", action, path, strerror(errno));
}

weft_status wf_blame_file(const char *path, weft_status status) {
    return status == WEFT_OK ? WEFT_OK : wf_fail(status, "%s: %s", path, weft_last_error());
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
    FILE *file = fopen(path, "rb");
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
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return wf_fail_errno("read", path);
    weft_status status = map_descriptor(descriptor, bytes) ? WEFT_OK : wf_fail_errno("read", path);
    close(descriptor);
    return status;
}

typedef struct open_file {
    FILE *stream;
    const char *name; /* for messages */
} open_file;

static weft_status write_piece(const void *bytes, size_t size, void *user) {
    open_file *file = user;
    if (size > 0 && fwrite(bytes, 1, size, file->stream) != size)
        return wf_fail_errno("write", file->name);
    return WEFT_OK;
}

static weft_status write_and_sync(const char *temporary, const wf_new_file *wanted) {
    open_file file = {fopen(temporary, "wbe"), wanted->path};
    if (!file.stream)
        return wf_fail_errno("write", file.name);
    weft_status status = wanted->produce((weft_writer){write_piece, &file}, wanted->user);
    if (status == WEFT_OK && (fflush(file.stream) != 0 || fsync(fileno(file.stream)) != 0))
        status = wf_fail_errno("write", file.name);
    if (fclose(file.stream) != 0 && status == WEFT_OK)
        status = wf_fail_errno("write", file.name);
    return status;
}

static weft_status produce_through(const char *const *temporaries, const wf_new_file *files,
                                   size_t count) {
    weft_status status = WEFT_OK;
    for (size_t i = 0; i < count && status == WEFT_OK; i++)
        status = write_and_sync(temporaries[i], &files[i]);
    for (size_t i = 0; i < count && status == WEFT_OK; i++)
        if (rename(temporaries[i], files[i].path) != 0)
            status = wf_fail_errno("write", files[i].path);
    for (size_t i = 0; i < count && status != WEFT_OK; i++)
        unlink(temporaries[i]);
    return status;
}

weft_status wf_files_produce(const wf_new_file *files, size_t count) {
    wf_arena arena = {0};
    const char **temporaries = WF_NEW(&arena, const char *, count);
    for (size_t i = 0; temporaries && i < count; i++)
        temporaries[i] = wf_format(&arena, "%s.tmp", files[i].path);
    weft_status status = temporaries && !arena.failed ? produce_through(temporaries, files, count)
                                                      : wf_fail_memory();
    wf_arena_free(&arena);
    return status;
}

weft_status wf_file_produce(const char *path, wf_producer produce, void *user) {
    return wf_files_produce(&(wf_new_file){path, produce, user}, 1);
}

weft_status wf_produce_bytes(weft_writer writer, void *bytes) {
    const weft_bytes *given = bytes;
    return writer.write(given->data, given->size, writer.user);
}

weft_status wf_file_replace(const char *path, const void *bytes, size_t size) {
    return wf_file_produce(path, wf_produce_bytes, &(weft_bytes){bytes, size});
}

static weft_status append_piece(const void *bytes, size_t size, void *user) {
    wf_text *text = user;
    wf_text_append(text, bytes, size);
    return text->failed ? wf_fail_memory() : WEFT_OK;
}

weft_writer wf_text_writer(wf_text *text) {
    return (weft_writer){append_piece, text};
}

weft_status wf_file_remove(const char *path) {
    return unlink(path) == 0 || errno == ENOENT ? WEFT_OK : wf_fail_errno("remove", path);
}

/* Another process may make it at the same moment. */
static weft_status create_one_folder(const char *path) {
    if (mkdir(path, S_IRWXU | S_IRWXG | S_IRWXO) == 0)
        return WEFT_OK;
    int reason = errno;
    if (wf_path_is_folder(path))
        return WEFT_OK;
    errno = reason;
    return wf_fail_errno("create the folder", path);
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
        status = create_one_folder(prefix);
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
