/* What the builders of composed ops share: checks that blame the op that the user called, and short
 * names for common steps. */
#ifndef WF_GRAPH_OPS_COMPOSE_H
#define WF_GRAPH_OPS_COMPOSE_H

#include "graph/graph.h"

enum {
    WF_INFINITY_BITS = 0x7f800000
};

/* Each records a mistake and gives false if its check fails. `types` is a set such as WF_NUMBERS.
 */
bool wf_check_types(const char *op, const char *argument, weft_tensor x, unsigned types);
bool wf_check_domain(const char *op, const char *argument, weft_tensor x, unsigned types);
bool wf_check_alike(const char *op, const char *arguments, weft_tensor a, weft_tensor b);
bool wf_check_count(weft_graph *graph, const char *op, const char *argument, int64_t count);
bool wf_check_broadcast(const char *op, const char *argument, weft_tensor x, weft_shape shape);

/* That `x` can hold the number: any but a fraction or one out of range for i32. */
bool wf_check_number(const char *op, const char *argument, weft_tensor x, double value);

/* The same as lines of a builder, after WF_OPERANDS. They name the argument as it is written. */
#define WF_CHECK(x, check)                                                                         \
    do {                                                                                           \
        if (!(check))                                                                              \
            return &(x)->graph->failed;                                                            \
    } while (0)
#define WF_TYPES(op, x, types) WF_CHECK(x, wf_check_types(op, #x, x, types))
#define WF_AXIS(op, x, axis) WF_CHECK(x, wf_check_axis(op, x, &(axis)))
#define WF_NUMBER(op, x, value) WF_CHECK(x, wf_check_number(op, #value, x, value))

/* The first line of a builder with one operand, and of one with two that broadcast. */
#define WF_OPERAND(op, x, types)                                                                   \
    do {                                                                                           \
        WF_OPERANDS(op, x);                                                                        \
        WF_CHECK(x, wf_check_domain(op, #x, x, types));                                            \
    } while (0)
#define WF_PAIR(op, a, b, types)                                                                   \
    do {                                                                                           \
        WF_OPERANDS(op, a, b);                                                                     \
        WF_CHECK(a, wf_check_alike(op, #a " or " #b, a, b));                                       \
        WF_CHECK(a, wf_check_domain(op, #a " and " #b, a, types));                                 \
        WF_CHECK(a, wf_broadcast_pair(op, #a, &(a), #b, &(b)));                                    \
    } while (0)

/* The first line of a builder that takes a list. An empty one has no graph to record a mistake in,
 * so it gives NULL, which the next op reports. */
#define WF_LIST_OF_OPERANDS(op, tensors, count)                                                    \
    do {                                                                                           \
        weft_tensor wf_failed = NULL;                                                              \
        if (!(tensors) || !wf_check_operands(op, tensors, count, &wf_failed))                      \
            return wf_failed;                                                                      \
    } while (0)

/* Broadcasts both to one shape. */
bool wf_broadcast_pair(const char *op, const char *first_name, weft_tensor *first,
                       const char *second_name, weft_tensor *second);

/* Gives `result`. If one of the op's steps failed, as on a limit, the message names the op instead.
 * The graph must have had no mistake before those steps. */
weft_tensor wf_blame(const char *op, weft_tensor result);

/* `value`, which was computed from `x`, with the given derivative in place of that of its steps. */
weft_tensor wf_with_slope(weft_tensor value, weft_tensor x, weft_tensor slope);

/* weft_attention with no mask, in which a query sees no key before its own first one. `first_keys`
 * is i32, broadcasts to [..., queries, 1] and never falls from one query to the next. */
weft_tensor wf_banded_attention(weft_tensor query, weft_tensor key, weft_tensor value,
                                const weft_attention_options *options, weft_tensor first_keys);

/* Running totals along an axis of any length. A running maximum must have no gradient. */
weft_tensor wf_scan(weft_tensor x, int axis, wf_combiner combiner, weft_scan_options options);

/* `size` with the sign bit of `x`. It has no gradient. */
weft_tensor wf_with_sign_of(weft_tensor x, weft_tensor size);

static inline weft_tensor wf_is(weft_tensor x, double value) {
    return weft_equal(x, weft_full_like(x, value));
}

static inline weft_tensor wf_above(weft_tensor x, double bound) {
    return weft_greater(x, weft_full_like(x, bound));
}

static inline weft_tensor wf_below(weft_tensor x, double bound) {
    return weft_less(x, weft_full_like(x, bound));
}

static inline weft_tensor wf_one_minus(weft_tensor x) {
    return weft_sub(weft_full_like(x, 1), x);
}

/* `x`, with `value` where the condition holds. */
static inline weft_tensor wf_fill(weft_tensor x, weft_tensor condition, double value) {
    return weft_where(condition, weft_full_like(x, value), x);
}

/* cap * tanh(x / cap), or `x` for a cap of 0. */
static inline weft_tensor wf_soft_cap(weft_tensor x, double cap) {
    return cap > 0 ? weft_mul_scalar(weft_tanh(weft_mul_scalar(x, 1 / cap)), cap) : x;
}

/* `bounded`, but NaN where `x` is. NVIDIA's driver turns the choice between a value and its
 * bound into a minimum or a maximum, which drops NaN. */
weft_tensor wf_keep_nan(weft_tensor x, weft_tensor bounded);

static inline weft_tensor wf_flatten(weft_tensor x) {
    return weft_reshape(x, WEFT_SHAPE(x->count));
}

/* [all but the last axis, the last axis] */
static inline weft_tensor wf_as_rows(weft_tensor x) {
    return weft_reshape(
        x, WEFT_SHAPE(wf_shape_span(&x->shape, 0, x->shape.rank - 1), weft_dim(x, -1)));
}

#endif
