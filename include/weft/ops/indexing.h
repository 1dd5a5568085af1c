/* Ops that take or give indices, which are i32 and count from 0. An index below 0 or past its axis
 * reads zeros and writes nothing. */
#ifndef WEFT_OPS_INDEXING_H
#define WEFT_OPS_INDEXING_H

#include "weft/graph.h"

WEFT_BEGIN_DECLS

/* ---- Gathering ---- */

/* Picks slices of `x` along `axis`, which the shape of `indices` replaces. */
WEFT_API weft_tensor weft_gather(weft_tensor x, int axis, weft_tensor indices);

/* result[i][j] = x[i][indices[i][j]], for axis 1. `indices` has the rank of `x`, and is no larger
 * on any other axis. */
WEFT_API weft_tensor weft_gather_elements(weft_tensor x, int axis, weft_tensor indices);

/* For indices [batch..., picks..., depth] and x [batch..., `depth` axes, rest...], gives
 * [batch..., picks..., rest...]. The batch has `batch_axes` axes, most often none. */
WEFT_API weft_tensor weft_gather_nd(weft_tensor x, weft_tensor indices, int batch_axes);

/* ---- Scattering ---- */

/* Where an index repeats, the result is still the same on every run. */
typedef enum weft_scatter_mode {
    WEFT_SCATTER_REPLACE, /* the last update of a place wins */
    WEFT_SCATTER_ADD
} weft_scatter_mode;

/* Each gives `x` with `updates` put where the gather of the same name would have taken them from.
 * `updates` broadcasts to the shape of that gather's result. */
WEFT_API weft_tensor weft_scatter(weft_tensor x, int axis, weft_tensor indices, weft_tensor updates,
                                  weft_scatter_mode mode);
WEFT_API weft_tensor weft_scatter_elements(weft_tensor x, int axis, weft_tensor indices,
                                           weft_tensor updates, weft_scatter_mode mode);
WEFT_API weft_tensor weft_scatter_nd(weft_tensor x, weft_tensor indices, weft_tensor updates,
                                     weft_scatter_mode mode);

/* Sums the slices of x [n, rest...] that have the same one of segments [n], in any order. Gives
 * [count, rest...]. */
WEFT_API weft_tensor weft_segment_sum(weft_tensor x, weft_tensor segments, int64_t count);

/* How often each of 0 ... count - 1 is among `indices`, as i32 [count]. With `weights`, of the
 * shape of `indices`, it sums those instead. */
WEFT_API weft_tensor weft_bincount(weft_tensor indices, weft_tensor weights, int64_t count);

/* f32 [..., classes], with a 1 at each index. */
WEFT_API weft_tensor weft_one_hot(weft_tensor indices, int64_t classes);

/* ---- Order. NaN is greater than any number, and equal elements keep their order. ---- */

/* The elements along an axis in order, or their i32 places in `x`. */
WEFT_API weft_tensor weft_sort(weft_tensor x, int axis, bool descending);
WEFT_API weft_tensor weft_argsort(weft_tensor x, int axis, bool descending);

/* The `k` greatest along an axis, the greatest first. `indices`, unless NULL, gets their places. */
WEFT_API weft_tensor weft_top_k(weft_tensor x, int axis, int64_t k, weft_tensor *indices);

/* For each of `values`, how many of `sorted` are less or, with `right`, less or equal. `sorted`
 * ascends, and is [n], or [rows..., n] for values [rows..., m]. */
WEFT_API weft_tensor weft_search_sorted(weft_tensor sorted, weft_tensor values, bool right);

WEFT_END_DECLS

#define WEFT_INDEXING_DECLARED
#include "weft/sites.h"

#endif
