#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "commands.h"
#include "io/os/swap.h"
#include "lm/adapter.h"
#include "output.h"
#include "profile.h"
#include "weft/io.h"

#define OUTPUT_NAME "output_%d.npy"

enum {
    MOST_INPUTS = 1024
};

typedef struct job {
    const char *path, *folder;
    const char *arguments[MOST_INPUTS]; /* each NAME=FILE or FILE */
    int input_count;
    int64_t seed;
    weft_precision precision;
    bool profile;
    cli_adapter adapter;

    wf_arena arena;
    weft_onnx *onnx;
    weft_npy *files[MOST_INPUTS];
    weft_stored_tensor inputs[MOST_INPUTS];
    weft_onnx_session *session;
    wf_swap swap;
} job;

/* Names and paths may both hold a '=', so the model's own names are tried first. */
static const char *split_argument(job *self, const char *argument, const char **name) {
    const weft_onnx_info *info = weft_onnx_describe(self->onnx);
    const char *mark = wf_path_exists(argument) ? NULL : strchr(argument, '=');
    for (int i = 0; i < info->input_count; i++) {
        size_t length = strlen(info->inputs[i].name);
        if (strncmp(argument, info->inputs[i].name, length) == 0 && argument[length] == '=')
            mark = argument + length;
    }
    *name = mark ? wf_format(&self->arena, "%.*s", (int)(mark - argument), argument) : NULL;
    return mark ? mark + 1 : argument;
}

static weft_status load_inputs(job *self) {
    for (int i = 0; i < self->input_count; i++) {
        const char *name;
        WF_TRY(weft_npy_load(split_argument(self, self->arguments[i], &name), &self->files[i]));
        self->inputs[i] = *weft_npy_tensor(self->files[i]);
        self->inputs[i].name = name;
    }
    return WEFT_OK;
}

static bool is_output_name(const char *name) {
    int end = 0;
    return sscanf(name, "output_%*[0123456789].npy%n", &end) == 0 && end > 0 && name[end] == '\0';
}

/* An earlier model may have had more outputs than this one. */
static weft_status drop_earlier_outputs(job *self) {
    wf_names names;
    WF_TRY(wf_folder_list(&self->arena, self->folder, &names));
    for (int i = 0; i < names.count; i++) {
        if (!is_output_name(names.items[i]))
            continue;
        WF_TRY(cli_output_check(wf_path_join(&self->arena, self->folder, names.items[i])));
        WF_TRY(wf_swap_drop(&self->swap, names.items[i]));
    }
    return self->arena.failed ? wf_fail_memory() : WEFT_OK;
}

/* NumPy has no BF16. */
static const char *stored_type(const weft_stored_tensor *output) {
    return strcmp(output->dtype, "BF16") == 0 ? "F32" : output->dtype;
}

static weft_status stage_output(job *self, int index, weft_stored_tensor output) {
    if (stored_type(&output) != output.dtype) {
        weft_stored_tensor wide = {output.name, "F32", output.shape, .size = 2 * output.size};
        void *data = WF_NEW(&self->arena, char, wide.size);
        WF_TRY(data ? weft_stored_convert(&output, wide.dtype, data, wide.size) : wf_fail_memory());
        output = wide;
        output.data = data;
    }
    const char *path = wf_format(&self->arena, "%s/" OUTPUT_NAME, self->swap.staging, index);
    return self->arena.failed ? wf_fail_memory() : weft_npy_store(&output, NULL, path);
}

static weft_status store_outputs(job *self, const weft_stored_tensor *outputs, int count) {
    WF_TRY(wf_swap_begin(&self->swap, self->folder));
    WF_TRY(drop_earlier_outputs(self));
    for (int i = 0; i < count; i++)
        WF_TRY(stage_output(self, i, outputs[i]));
    WF_TRY(wf_swap_commit(&self->swap));
    for (int i = 0; i < count; i++) {
        printf("%s/" OUTPUT_NAME "  %s  [", self->folder, i, stored_type(&outputs[i]));
        for (int axis = 0; axis < outputs[i].shape.rank; axis++)
            printf("%s%" PRId64, axis > 0 ? ", " : "", outputs[i].shape.dims[axis]);
        printf("]\n");
    }
    return WEFT_OK;
}

static weft_status profile_stages(job *self) {
    WF_LIST(weft_program *) stages = {0};
    for (weft_program *stage; (stage = weft_onnx_session_stage(self->session, stages.count));)
        if (!WF_PUSH(&self->arena, &stages, stage))
            return wf_fail_memory();
    return cli_profile(stages.items, stages.count);
}

static weft_status run_model(job *self) {
    WF_TRY(weft_onnx_load(self->path, &self->onnx));
    const weft_onnx_info *info = weft_onnx_describe(self->onnx);
    if (info->unsupported)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "%s: %s", self->path, info->unsupported);
    WF_TRY(load_inputs(self));
    WF_TRY(cli_adapter_open(&self->adapter));
    if (self->profile)
        WF_TRY(cli_profile_check(self->adapter.device));
    weft_onnx_session_options options = {.compile.precision = self->precision,
                                         .seed = (uint64_t)self->seed};
    WF_TRY(weft_onnx_session_create(self->onnx, self->adapter.device, &options, &self->session));
    const weft_stored_tensor *outputs;
    WF_TRY(wf_blame_file(self->path, weft_onnx_session_run(self->session, self->inputs,
                                                           self->input_count, &outputs)));
    WF_TRY(store_outputs(self, outputs, info->output_count));
    cli_adapter_announce(&self->adapter);
    return self->profile ? profile_stages(self) : WEFT_OK;
}

static int run(const cli_command *command, int argc, char **argv) {
    job self = {0};
    const cli_flag flags[] = {
        {"input", "NAME=FILE", "an input, from a .npy file; with no NAME=, the next in order", 'i',
         .text = self.arguments, .count = &self.input_count, .most = MOST_INPUTS},
        {"out", "DIR", "the folder for output_0.npy, output_1.npy ... (required)", 'o',
         .text = &self.folder},
        {"seed", "N", "allow random ops, and key them by this", .integer = &self.seed, .least = 1,
         .most = UINT32_MAX},
        {"profile", NULL, "print the time of each kernel", .on = &self.profile},
        CLI_PRECISION_FLAG(&self.precision),
        CLI_ADAPTER_FLAGS(&self.adapter),
        {0}};
    cli_operands operands;
    int parsed = cli_parse(command, flags, argc, argv, &operands);
    if (parsed != CLI_GO_ON)
        return parsed;
    if (operands.count != 1)
        return cli_wrong_call(command, "name one model, and each input with --input");
    if (!self.folder)
        return cli_wrong_call(command, "name a folder with --out");
    self.path = operands.items[0];
    weft_status status = run_model(&self);
    wf_swap_end(&self.swap);
    weft_onnx_session_destroy(self.session);
    for (int i = 0; i < self.input_count; i++)
        weft_npy_close(self.files[i]);
    weft_onnx_close(self.onnx);
    wf_arena_free(&self.arena);
    return cli_finish(cli_adapter_close(&self.adapter, status));
}

const cli_command cli_run = {
    .name = "run",
    .operands = "MODEL.onnx --out DIR",
    .summary = "Run an ONNX model on arrays in .npy files",
    .example = "weft run resnet.onnx --input image=cat.npy --out results",
    .run = run,
};
