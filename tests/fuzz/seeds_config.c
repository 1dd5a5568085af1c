/* Each kind of settings, as Weft writes it. */
#include "config_parts.h"
#include "fuzz.h"
#include "io/checkpoints/notes.h"
#include "io/os/file.h"
#include "lm/config/settings.h"
#include "lm/hf/families.h"

enum {
    FIRST_FAMILY = 3 /* the number of its seeds */
};

static void keep(const char *kind, size_t number, wf_text *json) {
    wf_text name = {0};
    wf_text_printf(&name, "%s-%zu.json", kind, number);
    write_file(name.data, json->data, json->length);
    wf_text_free(&name);
    wf_text_free(json);
}

static void write_decoder(size_t number, const weft_lm_config *config) {
    wf_text json = {0};
    REQUIRE(weft_lm_config_write(config, wf_text_writer(&json)) == WEFT_OK);
    keep("run", number, &json);
    weft_lm *lm;
    REQUIRE(weft_lm_create(NULL, config, NULL, &lm) == WEFT_OK);
    REQUIRE(weft_lm_export_config(lm, wf_text_writer(&json)) == WEFT_OK);
    keep("transformers", number, &json);
    REQUIRE(weft_lm_adapter_add(lm, &(weft_lm_adapter){"a", 1, .targets = "out"}) == WEFT_OK);
    REQUIRE(weft_lm_adapter_export_config(lm, "a", "base", wf_text_writer(&json)) == WEFT_OK);
    keep("peft", number, &json);
    weft_lm_destroy(lm);
}

static void write_decoders(void) {
    weft_lm_config config = minute_decoder;
    write_decoder(0, &config);
    config.positions = WEFT_LM_ROPE;
    config.norm = WEFT_LM_RMS_NORM;
    config.activation = WEFT_LM_SWIGLU;
    config.key_value_heads = 1;
    config.window = 3;
    config.end_tokens = (weft_lm_end_tokens){{1, 2}, 2};
    write_decoder(1, &config);
    config.window = 0;
    config.qk_norm = config.untied_head = true;
    config.head_width = config.mlp_width = config.rope_context = 6;
    config.rope_factor = config.rope_high_turns = 4;
    config.rope_low_turns = 1;
    write_decoder(2, &config);
}

/* A family passes over the keys here that are not its own. */
static void write_families(void) {
    const wf_family *family;
    for (int i = 0; (family = wf_family_at(i)); i++) {
        wf_text json = {0};
        weft_lm_config config;
        wf_text_printf(
            &json,
            "{\"model_type\": \"%s\", \"vocab_size\": 8, \"hidden_size\": 32, \"head_dim\": 4, \"intermediate_size\": 4, \"num_hidden_layers\": 1, \"n_layer\": 1, \"moe_intermediate_size\": 4, \"rope_scaling\": {\"type\": \"yarn\", \"factor\": 2, \"short_factor\": [1, 1], \"long_factor\": [2, 3]}}",
            family->type);
        REQUIRE(weft_lm_import_config(weft_native_host(), json.data, json.length, &config) ==
                WEFT_OK);
        wf_text_free(&json);
        write_decoder(FIRST_FAMILY + (size_t)i, &config);
    }
}

static void write_record(const wf_record *record, size_t number, const void *values) {
    wf_text json = {0};
    wf_record_write(record, values, &json);
    keep(record->format, number, &json);
}

void make_seeds(void) {
    write_decoders();
    write_families();
    weft_lm_recipe recipe;
    REQUIRE(weft_lm_tuning_recipe(&minute_decoder, false, &recipe) == WEFT_OK);
    write_record(&wf_recipe_record, 0, &recipe);
    recipe.accumulate = recipe.ranks = 2;
    recipe.recompute = true;
    recipe.dropout = recipe.layer_drop = recipe.label_smoothing = 0.5;
    recipe.precision = WEFT_PRECISION_MIXED;
    recipe.adapter = (weft_lm_adapter){"a", 2, 1, 0.5, "query,up"};
    recipe.only[0] = '0';
    write_record(&wf_recipe_record, 1, &recipe);
    write_record(&wf_progress_record, 0, &(weft_lm_progress){.step = 1, .best_loss = 0.5});
    weft_run_options options = {
        .corpus = {WEFT_DATA_CSV, "text", ';'}, .base_model = "base", .sample_prompt = "a"};
    wf_text json = {0};
    REQUIRE(wf_run_notes_write(&options, &(weft_corpus_info){0}, &json) == WEFT_OK);
    keep("notes", 0, &json);
    wf_text_printf(&json, "{\"model_type\": \"roberta\", \"max_seq_length\": 8}");
    keep("encoder", 0, &json);
}
