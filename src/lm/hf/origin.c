#include "lm/hf/origin.h"

#include <float.h>
#include <string.h>

#include "base/size.h"
#include "formats/json.h"
#include "formats/json_edit.h"
#include "lm/model/lm.h"

#define FORMAT "weft-origin"
#define FORMAT_VERSION "1"
#define DTYPE_PREFIX "dtype."

enum {
    TRANSFORMERS_TOP_K = 50
};

static const char *const file_names[] = {
    WF_GENERATION_FILE, WF_TOKENIZER_CONFIG_FILE, WF_SPECIAL_TOKENS_FILE,
    WF_TEMPLATE_FILE,   "added_tokens.json",      "vocab.json",
    "merges.txt",       "tokenizer.model",        "LICENSE",
    "LICENSE.txt"};

const char *weft_lm_origin_file_name(int index) {
    return index >= 0 && (size_t)index < WF_COUNT(file_names) ? file_names[index] : NULL;
}

/* ---- generation_config.json ---- */

static weft_status read_number(const wf_json *root, const char *key, double least, double most,
                               double *number) {
    const wf_json *value = wf_json_member(root, key);
    if (!value || value->kind == WEFT_JSON_NULL)
        return WEFT_OK;
    if (value->kind != WEFT_JSON_NUMBER || value->number < least || value->number > most)
        return wf_fail(WEFT_ERROR_FORMAT, "\"%s\" is not a number from %g to %g", key, least, most);
    *number = value->number;
    return WEFT_OK;
}

static weft_status read_end_tokens(const wf_json *given, wf_arena *arena,
                                   wf_generation_defaults *defaults) {
    if (!given || given->kind == WEFT_JSON_NULL)
        return WEFT_OK;
    bool is_list = given->kind == WEFT_JSON_ARRAY;
    for (size_t i = 0; i < (is_list ? given->size : 1); i++) {
        int64_t id;
        if (!wf_json_count(is_list ? &given->items[i] : given, &id) || id > INT32_MAX)
            return wf_fail(WEFT_ERROR_FORMAT,
                           "\"eos_token_id\" is neither an id nor a list of ids");
        if (!WF_PUSH(arena, &defaults->end_tokens, (int32_t)id))
            return wf_fail_memory();
    }
    return WEFT_OK;
}

/* A file that asks for sampling counts on Transformers' own top_k. */
static weft_status read_generation(const wf_json *root, wf_lm_origin *origin) {
    const wf_json *do_sample = wf_json_member(root, "do_sample");
    bool says = wf_json_is(do_sample, WEFT_JSON_BOOL), samples = says && do_sample->number != 0;
    wf_generation_defaults read = {.temperature = 1, .top_p = 1};
    if (samples && !wf_json_member(root, "top_k"))
        read.top_k = TRANSFORMERS_TOP_K;
    WF_TRY(read_number(root, "temperature", 0, FLT_MAX, &read.temperature));
    WF_TRY(read_number(root, "top_k", -1, INT32_MAX, &read.top_k));
    WF_TRY(read_number(root, "top_p", 0, 1, &read.top_p));
    WF_TRY(read_number(root, "min_p", 0, 1, &read.min_p));
    WF_TRY(read_number(root, "repetition_penalty", 0, FLT_MAX, &read.repetition_penalty));
    WF_TRY(read_end_tokens(wf_json_member(root, "eos_token_id"), &origin->arena, &read));
    read.greedy = (says && !samples) || read.temperature == 0 || read.top_p == 0;
    read.top_k = read.top_k > 0 ? read.top_k : 0; /* other programs write -1 for none */
    origin->generation = read;
    return WEFT_OK;
}

/* ---- Files and types ---- */

const wf_origin_file *wf_origin_find(const wf_lm_origin *origin, const char *name) {
    for (int i = 0; i < origin->files.count; i++)
        if (strcmp(origin->files.items[i].name, name) == 0)
            return &origin->files.items[i];
    return NULL;
}

