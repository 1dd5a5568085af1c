/* Products with so few rows that reading the right operand is all their cost, as in decoding. */
#ifndef WF_KERNELS_MATMUL_MATVEC_H
#define WF_KERNELS_MATMUL_MATVEC_H

#include "kernels/fused.h"

/* Whether a WF_MATMUL node gets this generator. Its sum is then never cut into parts. */
bool wf_suits_matvec(const wf_node *matmul);

wf_generator wf_generate_matvec;

/* Whether a WF_MATMUL is a few rows times dense weights [n, k], and so can become a WF_LINEAR. */
bool wf_suits_linear(const wf_target *target, const wf_node *matmul);

wf_generator wf_generate_linear;

#endif
