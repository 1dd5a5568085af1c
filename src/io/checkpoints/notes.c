#include "io/checkpoints/notes.h"

#include <stdlib.h>
#include <string.h>

#include "io/data/convert.h"
#include "io/host/json_text.h"
#include "io/hub/data_set.h"
#include "io/os/file.h"

#define FORMAT "weft-run-notes"

enum {
    FORMAT_VERSION = 1
};

static const char *const data_formats[] = {[WEFT_DATA_TEXT] = "text",
                                           [WEFT_DATA_CSV] = "csv",
                                           [WEFT_DATA_TSV] = "tsv",
                                           [WEFT_DATA_JSON] = "json"};

static void take(const json_t *notes, const char *key, wf_arena *arena, const char **option) {
    const char *value = json_string_value(json_object_get(notes, key));
    if (value && !*option)
        *option = wf_format(arena, "%s", value);
}

/* A model's folder may have moved with the run. */
static bool is_same_model(const char *a, const char *b) {
    return strcmp(wf_path_name(a), wf_path_name(b)) == 0;
}

/* A data set's branch may have moved on, so the run reads the commit that it started with. */
static void pin_data_sets(const json_t *notes, wf_arena *arena, weft_run_options *options) {
    const json_t *sets = json_object_get(notes, "data_sets");
    if (json_array_size(sets) == 0 || !options->files || options->file_count < 1)
        return;
    const char **files = WF_NEW(arena, const char *, options->file_count);
    size_t pinned = 0;
    for (int i = 0; files && i < options->file_count; i++) {
        const char *given = options->files[i],
                   *next = json_string_value(json_array_get(sets, pinned));
        files[i] = next && !wf_path_exists(given) ? wf_data_set_pin(arena, given, next) : NULL;
        pinned += files[i] != NULL;
        files[i] = files[i] ? files[i] : given;
    }
    if (pinned == 0)
        return;
    options->files = files;
    take(notes, "subset", arena, &options->corpus.subset);
    take(notes, "split", arena, &options->corpus.split);
}

static void take_extraction(const json_t *notes, wf_arena *arena, weft_corpus_options *corpus) {
    weft_ocr_load_options ocr = {.download = true};
    take(notes, "ocr", arena, &ocr.model);
    if (ocr.model && !corpus->ocr)
        corpus->ocr = wf_arena_copy(arena, &ocr, sizeof ocr);
    corpus->verbatim |= json_is_true(json_object_get(notes, "verbatim"));
}

static weft_status take_all(const json_t *notes, wf_arena *arena, weft_run_options *options) {
    const char *format = json_string_value(json_object_get(notes, "format"));
    const char *data_format = NULL, *separator = NULL, *base_model = NULL;
    if (!format || strcmp(format, FORMAT) != 0)
        return wf_fail(WEFT_ERROR_FORMAT, "it is not JSON with \"format\": \"" FORMAT "\"");
    if (json_number_value(json_object_get(notes, "format_version")) > FORMAT_VERSION)
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "it has a later format version than this Weft reads");
    weft_corpus_options *corpus = &options->corpus;
    take(notes, "data_format", arena, &data_format);
    take(notes, "column", arena, &corpus->column);
    take(notes, "encoding", arena, &corpus->encoding);
    take(notes, "separator", arena, &separator);
    take(notes, "sample_prompt", arena, &options->sample_prompt);
    take(notes, "base_model", arena, &base_model);
    take_extraction(notes, arena, corpus);
    pin_data_sets(notes, arena, options);
    if (arena->failed)
        return wf_fail_memory();
    for (size_t i = WEFT_DATA_TEXT; i < WF_COUNT(data_formats) && data_format; i++)
        if (corpus->format == WEFT_DATA_BY_NAME && strcmp(data_format, data_formats[i]) == 0)
            corpus->format = (weft_data_format)i;
    if (separator && !corpus->separator)
        corpus->separator = separator[0];
    if (base_model && options->base_model && !is_same_model(base_model, options->base_model))
        return wf_fail(WEFT_ERROR_ARGUMENT, "the run started from %s, not %s", base_model,
                       options->base_model);
    if (base_model)
        options->base_model = base_model;
    return WEFT_OK;
}

weft_status wf_run_notes_read(const char *path, wf_arena *arena, weft_run_options *options) {
    if (!wf_path_exists(path))
        return WEFT_OK;
    json_t *notes;
    WF_TRY(wf_json_load_file(path, &notes));
    weft_status status = take_all(notes, arena, options);
    json_decref(notes);
    return wf_blame_file(path, status);
}

weft_status wf_run_notes_write(const weft_run_options *options, const weft_corpus_info *data,
                               wf_text *text) {
    const weft_corpus_options *corpus = &options->corpus;
    const char separator[] = {corpus->separator, '\0'};
    json_t *sets = data->data_set_count > 0 ? json_array() : NULL;
    for (int i = 0; i < data->data_set_count; i++)
        if (json_array_append_new(sets, json_string(data->data_sets[i])) != 0) {
            json_decref(sets);
            return wf_fail_memory();
        }
    json_error_t error;
    json_t *notes = json_pack_ex(
        &error, 0, "{ss si ss* ss* ss* ss* so* ss* so* ss* ss* ss* ss*}", "format", FORMAT,
        "format_version", FORMAT_VERSION, "data_format", data_formats[corpus->format], "column",
        corpus->column, "separator", corpus->separator ? separator : NULL, "encoding",
        corpus->encoding, "verbatim", corpus->verbatim ? json_true() : NULL, "ocr",
        wf_ocr_published_name(corpus->ocr), "data_sets", sets, "subset", corpus->subset, "split",
        corpus->split, "base_model", options->base_model, "sample_prompt", options->sample_prompt);
    if (!notes)
        return wf_fail(WEFT_ERROR_ARGUMENT, "cannot note the run's options: %s", error.text);
    const size_t heading_keys = 2;
    char *json = json_dumps(notes, JSON_INDENT(2));
    if (json && json_object_size(notes) > heading_keys)
        wf_text_printf(text, "%s\n", json);
    weft_status status = !json || text->failed ? wf_fail_memory() : WEFT_OK;
    free(json);
    json_decref(notes);
    return status;
}
