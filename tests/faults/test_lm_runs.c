/* Memory, the disk and the device fail under a run, and under the model that it leaves. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "faults/device_faults.h"
#include "faults/lm_support.h"
#include "io/load/lm_folder.h"
#include "io/os/path.h"
#include "lm/model/decoder.h"
#include "weft/context.h"

#define RUN OUT "/run"

enum {
    LONG_RUN_STEPS = 40
};

static const weft_lm_config config = {.context = 4, .layers = 1, .heads = 1, .width = 4};
static weft_lm_recipe recipe;

/* ---- The engine has sweeps of its own, so here a compilation is one allocation ---- */

static bool can_allocate(void) {
    void *volatile block = malloc(1);
    bool made = block != NULL;
    free(block);
    return made;
}

/* The linker's --wrap chooses these names. NOLINTBEGIN(bugprone-reserved-identifier) */
#define AS_ONE_ALLOCATION(name, source_type, options_type, result_type)                            \
    __typeof__(name) __real_##name, __wrap_##name;                                                 \
    weft_status __wrap_##name(source_type source, const options_type *options,                     \
                              result_type(**result)) {                                             \
        *result = NULL;                                                                            \
        if (!can_allocate())                                                                       \
            return wf_fail_memory();                                                               \
        pause_faults();                                                                            \
        weft_status status = __real_##name(source, options, result);                               \
        resume_faults();                                                                           \
        return status;                                                                             \
    }
AS_ONE_ALLOCATION(weft_trainer_create, weft_tensor, weft_train_options, weft_trainer)
AS_ONE_ALLOCATION(weft_program_create, const weft_graph *, weft_compile_options, weft_program)

/* So is the reading of data, which test_lm_files.c sweeps. */
__typeof__(weft_corpus_open) __real_weft_corpus_open, __wrap_weft_corpus_open;
weft_status __wrap_weft_corpus_open(const char *const *paths, int count,
                                    const weft_corpus_options *options, weft_corpus **corpus) {
    if (!can_allocate())
        return wf_fail_memory();
    pause_faults();
    weft_status status = __real_weft_corpus_open(paths, count, options, corpus);
    resume_faults();
    return status;
}

/* The decoder is traced many times, and one test sweeps that. */
static bool sweeps_tracing;

