#include "kernels/moments.h"

#include "kernels/moments.wgsl.h"

/* It is summed from the first element, so that equal elements are their own mean exactly. */
static void emit_mean(wf_kernel *kernel, const wf_norm_row *row, wf_reduction sum) {
    wf_line(kernel, "let origin = %s%s;", row->first, row->width > 1 ? "[0]" : "");
    wf_emit_row_total(kernel, row->reducers, sum, "sum",
                      wf_string(kernel, "(%s - origin)", row->element), NULL, row->length);
    wf_line(kernel, "var mean = origin + sum / f32(%s);", row->length);
}

void wf_emit_moments(wf_kernel *kernel, const wf_node *norm, const wf_norm_row *row) {
    const wf_reduction sum = {WF_COMBINE_SUM, WEFT_F32, row->width};
    bool has_mean = norm->attributes.centring == WF_ABOUT_MEAN;
    if (has_mean)
        emit_mean(kernel, row, sum);
    else
        wf_line(kernel, "var mean = 0f;");
    wf_emit_row_total(kernel, row->reducers, sum, "squares",
                      wf_string(kernel, "(%s - mean) * (%s - mean)", row->element, row->element),
                      NULL, row->length);
    wf_line(kernel, "var scale = inverseSqrt(squares / f32(%s) + %s);", row->length,
            wf_size_f32(kernel, "epsilon", norm->attributes.value));
    wf_line(kernel, "var unit = 1f;");

    wf_define(kernel, "Load", "%s", wf_value_type(WEFT_F32, row->width));
    wf_define(kernel, "load_width", "%d", row->width);
    wf_define(kernel, "element", "%s", row->element);
    wf_define(kernel, "row_length", "%s", row->length);
    wf_define(kernel, "mean_length", "%s", has_mean ? row->length : "0u");
    wf_define(kernel, "small_total", "(%s)", wf_combine_lanes(kernel, sum, "small"));
    wf_emit(kernel, in_a_larger_unit_wgsl);
}
