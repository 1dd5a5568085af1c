/* The matmul generator: c [batch, m, n] = a [batch, m, k] times b [batch, k, n].
 *
 * It writes only the tiled loop. Operands and results go through three WGSL functions, so a
 * transposed, strided or gathered operand, and any work on the result, cost it nothing:
 *
 *   fn load_a(batch: u32, row: u32, k: u32) -> vec4f
 *   fn load_b(batch: u32, column: u32, k: u32) -> vec4f
 *   fn store(slot: u32, row: u32, column: u32, value: vec4f)
 *
 * A load gives four neighbours along k or along its other coordinate, from a multiple of four. Past
 * k it must give zeros; past m or n, anything. A store takes four columns and must ignore those
 * outside. `slot` is part * batches + batch. */
#ifndef WF_KERNELS_MATMUL_MATMUL_H
#define WF_KERNELS_MATMUL_MATMUL_H

#include "kernels/operand.h"

/* How operands reach the threads. */
typedef enum wf_staging {
    WF_DIRECT,             /* each thread loads its own */
    WF_STAGED,             /* through workgroup memory, fetched at the start of the step before */
    WF_STAGED_EARLY,       /* the same, but fetched even before the barrier that starts that step */
    WF_STAGED_TIGHT,       /* as WF_STAGED, with memory for one step and so two barriers in each */
    WF_PIPELINED,          /* as WF_STAGED, but read a k ahead of the products; only on Vulkan */
    WF_PIPELINED_EARLY,    /* the same, but fetched more than a step ahead */
    WF_COOPERATIVE,        /* as halves, through workgroup memory, to tensor cores */
    WF_COOPERATIVE_DOUBLE, /* the same through two stages, with one barrier in a step */
    WF_COOPERATIVE_HALVED  /* through one stage, which holds half a step */
} wf_staging;

struct wf_product;

/* All sizes are powers of two and at least 4, but on tensor cores m and n may be any multiple
 * of 16. A staged tile has a vector of each operand for each thread. */
typedef struct wf_tile {
    int m, n, k;            /* of a workgroup, with k a step */
    int thread_m, thread_n; /* the results of one thread, or on tensor cores of one subgroup */
    wf_staging staging;
    double speed; /* beside the best tile of its class, on large products */
    bool (*suits)(const struct wf_product *product); /* NULL if it has that speed on all */
} wf_tile;

/* Elements other than f32. The caller declares what the names stand for. */
typedef struct wf_matmul_numbers {
    const char *element;
    const char *vector;       /* the type in place of vec4f, whose elements [i] gives */
    const char *multiply_add; /* of three elements */
    int bytes;                /* of an element */
} wf_matmul_numbers;

typedef struct wf_product {
    int64_t batches, m, n, k;
    int64_t parts; /* shares of k whose results stay apart */
    wf_triangle triangle;
    bool a_along_k, b_along_k;
    bool strided; /* those are known before the tile is chosen, and nothing is gathered */
    const wf_matmul_numbers *numbers; /* NULL for f32 */
    /* NULL, or lines that may raise `begin` by whole steps, lower `end` or return, for the tile of
     * $m by $n at first_row and first_column. */
    const char *narrowing;
    /* NULL, or lines that define those two from `group`, to put the tiles in another order. */
    const char *origin;
    /* Whether there is a halves_a or a halves_b, which is like its load but gives eight halves in a
     * vec4u. Tensor cores otherwise convert two loads. */
    bool a_has_halves, b_has_halves;
    /* Whether there is a run_b instead, which gives a Run16 of quantized weights. Until the
     * loads are written, it is whether b is quantized. */
    bool b_has_runs;
    /* NULL, or on tensor cores a product with another k that is added to this one. Its operands are
     * named p and q, and its k is sizes.added_k. */
    const struct wf_product *added;
} wf_product;

static inline wf_matmul_numbers wf_numbers_of(const wf_product *product) {
    return product->numbers ? *product->numbers
                            : (wf_matmul_numbers){"f32", "vec4f", "fma", sizeof(float)};
}

static inline int wf_element_bytes(const wf_product *product) {
    return wf_numbers_of(product).bytes;
}

static inline double wf_matmul_operations(const wf_product *product) {
    return 2 * (double)product->batches * (double)product->m * (double)product->n *
           (double)product->k;
}

/* The product of a WF_MATMUL node. */
wf_product wf_product_of(const wf_node *matmul);

static inline bool wf_is_cooperative_tile(const wf_tile *tile) {
    return tile->staging >= WF_COOPERATIVE;
}

static inline bool wf_is_pipelined_tile(const wf_tile *tile) {
    return tile->staging == WF_PIPELINED || tile->staging == WF_PIPELINED_EARLY;
}

/* Whether a tile of f32 gives a thread as many results as its registers can hold. */
static inline bool wf_is_heavy_tile(const wf_tile *tile) {
    return tile->thread_m * tile->thread_n >= 16 * 8;
}

/* The workgroup memory that a tile of f32 needs at the least, and its threads. */
int wf_tile_bytes(const wf_tile *tile);
int wf_tile_threads(const wf_target *target, const wf_tile *tile);

/* The tile that should be fastest, and the number of parts that should. */
const wf_tile *wf_choose_tile(const wf_target *target, const wf_product *product);
int64_t wf_choose_parts(const wf_target *target, const wf_product *product);

/* The tile of a graph's product: the one that the kernel was given, or else wf_choose_tile's. */
const wf_tile *wf_tile_for(wf_kernel *kernel, const wf_product *product);

/* The tiles that the autotuner may try, from index 0 on; NULL past the last. */
const wf_tile *wf_candidate_tile(const wf_target *target, int index);

/* As a tuning names it. */
const char *wf_tile_name(const wf_tile *tile, wf_arena *arena);

/* Emits load_a and load_b for two strided operands, and notes in `product` what they give. */
void wf_emit_matmul_loads(wf_kernel *kernel, wf_product *product, const wf_tile *tile,
                          const wf_operand *a, const wf_operand *b);

/* Emits `store`. It checks the bounds and calls store_inside, which has the same parameters but a
 * value of the given width. */
void wf_emit_matmul_store(wf_kernel *kernel, int width);

/* Declares the sizes that wf_emit_matmul does, with no code, and gives the number of workgroups. */
int64_t wf_size_matmul(wf_kernel *kernel, const wf_product *product, const wf_tile *tile);

/* Emits main(). It declares sizes.m, sizes.n and sizes.k. */
void wf_emit_matmul(wf_kernel *kernel, const wf_product *product, const wf_tile *tile);

#endif
