/* What the files of the WebGPU backend share. It runs on wgpu-native. */
#ifndef WF_DEVICE_WEBGPU_WEBGPU_H
#define WF_DEVICE_WEBGPU_WEBGPU_H

#include <wgpu.h>

#include "device/table.h"

enum {
    WF_STAGING_BYTES = 64 * 1024,
    WF_WGPU_FEATURE_COUNT = 4
};

/* Commands that are not submitted yet. */
typedef struct wf_held {
    WGPUCommandEncoder encoder;  /* NULL if there are none */
    WGPUComputePassEncoder pass; /* NULL unless the last was a dispatch */
    double work;
    char bytes[WF_STAGING_BYTES]; /* what their copies expect in the staging buffer */
    size_t byte_count;
} wf_held;

typedef struct wf_webgpu {
    WGPUInstance instance; /* NULL for the caller's own device */
    WGPUDevice device;
    bool shared; /* the caller has its handle, and may put work between Weft's */
    WGPUQueue queue;
    wf_description description;

    /* The first error of the device, which every later call repeats. */
    weft_status failure;
    char failure_message[WF_MESSAGE_SIZE];

    wf_held held;
    double given_work; /* submitted since the device was last seen idle */
    WGPUBuffer staging;
    struct wf_read *reads;      /* under way */
    struct wf_read *spare;      /* finished small reads, whose staging buffers serve again */
    uint64_t unsubmitted_bytes; /* written since the last submit */
} wf_webgpu;

typedef struct wf_wgpu_pipeline {
    WGPUComputePipeline pipeline;
    WGPUBindGroupLayout layout;
    bool trusted;
} wf_wgpu_pipeline;

/* wgpu-native aborts on an error that no scope catches, so every call to it stands between these
 * two. wf_wgpu_end gives `invalid` for a validation error, with "<action>: <cause>" as its message.
 * WEFT_ERROR_DEVICE and a lost device stick. */
weft_status wf_wgpu_begin(wf_webgpu *backend);
weft_status wf_wgpu_end(wf_webgpu *backend, weft_status invalid, const char *action);

/* Makes a failure stick, unless there is one already, and reports the one that stands. */
weft_status wf_wgpu_fail(wf_webgpu *backend, weft_status status, const char *action,
                         WGPUStringView cause);

/* Makes `backend` hear of a loss, and of errors outside any scope. */
void wf_wgpu_listen(wf_webgpu *backend, WGPUDeviceDescriptor *descriptor);

/* Copies the cause from a library's message, which runs over many lines, as one line. */
void wf_wgpu_copy_cause(WGPUStringView message, char line[WF_MESSAGE_SIZE]);

/* The encoder of the held commands, with no pass open. */
WGPUCommandEncoder wf_wgpu_encoder(wf_webgpu *backend);
void wf_wgpu_encode(WGPUComputePassEncoder pass, const wf_dispatch *dispatches, int count);

/* Finishes that encoder, ends the open scopes, and submits if all went well. */
weft_status wf_wgpu_submit_held(wf_webgpu *backend);

/* Submits the held commands, if there are any. */
weft_status wf_wgpu_flush(wf_webgpu *backend);
void wf_wgpu_drop_held(wf_webgpu *backend);

/* Frees what the reads hold, and delivers none. */
void wf_wgpu_release_reads(wf_webgpu *backend);

/* Makes the next wf_wgpu_end notice a loss. Otherwise only the device's own callback hears of it,
 * which is not ours on the caller's device, and may hear late. */
void wf_wgpu_touch(wf_webgpu *backend);

/* The weft_feature bits as the library names them. */
typedef struct wf_feature_name {
    weft_feature feature;
    WGPUFeatureName name;
} wf_feature_name;

extern const wf_feature_name wf_feature_names[WF_WGPU_FEATURE_COUNT];

WGPUInstance wf_wgpu_create_instance(void);

/* With no adapter, it describes the caller's device as far as that is known. */
void wf_wgpu_describe_adapter(WGPUAdapter adapter, wf_description *description);
void wf_wgpu_describe_limits(const WGPULimits *limits, weft_device_info *info);

/* The backend of a device that is the caller's. `adapter` may be NULL. */
weft_status wf_wgpu_borrow(WGPUAdapter adapter, WGPUDevice device, void **self);

static inline WGPUStringView wf_string_view(const char *text) {
    return (WGPUStringView){text, WGPU_STRLEN};
}

/* The functions of the table. */
weft_status wf_wgpu_survey(wf_survey *found);
void wf_wgpu_end_survey(wf_survey *found);
weft_status wf_wgpu_create_buffer(void *self, uint64_t size, wf_backend_buffer **buffer);
void wf_wgpu_release_buffer(void *self, wf_backend_buffer *buffer);
weft_status wf_wgpu_write(void *self, wf_backend_range to, const void *data);
weft_status wf_wgpu_copy(void *self, wf_backend_range to, wf_backend_range from);
weft_status wf_wgpu_read(void *self, wf_backend_range from, void *data);
weft_status wf_wgpu_compile(void *self, const wf_shader *shaders, int count,
                            wf_pipeline **pipelines);
void wf_wgpu_release_pipeline(void *self, wf_pipeline *handle);
weft_status wf_wgpu_bind(void *self, wf_pipeline *pipeline, const wf_backend_range *ranges,
                         int count, wf_bind_group **group);
void wf_wgpu_release_bind_group(void *self, wf_bind_group *group);
weft_status wf_wgpu_submit(void *self, const wf_dispatch *dispatches, int count);
weft_status wf_wgpu_time(void *self, const wf_dispatch *dispatches, int count, double *seconds);
weft_status wf_wgpu_wait(void *self, bool block, bool *idle);
bool wf_wgpu_is_reading(const void *self, const void *data, size_t size);

#endif
