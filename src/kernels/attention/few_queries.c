/* Flash attention for a few queries, as decoding has, going forward.
 *
 * A workgroup takes one query, and each of its reduction groups a share of the keys. A reduction
 * group lies along a row, so that it reads it in one transaction. It keeps a softmax of its own,
 * and those meet at the end.
 */
#include "kernels/attention/flash.h"
#include "kernels/reduction_group.h"

enum {
    MOST_KEYS = 1024 /* more are worth spreading over the whole device */
};

static const wf_reduction four_sums = {WF_COMBINE_SUM, WEFT_F32, WF_VECTOR};

bool wf_flash_fits_query(const wf_target *target, const int widths[2], int64_t keys) {
    return target->device_class != WF_CLASS_CPU && keys <= MOST_KEYS &&
           (widths[0] | widths[1]) % WF_VECTOR == 0;
}

/* A reduction group takes four keys in a round. In place of a hidden one comes the first, which is
 * cached. */
static void emit_round(wf_kernel *kernel, const wf_flash *flash, wf_reduction_group reducers) {
    wf_emit(kernel, "let keys = start + reducers + vec4u(0, 1, 2, 3) * $reduction_groups;\n"
                    "let seen = (keys < vec4(end)) & vec4(visible(batch, first, keys.x),\n"
                    "    visible(batch, first, keys.y), visible(batch, first, keys.z),\n"
                    "    visible(batch, first, keys.w));\n"
                    "let rows = select(vec4u(), keys, seen);\n"
                    "var products: vec4f;\n");
    for (int i = 0; i < WF_VECTOR; i++) {
        wf_define(kernel, "i", "%d", i);
        wf_emit(kernel, "let value$i = other1(batch, rows[$i], value_column);\n"
                        "products[$i] = dot(query, other0(batch, rows[$i], key_column));\n");
    }
    wf_line(kernel, "var dots = %s;", wf_group_total(kernel, reducers, four_sums, "products"));
    for (int i = 0; flash->has_bias && i < WF_VECTOR; i++)
        wf_line(kernel, "dots[%d] += bias(batch, first, keys[%d]);", i, i);
    wf_emit(kernel,
            "let scores = select(vec4f($HIDDEN), dots, seen);\n"
            "let highest = max(max(max(scores.x, scores.y), max(scores.z, scores.w)), peak);\n"
            "let weights = exp(scores - highest);\n"
            "total = total * exp(peak - highest) + dot(weights, vec4f(1));\n"
            "sum *= exp(peak - highest);\n"
            "peak = highest;\n");
    for (int i = 0; i < WF_VECTOR; i++)
        wf_line(kernel, "sum += weights[%d] * factor(batch, first, keys[%d]) * value%d;", i, i, i);
}

static const char merge[] =
    "sums[thread] = sum;\n"
    "if column == 0 { softmaxes[reducers] = vec2(peak, total); }\n"
    "workgroupBarrier();\n"
    "if reducers > 0 || column != value_column { return; }\n"
    "for (var i = 1u; i < $reduction_groups; i++) { peak = max(peak, softmaxes[i].x); }\n"
    "total = 0;\n"
    "sum = vec4f();\n"
    "for (var i = 0u; i < $reduction_groups; i++) {\n"
    "    let share = exp(softmaxes[i].x - peak);\n"
    "    total += share * softmaxes[i].y;\n"
    "    sum += share * sums[i * $across + thread];\n"
    "}\n"
    "total = select(total, 1, total == 0);\n"
    "store1(batch, first, column, sum / total);\n"
    "if thread == 0 { store_normalizer(batch, first, peak, log(total)); }\n"
    "}\n";

void wf_emit_flash_query(wf_kernel *kernel, const wf_flash *flash) {
    int lanes = (int)wf_next_power_of_two(wf_max(flash->widths[0], flash->widths[1]) / WF_VECTOR);
    const wf_reduction_group reducers = {lanes, 1, WF_THREADS};
    int reduction_groups = WF_THREADS / lanes;
    wf_declare_reducers(kernel, reducers, four_sums);
    wf_line(kernel, "var<workgroup> softmaxes: array<vec2f, %d>; // the peak and the total",
            reduction_groups);
    wf_line(kernel, "var<workgroup> sums: array<vec4f, %d>;\n", WF_THREADS);
    wf_define_flash_extremes(kernel);
    wf_begin_flash(kernel, flash, 1, 1, WF_THREADS);
    wf_define(kernel, "reduction_groups", "%d", reduction_groups);
    wf_define(kernel, "across", "%d", lanes);
    wf_emit(kernel, "let reducers = thread / $across;\n"
                    "let column = thread % $across * 4;\n");
    wf_line(kernel, "let key_column = min(column, %d);", flash->widths[0] - WF_VECTOR);
    wf_line(kernel, "let value_column = min(column, %d);", flash->widths[1] - WF_VECTOR);
    wf_emit(kernel, "let scaled = own0(batch, first, key_column) * sizes.scale;\n"
                    "let query = select(vec4f(), scaled, column == key_column);\n"
                    "var peak = $LOWEST;\n"
                    "var total = 0f;\n"
                    "var sum = vec4f();\n");
    wf_line(kernel, "for (var start = begin; start < end; start += %d) {",
            reduction_groups * WF_VECTOR);
    emit_round(kernel, flash, reducers);
    wf_line(kernel, "}");
    wf_emit(kernel, merge);
}
