/* For programs that use webgpu.h themselves: share one WGPUDevice and its buffers with Weft. Both
 * must use the same WebGPU library. */
#ifndef WEFT_INTEROP_H
#define WEFT_INTEROP_H

#include "weft/device.h"

WEFT_BEGIN_DECLS

/* WGPUAdapter, WGPUDevice and WGPUBuffer point to these. */
struct WGPUAdapterImpl;
struct WGPUDeviceImpl;
struct WGPUBufferImpl;

/* Runs Weft on your device, with the features and limits that you gave it, and on its queue. The
 * adapter chooses the tiles; with NULL they are the portable ones. `name`, `power` and
 * `unchecked` of the options are unused. Weft holds a reference to the device. Its errors never
 * reach your callbacks, but a loss does: give the device a callback for that, since wgpu-native's
 * own aborts. Weft pushes error scopes on the device, so no other thread may use it during a call.
 */
WEFT_API weft_status weft_device_wrap(struct WGPUAdapterImpl *adapter,
                                      struct WGPUDeviceImpl *handle,
                                      const weft_device_options *options, weft_device **device);

/* Lets Weft use your buffer, and holds a reference to it. It needs the usage Storage, and also
 * CopySrc for Weft to read it and CopyDst for Weft to write it. It must not be mapped while Weft
 * uses it, and is outside the budget. */
WEFT_API weft_status weft_buffer_wrap(weft_device *device, struct WGPUBufferImpl *handle,
                                      weft_buffer **buffer);

/* The handles behind Weft's objects. No reference is added. Once you have the device's, Weft holds
 * back no run, as on a device of yours.
 *
 * Only the WebGPU backend has them. A device for which no backend was named moves there if you ask
 * for its handle before you use it. Otherwise these give NULL, and weft_last_error says why. */
WEFT_API struct WGPUDeviceImpl *weft_device_handle(const weft_device *device);
WEFT_API struct WGPUBufferImpl *weft_buffer_handle(const weft_buffer *buffer);

WEFT_END_DECLS

#endif
