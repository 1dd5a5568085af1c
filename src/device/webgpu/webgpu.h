/* What the files of the webgpu.h backend share. */
#ifndef WF_DEVICE_WEBGPU_WEBGPU_H
#define WF_DEVICE_WEBGPU_WEBGPU_H

#include "base/error.h"
#include "device/backend.h"
#include "device/webgpu/library.h"

enum {
    WF_LABEL_SIZE = 256,
    WF_STAGING_BYTES = 64 * 1024,
    WF_TRAY_COUNT = 8
};

/* A weft_device_info with room for its text. It must not move. */
typedef struct wf_description {
    weft_device_info info;
    char name[WF_LABEL_SIZE];
    char driver[WF_LABEL_SIZE];
} wf_description;

/* Commands that are not submitted yet. */
typedef struct wf_held {
    WGPUCommandEncoder encoder;  /* NULL if there are none */
    WGPUComputePassEncoder pass; /* NULL unless the last was a dispatch */
    double work;
    char bytes[WF_STAGING_BYTES]; /* what their copies expect in the staging buffer */
    size_t byte_count;
} wf_held;

struct wf_backend {
    WGPUInstance instance; /* NULL for a borrowed device of wgpu-native */
    WGPUDevice device;
    bool borrowed; /* it is the caller's own */
    bool shared;   /* the caller has its handle, and may put work between Weft's */
    WGPUQueue queue;
    wf_description description;

    /* The first error of the device, which every later call repeats. */
    weft_status failure;
    char failure_message[WF_MESSAGE_SIZE];

    wf_held held;
    double given_work; /* submitted since the device was last seen idle */
    WGPUBuffer staging;
    struct wf_read *reads;           /* under way */
    struct wf_read *spare;           /* finished small reads, whose staging buffers serve again */
    uint64_t unsubmitted_bytes;      /* written since the last submit */
    WGPUFuture work_done;            /* what a poll of Dawn asks after; each submit clears it */
    WGPUBuffer trays[WF_TRAY_COUNT]; /* that carry Dawn's large writes; made as needed */
};

struct wf_pipeline {
    WGPUComputePipeline pipeline;
    WGPUBindGroupLayout layout;
    bool trusted;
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

/* Copies the cause from a library's message, which runs over many lines, as one line. */
void wf_wgpu_copy_cause(WGPUStringView message, char line[WF_MESSAGE_SIZE]);

/* The encoder of the held commands, with no pass open. */
WGPUCommandEncoder wf_wgpu_encoder(wf_backend *backend);
void wf_wgpu_encode(WGPUComputePassEncoder pass, const wf_dispatch *dispatches, int count);

/* Finishes that encoder, ends the open scopes, and submits if all went well. */
weft_status wf_wgpu_submit(wf_backend *backend);

/* Submits the held commands, if there are any. */
weft_status wf_wgpu_flush(wf_backend *backend);
void wf_wgpu_drop_held(wf_backend *backend);

/* Frees what the reads hold, and delivers none. */
void wf_wgpu_release_reads(wf_backend *backend);

void wf_wgpu_describe_adapter(WGPUAdapter adapter, wf_description *description);
/* Keeps WEFT_FEATURE_MATRIX_UNITS only if `info` has all that it promises. */
void wf_wgpu_settle_tensor_cores(weft_device_info *info);
void wf_wgpu_describe_limits(const WGPULimits *limits, weft_device_info *info);

/* Keeps the drivers that cannot be loaded time and again in the process, if they are there. */
void wf_wgpu_keep_drivers(void);

/* The best usable adapter whose name contains `name`, or of all if that is NULL. */
weft_status wf_wgpu_choose_adapter(const weft_device_options *options, WGPUInstance *instance,
                                   WGPUAdapter *adapter);

static inline WGPUStringView wf_string_view(const char *text) {
    return (WGPUStringView){text, WGPU_STRLEN};
}

/* The rest differs between the libraries: native.c and dawn.c each define it. */

/* The weft_feature bits as the library names them. */
typedef struct wf_feature_name {
    weft_feature feature;
    WGPUFeatureName name;
} wf_feature_name;

enum {
    WF_FEATURE_COUNT = 4
};
extern const wf_feature_name wf_feature_names[WF_FEATURE_COUNT];

WGPUInstance wf_wgpu_create_instance(void);

/* An array to free, or NULL if there is no memory for it. */
WGPUAdapter *wf_wgpu_find_adapters(WGPUInstance instance, size_t *count);

/* Adds what only this library tells. `adapter` may be NULL if `info` has no features. */
void wf_wgpu_describe_extras(WGPUAdapter adapter, weft_device_info *info);

/* The callback runs before this returns. */
void wf_wgpu_request_device(wf_backend *backend, WGPUAdapter adapter,
                            WGPUDeviceDescriptor descriptor, bool unchecked,
                            WGPURequestDeviceCallbackInfo callback);

/* The first and the last thing that is done with backend->device. */
void wf_wgpu_attach(wf_backend *backend);
void wf_wgpu_detach(wf_backend *backend);

void wf_wgpu_await(wf_backend *backend, WGPUFuture future);

/* Runs the callbacks that are due, with `block` after all work, and tells whether all is done. */
bool wf_wgpu_poll(wf_backend *backend, bool block);

/* Makes the next wf_wgpu_end notice a loss. Otherwise only the device's own callback hears of it,
 * which is not ours on a borrowed device, and may hear late. */
void wf_wgpu_touch(wf_backend *backend);

double wf_wgpu_nanoseconds_per_tick(const wf_backend *backend);

/* These run inside open scopes, which catch the errors that they do not return. */
void wf_wgpu_write(wf_backend *backend, wf_backend_range to, const void *data);
weft_status wf_wgpu_create_module(wf_backend *backend, const wf_shader *shader,
                                  WGPUShaderModule *module);
weft_status wf_wgpu_create_pipelines(wf_backend *backend,
                                     const WGPUComputePipelineDescriptor *descriptors, int count,
                                     wf_pipeline **pipelines);

#endif
