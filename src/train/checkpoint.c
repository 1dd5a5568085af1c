#include "train/checkpoint.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/checksum.h"
#include "formats/stored.h"
#include "train/state_dict.h"
#include "train/trainer.h"

#define VERSION_KEY "weft.format_version"
#define CHECKSUM_KEY "weft.checksum"
#define STEP_KEY "weft.step"

enum {
    FORMAT_VERSION = 2,
    OWN_KEYS = 4,
    DECIMAL = 10,
    HEXADECIMAL = 16
};

static uint64_t checksum_entry(const char *name, const void *bytes, size_t size) {
    return wf_checksum(wf_checksum(0, name, strlen(name)), bytes, size);
}

/* A sum over the entries, so that it survives a tool that saves them in another order. */
static uint64_t checksum_contents(const weft_safetensors_contents *contents) {
    uint64_t sum = 0;
    for (int i = 0; i < contents->tensor_count; i++) {
        const weft_stored_tensor *tensor = &contents->tensors[i];
        sum += checksum_entry(tensor->name, tensor->data, tensor->size);
    }
    for (int i = 0; i < contents->metadata_count; i++) {
        const weft_metadata *item = &contents->metadata[i];
        if (strcmp(item->key, CHECKSUM_KEY) != 0)
            sum += checksum_entry(item->key, item->value, strlen(item->value));
    }
    return sum;
}

/* ---- Saving ---- */

static weft_status gather_tensor(weft_model *model, const weft_variable *variable,
                                 const char *float_dtype, wf_arena *arena,
                                 weft_stored_tensor *tensor) {
    const wf_stored_type *own = wf_stored_type_for(variable->dtype);
    const wf_stored_type *stored =
        float_dtype && own->kind == WF_STORED_FLOAT ? wf_stored_type_named(float_dtype) : own;
    size_t own_size = wf_host_bytes(variable);
    size_t size;
    void *data =
        wf_stored_size(stored, &variable->shape, &size) ? WF_NEW(arena, char, size + 1) : NULL;
    if (!data)
        return wf_fail_memory();
    *tensor = (weft_stored_tensor){variable->name, stored->name, variable->shape, data, size};
    if (stored == own)
        return weft_model_read(model, variable->name, data, size);

    void *values = malloc(own_size + 1);
    if (!values)
        return wf_fail_memory();
    const weft_stored_tensor as_read = {variable->name, own->name, variable->shape, values,
                                        own_size};
    weft_status status = weft_model_read(model, variable->name, values, own_size);
    if (status == WEFT_OK)
        status = weft_stored_convert(&as_read, stored->name, data, size);
    free(values);
    return status;
}

static weft_status gather_tensors(weft_model *model, int first,
                                  const weft_checkpoint_options *options, wf_arena *arena,
                                  weft_safetensors_contents *contents) {
    int count = weft_model_variable_count(model);
    weft_stored_tensor *tensors = WF_NEW(arena, weft_stored_tensor, count + 1);
    if (!tensors)
        return wf_fail_memory();
    contents->tensors = tensors;
    for (int i = first; i < count; i++) {
        const weft_variable *variable = weft_model_variable(model, i);
        if (wf_is_stored(variable, options->trainer != NULL))
            WF_TRY(gather_tensor(model, variable, options->float_dtype, arena,
                                 &tensors[contents->tensor_count++]));
    }
    return WEFT_OK;
}

