#include "kernels/matmul/linear.h"

#include "kernels/blocks/blocks.h"
#include "kernels/elementwise.h"
#include "kernels/matmul/matvec.h"

enum {
    MOST_ROWS = 8,
    MOST_FLOAT_ROWS = 4, /* beyond these, tensor cores multiply floats faster */
    MOST_LENGTH = 1 << 17,
    LOAD_BYTES = 16,
    SUBGROUP = 32, /* a reduction group of this size needs no barrier */
    FEWEST_LANES = 4,
    MOST_UNROLLED = 4,
    /* Of workgroup memory: what the reductions take, and the most that leaves a core enough
     * workgroups. */
    REDUCTION_BYTES = 3 * 1024,
    MOST_STAGED_BYTES = 24 * 1024
};

static int load_of(weft_storage_type type) {
    return wf_is_quantized(type) ? WF_PAIR : LOAD_BYTES / wf_storage_types[type].block_bytes;
}

/* The values in one item of the weights' buffer: a block, or a load of floats. */
static int64_t unit_of(weft_storage_type type) {
    return wf_is_quantized(type) ? wf_storage_types[type].block_values : load_of(type);
}

bool wf_suits_linear(const wf_target *target, const wf_node *matmul) {
    const wf_node *weights = matmul->inputs[1], *stored = wf_storage_of(weights);
    const int64_t *dims = weights->shape.dims;
    bool prefers_tiles = wf_uses_tensor_cores(target) && !wf_is_quantized(stored->storage);
    if (stored->op != WF_VARIABLE || dims[0] != 1 || dims[1] > MOST_LENGTH || matmul->count == 0 ||
        matmul->shape.dims[1] > (prefers_tiles ? MOST_FLOAT_ROWS : MOST_ROWS))
        return false;
    int64_t unit = unit_of(stored->storage);
    wf_view view = wf_view_of(weights);
    return dims[1] % unit == 0 && view.offset % unit == 0 && view.rank == 2 &&
           view.sizes[0] == dims[1] && view.strides[0] == 1 && view.strides[1] == dims[1];
}

static int matrices_of(const wf_linear *self) {
    return self->fusion.gate ? 2 : 1;
}

static int64_t power_of_two_within(int64_t number) {
    return wf_next_power_of_two(number + 1) / 2;
}

/* The columns of a reduction group share their reads of x, and a workgroup's share its staging. But
 * a small matrix has too few columns to spare. */
static void choose_shape(wf_linear *self) {
    const wf_target *target = self->kernel->target;
    int64_t loads = self->length / self->load, threads = wf_busy_threads(target) / 2;
    int64_t all_columns = self->node->shape.dims[2] * matrices_of(self);
    int64_t columns = wf_min(all_columns * SUBGROUP / threads, self->rows > 1 ? 4 : 2);
    self->columns = (int)power_of_two_within(wf_max(columns / matrices_of(self), 1));

    int64_t room = wf_min(target->max_workgroup_bytes - REDUCTION_BYTES, MOST_STAGED_BYTES);
    int64_t fitting = room / ((int64_t)self->rows * wf_staged_bytes(self)) - !self->in_bytes;
    int64_t lanes = wf_min(wf_max(threads / all_columns, SUBGROUP), WF_THREADS);
    lanes = wf_min(power_of_two_within(wf_min(lanes, fitting)), wf_next_power_of_two(loads));
    lanes = wf_max(lanes, FEWEST_LANES);
    int64_t steps = wf_ceil_div(loads, lanes);
    int64_t chunks = wf_max(wf_ceil_div(steps, wf_max(fitting / lanes, 1)), 1);
    self->chunk = (int)(lanes * wf_ceil_div(steps, chunks));
    self->reducers = (wf_reduction_group){(int)lanes, 1, WF_THREADS};
}

