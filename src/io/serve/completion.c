/* Replies as OpenAI's completions and their chunks. Each choice has a transcript, to which pieces
 * are added. A stream sends and empties it whenever there is news, and otherwise it is sent once.
 */
#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "io/serve/endpoints.h"

#define LEAST_LOG_PROBABILITY (-9999.0) /* stands for the logarithm of 0, which JSON lacks */

struct wf_transcript {
    wf_text content;
    json_t *calls, *logprobs;
    const char *finish_reason;
    bool has_news, has_been_sent;
    json_int_t call_count, characters; /* since the start */
};

/* ---- Log-probabilities ---- */

static json_t *spell(const wf_job *job, int32_t id) {
    size_t size;
    const char *bytes = weft_tokenizer_spell(job->server->options.tokenizer, id, &size);
    return wf_json_bytes(bytes, size);
}

static json_t *describe_probability(double logarithm) {
    return json_real(fmax(logarithm, LEAST_LOG_PROBABILITY));
}

static json_t *describe_token(const wf_job *job, int32_t id, double log_probability) {
    size_t size;
    const char *spelled = weft_tokenizer_spell(job->server->options.tokenizer, id, &size);
    json_t *bytes = json_array();
    for (size_t i = 0; i < size; i++)
        json_array_append_new(bytes, json_integer((unsigned char)spelled[i]));
    return json_pack("{so so so}", "token", spell(job, id), "logprob",
                     describe_probability(log_probability), "bytes", bytes);
}

/* These two give 0 on success, as jansson does. */
static int add_chat_logprobs(const wf_job *job, const wf_piece *piece, wf_transcript *transcript) {
    if (!transcript->logprobs)
        transcript->logprobs = json_pack("{s[] sn}", "content", "refusal");
    json_t *entry = describe_token(job, piece->id, piece->log_probability), *top = json_array();
    int failed = 0;
    for (const weft_lm_candidate *each = piece->likeliest;
         each < piece->likeliest + piece->likeliest_count; each++)
        failed |= json_array_append_new(top, describe_token(job, each->id, each->log_probability));
    failed |= json_object_set_new(entry, "top_logprobs", top);
    return failed | json_array_append_new(json_object_get(transcript->logprobs, "content"), entry);
}

static int add_plain_logprobs(const wf_job *job, const wf_piece *piece, wf_transcript *transcript) {
    static const char *const columns[] = {"tokens", "token_logprobs", "top_logprobs",
                                          "text_offset"};
    if (!transcript->logprobs)
        transcript->logprobs =
            json_pack("{s[] s[] s[] s[]}", columns[0], columns[1], columns[2], columns[3]);
    json_t *top = json_object();
    int failed = 0;
    for (int i = 0; i <= piece->likeliest_count; i++) { /* the drawn token is always among them */
        const bool is_drawn = i == piece->likeliest_count;
        json_t *key = spell(job, is_drawn ? piece->id : piece->likeliest[i].id);
        failed |= json_object_setn_new(
            top, json_string_value(key), json_string_length(key),
            describe_probability(is_drawn ? piece->log_probability
                                          : piece->likeliest[i].log_probability));
        json_decref(key);
    }
    json_t *row[] = {spell(job, piece->id), describe_probability(piece->log_probability), top,
                     json_integer(transcript->characters)};
    for (size_t i = 0; i < WF_COUNT(columns); i++)
        failed |= json_array_append_new(json_object_get(transcript->logprobs, columns[i]), row[i]);
    return failed;
}

/* ---- Transcripts ---- */

static weft_status add_piece(const wf_job *job, const wf_piece *piece) {
    wf_transcript *transcript = &job->transcripts[piece->choice];
    const wf_delta *delta = &piece->delta;
    int failed = 0;
    if (job->has_logprobs && piece->id != WEFT_NO_TOKEN)
        failed = (job->is_chat ? add_chat_logprobs : add_plain_logprobs)(job, piece, transcript);
    wf_text_append(&transcript->content, wf_text_string(&delta->content), delta->content.length);
    for (size_t i = 0; i < delta->content.length; i++)
        transcript->characters += (delta->content.data[i] & 0xC0) != 0x80;
    if (delta->calls && !transcript->calls)
        transcript->calls = json_array();
    for (size_t i = 0; i < json_array_size(delta->calls); i++) {
        json_t *call = json_array_get(delta->calls, i);
        if (job->streams)
            failed |= json_object_set_new(call, "index", json_integer(transcript->call_count++));
        failed |= json_array_append(transcript->calls, call);
    }
    transcript->finish_reason = delta->finish_reason;
    transcript->has_news = transcript->content.length > 0 || transcript->calls ||
                           transcript->logprobs || transcript->finish_reason;
    return failed || transcript->content.failed ? wf_fail_memory() : WEFT_OK;
}

static void empty_transcript(wf_transcript *transcript) {
    wf_text_free(&transcript->content);
    json_decref(transcript->calls);
    json_decref(transcript->logprobs);
    transcript->calls = transcript->logprobs = NULL;
    transcript->has_news = false;
}

