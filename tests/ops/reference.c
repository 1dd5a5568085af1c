#include "ops/reference.h"

#include <math.h>
#include <stdlib.h>

#include "support/support.h"

enum {
    MOST_ARRAYS = 256
};

static double *arrays[MOST_ARRAYS];
static int array_count;

static int64_t count_of(const weft_shape *shape, int first) {
    int64_t count = 1;
    for (int i = first; i < shape->rank; i++)
        count *= shape->dims[i];
    return count;
}

array new_array(weft_shape shape) {
    array result = {shape, count_of(&shape, 0)};
    if (array_count == MOST_ARRAYS)
        fail_with("too many reference arrays");
    result.data = arrays[array_count++] = calloc((size_t)result.count + 1, sizeof(double));
    return result;
}

int mark_arrays(void) {
    return array_count;
}

void free_arrays(int mark) {
    while (array_count > mark)
        free(arrays[--array_count]);
}

/* Coordinates are kept in a weft_shape. */
static weft_shape coordinates_of(const weft_shape *shape, int64_t index) {
    if (shape->rank < 0 || shape->rank > WEFT_MAX_RANK)
        fail_with("a shape has %d axes", shape->rank);
    weft_shape at = {shape->rank};
    for (int i = shape->rank - 1; i >= 0; i--) {
        at.dims[i] = index % shape->dims[i];
        index /= shape->dims[i];
    }
    return at;
}

/* The coordinates may be those of a shape that `x` broadcasts to. */
static double *element(array x, const weft_shape *at) {
    int64_t index = 0;
    for (int i = 0; i < x.shape.rank; i++) {
        int64_t coordinate = at->dims[at->rank - x.shape.rank + i];
        index = index * x.shape.dims[i] + (x.shape.dims[i] == 1 ? 0 : coordinate);
    }
    return &x.data[index];
}

static weft_shape joint_shape(weft_shape a, weft_shape b) {
    if (a.rank < b.rank)
        return joint_shape(b, a);
    for (int i = 0; i < b.rank; i++)
        if (b.dims[i] != 1)
            a.dims[a.rank - b.rank + i] = b.dims[i];
    return a;
}

array ref_map(array x, double (*function)(double)) {
    array result = new_array(x.shape);
    for (int64_t i = 0; i < x.count; i++)
        result.data[i] = function(x.data[i]);
    return result;
}

array ref_broadcast(array x, weft_shape shape) {
    array result = new_array(shape);
    for (int64_t i = 0; i < result.count; i++) {
        weft_shape at = coordinates_of(&shape, i);
        result.data[i] = *element(x, &at);
    }
    return result;
}

array ref_zip(array a, array b, double (*function)(double, double)) {
    array result = ref_broadcast(a, joint_shape(a.shape, b.shape));
    array second = ref_broadcast(b, result.shape);
    for (int64_t i = 0; i < result.count; i++)
        result.data[i] = function(result.data[i], second.data[i]);
    return result;
}

array ref_reshape(array x, weft_shape shape) {
    assert_int_equal(count_of(&shape, 0), x.count);
    return (array){shape, x.count, x.data};
}

array ref_permute(array x, weft_axes order) {
    weft_shape shape = {x.shape.rank};
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = x.shape.dims[order.dims[i]];
    array result = new_array(shape);
    for (int64_t i = 0; i < result.count; i++) {
        weft_shape to = coordinates_of(&shape, i);
        weft_shape from = {shape.rank};
        for (int axis = 0; axis < shape.rank; axis++)
            from.dims[order.dims[axis]] = to.dims[axis];
        result.data[i] = *element(x, &from);
    }
    return result;
}

array ref_transpose(array x) {
    int rank = x.shape.rank;
    if (rank < 2)
        fail_with("only a matrix has a transpose");
    weft_axes order = {rank};
    for (int i = 0; i < rank; i++)
        order.dims[i] = i < rank - 2 ? i : 2 * rank - 3 - i;
    return ref_permute(x, order);
}

array ref_slice(array x, int axis, int64_t start, int64_t step, int64_t length) {
    weft_shape shape = x.shape;
    shape.dims[axis] = length;
    array result = new_array(shape);
    for (int64_t i = 0; i < result.count; i++) {
        weft_shape at = coordinates_of(&shape, i);
        at.dims[axis] = start + at.dims[axis] * step;
        result.data[i] = *element(x, &at);
    }
    return result;
}

