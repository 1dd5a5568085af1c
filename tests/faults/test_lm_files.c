/* Memory and the disk run out under tokenizers, corpora, downloads and the cache of tunings. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/size.h"
#include "faults/lm_support.h"
#include "io/hub/repository.h"
#include "io/os/file.h"

#define TEXT "a warp, a weft and a café<|end|>"

enum {
    VOCABULARY = 270,
    REQUEST_BYTES = 4096
};

/* ---- Tokenizers ---- */

static weft_status use(const weft_tokenizer *tokenizer, weft_tokens *tokens) {
    const weft_chat_message message = {WEFT_CHAT_USER, TEXT, strlen(TEXT)};
    WF_TRY(weft_tokenizer_encode_markup(tokenizer, TEXT, strlen(TEXT), tokens));
    WF_TRY(weft_tokenizer_encode_conversation(tokenizer, &message, 1, tokens));
    WF_TRY(weft_tokenizer_open_reply(tokenizer, tokens, &(int32_t){0}));
    weft_detokenizer *detokenizer;
    WF_TRY(weft_detokenizer_create(tokenizer, &detokenizer));
    for (size_t i = 0, size; i < tokens->count; i++) {
        const char *text = weft_detokenizer_next(detokenizer, tokens->ids[i], &size);
        note_result(text, size);
    }
    note_result(tokens->ids, tokens->count * sizeof *tokens->ids);
    weft_detokenizer_destroy(detokenizer);
    return weft_tokenizer_write(tokenizer, into_result);
}

static weft_status learn(weft_tokenizer_learner *learner, wf_text *json) {
    static const char *const specials[] = {"<|user|>", "<|assistant|>", "<|system|>", "<|end|>"};
    for (size_t i = 0; i < WF_COUNT(specials); i++) {
        WF_TRY(weft_tokenizer_learner_reserve(learner, specials[i]));
        WF_TRY(weft_tokenizer_learner_add(learner, TEXT, strlen(TEXT)));
    }
    weft_tokenizer *tokenizer;
    WF_TRY(weft_tokenizer_learner_finish(learner, &tokenizer));
    weft_status status = weft_tokenizer_write(tokenizer, wf_text_writer(json));
    weft_tokenizer_destroy(tokenizer);
    return status;
}

static weft_status learn_save_read_and_use(void *options) {
    weft_tokenizer_learner *learner;
    WF_TRY(weft_tokenizer_learner_create(options, &learner));
    wf_text json = {0};
    weft_tokenizer *tokenizer = NULL;
    weft_tokens tokens = {0};
    weft_status status = learn(learner, &json);
    if (status == WEFT_OK)
        status = weft_tokenizer_read(weft_native_host(), json.data, json.length, &tokenizer);
    if (status == WEFT_OK)
        status = use(tokenizer, &tokens);
    weft_tokens_free(&tokens);
    weft_tokenizer_destroy(tokenizer);
    wf_text_free(&json);
    weft_tokenizer_learner_destroy(learner);
    return status;
}

static weft_status use_template(weft_tokenizer *tokenizer, weft_tokens *tokens,
                                weft_tokens *bounds) {
    static const char config[] =
        "{\"eos_token\": \"</s>\", \"chat_template\": \"{% macro f(m) %}{{ m | tojson | upper }}"
        "{% endmacro %}{% for m in messages | sort(attribute='role') %}{{ f(m) ~ {'a': 'b' 'c'} }}"
        "{{ m.content.split() | join('é') + eos_token }}{% endfor %}\"}";
    const weft_host *host = weft_native_host();
    const weft_chat_message messages[] = {{WEFT_CHAT_USER, "a é", 4},
                                          {WEFT_CHAT_ASSISTANT, "a", 1}};
    const weft_chat chat = {messages, 2,
                            "{\"messages\": [{\"role\": \"user\", \"content\": \"\"}]}"};
    WF_TRY(weft_tokenizer_configure(tokenizer, host, config, strlen(config)));
    WF_TRY(weft_chat_encode_prompt(tokenizer, host, &chat, 1, tokens, &(size_t){0}));
    WF_TRY(weft_chat_encode_example(tokenizer, host, &chat, tokens, bounds));
    note_result(tokens->ids, tokens->count * sizeof *tokens->ids);
    note_result(bounds->ids, bounds->count * sizeof *bounds->ids);
    return weft_tokenizer_write_config(tokenizer, false, into_result);
}

static weft_status read_and_converse(void *user) {
    static const char json[] =
        "{\"added_tokens\": [{\"id\": 3, \"content\": \"</s>\", \"special\": true}],"
        "\"normalizer\": {\"type\": \"BertNormalizer\", \"lowercase\": true},"
        "\"pre_tokenizer\": {\"type\": \"Metaspace\", \"replacement\": \"_\"},"
        "\"decoder\": {\"type\": \"Metaspace\", \"replacement\": \"_\"},"
        "\"model\": {\"unk_id\": 0, \"vocab\": [[\"?\", 0], [\"_a\", -1], [\"e\", -2]]}}";
    (void)user;
    weft_tokenizer *tokenizer;
    WF_TRY(weft_tokenizer_read(weft_native_host(), json, strlen(json), &tokenizer));
    weft_tokens tokens = {0}, bounds = {0};
    weft_status status = use_template(tokenizer, &tokens, &bounds);
    weft_tokens_free(&tokens);
    weft_tokens_free(&bounds);
    weft_tokenizer_destroy(tokenizer);
    return status;
}

