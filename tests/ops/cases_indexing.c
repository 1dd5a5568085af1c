#include <math.h>

#include "ops/cases.h"

TRACE(gather) {
    return weft_gather(x[0], (int)self->number, x[1]);
}
REFERENCE(gather) {
    return ref_gather(x[0], (int)self->number, x[1]);
}

/* The references of the other gathers and of the scatters start from the places that are meant: the
 * same gather of 1, 2, 3 ..., in which 0 is a place out of range. */
static array numbered(weft_shape shape) {
    array result = new_array(shape);
    for (int64_t i = 0; i < result.count; i++)
        result.data[i] = (double)i + 1;
    return result;
}

static array taken(array x, array places) {
    array result = new_array(places.shape);
    for (int64_t i = 0; i < places.count; i++)
        result.data[i] = places.data[i] > 0 ? x.data[(int64_t)places.data[i] - 1] : 0;
    return result;
}

static array put(array x, array places, array updates, bool adds) {
    array result = ref_scale(x, 1);
    updates = ref_broadcast(updates, places.shape);
    for (int64_t i = 0; i < places.count; i++) {
        int64_t place = (int64_t)places.data[i] - 1;
        if (place >= 0)
            result.data[place] = updates.data[i] + (adds ? result.data[place] : 0);
    }
    return result;
}

static array element_places(weft_shape shape, int axis, array indices) {
    array places = new_array(indices.shape);
    for (int64_t i = 0; i < places.count; i++) {
        if (indices.data[i] < 0 || indices.data[i] >= (double)shape.dims[axis])
            continue;
        int64_t place = 1;
        int64_t rest = i;
        int64_t stride = 1;
        for (int a = shape.rank - 1; a >= 0; a--) {
            place += stride * (a == axis ? (int64_t)indices.data[i] : rest % indices.shape.dims[a]);
            rest /= indices.shape.dims[a];
            stride *= shape.dims[a];
        }
        places.data[i] = (double)place;
    }
    return places;
}

/* For indices [picks, 2], or [batch, picks, 2], and one axis of `shape` after those two. */
static array coordinate_places(weft_shape shape, array indices) {
    const int64_t *sizes = &shape.dims[shape.rank - 3];
    weft_shape result = indices.shape;
    result.dims[result.rank - 1] = sizes[2];
    array places = new_array(result);
    for (int64_t i = 0; i < places.count; i++) {
        int64_t pick = i / sizes[2];
        int64_t batch = pick / result.dims[result.rank - 2];
        int64_t row = (int64_t)indices.data[2 * pick];
        int64_t column = (int64_t)indices.data[2 * pick + 1];
        int64_t place = ((batch * sizes[0] + row) * sizes[1] + column) * sizes[2] + i % sizes[2];
        if (row >= 0 && row < sizes[0] && column >= 0 && column < sizes[1])
            places.data[i] = (double)place + 1;
    }
    return places;
}

TRACE(gather_elements) {
    return weft_gather_elements(x[0], (int)self->number, x[1]);
}
REFERENCE(gather_elements) {
    return taken(x[0], element_places(x[0].shape, (int)self->number, x[1]));
}

TRACE(gather_nd) {
    return weft_gather_nd(x[0], x[1], (int)self->number);
}
REFERENCE(gather_nd) {
    return taken(x[0], coordinate_places(x[0].shape, x[1]));
}

/* The flag makes a scatter add. */
static weft_scatter_mode mode_of(const op_case *self) {
    return self->flag ? WEFT_SCATTER_ADD : WEFT_SCATTER_REPLACE;
}

TRACE(scatter) {
    return weft_scatter(x[0], (int)self->number, x[1], x[2], mode_of(self));
}
REFERENCE(scatter) {
    return put(x[0], ref_gather(numbered(x[0].shape), (int)self->number, x[1]), x[2], self->flag);
}

TRACE(scatter_elements) {
    return weft_scatter_elements(x[0], (int)self->number, x[1], x[2], mode_of(self));
}
REFERENCE(scatter_elements) {
    return put(x[0], element_places(x[0].shape, (int)self->number, x[1]), x[2], self->flag);
}

TRACE(scatter_nd) {
    return weft_scatter_nd(x[0], x[1], x[2], mode_of(self));
}
REFERENCE(scatter_nd) {
    return put(x[0], coordinate_places(x[0].shape, x[1]), x[2], self->flag);
}

TRACE(segment_sum) {
    return weft_segment_sum(x[0], x[1], self->list.dims[0]);
}
REFERENCE(segment_sum) {
    return put(new_array(self->list), ref_gather(numbered(self->list), 0, x[1]), x[0], true);
}

TRACE(bincount) {
    return weft_bincount(x[0], x[1], self->list.dims[0]);
}
REFERENCE(bincount) {
    return put(new_array(self->list), ref_gather(numbered(self->list), 0, x[0]),
               x[1].data ? x[1] : numbered(WEFT_SCALAR), true);
}

