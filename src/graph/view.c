#include "graph/view.h"

/* Adds an innermost dimension. One of size 1 is dropped, and one that continues the last joins it.
 */
static void extend(wf_view *view, int64_t size, int64_t stride) {
    if (size == 1)
        return;
    if (view->rank > 0 && view->strides[view->rank - 1] == size * stride) {
        view->sizes[view->rank - 1] *= size;
        view->strides[view->rank - 1] = stride;
        return;
    }
    view->sizes[view->rank] = size;
    view->strides[view->rank++] = stride;
}

static void extend_by_axis(wf_view *view, const wf_aligned_view *from, int axis) {
    for (int i = from->first[axis]; i < from->first[axis + 1]; i++)
        extend(view, from->view.sizes[i], from->view.strides[i]);
}

wf_view wf_view_dense(int64_t count) {
    wf_view view = {0};
    extend(&view, count, 1);
    return view;
}

bool wf_view_is_dense(const wf_view *view, int64_t count) {
    if (view->offset != 0)
        return false;
    return view->rank == 0 ? count == 1
                           : view->rank == 1 && view->sizes[0] == count && view->strides[0] == 1;
}

bool wf_view_align(const wf_view *view, const weft_shape *shape, wf_aligned_view *aligned) {
    wf_view *result = &aligned->view;
    result->rank = 0;
    result->offset = view->offset;
    int dimension = -1;
    int64_t unused = 1; /* of the current dimension */
    for (int axis = 0; axis < shape->rank; axis++) {
        aligned->first[axis] = result->rank;
        for (int64_t wanted = shape->dims[axis]; wanted > 1;) {
            if (unused == 1)
                unused = view->sizes[++dimension];
            if (wanted % unused != 0 && unused % wanted != 0)
                return false;
            int64_t taken = wanted < unused ? wanted : unused;
            wanted /= taken;
            unused /= taken;
            result->sizes[result->rank] = taken;
            result->strides[result->rank++] = view->strides[dimension] * unused;
        }
    }
    aligned->first[shape->rank] = result->rank;
    return true;
}

bool wf_view_permute(wf_view *view, const weft_shape *shape, const int64_t *order) {
    wf_aligned_view old;
    if (!wf_view_align(view, shape, &old))
        return false;
    view->rank = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        extend_by_axis(view, &old, (int)order[axis]);
    return true;
}

bool wf_view_slice(wf_view *view, const weft_shape *shape, int axis, int64_t start, int64_t step,
                   int64_t length) {
    weft_shape around = wf_shape_around(shape, axis);
    wf_aligned_view old;
    if (!wf_view_align(view, &around, &old))
        return false;
    /* Outer dimensions in which the slice does not move are fixed. It is then taken of the next
     * one, and must keep those inside that whole. */
    int64_t inner = around.dims[1];
    for (int i = old.first[1]; i < old.first[2]; i++) {
        inner /= old.view.sizes[i];
        bool moves = start / inner != (start + (length - 1) * step) / inner;
        if (moves && inner > 1 && (step != 1 || start % inner != 0 || length % inner != 0))
            return false;
        old.view.offset += start / inner * old.view.strides[i];
        old.view.sizes[i] = moves ? length / inner : 1;
        old.view.strides[i] *= step;
        start %= inner;
        if (moves)
            break;
    }
    *view = (wf_view){.offset = old.view.offset};
    for (int i = 0; i < around.rank; i++)
        extend_by_axis(view, &old, i);
    return true;
}

bool wf_view_broadcast(wf_view *view, const weft_shape *shape, const weft_shape *result) {
    wf_aligned_view old;
    if (!wf_view_align(view, shape, &old))
        return false;
    view->rank = 0;
    int added = result->rank - shape->rank;
    for (int axis = 0; axis < result->rank; axis++) {
        if (axis < added || shape->dims[axis - added] == 1)
            extend(view, result->dims[axis], 0);
        else
            extend_by_axis(view, &old, axis - added);
    }
    return true;
}
