/* Each line of standard input is a message, and each reply is printed as it is written. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/size.h"
#include "base/text.h"
#include "base/utf8.h"
#include "commands.h"
#include "io/os/terminal.h"
#include "lm/model.h"
#include "weft/context.h"

typedef struct chat {
    cli_model model;
    weft_generate_options options;
    weft_lm_context *context;
    weft_lm_sequence *sequence;
    const char *system, *variables;
    wf_arena arena;
    WF_LIST(weft_chat_message) history;
    size_t dropped; /* of those messages, in the latest prompt */
    weft_lm_reply next;
    wf_text reply;
    size_t lines, left_out;
} chat;

static bool print_token(const weft_lm_token *token, void *user) {
    chat *self = user;
    wf_text_append(&self->reply, token->text, token->size);
    return fwrite(token->text, 1, token->size, stdout) == token->size && fflush(stdout) == 0;
}

static weft_status remember(chat *self, weft_chat_role role, const char *text, size_t size) {
    weft_chat_message message = {role, wf_arena_copy(&self->arena, text, size), size};
    return message.text && WF_PUSH(&self->arena, &self->history, message) ? WEFT_OK
                                                                          : wf_fail_memory();
}

static weft_status encode_prompt(chat *self) {
    const weft_chat whole = {self->history.items, (size_t)self->history.count, self->variables};
    WF_TRY(weft_lm_prepare_reply(self->model.lm, self->model.tokenizer, &whole, &self->next,
                                 &self->options));
    size_t dropped = self->next.dropped;
    if (dropped > self->dropped)
        fprintf(stderr,
                "The chat is too long for the context of %" PRId64
                " tokens, so the model no longer sees its %zu oldest messages%s.\n",
                weft_lm_get_config(self->model.lm)->context, dropped,
                self->system ? " after the system's" : "");
    self->dropped = dropped;
    return WEFT_OK;
}

/* The context finds in its cache whatever the prompt has in common with the text so far. */
static weft_status reply(chat *self) {
    self->reply.length = 0;
    weft_generate_options options = self->options;
    options.schema = self->model.schema;
    self->options.seed++;
    weft_lm_sequence_truncate(self->sequence, 0);
    WF_TRY(weft_lm_sequence_start(self->sequence, &options));
    WF_TRY(weft_lm_sequence_finish(self->sequence));
    putchar('\n');
    fflush(stdout);
    if (self->reply.failed)
        return wf_fail_memory();
    return remember(self, WEFT_CHAT_ASSISTANT, wf_text_string(&self->reply), self->reply.length);
}

/* A line that gives no prompt is reported, and the conversation stays as it was. */
static weft_status answer(chat *self, const char *line, size_t size) {
    size_t bom = self->lines++ == 0 ? wf_utf8_bom_size(line, size) : 0;
    while (size > bom && (line[size - 1] == '\n' || line[size - 1] == '\r'))
        size--;
    if (size == bom)
        return WEFT_OK;
    WF_TRY(remember(self, WEFT_CHAT_USER, line + bom, size - bom));
    weft_status status = memchr(line, '\0', size)
                             ? wf_fail(WEFT_ERROR_FORMAT, "it is binary or not UTF-8")
                             : encode_prompt(self);
    if (status == WEFT_OK)
        return reply(self);
    if (status == WEFT_ERROR_MEMORY)
        return status;
    fprintf(stderr, "weft: line %zu is left out: %s\n", self->lines, weft_last_error());
    self->history.count--;
    self->left_out++;
    return WEFT_OK;
}

/* What the template cannot render is refused before anything is typed. */
static weft_status begin(chat *self) {
    if (self->system)
        WF_TRY(remember(self, WEFT_CHAT_SYSTEM, self->system, strlen(self->system)));
    WF_TRY(remember(self, WEFT_CHAT_USER, "", 0));
    const weft_chat first = {self->history.items, (size_t)self->history.count--, self->variables};
    return weft_chat_encode_prompt(self->model.tokenizer, weft_native_host(), &first, 0,
                                   &self->next.prompt, NULL);
}

static weft_status converse(chat *self) {
    WF_TRY(cli_model_open(&self->model));
    WF_TRY(begin(self));
    const weft_lm_context_options options = {.precision = self->model.precision,
                                             .cache_type = self->model.cache_type};
    WF_TRY(weft_lm_context_create(self->model.lm, self->model.tokenizer, &options, &self->context));
    WF_TRY(weft_lm_sequence_create(self->context, NULL, &self->sequence));
    cli_model_announce(&self->model);
    wf_text line = {0};
    weft_status status = WEFT_OK;
    bool typed = wf_is_terminal(WF_STANDARD_INPUT);
    while (status == WEFT_OK && !ferror(stdout)) {
        fputs(typed ? "> " : "", stderr);
        if (!wf_read_line(&line)) {
            status = line.failed ? wf_fail_memory() : WEFT_OK;
            fputs(typed ? "\n" : "", stderr);
            break;
        }
        status = answer(self, line.data, line.length);
    }
    wf_text_free(&line);
    if (status == WEFT_OK && self->left_out > 0 && !typed)
        return wf_fail(WEFT_ERROR_FORMAT, "%zu of %zu lines got no reply", self->left_out,
                       self->lines);
    return status;
}

static weft_status require_object(const weft_json_value *value, void *visited) {
    bool is_root = !*(bool *)visited;
    *(bool *)visited = true;
    return is_root && value->kind != WEFT_JSON_OBJECT
               ? wf_fail(WEFT_ERROR_FORMAT, "this is another kind of value")
               : WEFT_OK;
}

static weft_status check_variables(const char *json) {
    const weft_host *host = weft_native_host();
    return host->parse_json(json, strlen(json), require_object, &(bool){false}, host->user);
}

static int run(const cli_command *command, int argc, char **argv) {
    chat self = {.options = cli_sampling_defaults()};
    const cli_flag flags[] = {
        {"system", "TEXT", "a first message of the system", .text = &self.system},
        {"variables", "JSON", "for the chat template, such as {\"enable_thinking\": false}",
         .text = &self.variables},
        CLI_SAMPLING_FLAGS(&self.model, &self.options),
        CLI_MODEL_FLAGS(&self.model),
        {0}};
    int parsed = cli_model_parse(&self.model, command, flags, argc, argv);
    if (parsed != CLI_GO_ON)
        return parsed;
    if (self.variables && check_variables(self.variables) != WEFT_OK)
        return cli_wrong_call(command, "--variables takes a JSON object: %s", weft_last_error());
    if (self.system && !wf_utf8_is_valid(self.system, strlen(self.system)))
        return cli_wrong_call(command, "--system takes a text in UTF-8");
    cli_settle_sampling(&self.model, &self.options);
    self.options.on_token = print_token;
    self.options.user = &self;
    weft_status status = converse(&self);
    weft_lm_context_destroy(self.context);
    wf_arena_free(&self.arena);
    weft_tokens_free(&self.next.prompt);
    wf_text_free(&self.reply);
    return cli_model_finish(&self.model, status);
}

const cli_command cli_chat = {
    .name = "chat",
    .operands = "MODEL",
    .summary = "Talk with a chat model, a line at a time",
    .example = "weft chat HuggingFaceTB/SmolLM2-135M-Instruct --temperature 0.3",
    .run = run,
};
