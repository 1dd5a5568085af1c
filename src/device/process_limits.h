/* The limits that ulimit sets. A driver that compiles or runs kernels on the CPU crashes when it
 * meets one, so Weft stops first. Where no limit is set, each check is one quick system call. */
#ifndef WF_DEVICE_PROCESS_LIMITS_H
#define WF_DEVICE_PROCESS_LIMITS_H

#include <stdbool.h>
#include <stdint.h>

#include "weft/status.h"

bool wf_address_space_is_limited(void);

/* Fails unless the address space has room to load the drivers and start their threads. */
weft_status wf_check_room_for_drivers(void);

/* Fails unless it has room for `bytes` more, and then still for the driver's own work. */
weft_status wf_check_address_space(uint64_t bytes, const char *what);

/* Lavapipe keeps all of its buffers in one file in memory. Fails unless that may hold `bytes`. */
weft_status wf_check_file_size(uint64_t bytes);

#endif
