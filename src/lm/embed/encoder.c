/* An encoder's weights, and its runs. Texts go in batches of like length, the longest first. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/size.h"
#include "lm/embed/config.h"
#include "lm/embed/graph.h"
#include "lm/model/sources.h"
#include "runtime/storage.h"

enum {
    TOKENS_A_BATCH = 4096,
    POSITION_GRANULE = 16
};

struct weft_encoder {
    weft_encoder_config config;
    weft_model *model;
    weft_program *program; /* for the latest size of batch */
    int64_t rows, positions;
};

static weft_graph *trace(const weft_encoder *self, int64_t rows, int64_t positions) {
    weft_graph *graph = weft_graph_create(self->model);
    weft_tensor tokens = weft_input(graph, "tokens", WEFT_I32, WEFT_SHAPE(rows, positions));
    weft_tensor lengths = weft_input(graph, "lengths", WEFT_I32, WEFT_SHAPE(rows, 1));
    weft_output(wf_encoder_trace(&self->config, tokens, lengths), "embeddings");
    return graph;
}

/* ---- Weights ---- */

/* A model with a head keeps the encoder under its family's name. */
static wf_source source_of(const weft_encoder *self, const char *name, wf_arena *arena) {
    static const char *const prefixes[] = {"bert", "roberta", "mpnet"};
    return (wf_source){name, wf_format(arena, "%s.%s", prefixes[self->config.family], name)};
}

/* The first BERT files call a norm's weight gamma, and its bias beta. */
static weft_status import_parameter(weft_encoder *self, const weft_variable *parameter,
                                    wf_weight_files from, wf_arena *arena) {
    wf_source source = source_of(self, parameter->name, arena);
    if (!wf_find_source(from, &source) && strstr(parameter->name, "LayerNorm.")) {
        const char *kind = strrchr(parameter->name, '.');
        const char *name =
            wf_format(arena, "%.*s.%s", (int)(kind - parameter->name), parameter->name,
                      strcmp(kind, ".weight") == 0 ? "gamma" : "beta");
        wf_source old = source_of(self, name, arena);
        source = wf_find_source(from, &old) ? old : source;
    }
    return arena->failed ? wf_fail_memory()
                         : wf_set_from_source(self->model, parameter, source, from);
}

static weft_status import(weft_encoder *self, weft_device *device, wf_weight_files from) {
    WF_TRY(weft_model_create(device, NULL, &self->model));
    weft_graph *graph = trace(self, 1, 1); /* which declares the parameters */
    weft_status status = weft_graph_status(graph);
    weft_graph_destroy(graph);
    WF_TRY(status);
    WF_TRY(wf_variables_check_budget(self->model));
    wf_arena arena = {0};
    for (int i = 0; status == WEFT_OK && i < weft_model_variable_count(self->model); i++)
        status = import_parameter(self, weft_model_variable(self->model, i), from, &arena);
    wf_arena_free(&arena);
    return status;
}

weft_status weft_encoder_import(weft_device *device, const weft_encoder_config *config,
                                const weft_safetensors *const *weights, int file_count,
                                weft_encoder **encoder) {
    WF_REQUIRE(encoder);
    *encoder = NULL;
    WF_REQUIRE(config);
    WF_REQUIRE(weights);
    WF_TRY(wf_encoder_check(config));
    weft_encoder *made = calloc(1, sizeof *made);
    if (!made)
        return wf_fail_memory();
    made->config = *config;
    weft_status status = import(made, device, (wf_weight_files){weights, file_count});
    if (status == WEFT_OK)
        *encoder = made;
    else
        weft_encoder_destroy(made);
    return status;
}

void weft_encoder_destroy(weft_encoder *encoder) {
    if (!encoder)
        return;
    weft_program_destroy(encoder->program);
    weft_model_destroy(encoder->model);
    free(encoder);
}

const weft_encoder_config *weft_encoder_get_config(const weft_encoder *encoder) {
    return &encoder->config;
}

/* ---- Embedding ---- */

typedef struct text {
    size_t index, first; /* among the caller's texts, and in the job's tokens */
    int32_t length;
} text;

typedef struct job {
    weft_encoder *encoder;
    const weft_tokenizer *tokenizer;
    weft_embed_options options;
    weft_tokens tokens;
    text *texts;
    float *embeddings;
} job;

static weft_status check_tokenizer(job *self) {
    const weft_encoder_config *config = &self->encoder->config;
    if (weft_tokenizer_size(self->tokenizer) > config->vocabulary)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the tokenizer has more tokens than the encoder's %" PRId64,
                       config->vocabulary);
    if (!config->lowercase)
        return WEFT_OK;
    WF_TRY(weft_tokenizer_encode(self->tokenizer, "A", 1, &self->tokens));
    WF_TRY(weft_tokenizer_encode(self->tokenizer, "a", 1, &self->tokens));
    if (self->tokens.count != 2 || self->tokens.ids[0] != self->tokens.ids[1])
        return wf_fail(
            WEFT_ERROR_UNSUPPORTED,
            "Weft follows \"do_lower_case\" only with a tokenizer that ignores letter case");
    return WEFT_OK;
}

