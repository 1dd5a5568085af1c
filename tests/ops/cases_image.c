/* Resampling, blocks, suppression and the norms of images. */
#include <math.h>

#include "ops/cases.h"

/* Bilinear, with zeros outside. */
static double value_at(array x, int64_t plane, double down, double across) {
    int64_t height = x.shape.dims[2], width = x.shape.dims[3];
    double total = 0;
    for (int64_t i = 0; i < height; i++)
        for (int64_t j = 0; j < width; j++)
            total += x.data[(plane * height + i) * width + j] *
                     fmax(1 - fabs(down - (double)i), 0) * fmax(1 - fabs(across - (double)j), 0);
    return total;
}

static double within(double at, int64_t size) {
    return fmin(fmax(at, 0), (double)size - 1);
}

/* `list` is the size, `number` the alignment, and `flag` makes it nearest. */
TRACE(resize) {
    weft_resize_options options = {self->flag ? WEFT_NEAREST : WEFT_LINEAR,
                                   (weft_alignment)self->number};
    return weft_resize(x[0], self->list, &options);
}

static double resized(const op_case *self, int64_t index, int64_t size, int axis) {
    double i = (double)index, from = (double)size, to = (double)self->list.dims[axis];
    const double places[] = {(i + 0.5) * from / to - 0.5, i * (from - 1) / (to - 1), i * from / to};
    double at = within(places[(int)self->number], size);
    return self->flag ? floor(at + (self->number == WEFT_ALIGN_ORIGINS ? 0 : 0.5)) : at;
}

REFERENCE(resize) {
    const int64_t *dims = x[0].shape.dims;
    int64_t rows = self->list.dims[0], columns = self->list.dims[1];
    array result = new_array(WEFT_SHAPE(dims[0], dims[1], rows, columns));
    for (int64_t i = 0; i < result.count; i++)
        result.data[i] =
            value_at(x[0], i / columns / rows, resized(self, i / columns % rows, dims[2], 0),
                     resized(self, i % columns, dims[3], 1));
    return result;
}

/* `flag` makes it nearest, with aligned corners and a repeated border. */
TRACE(warp) {
    weft_sample_options options = {self->flag ? WEFT_NEAREST : WEFT_LINEAR, self->flag, self->flag};
    weft_tensor grid = weft_affine_grid(x[1], self->list.dims[0], self->list.dims[1], self->flag);
    return weft_grid_sample(x[0], grid, &options);
}

REFERENCE(warp) {
    const int64_t *dims = x[0].shape.dims;
    int64_t rows = self->list.dims[0], columns = self->list.dims[1];
    array result = new_array(WEFT_SHAPE(dims[0], dims[1], rows, columns));
    for (int64_t i = 0; i < result.count; i++) {
        int64_t plane = i / columns / rows;
        double u = (double)(2 * (i % columns) + 1 - columns) / (double)(columns - self->flag);
        double v = (double)(2 * (i / columns % rows) + 1 - rows) / (double)(rows - self->flag);
        double at[2];
        for (int64_t which = 0; which < 2; which++) {
            const double *row = &x[1].data[(plane / dims[1] * 2 + which) * 3];
            double size = (double)dims[3 - which];
            at[which] = ((row[0] * u + row[1] * v + row[2]) * (size - self->flag) + size - 1) / 2;
            at[which] = self->flag ? round(within(at[which], dims[3 - which])) : at[which];
        }
        result.data[i] = value_at(x[0], plane, at[1], at[0]);
    }
    return result;
}

TRACE(crop) {
    return weft_crop_and_resize(x[0], x[1], x[2], 2, 2, WEFT_LINEAR);
}

REFERENCE(crop) {
    const int64_t *dims = x[0].shape.dims;
    array result = new_array(WEFT_SHAPE(x[2].count, dims[1], 2, 2));
    for (int64_t i = 0; i < result.count; i++) {
        int64_t box = i / 4 / dims[1];
        result.data[i] = value_at(x[0], (int64_t)x[2].data[box] * dims[1] + i / 4 % dims[1],
                                  x[1].data[box * 4 + i / 2 % 2 * 2] * (double)(dims[2] - 1),
                                  x[1].data[box * 4 + i % 2 * 2 + 1] * (double)(dims[3] - 1));
    }
    return result;
}

