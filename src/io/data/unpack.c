/* Compressed files and archives, read from memory. Nothing here touches the file system, so a
 * member's name is only ever a label. gzip goes through zlib, since libarchive does not check its
 * checksum. */
#define ZLIB_CONST
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <stdlib.h>
#include <zlib.h>

#include "io/data/convert.h"
#include "io/os/library.h"
#include "io/os/locale.h"

/* clang-format off */
#define ARCHIVE_FUNCTIONS(X)                                                                       \
    X(archive_read_new) X(archive_read_free) X(archive_read_open_memory)                           \
    X(archive_read_next_header) X(archive_read_data) X(archive_errno) X(archive_error_string)      \
    X(archive_read_support_filter_zstd) X(archive_read_support_filter_xz)                          \
    X(archive_read_support_filter_bzip2) X(archive_read_support_format_raw)                        \
    X(archive_read_support_format_empty) X(archive_read_support_format_tar)                        \
    X(archive_read_support_format_zip_seekable) X(archive_filter_count)                            \
    X(archive_entry_pathname) X(archive_entry_filetype) X(archive_entry_hardlink)                  \
    X(archive_entry_size) X(archive_entry_is_encrypted) X(archive_format)                          \
    X(archive_filter_bytes) X(archive_read_header_position)
#define ZLIB_FUNCTIONS(X) X(inflateInit2_) X(inflate) X(inflateReset) X(inflateEnd)
/* clang-format on */

enum {
    GZIP_WINDOW_BITS = 16 + MAX_WBITS, /* zlib's way to ask for the gzip wrapper */
    MOST_FED_BYTES = 1 << 30           /* zlib counts in 32 bits */
};

struct wf_unpacker {
    wf_packing packing;
    struct {
        ARCHIVE_FUNCTIONS(WF_FUNCTION_FIELD)
    } call;
    struct archive *archive;

    struct {
        ZLIB_FUNCTIONS(WF_FUNCTION_FIELD)
    } zlib;
    z_stream stream;
    const unsigned char *end; /* of its input */
    bool inflating, started, ended;
};

static weft_status fail_damaged(const char *cause) {
    return wf_fail(WEFT_ERROR_FORMAT, "is damaged or cut short%s%s", cause ? ": " : "",
                   cause ? cause : "");
}

/* ---- gzip ---- */

static weft_status open_gzip(wf_unpacker *self, const weft_bytes *bytes) {
    static const wf_library library = {"libz.so.1", "libz.1.dylib", "zlib.dll"};
    static const char *const names[] = {ZLIB_FUNCTIONS(WF_FUNCTION_NAME) NULL};
    WF_TRY(wf_cannot_be_read(wf_library_load(&library, names, &self->zlib, "reading gzip")));
    self->stream.next_in = bytes->data;
    self->end = self->stream.next_in + bytes->size;
    self->inflating = self->zlib.inflateInit2_(&self->stream, GZIP_WINDOW_BITS, ZLIB_VERSION,
                                               sizeof self->stream) == Z_OK;
    return self->inflating ? WEFT_OK : wf_fail_memory();
}

/* Files that were joined are one file, and zeros may pad it. */
static weft_status read_gzip(wf_unpacker *self, char *bytes, size_t room, size_t *size) {
    z_stream *stream = &self->stream;
    stream->next_out = (unsigned char *)bytes;
    stream->avail_out = (unsigned)room;
    while (stream->avail_out > 0 && !self->ended) {
        stream->avail_in = (unsigned)wf_min(self->end - stream->next_in, MOST_FED_BYTES);
        int result = self->zlib.inflate(stream, Z_NO_FLUSH);
        if (result == Z_MEM_ERROR)
            return wf_fail_memory();
        if (result != Z_OK && result != Z_STREAM_END)
            return fail_damaged(stream->msg);
        if (result == Z_OK)
            continue;
        while (stream->next_in < self->end && *stream->next_in == 0)
            stream->next_in++;
        self->ended = stream->next_in == self->end;
        self->zlib.inflateReset(stream);
    }
    *size = room - stream->avail_out;
    return WEFT_OK;
}

/* ---- The others ---- */

static weft_status fail_archive(const wf_unpacker *self) {
    if (self->call.archive_errno(self->archive) == ENOMEM)
        return wf_fail_memory();
    return fail_damaged(self->call.archive_error_string(self->archive));
}

/* A filter that is not built in would run a program, and says so with a warning. */
static bool support_streams(const wf_unpacker *self) {
    return self->call.archive_read_support_filter_zstd(self->archive) == ARCHIVE_OK &&
           self->call.archive_read_support_filter_xz(self->archive) == ARCHIVE_OK &&
           self->call.archive_read_support_filter_bzip2(self->archive) == ARCHIVE_OK &&
           self->call.archive_read_support_format_raw(self->archive) == ARCHIVE_OK &&
           self->call.archive_read_support_format_empty(self->archive) == ARCHIVE_OK;
}

