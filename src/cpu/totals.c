/* Reductions and scans of x [outer, length, inner] along its middle axis. */
#include "cpu/cpu.h"
#include "cpu/kernel.h"

enum {
    ROOM = 2048, /* elements of x are read at a time, and at most so many columns are in a task */
    WANTED_TASKS = 32,
    LEAST_PART_ELEMENTS = 4 * WF_TASK_ELEMENTS,
    LEAST_PART_ROWS = 16,
    MOST_PART_READS = 256 /* longer runs of additions lose precision */
};

static int64_t rows_in_a_read(int64_t inner) {
    return wf_max(ROOM / inner, 1);
}

int64_t wf_cpu_reduce_parts(const weft_shape *shape) {
    int64_t length = shape->dims[1], inner = shape->dims[2];
    int64_t tasks = shape->dims[0] * wf_ceil_div(inner, ROOM);
    int64_t worthwhile = wf_min(length * inner / LEAST_PART_ELEMENTS, length / LEAST_PART_ROWS);
    return wf_max(wf_min(WANTED_TASKS / tasks, worthwhile),
                  wf_ceil_div(length, MOST_PART_READS * rows_in_a_read(inner)));
}

/* A slot is one part of one outer index, and so one row of the result. */
typedef struct reduction {
    const wf_cpu_call *call;
    const wf_totals *totals;
    int64_t length, inner, parts, slots;
    int64_t slots_in_a_task;
} reduction;

static wf_word *begin_totals(const reduction *self, int64_t first, int64_t count) {
    wf_word *out = (wf_word *)wf_result_buffer(self->call, 0) + first;
    wf_best_loops()->ramp(out, self->totals->identity, 0, count);
    return out;
}

/* For slots so small that several are read at once. */
static void reduce_slots(void *argument, int64_t index, int thread) {
    (void)thread;
    const reduction *self = argument;
    int64_t size = self->length * self->inner, first = index * self->slots_in_a_task;
    int64_t slots = wf_min(self->slots_in_a_task, self->slots - first);
    wf_word *out = begin_totals(self, first * self->inner, slots * self->inner);
    for (int64_t done = 0; done < slots; done += ROOM / size) {
        _Alignas(WF_CACHE_LINE) wf_word room[ROOM];
        int64_t count = wf_min(ROOM / size, slots - done);
        const wf_word *x = wf_read_input(self->call, 0, (first + done) * size, count * size, room);
        for (int64_t i = 0; i < count; i++)
            self->totals->reduce(out + (done + i) * self->inner, x + i * size, self->length,
                                 self->inner);
    }
    wf_finish_elements(self->call, first * self->inner, slots * self->inner);
}

static void reduce_columns(void *argument, int64_t index, int thread) {
    (void)thread;
    const reduction *self = argument;
    int64_t slot = index % self->slots, column = index / self->slots * ROOM;
    int64_t columns = wf_min(ROOM, self->inner - column);
    int64_t share = wf_ceil_div(self->length, self->parts), row = slot % self->parts * share;
    int64_t end = wf_min(row + share, self->length), at_once = rows_in_a_read(self->inner);
    wf_word *out = begin_totals(self, slot * self->inner + column, columns);
    for (; row < end; row += at_once) {
        _Alignas(WF_CACHE_LINE) wf_word room[ROOM];
        int64_t rows = wf_min(at_once, end - row);
        int64_t first = (slot / self->parts * self->length + row) * self->inner + column;
        self->totals->reduce(out, wf_read_input(self->call, 0, first, rows * columns, room), rows,
                             columns);
    }
    wf_finish_elements(self->call, slot * self->inner + column, columns);
}

static const wf_totals *totals_of(const wf_cpu_kernel *kernel) {
    return wf_best_loops()->totals[kernel->attributes.combiner][kernel->dtype];
}

void wf_run_reduce(wf_cpu_call *call) {
    const wf_cpu_kernel *kernel = call->kernel;
    int64_t length = kernel->inputs[0].shape.dims[1], inner = kernel->shape.dims[2];
    reduction self = {call,
                      totals_of(kernel),
                      length,
                      inner,
                      kernel->shape.dims[1],
                      kernel->count / inner,
                      wf_items_in_a_task(length * inner)};
    if (self.parts == 1 && length * inner <= ROOM)
        wf_pool_run(call->pool, reduce_slots, &self, wf_ceil_div(self.slots, self.slots_in_a_task));
    else
        wf_pool_run(call->pool, reduce_columns, &self, self.slots * wf_ceil_div(inner, ROOM));
}

static void scan_share(const wf_cpu_call *call, int64_t first, int64_t count) {
    const int64_t *dims = call->kernel->shape.dims;
    wf_word *out = (wf_word *)wf_result_buffer(call, 0) + first;
    const wf_word *x = wf_read_input(call, 0, first, count, out);
    for (int64_t at = 0; at < count; at += dims[1] * dims[2])
        totals_of(call->kernel)->scan(out + at, x + at, dims[1], dims[2]);
    wf_finish_elements(call, first, count);
}

void wf_run_scan(wf_cpu_call *call) {
    const wf_cpu_kernel *kernel = call->kernel;
    wf_share_out(call, scan_share, kernel->count, wf_shape_span(&kernel->shape, 1, 3));
}
