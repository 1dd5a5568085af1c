#include "kernels/reduction_group.h"

#include <math.h>

#include "kernels/elementwise.h"

enum {
    LOADS_PER_LANE = 4, /* fewer, and combining costs more than loading */
    COALESCED_COLUMNS = 32,
    LARGEST_SUBGROUP = 128,
    /* A CPU adapter runs a workgroup on one core, and its barriers are slow. */
    CPU_THREADS = 32
};

static const char *const combiner_names[] = {[WF_COMBINE_SUM] = "sum",
                                             [WF_COMBINE_MAX] = "max",
                                             [WF_COMBINE_MIN] = "min",
                                             [WF_COMBINE_PRODUCT] = "product"};

int64_t wf_busy_threads(const wf_target *target) {
    static const int64_t threads[] = {
        [WF_CLASS_PORTABLE] = 1 << 14, [WF_CLASS_DISCRETE] = 1 << 17, [WF_CLASS_CPU] = 1 << 9};
    return threads[target->device_class];
}

wf_reduction_group wf_row_reducers(const wf_target *target, int64_t rows, int64_t length) {
    if (target->device_class == WF_CLASS_CPU)
        return (wf_reduction_group){1, 1, CPU_THREADS};
    int64_t thrifty = wf_ceil_div(length, LOADS_PER_LANE);
    int64_t filling = wf_min(wf_ceil_div(wf_busy_threads(target), rows), length);
    int64_t lanes = wf_min(wf_next_power_of_two(wf_max(thrifty, filling)), WF_THREADS);
    return (wf_reduction_group){(int)lanes, 1, WF_THREADS};
}

wf_reduction_group wf_column_reducers(const wf_target *target, int64_t columns, int64_t length) {
    if (target->device_class == WF_CLASS_CPU)
        return (wf_reduction_group){1, CPU_THREADS, CPU_THREADS};
    int64_t fewest_columns = wf_min(wf_next_power_of_two(columns), COALESCED_COLUMNS);
    int lanes = (int)wf_min(wf_next_power_of_two(wf_ceil_div(length, LOADS_PER_LANE)),
                            WF_THREADS / fewest_columns);
    return (wf_reduction_group){lanes, WF_THREADS / lanes, WF_THREADS};
}

const char *wf_identity(wf_kernel *kernel, wf_reduction reduction) {
    const char *type = wf_value_type(reduction.dtype, reduction.width);
    bool greatest = reduction.combiner == WF_COMBINE_MAX;
    if (reduction.combiner == WF_COMBINE_SUM)
        return wf_string(kernel, "%s()", type);
    if (reduction.combiner == WF_COMBINE_PRODUCT)
        return wf_string(kernel, "%s(1)", type);
    if (reduction.dtype == WEFT_I32)
        return wf_string(kernel, "%s(%ld)", type, greatest ? (long)INT32_MIN : (long)INT32_MAX);
    return wf_string(kernel, "%s(%s%s)", type, greatest ? "-" : "",
                     wf_size_f32(kernel, "infinity", INFINITY));
}

const char *wf_combine(wf_kernel *kernel, wf_reduction reduction, const char *a, const char *b) {
    static const wf_op ops[] = {[WF_COMBINE_SUM] = WF_ADD,
                                [WF_COMBINE_MAX] = WF_MAXIMUM,
                                [WF_COMBINE_MIN] = WF_MINIMUM,
                                [WF_COMBINE_PRODUCT] = WF_MUL};
    if (reduction.function)
        return wf_string(kernel, "%s(%s, %s)", reduction.function, a, b);
    return wf_elementwise(kernel, ops[reduction.combiner], reduction.dtype, reduction.width,
                          (const char *[]){a, b}, 2);
}

const char *wf_combine_lanes(wf_kernel *kernel, wf_reduction reduction, const char *vector) {
    int width = reduction.width;
    reduction.width = 1;
    const char *total = width > 1 ? wf_string(kernel, "%s[0]", vector) : vector;
    for (int lane = 1; lane < width; lane++)
        total = wf_combine(kernel, reduction, total, wf_string(kernel, "%s[%d]", vector, lane));
    return total;
}

static bool shuffles(const wf_kernel *kernel, wf_reduction_group reducers, wf_reduction reduction) {
    return kernel->target->features & WEFT_FEATURE_SUBGROUPS && reducers.spacing == 1 &&
           !reduction.type;
}