array ref_concat(array a, array b, int axis) {
    weft_shape shape = a.shape;
    shape.dims[axis] += b.shape.dims[axis];
    array result = new_array(shape);
    for (int64_t i = 0; i < result.count; i++) {
        weft_shape at = coordinates_of(&shape, i);
        bool second = at.dims[axis] >= a.shape.dims[axis];
        at.dims[axis] -= second ? a.shape.dims[axis] : 0;
        result.data[i] = *element(second ? b : a, &at);
    }
    return result;
}

array ref_gather(array x, int axis, array indices) {
    weft_shape shape = {0};
    for (int i = 0; i < x.shape.rank; i++) {
        for (int j = 0; j < indices.shape.rank && i == axis; j++)
            shape.dims[shape.rank++] = indices.shape.dims[j];
        if (i != axis)
            shape.dims[shape.rank++] = x.shape.dims[i];
    }
    array result = new_array(shape);
    int64_t rows = x.shape.dims[axis];
    int64_t inner = count_of(&x.shape, axis + 1);
    for (int64_t i = 0; i < result.count; i++) {
        int64_t row = (int64_t)indices.data[i / inner % indices.count];
        if (row >= 0 && row < rows)
            result.data[i] = x.data[(i / inner / indices.count * rows + row) * inner + i % inner];
    }
    return result;
}

array ref_reduce(array x, weft_axes axes, bool keep_axes, double (*function)(double, double),
                 double identity) {
    weft_shape kept = x.shape;
    weft_shape dropped = {0};
    for (int axis = 0; axis < x.shape.rank; axis++) {
        bool chosen = axes.rank == 0;
        for (int i = 0; i < axes.rank; i++)
            chosen = chosen || axes.dims[i] == axis || axes.dims[i] == axis - x.shape.rank;
        if (chosen)
            kept.dims[axis] = 1;
        else
            dropped.dims[dropped.rank++] = x.shape.dims[axis];
    }
    array result = new_array(kept);
    for (int64_t i = 0; i < result.count; i++)
        result.data[i] = identity;
    for (int64_t i = 0; i < x.count; i++) {
        weft_shape at = coordinates_of(&x.shape, i);
        double *total = element(result, &at);
        *total = function(*total, x.data[i]);
    }
    return keep_axes ? result : ref_reshape(result, dropped);
}

static weft_shape with_matrix(weft_shape shape, int64_t rows, int64_t columns) {
    shape.dims[shape.rank - 2] = rows;
    shape.dims[shape.rank - 1] = columns;
    return shape;
}

array ref_matmul(array a, array b) {
    int64_t m = a.shape.dims[a.shape.rank - 2];
    int64_t k = a.shape.dims[a.shape.rank - 1];
    int64_t n = b.shape.dims[b.shape.rank - 1];
    weft_shape batch = joint_shape(with_matrix(a.shape, 1, 1), with_matrix(b.shape, 1, 1));
    a = ref_broadcast(a, with_matrix(batch, m, k));
    b = ref_broadcast(b, with_matrix(batch, k, n));
    array result = new_array(with_matrix(batch, m, n));
    for (int64_t row = 0; row < count_of(&batch, 0) * m; row++)
        for (int64_t i = 0; i < k; i++)
            for (int64_t column = 0; column < n; column++)
                result.data[row * n + column] +=
                    a.data[row * k + i] * b.data[(row / m * k + i) * n + column];
    return result;
}

static double share_of(double part, double total) {
    return total > 0 ? part / total : 0;
}

array ref_softmax(array x, int axis) {
    array exponentials = ref_map(x, exp);
    return ref_zip(exponentials, ref_reduce(exponentials, WEFT_AXES(axis), true, ref_add, 0),
                   share_of);
}

array ref_scale(array x, double factor) {
    array result = new_array(x.shape);
    for (int64_t i = 0; i < x.count; i++)
        result.data[i] = x.data[i] * factor;
    return result;
}

double ref_add(double a, double b) {
    return a + b;
}

double ref_sub(double a, double b) {
    return a - b;
}

double ref_mul(double a, double b) {
    return a * b;
}

double ref_div(double a, double b) {
    return a / b;
}
