/* Adapters from and to Hugging Face's PEFT. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/size.h"
#include "lm/hf/reader.h"
#include "lm/hf/tensor_names.h"
#include "lm/model/adapter.h"

#define PREFIX "base_model.model."
#define PEFT_DEFAULT_ALPHA 8

/* The tensor of one factor, 'A' or 'B', of a target in `weight`. */
static wf_source source_of(const weft_lm *lm, const wf_lora_target *target,
                           const weft_variable *weight, char factor, wf_arena *arena) {
    wf_sources sources = wf_sources_of(&lm->config, weight, arena);
    if (arena->failed)
        return (wf_source){"", ""};
    const wf_source *part = &sources.items[wf_lora_part(&lm->config, target)];
    const char *names[] = {part->name, part->short_name};
    for (size_t i = 0; i < WF_COUNT(names) && !arena->failed; i++)
        names[i] = wf_format(arena, PREFIX "%.*s.lora_%c.weight",
                             (int)(strrchr(names[i], '.') - names[i]), names[i], factor);
    return (wf_source){names[0], names[1]};
}

/* ---- Import ---- */

static bool is_in(const weft_safetensors *file, wf_source source) {
    return weft_safetensors_find(file, source.name) ||
           weft_safetensors_find(file, source.short_name);
}

static weft_status refuse_variants(const wf_json *json) {
    /* With any of these the factors would mean something else, or would not be all there is. */
    static const char *const keys[] = {
        "use_dora",        "rank_pattern",      "alpha_pattern",           "lora_bias",
        "modules_to_save", "layer_replication", "trainable_token_indices", "target_parameters",
        "use_qalora",      "arrow_config",      "alora_invocation_tokens"};
    if (!wf_json_equals(wf_json_member(json, "peft_type"), "LORA"))
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "its \"peft_type\" is not LORA");
    for (size_t i = 0; i < WF_COUNT(keys); i++)
        if (wf_is_truthy(wf_json_member(json, keys[i])))
            return wf_fail(WEFT_ERROR_UNSUPPORTED, "Weft's adapters cannot follow \"%s\"", keys[i]);
    /* The other ways to start also change the decoder's own weights. */
    const wf_json *start = wf_json_member(json, "init_lora_weights");
    if (wf_json_is(start, WEFT_JSON_STRING) && !wf_json_equals(start, "gaussian") &&
        !wf_json_equals(start, "eva") && !wf_json_equals(start, "orthogonal"))
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "Weft's adapters cannot follow \"init_lora_weights\": \"%s\"",
                       start->string);
    return WEFT_OK;
}

static weft_status read_settings(const wf_json *json, weft_lm_adapter *settings) {
    WF_TRY(refuse_variants(json));
    if (!wf_json_count(wf_json_member(json, "r"), &settings->rank))
        return wf_fail(WEFT_ERROR_FORMAT, "\"r\" is missing, or is not a whole number");
    const wf_json *alpha = wf_json_member(json, "lora_alpha");
    const wf_json *dropout = wf_json_member(json, "lora_dropout");
    settings->alpha = alpha ? alpha->number : PEFT_DEFAULT_ALPHA;
    settings->dropout = dropout ? dropout->number : 0;
    if (!(settings->alpha > 0))
        return wf_fail(WEFT_ERROR_FORMAT, "\"lora_alpha\" is not a number above 0");
    if (wf_is_truthy(wf_json_member(json, "use_rslora")))
        settings->alpha *= sqrt((double)settings->rank);
    return WEFT_OK;
}

/* The tensors tell the targets, which "target_modules" may give as a regular expression. */
static weft_status find_targets(const weft_lm *lm, const weft_safetensors *file, wf_arena *arena,
                                weft_lm_adapter *settings) {
    int known = 0;
    const wf_lora_target *target;
    for (int i = 0; (target = wf_lora_target_at(&lm->config, i)); i++) {
        int before = known;
        for (int block = 0; block < lm->config.layers; block++) {
            const weft_variable *weight = wf_lora_weight(lm, target, block);
            if (weight && is_in(file, source_of(lm, target, weight, 'A', arena)))
                known += 2;
        }
        if (known > before)
            wf_add_lora_target(settings, target);
    }
    return arena->failed ? wf_fail_memory()
                         : wf_check_factor_count(weft_safetensors_list(file)->tensor_count, known);
}

typedef struct factor_file {
    const weft_lm *lm;
    const weft_safetensors *file;
    wf_arena *arena;
} factor_file;

/* In a block that the file leaves out, B stays zero. */
static weft_status import_factors(wf_adapter *adapter, void *user) {
    const factor_file *from = user;
    for (int i = 0; i < adapter->sites.count; i++) {
        const wf_lora_site *site = &adapter->sites.items[i];
        wf_source a = source_of(from->lm, site->target, site->weight, 'A', from->arena);
        wf_source b = source_of(from->lm, site->target, site->weight, 'B', from->arena);
        if (from->arena->failed)
            return wf_fail_memory();
        if (!is_in(from->file, a))
            continue;
        WF_TRY(wf_adapter_set_factor(adapter, site->a, a, from->file));
        WF_TRY(wf_adapter_set_factor(adapter, site->b, b, from->file));
    }
    return WEFT_OK;
}

