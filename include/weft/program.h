/* Programs: graphs compiled for their model's device. A run allocates nothing and never waits. */
#ifndef WEFT_PROGRAM_H
#define WEFT_PROGRAM_H

#include "weft/plan.h"

WEFT_BEGIN_DECLS

typedef struct weft_program weft_program;

/* Compiles a graph's outputs and writes, and allocates all that a run needs. Programs share their
 * device's pipelines, and the device keeps the last 1,024 that no program uses any more. */
WEFT_API weft_status weft_program_create(const weft_graph *graph,
                                         const weft_compile_options *options,
                                         weft_program **program);
WEFT_API void weft_program_destroy(weft_program *program);

/* The plan that the program runs. It lives as long as the program. */
WEFT_API const weft_plan *weft_program_plan(const weft_program *program);

/* Uploads a whole input; `size` is its bytes in host memory. It holds until it is set again. */
WEFT_API weft_status weft_program_set(weft_program *program, const char *input, const void *data,
                                      size_t size);

/* From now on an input is read from `buffer`, or an output is written to it, starting at `offset`,
 * a multiple of 256. The buffer must outlive that use, and an output's buffer cannot be bound to
 * another name of the program. NULL goes back to the program's own buffer. */
WEFT_API weft_status weft_program_bind(weft_program *program, const char *name, weft_buffer *buffer,
                                       uint64_t offset);

/* Queues one run, and does not wait. */
WEFT_API weft_status weft_program_run(weft_program *program);

/* Waits, then reads a whole output of the latest run. */
WEFT_API weft_status weft_program_read(weft_program *program, const char *output, void *data,
                                       size_t size);

/* Queues that read. `data` must stay valid until weft_device_wait returns or a poll says that it
 * is there. Not for bool outputs. */
WEFT_API weft_status weft_program_fetch(weft_program *program, const char *output, void *data,
                                        size_t size);

/* Random ops are keyed by the number of earlier runs. Set it to repeat or resume a sequence. */
WEFT_API void weft_program_set_run_count(weft_program *program, uint64_t count);

/* Runs once, waits, and gives the device's seconds for each step of the plan. `count` is the room
 * in `seconds`. Needs WEFT_FEATURE_TIMESTAMPS. */
WEFT_API weft_status weft_program_profile(weft_program *program, double *seconds, int count);

WEFT_END_DECLS

#endif
