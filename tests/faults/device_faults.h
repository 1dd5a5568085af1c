/* Faults of the device, made between Weft and the real Vulkan driver or WebGPU library. */
#ifndef TESTS_FAULTS_DEVICE_FAULTS_H
#define TESTS_FAULTS_DEVICE_FAULTS_H

#include "faults/faults.h"

/* A sweep in which each new buffer in turn is refused, as by a GPU that is full. */
void sweep_buffers(const char *name, scenario *run, void *user);

/* A sweep in which the device is destroyed at each of several kinds of call in turn. The scenario
 * opens a device of its own. */
void sweep_losses(const char *name, scenario *run, void *user);

#endif