/* A text that is cut keeps its final token. */
static weft_status encode(job *self, const char *string, size_t index) {
    weft_tokens *tokens = &self->tokens;
    size_t first = tokens->count, context = (size_t)self->encoder->config.context;
    if (!string)
        return wf_fail(WEFT_ERROR_ARGUMENT, "it is NULL");
    WF_TRY(weft_tokenizer_encode_sequence(self->tokenizer, string, strlen(string), tokens));
    if (tokens->count == first)
        return wf_fail(WEFT_ERROR_ARGUMENT, "it has no tokens");
    if (tokens->count - first > context) {
        if (weft_tokenizer_final_token(self->tokenizer) != WEFT_NO_TOKEN)
            tokens->ids[first + context - 1] = tokens->ids[tokens->count - 1];
        tokens->count = first + context;
        if (self->options.on_truncated)
            self->options.on_truncated(index, self->options.user);
    }
    self->texts[index] = (text){index, first, (int32_t)(tokens->count - first)};
    return WEFT_OK;
}

static int longest_first(const void *a, const void *b) {
    const text *left = a, *right = b;
    if (left->length != right->length)
        return right->length - left->length;
    return (left->index > right->index) - (left->index < right->index);
}

static weft_status prepare(weft_encoder *self, int64_t rows, int64_t positions) {
    if (self->program && self->rows == rows && self->positions == positions)
        return WEFT_OK;
    weft_program_destroy(self->program);
    self->rows = rows;
    self->positions = positions;
    weft_graph *graph = trace(self, rows, positions);
    weft_status status = weft_program_create(graph, NULL, &self->program);
    weft_graph_destroy(graph);
    return status;
}

static weft_status run_batch(job *self, const text *texts, wf_arena *arena) {
    weft_encoder *encoder = self->encoder;
    size_t rows = (size_t)encoder->rows, positions = (size_t)encoder->positions;
    size_t width = (size_t)encoder->config.width;
    int32_t *tokens = WF_NEW(arena, int32_t, rows *positions);
    int32_t *lengths = WF_NEW(arena, int32_t, rows);
    float *results = WF_NEW(arena, float, rows *width);
    if (!tokens || !lengths || !results)
        return wf_fail_memory();
    for (size_t row = 0; row < rows; row++) {
        lengths[row] = texts[row].length;
        memcpy(tokens + row * positions, self->tokens.ids + texts[row].first,
               (size_t)lengths[row] * sizeof *tokens);
    }
    WF_TRY(weft_program_set(encoder->program, "tokens", tokens, rows * positions * sizeof *tokens));
    WF_TRY(weft_program_set(encoder->program, "lengths", lengths, rows * sizeof *lengths));
    WF_TRY(weft_program_run(encoder->program));
    WF_TRY(
        weft_program_read(encoder->program, "embeddings", results, rows * width * sizeof *results));
    for (size_t row = 0; row < rows; row++)
        memcpy(self->embeddings + texts[row].index * width, results + row * width,
               width * sizeof *results);
    return WEFT_OK;
}

static weft_status run_batches(job *self, int64_t count) {
    for (int64_t done = 0; done < count;) {
        int64_t positions = wf_min(wf_round_up(self->texts[done].length, POSITION_GRANULE),
                                   self->encoder->config.context);
        int64_t most =
            self->options.batch > 0 ? self->options.batch : wf_ceil_div(TOKENS_A_BATCH, positions);
        WF_TRY(prepare(self->encoder, wf_min(most, count - done), positions));
        wf_arena arena = {0};
        weft_status status = run_batch(self, self->texts + done, &arena);
        wf_arena_free(&arena);
        WF_TRY(status);
        done += self->encoder->rows;
        if (self->options.on_progress)
            self->options.on_progress(done, count, self->options.user);
    }
    return WEFT_OK;
}

static weft_status embed(job *self, const char *const *texts, size_t count) {
    WF_TRY(check_tokenizer(self));
    for (size_t i = 0; i < count; i++) {
        weft_status status = encode(self, texts[i], i);
        if (status != WEFT_OK)
            return wf_fail(status, "text %zu of %zu: %s", i + 1, count, weft_last_error());
    }
    qsort(self->texts, count, sizeof *self->texts, longest_first);
    return run_batches(self, (int64_t)count);
}

weft_status weft_encoder_embed(weft_encoder *encoder, const weft_tokenizer *tokenizer,
                               const char *const *texts, size_t text_count,
                               const weft_embed_options *options, float *embeddings,
                               size_t embedding_count) {
    WF_REQUIRE(encoder);
    WF_REQUIRE(tokenizer);
    job self = {encoder, tokenizer, options ? *options : (weft_embed_options){0},
                .embeddings = embeddings};
    size_t width = (size_t)encoder->config.width;
    if (embedding_count % width != 0 || embedding_count / width != text_count)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "%zu texts give %zu floats each, and there is room for %zu", text_count,
                       width, embedding_count);
    if (self.options.batch < 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "batch cannot be negative");
    if (text_count == 0)
        return WEFT_OK;
    WF_REQUIRE(texts);
    WF_REQUIRE(embeddings);
    self.texts = calloc(text_count, sizeof *self.texts);
    weft_status status = self.texts ? embed(&self, texts, text_count) : wf_fail_memory();
    weft_tokens_free(&self.tokens);
    free(self.texts);
    return status;
}
