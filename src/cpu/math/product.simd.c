/* Matrix products. A task is one block of the result. For each step of WF_DEPTH along the sum, it
 * packs its part of b into panels, which stay in the second-level cache, and then takes the rows of
 * a, a strip at a time, past all of them.
 *
 * An element is the sum of its steps in order, however the result is cut into blocks. So the cut
 * may follow the number of threads. */
#include "cpu/math/parts.h"

enum {
    MOST_ROWS = 576,
    MOST_COLUMNS = 512,
    STRIP_ROWS = 48, /* whole tiles, and whole vectors for a transposition */
    STRIP_STRIDE = WF_DEPTH + WF_LINE,
    TRIANGLE_SIDE = 64,
    TASKS_A_THREAD = 4,
    LEAST_TASK_WORK = 1 << 18, /* multiply-adds */
    /* With one tile of rows, b is read once, and so in place: a few long rows of it at a time. */
    IN_PLACE_DEPTH = 16
};

typedef struct scratch {
    float panels[MOST_COLUMNS / WF_PANEL][WF_DEPTH * WF_PANEL];
    float strip[STRIP_ROWS * STRIP_STRIDE];
    float block[MOST_ROWS * MOST_COLUMNS];
} scratch;

_Static_assert(sizeof(scratch) <= WF_MATH_SCRATCH, "a task must fit its thread's scratch");

typedef struct job {
    wf_pool *pool;
    const wf_blocked_product *product;
    int64_t rows, columns; /* of a block */
    int64_t down, across;  /* blocks */
    const wf_matrices *a_in_place, *b_in_place;
} job;

static const wf_matrices *with_plain_rows(wf_factor factor) {
    return factor.read == wf_read_matrix && wf_has_plain_rows(factor.source) ? factor.source : NULL;
}

static bool reads_panel_in_place(const job *all, const wf_block *block, int64_t column) {
    return all->b_in_place && column + WF_PANEL <= block->columns;
}

static void pack_panels(const job *all, const wf_block *block, int64_t step, int64_t depth,
                        scratch *own) {
    wf_factor b = all->product->b;
    for (int64_t j = 0; j < block->columns; j += WF_PANEL) {
        wf_rectangle part = {block->batch, step, depth, block->column + j,
                             wf_min(block->columns - j, WF_PANEL)};
        if (!reads_panel_in_place(all, block, j))
            b.read(b.source, part, own->panels[0] + j * depth, WF_PANEL);
    }
}

static wf_strided read_strip(const job *all, wf_rectangle part, scratch *own) {
    if (all->a_in_place)
        return wf_in_place(all->a_in_place, part.batch, part.row, part.column);
    all->product->a.read(all->product->a.source, part, own->strip, STRIP_STRIDE);
    return (wf_strided){own->strip, STRIP_STRIDE, 1};
}

static void add_step(const job *all, const wf_block *block, int64_t step, int64_t depth, bool adds,
                     scratch *own) {
    pack_panels(all, block, step, depth, own);
    for (int64_t i = 0; i < block->rows; i += STRIP_ROWS) {
        wf_panel_product panel = {.rows = wf_min(block->rows - i, STRIP_ROWS),
                                  .depth = depth,
                                  .c_stride = block->stride,
                                  .adds = adds};
        panel.a = read_strip(
            all, (wf_rectangle){block->batch, block->row + i, panel.rows, step, depth}, own);
        for (int64_t j = 0; j < block->columns; j += WF_PANEL) {
            wf_strided b = {own->panels[0] + j * depth, WF_PANEL};
            if (reads_panel_in_place(all, block, j))
                b = wf_in_place(all->b_in_place, block->batch, step, block->column + j);
            panel.columns = wf_min(block->columns - j, WF_PANEL);
            panel.b = b.data;
            panel.b_stride = b.row_stride;
            panel.c = block->values + i * block->stride + j;
            wf_multiply_panel(&panel);
        }
    }
}

