/* Working out one node on the host with no plan, as constant folding, frozen weights and ONNX do.
 * Inputs and results are dense. */
#ifndef WF_CPU_EVALUATE_H
#define WF_CPU_EVALUATE_H

#include "graph/graph.h"

/* Whether the node is arithmetic on each element by itself. */
bool wf_can_evaluate(const wf_node *node);

/* For such a node, a WF_VIEW or a WF_CONSTANT, with the loops of the CPU backend. Each element
 * takes 32 bits. */
void wf_evaluate(const wf_node *node, const void *const *inputs, void *result);

/* The value of such a node whose inputs are all WF_CONSTANT. */
double wf_evaluate_constants(const wf_node *node);

/* For what 32 bits cannot hold. Integers keep all their size, and with `in_doubles` floats are not
 * rounded; only then are there products, scans and row ops. `values` start as zeros. False if it
 * does not know the op, or if a device would not give the same. */
bool wf_evaluate_in_doubles(weft_tensor x, const double *const *in, double *values,
                            bool in_doubles);

#endif