static void templates(void **state) {
    sweep_allocations("a chat template", read_and_converse, *state,
                      (sweep_options){.by_stack = true});
}

static void tokenizers(void **state) {
    (void)state;
    weft_tokenizer_options bpe = {WEFT_TOKENIZER_BPE, VOCABULARY, weft_native_host()};
    sweep_allocations("characters", learn_save_read_and_use, NULL, (sweep_options){true});
    sweep_allocations("BPE", learn_save_read_and_use, &bpe, (sweep_options){true});
}

/* ---- Corpora ---- */

static weft_status open_corpus(const weft_corpus_options *options) {
    const char *const paths[] = {"data", "chats.jsonl"};
    weft_corpus *corpus;
    WF_TRY(weft_corpus_open(paths, WF_COUNT(paths), options, &corpus));
    const weft_lm_data *data = &weft_corpus_describe(corpus)->data;
    note_result(data->tokens, data->count * sizeof *data->tokens);
    weft_corpus_close(corpus);
    return WEFT_OK;
}

static weft_status fill_and_use_the_cache(void *user) {
    (void)user;
    const weft_tokenizer_options bpe = {WEFT_TOKENIZER_BPE, VOCABULARY};
    const weft_corpus_options options = {.learn = &bpe, .cache = OUT};
    WF_TRY(open_corpus(&options));
    return open_corpus(&options);
}

static void corpora(void **state) {
    (void)state;
    assert_ok(wf_folder_create("data/more"));
    put_file("data/a.txt", "a warp\r\na weft");
    put_file("data/b.csv", "A title\ntext\nid;text\n1;\"a \"\"loom\"\"\"\n");
    put_file("data/more/c.json", "{\"data\": [{\"text\": \"a knot\"}]}");
    put_file("data/d.csv", "instruction,input,output\nAdd.,\"1, 2\",3\n");
    put_file("data/e.jsonl", "{\"prompt\": \"Hi\", \"completion\": 3, \"tools\": \"[]\"}");
    static const char gzipped[] =
        "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xb3\x29\xb0\x4b\x54"
        "\x28\x4a\x4d\x4d\x01\x00\x73\xc0\x16\xa5\x09\x00\x00\x00"; /* <p>a reed */
    assert_ok(wf_file_produce("data/f.html.gz", wf_produce_bytes,
                              &(weft_bytes){gzipped, sizeof gzipped - 1}));
    sweep_writing("a corpus and its cache", fill_and_use_the_cache, NULL);
}

/* ---- Downloads ---- */

/* Answers each request with the same file, until the socket is shut. */
static void *serve(void *listener) {
    static const char answer[] = "HTTP/1.0 200 OK\r\n"
                                 "X-Repo-Commit: 0123456789abcdef0123456789abcdef01234567\r\n"
                                 "Content-Length: 4\r\n\r\nweft";
    for (int client; (client = accept(*(int *)listener, NULL, NULL)) >= 0; close(client)) {
        char request[REQUEST_BYTES];
        if (recv(client, request, sizeof request, 0) > 0)
            send(client, answer, strlen(answer), MSG_NOSIGNAL);
    }
    return NULL;
}

static weft_status download(void *user) {
    (void)user;
    const wf_hub_file file = {"file",
                              "e627e2237f44543d8b79e2772a7cc79f6c8d0ea2854eef84f69fbef586339c91"};
    wf_arena arena = {0};
    wf_hub_repository repository = {&arena};
    weft_status status = wf_hub_open(&repository, "owner/model");
    if (status == WEFT_OK)
        status = wf_hub_fetch(&repository, &file, &(const char *){NULL});
    if (status == WEFT_OK)
        status = wf_hub_remember(&repository);
    wf_arena_free(&arena);
    return status;
}

static void downloads(void **state) {
    (void)state;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, 1) != 0 || getsockname(listener, (struct sockaddr *)&address, &size) != 0)
        fail_with("cannot start the server");
    char endpoint[sizeof "http://127.0.0.1:65535"];
    snprintf(endpoint, sizeof endpoint, "http://127.0.0.1:%hu", ntohs(address.sin_port));
    setenv("HF_ENDPOINT", endpoint, true);
    setenv("no_proxy", "127.0.0.1", true);
    setenv("HF_HUB_OFFLINE", "0", true);
    setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", true);
    pthread_t server;
    assert_int_equal(pthread_create(&server, NULL, serve, &listener), 0);
    sweep_writing("a download", download, NULL);
    shutdown(listener, SHUT_RDWR);
    pthread_join(server, NULL);
    close(listener);
}

/* ---- Tunings ---- */

static weft_status store_and_load_tunings(void *device) {
    WF_TRY(weft_tunings_store(device));
    return weft_tunings_load(device);
}

static void tunings(void **state) {
    sweep_writing("the cache of tunings", store_and_load_tunings, *state);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(tokenizers), cmocka_unit_test(templates),
                                       cmocka_unit_test(corpora), cmocka_unit_test(downloads),
                                       cmocka_unit_test(tunings)};
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
