#include "kernels/cooperative.h"

#include "kernels/blocks/blocks.h"

enum {
    BANK_VECTORS = 8, /* the vec4u that workgroup memory takes at once, and a line of the cache */
    WIDEST_STRIP = 64 /* wider ones go in parts */
};

void wf_declare_matrices(wf_kernel *kernel, int size) {
    const wf_matrix_shape *shape = &kernel->target->matrix;
    bool bf16 = wf_uses_bf16(kernel->target);
    const char *half = bf16 ? "bf16" : "f16";
    kernel->extensions |=
        WF_ENABLE_SUBGROUPS | WF_ENABLE_MATRICES | (bf16 ? WF_ENABLE_BF16 : WF_ENABLE_F16);
    wf_line(kernel, "alias Left = subgroup_matrix_left<%s, %d, %d>;", half, shape->k, shape->m);
    wf_line(kernel, "alias Right = subgroup_matrix_right<%s, %d, %d>;", half, shape->n, shape->k);
    wf_line(kernel, "alias Sum = subgroup_matrix_result<f32, %d, %d>;", shape->n, shape->m);
    wf_line(kernel, "var<workgroup> shared_memory: array<vec4u, %d>;\n", size);
}

static int power_of_two_in(int number) {
    return number & -number;
}

/* The vectors that all threads move at once. If the stage is too small for that, some threads
 * repeat others. */
typedef struct patch {
    int down, across;
} patch;

/* The values that a thread fetches at once. A patch counts these as its vectors. */
static int fetched_values(const wf_stage *stage) {
    return stage->in_runs ? WF_RUN : WF_HALVES;
}

static patch patch_of(const wf_stage *stage) {
    int rows = power_of_two_in(stage->rows);
    int vectors = power_of_two_in(stage->length / fetched_values(stage));
    int across = (int)wf_min(vectors, wf_max(BANK_VECTORS, stage->threads / rows));
    return (patch){(int)wf_min(stage->threads / across, rows), across};
}

int wf_patch_count(const wf_stage *stage) {
    patch each = patch_of(stage);
    return stage->rows / each.down * (stage->length / fetched_values(stage) / each.across);
}

static patch patch_start(const wf_stage *stage, int index) {
    patch each = patch_of(stage);
    int in_a_row = stage->length / fetched_values(stage) / each.across;
    return (patch){index / in_a_row * each.down, index % in_a_row * each.across};
}

void wf_begin_stage(wf_kernel *kernel, const wf_stage *stage) {
    patch each = patch_of(stage);
    const char *row = wf_string(kernel, "thread / %d %% %d", each.across, each.down);
    /* Short rows are taken out of order, so that neighbouring threads store to different banks. */
    if (!stage->in_runs && each.across < BANK_VECTORS && each.down >= BANK_VECTORS)
        row = wf_string(kernel, "%s / 8 * 8 + thread / %d %% %d * %d + thread / 8 %% %d", row,
                        each.across, BANK_VECTORS / each.across, each.across, each.across);
    wf_line(kernel, "let %s_row = %s;", stage->name, row);
    wf_line(kernel, "let %s_vector = thread %% %d;", stage->name, each.across);
    wf_declare_registers(kernel, stage, 0);
}

void wf_declare_registers(wf_kernel *kernel, const wf_stage *stage, int set) {
    for (int i = 0; i < wf_patch_count(stage); i++)
        wf_line(kernel, "var %s_next%d_%d: %s;", stage->name, set, i,
                stage->in_runs ? "Run16" : "vec4u");
}

void wf_move_registers(wf_kernel *kernel, const wf_stage *stage, int to, int from) {
    for (int i = 0; i < wf_patch_count(stage); i++)
        wf_line(kernel, "%s_next%d_%d = %s_next%d_%d;", stage->name, to, i, stage->name, from, i);
}

void wf_fetch_patch(wf_kernel *kernel, const wf_stage *stage, int set, int index,
                    const char *load) {
    patch start = patch_start(stage, index);
    wf_define(kernel, "row", "%s_row + %d", stage->name, start.down);
    wf_define(kernel, "column", "%s_vector * %d + %d", stage->name, fetched_values(stage),
              start.across * fetched_values(stage));
    wf_line(kernel, "%s_next%d_%d = %s;", stage->name, set, index, wf_expand(kernel, load));
}

