/* What the loops of a matmul share: matmul.c for any device, pipelined.c for large products on
 * Vulkan, and cooperative.c for tensor cores. */
#ifndef WF_KERNELS_MATMUL_LOOP_H
#define WF_KERNELS_MATMUL_LOOP_H

#include "kernels/matmul/matmul.h"

/* The blocks of a tile, which are one thread's or one subgroup's each. */
static inline int wf_tile_blocks(const wf_tile *tile) {
    return tile->m / tile->thread_m * (tile->n / tile->thread_n);
}

/* Opens main(), and defines first_row, first_column, slot, batch, and `begin` and `end` of k. */
void wf_begin_tile(wf_kernel *kernel, const wf_product *product, const wf_tile *tile);

/* Defines `down` and `across`, the thread's first block of four rows and of four columns. */
void wf_emit_thread_places(wf_kernel *kernel, const wf_tile *tile);

void wf_emit_pipelined_loop(wf_kernel *kernel, const wf_product *product, const wf_tile *tile);
int wf_pipelined_tile_bytes(const wf_tile *tile);

void wf_emit_cooperative_loop(wf_kernel *kernel, const wf_product *product, const wf_tile *tile);
int wf_cooperative_tile_bytes(const wf_tile *tile);

#endif