/* Declares `fn weights<input>(column, load)`, which gives what `times` takes. */
static void declare_weights(const wf_linear *self, int input) {
    wf_kernel *kernel = self->kernel;
    wf_operand weights = wf_node_operand(kernel, self->node->inputs[input]);
    bool in_runs = wf_is_quantized(self->type);
    const char *type = in_runs ? "array<Run16, 2>" : "Staged", *parts;
    wf_line(kernel, "fn weights%d(column: u32, load: u32) -> %s {", input, type);
    int64_t unit = unit_of(self->type);
    wf_line(kernel, "let start = column * %s + %s;",
            wf_size_u32(kernel, "row_units", self->length / unit),
            wf_size_u32(kernel, wf_string(kernel, "offset%d", input), weights.view.offset / unit));
    if (in_runs) {
        parts = wf_string(kernel, "%s, %s",
                          wf_load_paired_run(kernel, weights.buffer, self->type, "start, load", 0),
                          wf_load_paired_run(kernel, weights.buffer, self->type, "start, load", 1));
    } else if (self->type == WEFT_STORAGE_PLAIN) {
        parts = wf_load(kernel, (wf_elements){weights.buffer, WEFT_F32, self->type, WF_VECTOR},
                        "start + load");
    } else {
        wf_line(kernel, "let words = %s[start + load];",
                wf_bind(kernel, (wf_binding){weights.buffer, WF_HALVES, WF_READ, "vec4u"}));
        parts = wf_string(kernel, "%s, %s", wf_unpacked(kernel, self->type, "words.xy"),
                          wf_unpacked(kernel, self->type, "words.zw"));
    }
    wf_line(kernel, "return %s(%s);", type, parts);
    wf_line(kernel, "}\n");
}

/* Threads past the last column or load repeat it, so that all reach the barriers. */
static void emit_step(const wf_linear *self, int step) {
    wf_kernel *kernel = self->kernel;
    wf_line(kernel, "{");
    wf_line(kernel, "let load = lane + (step + %d) * %d;", step, self->reducers.lanes);
    bool ragged = self->length / self->load % self->chunk != 0;
    wf_line(kernel, "let inside = %s;",
            ragged ? "min(first + load, sizes.loads - 1)" : "first + load");
    for (int column = 0; column < self->columns; column++)
        for (int matrix = 1; matrix <= matrices_of(self); matrix++)
            wf_line(kernel, "let w%d_%d = weights%d(column%d, inside);", matrix, column, matrix,
                    column);
    for (int row = 0; row < self->rows; row++) {
        wf_line(kernel, "let x%d = staged(%d, load);", row, row);
        for (int column = 0; column < self->columns; column++) {
            for (int matrix = 1; matrix <= matrices_of(self); matrix++) {
                const char *term = wf_string(kernel, "times(w%d_%d, x%d)", matrix, column, row);
                if (ragged) /* an infinite weight times 0 is not 0 */
                    term = wf_string(kernel, "select(0, %s, inside == first + load)", term);
                wf_line(kernel, "sum%d_%d_%d += %s;", matrix, row, column, term);
            }
        }
    }
    wf_line(kernel, "}");
}

static void emit_sums(const wf_linear *self) {
    wf_kernel *kernel = self->kernel;
    for (int column = 0; column < self->columns; column++)
        wf_line(kernel, "let column%d = min(first_column + %d, sizes.n - 1);", column, column);
    for (int i = 0; i < self->rows * self->columns; i++)
        for (int matrix = 1; matrix <= matrices_of(self); matrix++)
            wf_line(kernel, "var sum%d_%d_%d = 0f;", matrix, i / self->columns, i % self->columns);
    wf_line(kernel, "for (var first = 0u; first < sizes.loads; first += %d) {", self->chunk);
    wf_line(kernel, "if first > 0 { workgroupBarrier(); }");
    wf_emit_staging(self);
    wf_line(kernel, "workgroupBarrier();");
    int steps = self->chunk / self->reducers.lanes, unrolled = self->rows > 1 ? 1 : MOST_UNROLLED;
    while (steps % unrolled != 0)
        unrolled--;
    wf_line(kernel, "for (var step = 0u; step < %d; step += %d) {", steps, unrolled);
    for (int step = 0; step < unrolled; step++)
        emit_step(self, step);
    wf_line(kernel, "}");
    wf_line(kernel, "}");
}

