/* Flash attention for a few queries, as decoding has, going forward. A workgroup takes one query.
 * In each round a thread scores one key, and then sums a few values at one vector of columns. */
#include "kernels/flash.h"
#include "kernels/team.h"

enum {
    MOST_KEYS = 4 * WF_THREADS /* more are worth spreading over the whole device */
};

static const wf_team everyone = {WF_THREADS, 1, WF_THREADS};
static const wf_reduction greatest = {WF_COMBINE_MAX, WEFT_F32, 1};
static const wf_reduction total = {WF_COMBINE_SUM, WEFT_F32, 1};

bool wf_flash_fits_query(const wf_target *target, const int widths[2], int64_t keys) {
    return target->device_class != WF_CLASS_CPU && keys <= MOST_KEYS &&
           (widths[0] | widths[1]) % WF_VECTOR == 0 && widths[1] == wf_next_power_of_two(widths[1]);
}

static void emit_round(wf_kernel *kernel, const wf_flash *flash) {
    wf_emit(kernel, "let key = min(start + thread, end - 1);\n"
                    "var products = vec4f();\n");
    for (int column = 0; column < flash->widths[0]; column += WF_VECTOR)
        wf_line(kernel, "products += own0(batch, first, %d) * other0(batch, key, %d);", column,
                column);
    wf_emit(kernel, "let score = select(HIDDEN, dot(products, vec4f(sizes.scale * LOG2_E)), "
                    "start + thread < end && visible(batch, first, key));\n");
    wf_line(kernel, "let highest = max(peak, %s);",
            wf_team_total(kernel, everyone, greatest, "score"));
    wf_emit(kernel, "let weight = exp2(score - highest);\n"
                    "own_total = own_total * exp2(peak - highest) + weight;\n"
                    "sum *= exp2(peak - highest);\n"
                    "peak = highest;\n"
                    "weights[thread] = weight * factor(batch, first, key);\n"
                    "workgroupBarrier();\n");
    int across = flash->widths[1] / WF_VECTOR;
    for (int key = 0; key < WF_THREADS; key += WF_THREADS / across)
        wf_line(
            kernel,
            "sum += weights[down + %d] * other1(batch, min(start + down + %d, end - 1), column);",
            key, key);
    wf_line(kernel, "workgroupBarrier();");
}

void wf_emit_flash_query(wf_kernel *kernel, const wf_flash *flash) {
    wf_declare_team(kernel, everyone, greatest);
    wf_declare_team(kernel, everyone, total);
    wf_define(kernel, "threads", "%d", WF_THREADS);
    wf_define(kernel, "across", "%d", flash->widths[1] / WF_VECTOR);
    wf_emit(kernel, "var<workgroup> weights: array<f32, $threads>;\n"
                    "var<workgroup> sums: array<vec4f, $threads>;\n\n");
    wf_begin_flash(kernel, flash, 1, WF_THREADS);
    wf_emit(kernel, "let down = thread / $across;\n"
                    "let column = thread % $across * 4;\n"
                    "var peak = f32(LOWEST);\n"
                    "var own_total = 0f;\n"
                    "var sum = vec4f();\n"
                    "for (var start = begin; start < end; start += $threads) {\n");
    emit_round(kernel, flash);
    wf_emit(kernel, "}\n"
                    "sums[thread] = sum;\n");
    wf_line(kernel, "let found = %s;", wf_team_total(kernel, everyone, total, "own_total"));
    wf_emit(kernel,
            "let total = select(found, 1, found == 0);\n"
            "workgroupBarrier();\n"
            "if down > 0 { return; }\n"
            "for (var i = u32($across); i < $threads; i += $across) { sum += sums[thread + i]; }\n"
            "store1(batch, first, column, sum / total);\n"
            "if thread == 0 { store_log_sum(batch, first, peak + log2(total)); }\n"
            "}\n");
}
