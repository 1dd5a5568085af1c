/* Which tile a matmul gets, and into how many parts its k is cut. */
#include "kernels/matmul/matmul.h"

enum {
    LONG_SUM = 2048
};

static bool is_strided(const wf_product *product) {
    return product->strided;
}

static bool has_rows_of_b(const wf_product *product) {
    return product->strided && !product->b_along_k;
}

static bool is_long_with_rows_of_b(const wf_product *product) {
    return has_rows_of_b(product) && product->k / product->parts >= LONG_SUM;
}

static bool is_long_and_row_major(const wf_product *product) {
    return is_long_with_rows_of_b(product) && product->a_along_k;
}

/* In each class, the last tile fits every device. The speeds are from an H100 and from lavapipe. */
static const wf_tile portable_tiles[] = {
    {64, 64, 16, 8, 4, WF_STAGED, 1.0},
    {32, 32, 16, 4, 4, WF_STAGED, 0.82},
};

static const wf_tile discrete_tiles[] = {
    {128, 64, 16, 8, 8, WF_PIPELINED, 1.12, is_strided},
    {64, 64, 16, 8, 4, WF_PIPELINED, 1.03, is_strided},
    {128, 128, 16, 16, 8, WF_STAGED, 1.075, is_long_and_row_major},
    {128, 64, 16, 8, 8, WF_STAGED_TIGHT, 1.045, has_rows_of_b},
    {128, 128, 16, 8, 8, WF_STAGED_EARLY, 1.0},
    {128, 64, 8, 8, 8, WF_STAGED, 0.96},
    {64, 128, 8, 8, 8, WF_STAGED, 0.955},
    {64, 64, 16, 8, 4, WF_STAGED, 0.9},
    {32, 64, 8, 8, 4, WF_STAGED, 0.88},
    {32, 64, 16, 4, 4, WF_STAGED, 0.84},
    {32, 32, 16, 4, 4, WF_STAGED, 0.74},
};

static const wf_tile cpu_tiles[] = {
    {16, 32, 4, 16, 4, WF_DIRECT, 1.0},
    {8, 32, 4, 8, 4, WF_DIRECT, 0.92},
};

static bool has_rows_of_both(const wf_product *product) {
    return has_rows_of_b(product) && !product->a_along_k;
}

/* Quantized weights would wait in more registers than a halved tile has left. */
static bool is_long_with_plain_rows_of_b(const wf_product *product) {
    return is_long_with_rows_of_b(product) && !product->b_has_runs;
}

/* For matrices of 16 by 16 by 16. On the Vulkan backend a core has room for two workgroups whose
 * steps are whole lines of the cache. The widths of 192 and 96 fill the last round of cores better.
 */
static const wf_tile roomy_cooperative_tiles[] = {
    {128, 256, 64, 64, 64, WF_COOPERATIVE_HALVED, 1.06, is_long_with_plain_rows_of_b},
    {128, 128, 32, 64, 64, WF_COOPERATIVE_DOUBLE, 1.05, has_rows_of_both},
    {128, 128, 64, 64, 64, WF_COOPERATIVE, 1.0},
    {128, 192, 64, 64, 48, WF_COOPERATIVE, 0.95},
    {256, 64, 64, 64, 64, WF_COOPERATIVE, 0.92},
    {128, 96, 64, 64, 48, WF_COOPERATIVE, 0.88},
    {128, 128, 32, 64, 64, WF_COOPERATIVE, 0.85},
    {128, 64, 64, 64, 32, WF_COOPERATIVE, 0.75},
    {64, 128, 64, 32, 64, WF_COOPERATIVE, 0.75},
    {64, 64, 64, 32, 32, WF_COOPERATIVE, 0.6},
    {32, 64, 64, 16, 32, WF_COOPERATIVE, 0.35},
    {32, 64, 32, 16, 32, WF_COOPERATIVE, 0.28},
};

