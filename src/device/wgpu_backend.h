/* What the files of the wgpu-native backend share. */
#ifndef WF_DEVICE_WGPU_BACKEND_H
#define WF_DEVICE_WGPU_BACKEND_H

#include <wgpu.h>

#include "base/error.h"
#include "device/backend.h"

enum {
    WF_LABEL_SIZE = 256
};

/* A weft_device_info with room for its text. It must not move. */
typedef struct wf_description {
    weft_device_info info;
    char name[WF_LABEL_SIZE];
    char driver[WF_LABEL_SIZE];
} wf_description;

struct wf_backend {
    WGPUInstance instance; /* NULL for the caller's own device */
    WGPUDevice device;
    WGPUQueue queue;
    wf_description description;

    /* The first error of the device, which every later call repeats. */
    weft_status failure;
    char failure_message[WF_MESSAGE_SIZE];

    WGPUBuffer canary;          /* see wf_wgpu_touch */
    struct wf_read *reads;      /* under way */
    struct wf_read *spare;      /* finished small reads, whose staging buffers serve again */
    uint64_t unsubmitted_bytes; /* written since the last submit */
};

struct wf_pipeline {
    WGPUComputePipeline pipeline;
    WGPUBindGroupLayout layout;
};

/* wgpu-native aborts on an error that no scope catches, so every call to it stands between these
 * two. wf_wgpu_end gives `invalid` for a validation error, with "<action>: <cause>" as its message.
 * WEFT_ERROR_DEVICE and a lost device stick. */
weft_status wf_wgpu_begin(wf_backend *backend);
weft_status wf_wgpu_end(wf_backend *backend, weft_status invalid, const char *action);

/* Makes a failure stick, unless there is one already, and reports the one that stands. */
weft_status wf_wgpu_fail(wf_backend *backend, weft_status status, const char *action,
                         WGPUStringView cause);

/* Makes `backend` hear of a loss, and of errors outside any scope. */
void wf_wgpu_listen(wf_backend *backend, WGPUDeviceDescriptor *descriptor);

/* Makes the open scopes notice a loss. wgpu-native otherwise tells only the device's own callback,
 * which is not ours on the caller's device, and may tell it late. */
void wf_wgpu_touch(wf_backend *backend);

/* Finishes the encoder, ends the open scopes, and submits if all went well. */
weft_status wf_wgpu_submit(wf_backend *backend, WGPUCommandEncoder encoder);

/* Frees what the reads hold, and delivers none. */
void wf_wgpu_release_reads(wf_backend *backend);

void wf_wgpu_describe_adapter(WGPUAdapter adapter, wf_description *description);
void wf_wgpu_describe_limits(const WGPULimits *limits, weft_device_info *info);

/* The weft_feature bits as WebGPU names them. */
typedef struct wf_feature_name {
    weft_feature feature;
    WGPUFeatureName name;
} wf_feature_name;

enum {
    WF_FEATURE_COUNT = 4
};
extern const wf_feature_name wf_feature_names[WF_FEATURE_COUNT];

/* The best usable adapter whose name contains `name`, or of all if that is NULL. */
weft_status wf_wgpu_choose_adapter(const char *name, weft_power power, WGPUInstance *instance,
                                   WGPUAdapter *adapter);

static inline WGPUStringView wf_string_view(const char *text) {
    return (WGPUStringView){text, WGPU_STRLEN};
}

#endif
