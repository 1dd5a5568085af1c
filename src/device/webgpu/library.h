/* The header of the WebGPU library that the build chose, with that library's own additions. */
#ifndef WF_DEVICE_WEBGPU_LIBRARY_H
#define WF_DEVICE_WEBGPU_LIBRARY_H

#if defined(WF_DAWN)
#include <webgpu/webgpu.h>
#elif defined(WF_WGPU_29)
#include <webgpu/wgpu.h>
#else
#include <wgpu.h>
/* This was its name before 2025. */
typedef WGPUComputePassTimestampWrites WGPUPassTimestampWrites;
#endif

#endif
