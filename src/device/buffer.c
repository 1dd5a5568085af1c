#include <inttypes.h>
#include <stdlib.h>

#include "base/size.h"
#include "device/device.h"
#include "device/process_limits.h"

enum {
    WORD = 4,
    /* No buffer is empty, and each holds a whole number of vec4s. */
    GRANULE = 16,
    /* The most that one staging buffer holds. */
    TRANSFER_BYTES = 64 * 1024 * 1024
};

static double mebibytes(uint64_t bytes) {
    return (double)bytes / (double)WF_MIB;
}

weft_status wf_device_check_budget(const weft_device *device, uint64_t bytes, const char *what) {
    const weft_device_usage *usage = &device->usage;
    if (wf_imitates_a_gpu(&device->info)) {
        WF_TRY(wf_check_address_space(bytes, what));
        WF_TRY(wf_check_file_size(usage->bytes + bytes));
    }
    if (bytes <= usage->budget - usage->bytes)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_MEMORY,
                   "%s needs %.1f MiB of device memory, but the memory budget is %.1f MiB and "
                   "%.1f MiB are in use",
                   what, mebibytes(bytes), mebibytes(usage->budget), mebibytes(usage->bytes));
}

weft_status weft_buffer_create(weft_device *device, uint64_t size, weft_buffer **result) {
    WF_REQUIRE(device);
    WF_REQUIRE(result);
    *result = NULL;
    if (size % WORD != 0)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "weft_buffer_create: the size %" PRIu64 " is not a multiple of 4", size);
    if (size > device->info.max_buffer_bytes / GRANULE * GRANULE)
        return wf_fail(WEFT_ERROR_LIMIT,
                       "a buffer of %" PRIu64 " bytes is past the device's limit maxBufferSize, "
                       "%" PRIu64,
                       size, device->info.max_buffer_bytes);
    uint64_t charged = (uint64_t)wf_round_up(wf_max((int64_t)size, 1), GRANULE);
    WF_TRY(wf_device_check_budget(device, charged, "a buffer"));
    weft_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer)
        return wf_fail_memory();
    *buffer = (weft_buffer){
        .device = device, .size = size, .charged = charged, .readable = true, .writable = true};
    weft_status status = wf_backend_create_buffer(device->backend, charged, &buffer->handle);
    if (status != WEFT_OK) {
        free(buffer);
        return status;
    }
    device->usage.bytes += charged;
    if (device->usage.bytes > device->usage.peak_bytes)
        device->usage.peak_bytes = device->usage.bytes;
    *result = buffer;
    return WEFT_OK;
}

void weft_buffer_destroy(weft_buffer *buffer) {
    if (!buffer)
        return;
    buffer->device->usage.bytes -= buffer->charged;
    wf_backend_release_buffer(buffer->device->backend, buffer->handle);
    free(buffer);
}

uint64_t weft_buffer_size(const weft_buffer *buffer) {
    return buffer ? buffer->size : 0;
}

static weft_status check_transfer(const weft_buffer *buffer, uint64_t offset, uint64_t size,
                                  bool writes, const char *function) {
    if (offset % WORD != 0 || size % WORD != 0)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "%s: the offset %" PRIu64 " and the size %" PRIu64 " must be multiples of 4",
                       function, offset, size);
    if (offset > buffer->size || size > buffer->size - offset)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "%s: %" PRIu64 " bytes at offset %" PRIu64
                       " do not fit a buffer of %" PRIu64,
                       function, size, offset, buffer->size);
    if (writes ? !buffer->writable : !buffer->readable)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s: the buffer lacks the usage %s", function,
                       writes ? "CopyDst" : "CopySrc");
    return WEFT_OK;
}

/* The share of a transfer of `size` bytes that starts `done` bytes in. */
static wf_backend_range share_of(const weft_buffer *buffer, uint64_t offset, size_t size,
                                 size_t done) {
    size_t left = size - done;
    return (wf_backend_range){buffer->handle, offset + done,
                              left < TRANSFER_BYTES ? left : TRANSFER_BYTES};
}

weft_status weft_buffer_write(weft_buffer *buffer, uint64_t offset, const void *data, size_t size) {
    WF_REQUIRE(buffer);
    if (size > 0)
        WF_REQUIRE(data);
    WF_TRY(check_transfer(buffer, offset, size, true, __func__));
    for (size_t done = 0; done < size; done += TRANSFER_BYTES)
        WF_TRY(wf_backend_write(buffer->device->backend, share_of(buffer, offset, size, done),
                                (const char *)data + done));
    return WEFT_OK;
}

weft_status weft_buffer_fetch(weft_buffer *buffer, uint64_t offset, void *data, size_t size) {
    WF_REQUIRE(buffer);
    if (size > 0)
        WF_REQUIRE(data);
    WF_TRY(check_transfer(buffer, offset, size, false, "reading a buffer"));
    for (size_t done = 0; done < size; done += TRANSFER_BYTES) {
        weft_status status = wf_backend_read(
            buffer->device->backend, share_of(buffer, offset, size, done), (char *)data + done);
        if (status != WEFT_OK) {
            /* The caller may free `data` now, so no read under way may arrive later. */
            bool idle;
            (void)wf_backend_wait(buffer->device->backend, true, &idle);
            return status;
        }
    }
    return WEFT_OK;
}

weft_status weft_buffer_read(weft_buffer *buffer, uint64_t offset, void *data, size_t size) {
    WF_REQUIRE(buffer);
    WF_TRY(weft_buffer_fetch(buffer, offset, data, size));
    bool idle;
    return wf_backend_wait(buffer->device->backend, true, &idle);
}

weft_status weft_buffer_copy(weft_buffer *to, uint64_t to_offset, weft_buffer *from,
                             uint64_t from_offset, uint64_t size) {
    WF_REQUIRE(to);
    WF_REQUIRE(from);
    if (to->device != from->device || to->handle == from->handle)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "weft_buffer_copy: needs two different buffers of one device");
    WF_TRY(check_transfer(to, to_offset, size, true, __func__));
    WF_TRY(check_transfer(from, from_offset, size, false, __func__));
    if (size == 0)
        return WEFT_OK;
    return wf_backend_copy(to->device->backend, (wf_backend_range){to->handle, to_offset, size},
                           (wf_backend_range){from->handle, from_offset, size});
}
