/* A corpus and its cache. A cached file is named by a hash of all that it was made from, so it is
 * never stale, and one that is missing or damaged is made again. */
#include "io/data/corpus.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "base/size.h"
#include "io/data/encoding.h"
#include "io/data/tokens.h"
#include "io/load/tokenizer_file.h"
#include "io/os/cache.h"
#include "io/os/file.h"
#include "io/os/lock.h"

/* Less data than this is encoded within a few seconds, and is kept in memory. */
#define LEAST_CACHED_BYTES ((uint64_t)(16 * WF_MIB))

/* Raise one when the same files would give other tokens: any files, or only tables and JSON. */
enum {
    CACHE_VERSION = 1,
    RECORDS_VERSION = 4
};

struct weft_corpus {
    weft_corpus_info info;
    weft_tokenizer *tokenizer; /* NULL if it is the caller's */
    wf_arena arena;
    wf_names paths; /* of its files */
    wf_names data_sets;
    wf_text held;      /* the file of tokens, in memory */
    weft_bytes mapped; /* or from the cache */
};

typedef struct opening {
    weft_corpus *corpus;
    weft_corpus_options options;
    wf_data_files files;
    const char *folder; /* of the cache, or NULL */
    wf_lock lock;
    uint64_t key; /* of the data, and of how it is read */
} opening;

static weft_status hash_data(opening *state) {
    const char *column = state->options.column ? state->options.column : "";
    const int settings[] = {CACHE_VERSION, (unsigned char)state->options.separator};
    state->key = wf_checksum(wf_checksum(0, settings, sizeof settings), column, strlen(column));
    if (state->options.preferences)
        state->key = wf_checksum(state->key, "preferences", strlen("preferences"));
    const char *encoding = state->options.encoding;
    if (encoding)
        state->key = wf_checksum(state->key, encoding, strlen(encoding));
    for (int i = 0; i < state->files.list.count; i++) {
        const wf_data_file *file = &state->files.list.items[i];
        weft_bytes bytes;
        WF_TRY(wf_data_file_map(file, &bytes));
        state->key = wf_checksum(state->key, &file->format, sizeof file->format);
        if (file->format != WEFT_DATA_TEXT)
            state->key = wf_checksum(state->key, &(int){RECORDS_VERSION}, sizeof(int));
        if (file->is_utf8)
            state->key = wf_checksum(state->key, &file->pads_with_nulls, sizeof(bool));
        state->key = wf_checksum(state->key, bytes.data, bytes.size);
        bytes.release(&bytes);
    }
    return WEFT_OK;
}

static weft_status open_cache(opening *state) {
    WF_TRY(wf_token_cache_open(&state->options, &state->corpus->arena, &state->folder));
    return hash_data(state);
}

/* Writers take turns, so two runs that start together do the work once. */
static weft_status lock_cache(opening *state) {
    return wf_lock_take(&state->lock, state->folder);
}