/* `name` lasts for ever. */
static weft_status keep(wf_lm_origin *origin, const char *name, const void *data, size_t size) {
    wf_origin_file file = {name, size > 0 ? wf_arena_copy(&origin->arena, data, size) : "", size};
    wf_origin_file *earlier = (wf_origin_file *)wf_origin_find(origin, name);
    if (file.data && earlier)
        *earlier = file;
    else if (!file.data || !WF_PUSH(&origin->arena, &origin->files, file))
        return wf_fail_memory();
    return WEFT_OK;
}

static weft_status take_generation(wf_lm_origin *origin, const weft_host *host, const char *json,
                                   size_t size) {
    wf_arena arena = {0};
    const wf_json *root;
    weft_status status = wf_json_parse(host, json, size, &arena, &root);
    if (status == WEFT_OK)
        status = read_generation(root, origin);
    wf_arena_free(&arena);
    return status;
}

weft_status weft_lm_origin_add(weft_lm *lm, const weft_host *host, const char *name,
                               const char *data, size_t size) {
    WF_REQUIRE(lm);
    WF_REQUIRE(name);
    WF_REQUIRE(data);
    if (strcmp(name, WF_GENERATION_FILE) == 0)
        WF_TRY(take_generation(&lm->origin, host, data, size));
    for (size_t i = 0; i < WF_COUNT(file_names); i++)
        if (strcmp(name, file_names[i]) == 0)
            return keep(&lm->origin, file_names[i], data, size);
    return wf_fail(WEFT_ERROR_ARGUMENT, "a decoder keeps no file named \"%s\"", name);
}

weft_status weft_lm_name_end_token(const weft_lm *lm, const weft_host *host,
                                   weft_tokenizer *tokenizer) {
    WF_REQUIRE(lm);
    WF_REQUIRE(tokenizer);
    int count;
    const int32_t *ends = wf_lm_end_tokens(lm, &count);
    if (count == 0 || weft_tokenizer_end_token(tokenizer) != WEFT_NO_TOKEN ||
        !weft_tokenizer_is_special(tokenizer, ends[0]))
        return WEFT_OK;
    size_t size;
    const char *spelling = weft_tokenizer_spell(tokenizer, ends[0], &size);
    wf_text json = {0};
    wf_text_printf(&json, "{}");
    wf_json_set_string(&json, "eos_token", spelling, size);
    weft_status status = json.failed
                             ? wf_fail_memory()
                             : weft_tokenizer_configure(tokenizer, host, json.data, json.length);
    wf_text_free(&json);
    return status;
}

/* The spelling that lasts for ever, or NULL for a type that no weights have. */
static const char *float_type(const char *dtype) {
    static const char *const types[] = {"F32", "F16", "BF16"};
    for (size_t i = 0; dtype && i < WF_COUNT(types); i++)
        if (strcmp(dtype, types[i]) == 0)
            return types[i];
    return NULL;
}

static void note_dtype(wf_lm_origin *origin, const char *name, const char *given) {
    const char *dtype = float_type(given);
    if (dtype && dtype != origin->dtype)
        (void)WF_PUSH(&origin->arena, &origin->other_dtypes,
                      (weft_metadata){wf_format(&origin->arena, "%s", name), dtype});
}

weft_status wf_origin_start(wf_lm_origin *origin, const char *config, size_t size,
                            wf_weight_files weights) {
    size_t largest = 0;
    for (int i = 0; i < weights.count; i++) {
        const weft_safetensors_contents *file = weft_safetensors_list(weights.items[i]);
        for (int j = 0; j < file->tensor_count; j++) {
            if (file->tensors[j].size > largest && float_type(file->tensors[j].dtype)) {
                largest = file->tensors[j].size;
                origin->dtype = float_type(file->tensors[j].dtype);
            }
        }
    }
    for (int i = 0; i < weights.count; i++) {
        const weft_safetensors_contents *file = weft_safetensors_list(weights.items[i]);
        for (int j = 0; j < file->tensor_count; j++)
            note_dtype(origin, file->tensors[j].name, file->tensors[j].dtype);
    }
    return origin->arena.failed ? wf_fail_memory() : keep(origin, WF_CONFIG_FILE, config, size);
}

