/* From the entries that were found to files of text, tables and JSON. All that is unpacked or
 * extracted goes to one spool, once, so that what follows sees only plain bytes: each pass over the
 * data reads the same, and the cache's key covers whatever had a part in making them. */
#include <stdlib.h>
#include <string.h>

#include "io/data/convert.h"
#include "io/data/file.h"
#include "io/data/kinds.h"
#include "io/os/file.h"
#include "io/os/temporary.h"

#define MOST_PIPED_BYTES ((size_t)WF_GIB)
/* With all that is nested in it, a file may unpack to this, and to MOST_GROWTH times its size. */
#define FREE_BYTES (64 * WF_MIB)

enum {
    MOST_GROWTH = 200,
    MOST_NESTING = 4,  /* a .tar.gz counts as two */
    ENTRY_BYTES = 512, /* what a member of an archive counts as, beside its bytes */
    BLOCK_BYTES = 4 * WF_SNIFFED_BYTES
};

typedef struct admission {
    const weft_corpus_options *options;
    wf_data_files *files;
    wf_page_reader pages;
    int64_t allowed, used; /* the bytes that the present source unpacks to */
} admission;

typedef struct item {
    const char *path; /* as in wf_data_file */
    const char *name; /* that tells its kind, or NULL */
    bool on_disk;     /* at `path` */
    bool named;
    int depth; /* in archives */
    weft_bytes bytes;
    wf_file_identity identity;
} item;

static void keep_bytes(const weft_bytes *bytes) {
    (void)bytes;
}

weft_status wf_data_file_map(const wf_data_file *file, weft_bytes *bytes) {
    if (!file->held)
        return wf_file_map(file->path, bytes);
    *bytes = (weft_bytes){file->held, file->size, keep_bytes};
    return WEFT_OK;
}

static void leave_out(const admission *state, const char *path, const char *reason) {
    state->files->left_out++;
    if (state->options->on_left_out)
        state->options->on_left_out(path, reason, state->options->user);
}

static weft_status add_file(const admission *state, wf_data_file file) {
    return WF_PUSH(&state->files->arena, &state->files->list, file) ? WEFT_OK : wf_fail_memory();
}

/* ---- The spool ---- */

static weft_status charge(admission *state, uint64_t bytes) {
    state->used += bytes > (uint64_t)state->allowed ? state->allowed + 1 : (int64_t)bytes;
    if (state->used <= state->allowed)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_LIMIT,
                   "unpacks to more than the limit of %d times its size; if you trust it, "
                   "unpack it yourself",
                   MOST_GROWTH);
}

static weft_status write_spool(const void *bytes, size_t size, void *user) {
    admission *state = user;
    WF_TRY(charge(state, size));
    return wf_spool_append(&state->files->spool, bytes, size);
}

/* Adds the file that the spool has been given from `start` on. */
static weft_status add_spooled(const admission *state, size_t start, wf_data_file file) {
    file.spooled_end = state->files->spool.size;
    file.size = file.spooled_end - start;
    return file.size > 0 ? add_file(state, file) : wf_fail(WEFT_ERROR_FORMAT, "holds no text");
}

/* ---- Documents and Parquet ---- */

static weft_status add_parquet(admission *state, const item *entry, const char *path) {
    wf_data_file file = {entry->path, WEFT_DATA_JSON, .is_utf8 = true, .is_parquet = true};
    size_t start = state->files->spool.size;
    WF_TRY(wf_parquet_write(path, state->options, (size_t)(WF_GIB + state->allowed),
                            (weft_writer){write_spool, state}, &file.pads_with_nulls));
    return add_spooled(state, start, file);
}

static weft_status add_prose(admission *state, const item *entry, const wf_text *text) {
    size_t start = state->files->spool.size;
    WF_TRY(write_spool(text->data, text->length, state));
    return add_spooled(state, start, (wf_data_file){entry->path, WEFT_DATA_TEXT, .is_utf8 = true});
}