TRACE(one_hot) {
    return weft_one_hot(x[0], (int64_t)self->number);
}
REFERENCE(one_hot) {
    int64_t classes = (int64_t)self->number;
    array identity = new_array(WEFT_SHAPE(classes, classes));
    for (int64_t i = 0; i < classes; i++)
        identity.data[i * classes + i] = 1;
    return ref_gather(identity, 0, x[0]);
}

/* An insertion sort of each lane along an axis, which is stable. */
static array order_of(array x, int axis, bool descending) {
    array order = new_array(x.shape);
    int64_t length = x.shape.dims[axis];
    int64_t stride = 1;
    for (int a = axis + 1; a < x.shape.rank; a++)
        stride *= x.shape.dims[a];
    for (int64_t i = 0; i < x.count; i++) {
        int64_t own = i / stride % length;
        const double *keys = &x.data[i - own * stride];
        double *lane = &order.data[i - own * stride];
        int64_t place = own;
        for (; place > 0; place--) {
            double before = keys[(int64_t)lane[(place - 1) * stride] * stride];
            if (descending ? before >= x.data[i] : before <= x.data[i])
                break;
            lane[place * stride] = lane[(place - 1) * stride];
        }
        lane[place * stride] = (double)own;
    }
    return order;
}

/* In the next kinds the number is the axis, and the flag puts the greatest first. */
TRACE(argsort) {
    return weft_argsort(x[0], (int)self->number, self->flag);
}
REFERENCE(argsort) {
    return order_of(x[0], (int)self->number, self->flag);
}

TRACE(sort) {
    return weft_sort(x[0], (int)self->number, self->flag);
}
REFERENCE(sort) {
    return taken(x[0], element_places(x[0].shape, (int)self->number, reference_argsort(self, x)));
}

/* The values plus their places. */
TRACE(top_k) {
    weft_tensor places;
    weft_tensor values = weft_top_k(x[0], (int)self->number, self->list.dims[0], &places);
    return weft_add(values, weft_cast(places, WEFT_F32));
}
REFERENCE(top_k) {
    array both = ref_zip(reference_sort(self, x), reference_argsort(self, x), ref_add);
    return ref_slice(both, (int)self->number, 0, 1, self->list.dims[0]);
}

TRACE(arg_extreme) {
    return (self->flag ? weft_argmax : weft_argmin)(x[0], (int)self->number, true);
}
REFERENCE(arg_extreme) {
    return ref_slice(reference_argsort(self, x), (int)self->number, 0, 1, 1);
}

TRACE(search) {
    return weft_search_sorted(weft_sort(x[0], -1, false), x[1], self->flag);
}
REFERENCE(search) {
    array result = new_array(x[1].shape);
    int64_t length = x[0].shape.dims[x[0].shape.rank - 1];
    for (int64_t i = 0; i < result.count; i++) {
        int64_t row = x[0].shape.rank > 1 ? i / result.shape.dims[result.shape.rank - 1] : 0;
        for (int64_t j = row * length; j < (row + 1) * length; j++)
            result.data[i] +=
                self->flag ? x[0].data[j] <= x[1].data[i] : x[0].data[j] < x[1].data[i];
    }
    return result;
}

