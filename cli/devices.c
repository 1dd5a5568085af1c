#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "base/text.h"
#include "commands.h"
#include "weft/device.h"

static const char *const kinds[] = {[WEFT_DEVICE_UNKNOWN] = "unknown",
                                    [WEFT_DEVICE_DISCRETE] = "discrete",
                                    [WEFT_DEVICE_INTEGRATED] = "integrated",
                                    [WEFT_DEVICE_CPU] = "cpu"};

static const struct {
    weft_feature bit;
    const char *name;
} features[] = {{WEFT_FEATURE_SUBGROUPS, "subgroups"},
                {WEFT_FEATURE_F16, "f16"},
                {WEFT_FEATURE_F64, "f64"},
                {WEFT_FEATURE_TIMESTAMPS, "timestamps"},
                {WEFT_FEATURE_MATRIX_UNITS, "matrix-units"},
                {WEFT_FEATURE_BF16, "bf16"},
                {WEFT_FEATURE_MATRIX_ELEMENTS, "matrix-elements"},
                {WEFT_FEATURE_MATRIX_MATH, "matrix-math"}};

static void write_features(wf_text *text, const weft_device_info *info, const char *quote) {
    const char *separator = "";
    for (size_t i = 0; i < WF_COUNT(features); i++) {
        if (!(info->features & features[i].bit))
            continue;
        wf_text_printf(text, "%s%s%s%s", separator, quote, features[i].name, quote);
        separator = ", ";
    }
}

static void write_tensor_cores(wf_text *text, const weft_device_info *info) {
    if (!(info->features & WEFT_FEATURE_MATRIX_UNITS)) {
        wf_text_printf(text, "  tensor cores: none\n");
        return;
    }
    wf_text_printf(text,
                   "  tensor cores: f16%s, %" PRIu32 " x %" PRIu32 " x %" PRIu32
                   ", in subgroups of %" PRIu32 "%s\n",
                   info->features & WEFT_FEATURE_BF16 ? " and bf16" : "", info->matrix_rows,
                   info->matrix_columns, info->matrix_size, info->subgroup_size,
                   info->kind == WEFT_DEVICE_CPU ? "; imitated, and not used" : "");
}

static void write_plain(const weft_device_info *info, void *user) {
    wf_text *text = user;
    wf_text_printf(text, "%s%s, on the backend %s\n  %s, %s through %s, %s\n",
                   text->length > 0 ? "\n" : "", info->name, weft_backend_name(info->backend_id),
                   kinds[info->kind], info->backend, info->library, info->driver);
    if (info->unusable) {
        wf_text_printf(text, "  not usable: %s\n", info->unusable);
        return;
    }
    if (info->backend_id == WEFT_BACKEND_CPU) {
        wf_text_printf(text, "  runs all but custom kernels, which need WGSL\n");
        return;
    }
    write_tensor_cores(text, info);
    wf_text_printf(text, "  features:     %s", info->features ? "" : "none");
    write_features(text, info, "");
    wf_text_printf(text,
                   "\n  buffers:      %" PRIu64 " MiB each, %" PRIu64 " MiB a binding, %" PRIu32
                   " a kernel\n",
                   info->max_buffer_bytes / WF_MIB, info->max_binding_bytes / WF_MIB,
                   info->max_storage_buffers);
    wf_text_printf(text, "  workgroups:   %" PRIu32 " threads, %" PRId64 " KiB\n",
                   info->max_workgroup_threads, info->max_workgroup_bytes / WF_KIB);
}

static void write_string(wf_text *text, const char *key, const char *value) {
    wf_text_printf(text, "\"%s\": ", key);
    if (value)
        wf_text_json_string(text, value, strlen(value));
    wf_text_printf(text, value ? ", " : "null, ");
}

static void write_json(const weft_device_info *info, void *user) {
    wf_text *text = user;
    wf_text_printf(text, "%s\n  {", text->length > 0 ? "," : "");
    write_string(text, "name", info->name);
    write_string(text, "kind", kinds[info->kind]);
    write_string(text, "backend", info->backend);
    write_string(text, "backend_id", weft_backend_name(info->backend_id));
    write_string(text, "library", info->library);
    write_string(text, "driver", info->driver);
    write_string(text, "unusable", info->unusable);
    wf_text_printf(text, "\"features\": [");
    write_features(text, info, "\"");
    wf_text_printf(text,
                   "], \"limits\": {\"max_buffer_bytes\": %" PRIu64
                   ", \"max_binding_bytes\": %" PRIu64 ", \"max_storage_buffers\": %" PRIu32
                   ", \"max_workgroup_bytes\": %" PRIu32 ", \"max_workgroup_threads\": %" PRIu32
                   "}}",
                   info->max_buffer_bytes, info->max_binding_bytes, info->max_storage_buffers,
                   info->max_workgroup_bytes, info->max_workgroup_threads);
}

static int run(const cli_command *command, int argc, char **argv) {
    bool json = false;
    const cli_flag flags[] = {{"json", NULL, "print a JSON array", .on = &json}, {0}};
    cli_operands operands;
    int parsed = cli_parse(command, flags, argc, argv, &operands);
    if (parsed != CLI_GO_ON)
        return parsed;
    if (operands.count > 0)
        return cli_wrong_call(command, "unexpected \"%s\"", operands.items[0]);
    wf_text text = {0};
    weft_status status = weft_list_adapters(json ? write_json : write_plain, &text);
    if (status == WEFT_OK && text.failed)
        status = wf_fail_memory();
    if (status == WEFT_OK)
        printf(json ? "[%s\n]\n" : "%s", wf_text_string(&text));
    wf_text_free(&text);
    return cli_finish(status);
}

const cli_command cli_devices = {
    .name = "devices",
    .operands = "",
    .summary = "List the adapters in order of preference, with their features and limits",
    .example = "weft devices --json",
    .run = run,
};
