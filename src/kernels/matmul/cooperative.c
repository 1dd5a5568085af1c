/* The tiled loop of a matmul on tensor cores.
 *
 * Each subgroup keeps a block of the tile in cooperative matrices. A step of each operand lies in
 * workgroup memory as it does in its buffer, and is read by rows or by columns to suit. The next
 * step is fetched while this one is computed, and waits in registers. */
#include "kernels/cooperative.h"
#include "kernels/matmul/loop.h"

/* One operand, as the loop treats it. */
typedef struct side {
    wf_stage stage;
    const char *type;   /* of its matrices */
    const char *origin; /* the tile's first row or column */
    int block;          /* a subgroup's rows or columns */
    int matrix;         /* and a matrix's */
    bool along_k;
    bool has_halves;
    int start; /* of its first stage in workgroup memory */
} side;

typedef struct loop {
    wf_kernel *kernel;
    const wf_tile *tile;
    side sides[2];
} loop;

static int stages_of(const wf_tile *tile) {
    return tile->staging == WF_COOPERATIVE_DOUBLE ? 2 : 1;
}

/* The k of one stage. */
static int depth_of(const wf_tile *tile) {
    return tile->staging == WF_COOPERATIVE_HALVED ? tile->k / 2 : tile->k;
}

/* Along k, the two stages of a row lie side by side and share its padding. */
static wf_stage stage_of(const char *name, int extent, const wf_tile *tile, bool along_k,
                         int threads) {
    if (along_k)
        return (wf_stage){name, extent, depth_of(tile), threads,
                          stages_of(tile) * depth_of(tile) / WF_HALVES | 1};
    return (wf_stage){name, depth_of(tile), extent, threads};
}

static int room_of(const wf_tile *tile, const wf_stage *stage) {
    return (stage->pitch ? 1 : stages_of(tile)) * wf_stage_size(stage);
}

static int shared_size(const wf_tile *tile, const wf_matrix_shape *matrix, const wf_stage *a,
                       const wf_stage *b) {
    return (int)wf_max(room_of(tile, a) + room_of(tile, b),
                       (int64_t)wf_tile_blocks(tile) * wf_strip_size(matrix, tile->thread_n));
}

int wf_cooperative_tile_bytes(const wf_tile *tile) {
    const wf_matrix_shape largest = {16, 16, 16};
    wf_stage a = stage_of("a", tile->m, tile, stages_of(tile) * depth_of(tile) < tile->m, 0);
    wf_stage b = stage_of("b", tile->n, tile, stages_of(tile) * depth_of(tile) < tile->n, 0);
    return shared_size(tile, &largest, &a, &b) * WF_SHARED_ITEM_BYTES;
}

/* For an operand that is not halves in aligned vectors. */
static void emit_conversion(wf_kernel *kernel, const side *operand) {
    const char *name = operand->stage.name;
    wf_declare_halves(kernel);
    wf_line(kernel, "fn halves_%s(batch: u32, at: u32, k: u32) -> vec4u {", name);
    wf_line(kernel, "return halves(load_%s(batch, at, k), load_%s(batch, %s));", name, name,
            operand->along_k ? "at, k + 4" : "at + 4, k");
    wf_line(kernel, "}\n");
}

/* A template for the operand's values at `next`. */
static const char *load_of(wf_kernel *kernel, const side *operand) {
    return wf_string(kernel, "%s_%s(batch, %s + %s, next + %s)",
                     operand->stage.in_runs ? "run" : "halves", operand->stage.name,
                     operand->origin, operand->along_k ? "$row" : "$column",
                     operand->along_k ? "$column" : "$row");
}

/* Fetches a stage into a set of registers, from `offset` in the step that is `steps` after `k`.
 * Past the last step that is the last again, which nothing multiplies. */
