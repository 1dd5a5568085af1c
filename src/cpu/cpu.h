/* What the compiler needs of the CPU backend. */
#ifndef WF_CPU_CPU_H
#define WF_CPU_CPU_H

#include "kernels/fused.h"

/* The counterpart of a generator: gives the group a launch whose shader is a wf_host_kernel. */
weft_status wf_cpu_launch(const wf_group *group, const char *name, wf_arena *arena,
                          wf_launch *launch);

/* Whether an anchor's kernel can read this input as it lies. It can always read a WF_COPY. */
bool wf_cpu_can_read(const wf_node *node, int input);

/* Into how many parts to cut a reduction of [outer, length, inner]. */
int64_t wf_cpu_reduce_parts(const weft_shape *shape);

bool wf_cpu_suits_flash(const wf_target *target, const wf_node *attention);

#endif
