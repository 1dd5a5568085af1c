/* The tiled loop of a matmul on tensor cores.
 *
 * Each subgroup keeps a block of the tile in subgroup matrices. A step of each operand lies in
 * workgroup memory as it does in memory, and is read by rows or by columns to suit. */
#include "kernels/cooperative.h"
#include "kernels/matmul/matmul.h"

enum {
    LARGEST_MATRIX = 16,
    RING_STAGES = 2,
    RING_MATRICES = 4 /* in a step of k */
};

/* One operand, as the loop treats it. */
typedef struct side {
    wf_stage stage;
    const char *type;   /* of its matrices */
    const char *origin; /* the tile's first row or column */
    int block;          /* a subgroup's rows or columns */
    bool along_k;
    bool has_halves;
    int start; /* of its first stage in workgroup memory */
} side;

typedef struct loop {
    wf_kernel *kernel;
    const wf_tile *tile;
    int unit; /* the side of a matrix */
    side sides[2];
} loop;

static int subgroups_of(const wf_tile *tile) {
    return tile->m / tile->thread_m * (tile->n / tile->thread_n);
}

static int stages_of(const wf_tile *tile) {
    return tile->staging == WF_COOPERATIVE_RING ? RING_STAGES : 1;
}

/* A stage of a ring is one matrix deep. Memory serves rows that short badly, so the smaller
 * operand, for which there is room, gets two when it lies along k. */
static wf_stage stage_of(const char *name, int extent, const wf_tile *tile, bool along_k,
                         int threads) {
    int depth = tile->k;
    if (tile->staging == WF_COOPERATIVE_RING)
        depth = tile->k / RING_MATRICES * (along_k && extent < wf_max(tile->m, tile->n) ? 2 : 1);
    return (wf_stage){name, along_k ? extent : depth, along_k ? depth : extent, threads};
}

/* How much of k a stage holds. */
static int depth_of(const side *operand) {
    return operand->along_k ? operand->stage.length : operand->stage.rows;
}

/* Results leave a strip at a time: one row of matrices from each subgroup. */
static int strip_pitch(const wf_tile *tile) {
    return tile->thread_n / WF_VECTOR + 1;
}

static int shared_size(const wf_tile *tile, int unit, const wf_stage *a, const wf_stage *b) {
    return (int)wf_max(stages_of(tile) * (int64_t)(wf_stage_size(a) + wf_stage_size(b)),
                       (int64_t)subgroups_of(tile) * unit * strip_pitch(tile));
}

int wf_cooperative_tile_bytes(const wf_tile *tile) {
    wf_stage a = stage_of("a", tile->m, tile, tile->k < tile->m, 0);
    wf_stage b = stage_of("b", tile->n, tile, tile->k < tile->n, 0);
    return shared_size(tile, LARGEST_MATRIX, &a, &b) * WF_SHARED_ITEM_BYTES;
}

/* For an operand that is not f16 in aligned vectors. */
static void emit_conversion(wf_kernel *kernel, const side *operand) {
    const char *name = operand->stage.name;
    wf_declare_halves(kernel);
    wf_line(kernel, "fn halves_%s(batch: u32, at: u32, k: u32) -> vec4u {", name);
    wf_line(kernel, "return halves(load_%s(batch, at, k), load_%s(batch, %s));", name, name,
            operand->along_k ? "at, k + 4" : "at + 4, k");
    wf_line(kernel, "}\n");
}

static void fetch_side(const loop *self, const side *operand, const char *from) {
    wf_fetch_stage(self->kernel, &operand->stage,
                   wf_string(self->kernel, "halves_%s(batch, %s + %s, %s + %s)",
                             operand->stage.name, operand->origin,
                             operand->along_k ? "$row" : "$column", from,
                             operand->along_k ? "$column" : "$row"));
}

/* How far in workgroup memory an element is from the start of the operand's first stage. */
static int distance_to(const loop *self, const side *operand, int at, int k) {
    int pitch = wf_stage_pitch(&operand->stage);
    int stage = k / depth_of(operand) % stages_of(self->tile) * wf_stage_size(&operand->stage);
    k %= depth_of(operand);
    return stage + (operand->along_k ? at * pitch + k / WF_HALVES : k * pitch + at / WF_HALVES);
}

