/* Tuning: timing the tiles that a product or a convolution could have, and keeping the fastest.
 *
 * A tuning belongs to one kernel at its sizes, as this version of Weft writes it. Kernels with none
 * get their tile from a built-in estimate. weft/io.h keeps tunings in a cache on the disk. */
#ifndef WEFT_TUNE_H
#define WEFT_TUNE_H

#include "weft/device.h"
#include "weft/host.h"

WEFT_BEGIN_DECLS

/* What timing one kernel found. Its strings last while it is visited. */
typedef struct weft_tuning {
    const char *kernel; /* its name in a plan */
    const char *usual_tile, *best_tile;
    double usual_seconds, best_seconds;
    int tiles; /* that were tried */
    int wrong; /* those of them whose result differed from the usual tile's, and so lost */
} weft_tuning;

/* From now on, creating a program first tunes each of its kernels that has not been since this
 * call, on made-up operands. That blocks, and needs WEFT_FEATURE_TIMESTAMPS. `visit` may be NULL.
 */
WEFT_API weft_status weft_device_tune(weft_device *device,
                                      void (*visit)(const weft_tuning *tuning, void *user),
                                      void *user);

/* How many kernels the device has a tuning for. */
WEFT_API int weft_tunings_count(const weft_device *device);

/* Writes all of a device's tunings, as JSON. */
WEFT_API weft_status weft_tunings_write(const weft_device *device, weft_writer writer);

/* Adds what weft_tunings_write wrote, for the programs that are created later. A text that is
 * damaged, or from another adapter, driver or WebGPU library, is WEFT_ERROR_FORMAT and adds none.
 */
WEFT_API weft_status weft_tunings_read(weft_device *device, const weft_host *host, const char *text,
                                       size_t size);

WEFT_END_DECLS

#endif
