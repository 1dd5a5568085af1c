#include "kernels/matmul/loop.h"

#include "kernels/matmul/loop.wgsl.h"

enum {
    WARP = 32,
    WARP_COLUMNS = 8,
    WARP_ROWS = 4
};

int wf_tile_threads(const wf_target *target, const wf_tile *tile) {
    return wf_tile_blocks(tile) * (wf_is_cooperative_tile(tile) ? target->subgroup_size : 1);
}

int64_t wf_size_matmul(wf_kernel *kernel, const wf_product *product, const wf_tile *tile) {
    int64_t down = wf_ceil_div(product->m, tile->m);
    int64_t across = wf_ceil_div(product->n, tile->n);
    wf_size_u32(kernel, "m", product->m);
    wf_size_u32(kernel, "n", product->n);
    wf_size_u32(kernel, "k", product->k);
    wf_size_u32(kernel, "tiles_down", down);
    wf_size_u32(kernel, "tiles_across", across);
    if (product->parts > 1) {
        wf_size_u32(kernel, "batches", product->batches);
        wf_size_u32(kernel, "share", wf_round_up(wf_ceil_div(product->k, product->parts), tile->k));
    }
    return down * across * product->batches * product->parts;
}

static const char plain_origin[] =
    "let first_column = group % sizes.tiles_across * $n;\n"
    "let first_row = group / sizes.tiles_across % sizes.tiles_down * $m;\n";

void wf_begin_tile(wf_kernel *kernel, const wf_product *product, const wf_tile *tile) {
    wf_begin_main(kernel, wf_size_matmul(kernel, product, tile),
                  wf_tile_threads(kernel->target, tile));
    wf_define(kernel, "m", "%d", tile->m);
    wf_define(kernel, "step", "%d", tile->k);
    wf_define(kernel, "n", "%d", tile->n);
    const char *usual = wf_is_cooperative_tile(tile) || wf_is_pipelined_tile(tile)
                            ? banded_origin_wgsl
                            : plain_origin;
    wf_emit(kernel, product->origin ? product->origin : usual);
    wf_line(kernel, "let slot = group / sizes.tiles_across / sizes.tiles_down;");
    if (product->parts > 1) {
        wf_emit(kernel, "let batch = slot % sizes.batches;\n"
                        "var begin = slot / sizes.batches * sizes.share;\n"
                        "var end = min(begin + sizes.share, sizes.k);\n");
    } else {
        wf_emit(kernel, "let batch = slot;\n"
                        "var begin = 0u;\n"
                        "var end = sizes.k;\n");
    }
    static const char *const skips[] = {
        [WF_FULL] = "",
        [WF_LOWER_RESULT] = "if first_column >= first_row + $m { end = 0; }\n",
        [WF_LOWER_A] = "end = min(end, first_row + $m);\n",
        [WF_UPPER_A] = "begin = max(begin, first_row / $step * $step);\n",
    };
    wf_emit(kernel, skips[product->triangle]);
    if (product->narrowing)
        wf_emit(kernel, product->narrowing);
}

/* In 32 threads, pairs that share a row alternate with pairs that share a column. Then workgroup
 * memory serves a vec4 to all of them in half the cycles. */
void wf_emit_thread_places(wf_kernel *kernel, const wf_tile *tile) {
    int across = tile->n / tile->thread_n, down = tile->m / tile->thread_m;
    if (!tile->staging || across % WARP_COLUMNS != 0 || down % WARP_ROWS != 0) {
        wf_line(kernel, "let across = thread %% %d;", across);
        wf_line(kernel, "let down = %s;",
                down > 1 ? wf_string(kernel, "thread / %d", across) : "0u");
        return;
    }
    wf_line(kernel, "let across = thread / %d %% %d * %d + thread / 4 %% 4 * 2 + thread %% 2;",
            WARP, across / WARP_COLUMNS, WARP_COLUMNS);
    wf_line(kernel, "let down = thread / %d %% %d * %d + thread / 16 %% 2 * 2 + thread / 2 %% 2;",
            WARP * across / WARP_COLUMNS, down / WARP_ROWS, WARP_ROWS);
}