void wf_fetch_stage(wf_kernel *kernel, const wf_stage *stage, const char *load) {
    for (int i = 0; i < wf_patch_count(stage); i++)
        wf_fetch_patch(kernel, stage, 0, i, load);
}

static void fill_from_run(wf_kernel *kernel, const wf_stage *stage, int set, int index, int start) {
    const char *run = wf_string(kernel, "%s_next%d_%d", stage->name, set, index);
    wf_declare_halves(kernel);
    for (int half = 0; half < 2; half++)
        wf_line(kernel, "shared_memory[%s_row * %d + %s_vector * 2 + %d] = halves(%s, %s);",
                stage->name, wf_stage_pitch(stage), stage->name, start + half,
                wf_run_values(kernel, run, 2 * half), wf_run_values(kernel, run, 2 * half + 1));
}

void wf_fill_patch(wf_kernel *kernel, const wf_stage *stage, int set, int index, int start) {
    const char *name = stage->name;
    int pitch = wf_stage_pitch(stage);
    patch at = patch_start(stage, index);
    if (stage->in_runs)
        fill_from_run(kernel, stage, set, index, start + at.down * pitch + 2 * at.across);
    else
        wf_line(kernel, "shared_memory[%s_row * %d + %s_vector + %d] = %s_next%d_%d;", name, pitch,
                name, start + at.down * pitch + at.across, name, set, index);
}

void wf_fill_stage(wf_kernel *kernel, const wf_stage *stage, int start) {
    for (int i = 0; i < wf_patch_count(stage); i++)
        wf_fill_patch(kernel, stage, 0, i, start);
}

const char *wf_load_matrix(wf_kernel *kernel, const char *type, bool row_major, const char *start,
                           int pitch) {
    return wf_string(kernel, "subgroupMatrixLoad<%s, %s_major>(&shared_memory, %s, %d)", type,
                     row_major ? "row" : "col", start, pitch);
}

void wf_begin_rolled_loop(wf_kernel *kernel, const char *head) {
    bool has_hints = kernel->target->is_vulkan;
    kernel->extensions |= has_hints ? WF_ENABLE_LOOP_HINTS : 0;
    wf_emit(kernel, wf_string(kernel, "%sfor (%s) {\n", has_hints ? "@no_unroll " : "", head));
}

static int strip_pitch(int columns) {
    return (int)wf_min(columns, WIDEST_STRIP) / WF_VECTOR + 1;
}

int wf_strip_size(const wf_matrix_shape *matrix, int columns) {
    return matrix->m * strip_pitch(columns);
}

void wf_emit_strip(wf_kernel *kernel, const char *name, int columns, const char *store) {
    const wf_target *target = kernel->target;
    const char *barrier = target->is_vulkan ? "subgroupBarrier();" : "workgroupBarrier();";
    int pitch = strip_pitch(columns), size = wf_strip_size(&target->matrix, columns);
    for (int first = 0; first < columns; first += WIDEST_STRIP) {
        int vectors = (int)wf_min(columns - first, WIDEST_STRIP) / WF_VECTOR;
        int across = (int)wf_min(power_of_two_in(vectors), target->subgroup_size);
        int down = (int)wf_min(target->subgroup_size / across, target->matrix.m);
        for (int column = 0; column < vectors * WF_VECTOR; column += target->matrix.n)
            wf_line(
                kernel,
                "subgroupMatrixStore<row_major>(&shared_memory, subgroup * %d + %d, %s_%d, %d);",
                size, column / WF_VECTOR, name, first + column, pitch);
        wf_line(kernel, "%s", barrier);
        if (down * across < target->subgroup_size)
            wf_line(kernel, "if subgroup_lane < %d {", down * across);
        else
            wf_line(kernel, "{");
        wf_line(kernel, "let down = subgroup_lane / %d;", across);
        wf_line(kernel, "let across = subgroup_lane %% %d;", across);
        wf_line(kernel, "let place = subgroup * %d + down * %d + across;", size, pitch);
        for (int row = 0; row < target->matrix.m; row += down) {
            for (int vector = 0; vector < vectors; vector += across) {
                wf_define(kernel, "row", "down + %d", row);
                wf_define(kernel, "column", "across * 4 + %d", first + vector * WF_VECTOR);
                wf_define(kernel, "value", "bitcast<vec4f>(shared_memory[place + %d])",
                          row * pitch + vector);
                wf_emit(kernel, store);
            }
        }
        wf_line(kernel, "}");
        wf_line(kernel, "%s", barrier);
    }
}