void wf_transcripts_free(wf_job *job) {
    for (int i = 0; job->transcripts && i < job->choice_count; i++)
        empty_transcript(&job->transcripts[i]);
    free(job->transcripts);
}

/* In a stream the role comes first, with an empty content, and after that only what is new. */
static json_t *describe_message(const wf_transcript *transcript) {
    const wf_text *text = &transcript->content;
    if (transcript->has_been_sent && text->length == 0)
        return json_pack("{sO*}", "tool_calls", transcript->calls);
    const bool only_calls = text->length == 0 && transcript->calls;
    return json_pack("{ss* so sO*}", "role", transcript->has_been_sent ? NULL : "assistant",
                     "content",
                     only_calls ? json_null() : json_stringn(wf_text_string(text), text->length),
                     "tool_calls", transcript->calls);
}

static json_t *describe_choice(const wf_job *job, int index) {
    const wf_transcript *transcript = &job->transcripts[index];
    const wf_text *text = &transcript->content;
    json_t *said = job->is_chat ? describe_message(transcript)
                                : json_stringn(wf_text_string(text), text->length);
    const char *key = !job->is_chat ? "text" : job->streams ? "delta" : "message";
    return json_pack("{si so sO? ss?}", "index", index, key, said, "logprobs", transcript->logprobs,
                     "finish_reason", transcript->finish_reason);
}

/* ---- Responses ---- */

static json_t *describe_completion(const wf_job *job, json_t *choices, bool with_usage) {
    const wf_usage *used = &job->usage;
    json_t *usage =
        !with_usage ? json_null()
                    : json_pack("{sI sI sI s{sI}}", "prompt_tokens", (json_int_t)used->prompt,
                                "completion_tokens", (json_int_t)used->completion, "total_tokens",
                                (json_int_t)used->prompt + used->completion,
                                "prompt_tokens_details", "cached_tokens", (json_int_t)used->cached);
    const char *kind = !job->is_chat  ? "text_completion"
                       : job->streams ? "chat.completion.chunk"
                                      : "chat.completion";
    return json_pack("{ss+ ss sI ss so so}", "id", job->is_chat ? "chatcmpl-" : "cmpl-", job->id,
                     "object", kind, "created", (json_int_t)job->created, "model", job->model->name,
                     "choices", choices, "usage", usage);
}

static void write_event(wf_text *text, json_t *data) {
    wf_text_printf(text, "data: ");
    wf_write_json(text, data);
    wf_text_printf(text, "\n\n");
}

static void write_chunk(const wf_job *job, int choice, wf_text *events) {
    write_event(events,
                describe_completion(job, json_pack("[o]", describe_choice(job, choice)), false));
    empty_transcript(&job->transcripts[choice]);
    job->transcripts[choice].has_been_sent = true;
}

/* Waits for more of the replies. Given `events`, it writes each piece there as a chunk. */
static weft_status take_news(wf_request *request, wf_text *events, bool *done) {
    const wf_job *job = request->job;
    wf_piece *pieces;
    weft_status status = wf_job_wait(request, &pieces, done);
    for (const wf_piece *piece = pieces; piece && status == WEFT_OK; piece = piece->next) {
        const wf_transcript *transcript = &job->transcripts[piece->choice];
        if (events && job->is_chat && !transcript->has_been_sent)
            write_chunk(job, piece->choice, events); /* the role comes alone, as clients expect */
        status = add_piece(job, piece);
        if (events && transcript->has_news)
            write_chunk(job, piece->choice, events);
    }
    wf_pieces_free(pieces);
    return status;
}

static bool produce_events(wf_exchange *exchange, wf_text *events) {
    wf_request *request = exchange->state;
    bool done;
    weft_status status = take_news(request, events, &done);
    if (status != WEFT_OK) {
        write_event(events, wf_describe_failure(request, status));
        return false;
    }
    if (done && request->job->streams_usage)
        write_event(events, describe_completion(request->job, json_array(), true));
    if (done)
        wf_text_printf(events, "data: [DONE]\n\n");
    else if (events->length == 0) /* a comment, so that nobody takes the connection for dead */
        wf_text_printf(events, ":\n\n");
    return !done;
}

weft_status wf_respond_with_replies(wf_request *request) {
    wf_job *job = request->job;
    job->transcripts = calloc((size_t)job->choice_count, sizeof *job->transcripts);
    if (!job->transcripts)
        return wf_fail_memory();
    if (job->streams) {
        wf_http_stream(request->exchange, "text/event-stream", produce_events);
        return WEFT_OK;
    }
    WF_TRY(take_news(request, NULL, &(bool){false}));
    json_t *choices = json_array();
    int failed = 0;
    for (int i = 0; i < job->choice_count; i++)
        failed |= json_array_append_new(choices, describe_choice(job, i));
    if (!failed)
        return wf_respond_json(request, WF_HTTP_OK, describe_completion(job, choices, true));
    json_decref(choices);
    return wf_fail_memory();
}