/* A batch of decoding has few rows, so its product waits for b. It needs many small workgroups. */
static const wf_tile skinny_tiles[] = {
    {16, 64, 64, 16, 16, WF_COOPERATIVE},
    {32, 64, 64, 32, 16, WF_COOPERATIVE},
};

static const wf_tile large_cooperative_tiles[] = {
    {128, 128, 32, 64, 64, WF_COOPERATIVE, 1.0}, {128, 256, 32, 64, 64, WF_COOPERATIVE, 0.99},
    {128, 64, 32, 64, 32, WF_COOPERATIVE, 0.73}, {64, 128, 32, 32, 64, WF_COOPERATIVE, 0.73},
    {64, 64, 32, 32, 32, WF_COOPERATIVE, 0.61},  {32, 64, 32, 16, 32, WF_COOPERATIVE, 0.3},
};

/* For smaller matrices. */
static const wf_tile small_cooperative_tiles[] = {
    {64, 64, 16, 32, 32, WF_COOPERATIVE, 1.0},
    {32, 96, 32, 16, 48, WF_COOPERATIVE_DOUBLE, 0.7, has_rows_of_both},
    {32, 32, 16, 16, 16, WF_COOPERATIVE, 0.7},
};

/* Lavapipe imitates tensor cores for the tests, and takes seconds to compile each product. */
static const wf_tile imitated_cooperative_tiles[] = {
    {16, 48, 16, 8, 24, WF_COOPERATIVE_DOUBLE, 1.0, has_rows_of_both},
    {16, 32, 32, 8, 16, WF_COOPERATIVE_HALVED, 1.0, is_long_with_plain_rows_of_b},
    {32, 16, 16, 16, 8, WF_COOPERATIVE, 0.7},
};

/* Tiles that were never the best on an H100 or on lavapipe, but may be elsewhere. */
static const wf_tile spare_gpu_tiles[] = {
    {128, 128, 16, 8, 8, WF_STAGED},
    {128, 128, 8, 8, 8, WF_STAGED_EARLY},
    {256, 128, 8, 16, 8, WF_STAGED_EARLY},
    {64, 64, 16, 4, 4, WF_STAGED},
};

static const wf_tile spare_cpu_tiles[] = {
    {8, 64, 4, 8, 8, WF_DIRECT},
    {16, 64, 4, 16, 8, WF_DIRECT},
};

/* What the estimate of time assumes of a class. Its unit is one core's time for a multiply-add. */
typedef struct device_model {
    const wf_tile *tiles;
    int tile_count;
    int cores;        /* WebGPU does not tell, so this is a large device's */
    int busy_threads; /* that a core needs to reach its speed */
    double launch;    /* one more kernel */
    double element;   /* writing one partial result and reading it back */
    int overhead;     /* starting a tile and storing it cost about as much as this many more k */
} device_model;

static const device_model models[] = {
    [WF_CLASS_PORTABLE] = {portable_tiles, WF_COUNT(portable_tiles), 32, 256, 5e5, 2, 32},
    [WF_CLASS_DISCRETE] = {discrete_tiles, WF_COUNT(discrete_tiles), 132, 512, 6e5, 0.5, 32},
    [WF_CLASS_CPU] = {cpu_tiles, WF_COUNT(cpu_tiles), 8, 8, 5e5, 8, 32},
};

static const device_model roomy_tensor_cores = {
    roomy_cooperative_tiles, WF_COUNT(roomy_cooperative_tiles), 132, 256, 4e6, 3.5, 160};
static const device_model large_tensor_cores = {
    large_cooperative_tiles, WF_COUNT(large_cooperative_tiles), 132, 256, 4e6, 3.5, 192};
static const device_model small_tensor_cores = {
    small_cooperative_tiles, WF_COUNT(small_cooperative_tiles), 32, 256, 5e5, 2, 32};
