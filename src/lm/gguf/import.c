/* A decoder from GGUF files. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lm/gguf/architectures.h"
#include "lm/gguf/vocabulary.h"
#include "lm/hf/origin.h"
#include "lm/model/import.h"
#include "lm/model/lm.h"

typedef struct source {
    wf_gguf_files files;
    const wf_architecture *architecture;
} source;

static weft_status check_parts(wf_gguf_files files) {
    if (wf_gguf_string_is(wf_gguf_text(wf_gguf_find(files.items[0], "general.type")), "adapter"))
        return wf_fail(WEFT_ERROR_ARGUMENT, "it holds an adapter alone; attach it to its model");
    for (int i = 0; i < files.count; i++) {
        double count = fmax(wf_gguf_number(wf_gguf_find(files.items[i], "split.count"), 1), 1);
        double place = wf_gguf_number(wf_gguf_find(files.items[i], "split.no"), 0);
        if (count != files.count || place != i)
            return wf_fail(WEFT_ERROR_FORMAT, "file %d of %d says that it is part %g of %g", i + 1,
                           files.count, place + 1, count);
    }
    return WEFT_OK;
}

static weft_status locate(const void *user, const weft_lm_config *config,
                          const weft_variable *parameter, wf_arena *arena, wf_row_list *found) {
    const source *from = user;
    wf_gguf_part parts[WF_MOST_GGUF_PARTS];
    int count = wf_gguf_parts_of(from->architecture, config, parameter, arena, parts);
    for (int i = 0; i < count && !arena->failed; i++) {
        wf_gguf_part *part = &parts[i];
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): count is at most that of parts */
        const weft_stored_tensor *tensor = wf_gguf_find_tensor(from->files, part->name);
        if (!tensor)
            return wf_fail(WEFT_ERROR_FORMAT, "it has no tensor \"%s\"", part->name);
        WF_TRY(wf_rows_take(&part->rows, tensor, part->shape));
        (void)WF_PUSH(arena, found, part->rows);
    }
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

static bool is_of_rope(const char *name) {
    return strcmp(name, WF_ROPE_FACTORS) == 0 || strcmp(name, WF_ROPE_SHORT_FACTORS) == 0 ||
           strcmp(name, WF_ROPE_LONG_FACTORS) == 0;
}

/* A tensor that is left over is a layer, a bias or a scale that the results would lack. */
static weft_status check_rest(const void *user, const wf_table *used) {
    const source *from = user;
    for (int i = 0; i < from->files.count; i++) {
        const weft_gguf *file = from->files.items[i];
        for (int k = 0; k < file->tensors.count; k++) {
            const char *name = file->tensors.items[k].name;
            if (wf_table_get(used, name, strlen(name)) == WF_NOWHERE && !is_of_rope(name))
                return wf_fail(WEFT_ERROR_FORMAT,
                               "the decoder that it describes has no use for its tensor \"%s\"",
                               name);
        }
    }
    return WEFT_OK;
}

/* The decoder keeps its sampling defaults as one from Transformers does. */
static weft_status add_generation_config(weft_lm *lm, const weft_host *host,
                                         const weft_gguf *file) {
    wf_text json = {0};
    wf_text_printf(&json, "{");
    const wf_sampling_key *key;
    for (int i = 0; (key = wf_sampling_key_at(i)); i++) {
        const wf_gguf_value *value = wf_gguf_find(file, key->key);
        if (!value)
            continue;
        wf_text_printf(&json, "\"%s\": ", key->name);
        wf_text_json_number(&json, wf_gguf_number(value, 0));
        wf_text_printf(&json, ", ");
    }
    /* Transformers refuses to save those without the first. Its own top_k would come with it. */
    if (json.length > 1 && wf_gguf_number(wf_gguf_find(file, "general.sampling.temp"), 1) > 0)
        wf_text_printf(&json, "\"do_sample\": true, %s",
                       wf_gguf_find(file, "general.sampling.top_k") ? "" : "\"top_k\": 0, ");
    wf_text_printf(&json, "\"eos_token_id\": [");
    for (int i = 0; i < lm->config.end_tokens.count; i++)
        wf_text_printf(&json, "%s%" PRId32, i > 0 ? ", " : "", lm->config.end_tokens.ids[i]);
    wf_text_printf(&json, "]}\n");
    weft_status status =
        json.failed ? wf_fail_memory()
                    : weft_lm_origin_add(lm, host, WF_GENERATION_FILE, json.data, json.length);
    wf_text_free(&json);
    return status;
}

static weft_status import(weft_device *device, const weft_host *host, wf_gguf_files files,
                          const weft_lm_import_options *options, weft_lm **lm,
                          weft_tokenizer **tokenizer) {
    source from = {files};
    const weft_gguf *first = files.items[0];
    weft_lm_config config;
    WF_TRY(check_parts(files));
    WF_TRY(wf_architecture_of(first, &from.architecture));
    WF_TRY(wf_gguf_read_config(files, from.architecture, &config));
    WF_TRY(wf_gguf_read_tokenizer(host, first, tokenizer, &config.end_tokens));
    if (*tokenizer && weft_tokenizer_size(*tokenizer) != config.vocabulary)
        return wf_fail(WEFT_ERROR_FORMAT, "it has %" PRId32 " tokens, and %" PRId64 " embeddings",
                       weft_tokenizer_size(*tokenizer), config.vocabulary);
    WF_TRY(wf_lm_import(device, config, &(wf_importer){locate, check_rest, &from}, options, lm));
    return add_generation_config(*lm, host, first);
}

weft_status weft_lm_import_gguf(weft_device *device, const weft_host *host,
                                const weft_gguf *const *files, int file_count,
                                const weft_lm_import_options *options, weft_lm **lm,
                                weft_tokenizer **tokenizer) {
    WF_REQUIRE(lm);
    WF_REQUIRE(tokenizer);
    *lm = NULL;
    *tokenizer = NULL;
    WF_REQUIRE(files);
    for (int i = 0; i < file_count; i++)
        WF_REQUIRE(files[i]);
    if (file_count < 1)
        return wf_fail(WEFT_ERROR_ARGUMENT, "weft_lm_import_gguf: there is no file");
    weft_status status =
        import(device, host, (wf_gguf_files){files, file_count}, options, lm, tokenizer);
    if (status != WEFT_OK) {
        weft_lm_destroy(*lm);
        weft_tokenizer_destroy(*tokenizer);
        *lm = NULL;
        *tokenizer = NULL;
    }
    return status;
}
