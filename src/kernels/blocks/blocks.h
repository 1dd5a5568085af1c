/* Reading the block types in WGSL.
 *
 * A block is runs of 16 values that share a scale. Runs come in pairs that share bytes: the halves
 * of the same 16 bytes, for example. Each type has one function in decoders.wgsl, which gives the
 * first or the second run of a pair. With `at` it gives only the four values from there on. */
#ifndef WF_KERNELS_BLOCKS_BLOCKS_H
#define WF_KERNELS_BLOCKS_BLOCKS_H

#include "kernels/kernel.h"

enum {
    WF_RUN = 16,
    WF_PAIR = 2 * WF_RUN
};

/* How many runs lie from the first of a pair to its second. Pairs fill a block in order. */
int wf_pair_gap(weft_storage_type type);

/* Expressions for a Run16, the struct of runs.wgsl: that one of the buffer's runs; and the first or
 * second of a pair, which costs less if the other is read too. `pair` is two arguments: a block,
 * and how many pairs lie before this one from there on. */
const char *wf_load_run(wf_kernel *kernel, int buffer, weft_storage_type type, const char *run);
const char *wf_load_paired_run(wf_kernel *kernel, int buffer, weft_storage_type type,
                               const char *pair, int second);

/* An expression for values 4 `word` and on of a named Run16, as a vec4f. */
const char *wf_run_values(wf_kernel *kernel, const char *run, int word);

/* An expression for the value at `index`, which counts in items of `width`, 1 or WF_VECTOR. */
const char *wf_load_from_blocks(wf_kernel *kernel, int buffer, weft_storage_type type, int width,
                                const char *index);

#endif
