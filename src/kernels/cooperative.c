#include "kernels/cooperative.h"

enum {
    BANK_VECTORS = 8 /* the vec4u that workgroup memory takes at once */
};

void wf_declare_matrices(wf_kernel *kernel, int size) {
    int side = kernel->target->matrix.k;
    kernel->uses_f16 = true;
    kernel->uses_matrices = true;
    wf_line(kernel, "alias Left = subgroup_matrix_left<f16, %d, %d>;", side, side);
    wf_line(kernel, "alias Right = subgroup_matrix_right<f16, %d, %d>;", side, side);
    wf_line(kernel, "alias Sum = subgroup_matrix_result<f32, %d, %d>;", side, side);
    wf_line(kernel, "var<workgroup> shared_memory: array<vec4u, %d>;\n", size);
}

static int vectors_in_a_row(const wf_stage *stage) {
    return stage->length / WF_HALVES;
}

/* How many rows all threads move at once. */
static int rows_at_once(const wf_stage *stage) {
    return (int)wf_min(stage->threads / vectors_in_a_row(stage), stage->rows);
}

void wf_begin_stage(wf_kernel *kernel, const wf_stage *stage) {
    int across = vectors_in_a_row(stage);
    const char *row = wf_string(kernel, "thread / %d %% %d", across, rows_at_once(stage));
    /* Short rows are taken out of order, so that neighbouring threads store to different banks. */
    if (across < BANK_VECTORS && rows_at_once(stage) >= BANK_VECTORS)
        row = wf_string(kernel, "%s / 8 * 8 + thread / %d %% %d * %d + thread / 8 %% %d", row,
                        across, BANK_VECTORS / across, across, across);
    wf_line(kernel, "let %s_row = %s;", stage->name, row);
    wf_line(kernel, "let %s_vector = thread %% %d;", stage->name, across);
    for (int i = 0; i < stage->rows / rows_at_once(stage); i++)
        wf_line(kernel, "var %s_next%d: vec4u;", stage->name, i);
}

void wf_fetch_stage(wf_kernel *kernel, const wf_stage *stage, const char *load) {
    wf_define(kernel, "column", "%s_vector * %d", stage->name, WF_HALVES);
    for (int i = 0; i < stage->rows / rows_at_once(stage); i++) {
        wf_define(kernel, "row", "%s_row + %d", stage->name, i * rows_at_once(stage));
        wf_line(kernel, "%s_next%d = %s;", stage->name, i, wf_expand(kernel, load));
    }
}

void wf_fill_stage(wf_kernel *kernel, const wf_stage *stage, const char *start) {
    const char *name = stage->name;
    int pitch = wf_stage_pitch(stage);
    for (int i = 0; i < stage->rows / rows_at_once(stage); i++)
        wf_line(kernel, "shared_memory[%s + %s_row * %d + %s_vector + %d] = %s_next%d;", start,
                name, pitch, name, i * rows_at_once(stage) * pitch, name, i);
}

const char *wf_load_matrix(wf_kernel *kernel, const char *type, bool row_major, const char *start,
                           int pitch) {
    return wf_string(kernel, "subgroupMatrixLoad<%s, %s_major>(&shared_memory, %s, %d)", type,
                     row_major ? "row" : "col", start, pitch);
}
