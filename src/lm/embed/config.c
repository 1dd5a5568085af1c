/* An encoder's config, from the files of Transformers and of Sentence Transformers. */
#include "lm/embed/config.h"

#include <inttypes.h>
#include <string.h>

#include "base/size.h"
#include "lm/config/settings.h"
#include "lm/embed/graph.h"
#include "lm/hf/reader.h"

#define POOLING_FOLDER "1_Pooling"
#define USUAL_NORM_EPSILON 1e-12

enum {
    CONFIG,
    MODULES,
    POOLING,
    SENTENCE_CONFIG,
    PROMPTS,
    TOKENIZER_CONFIG,
    FILES
};

static const char *const file_names[FILES] = {"config.json",
                                              "modules.json",
                                              (POOLING_FOLDER "/config.json"),
                                              "sentence_bert_config.json",
                                              "config_sentence_transformers.json",
                                              "tokenizer_config.json"};

/* With the defaults of each type's config class. */
#define BASE_SIZES .layers = 12, .heads = 12, .mlp_width = 3072, .width = 768, .positions = 512
static const struct encoder_type {
    const char *name;
    weft_encoder_config usual;
} types[] = {
    {"bert", {WEFT_ENCODER_BERT, 30522, BASE_SIZES, .token_types = 2}},
    {"roberta", {WEFT_ENCODER_ROBERTA, 50265, BASE_SIZES, .token_types = 2, .first_position = 2}},
    {"xlm-roberta",
     {WEFT_ENCODER_ROBERTA, 30522, BASE_SIZES, .token_types = 2, .first_position = 2}},
    {"mpnet", {WEFT_ENCODER_MPNET, 30527, BASE_SIZES, .first_position = 2}},
};

/* The value of "pooling_mode", and the flag that older files set in its place. */
static const struct {
    const char *mode, *flag;
} poolings[] = {
    [WEFT_POOLING_MEAN] = {"mean", "pooling_mode_mean_tokens"},
    [WEFT_POOLING_CLS] = {"cls", "pooling_mode_cls_token"},
    [WEFT_POOLING_MAX] = {"max", "pooling_mode_max_tokens"},
    [WEFT_POOLING_MEAN_SQRT_LENGTH] = {"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
    [WEFT_POOLING_WEIGHTED_MEAN] = {"weightedmean", "pooling_mode_weightedmean_tokens"},
    [WEFT_POOLING_LAST_TOKEN] = {"lasttoken", "pooling_mode_lasttoken"},
};

#define FIELD(name) #name, offsetof(weft_encoder_config, name)
static const wf_field fields[] = {
    {FIELD(family), WF_FIELD_CHOICE, 0, WEFT_ENCODER_MPNET},
    {FIELD(vocabulary), WF_FIELD_INTEGER, 1, INT32_MAX},
    {FIELD(layers), WF_FIELD_INTEGER, 1, WF_MOST_LAYERS},
    {FIELD(heads), WF_FIELD_INTEGER, 1, WF_MOST_WIDTH},
    {FIELD(mlp_width), WF_FIELD_INTEGER, 1, WF_MOST_WIDTH},
    {FIELD(width), WF_FIELD_INTEGER, 1, WF_MOST_WIDTH},
    {FIELD(positions), WF_FIELD_INTEGER, 1, WF_MOST_WIDTH},
    {FIELD(token_types), WF_FIELD_INTEGER, 0, WF_MOST_WIDTH},
    {FIELD(first_position), WF_FIELD_INTEGER, 0, WF_MOST_WIDTH},
    {FIELD(activation), WF_FIELD_CHOICE, 0, WEFT_LM_GELU_TANH},
    {FIELD(norm_epsilon), WF_FIELD_NUMBER, 0, 1},
    {FIELD(context), WF_FIELD_INTEGER, 2, WF_MOST_WIDTH},
    {FIELD(pooling), WF_FIELD_CHOICE, 0, WEFT_POOLING_LAST_TOKEN},
};

weft_status wf_encoder_check(const weft_encoder_config *config) {
    WF_TRY(
        wf_record_check(&(wf_record){.fields = fields, .field_count = WF_COUNT(fields)}, config));
    if (config->width % config->heads != 0)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the encoder's width is no multiple of its %" PRId64 " heads",
                       config->heads);
    if (config->first_position + config->context > config->positions)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the encoder has no positions for a context of %" PRId64, config->context);
    return WEFT_OK;
}

