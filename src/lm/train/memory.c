#include "lm/train/memory.h"

#include <inttypes.h>

#include "graph/model.h"
#include "lm/config/settings.h"
#include "lm/train/process_group.h"
#include "lm/train/programs.h"

/* A GPU's driver takes memory for its pipelines and transfers: a sixteenth is left, up to this. */
#define MOST_DRIVER_BYTES (500 * WF_MIB)

enum {
    DRIVER_SHARE = 16,
    ADVISED_RANK = 16,
    SHORTEST_ADVISED_SEQUENCE = 256
};

/* One way to train, which is tried on a twin of the decoder that has no device. */
typedef struct trial {
    weft_lm_trainer trainer;
    const char *quantize;
    const weft_device_info *target;
    uint64_t room;
    weft_lm_memory memory; /* of the latest plan */
} trial;

static weft_status make_twin(const weft_lm *lm, const char *quantize, weft_lm **twin) {
    WF_TRY(weft_lm_create(NULL, &lm->config, NULL, twin));
    for (int i = 0; i < lm->parameters; i++) {
        const weft_variable *weight = weft_model_variable(lm->model, i);
        WF_TRY(weft_model_set_storage((*twin)->model, weight->name, weight->storage));
    }
    WF_TRY(weft_lm_quantize(*twin, quantize));
    return lm->attached ? weft_lm_adapter_add(*twin, &lm->attached->settings) : WEFT_OK;
}

static weft_status plan(trial *self) {
    weft_lm_trainer twin = self->trainer;
    weft_status status = make_twin(self->trainer.lm, self->quantize, &twin.lm);
    if (status == WEFT_OK)
        status = wf_build_programs(&twin, self->target);
    self->memory = twin.info.memory;
    wf_release_programs(&twin);
    weft_lm_destroy(twin.lm);
    return status;
}

/* What the device holds besides the variables that a plan counts. */
static uint64_t other_bytes(weft_lm *lm, const weft_device *device) {
    const weft_model *model = weft_lm_model(lm);
    int64_t bytes = (int64_t)weft_device_get_usage(device).bytes;
    for (int i = 0; i < model->variables.count; i++)
        if (model->variables.items[i]->piece_count > 0)
            bytes -= (int64_t)wf_variable_bytes(&model->variables.items[i]->info);
    return (uint64_t)wf_max(bytes, 0);
}

static trial trial_of(const weft_lm_trainer *trainer, const weft_device *device,
                      const weft_device_info *target) {
    trial self = {*trainer, .target = device ? weft_device_describe(device) : target,
                  .room = device ? weft_device_get_usage(device).budget : UINT64_MAX};
    if (self.target && self.target->free_bytes > 0 && self.target->free_bytes < self.room)
        self.room = self.target->free_bytes;
    if (self.room > INT64_MAX)
        return self;
    int64_t room = (int64_t)self.room;
    if (self.target && self.target->kind != WEFT_DEVICE_CPU)
        room -= wf_min(room / DRIVER_SHARE, MOST_DRIVER_BYTES);
    self.room =
        (uint64_t)wf_max(room - (int64_t)(device ? other_bytes(trainer->lm, device) : 0), 0);
    return self;
}

weft_status wf_plan_training(const weft_lm_trainer *trainer, const weft_device_info *target,
                             weft_lm_memory *memory) {
    trial self = trial_of(trainer, trainer->lm->model->device, target);
    WF_TRY(plan(&self));
    *memory = self.memory;
    return WEFT_OK;
}

/* In every process of the group, since all must cut a step alike. */
static weft_status check_fit(trial *self, bool *fits) {
    double misfits = 0;
    if (self->room <= INT64_MAX) {
        weft_status status = plan(self);
        bool too_large = status == WEFT_ERROR_LIMIT || status == WEFT_ERROR_SHAPE;
        if (!too_large || self->trainer.recipe.batch == 1)
            WF_TRY(status);
        misfits = too_large || self->memory.total > self->room;
    }
    WF_TRY(wf_process_group_sum(&self->trainer.team, &misfits));
    *fits = misfits == 0;
    return WEFT_OK;
}

/* ---- What would fit ---- */

typedef struct remedy {
    bool quantize_moments, lora;
    const char *quantize;
} remedy;

static const remedy remedies[] = {{.quantize_moments = true},
                                  {.lora = true},
                                  {.lora = true, .quantize = "q8_0"},
                                  {.lora = true, .quantize = "q4_k"}};

