/* The text of PDF files and of scans. It is cached, because reading pages is slow, and because
 * another device may recognise a letter otherwise, which would keep a run from resuming. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/checksum.h"
#include "io/data/convert.h"
#include "io/data/spool.h"
#include "io/os/cache.h"
#include "io/os/file.h"
#include "io/os/lock.h"
#include "weft/document.h"

/* Raise it when the same file should give another text. */
enum {
    TEXT_VERSION = 1
};

const char *wf_ocr_published_name(const weft_ocr_load_options *ocr) {
    if (!ocr || ocr->detector || ocr->recognizer || ocr->classifier || ocr->dictionary)
        return NULL;
    return ocr->model ? ocr->model : "small";
}

static weft_status load_reader(wf_page_reader *self) {
    const weft_corpus_options *options = self->options;
    if (!options->device)
        WF_TRY(weft_device_open(NULL, &self->own_device));
    weft_ocr_load_options load = *options->ocr;
    if (!load.on_download) {
        load.on_download = options->on_download;
        load.user = options->user;
    }
    return weft_ocr_load(options->device ? options->device : self->own_device, &load, &self->ocr);
}

static weft_status get_reader(void *user, weft_ocr **ocr) {
    wf_page_reader *self = user;
    weft_status status = self->ocr ? WEFT_OK : load_reader(self);
    self->failed = status != WEFT_OK;
    *ocr = self->ocr;
    return status;
}

/* The cache is pruned last, when every text that this data needs has been marked as used. */
static void prune_cache(const weft_corpus_options *options) {
    wf_arena arena = {0};
    const char *folder;
    if (wf_token_cache_open(options, &arena, &folder) == WEFT_OK)
        wf_cache_prune(folder);
    wf_arena_free(&arena);
}

void wf_page_reader_close(wf_page_reader *reader, bool succeeded) {
    if (succeeded && reader->has_cached)
        prune_cache(reader->options);
    weft_ocr_destroy(reader->ocr);
    weft_device_close(reader->own_device);
}

/* ---- Reading ---- */

/* The path may be that of a temporary copy, and the caller puts the file's own name in front. */
static const char *cause_after(const char *path) {
    const char *message = weft_last_error();
    size_t size = strlen(path);
    bool has_path = strncmp(message, path, size) == 0 && strchr(":,", message[size]) &&
                    strlen(message) > size + 2;
    return has_path ? message + size + 2 : message;
}

/* `is_lasting` is cleared if a page fails, which on a machine that is less busy it might not. */
static weft_status read_pages(wf_page_reader *self, const char *path, weft_document *document,
                              wf_pages *pages, bool *is_lasting) {
    const int count = weft_document_pages(document);
    int unread = 0, failed = 0;
    wf_text first_cause = {0};
    weft_status status = WEFT_OK;
    for (int i = 0; i < count && status == WEFT_OK; i++) {
        weft_page page;
        status = weft_document_read(document, i, &page);
        if (status == WEFT_OK && page.source == WEFT_PAGE_UNREAD) {
            unread++;
        } else if (status == WEFT_OK && page.text[0]) {
            wf_text_printf(&pages->text, "%s%s", pages->text.length > 0 ? "\n" : "", page.text);
        } else if (!self->failed && (status == WEFT_ERROR_FORMAT || status == WEFT_ERROR_LIMIT)) {
            if (failed++ == 0)
                wf_text_printf(&first_cause, "%s", cause_after(path));
            status = WEFT_OK;
        }
    }
    int size = 0;
    if (unread > 0)
        size = snprintf(pages->missing, sizeof pages->missing,
                        "has scans on %d of its %d pages, which are read only with --ocr%s", unread,
                        count, failed > 0 ? ", and " : "");
    if (failed > 0)
        snprintf(pages->missing + size, sizeof pages->missing - (size_t)size,
                 "cannot be read on %d of its %d pages: %s", failed, count,
                 wf_text_string(&first_cause));
    *is_lasting = failed == 0;
    wf_text_free(&first_cause);
    return status == WEFT_OK && pages->text.failed ? wf_fail_memory() : status;
}

