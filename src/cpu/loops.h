/* The vector loops over runs of elements. Every type takes a word: a bool is 0 or 1. */
#ifndef WF_CPU_LOOPS_H
#define WF_CPU_LOOPS_H

#include "cpu/math/isa.h"
#include "graph/graph.h"

/* The bits of an element of any type. */
typedef uint32_t __attribute__((may_alias)) wf_word;

enum {
    WF_MOST_OPERANDS = 3,
    WF_COMBINER_COUNT = WF_COMBINE_PRODUCT + 1
};

typedef struct wf_run {
    const wf_word *elements;
    bool is_single; /* its first element stands for all */
} wf_run;

/* `out` may be an operand. */
typedef void wf_map_loop(wf_word *out, const wf_run *operands, int64_t count);

/* Both go down x [rows, columns]. A reduction folds it into `out` [columns], and a scan writes the
 * running totals to `out` [rows, columns], which may be x. */
typedef void wf_total_loop(wf_word *out, const wf_word *x, int64_t rows, int64_t columns);

typedef struct wf_totals {
    wf_total_loop *reduce, *scan;
    uint32_t identity;
} wf_totals;

typedef struct wf_random_key {
    uint32_t words[2];
    bool is_dropout;
    float rate, scale;
} wf_random_key;

typedef struct wf_loops {
    wf_map_loop *maps[WF_OP_COUNT][WF_DTYPE_COUNT];     /* by the type of the first operand */
    wf_map_loop *casts[WF_DTYPE_COUNT][WF_DTYPE_COUNT]; /* from, to */
    wf_map_loop *copy;
    const wf_totals *totals[WF_COMBINER_COUNT][WF_DTYPE_COUNT];
    /* first, first + step, ... */
    void (*ramp)(wf_word *out, uint32_t first, uint32_t step, int64_t count);
    /* Replaces indices by their random numbers, which are those of a GPU. */
    void (*draw)(wf_word *indices, const wf_random_key *key, int64_t count);
} wf_loops;

extern const wf_loops WF_VARIANTS(wf_loops);

static inline const wf_loops *wf_best_loops(void) {
    return &WF_BEST(wf_loops);
}

/* The loop of an elementwise node; NULL if it only passes bits on, gathers or places. */
static inline wf_map_loop *wf_map_loop_of(const wf_node *node) {
    const wf_loops *loops = wf_best_loops();
    weft_dtype dtype = node->inputs[0]->dtype;
    return node->op == WF_CAST ? loops->casts[dtype][node->dtype] : loops->maps[node->op][dtype];
}

#endif
