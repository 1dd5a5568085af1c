#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "commands.h"
#include "io/os/program.h"
#include "lm/model.h"
#include "weft/serve.h"

enum {
    MOST_LISTED = 64
};

typedef struct service {
    cli_model model;
    weft_server_options options;
    const char *adapters[MOST_LISTED], *hosts[MOST_LISTED], *origins[MOST_LISTED];
    int adapter_count;
    weft_tokenizer *encoder_tokenizer;
} service;

static weft_server *running;

static void stop(int signal_number) {
    (void)signal_number;
    weft_server_stop(running);
}

static weft_status load_encoder(service *self, const char *source) {
    cli_model *model = &self->model;
    weft_status status = weft_encoder_load(model->adapter.device, source, &model->options,
                                           &self->options.encoder, &self->encoder_tokenizer);
    if (model->download.total > 0)
        cli_progress_clear(&model->download);
    self->options.encoder_tokenizer = self->encoder_tokenizer;
    return status;
}

/* Loading an adapter attaches it, so the model's own is attached again after them. */
static weft_status load_adapters(service *self) {
    cli_model *model = &self->model;
    const weft_lm_adapter *own = weft_lm_adapter_attached(model->lm);
    for (int i = 0; i < self->adapter_count; i++) {
        const char *given = self->adapters[i], *source = strchr(given, '=') + 1;
        char name[WEFT_LM_NAME_SIZE];
        snprintf(name, sizeof name, "%.*s", (int)(source - 1 - given), given);
        WF_TRY(weft_lm_adapter_load(model->lm, name, source, &model->options));
    }
    return weft_lm_adapter_attach(model->lm, own ? own->name : NULL);
}

/* The operand is an encoder if it is of no decoder's family. */
static weft_status load(service *self) {
    weft_server_options *options = &self->options;
    WF_TRY(cli_adapter_open(&self->model.adapter));
    self->model.only_infers = true;
    weft_status status = cli_model_load(&self->model);
    if (status == WEFT_ERROR_UNSUPPORTED && !self->model.lm && !options->encoder_name &&
        self->adapter_count == 0) {
        char reason[WF_MESSAGE_SIZE];
        snprintf(reason, sizeof reason, "%s", weft_last_error());
        options->encoder_name = options->name;
        status = load_encoder(self, self->model.name);
        return status == WEFT_OK
                   ? status
                   : wf_fail(status, "%s; as an encoder: %s", reason, weft_last_error());
    }
    WF_TRY(status);
    options->context.precision = self->model.precision;
    options->context.cache_type = self->model.cache_type;
    options->lm = self->model.lm;
    options->tokenizer = self->model.tokenizer;
    WF_TRY(load_adapters(self));
    return options->encoder_name ? load_encoder(self, options->encoder_name) : WEFT_OK;
}

static weft_status serve(service *self) {
    WF_TRY(load(self));
    WF_TRY(weft_server_create(&self->options, &running));
    wf_catch_interrupts(stop, false); /* the first lets the replies end */
    cli_model_announce(&self->model);
    printf("Serving %s at %s\n", self->options.name, weft_server_url(running));
    fflush(stdout);
    weft_status status = weft_server_run(running);
    wf_release_interrupts();
    weft_server_destroy(running);
    return status;
}

static int check_adapters(const cli_command *command, const service *self) {
    for (int i = 0; i < self->adapter_count; i++) {
        const size_t length = strcspn(self->adapters[i], "=");
        if (length == 0 || length >= WEFT_LM_NAME_SIZE || !self->adapters[i][length])
            return cli_wrong_call(command,
                                  "--named-adapter takes NAME=DIR, with at most %d bytes of name",
                                  WEFT_LM_NAME_SIZE - 1);
    }
    return CLI_GO_ON;
}

static int run(const cli_command *command, int argc, char **argv) {
    service self = {0};
    weft_server_options *options = &self.options;
    int64_t port = -1, body_mib = 0;
    const cli_flag flags[] = {
        {"host", "H", "the address to listen on (127.0.0.1)", .text = &options->host},
        {"port", "N", "and the port; 0 takes a free one (8000)", .integer = &port,
         .most = UINT16_MAX},
        {"name", "NAME", "the model's name in requests (MODEL)", .text = &options->name},
        {"named-adapter", "NAME=DIR",
         "also serve a LoRA adapter, as the model NAME; may be repeated", .text = self.adapters,
         .count = &self.adapter_count, .most = MOST_LISTED},
        {"encoder", "MODEL", "also serve an embedding model", .text = &options->encoder_name},
        {"no-api-key", NULL, "let other machines in without the key of $WEFT_API_KEY",
         .on = &options->no_api_key},
        {"allow-host", "NAME", "a name by which clients reach the server; may be repeated",
         .text = self.hosts, .count = &options->allowed_host_count, .most = MOST_LISTED},
        {"allow-origin", "URL", "a site whose pages may call the server; may be repeated",
         .text = self.origins, .count = &options->allowed_origin_count, .most = MOST_LISTED},
        {"batch", "N", "replies that are written at once (32)", .integer = &options->context.batch,
         .least = 1, .most = INT16_MAX},
        {"queue", "N", "more requests that may wait (256)", .integer = &options->queue, .least = 1,
         .most = INT16_MAX},
        {"tokens", "N", "the most of one reply (the context)", 'n', .integer = &options->tokens,
         .least = 1, .most = 1 << 30},
        {"capacity", "N", "tokens in the KV cache, of all replies together (it grows by need)",
         .integer = &options->context.capacity, .least = 1, .most = INT32_MAX},
        {"body", "MIB", "the largest request (4)", .integer = &body_mib, .least = 1, .most = 1024},
        {"timeout", "SECONDS", "drop a client that is silent for so long (60)",
         .integer = &options->timeout, .least = 1, .most = INT16_MAX},
        CLI_CONTEXT_FLAGS(&self.model),
        CLI_MODEL_FLAGS(&self.model),
        {0}};
    int parsed = cli_model_parse(&self.model, command, flags, argc, argv);
    if (parsed == CLI_GO_ON)
        parsed = check_adapters(command, &self);
    if (parsed != CLI_GO_ON)
        return parsed;
    options->name = options->name ? options->name : self.model.name;
    options->port = port == 0 ? WEFT_ANY_PORT : (int)wf_max(port, 0);
    options->body_bytes = body_mib * WF_MIB;
    options->api_key = getenv("WEFT_API_KEY");
    options->allowed_hosts = self.hosts;
    options->allowed_origins = self.origins;
    if (weft_server_check(options) != WEFT_OK)
        return cli_wrong_call(command, "%s", weft_last_error());
    weft_status status = serve(&self);
    weft_tokenizer_destroy(self.encoder_tokenizer);
    weft_encoder_destroy(options->encoder);
    return cli_model_finish(&self.model, status);
}

const cli_command cli_serve = {
    .name = "serve",
    .operands = "MODEL",
    .summary = "Serve a model over OpenAI's API, with a page to chat in",
    .example = "weft serve HuggingFaceTB/SmolLM2-135M-Instruct --port 8000",
    .run = run,
};
