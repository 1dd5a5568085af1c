/* A view lists the places in a buffer of a tensor's elements, in row-major order.
 *
 * Its dimensions need not be the tensor's axes: one axis may span several, as when heads are merged
 * after a transpose. So a reshape never changes a view, and never copies. */
#ifndef WF_GRAPH_VIEW_H
#define WF_GRAPH_VIEW_H

#include "graph/shape.h"

enum {
    WF_MAX_VIEW_RANK = 32 /* a dimension has two or more elements, so no tensor needs more */
};

typedef struct wf_view {
    int rank;
    int64_t offset;
    int64_t sizes[WF_MAX_VIEW_RANK];
    int64_t strides[WF_MAX_VIEW_RANK];
} wf_view;

/* A view cut so that axis i of some shape spans its dimensions first[i] up to first[i + 1]. */
typedef struct wf_aligned_view {
    wf_view view;
    int first[WEFT_MAX_RANK + 1];
} wf_aligned_view;

wf_view wf_view_dense(int64_t count);
bool wf_view_is_dense(const wf_view *view, int64_t count);

/* False if an axis of `shape` ends inside a dimension at a place that does not divide it. */
bool wf_view_align(const wf_view *view, const weft_shape *shape, wf_aligned_view *aligned);

/* Each changes the view of a tensor of shape `shape`, or gives false if no view is the result. */
bool wf_view_permute(wf_view *view, const weft_shape *shape, const int64_t *order);
bool wf_view_slice(wf_view *view, const weft_shape *shape, int axis, int64_t start, int64_t step,
                   int64_t length);
bool wf_view_broadcast(wf_view *view, const weft_shape *shape, const weft_shape *result);

#endif