static const device_model imitated_tensor_cores = {
    imitated_cooperative_tiles, WF_COUNT(imitated_cooperative_tiles), 8, 8, 5e5, 8, 32};

enum {
    IMITATED_SUBGROUP = 8,
    LARGE_MATRIX = 16,
    LEAST_HEAVY_BLOCK = 64 * 48, /* takes more than half of the registers that a thread can have */
    LEAST_K_IN_A_PART = 64,
    MOST_PARTS = 256,
    SKINNY_WORKGROUPS = 1200,
    LEAST_K_IN_A_SKINNY_PART = 256,
    /* Lavapipe compiles its large tile in 0.15 s more, which a thousand products of fewer
     * operations than this do not win back. */
    SMALL_ON_A_CPU = 20 * 1000 * 1000
};

static const device_model *model_of(const wf_target *target) {
    if (!wf_uses_tensor_cores(target))
        return &models[target->device_class];
    if (target->subgroup_size <= IMITATED_SUBGROUP && target->matrix.k < LARGE_MATRIX)
        return &imitated_tensor_cores;
    if (target->matrix.m < LARGE_MATRIX || target->matrix.n < LARGE_MATRIX)
        return &small_tensor_cores;
    return target->is_vulkan ? &roomy_tensor_cores : &large_tensor_cores;
}

static double estimate(const wf_target *target, const wf_product *product, const wf_tile *tile) {
    const device_model *model = model_of(target);
    int64_t groups = wf_ceil_div(product->m, tile->m) * wf_ceil_div(product->n, tile->n) *
                     product->batches * product->parts;
    int threads = wf_tile_threads(target, tile);
    int64_t rounds = wf_ceil_div(groups, model->cores);
    double k = (double)wf_round_up(wf_ceil_div(product->k, product->parts), tile->k);
    /* Of a triangle, the tiles on the diagonal are still whole. */
    if (product->triangle != WF_FULL && product->m > tile->m)
        k *= 0.5 + 0.5 * tile->m / (double)product->m;
    /* A core with too few threads waits for memory, about half of the time that it lacks. */
    double idle = (double)wf_max(model->busy_threads - rounds * threads, 0) / threads / 2;
    /* Where a core holds only two workgroups, the last of an odd number runs alone. */
    if (wf_is_cooperative_tile(tile) && tile->thread_m * tile->thread_n >= LEAST_HEAVY_BLOCK)
        idle = (double)(-rounds * threads & (model->busy_threads - 1)) / threads * 0.6;
    double time = ((double)rounds + idle) * tile->m * tile->n * (k + model->overhead) / tile->speed;
    if (product->parts > 1)
        time += model->launch + model->element * (double)product->batches * (double)product->m *
                                    (double)product->n * (double)product->parts;
    return time;
}

/* `words` is the size of an element, beside an f32. */
static bool fits(const wf_target *target, const wf_tile *tile, int words) {
    bool needs_vulkan = wf_is_pipelined_tile(tile) || tile->staging == WF_COOPERATIVE_HALVED;
    return (!needs_vulkan || target->is_vulkan) &&
           wf_tile_bytes(tile) * words <= target->max_workgroup_bytes &&
           wf_tile_threads(target, tile) <= WF_THREADS;
}

/* NULL unless the product is one of those. */
static const wf_tile *skinny_tile(const wf_target *target, const wf_product *product) {
    if (model_of(target) != &roomy_tensor_cores || !product->strided || product->batches > 1)
        return NULL;
    for (const wf_tile *tile = skinny_tiles; tile < skinny_tiles + WF_COUNT(skinny_tiles); tile++)
        if (product->m <= tile->m && fits(target, tile, 1))
            return tile;
    return NULL;
}

