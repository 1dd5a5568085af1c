/* Sequences, and random numbers. No two libraries draw the same numbers, so those cases compare
 * how they are spread. */
#include <math.h>

#include "ops/cases.h"

enum {
    DRAWS = 1 << 14,
    BINS = 4,
    /* A bin's share is rounded to one part in this. The counts below are at least 0.3 of such a
     * part, or four standard deviations, from rounding the other way. */
    PARTS = 20
};

/* The list holds the start, the stop and the step, in units of the number. */
TRACE(range) {
    const int64_t *given = self->list.dims;
    return weft_add(
        x[0], weft_range(weft_graph_of(x[0]), weft_dtype_of(x[0]), (double)given[0] * self->number,
                         (double)given[1] * self->number, (double)given[2] * self->number));
}
REFERENCE(range) {
    array result = ref_scale(x[0], 1);
    for (int64_t i = 0; i < result.count; i++)
        result.data[i] += (double)(self->list.dims[0] + i * self->list.dims[2]) * self->number;
    return result;
}

TRACE(linspace) {
    return weft_add(x[0], weft_linspace(weft_graph_of(x[0]), 1, self->number, weft_dim(x[0], 0)));
}
REFERENCE(linspace) {
    array result = ref_scale(x[0], 1);
    for (int64_t i = 0; i < result.count; i++)
        result.data[i] += 1 + (self->number - 1) * (double)i / fmax((double)result.count - 1, 1);
    return result;
}

/* The share of the draws in each bin, which the list holds. */
static weft_tensor shares_of(weft_tensor bins) {
    weft_tensor counts =
        weft_sum(weft_one_hot(weft_cast(bins, WEFT_I32), BINS), WEFT_AXES(0), false);
    return weft_cast(weft_round(weft_mul_scalar(counts, (double)PARTS / DRAWS)), WEFT_I32);
}

static array reference_shares(const op_case *self, const array *x) {
    (void)x;
    array result = new_array(WEFT_SHAPE(BINS));
    for (int i = 0; i < BINS; i++)
        result.data[i] = (double)self->list.dims[i];
    return result;
}

TRACE(uniform) {
    return shares_of(
        weft_mul_scalar(weft_random_uniform(weft_graph_of(x[0]), WEFT_SHAPE(DRAWS)), BINS));
}

/* The bins are one deviation wide, from -2 to 2. */
TRACE(normal) {
    weft_tensor draws = weft_random_normal(weft_graph_of(x[0]), WEFT_SHAPE(DRAWS));
    return shares_of(weft_clamp(weft_add_scalar(draws, 2), 0, BINS - 1));
}

TRACE(categorical) {
    weft_tensor weights = weft_range(weft_graph_of(x[0]), WEFT_F32, 1, BINS + 1, 1);
    return shares_of(weft_random_categorical(weft_log(weights), DRAWS));
}

/* Those that are kept become 2.5. */
TRACE(dropout) {
    return shares_of(
        weft_dropout(weft_full(weft_graph_of(x[0]), WEFT_F32, WEFT_SHAPE(DRAWS), 1), 0.6));
}

#define SHARES(name, kind, draws, ...)                                                             \
    {name,                                                                                         \
     trace_##kind,                                                                                 \
     reference_shares,                                                                             \
     {BOOLS(1)},                                                                                   \
     .list = LIST(__VA_ARGS__),                                                                    \
     .torch = "(20 * F.one_hot((" draws ").long(), 4).double().mean(0)).round().long()"}

const op_case source_cases[] = {
    {CASE("range", range),
     {FLOATS(9)},
     .list = LIST(-7, 18, 3),
     .number = 0.25,
     .torch = "x0 + torch.arange(*(number * end for end in list))"},
    {CASE("range of integers, falling", range),
     {INTEGERS(0, 9, 8)},
     .list = LIST(11, -5, -2),
     .number = 1},
    {CASE("linspace", linspace),
     {FLOATS(12)},
     .number = -3,
     .torch = "x0 + torch.linspace(1, number, len(x0), dtype=torch.double)"},
    {CASE("linspace of one", linspace), {FLOATS(1)}, .number = 5},
    SHARES("random_uniform", uniform, "4 * torch.rand(2**14)", 5, 5, 5, 5),
    SHARES("random_normal", normal, "(torch.randn(2**14) + 2).clamp(0, 3)", 3, 7, 7, 3),
    SHARES("random_categorical", categorical, "torch.arange(1.0, 5).multinomial(2**14, True)", 2, 4,
           6, 8),
    SHARES("dropout", dropout, "F.dropout(torch.ones(2**14), 0.6)", 12, 0, 8, 0),
    {0},
};