static void emit_fetch_at(const loop *self, const char *k, int steps, int offset, int set) {
    wf_kernel *kernel = self->kernel;
    int unit = self->sides[1].stage.in_runs ? self->tile->k : WF_HALVES;
    wf_line(kernel, "{");
    wf_line(kernel, "let next = min(%s + %d, last) / %d * %d + %d;", k, steps * self->tile->k, unit,
            unit, offset);
    for (const side *operand = self->sides; operand < self->sides + 2; operand++)
        for (int i = 0; i < wf_patch_count(&operand->stage); i++)
            wf_fetch_patch(kernel, &operand->stage, set, i, load_of(kernel, operand));
    wf_line(kernel, "}");
}

static void emit_fetch(const loop *self, const char *k, int steps) {
    emit_fetch_at(self, k, steps, 0, 0);
}

/* How far an element is from the start of the operand's first stage. `k` counts through both. */
static int distance_to(const side *operand, int at, int k) {
    int pitch = wf_stage_pitch(&operand->stage);
    return operand->along_k ? at * pitch + k / WF_HALVES : k * pitch + at / WF_HALVES;
}

static void emit_places(const loop *self) {
    int across = self->tile->n / self->tile->thread_n;
    for (int i = 0; i < 2; i++) {
        const side *operand = &self->sides[i];
        wf_begin_stage(self->kernel, &operand->stage);
        wf_line(self->kernel, "let %s_block = %d + subgroup %c %d * %d;", operand->stage.name,
                operand->start, "/%"[i], across, distance_to(operand, operand->block, 0));
    }
}

static void emit_fill(const loop *self, int k) {
    for (const side *operand = self->sides; operand < self->sides + 2; operand++)
        wf_fill_stage(self->kernel, &operand->stage, operand->start + distance_to(operand, 0, k));
}

/* Loads the matrices at `k`. `keyword` declares them, and may be empty. */
static void emit_matrices(const loop *self, const char *keyword, int k) {
    wf_kernel *kernel = self->kernel;
    for (const side *operand = self->sides; operand < self->sides + 2; operand++) {
        const char *name = operand->stage.name;
        for (int at = 0; at < operand->block; at += operand->matrix) {
            const char *start =
                wf_string(kernel, "%s_block + %d", name, distance_to(operand, at, k));
            wf_line(kernel, "%s%s%d_%d = %s;", keyword, name, at, k,
                    wf_load_matrix(kernel, operand->type,
                                   operand->along_k == (operand == self->sides), start,
                                   wf_stage_pitch(&operand->stage)));
        }
    }
}

/* The products of a subgroup at one k. */
static int product_count(const loop *self) {
    const side *a = &self->sides[0], *b = &self->sides[1];
    return a->block / a->matrix * (b->block / b->matrix);
}

/* They go to and fro, so that each shares an operand with the last. */
static void emit_some_products(const loop *self, int k, int begin, int end) {
    const side *a = &self->sides[0], *b = &self->sides[1];
    int across = b->block / b->matrix;
    for (int i = begin; i < end; i++) {
        int row = i / across * a->matrix;
        int column = (i / across % 2 == 0 ? i % across : across - 1 - i % across) * b->matrix;
        wf_line(self->kernel,
                "c%d_%d = subgroupMatrixMultiplyAccumulate(%s%d_%d, %s%d_%d, c%d_%d);", row, column,
                a->stage.name, row, k, b->stage.name, column, k, row, column);
    }
}

static void emit_products(const loop *self, int k) {
    emit_some_products(self, k, 0, product_count(self));
}

static void emit_single_loop(const loop *self) {
    wf_kernel *kernel = self->kernel;
    int step = self->tile->k;
    wf_line(kernel, "workgroupBarrier();");
    wf_begin_rolled_loop(kernel, wf_string(kernel, "var k = begin; k < end; k += %d", step));
    emit_fetch(self, "k", 1);
    for (int k = 0; k < step; k += kernel->target->matrix.k) {
        emit_matrices(self, "let ", k);
        emit_products(self, k);
    }
    wf_line(kernel, "workgroupBarrier();");
    emit_fill(self, 0);
    wf_line(kernel, "workgroupBarrier();");
    wf_line(kernel, "}");
}

/* One stage is filled while the other is computed. Matrices are loaded a product ahead, so the
 * products never wait for a barrier. */
