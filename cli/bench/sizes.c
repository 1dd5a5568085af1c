/* What a new size costs a session of any ONNX model: all that it does before the run. */
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "bench/workloads.h"
#include "weft/io.h"

enum {
    PLANS = 2, /* so that a size which comes round again is new again */
    FEWEST_SIZES = PLANS + 1
};

/* The values of one of a model's named sizes. */
typedef struct range {
    int64_t first, step, count;
} range;

typedef struct sweep {
    weft_onnx_session *session;
    const weft_onnx_info *info;
    weft_onnx_value *inputs;
    range (*ranges)[WEFT_MAX_RANK]; /* by input and axis */
    int64_t count;
} sweep;

/* Reads "N", "FIRST..LAST" or "FIRST..LAST/STEP", up to a comma. */
static weft_status read_range(const char *text, range *found) {
    char *end;
    const int64_t first = strtoll(text, &end, 10);
    const bool has_number = end > text;
    const int64_t last = strncmp(end, "..", 2) == 0 ? strtoll(end + 2, &end, 10) : first;
    const int64_t step = *end == '/' ? strtoll(end + 1, &end, 10) : 1;
    if (!has_number || (*end && *end != ',') || first < 0 || last < first || last > INT32_MAX ||
        step < 1)
        return wf_fail(
            WEFT_ERROR_ARGUMENT,
            "--dims takes NAME=N, NAME=FIRST..LAST or NAME=FIRST..LAST/STEP, not \"%.*s\"",
            (int)strcspn(text, ","), text);
    *found = (range){first, last > first ? step : 0, (last - first) / step + 1};
    return WEFT_OK;
}

/* Gives an entry of the list to each open size of its name, unless an earlier entry has. */
static weft_status apply_entry(sweep *self, const char *entry) {
    const size_t length = strcspn(entry, "=,");
    bool is_known = false;
    for (int i = 0; i < self->info->input_count && entry[length] == '='; i++) {
        const weft_onnx_port *port = &self->info->inputs[i];
        for (int axis = 0; axis < port->shape.rank; axis++) {
            const char *name = port->size_names[axis];
            if (!name || strlen(name) != length || strncmp(name, entry, length) != 0)
                continue;
            is_known = true;
            range *own = &self->ranges[i][axis];
            if (port->shape.dims[axis] < 0 && own->count == 0)
                WF_TRY(read_range(entry + length + 1, own));
            if (own->step > 0)
                self->count = self->count > 0 ? wf_min(self->count, own->count) : own->count;
        }
    }
    if (!is_known)
        return wf_fail(
            WEFT_ERROR_ARGUMENT,
            "\"%.*s\" in --dims sets none of the model's named sizes; weft inspect lists those",
            (int)strcspn(entry, ","), entry);
    return WEFT_OK;
}

/* An open size that is not listed is 1. */
static weft_status read_ranges(sweep *self, const char *list) {
    for (int i = 0; i < self->info->input_count; i++) {
        const weft_shape *shape = &self->info->inputs[i].shape;
        for (int axis = 0; axis < shape->rank; axis++)
            self->ranges[i][axis] = (range){shape->dims[axis] < 0 ? 1 : shape->dims[axis]};
    }
    for (const char *entry = list; entry; entry = strchr(entry, ',')) {
        entry += *entry == ',';
        WF_TRY(apply_entry(self, entry));
    }
    if (self->count < FEWEST_SIZES)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "--dims must give one size a range of %d or more values", FEWEST_SIZES);
    return WEFT_OK;
}

static void set_shapes(const sweep *self, int64_t turn) {
    for (int i = 0; i < self->info->input_count; i++) {
        weft_stored_tensor *input = &self->inputs[i].tensor;
        input->shape.rank = self->info->inputs[i].shape.rank;
        for (int axis = 0; axis < input->shape.rank; axis++)
            input->shape.dims[axis] =
                self->ranges[i][axis].first + turn * self->ranges[i][axis].step;
    }
}

/* Each is a buffer of zeros that holds its largest size. */
static weft_status create_inputs(const sweep *self, weft_device *device) {
    set_shapes(self, self->count - 1);
    for (int i = 0; i < self->info->input_count; i++) {
        weft_onnx_value *input = &self->inputs[i];
        const int64_t count = wf_max(weft_shape_count(input->tensor.shape), 0);
        input->tensor.dtype = self->info->inputs[i].dtype;
        WF_TRY(weft_buffer_create(device, (uint64_t)count * sizeof(uint32_t), &input->buffer));
    }
    return WEFT_OK;
}

static weft_status prepare_each_size(void *user) {
    const sweep *self = user;
    for (int64_t turn = 0; turn < self->count; turn++) {
        set_shapes(self, turn);
        WF_TRY(weft_onnx_session_prepare(self->session, self->inputs, self->info->input_count));
    }
    return WEFT_OK;
}

static weft_status measure(cli_trial *trial, const weft_onnx *onnx, sweep *self) {
    const weft_onnx_session_options options = {PLANS, .compile.precision = trial->precision};
    WF_TRY(read_ranges(self, trial->dims));
    WF_TRY(create_inputs(self, trial->device));
    WF_TRY(weft_onnx_session_create(onnx, trial->device, &options, &self->session));
    WF_TRY(prepare_each_size(self));
    const weft_device_usage before = weft_device_get_usage(trial->device);
    WF_TRY(cli_time(trial, prepare_each_size, self));
    trial->work = 1;
    trial->seconds /= (double)self->count;
    trial->runs *= self->count;
    if (weft_device_get_usage(trial->device).pipelines != before.pipelines)
        return wf_fail(WEFT_ERROR_DEVICE, "planning again compiled more pipelines");
    return WEFT_OK;
}

weft_status cli_bench_onnx_plan(cli_trial *trial) {
    weft_onnx *onnx;
    WF_TRY(weft_onnx_load(trial->onnx, &onnx));
    sweep self = {.info = weft_onnx_describe(onnx)};
    const int count = self.info->input_count;
    self.inputs = WF_NEW(&trial->arena, weft_onnx_value, count);
    self.ranges = wf_arena_alloc(&trial->arena, (size_t)count, sizeof *self.ranges);
    weft_status status = trial->arena.failed ? wf_fail_memory() : measure(trial, onnx, &self);
    for (int i = 0; i < count && self.inputs; i++)
        weft_buffer_destroy(self.inputs[i].buffer);
    weft_onnx_session_destroy(self.session);
    weft_onnx_close(onnx);
    return status;
}
