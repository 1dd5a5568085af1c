/* Under a stride, an input meets only some of the taps. Inputs that meet the same ones are a phase,
 * and a transposed convolution is one product for each phase, with just those taps in its k. */
#ifndef WF_KERNELS_CONV_PHASES_H
#define WF_KERNELS_CONV_PHASES_H

#include "kernels/conv/window.h"

typedef struct wf_phases {
    int64_t common[WF_WINDOW_RANK]; /* the greatest divisor of stride and dilation */
    int64_t period[WF_WINDOW_RANK]; /* between the taps of one phase */
    int64_t taps[WF_WINDOW_RANK];   /* of the phase that has the most */
    int64_t extent[WF_WINDOW_RANK]; /* of the inputs of the phase that has the most */
} wf_phases;

wf_phases wf_phases_of(const wf_window *window);

/* Defines $period, $phase_extent, sizes.phases, sizes.phase_inputs and sizes.depth, the channels in
 * k. Declares `fn phase_of(batch: u32) -> Phase`, and `fn k_of(batch: u32) -> u32`, the end of k.
 */
void wf_declare_phases(wf_kernel *kernel, const wf_window *window, int64_t depth);

#endif
