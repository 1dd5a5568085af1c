#include "io/serve/metrics.h"

#include <inttypes.h>

static const double bounds[WF_HISTOGRAM_BOUNDS] = {0.01, 0.025, 0.05, 0.1, 0.25, 0.5,
                                                   1,    2.5,   5,    10,  30,   120};

void wf_histogram_add(wf_histogram *histogram, double seconds) {
    int bucket = 0;
    while (bucket < WF_HISTOGRAM_BOUNDS && seconds > bounds[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum += seconds;
}

static void declare(wf_text *text, const char *name, const char *type, const char *help) {
    wf_text_printf(text, "# HELP weft_%s %s\n# TYPE weft_%s %s\n", name, help, name, type);
}

static void write_value(wf_text *text, const char *name, const char *type, int64_t value,
                        const char *help) {
    declare(text, name, type, help);
    wf_text_printf(text, "weft_%s %" PRId64 "\n", name, value);
}

static void write_histogram(wf_text *text, const char *name, const wf_histogram *histogram,
                            const char *help) {
    declare(text, name, "histogram", help);
    int64_t count = 0;
    for (int i = 0; i <= WF_HISTOGRAM_BOUNDS; i++) {
        count += histogram->counts[i];
        wf_text_printf(text, "weft_%s_bucket{le=\"", name);
        if (i < WF_HISTOGRAM_BOUNDS)
            wf_text_json_number(text, bounds[i]);
        wf_text_printf(text, "%s\"} %" PRId64 "\n", i < WF_HISTOGRAM_BOUNDS ? "" : "+Inf", count);
    }
    wf_text_printf(text, "weft_%s_count %" PRId64 "\nweft_%s_sum ", name, count, name);
    wf_text_json_number(text, histogram->sum);
    wf_text_printf(text, "\n");
}

void wf_metrics_write(const wf_metrics *metrics, wf_text *text) {
    declare(text, "responses_total", "counter", "Responses, by their HTTP status.");
    for (int status = 0; status < WF_HTTP_STATUSES; status++)
        if (metrics->responses[status] > 0)
            wf_text_printf(text, "weft_responses_total{code=\"%d\"} %" PRId64 "\n", status,
                           metrics->responses[status]);
    const weft_lm_context_info *context = &metrics->context;
    write_value(text, "requests_abandoned_total", "counter", metrics->abandoned,
                "Requests whose clients left before their replies had ended.");
    write_value(text, "prompt_tokens_read_total", "counter", context->read,
                "Tokens of prompts that the model has read.");
    write_value(text, "prompt_tokens_cached_total", "counter", context->reused,
                "Tokens of prompts that were found in the KV cache.");
    write_value(text, "generated_tokens_total", "counter", context->drawn, "Tokens of replies.");
    write_value(text, "embedded_texts_total", "counter", metrics->embedded,
                "Texts that were embedded.");
    write_value(text, "sequences_running", "gauge", context->sequences, "Replies in the batch.");
    write_value(text, "sequences_waiting", "gauge", metrics->waiting,
                "Replies that wait for a place in the batch.");
    write_value(text, "kv_cache_used_tokens", "gauge", context->used,
                "The part of the KV cache that running replies hold.");
    write_value(text, "kv_cache_capacity_tokens", "gauge", context->capacity,
                "The present size of the KV cache.");
    write_histogram(text, "time_to_first_token_seconds", &metrics->first_token,
                    "From a request's arrival to the first token of each of its replies.");
    write_histogram(text, "request_duration_seconds", &metrics->duration,
                    "From a request's arrival to its last token or embedding.");
}
