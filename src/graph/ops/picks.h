/* Each kind of gather and scatter comes down to one list of rows of a table [outer, rows, inner],
 * in which -1 stands for an index that is out of range. */
#ifndef WF_GRAPH_OPS_PICKS_H
#define WF_GRAPH_OPS_PICKS_H

#include "graph/ops/compose.h"

typedef struct wf_picks {
    weft_shape table;
    weft_tensor rows; /* failed if the arguments are wrong */
    weft_shape shape; /* of what a gather gives */
} wf_picks;

wf_picks wf_pick_slices(const char *op, weft_tensor x, int axis, weft_tensor indices);
wf_picks wf_pick_elements(const char *op, weft_tensor x, int axis, weft_tensor indices);
wf_picks wf_pick_coordinates(const char *op, weft_tensor x, weft_tensor indices, int batch_axes);

#endif
