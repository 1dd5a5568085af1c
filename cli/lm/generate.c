#include <inttypes.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/size.h"
#include "commands.h"
#include "lm/model.h"
#include "output.h"

enum {
    MOST_BEAMS = 64,
    MOST_STOPS = 32
};

typedef struct request {
    cli_model model;
    weft_generate_options options;
    const char *stops[MOST_STOPS], *inspection_path;
    bool overwrite;
    bool json, started;
} request;

static bool print_json(const weft_lm_token *token) {
    wf_text line = {0};
    wf_text_printf(&line, "{\"id\": %" PRId32 ", \"text\": ", token->id);
    wf_text_json_string(&line, token->text, token->size);
    wf_text_printf(&line, ", \"log_probability\": ");
    wf_text_json_number(&line, token->log_probability);
    wf_text_printf(&line, "}");
    bool printed = !line.failed && puts(line.data) >= 0;
    wf_text_free(&line);
    return printed;
}

/* Nothing is printed before the first token, so a failure to start is one line. */
static bool print_token(const weft_lm_token *token, void *user) {
    request *job = user;
    if (!job->started) {
        cli_model_announce(&job->model);
        fputs(job->json || job->options.schema ? "" : job->options.prompt, stdout);
    }
    job->started = true;
    bool printed =
        job->json ? print_json(token) : fwrite(token->text, 1, token->size, stdout) == token->size;
    return printed && fflush(stdout) == 0;
}

static weft_status produce_tensors(weft_writer writer, void *contents) {
    return weft_safetensors_write(contents, writer);
}

static float *make_room(weft_stored_tensor *tensor, const char *name, weft_shape shape,
                        wf_arena *arena) {
    size_t count = (size_t)weft_shape_count(shape); /* too many elements are too much memory */
    float *values = WF_NEW(arena, float, count);
    *tensor = (weft_stored_tensor){name, "F32", shape, values, count * sizeof *values};
    return values;
}

static weft_status save_inspection(const request *job, weft_tokens *prompt, wf_arena *arena) {
    const weft_lm_config *config = weft_lm_get_config(job->model.lm);
    WF_TRY(weft_lm_encode_prompt(job->model.tokenizer, job->options.prompt, prompt));
    int64_t count = (int64_t)prompt->count;
    if (count > config->context)
        return WEFT_OK; /* generation refuses it next */
    const int32_t *ids = prompt->ids;
    weft_stored_tensor tensors[4] = {
        {"tokens", "I32", WEFT_SHAPE(count), ids, (size_t)count * sizeof *ids}};
    weft_lm_inspection results = {
        make_room(&tensors[1], "logits", WEFT_SHAPE(count, config->vocabulary), arena),
        make_room(&tensors[2], "hidden", WEFT_SHAPE(config->layers + 1, count, config->width),
                  arena),
        make_room(&tensors[3], "attention", WEFT_SHAPE(config->layers, config->heads, count, count),
                  arena)};
    /* Of a run's two files of weights, only one may have been read. */
    WF_TRY(cli_input(wf_path_join(arena, job->model.name, "model.safetensors")));
    WF_TRY(cli_input(wf_path_join(arena, job->model.name, "best.safetensors")));
    if (arena->failed)
        return wf_fail_memory();
    WF_TRY(cli_output_claim(job->inspection_path, job->overwrite));
    WF_TRY(weft_lm_inspect(job->model.lm, ids, (size_t)count, &results));
    return cli_output(job->inspection_path, produce_tensors,
                      &(weft_safetensors_contents){tensors, WF_COUNT(tensors)});
}

static weft_status generate(request *job) {
    WF_TRY(cli_model_open(&job->model));
    job->options.precision = job->model.precision;
    job->options.cache_type = job->model.cache_type;
    job->options.schema = job->model.schema;
    wf_arena arena = {0};
    weft_tokens prompt = {0};
    weft_status status = job->inspection_path ? save_inspection(job, &prompt, &arena) : WEFT_OK;
    weft_tokens_free(&prompt);
    wf_arena_free(&arena);
    if (status == WEFT_OK)
        status = weft_lm_generate(job->model.lm, job->model.tokenizer, &job->options);
    if (job->started && !job->json)
        putchar('\n');
    return status;
}

static int run(const cli_command *command, int argc, char **argv) {
    request job = {.options = cli_sampling_defaults()};
    weft_generate_options *options = &job.options;
    options->prompt = "";
    const cli_flag flags[] = {
        {"prompt", "TEXT", "the text to go on from", 'p', .text = &options->prompt},
        CLI_SAMPLING_FLAGS(&job.model, options),
        {"beams", "N", "search N texts side by side for the likeliest", .integer = &options->beams,
         .least = 1, .most = MOST_BEAMS},
        {"stop", "TEXT", "end before this text; give it again for others", .text = job.stops,
         .count = &options->stop_count, .most = MOST_STOPS},
        {"ignore-end", NULL, "go on after the model's end token", .on = &options->ignore_end},
        {"slide", "N", "tokens to drop when the context is full (an eighth of it)",
         .integer = &options->slide, .least = 1, .most = INT32_MAX},
        {"no-cache", NULL, "read the whole text again for each token", .on = &options->no_cache},
        {"json", NULL, "print one JSON object a token, with its probability", .on = &job.json},
        {"inspect", "FILE", "save the prompt's logits, hidden states and attention maps",
         .text = &job.inspection_path},
        {"overwrite", NULL, "replace that file", .on = &job.overwrite},
        CLI_MODEL_FLAGS(&job.model),
        {0}};
    int parsed = cli_model_parse(&job.model, command, flags, argc, argv);
    if (parsed != CLI_GO_ON)
        return parsed;
    if (job.inspection_path && options->prompt[0] == '\0')
        return cli_wrong_call(command, "--inspect needs a --prompt");
    cli_settle_sampling(&job.model, options);
    options->stops = job.stops;
    options->on_token = print_token;
    options->user = &job;
    return cli_model_finish(&job.model, generate(&job));
}

const cli_command cli_generate = {
    .name = "generate",
    .operands = "MODEL",
    .summary = "Write text with a model from a folder, a GGUF file or Hugging Face",
    .example = "weft generate openai-community/gpt2 --prompt \"A loom is\" --temperature 0.8",
    .run = run,
};
