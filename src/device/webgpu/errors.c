/* Turning WebGPU's errors, on which wgpu-native would end the process, into statuses. */
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "device/webgpu/webgpu.h"

/* wgpu-native has no scope for internal errors. */
static const WGPUErrorFilter filters[] = {WGPUErrorFilter_OutOfMemory, WGPUErrorFilter_Validation};

typedef struct caught_error {
    WGPUErrorType type;
    char message[WF_MESSAGE_SIZE];
} caught_error;

void wf_wgpu_copy_cause(WGPUStringView message, char line[WF_MESSAGE_SIZE]) {
    size_t length = 0;
    for (size_t i = 0; message.data && i < message.length && message.data[i]; i++) {
        char next = message.data[i];
        /* Bytes past ASCII draw the frames around quoted source. */
        bool blank = (unsigned char)next <= ' ' || (unsigned char)next > '~';
        if (length + 1 < WF_MESSAGE_SIZE && (!blank || (length > 0 && line[length - 1] != ' ')))
            line[length++] = (char)(blank ? ' ' : next);
    }
    if (length > 0 && line[length - 1] == ' ')
        length--;
    line[length] = '\0';
    static const char preamble[] = "Caused by: ";
    const char *cause = strstr(line, preamble);
    if (cause)
        memmove(line, cause + strlen(preamble), strlen(cause + strlen(preamble)) + 1);
}

/* Leaves the thread's last error alone, which a callback must: one runs even as a device closes. */
static void note_failure(wf_webgpu *backend, weft_status status, const char *action,
                         WGPUStringView cause) {
    if (backend->failure != WEFT_OK)
        return;
    char line[WF_MESSAGE_SIZE];
    wf_wgpu_copy_cause(cause, line);
    backend->failure = status;
    int room = WF_MESSAGE_SIZE - (int)(strlen(action) + sizeof ": ");
    snprintf(backend->failure_message, WF_MESSAGE_SIZE, "%s%s%.*s", action, line[0] ? ": " : "",
             room, line);
}

weft_status wf_wgpu_fail(wf_webgpu *backend, weft_status status, const char *action,
                         WGPUStringView cause) {
    note_failure(backend, status, action, cause);
    return wf_fail(backend->failure, "%s", backend->failure_message);
}

static void on_lost(const WGPUDevice *device, WGPUDeviceLostReason reason, WGPUStringView message,
                    void *backend, void *unused) {
    (void)device;
    (void)reason;
    (void)unused;
    note_failure(backend, WEFT_ERROR_DEVICE_LOST, "the device was lost", message);
}

static void on_uncaptured(const WGPUDevice *device, WGPUErrorType type, WGPUStringView message,
                          void *backend, void *unused) {
    (void)device;
    (void)type;
    (void)unused;
    note_failure(backend, WEFT_ERROR_DEVICE, "the device failed", message);
}

void wf_wgpu_listen(wf_webgpu *backend, WGPUDeviceDescriptor *descriptor) {
    descriptor->deviceLostCallbackInfo = (WGPUDeviceLostCallbackInfo){
        .mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_lost, .userdata1 = backend};
    descriptor->uncapturedErrorCallbackInfo =
        (WGPUUncapturedErrorCallbackInfo){.callback = on_uncaptured, .userdata1 = backend};
}

static void on_scope_end(WGPUPopErrorScopeStatus status, WGPUErrorType type, WGPUStringView message,
                         void *result, void *unused) {
    (void)status;
    (void)unused;
    caught_error *error = result;
    /* Running out of memory is the cause of whatever else went wrong in the same scope. */
    if (type != WGPUErrorType_NoError && error->type != WGPUErrorType_OutOfMemory) {
        error->type = type;
        wf_wgpu_copy_cause(message, error->message);
    }
}

/* A write reports a loss to the open scopes, even one of no bytes. */
void wf_wgpu_touch(wf_webgpu *backend) {
    const uint32_t nothing = 0;
    wgpuQueueWriteBuffer(backend->queue, backend->staging, 0, &nothing, 0);
}

weft_status wf_wgpu_begin(wf_webgpu *backend) {
    if (backend->failure != WEFT_OK)
        return wf_fail(backend->failure, "%s", backend->failure_message);
    for (size_t i = 0; i < WF_COUNT(filters); i++)
        wgpuDevicePushErrorScope(backend->device, filters[i]);
    return WEFT_OK;
}

weft_status wf_wgpu_end(wf_webgpu *backend, weft_status invalid, const char *action) {
    caught_error error;
    error.type = WGPUErrorType_NoError;
    WGPUPopErrorScopeCallbackInfo callback = {
        .mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_scope_end, .userdata1 = &error};
    /* wgpu-native answers at once. */
    for (size_t i = 0; i < WF_COUNT(filters); i++)
        wgpuDevicePopErrorScope(backend->device, callback);
    if (backend->failure != WEFT_OK)
        return wf_fail(backend->failure, "%s", backend->failure_message);
    if (error.type == WGPUErrorType_NoError)
        return WEFT_OK;
    /* Some calls on a lost device report a plain validation error. */
    if (strstr(error.message, "device is lost"))
        return wf_wgpu_fail(backend, WEFT_ERROR_DEVICE_LOST, "the device was lost",
                            (WGPUStringView){0});
    if (invalid == WEFT_ERROR_DEVICE)
        return wf_wgpu_fail(backend, invalid, action, wf_string_view(error.message));
    if (error.type == WGPUErrorType_OutOfMemory || strstr(error.message, "Not enough memory"))
        return wf_fail(WEFT_ERROR_MEMORY, "%s: the device is out of memory", action);
    return wf_fail(invalid, "%s: %s", action, error.message);
}