const char *weft_encoder_file_name(int index) {
    return index >= 0 && index < FILES ? file_names[index] : NULL;
}

/* ---- Transformers ---- */

static void read_size(wf_reader *reader, const char *key, int64_t *size) {
    *size = wf_whole(reader, wf_setting(reader->json, key), *size);
}

static void refuse_others(wf_reader *reader) {
    static const char *const keys[] = {"is_decoder", "add_cross_attention", "quantization_config"};
    for (size_t i = 0; i < WF_COUNT(keys); i++)
        if (wf_is_truthy(wf_setting(reader->json, keys[i])))
            wf_refuse_key(reader, keys[i]);
    const wf_json *positions = wf_setting(reader->json, "position_embedding_type");
    if (positions && !wf_json_equals(positions, "absolute"))
        wf_refuse_key(reader, positions->key);
    const wf_json *buckets = wf_setting(reader->json, "relative_attention_num_buckets");
    if (buckets && buckets->number != WF_DISTANCE_BUCKETS)
        wf_refuse_key(reader, buckets->key);
}

static weft_status read_model(const wf_json *json, weft_encoder_config *config) {
    const wf_json *name = wf_setting(json, "model_type");
    const struct encoder_type *type = types;
    while (type < types + WF_COUNT(types) && !wf_json_equals(name, type->name))
        type++;
    if (type == types + WF_COUNT(types))
        return wf_fail(
            WEFT_ERROR_UNSUPPORTED,
            "the model_type \"%s\" is none of the encoders bert, roberta, xlm-roberta and mpnet",
            wf_json_is(name, WEFT_JSON_STRING) ? name->string : "");
    *config = type->usual;
    wf_reader reader = {json};
    refuse_others(&reader);
    read_size(&reader, "vocab_size", &config->vocabulary);
    read_size(&reader, "num_hidden_layers", &config->layers);
    read_size(&reader, "num_attention_heads", &config->heads);
    read_size(&reader, "intermediate_size", &config->mlp_width);
    read_size(&reader, "hidden_size", &config->width);
    read_size(&reader, "max_position_embeddings", &config->positions);
    if (config->family != WEFT_ENCODER_MPNET)
        read_size(&reader, "type_vocab_size", &config->token_types);
    if (config->family == WEFT_ENCODER_ROBERTA)
        config->first_position = wf_whole(&reader, wf_setting(json, "pad_token_id"), 1) + 1;
    config->norm_epsilon =
        wf_positive(&reader, wf_setting(json, "layer_norm_eps"), USUAL_NORM_EPSILON);
    wf_read_activation(&reader, "hidden_act", &config->activation);
    return reader.status;
}

/* ---- Sentence Transformers ---- */

static weft_status read_pooling(const wf_json *json, weft_encoder_config *config) {
    if (!json)
        return wf_fail(WEFT_ERROR_FORMAT, "%s is missing", file_names[POOLING]);
    const wf_json *mode = wf_setting(json, "pooling_mode");
    if (mode && mode->kind == WEFT_JSON_ARRAY && mode->size == 1)
        mode = mode->items;
    int found = 0;
    for (size_t i = 0; i < WF_COUNT(poolings); i++) {
        if (mode ? wf_json_equals(mode, poolings[i].mode)
                 : wf_is_truthy(wf_setting(json, poolings[i].flag))) {
            config->pooling = (weft_pooling)i;
            found++;
        }
    }
    if (found > 1 || (mode && found == 0))
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "%s names several poolings, or an unknown one",
                       file_names[POOLING]);
    return WEFT_OK;
}