static void fill_side(const loop *self, const side *operand, int k) {
    wf_fill_stage(self->kernel, &operand->stage,
                  wf_string(self->kernel, "%d", operand->start + distance_to(self, operand, 0, k)));
}

/* Loads the matrices at `k` of the step. `keyword` declares them, and may be empty. */
static void emit_matrices(const loop *self, const char *keyword, int k) {
    wf_kernel *kernel = self->kernel;
    for (const side *operand = self->sides; operand < self->sides + 2; operand++) {
        const char *name = operand->stage.name;
        for (int at = 0; at < operand->block; at += self->unit) {
            const char *start =
                wf_string(kernel, "%s_block + %d", name, distance_to(self, operand, at, k));
            wf_line(kernel, "%s%s%d_%d = %s;", keyword, name, at, k % self->tile->k,
                    wf_load_matrix(kernel, operand->type,
                                   operand->along_k == (operand == self->sides), start,
                                   wf_stage_pitch(&operand->stage)));
        }
    }
}

static void emit_products(const loop *self, int k) {
    for (int row = 0; row < self->tile->thread_m; row += self->unit)
        for (int column = 0; column < self->tile->thread_n; column += self->unit)
            wf_line(self->kernel,
                    "c%d_%d = subgroupMatrixMultiplyAccumulate(a%d_%d, b%d_%d, c%d_%d);", row,
                    column, row, k, column, k, row, column);
}

static void emit_fetch(const loop *self, const char *from) {
    for (const side *operand = self->sides; operand < self->sides + 2; operand++)
        fetch_side(self, operand, from);
}

static void emit_fill(const loop *self) {
    for (const side *operand = self->sides; operand < self->sides + 2; operand++)
        fill_side(self, operand, 0);
    wf_line(self->kernel, "workgroupBarrier();");
}

/* The next step is fetched while this one is computed, and waits in registers. A second stage on
 * workgroup memory would save a barrier, but cost a core a whole workgroup. */
static void emit_loop(const loop *self) {
    wf_kernel *kernel = self->kernel;
    int step = self->tile->k;
    wf_line(kernel, "if begin < end {");
    emit_fetch(self, "begin");
    emit_fill(self);
    wf_line(kernel, "}");
    wf_line(kernel, "for (var k = begin; k < end; k += %d) {", step);
    wf_line(kernel, "let next = select(k, k + %d, k + %d < end);", step, step);
    emit_fetch(self, "next");
    for (int k = 0; k < step; k += self->unit) {
        emit_matrices(self, "let ", k);
        emit_products(self, k);
    }
    wf_line(kernel, "workgroupBarrier();");
    emit_fill(self);
    wf_line(kernel, "}");
}

/* Moves the registers to the stage for `k`, counted from `base`, and fetches the one after. Past
 * the last step that is its own last stage again, which nothing multiplies. */
static void turn_ring(const loop *self, const side *operand, const char *base, int k) {
    int depth = depth_of(operand);
    fill_side(self, operand, k);
    fetch_side(self, operand,
               wf_string(self->kernel, "min(%s + %d, stop - %d)", base, k + depth, depth));
}

/* When the matrices at `k` are the first of a stage, the other stage is free. */
static void refill_ring(const loop *self, const char *base, int k) {
    for (const side *operand = self->sides; operand < self->sides + 2; operand++)
        if (k % depth_of(operand) == 0)
            turn_ring(self, operand, base, k + depth_of(operand));
}

/* A tile so large that a core holds only one workgroup reads less memory, but nothing runs while it
 * waits. So all its work is one matrix ahead of the products: they never wait for a barrier. */