static const char *gated(const wf_linear *self) {
    if (!self->fusion.gate)
        return "own1";
    const char *gate = "own2";
    const char *active = wf_elementwise(self->kernel, self->fusion.gate, WEFT_F32, 1, &gate, 1);
    return wf_string(self->kernel, "%s%s * own1", self->fusion.gate == WF_SIGMOID ? "own2 * " : "",
                     active);
}

/* Each lane stores another of its reduction group's results. */
static void emit_results(const wf_linear *self) {
    wf_kernel *kernel = self->kernel;
    const wf_reduction sum = {WF_COMBINE_SUM, WEFT_F32, 1};
    int count = self->rows * self->columns;
    for (int i = 0; i < count; i++) {
        for (int matrix = 1; matrix <= matrices_of(self); matrix++) {
            const char *own =
                wf_string(kernel, "sum%d_%d_%d", matrix, i / self->columns, i % self->columns);
            wf_line(kernel, "%s = %s;", own, wf_group_total(kernel, self->reducers, sum, own));
        }
    }
    wf_line(kernel, "for (var i = lane; i < %d; i += %d) {", count, self->reducers.lanes);
    for (int matrix = 1; matrix <= matrices_of(self); matrix++) {
        wf_line(kernel, "var own%d = sum%d_0_0;", matrix, matrix);
        for (int i = 1; i < count; i++)
            wf_line(kernel, "own%d = select(own%d, sum%d_%d_%d, i == %d);", matrix, matrix, matrix,
                    i / self->columns, i % self->columns, i);
    }
    wf_line(kernel, "let column = first_column + i %% %d;", self->columns);
    wf_line(kernel, "if column < sizes.n { store(i / %d, column, %s); }", self->columns,
            gated(self));
    wf_line(kernel, "}");
}

void wf_generate_linear(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor;
    const wf_target *target = kernel->target;
    wf_linear self = {kernel,
                      node,
                      *node->attributes.fusion,
                      wf_storage_of(node->inputs[1])->storage,
                      (int)node->shape.dims[1],
                      node->inputs[1]->shape.dims[1]};
    self.load = load_of(self.type);
    self.in_bytes = wf_is_quantized(self.type) && target->precision != WEFT_PRECISION_F32 &&
                    target->is_vulkan && target->features & WEFT_FEATURE_SUBGROUPS;
    choose_shape(&self);
    int64_t columns = node->shape.dims[2];
    wf_size_u32(kernel, "k", self.length);
    wf_size_u32(kernel, "n", columns);
    wf_size_u32(kernel, "loads", self.length / self.load);
    kernel->operations += 2.0 * matrices_of(&self) * (double)node->count * (double)self.length;

    wf_emit_store(kernel, group, "store",
                  &(wf_position){WEFT_SHAPE(self.rows, columns), {"row", "column"}, 1, 1});
    wf_declare_reducers(kernel, self.reducers, (wf_reduction){WF_COMBINE_SUM, WEFT_F32, 1});
    for (int matrix = 1; matrix <= matrices_of(&self); matrix++)
        declare_weights(&self, matrix);
    wf_declare_staging(&self);
    int reduction_groups = self.reducers.threads / self.reducers.lanes;
    wf_begin_main(kernel, wf_ceil_div(columns, (int64_t)reduction_groups * self.columns),
                  self.reducers.threads);
    wf_emit_row_moments(&self);
    wf_line(kernel, "let lane = thread %% %d;", self.reducers.lanes);
    wf_line(kernel, "let first_column = (group * %d + thread / %d) * %d;", reduction_groups,
            self.reducers.lanes, self.columns);
    emit_sums(&self);
    emit_results(&self);
    wf_line(kernel, "}");
}