/* `self` is left with the first way that fits, or else with the leanest. */
static weft_status find_remedy(trial *self, bool *fits) {
    weft_lm_recipe *recipe = &self->trainer.recipe;
    const weft_lm_recipe given = *recipe;
    bool has_lora = given.adapter.rank > 0 || self->trainer.lm->attached;
    const char *quantize = self->quantize;
    *fits = false;
    for (const remedy *way = remedies; way < remedies + WF_COUNT(remedies) && !*fits; way++) {
        if (way->lora ? !self->trainer.lm->loaded : has_lora)
            continue;
        *recipe = given;
        recipe->quantize_moments |= way->quantize_moments;
        if (way->lora && !has_lora)
            recipe->adapter.rank = ADVISED_RANK;
        self->quantize = way->quantize ? way->quantize : quantize;
        WF_TRY(check_fit(self, fits));
    }
    while (!*fits && self->trainer.batches.length / 2 >= SHORTEST_ADVISED_SEQUENCE) {
        self->trainer.batches.length /= 2;
        WF_TRY(check_fit(self, fits));
    }
    return WEFT_OK;
}

static void describe_remedy(const trial *given, const trial *found, wf_text *text) {
    const weft_lm_recipe *before = &given->trainer.recipe, *after = &found->trainer.recipe;
    if (after->quantize_moments != before->quantize_moments)
        wf_text_printf(text, ", with quantized moments");
    if (after->adapter.rank != before->adapter.rank)
        wf_text_printf(text, ", with LoRA of rank %" PRId64, after->adapter.rank);
    if (found->quantize && found->memory.weights < given->memory.weights)
        wf_text_printf(text, ", with the weights quantized to %s", found->quantize);
    if (found->trainer.batches.length != given->trainer.batches.length)
        wf_text_printf(text, ", with a context of %zu", found->trainer.batches.length);
}

static double in_mib(uint64_t bytes) {
    return (double)bytes / (double)WF_MIB;
}

static weft_status refuse(const trial *self) {
    trial lean = *self;
    bool fits;
    WF_TRY(find_remedy(&lean, &fits));
    wf_text how = {0};
    describe_remedy(self, &lean, &how);
    wf_set_error(
        "training needs %.1f MiB with one sequence of %zu tokens at a time, and the device "
        "has room for %.1f",
        in_mib(self->memory.total), self->trainer.batches.length, in_mib(self->room));
    if (how.length > 0)
        wf_set_error("%s; it would %s %.1f MiB%s", weft_last_error(),
                     fits ? "fit in" : "still need", in_mib(lean.memory.total),
                     wf_text_string(&how));
    wf_text_free(&how);
    return WEFT_ERROR_MEMORY;
}

/* ---- Fitting ---- */

static weft_status try_batch(trial *self, int64_t batch, bool *fits) {
    weft_lm_recipe *recipe = &self->trainer.recipe;
    recipe->accumulate = recipe->batch * wf_max(recipe->accumulate, 1) / batch;
    recipe->batch = batch;
    return check_fit(self, fits);
}

/* Smaller passes cost little time, and gradient checkpointing a second forward pass. */
static weft_status fit(trial *self) {
    weft_lm_recipe *recipe = &self->trainer.recipe;
    int64_t given = recipe->batch, whole = given * wf_max(recipe->accumulate, 1);
    bool fits;
    WF_TRY(check_fit(self, &fits));
    if (fits)
        return WEFT_OK;
    if (given > 1)
        WF_TRY(try_batch(self, 1, &fits));
    if (!fits && !recipe->recompute) {
        recipe->recompute = true;
        WF_TRY(check_fit(self, &fits));
    }
    if (!fits)
        return refuse(self);
    weft_lm_recipe best = *recipe;
    for (int64_t batch = 2; batch <= given && fits; batch++) {
        if (whole % batch != 0)
            continue;
        WF_TRY(try_batch(self, batch, &fits));
        if (fits)
            best = *recipe;
    }
    *recipe = best;
    return WEFT_OK;
}

weft_status wf_fit_memory(weft_lm_trainer *trainer, const weft_device_info *target) {
    trial self = trial_of(trainer, trainer->lm->model->device, target);
    WF_TRY(fit(&self));
    trainer->recipe = self.trainer.recipe;
    return WEFT_OK;
}

weft_status weft_lm_check_memory(weft_device *device, const weft_lm_config *config,
                                 const char *quantize, const weft_lm_recipe *recipe) {
    WF_REQUIRE(device);
    WF_REQUIRE(recipe);
    WF_TRY(wf_record_check(&wf_recipe_record, recipe));
    weft_lm *lm;
    WF_TRY(weft_lm_create(NULL, config, NULL, &lm));
    lm->loaded = true;
    int64_t length = recipe->sequence > 0 ? recipe->sequence : config->context;
    weft_lm_trainer least = {lm, .recipe = *recipe, .batches.length = (size_t)length};
    least.recipe.batch = 1;
    least.recipe.recompute = true;
    least.recipe.dpo_beta = 0;
    weft_status status = wf_lm_check_sequences(lm, length, false, NULL);
    if (status == WEFT_OK)
        status = weft_lm_quantize(lm, quantize ? quantize : "bf16");
    if (status == WEFT_OK) {
        trial self = trial_of(&least, device, NULL);
        status = fit(&self);
    }
    weft_lm_destroy(lm);
    return status;
}
