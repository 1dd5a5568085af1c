#include "kernels/conv/phases.h"

static const char phase_source[] =
    "struct Phase {\n"
    "    first_tap: $V,\n"
    "    taps: $V,\n"
    "    first_input: $V,\n"
    "    first_output: $V, // that those two meet at\n"
    "}\n"
    "\n"
    "fn phase_of(batch: u32) -> Phase {\n"
    "    let number = place_in($stride, batch % sizes.phases);\n"
    "    let tap = number / $common;\n"
    "    let miss = number % $common;\n"
    "    let taps = ($kernel + $period - 1 - tap) / $period;\n"
    "    let reach = tap * $dilation + miss;\n"
    "    let input = (reach + $stride - $padding % $stride) % $stride;\n"
    "    let output = (input + $padding) / $stride - reach / $stride;\n"
    "    return Phase(tap, select($V(), taps, miss == $V()), input, output);\n"
    "}\n"
    "\n"
    "fn k_of(batch: u32) -> u32 {\n"
    "    let taps = phase_of(batch).taps;\n"
    "    return select(index_in(taps, taps - 1) + 1, 0, any(taps == $V())) * sizes.depth;\n"
    "}\n";

wf_phases wf_phases_of(const wf_window *window) {
    wf_phases result;
    for (int axis = 0; axis < WF_WINDOW_RANK; axis++) {
        int64_t common = window->stride[axis];
        for (int64_t rest = window->dilation[axis]; rest != 0;) {
            int64_t next = common % rest;
            common = rest;
            rest = next;
        }
        result.common[axis] = common;
        result.period[axis] = window->stride[axis] / common;
        result.taps[axis] = wf_ceil_div(window->kernel[axis], result.period[axis]);
        result.extent[axis] = wf_ceil_div(window->input[axis], window->stride[axis]);
    }
    return result;
}

void wf_declare_phases(wf_kernel *kernel, const wf_window *window, int64_t depth) {
    wf_phases cut = wf_phases_of(window);
    wf_define_extents(kernel, window, "common", cut.common);
    wf_define_extents(kernel, window, "period", cut.period);
    wf_define_extents(kernel, window, "phase_extent", cut.extent);
    wf_size_u32(kernel, "phases", wf_volume(window->stride));
    wf_size_u32(kernel, "phase_inputs", wf_volume(cut.extent));
    wf_size_u32(kernel, "depth", depth);
    wf_declare_once(kernel, phase_source);
}