/* PyTorch refuses an index out of range, so spare() gives it zeros to point at. */
const op_case indexing_cases[] = {
    {CASE("gather", gather),
     {FLOATS(11, 5), INTEGERS(0, 11, 3, 7)},
     .torch = "spare(x0, number)[(slice(None),) * number + (inside(x1, x0.shape[number]),)]"},
    {CASE("gather out of range", gather), {FLOATS(3, 7, 8), INTEGERS(-3, 10, 19)}, .number = 1},
    {CASE("gather on the last axis", gather), {FLOATS(4, 9), INTEGERS(0, 9, 6)}, .number = 1},
    {CASE("gather of many repeats", gather), {FLOATS(5, 4), INTEGERS(0, 5, 2077)}},
    {CASE("gather from many rows", gather), {FLOATS(301, 12), INTEGERS(0, 301, 101)}},
    {CASE("gather of integers", gather), {INTEGERS(-9, 9, 7, 3), INTEGERS(0, 7, 4)}},

    {CASE("gather by element", gather_elements),
     {FLOATS(4, 5, 3), INTEGERS(-1, 7, 3, 8, 2)},
     .number = 1,
     .torch = "spare(x0, number).gather(number, inside(x1, x0.shape[number]))"},
    {CASE("gather by element from many", gather_elements),
     {FLOATS(301, 4), INTEGERS(0, 301, 9, 4)}},
    {CASE("gather by coordinates", gather_nd),
     {FLOATS(4, 4, 3), INTEGERS(-1, 5, 13, 2)},
     .torch = "spare(spare(x0, 0), 1)[inside(x1, 4).unbind(-1)]"},
    {CASE("gather by coordinates in batches", gather_nd),
     {FLOATS(2, 3, 5, 4), INTEGERS(0, 3, 2, 7, 2)},
     .number = 1,
     .torch = "x0[torch.arange(2)[:, None], x1[..., 0], x1[..., 1]]"},

    {CASE("scatter", scatter),
     {FLOATS(3, 7, 4), INTEGERS(-2, 9, 11), FLOATS(3, 11, 4)},
     .number = 1,
     .torch = "spare(x0, 1).index_copy(1, last_only(inside(x1, 7), 0, 7), x2)[:, :7]"},
    {CASE("scatter that adds", scatter),
     {FLOATS(7, 3), INTEGERS(-2, 9, 19), FLOATS(3)},
     .flag = true,
     .torch = "spare(x0, 0).index_add(0, inside(x1, 7), x2.expand(19, 3))[:7]"},
    {CASE("scatter of nothing", scatter),
     {BOOLS(5), INTEGERS(0, 5, 0), BOOLS(0)},
     .torch = "x0.index_copy(0, x1, x2)"},
    {CASE("scatter by element", scatter_elements),
     {FLOATS(4, 5), INTEGERS(-1, 6, 3, 8), FLOATS(3, 8)},
     .number = 1,
     .torch = "spare(x0, 1).scatter(1, last_only(inside(x1, 5), 1, 5), x2)[:, :5]"},
    {CASE("scatter by element that adds", scatter_elements),
     {INTEGERS(-9, 9, 5, 3), INTEGERS(0, 5, 9, 3), INTEGERS(-9, 9, 9, 3)},
     .flag = true,
     .torch = "x0.scatter_add(0, x1, x2)"},
    {CASE("scatter by coordinates", scatter_nd),
     {FLOATS(3, 4, 5), INTEGERS(0, 3, 13, 2), FLOATS(13, 5)},
     .flag = true,
     .torch = "x0.index_put(x1.unbind(-1), x2, accumulate=True)"},
    {CASE("segment_sum", segment_sum),
     {FLOATS(45, 8), INTEGERS(0, 6, 45)},
     .list = LIST(7, 8),
     .torch = "x0.new_zeros(list).index_add(0, x1, x0)"},
    {CASE("bincount", bincount),
     {INTEGERS(-2, 11, 9, 33)},
     .list = LIST(9),
     .torch = "inside(x0, 9).flatten().bincount()[:9]"},
    {CASE("bincount with weights", bincount),
     {INTEGERS(0, 5, 37), FLOATS(37)},
     .list = LIST(6),
     .torch = "x1.new_zeros(6).index_add(0, x0, x1)"},
    {CASE("one_hot", one_hot),
     {INTEGERS(-1, 7, 3, 5)},
     .number = 6,
     .torch = "F.one_hot(inside(x0, 6), 7)[..., :6].double()"},

    {CASE("sort", sort), {FLOATS(3, 45)}, .number = 1, .torch = "x0.sort(number, flag).values"},
    {CASE("sort of columns, descending", sort), {INTEGERS(-9, 9, 300, 5)}, .flag = true},
    {CASE("argsort of ties", argsort),
     {INTEGERS(-9, 9, 2100)},
     .is_too_large_to_split = true,
     .torch = "x0.argsort(dim=number, descending=flag, stable=True)"},
    {CASE("argsort of ties, descending", argsort),
     {INTEGERS(-3, 3, 2, 37, 3)},
     .number = 1,
     .flag = true},
    {CASE("argsort of nothing", argsort), {FLOATS(3, 0)}, .number = 1},
    {CASE("top_k", top_k),
     {FLOATS(5, 29)},
     .list = LIST(4),
     .number = 1,
     .flag = true,
     .torch = "sum(x0.topk(list[0], number))"},
    {CASE("top_k of one", top_k), {FLOATS(9, 4)}, .list = LIST(1), .flag = true},
    {CASE("argmax", arg_extreme),
     {FLOATS(7, 404)},
     .number = 1,
     .flag = true,
     .torch = "x0.argmax(number, True)"},
    {CASE("argmin of ties", arg_extreme),
     {INTEGERS(-2, 2, 3, 9, 5)},
     .number = 1,
     .torch = "x0.argmin(number, True)"},
    {CASE("search_sorted", search),
     {FLOATS(21), FLOATS(50, 23)},
     .torch = "torch.searchsorted(x0.sort().values, x1, right=flag)"},
    {CASE("search_sorted in rows of ties", search),
     {INTEGERS(0, 9, 90, 13), INTEGERS(-1, 10, 90, 7)},
     .flag = true},
    {CASE("search_sorted in nothing", search), {FLOATS(0), FLOATS(3)}},
    {0},
};