static weft_status add_pages(admission *state, const item *entry, const char *path) {
    wf_pages pages = {0};
    weft_status status = wf_pages_read(&state->pages, path, &entry->bytes, &pages);
    if (status == WEFT_OK && pages.text.length == 0 && pages.missing[0])
        status = wf_fail(WEFT_ERROR_FORMAT, "%s", pages.missing);
    if (status == WEFT_OK)
        status = add_prose(state, entry, &pages.text);
    if (status == WEFT_OK && pages.missing[0])
        leave_out(state, entry->path, pages.missing);
    wf_text_free(&pages.text);
    return status;
}

/* DuckDB and Poppler read only files, so they get a copy of a pipe or of an archive's member. */
static weft_status with_path(admission *state, const item *entry,
                             weft_status (*add)(admission *, const item *, const char *path)) {
    if (entry->on_disk)
        return add(state, entry, entry->path);
    const char *folder;
    wf_arena *arena = &state->files->arena;
    WF_TRY(wf_temporary_folder(arena, &folder));
    const char *path = wf_path_join(arena, folder, "copy");
    weft_status status =
        arena->failed ? wf_fail_memory()
                      : wf_file_produce_unflushed(path, wf_produce_bytes, (void *)&entry->bytes);
    if (status == WEFT_OK)
        status = add(state, entry, path);
    (void)wf_file_remove(path);
    wf_folder_remove_if_empty(folder);
    return status;
}

static weft_status add_markup(admission *state, const item *entry) {
    wf_text text = {0};
    weft_status status = entry->identity.kind == WF_FILE_DOCX
                             ? wf_docx_text(&entry->bytes, &text)
                             : wf_html_text(&entry->bytes, state->options->encoding, &text);
    if (status == WEFT_OK)
        status = add_prose(state, entry, &text);
    wf_text_free(&text);
    return status;
}

/* ---- Archives ---- */

static weft_status add_item(admission *state, const item *entry);

/* Copies the rest of a member, of which `block` has the first `size` bytes. */
static weft_status copy_member(admission *state, wf_unpacker *unpacker, char block[BLOCK_BYTES],
                               size_t size, wf_spool *spool) {
    for (;;) {
        WF_TRY(charge(state, size));
        WF_TRY(wf_spool_append(spool, block, size));
        if (size < BLOCK_BYTES)
            return WEFT_OK;
        WF_TRY(wf_unpacker_read(unpacker, block, BLOCK_BYTES, &size));
    }
}

/* Whether the file is to blame, or a library for its kind is missing, and the rest can go on. */
static bool can_leave_out(const admission *state, weft_status status) {
    return !state->pages.failed && (status == WEFT_ERROR_FORMAT || status == WEFT_ERROR_LIMIT ||
                                    status == WEFT_ERROR_UNSUPPORTED);
}

/* A fault of the archive fails it all, and one within a member leaves out only that. */
static weft_status add_member(admission *state, wf_unpacker *unpacker, const wf_member *member,
                              item entry) {
    char block[BLOCK_BYTES];
    size_t size, start = state->files->spool.size;
    WF_TRY(wf_unpacker_read(unpacker, block, sizeof block, &size));
    entry.identity =
        wf_file_identify(entry.name, &(weft_bytes){block, size}, entry.named, state->options);
    if (entry.identity.kind != WF_FILE_REFUSED &&
        member->size > (uint64_t)(state->allowed - state->used))
        return charge(state, member->size);
    if (entry.identity.kind == WF_FILE_PLAIN) {
        WF_TRY(copy_member(state, unpacker, block, size, &state->files->spool));
        return add_spooled(state, start, (wf_data_file){entry.path, entry.identity.format});
    }
    wf_spool whole = {state->options};
    weft_status status = WEFT_OK;
    if (entry.identity.kind != WF_FILE_REFUSED)
        status = copy_member(state, unpacker, block, size, &whole);
    if (status == WEFT_OK)
        status = wf_spool_finish(&whole, &entry.bytes);
    if (status == WEFT_OK) {
        status = add_item(state, &entry);
        if (member->name[0] && state->used <= state->allowed && can_leave_out(state, status)) {
            leave_out(state, entry.path, weft_last_error());
            status = WEFT_OK;
        }
    }
    wf_spool_free(&whole);
    return status;
}

