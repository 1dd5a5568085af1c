#include "train/state_dict.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/stored.h"

#define OPTIMIZER_PREFIX "optimizer."

enum {
    MISMATCH_KINDS = WEFT_TENSOR_MISSHAPEN + 1,
    /* A list takes no more names once it is this long, so that all three fit one message. */
    FULL_LIST_BYTES = 200
};

typedef struct mismatches {
    const weft_state_dict_options *options;
    wf_text lists[MISMATCH_KINDS];
    int counts[MISMATCH_KINDS], listed[MISMATCH_KINDS];
} mismatches;

/* Gives the list that now ends with this name, or NULL if the name is not listed. */
static wf_text *note(mismatches *found, weft_mismatch kind, const char *name) {
    const weft_state_dict_options *options = found->options;
    if (options->on_mismatch)
        options->on_mismatch(name, kind, options->user);
    if ((kind == WEFT_TENSOR_MISSING && options->allow_missing) ||
        (kind == WEFT_TENSOR_EXTRA && options->allow_extra))
        return NULL;
    found->counts[kind]++;
    wf_text *list = &found->lists[kind];
    if (list->length >= FULL_LIST_BYTES)
        return NULL;
    wf_text_printf(list, "%s", found->listed[kind]++ > 0 ? ", " : "");
    wf_text_json_string(list, name, strlen(name));
    return list;
}

/* Floats load from floats of any width, and integers from any integers. */
static bool fits(const weft_variable *variable, const weft_stored_tensor *tensor) {
    wf_stored_kind kind = wf_stored_type_named(tensor->dtype)->kind;
    return (kind == WF_STORED_UNSIGNED ? WF_STORED_SIGNED : kind) ==
               wf_stored_type_for(variable->dtype)->kind &&
           wf_shape_equal(&tensor->shape, &variable->shape);
}

static void compare(const weft_model *model, const weft_safetensors *file, wf_stored_part part,
                    mismatches *found) {
    for (int i = part.first; i < weft_model_variable_count(model); i++) {
        const weft_variable *variable = weft_model_variable(model, i);
        const weft_stored_tensor *tensor = weft_safetensors_find(file, variable->name);
        if (!wf_is_stored(variable, part.with_optimizer) || (tensor && fits(variable, tensor)))
            continue;
        wf_text *list =
            note(found, tensor ? WEFT_TENSOR_MISSHAPEN : WEFT_TENSOR_MISSING, variable->name);
        if (list && tensor)
            wf_text_printf(list, " (%s %s in the file, %s %s in the model)", tensor->dtype,
                           wf_shape_text(&tensor->shape).text,
                           wf_stored_type_for(variable->dtype)->name,
                           wf_shape_text(&variable->shape).text);
    }
    const weft_safetensors_contents *contents = weft_safetensors_list(file);
    for (int i = 0; i < contents->tensor_count; i++) {
        const char *name = contents->tensors[i].name;
        const weft_variable *variable = weft_model_find(model, name);
        if (!(variable && wf_is_stored(variable, true)) &&
            strncmp(name, OPTIMIZER_PREFIX, strlen(OPTIMIZER_PREFIX)) != 0)
            note(found, WEFT_TENSOR_EXTRA, name);
    }
}

static weft_status check_fit(const weft_model *model, const weft_safetensors *file,
                             const weft_state_dict_options *options, wf_stored_part part) {
    static const char *const words[MISMATCH_KINDS] = {"missing", "extra", "misshapen"};
    mismatches found = {options};
    compare(model, file, part, &found);
    wf_text message = {0};
    weft_status status = WEFT_OK;
    for (int kind = 0; kind < MISMATCH_KINDS; kind++) {
        if (found.counts[kind] == 0)
            continue;
        wf_text_printf(&message, "%s%s %s", status == WEFT_OK ? "" : "; ", words[kind],
                       wf_text_string(&found.lists[kind]));
        if (found.counts[kind] > found.listed[kind])
            wf_text_printf(&message, " and %d more", found.counts[kind] - found.listed[kind]);
        wf_text_free(&found.lists[kind]);
        status = kind == WEFT_TENSOR_MISSHAPEN ? WEFT_ERROR_SHAPE : WEFT_ERROR_FORMAT;
    }
    if (status != WEFT_OK)
        wf_set_error("the tensors do not fit the model: %s", wf_text_string(&message));
    wf_text_free(&message);
    return status;
}

static weft_status holds_already(weft_model *model, const weft_variable *variable,
                                 const void *values, bool *answer) {
    size_t size = wf_host_bytes(variable);
    void *present = malloc(size + 1);
    weft_status status =
        present ? weft_model_read(model, variable->name, present, size) : wf_fail_memory();
    *answer = status == WEFT_OK && memcmp(present, values, size) == 0;
    free(present);
    return status;
}

/* A variable of fewer bits would round new values, so the trial makes it plain for them. */
static weft_status set_values(weft_model *model, const weft_variable *variable, const void *values,
                              bool is_trial) {
    if (variable->storage == WEFT_STORAGE_PLAIN)
        return is_trial ? WEFT_OK
                        : weft_model_write(model, variable->name, values, wf_host_bytes(variable));
    bool unchanged = true;
    if (is_trial)
        WF_TRY(holds_already(model, variable, values, &unchanged));
    return unchanged ? WEFT_OK : weft_model_set_storage(model, variable->name, WEFT_STORAGE_PLAIN);
}

/* A trial finds what would fail, and changes no value. */
static weft_status load(weft_model *model, const weft_variable *variable,
                        const weft_stored_tensor *tensor, bool is_trial) {
    const char *dtype = wf_stored_type_for(variable->dtype)->name;
    size_t size = wf_host_bytes(variable);
    if (strcmp(tensor->dtype, dtype) == 0)
        return set_values(model, variable, tensor->data, is_trial);
    if (is_trial && tensor->size < size && variable->storage == WEFT_STORAGE_PLAIN)
        return WEFT_OK; /* a narrower type always converts */
    void *values = malloc(size + 1);
    if (!values)
        return wf_fail_memory();
    weft_status status = weft_stored_convert(tensor, dtype, values, size);
    if (status == WEFT_OK)
        status = set_values(model, variable, values, is_trial);
    free(values);
    return status;
}

static weft_status load_all(weft_model *model, const weft_safetensors *file, wf_stored_part part,
                            bool is_trial) {
    for (int i = part.first; i < weft_model_variable_count(model); i++) {
        const weft_variable *variable = weft_model_variable(model, i);
        const weft_stored_tensor *tensor = weft_safetensors_find(file, variable->name);
        if (tensor && wf_is_stored(variable, part.with_optimizer))
            WF_TRY(load(model, variable, tensor, is_trial));
    }
    return WEFT_OK;
}

weft_status wf_load_variables(weft_model *model, wf_stored_part part, const weft_safetensors *file,
                              const weft_state_dict_options *options) {
    WF_TRY(check_fit(model, file, options, part));
    WF_TRY(load_all(model, file, part, true));
    return load_all(model, file, part, false);
}
