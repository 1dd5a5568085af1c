/* How the rows of a WF_LINEAR reach workgroup memory, and are multiplied from there. */
#include "kernels/blocks/blocks.h"
#include "kernels/matmul/linear.h"
#include "kernels/matmul/staging.wgsl.h"
#include "kernels/moments.h"

static const wf_reduction vector_sum = {WF_COMBINE_SUM, WEFT_F32, WF_VECTOR};

int wf_staged_bytes(const wf_linear *linear) {
    return linear->in_bytes ? WF_PAIR + 4 * (int)sizeof(float) : linear->load * (int)sizeof(float);
}

static wf_reduction_group whole_workgroup(const wf_linear *self) {
    return (wf_reduction_group){self->reducers.threads, 1, self->reducers.threads};
}

static const char *read_at(const wf_linear *self, int input) {
    return wf_read_node(
        self->kernel, self->node->inputs[input],
        (wf_position){WEFT_SHAPE(self->rows, self->length), {"row", "k"}, WF_VECTOR, 1});
}

static void declare_rows(const wf_linear *self) {
    wf_kernel *kernel = self->kernel;
    wf_line(kernel, "fn x(row: u32, k: u32) -> vec4f { return %s; }", read_at(self, 0));
    if (!self->fusion.has_norm)
        return;
    if (self->reducers.lanes != self->reducers.threads)
        wf_declare_reducers(kernel, whole_workgroup(self),
                            (wf_reduction){WF_COMBINE_SUM, WEFT_F32, 1});
    wf_line(kernel, "fn normed(row: u32, k: u32, moments: vec3f) -> vec4f {");
    wf_line(kernel, "return (x(row, k) * moments.x - moments.y) * moments.z * %s + %s;",
            read_at(self, WF_LINEAR_SCALE),
            self->fusion.has_shift ? read_at(self, WF_LINEAR_SHIFT) : "vec4f()");
    wf_line(kernel, "}\n");
}

/* The weights of a load are Runs, or vectors of floats. */
static void declare_float_products(const wf_linear *self) {
    wf_kernel *kernel = self->kernel;
    int vectors = self->load / WF_VECTOR;
    const char *list = "got(row, load, 0)";
    for (int i = 1; i < vectors; i++)
        list = wf_string(kernel, "%s, got(row, load, %d)", list, i);
    wf_line(kernel, "fn staged(row: u32, load: u32) -> Staged { return Staged(%s); }", list);
    bool in_runs = wf_is_quantized(self->type);
    wf_line(kernel, "fn times(weights: %s, x: Staged) -> f32 {",
            in_runs ? "array<Run16, 2>" : "Staged");
    wf_line(kernel, "var sum = 0f;");
    for (int i = 0; i < vectors; i++) {
        const char *run = wf_string(kernel, "weights[%d]", i / WF_VECTOR);
        wf_line(kernel, "let w%d = %s;", i,
                in_runs ? wf_run_values(kernel, run, i % WF_VECTOR)
                        : wf_string(kernel, "weights[%d]", i));
        for (int lane = 0; lane < WF_VECTOR; lane++)
            wf_line(kernel, "sum = fma(w%d[%d], x[%d][%d], sum);", i, lane, i, lane);
    }
    wf_line(kernel, "return sum;");
    wf_line(kernel, "}\n");
}

void wf_declare_staging(const wf_linear *linear) {
    wf_kernel *kernel = linear->kernel;
    declare_rows(linear);
    wf_define(kernel, "rows", "%d", linear->rows);
    wf_define(kernel, "chunk", "%d", linear->chunk);
    wf_define(kernel, "pitch", "%d", linear->chunk + 1);
    wf_define(kernel, "vectors", "%d", linear->load / WF_VECTOR);
    wf_emit(kernel, linear->in_bytes ? staged_bytes_wgsl : staged_floats_wgsl);
    if (linear->in_bytes)
        kernel->extensions |= WF_ENABLE_SUBGROUPS;
    else
        declare_float_products(linear);
}

void wf_emit_row_moments(const wf_linear *linear) {
    wf_kernel *kernel = linear->kernel;
    for (int row = 0; row < linear->rows && linear->fusion.has_norm; row++) {
        wf_line(kernel, "var moments%d: vec3f;", row);
        wf_line(kernel, "{");
        wf_line(kernel, "let lane = thread;");
        wf_emit_moments(kernel, linear->node,
                        &(wf_norm_row){whole_workgroup(linear), vector_sum.width,
                                       wf_string(kernel, "x(%d, column)", row),
                                       wf_string(kernel, "x(%d, 0)", row), "sizes.k"});
        wf_line(kernel, "moments%d = vec3f(unit, mean, scale);", row);
        wf_line(kernel, "}");
    }
}

void wf_emit_staging(const wf_linear *linear) {
    wf_kernel *kernel = linear->kernel;
    int vectors = linear->load / WF_VECTOR;
    bool in_runs = wf_is_quantized(linear->type);
    wf_define(kernel, "run_vectors", "%d", WF_RUN / WF_VECTOR);
    wf_define(kernel, "gap", "%d", in_runs ? wf_pair_gap(linear->type) : 1);
    wf_define(kernel, "place", "%s",
              in_runs ? "load, vector" : wf_expand(kernel, "place / $vectors, place % $vectors"));
    for (int row = 0; row < linear->rows; row++) {
        wf_define(kernel, "row", "%d", row);
        wf_define(kernel, "value", "%s",
                  linear->fusion.has_norm
                      ? wf_string(kernel, "normed(%d, inside, moments%d)", row, row)
                      : wf_string(kernel, "x(%d, inside)", row));
        for (int at = 0; at < linear->chunk * vectors; at += linear->reducers.threads) {
            wf_define(kernel, "offset", "%d", at);
            wf_emit(kernel, stage_vector_wgsl);
        }
    }
}