/* As in a folder, and with what macOS adds to a ZIP file. */
static bool is_hidden(const char *name) {
    for (size_t size; *name; name += size + (name[size] == '/')) {
        size = strcspn(name, "/");
        if ((name[0] == '.' && strspn(name, ".") < size) ||
            (size == strlen("__MACOSX") && memcmp(name, "__MACOSX", size) == 0))
            return true;
    }
    return false;
}

/* A name is shown on a terminal, so it loses its control characters. */
static const char *path_within(wf_arena *arena, const char *archive, const char *name) {
    char *path = (char *)wf_path_join(arena, archive, name);
    for (char *letter = path; *letter; letter++)
        if ((unsigned char)*letter < ' ' || *letter == '\x7f')
            *letter = '?';
    return path;
}

static weft_status add_members(admission *state, const item *archive, wf_unpacker *unpacker) {
    for (;;) {
        wf_member member;
        WF_TRY(wf_unpacker_next(unpacker, &member));
        if (!member.name)
            return WEFT_OK;
        WF_TRY(charge(state, ENTRY_BYTES + strlen(member.name)));
        if (is_hidden(member.name))
            continue;
        item entry = {archive->path, archive->name, false, archive->named, archive->depth + 1};
        if (member.name[0]) {
            entry.path = entry.name = path_within(&state->files->arena, archive->path, member.name);
            entry.named = false;
        }
        if (state->files->arena.failed)
            return wf_fail_memory();
        if (member.is_file)
            WF_TRY(add_member(state, unpacker, &member, entry));
        else
            leave_out(state, entry.path, "is neither a file nor a folder of its own");
    }
}

/* The order that the same files have in a folder, where a name's end comes before any byte. */
static int compare_paths(const void *left, const void *right) {
    const wf_data_file *first = left, *second = right;
    const unsigned char *a = (const void *)first->path, *b = (const void *)second->path;
    for (; *a && *a == *b; a++)
        b++;
    if (*a != *b)
        return (*a == '/' ? 1 : *a) - (*b == '/' ? 1 : *b);
    return first->spooled_end < second->spooled_end ? -1 : 1;
}

static weft_status add_packed(admission *state, const item *entry, wf_packing packing) {
    if (entry->depth == MOST_NESTING)
        return wf_fail(WEFT_ERROR_LIMIT, "is packed more than the limit of %d times over",
                       MOST_NESTING);
    wf_unpacker *unpacker;
    WF_TRY(wf_unpacker_open(packing, &entry->bytes, &unpacker));
    wf_data_files *files = state->files;
    const int before = files->list.count;
    weft_status status = add_members(state, entry, unpacker);
    wf_unpacker_close(unpacker);
    if (status != WEFT_OK)
        files->list.count = before;
    else if (files->list.count == before)
        status = wf_fail(WEFT_ERROR_FORMAT, "has no file of text");
    else
        qsort(files->list.items + before, (size_t)(files->list.count - before),
              sizeof *files->list.items, compare_paths);
    return status;
}

/* ---- Each source ---- */

/* Of any kind but plain. A failure's message is as in convert.h. */
static weft_status add_item(admission *state, const item *entry) {
    switch (entry->identity.kind) {
    case WF_FILE_GZIP:
        return add_packed(state, entry, WF_PACKING_GZIP);
    case WF_FILE_COMPRESSED:
        return add_packed(state, entry, WF_PACKING_STREAM);
    case WF_FILE_ARCHIVE:
        return add_packed(state, entry, WF_PACKING_ARCHIVE);
    case WF_FILE_PARQUET:
        return with_path(state, entry, add_parquet);
    case WF_FILE_PDF:
    case WF_FILE_IMAGE:
        return with_path(state, entry, add_pages);
    case WF_FILE_HTML:
    case WF_FILE_DOCX:
        return add_markup(state, entry);
    default:
        return wf_fail(WEFT_ERROR_FORMAT, "%s", entry->identity.objection);
    }
}