static void emit_ring_loop(const loop *self) {
    wf_kernel *kernel = self->kernel;
    int step = self->tile->k;
    wf_line(kernel, "if begin < end {");
    wf_line(kernel, "let stop = begin + (end - begin + %d) / %d * %d;", step - 1, step, step);
    emit_fetch(self, "begin");
    for (const side *operand = self->sides; operand < self->sides + 2; operand++)
        turn_ring(self, operand, "begin", 0);
    wf_line(kernel, "workgroupBarrier();");
    emit_matrices(self, "var ", 0);
    refill_ring(self, "begin", 0);
    wf_line(kernel, "workgroupBarrier();");
    wf_line(kernel, "for (var k = begin; k < end; k += %d) {", step);
    for (int next = self->unit; next <= step; next += self->unit) {
        emit_matrices(self, next < step ? "let " : "", next);
        refill_ring(self, "k", next);
        emit_products(self, next - self->unit);
        wf_line(kernel, "workgroupBarrier();");
    }
    wf_line(kernel, "}");
    wf_line(kernel, "}");
}

static void emit_results(const loop *self) {
    wf_kernel *kernel = self->kernel;
    const wf_tile *tile = self->tile;
    int lanes = kernel->target->subgroup_size;
    int pitch = strip_pitch(tile);
    int across = (int)wf_min(tile->thread_n / WF_VECTOR, lanes);
    int blocks = tile->n / tile->thread_n;
    wf_line(kernel, "let block = thread / %d;", lanes);
    wf_line(kernel, "let down = thread %% %d / %d;", lanes, across);
    wf_line(kernel, "let across = thread %% %d;", across);
    wf_line(kernel, "let strip = (block * %d + down) * %d + across;", self->unit, pitch);
    wf_line(kernel, "let row = first_row + block / %d * %d + down;", blocks, tile->thread_m);
    wf_line(kernel, "let column = first_column + block %% %d * %d + across * 4;", blocks,
            tile->thread_n);
    for (int row = 0; row < tile->thread_m; row += self->unit) {
        if (row > 0)
            wf_line(kernel, "workgroupBarrier();");
        for (int column = 0; column < tile->thread_n; column += self->unit)
            wf_line(
                kernel,
                "subgroupMatrixStore<row_major>(&shared_memory, subgroup * %d + %d, c%d_%d, %d);",
                self->unit * pitch, column / WF_VECTOR, row, column, pitch);
        wf_line(kernel, "workgroupBarrier();");
        for (int down = 0; down < self->unit; down += lanes / across)
            for (int vector = 0; vector < tile->thread_n / WF_VECTOR; vector += across)
                wf_line(
                    kernel,
                    "store(slot, row + %d, column + %d, bitcast<vec4f>(shared_memory[strip + %d]));",
                    row + down, vector * WF_VECTOR, down * pitch + vector);
    }
}

void wf_emit_cooperative_loop(wf_kernel *kernel, const wf_product *product, const wf_tile *tile) {
    int threads = wf_tile_threads(kernel->target, tile);
    wf_stage a = stage_of("a", tile->m, tile, product->a_along_k, threads);
    wf_stage b = stage_of("b", tile->n, tile, product->b_along_k, threads);
    const loop self = {
        kernel,
        tile,
        kernel->target->matrix.k,
        {{a, "Left", "first_row", tile->thread_m, product->a_along_k, product->a_has_halves},
         {b, "Right", "first_column", tile->thread_n, product->b_along_k, product->b_has_halves,
          stages_of(tile) * wf_stage_size(&a)}},
    };
    for (int i = 0; i < 2; i++)
        if (!self.sides[i].has_halves)
            emit_conversion(kernel, &self.sides[i]);
    wf_declare_matrices(kernel, shared_size(tile, self.unit, &a, &b));
    wf_begin_tile(kernel, product, tile);
    for (int i = 0; i < 2; i++) {
        const side *operand = &self.sides[i];
        wf_begin_stage(kernel, &operand->stage);
        wf_line(kernel, "let %s_block = %d + subgroup %c %d * %d;", operand->stage.name,
                operand->start, "/%"[i], tile->n / tile->thread_n,
                distance_to(&self, operand, operand->block, 0));
    }
    for (int row = 0; row < tile->thread_m; row += self.unit)
        for (int column = 0; column < tile->thread_n; column += self.unit)
            wf_line(kernel, "var c%d_%d = Sum();", row, column);
    if (tile->staging == WF_COOPERATIVE_RING)
        emit_ring_loop(&self);
    else
        emit_loop(&self);
    emit_results(&self);
    wf_line(kernel, "}");
}
