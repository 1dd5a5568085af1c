/* The anchors whose kernels are in math/: products, convolutions and attention. */
#include <string.h>

#include "cpu/cpu.h"
#include "cpu/kernel.h"

/* Rows that follow each other, both in the result and in the block, are finished in one go. */
static void finish_block(void *argument, const wf_block *block, int thread) {
    (void)thread;
    const wf_cpu_call *call = argument;
    const int64_t *dims = call->kernel->shape.dims;
    int64_t first = (block->batch * dims[1] + block->row) * dims[2] + block->column;
    int64_t at_once = block->columns == dims[2] && block->stride == dims[2] ? block->rows : 1;
    for (int64_t row = 0; row < block->rows; row += at_once)
        wf_run_epilogue(call->kernel->epilogue, call->bindings, first + row * dims[2],
                        at_once * block->columns,
                        (const wf_word *)block->values + row * block->stride);
}

static wf_sink sink_of(wf_cpu_call *call) {
    const wf_cpu_kernel *kernel = call->kernel;
    return (wf_sink){kernel->results[0] != WF_NO_BINDING ? wf_result_buffer(call, 0) : NULL,
                     wf_chain_is_empty(kernel->epilogue) ? NULL : finish_block, call};
}

void wf_run_matmul(wf_cpu_call *call) {
    const wf_cpu_kernel *kernel = call->kernel;
    const int64_t *dims = kernel->shape.dims;
    wf_cpu_multiply(call->pool, &(wf_product){.batch = dims[0],
                                              .m = dims[1],
                                              .n = dims[2],
                                              .k = kernel->inputs[0].shape.dims[2],
                                              .a = wf_matrix_input(call, 0),
                                              .b = wf_matrix_input(call, 1),
                                              .triangle = kernel->attributes.triangle,
                                              .result = sink_of(call)});
}

static wf_matrices one_of(wf_matrices all, int64_t index) {
    for (int i = all.batch.rank - 1; i >= 0; i--) {
        all.batch.offset += index % all.batch.sizes[i] * all.batch.strides[i];
        index /= all.batch.sizes[i];
    }
    all.batch.rank = 0;
    return all;
}

static wf_matrices transposed(wf_matrices x) {
    int64_t row_stride = x.column_stride;
    x.column_stride = x.row_stride;
    x.row_stride = row_stride;
    return x;
}

/* A block whose choice is no matrix gives zeros. */
void wf_run_routed_matmul(wf_cpu_call *call) {
    const wf_cpu_kernel *kernel = call->kernel;
    const int64_t *dims = kernel->shape.dims, *table = kernel->inputs[0].shape.dims;
    const wf_matrices matrices = transposed(wf_matrix_input(call, 0)), x = wf_matrix_input(call, 2);
    const wf_word *choices = wf_dense_input(call, 1);
    for (int64_t block = 0; block < dims[0]; block++) {
        float *result = (float *)wf_result_buffer(call, 0) + block * dims[1] * dims[2];
        if (choices[block] >= table[0])
            memset(result, 0, (size_t)(dims[1] * dims[2]) * sizeof *result);
        else
            wf_cpu_multiply(call->pool, &(wf_product){.batch = 1,
                                                      .m = dims[1],
                                                      .n = dims[2],
                                                      .k = table[2],
                                                      .a = one_of(x, block),
                                                      .b = one_of(matrices, choices[block]),
                                                      .result.data = result});
    }
    wf_finish_all(call);
}

void wf_run_conv(wf_cpu_call *call) {
    const wf_cpu_kernel *kernel = call->kernel;
    const weft_shape *first = &kernel->inputs[0].shape;
    const weft_shape *x = kernel->op == WF_CONV              ? first
                          : kernel->op == WF_CONV_TRANSPOSED ? &kernel->shape
                                                             : &kernel->inputs[1].shape;
    const weft_shape *y = kernel->op == WF_CONV ? &kernel->shape : first;
    wf_cpu_convolve(call->pool, &(wf_convolution){
                                    .op = kernel->op,
                                    .window = kernel->attributes.window,
                                    .batch = first->dims[0],
                                    .x_channels = x->dims[1],
                                    .y_channels = y->dims[1],
                                    .operands = {wf_dense_input(call, 0), wf_dense_input(call, 1)},
                                    .result = sink_of(call)});
}

/* ---- Attention ---- */

bool wf_cpu_suits_flash(const wf_target *target, const wf_node *attention) {
    const weft_tensor *in = attention->inputs;
    for (int i = 0; i < attention->input_count; i++)
        if (wf_bytes_of(in[i]) > target->max_binding_bytes)
            return false;
    return wf_bytes_of(attention) <= target->max_binding_bytes &&
           weft_dim(in[WF_QUERY], -1) <= WF_WIDEST_CPU_HEAD &&
           weft_dim(in[WF_VALUE], -1) <= WF_WIDEST_CPU_HEAD;
}