static void emit_double_loop(const loop *self) {
    wf_kernel *kernel = self->kernel;
    int step = self->tile->k, depth = kernel->target->matrix.k;
    emit_fetch(self, "begin", 1);
    wf_line(kernel, "workgroupBarrier();");
    emit_matrices(self, "var ", 0);
    wf_begin_rolled_loop(kernel, wf_string(kernel, "var k = begin; k < end; k += %d", 2 * step));
    for (int k = 0; k < 2 * step; k += depth) {
        int next = (k + depth) % (2 * step);
        if (k == step)
            wf_line(kernel, "if k + %d >= end { break; }", step);
        if (next % step == 0)
            wf_line(kernel, "workgroupBarrier();");
        emit_matrices(self, next > 0 ? "let " : "", next);
        if (k % step == 0) {
            emit_fill(self, step - k);
            emit_fetch(self, "k", 2 + k / step);
        }
        emit_products(self, k);
    }
    wf_line(kernel, "}");
    wf_line(kernel, "workgroupBarrier();");
}

/* The sets of registers of a halved tile. */
enum {
    FIRST_HALF, /* of the next step */
    SECOND_HALF,
    HELD_HALF /* the second of the step in hand */
};

/* Multiplies what the stage holds. The subgroups of a lone workgroup all wait at once, so the last
 * products go on while the stage is filled from `set`, and while its first matrices are loaded. */
static void emit_half_step(const loop *self, int set) {
    wf_kernel *kernel = self->kernel;
    int depth = kernel->target->matrix.k, last = depth_of(self->tile) - depth;
    int products = product_count(self), filled = 0;
    int patches = wf_patch_count(&self->sides[0].stage) + wf_patch_count(&self->sides[1].stage);
    wf_line(kernel, "{");
    for (int k = 0; k < last; k += depth) {
        /* A load that queues behind the fetches would hold up the products after it. */
        emit_some_products(self, k, 0, products / 4);
        wf_line(kernel, "subgroupBarrier();");
        emit_matrices(self, "let ", k + depth);
        emit_some_products(self, k, products / 4, products);
    }
    wf_line(kernel, "workgroupBarrier();");
    for (const side *operand = self->sides; operand < self->sides + 2; operand++) {
        for (int i = 0; i < wf_patch_count(&operand->stage); i++, filled++) {
            wf_fill_patch(kernel, &operand->stage, set, i, operand->start);
            emit_some_products(self, last, products / 2 * filled / patches,
                               products / 2 * (filled + 1) / patches);
        }
    }
    wf_line(kernel, "workgroupBarrier();");
    emit_matrices(self, "", 0);
    emit_some_products(self, last, products / 2, products);
    wf_line(kernel, "}");
}

/* A tile that is too large for a whole step in workgroup memory. It reads a quarter less from the
 * cache, which counts where a card is at its limit of power. */
static void emit_halved_loop(const loop *self) {
    wf_kernel *kernel = self->kernel;
    int half = depth_of(self->tile);
    for (const side *operand = self->sides; operand < self->sides + 2; operand++) {
        wf_declare_registers(kernel, &operand->stage, SECOND_HALF);
        wf_declare_registers(kernel, &operand->stage, HELD_HALF);
    }
    emit_fetch_at(self, "begin", 0, half, HELD_HALF);
    wf_line(kernel, "workgroupBarrier();");
    emit_matrices(self, "var ", 0);
    wf_begin_rolled_loop(kernel, wf_string(kernel, "var k = begin; k < end; k += %d", 2 * half));
    emit_fetch_at(self, "k", 1, 0, FIRST_HALF);
    emit_fetch_at(self, "k", 1, half, SECOND_HALF);
    emit_half_step(self, HELD_HALF);
    emit_half_step(self, FIRST_HALF);
    for (const side *operand = self->sides; operand < self->sides + 2; operand++)
        wf_move_registers(kernel, &operand->stage, HELD_HALF, SECOND_HALF);
    wf_line(kernel, "}");
    wf_line(kernel, "workgroupBarrier();");
}

