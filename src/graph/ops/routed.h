/* The product of routed experts. */
#ifndef WF_GRAPH_OPS_ROUTED_H
#define WF_GRAPH_OPS_ROUTED_H

#include "graph/graph.h"

/* Each block of x [blocks, m, k] times the transpose of the one of matrices [count, n, k] that
 * choices, i32 [blocks], names for it: [blocks, m, n]. A choice outside `count` gives zeros. The
 * cost does not depend on `count`. */
weft_tensor wf_routed_matmul(weft_tensor matrices, weft_tensor choices, weft_tensor x);

#endif