static bool support_archives(const wf_unpacker *self) {
    return self->call.archive_read_support_format_zip_seekable(self->archive) == ARCHIVE_OK &&
           self->call.archive_read_support_format_tar(self->archive) == ARCHIVE_OK;
}

static weft_status open_archive(wf_unpacker *self, const weft_bytes *bytes) {
    static const wf_library library = {"libarchive.so.13", "libarchive.13.dylib", "libarchive.dll"};
    static const char *const names[] = {ARCHIVE_FUNCTIONS(WF_FUNCTION_NAME) NULL};
    WF_TRY(wf_cannot_be_read(wf_library_load(&library, names, &self->call, "unpacking")));
    self->archive = self->call.archive_read_new();
    if (!self->archive)
        return wf_fail_memory();
    bool is_stream = self->packing == WF_PACKING_STREAM;
    if (!(is_stream ? support_streams(self) : support_archives(self)))
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "cannot be read, since libarchive lacks a format: %s",
                       self->call.archive_error_string(self->archive));
    if (self->call.archive_read_open_memory(self->archive, bytes->data, bytes->size) != ARCHIVE_OK)
        return fail_archive(self);
    /* With no filter beside the input's own, the bytes would come back as they are. */
    bool is_undone = !is_stream || self->call.archive_filter_count(self->archive) > 1;
    return is_undone ? WEFT_OK : fail_damaged(NULL);
}

/* A tar file ends with blocks of zeros. libarchive also takes one that stops between members. */
static bool lacks_its_end(const wf_unpacker *self) {
    struct archive *archive = self->archive;
    return (self->call.archive_format(archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
           self->call.archive_filter_bytes(archive, 0) ==
               self->call.archive_read_header_position(archive);
}

static weft_status next_entry(wf_unpacker *self, wf_member *member) {
    struct archive_entry *entry;
    int result;
    do
        result = self->call.archive_read_next_header(self->archive, &entry);
    while (result == ARCHIVE_OK && self->call.archive_entry_filetype(entry) == AE_IFDIR);
    if (result == ARCHIVE_EOF)
        return lacks_its_end(self) ? fail_damaged(NULL) : WEFT_OK;
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN) /* a warning is about a name's encoding */
        return fail_archive(self);
    if (self->call.archive_entry_is_encrypted(entry))
        return wf_fail(WEFT_ERROR_FORMAT, "is encrypted; unpack it with its password");
    const char *name = self->call.archive_entry_pathname(entry);
    if (self->packing == WF_PACKING_STREAM)
        *member = (wf_member){"", true};
    else
        *member = (wf_member){name && name[0] ? name : "?",
                              self->call.archive_entry_filetype(entry) == AE_IFREG &&
                                  !self->call.archive_entry_hardlink(entry),
                              (uint64_t)wf_max(self->call.archive_entry_size(entry), 0)};
    return WEFT_OK;
}

/* ---- Either ---- */

weft_status wf_unpacker_open(wf_packing packing, const weft_bytes *bytes, wf_unpacker **unpacker) {
    wf_unpacker *self = *unpacker = calloc(1, sizeof *self);
    if (!self)
        return wf_fail_memory();
    self->packing = packing;
    weft_status status = (packing == WF_PACKING_GZIP ? open_gzip : open_archive)(self, bytes);
    if (status != WEFT_OK) {
        wf_unpacker_close(self);
        *unpacker = NULL;
    }
    return status;
}

weft_status wf_unpacker_next(wf_unpacker *unpacker, wf_member *member) {
    *member = (wf_member){0};
    if (unpacker->packing == WF_PACKING_GZIP) {
        if (!unpacker->started)
            *member = (wf_member){"", true};
        unpacker->started = true;
        return WEFT_OK;
    }
    void *locale = wf_utf8_locale_begin();
    weft_status status = next_entry(unpacker, member);
    wf_utf8_locale_end(locale);
    return status;
}

weft_status wf_unpacker_read(wf_unpacker *unpacker, char *bytes, size_t room, size_t *size) {
    if (unpacker->packing == WF_PACKING_GZIP)
        return read_gzip(unpacker, bytes, room, size);
    *size = 0;
    for (la_ssize_t got = 1; got > 0 && *size < room; *size += (size_t)got) {
        got = unpacker->call.archive_read_data(unpacker->archive, bytes + *size, room - *size);
        if (got < 0)
            return fail_archive(unpacker);
    }
    return WEFT_OK;
}

void wf_unpacker_close(wf_unpacker *unpacker) {
    if (!unpacker)
        return;
    if (unpacker->archive)
        unpacker->call.archive_read_free(unpacker->archive);
    if (unpacker->inflating)
        unpacker->zlib.inflateEnd(&unpacker->stream);
    free(unpacker);
}