/* The classes have moved between packages, so only their own names count. */
static weft_status read_modules(const wf_json *modules, const wf_json *pooling,
                                weft_encoder_config *config) {
    static const struct {
        const char *type, *path;
    } expected[] = {{".Transformer", ""}, {".Pooling", POOLING_FOLDER}, {".Normalize"}};
    if (!wf_json_is(modules, WEFT_JSON_ARRAY) || modules->size < 2)
        return wf_fail(WEFT_ERROR_FORMAT, "modules.json is not a list with a pooling");
    for (size_t i = 0; i < modules->size; i++) {
        const wf_json *type = wf_json_member(&modules->items[i], "type");
        const wf_json *path = wf_json_member(&modules->items[i], "path");
        const char *name = wf_json_is(type, WEFT_JSON_STRING) ? type->string : "";
        const char *own = strrchr(name, '.');
        if (i >= WF_COUNT(expected) || !own || strcmp(own, expected[i].type) != 0 ||
            (expected[i].path && !wf_json_equals(path, expected[i].path)))
            return wf_fail(WEFT_ERROR_UNSUPPORTED,
                           "Weft cannot follow module %zu of modules.json, \"%s\"", i, name);
    }
    config->normalize = modules->size == WF_COUNT(expected);
    return read_pooling(pooling, config);
}

/* A tokenizer with no limit states a huge one. */
static weft_status read_input_rules(const wf_json *const *files, weft_encoder_config *config) {
    wf_reader reader = {0};
    const wf_json *longest = wf_setting(files[SENTENCE_CONFIG], "max_seq_length");
    if (!longest)
        longest = wf_setting(files[TOKENIZER_CONFIG], "model_max_length");
    config->context = config->positions - config->first_position;
    if (longest && longest->number < (double)config->context)
        config->context = wf_whole(&reader, longest, config->context);
    config->lowercase = wf_is_truthy(wf_setting(files[SENTENCE_CONFIG], "do_lower_case"));
    const wf_json *prompt = wf_setting(files[PROMPTS], "default_prompt_name");
    if (wf_json_is(prompt, WEFT_JSON_STRING) &&
        wf_is_truthy(wf_setting(wf_setting(files[PROMPTS], "prompts"), prompt->string)))
        wf_refuse_key(&reader, prompt->key);
    if (wf_setting(files[PROMPTS], "truncate_dim"))
        wf_refuse_key(&reader, "truncate_dim");
    if (wf_json_equals(wf_setting(files[TOKENIZER_CONFIG], "truncation_side"), "left"))
        wf_refuse_key(&reader, "truncation_side");
    return reader.status;
}

static weft_status read_files(const weft_host *host, const weft_encoder_file *files, int count,
                              wf_arena *arena, weft_encoder_config *config) {
    const wf_json *parsed[FILES] = {0};
    for (const weft_encoder_file *file = files; file < files + count; file++) {
        int kind = 0;
        while (kind < FILES && (!file->name || strcmp(file->name, file_names[kind]) != 0))
            kind++;
        if (kind == FILES || !file->json)
            return wf_fail(WEFT_ERROR_ARGUMENT, "an encoder's file has no text or an unknown name");
        weft_status status = (kind == MODULES ? wf_json_parse_value : wf_json_parse)(
            host, file->json, file->size, arena, &parsed[kind]);
        if (status != WEFT_OK)
            return wf_fail(status, "%s: %s", file->name, weft_last_error());
    }
    if (!parsed[CONFIG])
        return wf_fail(WEFT_ERROR_ARGUMENT, "an encoder needs its config.json");
    WF_TRY(read_model(parsed[CONFIG], config));
    if (parsed[MODULES])
        WF_TRY(read_modules(parsed[MODULES], parsed[POOLING], config));
    WF_TRY(read_input_rules(parsed, config));
    return wf_encoder_check(config);
}

weft_status weft_encoder_import_config(const weft_host *host, const weft_encoder_file *files,
                                       int count, weft_encoder_config *config) {
    WF_REQUIRE(files);
    WF_REQUIRE(config);
    wf_arena arena = {0};
    weft_status status = read_files(host, files, count, &arena, config);
    wf_arena_free(&arena);
    return status;
}