/* Blocks of 2 in [2, 3, 4, 6] go to the batch if `number` is 2, or else to the channels in that
 * order. `flag` is the way back. */
TRACE(blocks) {
    if (self->number == 2)
        return self->flag ? weft_batch_to_space(x[0], 2) : weft_space_to_batch(x[0], 2);
    weft_block_order order = (weft_block_order)self->number;
    return self->flag ? weft_depth_to_space(x[0], 2, order) : weft_space_to_depth(x[0], 2, order);
}

REFERENCE(blocks) {
    weft_shape moved = self->number == 2 ? WEFT_SHAPE(8, 3, 2, 3) : WEFT_SHAPE(2, 12, 2, 3);
    array result = new_array(self->flag ? WEFT_SHAPE(2, 3, 4, 6) : moved);
    for (int64_t i = 0; i < result.count; i++) {
        int64_t plane = i / 24, row = i / 6 % 4, column = i % 6;
        int64_t corner = row % 2 * 2 + column % 2;
        const int64_t planes[] = {plane * 4 + corner, plane / 3 * 12 + corner * 3 + plane % 3,
                                  corner * 6 + plane};
        int64_t j = planes[(int)self->number] * 6 + row / 2 * 3 + column / 2;
        result.data[self->flag ? i : j] = x[0].data[self->flag ? j : i];
    }
    return result;
}

TRACE(suppress) {
    return weft_non_max_suppression(x[0], x[1], self->list.dims[0], self->number);
}

static double intersection(const double *a, const double *b) {
    double area = 1;
    for (int i = 0; i < 2; i++)
        area *= fmax(fmin(fmax(a[i], a[i + 2]), fmax(b[i], b[i + 2])) -
                         fmax(fmin(a[i], a[i + 2]), fmin(b[i], b[i + 2])),
                     0);
    return area;
}

REFERENCE(suppress) {
    array result = new_array(self->list);
    array dropped = new_array(x[1].shape);
    for (int64_t slot = 0; slot < result.count; slot++) {
        int64_t best = -1;
        for (int64_t i = 0; i < dropped.count; i++)
            if (dropped.data[i] == 0 && (best < 0 || x[1].data[i] > x[1].data[best]))
                best = i;
        result.data[slot] = (double)best;
        for (int64_t i = 0; i < dropped.count && best >= 0; i++) {
            const double *a = &x[0].data[4 * best], *b = &x[0].data[4 * i];
            double both = intersection(a, b);
            dropped.data[i] +=
                both / (intersection(a, a) + intersection(b, b) - both) > self->number;
        }
    }
    return result;
}

static double over_deviation(double x, double variance) {
    return x / sqrt(variance + 1e-5);
}

/* `number` is the groups, or 0 for BatchNorm. */
TRACE(norm) {
    return self->number == 0 ? weft_batch_norm(x[0], "norm", true, NULL)
                             : weft_group_norm(x[0], "norm", (int64_t)self->number, NULL);
}

REFERENCE(norm) {
    array rows = ref_reshape(x[0], self->list);
    weft_axes axes = self->number == 0 ? WEFT_AXES(0, 2) : WEFT_AXES(2);
    array sums = ref_reduce(rows, axes, true, ref_add, 0);
    double share = (double)sums.count / (double)rows.count;
    array centred = ref_zip(rows, ref_scale(sums, share), ref_sub);
    array squares = ref_reduce(ref_zip(centred, centred, ref_mul), axes, true, ref_add, 0);
    return ref_reshape(ref_zip(centred, ref_scale(squares, share), over_deviation), x[0].shape);
}

TRACE(response) {
    return weft_local_response_norm(x[0], 4, &(weft_local_response_options){.alpha = 2});
}

REFERENCE(response) {
    array result = new_array(x[0].shape);
    int64_t channels = x[0].shape.dims[1], length = x[0].shape.dims[2];
    for (int64_t i = 0; i < result.count; i++) {
        double sum = 0;
        for (int64_t away = -2; away <= 1; away++)
            if (i / length % channels + away >= 0 && i / length % channels + away < channels)
                sum += pow(x[0].data[i + away * length], 2);
        result.data[i] = x[0].data[i] / pow(1 + 2 * sum / 4, 0.75);
    }
    return result;
}

