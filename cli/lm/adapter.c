#include "lm/adapter.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "weft/io.h"

#define MICRO 1e6

enum {
    MOST_NAME_LENGTH = 80
};

static void dump_kernel(const char *name, const char *wgsl, void *user) {
    cli_adapter *adapter = user;
    wf_text path = {0};
    wf_text_printf(&path, "%03d-", adapter->kernels_dumped++);
    for (size_t i = 0; name[i] != '\0' && i < MOST_NAME_LENGTH; i++)
        wf_text_append(&path, isalnum((unsigned char)name[i]) ? &name[i] : "_", 1);
    wf_text_printf(&path, ".wgsl");
    weft_status status =
        path.failed ? wf_fail_memory() : cli_results_write(&adapter->dumped, path.data, wgsl);
    if (status != WEFT_OK && adapter->dump_error[0] == '\0')
        snprintf(adapter->dump_error, sizeof adapter->dump_error, "%s", weft_last_error());
    wf_text_free(&path);
}

static void show_tuning(const weft_tuning *tuning, void *user) {
    (void)user;
    fprintf(stderr, "%s\n  %.1f us with %s", tuning->kernel, tuning->usual_seconds * MICRO,
            tuning->usual_tile);
    if (strcmp(tuning->best_tile, tuning->usual_tile) != 0)
        fprintf(stderr, ", %.1f us with %s", tuning->best_seconds * MICRO, tuning->best_tile);
    fprintf(stderr, ", the best of %d tiles", tuning->tiles);
    if (tuning->wrong > 0)
        fprintf(stderr, "; %d gave another result", tuning->wrong);
    fprintf(stderr, "\n");
}

weft_status cli_adapter_open(cli_adapter *adapter) {
    weft_device_options options = {.name = adapter->name,
                                   .backend = adapter->backend,
                                   .memory_budget = (uint64_t)(adapter->memory_mib * WF_MIB),
                                   .unchecked = adapter->unchecked,
                                   .threads = (int)adapter->threads,
                                   .turn = adapter->turn,
                                   .pipelines = weft_pipeline_cache()};
    if (adapter->dump_folder) {
        WF_TRY(wf_folder_create(adapter->dump_folder));
        WF_TRY(cli_results_open(&adapter->dumped, adapter->dump_folder, 0,
                                adapter->kernels_dumped > 0));
        options.on_kernel = dump_kernel;
        options.user = adapter;
    }
    weft_status status = weft_device_open(&options, &adapter->device);
    if (status == WEFT_OK && adapter->dump_folder &&
        weft_device_describe(adapter->device)->backend_id == WEFT_BACKEND_CPU)
        fprintf(
            stderr,
            "weft: the backend cpu runs no WGSL, so there is none to dump; try --device wgsl.\n");
    if (status == WEFT_OK && weft_tunings_load(adapter->device) != WEFT_OK)
        fprintf(stderr, "weft: %s. The built-in tiles are used; tuning replaces the file.\n",
                weft_last_error());
    if (status == WEFT_OK && adapter->tune)
        status = weft_device_tune(adapter->device, show_tuning, NULL);
    return status == WEFT_OK ? status : cli_adapter_close(adapter, status);
}

weft_status cli_adapter_close(cli_adapter *adapter, weft_status status) {
    if (status == WEFT_OK && adapter->tune && adapter->device)
        status = weft_tunings_store(adapter->device);
    weft_device_close(adapter->device);
    adapter->device = NULL;
    if (status == WEFT_OK && adapter->dump_error[0] != '\0')
        status = wf_fail(WEFT_ERROR_IO, "%s", adapter->dump_error);
    /* A run that failed has still shown its kernels, and is often the one to look at. */
    return cli_results_close(&adapter->dumped, adapter->kernels_dumped > 0, status);
}

void cli_adapter_announce(const cli_adapter *adapter) {
    const weft_device_info *info = weft_device_describe(adapter->device);
    if (info->backend_id == WEFT_BACKEND_CPU)
        fprintf(stderr, "Device: %s (%s). A GPU is far faster.\n", info->name, info->driver);
    else
        fprintf(stderr, "Device: %s%s\n", info->name,
                info->kind == WEFT_DEVICE_CPU ? ". It imitates a GPU; the backend cpu is faster."
                                              : "");
}