__typeof__(wf_decoder_body) __real_wf_decoder_body, __wrap_wf_decoder_body;
weft_tensor __wrap_wf_decoder_body(const weft_lm_config *shape, weft_tensor tokens,
                                   const wf_decoder_options *options) {
    if (sweeps_tracing)
        return __real_wf_decoder_body(shape, tokens, options);
    pause_faults();
    weft_tensor hidden = __real_wf_decoder_body(shape, tokens, options);
    resume_faults();
    return hidden;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static weft_status trace_a_llama(void *user) {
    (void)user;
    const weft_lm_config llama = {8,
                                  4,
                                  1,
                                  2,
                                  4,
                                  .positions = WEFT_LM_ROPE,
                                  .norm = WEFT_LM_RMS_NORM,
                                  .activation = WEFT_LM_SWIGLU,
                                  .key_value_heads = 1,
                                  .window = 2,
                                  .rope_factor = 2,
                                  .rope_high_turns = 1,
                                  .rope_context = 2};
    weft_lm *lm;
    WF_TRY(weft_lm_create(NULL, &llama, NULL, &lm));
    weft_status status = weft_lm_adapter_add(lm, &(weft_lm_adapter){.rank = 1, .targets = "key"});
    if (status == WEFT_OK)
        status = weft_lm_adapter_export_config(lm, "default", NULL, into_result);
    weft_lm_destroy(lm);
    return status;
}

static void tracing(void **state) {
    (void)state;
    sweeps_tracing = true;
    sweep_allocations("tracing a decoder", trace_a_llama, NULL, (sweep_options){true});
    sweeps_tracing = false;
}

/* ---- Runs ---- */

static weft_status open_run(weft_device *device, const char *folder, weft_run **run) {
    const weft_run_options options = {
        folder,           WEFT_RUN_RESUME,     (const char *[]){"chats.jsonl"}, 1, &config, &recipe,
        {WEFT_DATA_JSON}, .base_model = "base"};
    return weft_run_open(device, &options, run);
}

static weft_status advance_to(weft_run *run, int64_t step) {
    while (weft_lm_trainer_progress(weft_run_trainer(run))->step < step)
        WF_TRY(weft_run_advance(run, step, &(weft_train_report){0}));
    return WEFT_OK;
}

/* Starts the run, or resumes it. */
static weft_status train_to(weft_device *device, const char *folder, int64_t step) {
    weft_run *run;
    WF_TRY(open_run(device, folder, &run));
    weft_status status = advance_to(run, step);
    weft_run_close(run);
    return status;
}

/* One call for both, so that the sweep takes what they share as one place. */
static weft_status start_and_resume(void *device) {
    for (int64_t step = fault_has_struck() ? recipe.steps : 1; step <= recipe.steps; step++)
        WF_TRY(train_to(device, RUN, step));
    return WEFT_OK;
}

static void runs(void **state) {
    sweep_writing("a run", start_and_resume, *state);
}

static weft_status replace_the_run(weft_device *device) {
    weft_lm_recipe other = recipe;
    other.steps = 1;
    other.validation_fraction = 0;
    const weft_run_options options = {
        RUN, WEFT_RUN_OVERWRITE, (const char *[]){"chats.jsonl"}, 1, &config, &other};
    weft_run *run;
    WF_TRY(weft_run_open(device, &options, &run));
    weft_status status = advance_to(run, other.steps);
    weft_run_close(run);
    return status;
}

static weft_status overwrite(void *device) {
    pause_faults();
    if (!wf_path_exists(RUN))
        assert_ok(train_to(device, RUN, 1));
    resume_faults();
    weft_status status = replace_the_run(device);
    pause_faults();
    weft_lm_progress progress;
    char message[WF_MESSAGE_SIZE];
    snprintf(message, sizeof message, "%s", weft_last_error());
    assert_ok(wf_lm_describe_file(RUN "/model.safetensors", NULL, NULL, &progress));
    assert_int_equal(progress.step, 1); /* of either run */
    weft_set_last_error(message);
    resume_faults();
    return status;
}

static void replacing_a_run(void **state) {
    sweep_writing("replacing a run", overwrite, *state);
}

static void device_memory_stays_flat(void **state) {
    const weft_lm_recipe usual = recipe;
    recipe.steps = LONG_RUN_STEPS;
    recipe.validate_every = recipe.save_every = recipe.sample_every = LONG_RUN_STEPS / 4;
    weft_run *run;
    assert_ok(open_run(*state, "long", &run));
    recipe = usual;
    assert_ok(advance_to(run, LONG_RUN_STEPS / 4));
    const weft_device_usage early = weft_device_get_usage(*state);
    assert_ok(advance_to(run, LONG_RUN_STEPS));
    assert_int_equal(weft_device_get_usage(*state).bytes, early.bytes);
    assert_int_equal(weft_device_get_usage(*state).pipelines, early.pipelines);
    weft_run_close(run);
}

/* The first try has a device of its own, to lose. */
static weft_status lose_a_step(void *device) {
    if (fault_has_struck())
        return train_to(device, RUN, 1);
    pause_faults();
    weft_device *doomed = open_device((weft_device_options){0});
    weft_run *run;
    assert_ok(open_run(doomed, RUN, &run));
    resume_faults();
    weft_status status = advance_to(run, 1);
    weft_run_close(run);
    weft_device_close(doomed);
    return status;
}

/* With no validation, since each try compiles its kernels again. */
static void lost_device(void **state) {
    assert_ok(train_to(*state, "trained", recipe.steps)); /* its pipelines are no leak */
    const weft_lm_recipe usual = recipe;
    recipe.validation_fraction = 0;
    sweep_losses("a lost device", try_until_written, &(writing_job){lose_a_step, *state});
    recipe = usual;
}

/* ---- The model ---- */

typedef struct model {
    weft_device *device;
    weft_lm *lm;
    weft_tokenizer *tokenizer;
} model;

static void free_model(model *loaded) {
    weft_lm_destroy(loaded->lm);
    weft_tokenizer_destroy(loaded->tokenizer);
}

static model trained_model(weft_device *device) {
    model trained = {device};
    assert_ok(train_to(device, "trained", recipe.steps));
    assert_ok(weft_lm_load(device, "trained", NULL, &trained.lm, &trained.tokenizer));
    return trained;
}

static weft_status export_model(void *user) {
    const model *trained = user;
    return weft_lm_export(trained->lm, trained->tokenizer, OUT);
}

static weft_status load_the_export(void *device) {
    model loaded;
    WF_TRY(weft_lm_load(device, "exported", NULL, &loaded.lm, &loaded.tokenizer));
    weft_status status = weft_lm_adapter_load(loaded.lm, "a", "trained/adapter", NULL);
    if (status == WEFT_OK)
        status = weft_lm_adapter_export_weights(loaded.lm, "a", into_result);
    free_model(&loaded);
    return status;
}

static weft_status convert_gguf(void *device) {
    model loaded;
    WF_TRY(weft_lm_load(device, "model.gguf", NULL, &loaded.lm, &loaded.tokenizer));
    weft_status status = weft_lm_export_gguf(loaded.lm, loaded.tokenizer, weft_native_host(),
                                             &(weft_gguf_export_options){"f16"}, into_result);
    if (status == WEFT_OK)
        status = weft_lm_adapter_load(loaded.lm, "a", "adapter.gguf", NULL);
    if (status == WEFT_OK)
        status = weft_lm_adapter_export_gguf(loaded.lm, "a", into_result);
    free_model(&loaded);
    return status;
}

static void exchange(void **state) {
    model trained = trained_model(*state);
    assert_ok(weft_lm_adapter_attach(trained.lm, NULL));
    sweep_writing("an export", export_model, &trained);
    assert_ok(weft_lm_export(trained.lm, trained.tokenizer, "exported"));
    sweep_allocations("an import", load_the_export, *state, (sweep_options){true});
    assert_ok(weft_lm_store_gguf(trained.lm, trained.tokenizer, NULL, "model.gguf"));
    assert_ok(weft_lm_adapter_store_gguf(trained.lm, "default", "adapter.gguf"));
    sweep_allocations("GGUF in and out", convert_gguf, *state, (sweep_options){true});
    free_model(&trained);
}

static bool note_token(const weft_lm_token *token, void *user) {
    (void)user;
    note_result(token->text, token->size);
    return true;
}

static weft_status load_and_generate(void *device) {
    model loaded;
    WF_TRY(weft_lm_load(device, "trained", NULL, &loaded.lm, &loaded.tokenizer));
    const weft_generate_options options = {"wa",
                                           .tokens = 2,
                                           .top_k = 1,
                                           .on_token = note_token,
                                           .stops = (const char *[]){"never"},
                                           .stop_count = 1};
    weft_status status = weft_lm_generate(loaded.lm, loaded.tokenizer, &options);
    free_model(&loaded);
    return status;
}

static void generation(void **state) {
    assert_ok(train_to(*state, "trained", recipe.steps));
    sweep_allocations("generation", load_and_generate, *state, (sweep_options){true});
}

/* After a fault each call is tried again, so the texts must be those of the clean run. */
#define TWICE(call) WF_TRY((call) == WEFT_OK ? WEFT_OK : (call))

static weft_status talk(weft_lm_context *context) {
    weft_lm_sequence *sequences[2];
    TWICE(weft_lm_sequence_create(context, NULL, &sequences[0]));
    TWICE(weft_lm_sequence_allow(sequences[0], (uint32_t[]){2}, 1));
    TWICE(weft_lm_sequence_start(sequences[0], &(weft_generate_options){"wa", .tokens = 1}));
    TWICE(weft_lm_context_step(context));
    TWICE(weft_lm_sequence_fork(sequences[0], &sequences[1]));
    for (int i = 0; i < 2; i++) {
        const weft_generate_options options = {
            .tokens = 2, .seed = (uint64_t)i, .presence_penalty = 1, .likeliest = 1};
        TWICE(weft_lm_sequence_start(sequences[i], &options));
    }
    while (weft_lm_context_describe(context)->live > 0)
        TWICE(weft_lm_context_step(context));
    for (int i = 0; i < 2; i++) {
        const weft_lm_sequence_info *info = weft_lm_sequence_describe(sequences[i]);
        note_result(info->tokens, info->length * sizeof *info->tokens);
    }
    return WEFT_OK;
}

static weft_status talk_in_a_context(void *user) {
    model *loaded = user;
    weft_lm_context *context;
    WF_TRY(weft_lm_context_create(loaded->lm, loaded->tokenizer, NULL, &context));
    weft_status status = talk(context);
    weft_lm_context_destroy(context);
    return status;
}

static void contexts(void **state) {
    model trained = trained_model(*state);
    sweep_allocations("a context", talk_in_a_context, &trained, (sweep_options){true});
    free_model(&trained);
}

int main(void) {
    weft_lm_tuning_recipe(&config, true, &recipe);
    recipe.steps = 2;
    recipe.batch = recipe.validate_every = recipe.save_every = 1;
    recipe.replies_only = true;
    recipe.adapter = (weft_lm_adapter){.rank = 1, .targets = "down"};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tracing),         cmocka_unit_test(runs),
        cmocka_unit_test(replacing_a_run), cmocka_unit_test(device_memory_stays_flat),
        cmocka_unit_test(lost_device),     cmocka_unit_test(exchange),
        cmocka_unit_test(generation),      cmocka_unit_test(contexts)};
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