const wf_tile *wf_choose_tile(const wf_target *target, const wf_product *product) {
    if (skinny_tile(target, product))
        return skinny_tile(target, product);
    const device_model *model = model_of(target);
    const wf_tile *best = &model->tiles[model->tile_count - 1];
    if (target->device_class == WF_CLASS_CPU && wf_matmul_operations(product) < SMALL_ON_A_CPU)
        return best;
    int words = wf_element_bytes(product) / (int)sizeof(float);
    for (const wf_tile *tile = model->tiles; tile < model->tiles + model->tile_count; tile++)
        if (fits(target, tile, words) && (!tile->suits || tile->suits(product)) &&
            estimate(target, product, tile) < estimate(target, product, best))
            best = tile;
    return best;
}

const wf_tile *wf_tile_for(wf_kernel *kernel, const wf_product *product) {
    const wf_tile *tile = kernel->tile ? kernel->tile : wf_choose_tile(kernel->target, product);
    /* What lies beyond a triangle's diagonal depends on the tile. */
    kernel->tile = product->triangle == WF_FULL ? tile : NULL;
    return tile;
}

/* Any GPU may try the tiles of a discrete one. */
const wf_tile *wf_candidate_tile(const wf_target *target, int index) {
    bool on_cpu = target->device_class == WF_CLASS_CPU;
    bool on_tensor_cores = wf_uses_tensor_cores(target);
    const device_model *model =
        on_cpu || on_tensor_cores ? model_of(target) : &models[WF_CLASS_DISCRETE];
    const wf_tile *spares = on_cpu ? spare_cpu_tiles : spare_gpu_tiles;
    int spare_count = on_cpu ? WF_COUNT(spare_cpu_tiles) : WF_COUNT(spare_gpu_tiles);
    for (int i = 0; i < model->tile_count + (on_tensor_cores ? 0 : spare_count); i++) {
        const wf_tile *tile =
            i < model->tile_count ? &model->tiles[i] : &spares[i - model->tile_count];
        if (fits(target, tile, 1) && index-- == 0)
            return tile;
    }
    return NULL;
}

const char *wf_tile_name(const wf_tile *tile, wf_arena *arena) {
    static const char *const stagings[] = {[WF_DIRECT] = "direct",
                                           [WF_STAGED] = "staged",
                                           [WF_STAGED_EARLY] = "early",
                                           [WF_STAGED_TIGHT] = "tight",
                                           [WF_PIPELINED] = "pipelined",
                                           [WF_PIPELINED_EARLY] = "pipelined early",
                                           [WF_COOPERATIVE_HALVED] = "halved",
                                           [WF_COOPERATIVE] = "cooperative",
                                           [WF_COOPERATIVE_DOUBLE] = "double"};
    return wf_format(arena, "%dx%dx%d %dx%d %s", tile->m, tile->n, tile->k, tile->thread_m,
                     tile->thread_n, stagings[tile->staging]);
}

int64_t wf_choose_parts(const wf_target *target, const wf_product *product) {
    int64_t result_bytes = product->batches * product->m * product->n * wf_element_bytes(product);
    int64_t most = wf_min(wf_min(product->k / LEAST_K_IN_A_PART, MOST_PARTS),
                          target->max_binding_bytes / result_bytes);
    const wf_tile *skinny = skinny_tile(target, product);
    if (skinny) {
        int64_t wanted = wf_min(SKINNY_WORKGROUPS / wf_ceil_div(product->n, skinny->n),
                                product->k / LEAST_K_IN_A_SKINNY_PART);
        int64_t steps = wf_ceil_div(product->k, skinny->k);
        return wf_ceil_div(steps, wf_ceil_div(steps, wf_max(wf_min(wanted, most), 1)));
    }
    wf_product trial = *product;
    int64_t best = 1;
    double best_time = 0;
    for (trial.parts = 1; trial.parts <= most; trial.parts++) {
        double time = estimate(target, &trial, wf_choose_tile(target, &trial));
        if (trial.parts == 1 || time < best_time) {
            best = trial.parts;
            best_time = time;
        }
    }
    return best;
}