/* Weights that were saved with no head lack the first part of their names. */
const char *wf_origin_dtype(const wf_lm_origin *origin, const char *tensor) {
    const char *dot = strchr(tensor, '.');
    for (int i = 0; i < origin->other_dtypes.count; i++) {
        const weft_metadata *other = &origin->other_dtypes.items[i];
        if (strcmp(other->key, tensor) == 0 || (dot && strcmp(other->key, dot + 1) == 0))
            return other->value;
    }
    return origin->dtype ? origin->dtype : "F32";
}

/* ---- origin.safetensors ---- */

static weft_status write_origin(const wf_lm_origin *origin, wf_arena *arena, weft_writer writer) {
    WF_LIST(weft_metadata) notes = {0};
    (void)WF_PUSH(arena, &notes, (weft_metadata){"format", FORMAT});
    (void)WF_PUSH(arena, &notes, (weft_metadata){"format_version", FORMAT_VERSION});
    if (origin->dtype)
        (void)WF_PUSH(arena, &notes, (weft_metadata){"dtype", origin->dtype});
    weft_metadata training[WF_TRAINING_NOTES];
    for (int i = 0, count = wf_origin_write_training(origin, training); i < count; i++)
        (void)WF_PUSH(arena, &notes, training[i]);
    for (int i = 0; i < origin->other_dtypes.count; i++) {
        weft_metadata other = origin->other_dtypes.items[i];
        other.key = wf_format(arena, DTYPE_PREFIX "%s", other.key);
        (void)WF_PUSH(arena, &notes, other);
    }
    weft_stored_tensor *tensors = WF_NEW(arena, weft_stored_tensor, origin->files.count);
    if (arena->failed)
        return wf_fail_memory();
    for (int i = 0; i < origin->files.count; i++) {
        const wf_origin_file *file = &origin->files.items[i];
        tensors[i] = (weft_stored_tensor){file->name, "U8", WEFT_SHAPE((int64_t)file->size),
                                          file->data, file->size};
    }
    return weft_safetensors_write(
        &(weft_safetensors_contents){tensors, origin->files.count, notes.items, notes.count},
        writer);
}

weft_status weft_lm_origin_write(const weft_lm *lm, weft_writer writer) {
    WF_REQUIRE(lm);
    if (lm->origin.files.count == 0)
        return WEFT_OK;
    wf_arena arena = {0};
    weft_status status = write_origin(&lm->origin, &arena, writer);
    wf_arena_free(&arena);
    return status;
}

static bool has_note(const weft_safetensors *file, const char *key, const char *value) {
    const char *noted = weft_safetensors_metadata(file, key);
    return noted && strcmp(noted, value) == 0;
}

weft_status weft_lm_origin_read(weft_lm *lm, const weft_host *host, const weft_safetensors *file) {
    WF_REQUIRE(lm);
    WF_REQUIRE(file);
    if (!has_note(file, "format", FORMAT))
        return wf_fail(WEFT_ERROR_FORMAT, "its \"format\" is not \"" FORMAT "\"");
    if (!has_note(file, "format_version", FORMAT_VERSION))
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "it has a later format version than this Weft reads");
    wf_lm_origin *origin = &lm->origin;
    const weft_safetensors_contents *contents = weft_safetensors_list(file);
    origin->dtype = float_type(weft_safetensors_metadata(file, "dtype"));
    wf_origin_read_training(origin, file);
    origin->other_dtypes.count = 0;
    for (int i = 0; i < contents->metadata_count; i++) {
        const weft_metadata *note = &contents->metadata[i];
        if (strncmp(note->key, DTYPE_PREFIX, strlen(DTYPE_PREFIX)) == 0)
            note_dtype(origin, note->key + strlen(DTYPE_PREFIX), note->value);
    }
    for (int i = 0; i < contents->tensor_count; i++) {
        const weft_stored_tensor *kept = &contents->tensors[i];
        WF_TRY(strcmp(kept->name, WF_CONFIG_FILE) == 0
                   ? keep(origin, WF_CONFIG_FILE, kept->data, kept->size)
                   : weft_lm_origin_add(lm, host, kept->name, kept->data, kept->size));
    }
    return origin->arena.failed ? wf_fail_memory() : WEFT_OK;
}