/* The mask or the dropout factors. */
typedef struct pair_input {
    const wf_cpu_call *call;
    int index;
} pair_input;

static void read_pairs(void *argument, int64_t batch, int64_t query, int64_t key, int64_t count,
                       float *values, int thread) {
    (void)thread;
    const pair_input *self = argument;
    const wf_cpu_input *input = &self->call->kernel->inputs[self->index];
    int64_t row = batch * input->shape.dims[1] + query;
    if (input->dtype == WEFT_I32) { /* banded attention has each query's first key */
        wf_word room;
        int32_t first_key;
        memcpy(&first_key, wf_read_input(self->call, self->index, row, 1, &room), sizeof first_key);
        for (int64_t i = 0; i < count; i++)
            values[i] = key + i >= first_key ? 1 : 0;
        return;
    }
    int64_t first = row * input->shape.dims[2] + key;
    wf_run run = {wf_read_input(self->call, self->index, first, count, (wf_word *)values)};
    wf_best_loops()->casts[input->dtype][WEFT_F32]((wf_word *)values, &run, count);
}

static wf_pair_values pair_values_of(pair_input *pairs) {
    const wf_cpu_input *input = &pairs->call->kernel->inputs[pairs->index];
    return (wf_pair_values){input->is_all_ones ? NULL : read_pairs, pairs,
                            .is_added = pairs->index == WF_MASK && input->dtype == WEFT_F32};
}

static wf_attention attention_of(const wf_cpu_call *call, pair_input pairs[2]) {
    const wf_cpu_kernel *kernel = call->kernel;
    const int64_t *query = kernel->inputs[WF_QUERY].shape.dims;
    const int64_t *value = kernel->inputs[WF_VALUE].shape.dims;
    pairs[0] = (pair_input){call, WF_MASK};
    pairs[1] = (pair_input){call, WF_DROPOUT};
    return (wf_attention){.batch = query[0],
                          .queries = query[1],
                          .keys = value[1],
                          .key_width = query[2],
                          .value_width = value[2],
                          .query = wf_matrix_input(call, WF_QUERY),
                          .key = wf_matrix_input(call, WF_KEY),
                          .value = wf_matrix_input(call, WF_VALUE),
                          .scale = (float)kernel->attributes.value,
                          .causal = kernel->attributes.is_causal,
                          .mask = pair_values_of(&pairs[0]),
                          .dropout = pair_values_of(&pairs[1])};
}

void wf_run_flash(wf_cpu_call *call) {
    pair_input pairs[2];
    const wf_attention attention = attention_of(call, pairs);
    wf_cpu_attend(call->pool, &attention, wf_result_buffer(call, 0), wf_result_buffer(call, 1));
    wf_finish_all(call);
}

void wf_run_flash_gradients(wf_cpu_call *call) {
    pair_input pairs[2];
    const wf_attention attention = attention_of(call, pairs);
    wf_cpu_attend_backward(
        call->pool, &attention,
        &(wf_attention_gradient){.upstream = wf_matrix_input(call, WF_UPSTREAM),
                                 .normalizers = wf_dense_input(call, WF_NORMALIZER),
                                 .means = wf_dense_input(call, WF_MEAN),
                                 .of_query = wf_result_buffer(call, WF_QUERY),
                                 .of_key = wf_result_buffer(call, WF_KEY),
                                 .of_value = wf_result_buffer(call, WF_VALUE)});
}

void wf_run_paged_attention(wf_cpu_call *call) {
    const wf_cpu_kernel *kernel = call->kernel;
    const wf_cpu_input *cache = &kernel->inputs[WF_PAGED_POOL];
    const int64_t *dims = kernel->shape.dims, *tables = kernel->inputs[WF_PAGED_TABLES].shape.dims;
    const wf_paged_attention attention = {.rows = dims[0],
                                          .heads = dims[1],
                                          .key_heads = cache->shape.dims[1] / dims[2] / 2,
                                          .width = dims[2],
                                          .cache = wf_dense_input(call, WF_PAGED_POOL),
                                          .storage = cache->source->storage,
                                          .pages = cache->shape.dims[0] / WF_PAGE_SLOTS,
                                          .positions = wf_dense_input(call, WF_PAGED_POSITIONS),
                                          .tables = wf_dense_input(call, WF_PAGED_TABLES),
                                          .entries = tables[1],
                                          .is_chunk = tables[0] == 1,
                                          .query = wf_dense_input(call, WF_PAGED_QUERY),
                                          .options = *kernel->attributes.paged};
    wf_cpu_attend_paged(call->pool, &attention, wf_result_buffer(call, 0));
    wf_finish_all(call);
}
