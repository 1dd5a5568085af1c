/* An input is read as each kind of settings in turn: a run's config.json, recipe, progress and
 * notes, and the configs of Transformers and PEFT. What is accepted is planned, with no device. */
#include <string.h>

#include "base/size.h"
#include "config_parts.h"
#include "fuzz.h"
#include "io/checkpoints/notes.h"
#include "io/os/file.h"
#include "lm/config/settings.h"
#include "lm/hf/families.h"

enum {
    PLANNED_LAYERS = 1, /* more take longer, and reach no other code */
    SEQUENCE = 4,
    TOKENS = 64
};

static void plan(const weft_lm *lm, const weft_lm_recipe *recipe) {
    static const int32_t tokens[TOKENS];
    weft_lm_memory memory;
    if (weft_lm_estimate_memory(lm, recipe, &(weft_lm_data){tokens, TOKENS}, NULL, &memory) ==
        WEFT_OK)
        REQUIRE(memory.weights > 0 && memory.total >= memory.weights);
}

static bool read_family(const char *json, size_t size, weft_lm_config *config) {
    wf_arena arena = {0};
    const wf_json *root;
    *config = (weft_lm_config){0};
    bool read = wf_json_parse(weft_native_host(), json, size, &arena, &root) == WEFT_OK &&
                wf_family_read(root, config) == WEFT_OK;
    wf_arena_free(&arena);
    return read;
}

static void check_export(const weft_lm *lm) {
    wf_text json = {0};
    weft_lm_config again;
    if (weft_lm_export_config(lm, wf_text_writer(&json)) == WEFT_OK)
        REQUIRE(read_family(json.data, json.length, &again) &&
                again.width == weft_lm_get_config(lm)->width);
    wf_text_free(&json);
}

static void try_decoder(weft_lm_config config) {
    config.layers = wf_min(config.layers, PLANNED_LAYERS);
    weft_lm *lm;
    if (weft_lm_create(NULL, &config, NULL, &lm) != WEFT_OK)
        return;
    REQUIRE(weft_lm_parameter_count(lm) > 0);
    check_export(lm);
    weft_lm_recipe recipe;
    REQUIRE(weft_lm_tuning_recipe(&config, false, &recipe) == WEFT_OK);
    recipe.sequence = wf_min(recipe.sequence, SEQUENCE);
    recipe.validation_fraction = 0;
    plan(lm, &recipe);
    weft_lm_destroy(lm);
}

/* What is read is written again, and that must read as the same. */
static bool read_record(const wf_record *record, const char *json, size_t size, void *values,
                        void *again) {
    if (wf_record_read(record, weft_native_host(), json, size, values) != WEFT_OK)
        return false;
    wf_text text = {0};
    wf_record_write(record, values, &text);
    REQUIRE(wf_record_read(record, weft_native_host(), text.data, text.length, again) == WEFT_OK);
    REQUIRE(wf_record_compare(record, values, again) == WEFT_OK);
    wf_text_free(&text);
    return true;
}

static void try_recipe(const weft_lm_recipe *recipe) {
    weft_lm *lm;
    REQUIRE(weft_lm_create(NULL, &minute_decoder, NULL, &lm) == WEFT_OK);
    plan(lm, recipe);
    weft_lm_destroy(lm);
}

/* The factors of one layer, at rank 1. */
static weft_safetensors *open_factors(wf_text *file) {
    static const float values[4];
    const weft_stored_tensor tensors[] = {{"base_model.model.h.0.attn.c_proj.lora_A.weight", "F32",
                                           WEFT_SHAPE(1, 4), values, sizeof values},
                                          {"base_model.model.h.0.attn.c_proj.lora_B.weight", "F32",
                                           WEFT_SHAPE(4, 1), values, sizeof values}};
    weft_safetensors_contents contents = {tensors, WF_COUNT(tensors)};
    REQUIRE(weft_safetensors_write(&contents, wf_text_writer(file)) == WEFT_OK);
    weft_safetensors *factors;
    weft_bytes bytes = {file->data, file->length};
    REQUIRE(weft_safetensors_open(weft_native_host(), bytes, &factors) == WEFT_OK);
    return factors;
}

/* With no device, an import ends where it would set the first values. It must leave nothing. */
static void try_imports(const char *json, size_t size) {
    static wf_text file;
    static const weft_safetensors *factors;
    static weft_lm *lm;
    if (!lm) {
        factors = open_factors(&file);
        REQUIRE(weft_lm_create(NULL, &minute_decoder, NULL, &lm) == WEFT_OK);
    }
    weft_status status = weft_lm_adapter_import(lm, NULL, weft_native_host(), json, size, factors);
    REQUIRE(status != WEFT_OK && status != WEFT_ERROR_MEMORY && !weft_lm_adapter_at(lm, 0));
    weft_lm *imported;
    status = weft_lm_import(NULL, weft_native_host(), json, size, &factors, 1, &imported);
    REQUIRE(status != WEFT_OK && status != WEFT_ERROR_MEMORY && !imported);
}

/* The input stands for every one of an encoder's files but its list of modules. */
static void try_encoder(const char *json, size_t size) {
    const weft_encoder_file files[] = {{"config.json", json, size},
                                       {"sentence_bert_config.json", json, size},
                                       {"config_sentence_transformers.json", json, size},
                                       {"tokenizer_config.json", json, size}};
    weft_encoder_config config;
    if (weft_encoder_import_config(weft_native_host(), files, WF_COUNT(files), &config) == WEFT_OK)
        REQUIRE(config.first_position + config.context <= config.positions);
}

static void try_notes(const char *json, size_t size) {
    write_file("weft-run.json", json, size);
    wf_arena arena = {0};
    weft_run_options options = {.base_model = "models/base"};
    wf_text again = {0};
    if (wf_run_notes_read("weft-run.json", &arena, &options) == WEFT_OK)
        wf_run_notes_write(&options, &(weft_corpus_info){0}, &again);
    wf_text_free(&again);
    wf_arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *json = (const char *)bytes;
    weft_lm_config config;
    if (read_record(&wf_config_record, json, size, &config, &(weft_lm_config){0}) ||
        read_family(json, size, &config))
        try_decoder(config);
    weft_lm_recipe recipe;
    if (read_record(&wf_recipe_record, json, size, &recipe, &(weft_lm_recipe){0}))
        try_recipe(&recipe);
    read_record(&wf_progress_record, json, size, &(weft_lm_progress){0}, &(weft_lm_progress){0});
    try_imports(json, size);
    try_encoder(json, size);
    try_notes(json, size);
    return 0;
}