static weft_status gather_metadata(const weft_model *model, const weft_checkpoint_options *options,
                                   wf_arena *arena, weft_safetensors_contents *contents) {
    weft_metadata *items = WF_NEW(arena, weft_metadata, options->metadata_count + OWN_KEYS);
    if (!items)
        return wf_fail_memory();
    int count = 0;
    items[count++] = (weft_metadata){VERSION_KEY, wf_format(arena, "%d", FORMAT_VERSION)};
    if (options->trainer) {
        int64_t step = weft_trainer_step_count(options->trainer);
        uint64_t seed = weft_model_seed(model);
        items[count++] = (weft_metadata){STEP_KEY, wf_format(arena, "%" PRId64, step)};
        items[count++] = (weft_metadata){WF_SEED_KEY, wf_format(arena, "%" PRIu64, seed)};
    }
    for (int i = 0; i < options->metadata_count; i++) {
        if (!options->metadata[i].key || !options->metadata[i].value)
            return wf_fail(WEFT_ERROR_ARGUMENT, "metadata %d lacks its key or its value", i);
        items[count++] = options->metadata[i];
    }
    contents->metadata = items;
    contents->metadata_count = count;
    const char *checksum = wf_format(arena, "%016" PRIx64, checksum_contents(contents));
    items[contents->metadata_count++] = (weft_metadata){CHECKSUM_KEY, checksum};
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_checkpoint_save_from(weft_model *model, int first,
                                    const weft_checkpoint_options *options, weft_writer writer) {
    weft_checkpoint_options chosen = options ? *options : (weft_checkpoint_options){0};
    if (chosen.metadata_count < 0 || (chosen.metadata_count > 0 && !chosen.metadata))
        return wf_fail(WEFT_ERROR_ARGUMENT, "the metadata does not match its count");
    if (chosen.float_dtype) {
        const wf_stored_type *type = wf_stored_type_named(chosen.float_dtype);
        if (!type || type->kind != WF_STORED_FLOAT)
            return wf_fail(WEFT_ERROR_ARGUMENT, "float_dtype is \"%s\", not F16, BF16, F32 or F64",
                           chosen.float_dtype);
        if (chosen.trainer)
            return wf_fail(WEFT_ERROR_ARGUMENT,
                           "float_dtype cannot go with a trainer, which must resume exactly");
    }
    wf_arena arena = {0};
    weft_safetensors_contents contents = {0};
    weft_status status = gather_tensors(model, first, &chosen, &arena, &contents);
    if (status == WEFT_OK)
        status = gather_metadata(model, &chosen, &arena, &contents);
    if (status == WEFT_OK)
        status = weft_safetensors_write(&contents, writer);
    wf_arena_free(&arena);
    return status;
}

weft_status weft_checkpoint_save(weft_model *model, const weft_checkpoint_options *options,
                                 weft_writer writer) {
    WF_REQUIRE(model);
    return wf_checkpoint_save_from(model, 0, options, writer);
}

/* ---- Loading ---- */

static weft_status read_number(const weft_safetensors *file, const char *key, int base,
                               uint64_t *number) {
    const char *text = weft_safetensors_metadata(file, key);
    char *end = NULL;
    if (text)
        *number = strtoull(text, &end, base);
    if (!text || end == text || *end != '\0')
        return wf_fail(WEFT_ERROR_FORMAT, "the checkpoint has no valid \"%s\"", key);
    return WEFT_OK;
}

weft_status weft_checkpoint_verify(const weft_safetensors *file) {
    WF_REQUIRE(file);
    if (!weft_safetensors_metadata(file, VERSION_KEY) &&
        !weft_safetensors_metadata(file, CHECKSUM_KEY))
        return WEFT_OK;
    uint64_t version = 0, checksum = 0;
    WF_TRY(read_number(file, VERSION_KEY, DECIMAL, &version));
    if (version > FORMAT_VERSION)
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "the checkpoint has format version %" PRIu64
                       ", and this Weft reads up to %d",
                       version, FORMAT_VERSION);
    WF_TRY(read_number(file, CHECKSUM_KEY, HEXADECIMAL, &checksum));
    if (checksum != checksum_contents(weft_safetensors_list(file)))
        return wf_fail(WEFT_ERROR_FORMAT, "the checkpoint is damaged: its checksum does not match");
    return WEFT_OK;
}

static weft_status read_step(const weft_model *model, const weft_safetensors *file,
                             uint64_t *step) {
    if (!weft_safetensors_metadata(file, STEP_KEY))
        return wf_fail(WEFT_ERROR_FORMAT, "the file has weights alone, so training cannot resume");
    uint64_t seed;
    WF_TRY(read_number(file, STEP_KEY, DECIMAL, step));
    WF_TRY(read_number(file, WF_SEED_KEY, DECIMAL, &seed));
    if (*step >> WF_STEP_BITS != 0)
        return wf_fail(WEFT_ERROR_FORMAT, "the checkpoint has no valid \"" STEP_KEY "\"");
    if (seed != weft_model_seed(model))
        return wf_fail(WEFT_ERROR_ARGUMENT, "the checkpoint has seed %" PRIu64 ", not %" PRIu64,
                       seed, weft_model_seed(model));
    return WEFT_OK;
}

weft_status wf_checkpoint_load_from(weft_model *model, int first, weft_trainer *trainer,
                                    const weft_safetensors *file) {
    WF_TRY(weft_checkpoint_verify(file));
    uint64_t step = 0;
    if (trainer)
        WF_TRY(read_step(model, file, &step));
    WF_TRY(wf_load_variables(model, (wf_stored_part){first, trainer != NULL}, file,
                             &(weft_state_dict_options){.allow_extra = true}));
    return trainer ? weft_trainer_set_step_count(trainer, (int64_t)step) : WEFT_OK;
}

weft_status weft_checkpoint_load(weft_model *model, weft_trainer *trainer,
                                 const weft_safetensors *file) {
    WF_REQUIRE(model);
    return wf_checkpoint_load_from(model, 0, trainer, file);
}

weft_status weft_state_dict_load(weft_model *model, const weft_safetensors *file,
                                 const weft_state_dict_options *options) {
    WF_REQUIRE(model);
    WF_REQUIRE(file);
    if (weft_model_variable_count(model) == 0)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "weft_state_dict_load: the model has no variables yet; trace a graph first");
    WF_TRY(weft_checkpoint_verify(file));
    return wf_load_variables(model, (wf_stored_part){0}, file,
                             options ? options : &(weft_state_dict_options){0});
}