static weft_status add_mapped(admission *state, const wf_data_source *source, item entry) {
    const weft_corpus_options *options = state->options;
    wf_data_files *files = state->files;
    entry.identity = wf_file_identify(entry.name, &entry.bytes, entry.named, options);
    if (entry.identity.kind == WF_FILE_PLAIN)
        return add_file(state, (wf_data_file){entry.path, entry.identity.format, entry.bytes.size,
                                              source->piped.data});
    if (options->on_progress && entry.identity.kind != WF_FILE_REFUSED)
        options->on_progress(&(weft_corpus_progress){WEFT_CORPUS_EXTRACTING,
                                                     (uint64_t)(source - files->sources.items),
                                                     (uint64_t)files->sources.count},
                             options->user);
    state->allowed = FREE_BYTES + MOST_GROWTH * (int64_t)entry.bytes.size;
    state->used = 0;
    weft_status status = add_item(state, &entry);
    if (!can_leave_out(state, status))
        return status;
    if (entry.named)
        return wf_fail(status, "%s %s", entry.path, weft_last_error());
    leave_out(state, entry.path, weft_last_error());
    return WEFT_OK;
}

/* A pipe has no name to go by, nor has a file that the shell gave as /dev/stdin or /dev/fd/3. */
static weft_status add_source(admission *state, wf_data_source *source) {
    const char *path = source->path;
    if (source->objection) {
        leave_out(state, path, source->objection);
        return WEFT_OK;
    }
    bool nameless = source->is_pipe || strcmp(path, "/dev/stdin") == 0 ||
                    strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0;
    item entry = {path, nameless ? NULL : path, !nameless, source->named};
    if (source->is_pipe) {
        WF_TRY(wf_file_read(path, MOST_PIPED_BYTES, &source->piped));
        entry.bytes =
            (weft_bytes){wf_text_string(&source->piped), source->piped.length, keep_bytes};
    } else {
        WF_TRY(wf_file_map(path, &entry.bytes));
    }
    weft_status status = add_mapped(state, source, entry);
    entry.bytes.release(&entry.bytes);
    return status;
}

static weft_status add_sources(admission *state, const char *const *paths) {
    wf_data_files *files = state->files;
    for (int i = 0, before = 0; i < files->sources.count; i++) {
        wf_data_source *source = &files->sources.items[i];
        const int count = files->list.count;
        WF_TRY(add_source(state, source));
        source->is_data = files->list.count > count;
        if (i + 1 < files->sources.count && source[1].operand == source->operand)
            continue;
        if (files->list.count == before)
            return wf_fail(WEFT_ERROR_FORMAT, "the folder %s has no file of text",
                           paths[source->operand]);
        before = files->list.count;
    }
    return WEFT_OK;
}

weft_status wf_data_files_admit(const char *const *paths, const weft_corpus_options *options,
                                wf_data_files *files) {
    admission state = {options, files, {options}};
    files->spool.options = options;
    weft_status status = add_sources(&state, paths);
    wf_page_reader_close(&state.pages, status == WEFT_OK);
    WF_TRY(status);
    weft_bytes spooled;
    WF_TRY(wf_spool_finish(&files->spool, &spooled));
    for (int i = 0; i < files->list.count; i++) {
        wf_data_file *file = &files->list.items[i];
        if (file->spooled_end > 0)
            file->held = (const char *)spooled.data + file->spooled_end - file->size;
        files->bytes += file->size;
        files->has_records |= file->format > WEFT_DATA_TEXT;
    }
    return WEFT_OK;
}
