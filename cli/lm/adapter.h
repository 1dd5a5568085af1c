/* What the commands that compute share: the flags that choose a device, and opening it. */
#ifndef CLI_ADAPTER_H
#define CLI_ADAPTER_H

#include "command.h"
#include "results.h"
#include "weft/device.h"

typedef struct cli_adapter {
    const char *name;
    weft_backend backend;
    int64_t memory_mib;
    int64_t threads;
    bool unchecked;
    bool tune;
    const char *dump_folder;
    unsigned turn; /* as in weft_device_options */
    weft_device *device;
    cli_results dumped;
    int kernels_dumped;
    char dump_error[WF_MESSAGE_SIZE]; /* the first failure to dump a kernel */
} cli_adapter;

/* Entries for a command's list of flags. */
/* clang-format off */
#define CLI_ADAPTER_FLAGS(adapter)                                                                 \
    {"device", "NAME", "part of an adapter's name, high-performance, low-power or wgsl",           \
     .text = &(adapter)->name},                                                                    \
    {"backend", "NAME", "vulkan, webgpu or cpu (the first that has a GPU, or else cpu)",           \
     .backend = &(adapter)->backend},                                                              \
    {"memory", "MIB", "the most device memory to use",                                             \
     .integer = &(adapter)->memory_mib, .least = 1, .most = INT32_MAX},                            \
    {"threads", "N", "for the backend cpu (one for each core)",                                    \
     .integer = &(adapter)->threads, .least = 1, .most = INT32_MAX},                               \
    {"unchecked", NULL, "no effect: Vulkan checks only custom kernels, and WebGPU all",            \
     .on = &(adapter)->unchecked},                                                                 \
    {"tune", NULL, "first time each kernel's tiles, and keep the fastest for later runs",          \
     .on = &(adapter)->tune},                                                                      \
    {"dump-wgsl", "DIR", "write each kernel's WGSL into this folder",                              \
     .text = &(adapter)->dump_folder}
/* clang-format on */

/* Sets adapter->device, and gives it the tunings of the cache. */
weft_status cli_adapter_open(cli_adapter *adapter);

/* Closes the device. Gives `status`, or if that is good, a failure to dump a kernel or to store new
 * tunings. Those are stored only after a good run. */
weft_status cli_adapter_close(cli_adapter *adapter, weft_status status);

/* Names the device on standard error, and says so if it is the CPU. */
void cli_adapter_announce(const cli_adapter *adapter);

#endif
