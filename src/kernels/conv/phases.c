#include "kernels/conv/phases.h"

#include "kernels/conv/phases.wgsl.h"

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
    wf_declare_once(kernel, phase_wgsl);
}