static weft_status read_document(wf_page_reader *self, const char *path, wf_pages *pages,
                                 bool *is_lasting) {
    const weft_document_options options = {.get_reader = self->options->ocr ? get_reader : NULL,
                                           .user = self};
    weft_document *document;
    weft_status status = weft_document_open(path, &options, &document);
    if (status == WEFT_OK) {
        status = read_pages(self, path, document, pages, is_lasting);
        if (status != WEFT_OK && !self->failed)
            self->failed = status != WEFT_ERROR_UNSUPPORTED;
        weft_document_close(document);
    }
    if (status == WEFT_OK || self->failed)
        return status;
    if (status != WEFT_ERROR_IO)
        wf_set_error("%s", cause_after(path));
    return wf_cannot_be_read(status);
}

/* ---- The cache. A file there has what is missing, a NUL, the text, and a checksum. ---- */

static weft_status produce_cached(weft_writer writer, void *user) {
    const wf_pages *pages = user;
    const char *text = wf_text_string(&pages->text);
    const size_t size = strlen(pages->missing) + 1;
    uint64_t checksum = wf_checksum(wf_checksum(0, pages->missing, size), text, pages->text.length);
    WF_TRY(writer.write(pages->missing, size, writer.user));
    WF_TRY(writer.write(text, pages->text.length, writer.user));
    return writer.write(&checksum, sizeof checksum, writer.user);
}

static bool take_cached(const char *path, wf_pages *pages) {
    weft_bytes bytes;
    if (wf_file_map(path, &bytes) != WEFT_OK)
        return false;
    uint64_t checksum = 0;
    const char *missing = bytes.data;
    size_t size = bytes.size > sizeof checksum ? bytes.size - sizeof checksum : 0;
    const char *nul = memchr(missing, '\0', (size_t)wf_min((int64_t)size, sizeof pages->missing));
    size_t head = nul ? (size_t)(nul - missing) + 1 : 0;
    if (nul)
        memcpy(&checksum, missing + size, sizeof checksum);
    bool whole =
        nul && checksum == wf_checksum(wf_checksum(0, missing, head), missing + head, size - head);
    if (whole) {
        memcpy(pages->missing, missing, head);
        wf_text_append(&pages->text, missing + head, size - head);
        wf_cache_touch(path);
    }
    bytes.release(&bytes);
    return whole;
}

/* Processes that start together take turns, so each page is read once and all get the same text. */
static weft_status read_cached(wf_page_reader *self, const char *path, uint64_t key,
                               wf_pages *pages, wf_arena *arena) {
    const char *folder;
    WF_TRY(wf_token_cache_open(self->options, arena, &folder));
    const char *cached = wf_format(arena, "%s/%016" PRIx64 ".text", folder, key);
    if (arena->failed)
        return wf_fail_memory();
    wf_lock lock = {0};
    weft_status status = WEFT_OK;
    bool found = take_cached(cached, pages), is_lasting = false;
    if (!found)
        status = wf_lock_take(&lock, folder);
    if (!found && status == WEFT_OK && !take_cached(cached, pages))
        status = read_document(self, path, pages, &is_lasting);
    if (status == WEFT_OK && is_lasting)
        status = wf_file_produce_unflushed(cached, produce_cached, pages);
    self->has_cached |= is_lasting;
    wf_lock_release(&lock);
    return status == WEFT_OK && pages->text.failed ? wf_fail_memory() : status;
}

/* Models at a caller's own paths may change under their names, so what they read is not cached. */
weft_status wf_pages_read(wf_page_reader *reader, const char *path, const weft_bytes *bytes,
                          wf_pages *pages) {
    const weft_ocr_load_options *ocr = reader->options->ocr;
    const char *model = ocr ? wf_ocr_published_name(ocr) : "";
    if (!model)
        return read_document(reader, path, pages, &(bool){false});
    uint64_t key =
        wf_checksum(wf_checksum(TEXT_VERSION, model, strlen(model) + 1), bytes->data, bytes->size);
    wf_arena arena = {0};
    weft_status status = read_cached(reader, path, key, pages, &arena);
    wf_arena_free(&arena);
    return status;
}
