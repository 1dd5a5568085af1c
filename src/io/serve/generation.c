/* What chats and plain completions have in common, and the little that the second kind adds. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "base/random.h"
#include "base/size.h"
#include "io/serve/endpoints.h"

enum {
    MOST_CHOICES = 128,
    MOST_STOPS = 16,
    MOST_STOP_BYTES = 256,
    COMPLETION_TOKENS = 16, /* OpenAI's default for plain completions */
    NOT_GIVEN = -1
};

/* To the library a zero means the model's default, and in a request it means zero. */
static weft_status take_sampling(wf_request *request, weft_generate_options *options) {
    double temperature = NOT_GIVEN, top_p = NOT_GIVEN, min_p = NOT_GIVEN;
    int64_t top_k = INT64_MIN;
    WF_TRY(wf_take_number(request, "temperature", 0, 2, &temperature));
    WF_TRY(wf_take_number(request, "top_p", 0, 1, &top_p));
    WF_TRY(wf_take_number(request, "min_p", 0, 1, &min_p));
    WF_TRY(wf_take_integer(request, "top_k", -1, INT32_MAX, &top_k));
    options->temperature = fmax(temperature, 0);
    options->top_p = fmax(top_p, 0);
    options->min_p = min_p == 0 ? DBL_MIN : fmax(min_p, 0);
    options->top_k = top_k == INT64_MIN ? 0 : top_k > 0 ? top_k : INT32_MAX;
    if (temperature == 0 || top_p == 0)
        options->top_k = 1;
    WF_TRY(wf_take_number(request, "presence_penalty", -2, 2, &options->presence_penalty));
    WF_TRY(wf_take_number(request, "frequency_penalty", -2, 2, &options->frequency_penalty));
    return wf_take_number(request, "repetition_penalty", 0.01, 100, &options->repetition_penalty);
}

static weft_status take_stops(wf_request *request, wf_job *job) {
    const json_t *given = wf_take(request, "stop");
    const size_t count = json_is_array(given) ? json_array_size(given) : given != NULL;
    const char **stops = WF_NEW(&job->arena, const char *, MOST_STOPS);
    if (!stops)
        return wf_fail_memory();
    for (size_t i = 0; i < count; i++) {
        const json_t *stop = json_is_array(given) ? json_array_get(given, i) : given;
        if (i == MOST_STOPS || !wf_text_of(stop) || json_string_length(stop) == 0 ||
            json_string_length(stop) > MOST_STOP_BYTES)
            return wf_refuse_field(request, "stop", "must be at most %d strings of 1 to %d bytes",
                                   MOST_STOPS, MOST_STOP_BYTES);
        stops[i] = wf_text_of(stop);
    }
    job->options.stops = stops;
    job->options.stop_count = (int)count;
    return WEFT_OK;
}

weft_status wf_open_generation(wf_request *request) {
    WF_TRY(wf_job_open(request));
    wf_job *job = request->job;
    WF_TRY(wf_take_model(request, false, &job->model));
    WF_TRY(take_sampling(request, &job->options));
    WF_TRY(take_stops(request, job));
    int64_t seed = (int64_t)(wf_hash(WF_HASH_START, job->id, WF_ID_LENGTH) >> 1);
    WF_TRY(wf_take_integer(request, "seed", INT64_MIN, INT64_MAX, &seed));
    job->options.seed = (uint64_t)seed;
    WF_TRY(wf_take_flag(request, "ignore_eos", &job->options.ignore_end));
    WF_TRY(wf_take_flag(request, "stream", &job->streams));
    job->streams_usage =
        json_is_true(json_object_get(wf_take(request, "stream_options"), "include_usage"));
    return wf_take_integer(request, "max_tokens", 1, request->server->options.tokens,
                           &job->options.tokens);
}

weft_status wf_add_prompts(wf_request *request, size_t count) {
    wf_job *job = request->job;
    int64_t each = 1;
    WF_TRY(wf_take_integer(request, "n", 1, MOST_CHOICES, &each));
    if (count * (size_t)each > MOST_CHOICES)
        return wf_refuse_field(request, "n", "times the number of prompts must be at most %d",
                               MOST_CHOICES);
    job->prompts = WF_NEW(&job->arena, weft_tokens, count);
    job->choices = WF_NEW(&job->arena, wf_job_choice, count * (size_t)each);
    if (job->arena.failed)
        return wf_fail_memory();
    job->prompt_count = (int)count;
    job->choice_count = job->prompt_count * (int)each;
    for (int i = 0; i < job->choice_count; i++)
        job->choices[i] = (wf_job_choice){job, &job->prompts[i / each]};
    return WEFT_OK;
}

weft_status wf_generate(wf_request *request) {
    const wf_job *job = request->job;
    const int64_t longest = request->server->longest, reply = wf_max(job->options.tokens, 1);
    WF_TRY(wf_refuse_the_rest(request));
    for (int i = 0; i < job->prompt_count; i++)
        if ((int64_t)job->prompts[i].count + reply > longest)
            return wf_refuse(request, WF_HTTP_BAD_REQUEST, "context_length_exceeded",
                             "the prompt's %zu tokens and %" PRId64 " for the reply pass the "
                             "maximum context length of %" PRId64,
                             job->prompts[i].count, reply, longest);
    WF_TRY(wf_job_submit(request));
    return wf_respond_with_replies(request);
}

/* ---- Plain completions ---- */

static weft_status take_ids(wf_request *request, const json_t *ids, weft_tokens *tokens) {
    const int32_t vocabulary = weft_tokenizer_size(request->server->options.tokenizer);
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const double id = json_number_value(json_array_get(ids, i));
        if (!json_is_number(json_array_get(ids, i)) || id < 0 || id >= vocabulary ||
            id != floor(id))
            return wf_refuse_field(request, "prompt", "has an id that is not from 0 to %" PRId32,
                                   vocabulary - 1);
        WF_TRY(weft_tokens_append(tokens, (int32_t)id));
    }
    return WEFT_OK;
}

static weft_status take_prompt(wf_request *request, const json_t *prompt, weft_tokens *tokens) {
    const char *text = wf_text_of(prompt);
    if (text)
        return weft_lm_encode_prompt(request->server->options.tokenizer, *text ? text : "\n",
                                     tokens);
    return take_ids(request, prompt, tokens);
}

static weft_status take_prompts(wf_request *request) {
    const json_t *given = wf_take(request, "prompt");
    const bool are_several =
        json_array_size(given) > 0 && !json_is_number(json_array_get(given, 0));
    const size_t count = are_several ? json_array_size(given) : 1;
    WF_TRY(wf_add_prompts(request, count));
    for (size_t i = 0; i < count; i++) {
        weft_tokens *tokens = &request->job->prompts[i];
        WF_TRY(take_prompt(request, are_several ? json_array_get(given, i) : given, tokens));
        if (tokens->count == 0)
            return wf_refuse_field(request, "prompt",
                                   "must be a text, a list of ids, or a list of either");
    }
    return WEFT_OK;
}

weft_status wf_serve_completion(wf_request *request) {
    WF_TRY(wf_open_generation(request));
    wf_job *job = request->job;
    if (job->options.tokens == 0)
        job->options.tokens = wf_min(COMPLETION_TOKENS, request->server->options.tokens);
    int64_t likeliest = NOT_GIVEN;
    WF_TRY(wf_take_integer(request, "logprobs", 0, WF_MOST_LOGPROBS, &likeliest));
    job->has_logprobs = likeliest != NOT_GIVEN;
    job->options.likeliest = (int)wf_max(likeliest, 0);
    WF_TRY(take_prompts(request));
    return wf_generate(request);
}
