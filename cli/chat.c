/* Each line of standard input is a message, and each reply is printed as it is written. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "commands.h"
#include "model.h"

typedef struct chat {
    cli_model model;
    weft_generate_options options;
    const char *system;
    weft_tokens history, prompt;
    wf_text reply;
} chat;

static bool print_token(const weft_lm_token *token, void *user) {
    chat *self = user;
    wf_text_append(&self->reply, token->text, token->size);
    return fwrite(token->text, 1, token->size, stdout) == token->size && fflush(stdout) == 0;
}

static weft_status remember(chat *self, weft_chat_role role, const char *text, size_t size) {
    return weft_tokenizer_encode_message(self->model.tokenizer,
                                         &(weft_chat_message){role, text, size}, &self->history);
}

static weft_status reply(chat *self, const char *message, size_t size) {
    WF_TRY(remember(self, WEFT_CHAT_USER, message, size));
    self->prompt.count = 0;
    self->reply.length = 0;
    for (size_t i = 0; i < self->history.count; i++)
        WF_TRY(weft_tokens_append(&self->prompt, self->history.ids[i]));
    int32_t end;
    WF_TRY(weft_tokenizer_open_reply(self->model.tokenizer, &self->prompt, &end));
    weft_generate_options options = self->options;
    options.prompt_ids = self->prompt.ids;
    options.prompt_id_count = self->prompt.count;
    options.end_token = &end;
    self->options.seed++;
    WF_TRY(weft_lm_generate(self->model.lm, self->model.tokenizer, &options));
    putchar('\n');
    fflush(stdout);
    if (self->reply.failed)
        return wf_fail_memory();
    return remember(self, WEFT_CHAT_ASSISTANT, wf_text_string(&self->reply), self->reply.length);
}

static weft_status converse(chat *self) {
    WF_TRY(cli_model_open(&self->model));
    /* A tokenizer with no roles is refused before anything is typed. */
    WF_TRY(weft_tokenizer_open_reply(self->model.tokenizer, &self->prompt, &(int32_t){0}));
    WF_TRY(weft_lm_encode_prompt(self->model.tokenizer, "", &self->history));
    if (self->system)
        WF_TRY(remember(self, WEFT_CHAT_SYSTEM, self->system, strlen(self->system)));
    cli_model_announce(&self->model);
    char *line = NULL;
    size_t room = 0;
    weft_status status = WEFT_OK;
    bool typed = isatty(STDIN_FILENO);
    while (status == WEFT_OK && !ferror(stdout)) {
        fputs(typed ? "> " : "", stderr);
        if (getline(&line, &room, stdin) < 0) {
            fputs(typed ? "\n" : "", stderr);
            break;
        }
        size_t size = strcspn(line, "\r\n");
        if (size > 0)
            status = reply(self, line, size);
    }
    free(line);
    return status;
}

static int run(const cli_command *command, int argc, char **argv) {
    chat self = {.options = cli_sampling_defaults()};
    const cli_flag flags[] = {
        {"system", "TEXT", "a first message of the system", .text = &self.system},
        CLI_SAMPLING_FLAGS(&self.model, &self.options),
        CLI_MODEL_FLAGS(&self.model),
        {0}};
    int parsed = cli_model_parse(&self.model, command, flags, argc, argv);
    if (parsed != CLI_GO_ON)
        return parsed;
    cli_settle_sampling(&self.model, &self.options);
    self.options.on_token = print_token;
    self.options.user = &self;
    weft_status status = converse(&self);
    weft_tokens_free(&self.history);
    weft_tokens_free(&self.prompt);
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