static void multiply_block(void *argument, int64_t index, int thread) {
    const job *all = argument;
    const wf_blocked_product *p = all->product;
    scratch *own = wf_pool_scratch(all->pool, thread);
    int64_t row = index / all->across % all->down * all->rows;
    int64_t column = index % all->across * all->columns;
    wf_rectangle part = {index / all->across / all->down, row, wf_min(p->m - row, all->rows),
                         column, wf_min(p->n - column, all->columns)};
    wf_block block = wf_open_block(&p->result, p->m, p->n, part, own->block);

    int64_t begin = p->triangle == WF_UPPER_A ? row : 0;
    int64_t end = p->triangle == WF_LOWER_A ? wf_min(p->k, row + part.rows) : p->k;
    if (begin >= end || (p->triangle == WF_LOWER_RESULT && column >= row + part.rows)) {
        for (int64_t i = 0; i < part.rows; i++)
            memset(block.values + i * block.stride, 0, (size_t)part.columns * sizeof(float));
    } else {
        int64_t depth = all->b_in_place ? IN_PLACE_DEPTH : WF_DEPTH;
        for (int64_t step = begin; step < end; step += depth)
            add_step(all, &block, step, wf_min(end - step, depth), step > begin, own);
    }
    wf_finish_block(&p->result, &block, thread);
}

static void cut_into(job *all, int64_t down, int64_t across) {
    const wf_blocked_product *p = all->product;
    all->rows = wf_round_up(wf_ceil_div(p->m, down), WF_TILE_ROWS);
    all->columns = wf_round_up(wf_ceil_div(p->n, across), WF_PANEL);
    all->down = wf_ceil_div(p->m, all->rows);
    all->across = wf_ceil_div(p->n, all->columns);
}

/* Large blocks read the operands least often, but the threads must get equal shares. */
static void choose_blocks(job *all) {
    const wf_blocked_product *p = all->product;
    int64_t down = wf_ceil_div(p->m, MOST_ROWS), across = wf_ceil_div(p->n, MOST_COLUMNS);
    int64_t threads = wf_pool_threads(all->pool);
    for (cut_into(all, down, across);; cut_into(all, down, across)) {
        int64_t tasks = p->batch * all->down * all->across;
        if (tasks % threads == 0 || tasks >= TASKS_A_THREAD * threads ||
            all->rows * all->columns * p->k < 2 * (int64_t)LEAST_TASK_WORK)
            return;
        /* Blocks of other rows pack the same b again, so a cut between columns is the cheaper. */
        if (all->columns > WF_PANEL && 4 * all->columns >= all->rows)
            across++;
        else if (all->rows > WF_TILE_ROWS)
            down++;
        else
            return;
    }
}

void wf_multiply_blocks(wf_pool *pool, const wf_blocked_product *product) {
    if (product->m == 0 || product->n == 0)
        return;
    job all = {pool, product, .a_in_place = with_plain_rows(product->a)};
    if (product->m <= WF_TILE_ROWS)
        all.b_in_place = with_plain_rows(product->b);
    /* What a triangle leaves out depends on the blocks, so its blocks are always the same. */
    if (product->triangle == WF_FULL)
        choose_blocks(&all);
    else
        cut_into(&all, wf_ceil_div(product->m, TRIANGLE_SIDE),
                 wf_ceil_div(product->n, TRIANGLE_SIDE));
    wf_pool_run(pool, multiply_block, &all, product->batch * all.down * all.across);
}

void WF_VARIANT(wf_cpu_multiply)(wf_pool *pool, const wf_product *p) {
    if (wf_try_matvec(pool, p))
        return;
    wf_multiply_blocks(pool, &(wf_blocked_product){p->batch, p->m, p->n, p->k,
                                                   .a = {wf_read_matrix, &p->a},
                                                   .b = {wf_read_matrix, &p->b},
                                                   .triangle = p->triangle, .result = p->result});
}