static weft_status cached_path(opening *state, const void *recipe, size_t size,
                               const char *extension, const char **path) {
    wf_arena *arena = &state->corpus->arena;
    *path = wf_format(arena, "%s/%016" PRIx64 ".%s", state->folder,
                      wf_checksum(state->key, recipe, size), extension);
    wf_cache_touch(*path);
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status get_tokenizer(opening *state) {
    const weft_corpus_options *options = &state->options;
    weft_tokenizer **tokenizer = &state->corpus->tokenizer;
    if (options->tokenizer)
        return WEFT_OK;
    if (options->tokenizer_file)
        return wf_tokenizer_load(options->tokenizer_file, tokenizer);
    if (!state->folder)
        return wf_data_learn(&state->files, options, tokenizer);
    weft_tokenizer_options learn = options->learn ? *options->learn : (weft_tokenizer_options){0};
    const struct {
        int32_t kind, vocabulary;
        double held_out;
    } recipe = {learn.kind, learn.vocabulary, wf_data_held_out(options)};
    size_t size = sizeof recipe - (recipe.held_out > 0 ? 0 : sizeof recipe.held_out);
    const char *path;
    WF_TRY(cached_path(state, &recipe, size, "json", &path));
    if (!wf_path_exists(path))
        WF_TRY(lock_cache(state));
    weft_status status = wf_tokenizer_load(path, tokenizer);
    if (status == WEFT_OK || status == WEFT_ERROR_MEMORY)
        return status;
    WF_TRY(lock_cache(state));
    WF_TRY(wf_data_learn(&state->files, options, tokenizer));
    return weft_tokenizer_store(*tokenizer, path);
}

static weft_status produce_tokens(weft_writer writer, void *user) {
    opening *state = user;
    return wf_data_encode(&state->files, &state->options, state->corpus->info.tokenizer, writer);
}

static weft_status map_tokens(weft_corpus *corpus) {
    const char *path = corpus->info.cache_file;
    weft_bytes bytes;
    WF_TRY(wf_file_map(path, &bytes));
    if (!wf_data_tokens_in(bytes.data, bytes.size, &corpus->info.data)) {
        bytes.release(&bytes);
        return wf_fail(WEFT_ERROR_IO, "%s does not match its checksum", path);
    }
    corpus->mapped = bytes;
    return WEFT_OK;
}

static weft_status get_cached_tokens(opening *state) {
    weft_corpus_info *info = &state->corpus->info;
    wf_text json = {0};
    weft_status status = weft_tokenizer_write(info->tokenizer, wf_text_writer(&json));
    bool configured = weft_tokenizer_has_own_template(info->tokenizer) ||
                      weft_tokenizer_named_token(info->tokenizer, "eos_token");
    if (status == WEFT_OK && configured)
        status = weft_tokenizer_write_config(info->tokenizer, false, wf_text_writer(&json));
    if (status == WEFT_OK)
        status = cached_path(state, json.data, json.length, "tokens", &info->cache_file);
    wf_text_free(&json);
    WF_TRY(status);
    if (!wf_path_exists(info->cache_file))
        WF_TRY(lock_cache(state));
    info->reused = map_tokens(state->corpus) == WEFT_OK;
    if (info->reused)
        return WEFT_OK;
    WF_TRY(lock_cache(state));
    wf_cache_prune(state->folder);
    WF_TRY(wf_file_produce(info->cache_file, produce_tokens, state));
    return map_tokens(state->corpus);
}

static weft_status open_corpus(opening *state, const char *const *paths, int count) {
    weft_corpus *corpus = state->corpus;
    WF_TRY(wf_data_files_find(paths, count, &state->options, &state->files));
    for (int i = 0; i < state->files.sources.count; i++)
        if (state->files.sources.items[i].is_data)
            (void)WF_PUSH(&corpus->arena, &corpus->paths,
                          wf_format(&corpus->arena, "%s", state->files.sources.items[i].path));
    for (int i = 0; i < state->files.data_sets.count; i++)
        (void)WF_PUSH(&corpus->arena, &corpus->data_sets,
                      wf_format(&corpus->arena, "%s", state->files.data_sets.items[i]));
    if (corpus->arena.failed)
        return wf_fail_memory();
    corpus->info.files = state->files.list.count;
    corpus->info.left_out = state->files.left_out;
    corpus->info.data_sets = corpus->data_sets.items;
    corpus->info.data_set_count = corpus->data_sets.count;
    corpus->info.bytes = state->files.bytes;
    if (state->options.cache || state->files.bytes >= LEAST_CACHED_BYTES)
        WF_TRY(open_cache(state));
    WF_TRY(get_tokenizer(state));
    corpus->info.tokenizer = corpus->tokenizer ? corpus->tokenizer : state->options.tokenizer;
    if (state->folder)
        return get_cached_tokens(state);
    WF_TRY(produce_tokens(wf_text_writer(&corpus->held), state));
    wf_data_tokens_in(corpus->held.data, corpus->held.length, &corpus->info.data);
    return WEFT_OK;
}

static weft_status check_options(const weft_corpus_options *options) {
    if ((unsigned)options->format > WEFT_DATA_JSON)
        return wf_fail(WEFT_ERROR_ARGUMENT, "there is no data format %d", options->format);
    if (options->column && options->column[0] == '\0')
        return wf_fail(WEFT_ERROR_ARGUMENT, "the column's name is empty");
    char separator = options->separator;
    if (separator != '\0' && separator != '\t' &&
        (separator < ' ' || separator > '~' || separator == '"'))
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "a separator is a tab, or a printable ASCII character but the quote");
    if (options->tokenizer_file && options->learn)
        return wf_fail(WEFT_ERROR_ARGUMENT, "a tokenizer is either read or learned, not both");
    if (!(options->validation_fraction >= 0 && options->validation_fraction < 1))
        return wf_fail(WEFT_ERROR_ARGUMENT, "validation_fraction must be from 0 to below 1");
    if (options->tokenizer && (options->tokenizer_file || options->learn))
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "a tokenizer that is given is neither read nor learned");
    if (options->ocr && options->verbatim)
        return wf_fail(WEFT_ERROR_ARGUMENT, "files that are taken verbatim are not read with OCR");
    return options->encoding ? wf_encoding_check(options->encoding) : WEFT_OK;
}

weft_status weft_corpus_open(const char *const *paths, int count,
                             const weft_corpus_options *options, weft_corpus **corpus) {
    WF_REQUIRE(corpus);
    *corpus = NULL;
    if (!paths || count < 1)
        return wf_fail(WEFT_ERROR_ARGUMENT, "a corpus needs at least one file or folder");
    opening state = {.options = options ? *options : (weft_corpus_options){0}};
    WF_TRY(check_options(&state.options));
    state.corpus = calloc(1, sizeof *state.corpus);
    if (!state.corpus)
        return wf_fail_memory();
    weft_status status = open_corpus(&state, paths, count);
    wf_lock_release(&state.lock);
    wf_data_files_free(&state.files);
    if (status == WEFT_OK)
        *corpus = state.corpus;
    else
        weft_corpus_close(state.corpus);
    return status;
}

void weft_corpus_close(weft_corpus *corpus) {
    if (!corpus)
        return;
    if (corpus->mapped.release)
        corpus->mapped.release(&corpus->mapped);
    wf_text_free(&corpus->held);
    weft_tokenizer_destroy(corpus->tokenizer);
    wf_arena_free(&corpus->arena);
    free(corpus);
}

weft_status wf_corpus_check_output(const weft_corpus *corpus, const char *path) {
    for (int i = 0; i < corpus->paths.count && wf_path_exists(path); i++)
        if (wf_path_same(path, corpus->paths.items[i]))
            return wf_fail_input(path, corpus->paths.items[i]);
    return WEFT_OK;
}

const weft_corpus_info *weft_corpus_describe(const weft_corpus *corpus) {
    return &corpus->info;
}