static void emit_loop(const loop *self) {
    wf_kernel *kernel = self->kernel;
    wf_line(kernel, "if begin < end {");
    wf_line(kernel, "let last = begin + (end - 1 - begin) / %d * %d;", self->tile->k,
            self->tile->k);
    emit_fetch(self, "begin", 0);
    emit_fill(self, 0);
    if (self->tile->staging == WF_COOPERATIVE_HALVED)
        emit_halved_loop(self);
    else if (self->tile->staging == WF_COOPERATIVE_DOUBLE)
        emit_double_loop(self);
    else
        emit_single_loop(self);
    wf_line(kernel, "}");
}

/* A short product has nothing to hide its loads behind. */
static void emit_added_loop(const loop *self) {
    wf_kernel *kernel = self->kernel;
    wf_line(kernel, "for (var next = 0u; next < sizes.added_k; next += %d) {", self->tile->k);
    emit_places(self);
    for (const side *operand = self->sides; operand < self->sides + 2; operand++)
        wf_fetch_stage(kernel, &operand->stage, load_of(kernel, operand));
    emit_fill(self, 0);
    wf_line(kernel, "workgroupBarrier();");
    emit_matrices(self, "let ", 0);
    emit_products(self, 0);
    wf_line(kernel, "workgroupBarrier();");
    wf_line(kernel, "}");
}

/* Emits the conversions that it needs, and makes `room` of workgroup memory enough for it. */
static loop prepare_loop(wf_kernel *kernel, const wf_product *product, const wf_tile *tile,
                         const char *const names[2], int *room) {
    const wf_matrix_shape *matrix = &kernel->target->matrix;
    int threads = wf_tile_threads(kernel->target, tile);
    wf_stage a = stage_of(names[0], tile->m, tile, product->a_along_k, threads);
    wf_stage b = stage_of(names[1], tile->n, tile, product->b_along_k, threads);
    b.in_runs = product->b_has_runs;
    const loop self = {
        kernel,
        tile,
        {{a, "Left", "first_row", tile->thread_m, matrix->m, product->a_along_k,
          product->a_has_halves},
         {b, "Right", "first_column", tile->thread_n, matrix->n, product->b_along_k,
          product->b_has_halves || b.in_runs, room_of(tile, &a)}},
    };
    for (int i = 0; i < 2; i++)
        if (!self.sides[i].has_halves)
            emit_conversion(kernel, &self.sides[i]);
    *room = (int)wf_max(*room, shared_size(tile, matrix, &a, &b));
    return self;
}

void wf_emit_cooperative_loop(wf_kernel *kernel, const wf_product *product, const wf_tile *tile) {
    const wf_matrix_shape *matrix = &kernel->target->matrix;
    const wf_tile short_tile = {tile->m,        tile->n,        matrix->k,
                                tile->thread_m, tile->thread_n, WF_COOPERATIVE};
    int room = 0, across = tile->n / tile->thread_n;
    loop self = prepare_loop(kernel, product, tile, (const char *[]){"a", "b"}, &room);
    loop added = {0};
    if (product->added) {
        added =
            prepare_loop(kernel, product->added, &short_tile, (const char *[]){"p", "q"}, &room);
        wf_size_u32(kernel, "added_k", product->added->k);
    }
    wf_declare_matrices(kernel, room);
    wf_begin_tile(kernel, product, tile);
    emit_places(&self);
    for (int row = 0; row < tile->thread_m; row += matrix->m)
        for (int column = 0; column < tile->thread_n; column += matrix->n)
            wf_line(kernel, "var c%d_%d = Sum();", row, column);
    emit_loop(&self);
    if (added.kernel)
        emit_added_loop(&added);
    wf_line(kernel, "let row = first_row + subgroup / %d * %d;", across, tile->thread_m);
    wf_line(kernel, "let column = first_column + subgroup %% %d * %d;", across, tile->thread_n);
    for (int row = 0; row < tile->thread_m; row += matrix->m)
        wf_emit_strip(
            kernel, wf_string(kernel, "c%d", row), tile->thread_n,
            wf_string(kernel, "store(slot, row + %d + $row, column + $column, $value);\n", row));
    wf_line(kernel, "}");
}