/* The driver knows subgroup_size, and drops the branches. */
static void emit_shuffles(wf_kernel *kernel, wf_reduction_group reducers, wf_reduction reduction) {
    wf_line(kernel, "var total = value;");
    for (int gap = 1; gap < reducers.lanes && gap < LARGEST_SUBGROUP; gap *= 2)
        wf_line(kernel, "if subgroup_size > %d { total = %s; }", gap,
                wf_combine(kernel, reduction, "total",
                           wf_string(kernel, "subgroupShuffleXor(total, %du)", gap)));
    wf_define(kernel, "combined", "%s",
              wf_combine(kernel, reduction, "total", "$shares[first + i]"));
    wf_emit(kernel,
            wf_expand(kernel, "if subgroup_size < $lanes {\n"
                              "    $shares[thread] = total;\n"
                              "    workgroupBarrier();\n"
                              "    let first = thread / $lanes * $lanes;\n"
                              "    total = $shares[first];\n"
                              "    for (var i = subgroup_size; i < $lanes; i += subgroup_size) {\n"
                              "        total = $combined;\n"
                              "    }\n"
                              "    workgroupBarrier();\n"
                              "}\n"));
}

static void emit_tree(wf_kernel *kernel, wf_reduction_group reducers, wf_reduction reduction) {
    wf_emit(kernel, "let lane = thread / $spacing % $lanes;\n"
                    "$shares[thread] = value;\n"
                    "workgroupBarrier();\n");
    for (int gap = reducers.lanes / 2; gap >= 1; gap /= 2) {
        const char *other = wf_string(kernel, "$shares[thread + %d]", gap * reducers.spacing);
        wf_emit(kernel, wf_string(kernel, "if lane < %d { $shares[thread] = %s; }", gap,
                                  wf_combine(kernel, reduction, "$shares[thread]", other)));
        wf_line(kernel, "workgroupBarrier();");
    }
    wf_emit(kernel, "let total = $shares[thread - lane * $spacing];\n"
                    "workgroupBarrier();\n");
}

void wf_declare_reducers(wf_kernel *kernel, wf_reduction_group reducers, wf_reduction reduction) {
    if (reducers.lanes == 1)
        return;
    if (shuffles(kernel, reducers, reduction))
        kernel->extensions |= WF_ENABLE_SUBGROUPS;
    wf_define(kernel, "lanes", "%d", reducers.lanes);
    wf_define(kernel, "spacing", "%d", reducers.spacing);
    wf_define(kernel, "shares", "%s_shares%d", combiner_names[reduction.combiner], reducers.lanes);
    const char *type =
        reduction.type ? reduction.type : wf_value_type(reduction.dtype, reduction.width);
    wf_emit(kernel, wf_string(kernel, "var<workgroup> $shares: array<%s, %d>;\n\n", type,
                              reducers.threads));
    wf_line(kernel, "fn group_%s%d(value: %s, thread: u32%s) -> %s {",
            combiner_names[reduction.combiner], reducers.lanes, type,
            shuffles(kernel, reducers, reduction) ? ", subgroup_size: u32" : "", type);
    if (shuffles(kernel, reducers, reduction))
        emit_shuffles(kernel, reducers, reduction);
    else
        emit_tree(kernel, reducers, reduction);
    wf_line(kernel, "return total;");
    wf_line(kernel, "}\n");
}

const char *wf_group_total(wf_kernel *kernel, wf_reduction_group reducers, wf_reduction reduction,
                           const char *value) {
    if (reducers.lanes == 1)
        return value;
    return wf_string(kernel, "group_%s%d(%s, thread%s)", combiner_names[reduction.combiner],
                     reducers.lanes, value,
                     shuffles(kernel, reducers, reduction) ? ", subgroup_size" : "");
}

void wf_emit_row_total(wf_kernel *kernel, wf_reduction_group reducers, wf_reduction reduction,
                       const char *name, const char *term, const char *begin, const char *end) {
    const char *own = wf_string(kernel, "own_%s", name);
    wf_line(kernel, "var %s = %s;", own, wf_identity(kernel, reduction));
    wf_line(kernel, "for (var column = %s%slane * %d; column < %s; column += %d) {",
            begin ? begin : "", begin ? " + " : "", reduction.width, end,
            reducers.lanes * reduction.width);
    wf_line(kernel, "%s = %s;", own, wf_combine(kernel, reduction, own, term));
    wf_line(kernel, "}");
    wf_line(kernel, "let %s = %s;", name,
            wf_group_total(kernel, reducers, reduction, wf_combine_lanes(kernel, reduction, own)));
}