static weft_status import(weft_lm *lm, const char *name, const wf_json *json,
                          const weft_safetensors *file, wf_arena *arena) {
    weft_lm_adapter settings = {0};
    WF_TRY(read_settings(json, &settings));
    WF_TRY(find_targets(lm, file, arena, &settings));
    return wf_adapter_import(lm, name, settings, import_factors, &(factor_file){lm, file, arena});
}

weft_status weft_lm_adapter_import(weft_lm *lm, const char *name, const weft_host *host,
                                   const char *json, size_t size, const weft_safetensors *weights) {
    WF_REQUIRE(lm);
    WF_REQUIRE(json);
    WF_REQUIRE(weights);
    wf_arena arena = {0};
    const wf_json *root;
    weft_status status = wf_json_parse(host, json, size, &arena, &root);
    if (status == WEFT_OK)
        status = import(lm, name, root, weights, &arena);
    if (status == WEFT_OK)
        wf_origin_read_training(&lm->origin, weights);
    wf_arena_free(&arena);
    return status;
}

/* ---- Export ---- */

static bool is_first_of_target(const wf_adapter *adapter, int index) {
    int first = 0;
    while (adapter->sites.items[first].target != adapter->sites.items[index].target)
        first++;
    return first == index;
}

/* PEFT matches the ends of its modules' names, so "layers.N." is left off. */
static void write_modules(const weft_lm *lm, const wf_adapter *adapter, wf_text *text) {
    wf_arena arena = {0};
    for (int i = 0; i < adapter->sites.count; i++) {
        const wf_lora_site *site = &adapter->sites.items[i];
        if (!is_first_of_target(adapter, i))
            continue;
        wf_sources sources = wf_sources_of(&lm->config, site->weight, &arena);
        if (arena.failed)
            break;
        const wf_source *part = &sources.items[wf_lora_part(&lm->config, site->target)];
        const char *block = strchr(part->short_name, '.') + 1;
        const char *module = strchr(block, '.') + 1;
        wf_text_printf(text, "%s\"%.*s\"", i > 0 ? ", " : "", (int)(strrchr(module, '.') - module),
                       module);
    }
    text->failed |= arena.failed;
    wf_arena_free(&arena);
}

weft_status weft_lm_adapter_export_config(const weft_lm *lm, const char *name,
                                          const char *base_model, weft_writer writer) {
    WF_REQUIRE(writer.write);
    wf_adapter *adapter;
    WF_TRY(wf_adapter_find(lm, name, &adapter));
    wf_text text = {0};
    wf_text_printf(&text, "{\n  \"peft_type\": \"LORA\",\n  \"task_type\": \"CAUSAL_LM\",\n"
                          "  \"base_model_name_or_path\": ");
    if (base_model)
        wf_text_json_string(&text, base_model, strlen(base_model));
    else
        wf_text_printf(&text, "null");
    wf_text_printf(&text, ",\n  \"r\": %" PRId64 ",\n  \"lora_alpha\": ", adapter->settings.rank);
    wf_text_json_number(&text, adapter->settings.alpha);
    wf_text_printf(&text, ",\n  \"lora_dropout\": ");
    wf_text_json_number(&text, adapter->settings.dropout);
    wf_text_printf(&text, ",\n  \"target_modules\": [");
    write_modules(lm, adapter, &text);
    wf_text_printf(&text,
                   "],\n  \"fan_in_fan_out\": %s,\n  \"bias\": \"none\",\n"
                   "  \"inference_mode\": true\n}\n",
                   wf_is_gpt2(&lm->config) ? "true" : "false");
    return wf_json_deliver(&text, writer);
}

static weft_status export_factors(const weft_lm *lm, const wf_adapter *adapter, weft_writer writer,
                                  wf_arena *arena) {
    int count = 2 * adapter->sites.count;
    weft_stored_tensor *tensors = WF_NEW(arena, weft_stored_tensor, count);
    for (int i = 0; i < count; i++) {
        const wf_lora_site *site = &adapter->sites.items[i / 2];
        const weft_variable *factor = i % 2 ? site->b : site->a;
        wf_source source = source_of(lm, site->target, site->weight, i % 2 ? 'B' : 'A', arena);
        size_t size = (size_t)weft_shape_count(factor->shape) * sizeof(float);
        void *values = WF_NEW(arena, char, size);
        if (arena->failed)
            return wf_fail_memory();
        WF_TRY(weft_model_read(adapter->model, factor->name, values, size));
        tensors[i] = (weft_stored_tensor){source.name, "F32", factor->shape, values, size};
    }
    weft_metadata notes[1 + WF_TRAINING_NOTES] = {{"format", "pt"}};
    int note_count = 1 + wf_origin_write_training(&lm->origin, notes + 1);
    return weft_safetensors_write(&(weft_safetensors_contents){tensors, count, notes, note_count},
                                  writer);
}

weft_status weft_lm_adapter_export_weights(weft_lm *lm, const char *name, weft_writer writer) {
    wf_adapter *adapter;
    WF_TRY(wf_adapter_find(lm, name, &adapter));
    wf_arena arena = {0};
    weft_status status = export_factors(lm, adapter, writer, &arena);
    wf_arena_free(&arena);
    return status;
}