const op_case image_cases[] = {
    {CASE("norm of a batch", norm),
     {FLOATS(3, 4, 2, 6)},
     .list = LIST(3, 4, 12),
     .torch = "F.batch_norm(x0, None, None, training=True)"},
    {CASE("norm of groups", norm),
     {FLOATS(3, 4, 2, 6)},
     .list = LIST(3, 2, 24),
     .number = 2,
     .torch = "F.group_norm(x0, 2)"},
    {CASE("norm of the local response", response),
     {FLOATS(2, 6, 5)},
     .torch = "F.local_response_norm(x0, 4, alpha=2)"},
    {CASE("resize", resize),
     {FLOATS(2, 2, 5, 8)},
     .list = LIST(9, 3),
     .torch = "F.interpolate(x0, list, mode='bilinear', align_corners=number == 1)"},
    {CASE("resize with aligned corners", resize),
     {FLOATS(2, 2, 5, 8)},
     .list = LIST(9, 3),
     .number = WEFT_ALIGN_CORNERS},
    {CASE("resize to the nearest", resize),
     {FLOATS(2, 2, 5, 8)},
     .list = LIST(9, 3),
     .flag = true,
     .torch = "F.interpolate(x0, list, mode='nearest' if number else 'nearest-exact')"},
    {CASE("resize to the nearest, from the origin", resize),
     {FLOATS(2, 2, 5, 8)},
     .list = LIST(9, 3),
     .flag = true,
     .number = WEFT_ALIGN_ORIGINS},
    {CASE("sample an affine_grid", warp),
     {FLOATS(2, 2, 4, 5), BETWEEN(-0.8, 0.8, 2, 2, 3)},
     .list = LIST(3, 5),
     .torch = "F.grid_sample(x0, F.affine_grid(x1, (2, 2, *list), flag),"
              "*(('nearest', 'border') if flag else ('bilinear', 'zeros')), flag)"},
    {CASE("sample the nearest, with a border", warp),
     {FLOATS(2, 2, 4, 5), BETWEEN(-0.8, 0.8, 2, 2, 3)},
     .list = LIST(3, 5),
     .flag = true},
    {CASE("sample by crop_and_resize", crop),
     {FLOATS(2, 2, 4, 5), BETWEEN(-0.2, 1.2, 3, 4), INTEGERS(0, 2, 3)},
     .torch = "F.grid_sample(x0[x2], x1[:, [1, 0, 3, 0, 1, 2, 3, 2]].view(3, 2, 2, 2) * 2 - 1,"
              "align_corners=True)"},
    {CASE("space_to_depth", blocks), {FLOATS(2, 3, 4, 6)}, .torch = "F.pixel_unshuffle(x0, 2)"},
    {CASE("depth_to_space", blocks),
     {FLOATS(2, 12, 2, 3)},
     .flag = true,
     .torch = "F.pixel_shuffle(x0, 2)"},
    {CASE("depth_to_space, blocks first", blocks),
     {FLOATS(2, 12, 2, 3)},
     .flag = true,
     .number = 1,
     .torch = "F.pixel_shuffle(F.channel_shuffle(x0, 4), 2)"},
    {CASE("space_to_batch", blocks),
     {FLOATS(2, 3, 4, 6)},
     .number = 2,
     .torch = "torch.cat([x0[..., i::2, j::2] for i in (0, 1) for j in (0, 1)])"},
    {CASE("batch_to_space", blocks),
     {FLOATS(8, 3, 2, 3)},
     .flag = true,
     .number = 2,
     .torch = "F.pixel_shuffle(x0.view(4, 2, 3, 2, 3).movedim(0, 2).flatten(1, 2), 2)"},
    {CASE("non_max_suppression", suppress),
     {FLOATS(200, 4), FLOATS(200)},
     .list = LIST(190),
     .number = 0.3,
     .torch = "suppress(x0, x1, list[0], number)"},
    {CASE("non_max_suppression that runs out of room", suppress),
     {FLOATS(200, 4), FLOATS(200)},
     .list = LIST(5),
     .number = 0.1},
    {0},
};
