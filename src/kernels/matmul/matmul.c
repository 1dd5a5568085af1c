/* The tiled loop of a matmul.
 *
 * Everything is unrolled and every accumulator has its own name: wgpu-native's checks make local
 * arrays ten times slower. A thread's rows and columns come in blocks of four, strided across the
 * tile. One k step of an operand is `tile.k` slots for each block, each a vec4. A slot holds the
 * block's four elements at one k, or, for an operand that lies along k, one element at four k. */
#include "kernels/matmul/loop.h"

/* One operand, as the loop treats it. */
typedef struct side {
    char name;
    const char *origin; /* the tile's first row or column */
    const char *place;  /* the thread's first block */
    int extent;         /* of the tile */
    int blocks;         /* of one thread */
    bool along_k;
} side;

typedef struct loop {
    wf_kernel *kernel;
    const wf_tile *tile;
    int threads;
    side sides[2];
    const wf_product *product;
    const char *vector; /* the type of four elements */
} loop;

/* Of two, one is computed on while the other is filled. */
static int stages_of(const wf_tile *tile) {
    return tile->staging == WF_STAGED_TIGHT ? 1 : 2;
}

int wf_tile_bytes(const wf_tile *tile) {
    if (wf_is_cooperative_tile(tile))
        return wf_cooperative_tile_bytes(tile);
    if (wf_is_pipelined_tile(tile))
        return wf_pipelined_tile_bytes(tile);
    return tile->staging ? stages_of(tile) * tile->k * (tile->m + tile->n) * (int)sizeof(float) : 0;
}

static int stride_of(const side *operand) {
    return operand->extent / WF_VECTOR / operand->blocks;
}

static int loads_of(const loop *self, const side *operand) {
    return operand->extent * self->tile->k / WF_VECTOR / self->threads;
}

/* The indices of each array are checked apart, so in nested ones the check of a constant k is free
 * and the others leave the loop. One more vec4 in a row spreads the stores over the banks. */
static void emit_stages(const loop *self) {
    const wf_tile *tile = self->tile;
    int padding_bytes = 2 * stages_of(tile) * tile->k * WF_VECTOR * (int)sizeof(float);
    int words = wf_element_bytes(self->product) / (int)sizeof(float);
    bool has_room =
        (wf_tile_bytes(tile) + padding_bytes) * words <= self->kernel->target->max_workgroup_bytes;
    for (int i = 0; i < 2; i++) {
        const side *operand = &self->sides[i];
        wf_line(self->kernel, "var<workgroup> %c_tile: array<array<array<%s, %d>, %d>, %d>;",
                operand->name, self->vector,
                operand->extent / WF_VECTOR + (has_room && operand->along_k), tile->k,
                stages_of(tile));
    }
    wf_emit(self->kernel, "\n");
}

/* Threads load the tile a row of vectors at a time. This defines <name>_at and <name>_k, the place
 * of the thread's first vector, and the variables that hold its vectors until they are stored. */
static void emit_loader(const loop *self, const side *operand) {
    wf_kernel *kernel = self->kernel;
    int row = (operand->along_k ? self->tile->k : operand->extent) / WF_VECTOR;
    wf_line(kernel, "let %c_%s = thread %% %d * 4;", operand->name, operand->along_k ? "k" : "at",
            row);
    wf_line(kernel, "let %c_%s = thread / %d %% %d;", operand->name, operand->along_k ? "at" : "k",
            row, self->threads / row);
    for (int i = 0; i < loads_of(self, operand); i++)
        wf_line(kernel, "var %c_next%d: %s;", operand->name, i, self->vector);
}

/* How many rows of vectors below the thread's first one its load `index` is. */
static int rows_below(const loop *self, const side *operand, int index) {
    return index * (operand->along_k ? operand->extent : self->tile->k) / loads_of(self, operand);
}

static void emit_fetch(const loop *self, const char *from) {
    for (const side *operand = self->sides; operand < self->sides + 2; operand++) {
        char name = operand->name;
        for (int i = 0; i < loads_of(self, operand); i++) {
            int rows = rows_below(self, operand, i);
            wf_line(self->kernel, "%c_next%d = load_%c(batch, %s + %c_at + %d, %s + %c_k + %d);",
                    name, i, name, operand->origin, name, operand->along_k ? rows : 0, from, name,
                    operand->along_k ? 0 : rows);
        }
    }
}

/* Stores what was fetched, and waits for the other threads to. `after` is the step that follows. */
static void emit_fill(const loop *self, const char *after) {
    wf_kernel *kernel = self->kernel;
    for (const side *operand = self->sides; operand < self->sides + 2; operand++) {
        char name = operand->name;
        for (int i = 0; i < loads_of(self, operand); i++) {
            int rows = rows_below(self, operand, i);
            if (operand->along_k)
                wf_line(kernel, "%c_tile[stage][%c_k + %c_at %% 4][%c_at / 4 + %d] = %c_next%d;",
                        name, name, name, name, rows / WF_VECTOR, name, i);
            else
                wf_line(kernel, "%c_tile[stage][%c_k + %d][%c_at / 4] = %c_next%d;", name, name,
                        rows, name, name, i);
        }
    }
    if (self->tile->staging == WF_STAGED_EARLY) {
        wf_line(kernel, "if %s < end {", after);
        emit_fetch(self, after);
        wf_line(kernel, "}");
    }
    wf_line(kernel, "workgroupBarrier();");
}

/* Reads the slots that step `k` is the first to need. */
static void emit_slots(const loop *self, const side *operand, int k) {
    int end = operand->along_k ? (k % WF_VECTOR == 0 ? k + WF_VECTOR : k) : k + 1;
    char name = operand->name;
    for (int block = 0; block < operand->blocks; block++) {
        int offset = block * stride_of(operand);
        for (int slot = k; slot < end; slot++) {
            int element = operand->along_k ? slot % WF_VECTOR : 0;
            if (self->tile->staging)
                wf_line(self->kernel, "let %c%d_%d = %c_tile[stage][%d][%s + %d];", name, block,
                        slot, name, slot, operand->place, offset);
            else
                wf_line(self->kernel, "let %c%d_%d = load_%c(batch, %s + %s * 4 + %d, k + %d);",
                        name, block, slot, name, operand->origin, operand->place,
                        offset * WF_VECTOR + element, slot - element);
        }
    }
}

static const char *element_of(const loop *self, const side *operand, int block, int element,
                              int k) {
    int slot = operand->along_k ? k - k % WF_VECTOR + element : k;
    int component = operand->along_k ? k % WF_VECTOR : element;
    return wf_string(self->kernel, "%c%d_%d[%d]", operand->name, block, slot, component);
}

static void emit_single_products(const loop *self, int k) {
    for (int row = 0; row < self->tile->thread_m; row++) {
        const char *a = element_of(self, &self->sides[0], row / WF_VECTOR, row % WF_VECTOR, k);
        for (int column = 0; column < self->tile->thread_n; column++) {
            int block = column / WF_VECTOR, lane = column % WF_VECTOR;
            wf_line(self->kernel, "c%d_%d[%d] = %s(%s, %s, c%d_%d[%d]);", row, block, lane,
                    self->product->numbers->multiply_add, a,
                    element_of(self, &self->sides[1], block, lane, k), row, block, lane);
        }
    }
}

static void emit_step(const loop *self, int k) {
    const side *a = &self->sides[0];
    const side *b = &self->sides[1];
    emit_slots(self, a, k);
    emit_slots(self, b, k);
    if (self->product->numbers) {
        emit_single_products(self, k);
        return;
    }
    for (int block = 0; block < b->blocks && b->along_k; block++)
        wf_line(self->kernel, "let b%d_at%d = vec4f(%s, %s, %s, %s);", block, k,
                element_of(self, b, block, 0, k), element_of(self, b, block, 1, k),
                element_of(self, b, block, 2, k), element_of(self, b, block, 3, k));
    for (int row = 0; row < self->tile->thread_m; row++) {
        const char *scalar = element_of(self, a, row / WF_VECTOR, row % WF_VECTOR, k);
        for (int block = 0; block < b->blocks; block++)
            wf_line(self->kernel, "c%d_%d = fma(vec4f(%s), b%d_%s%d, c%d_%d);", row, block, scalar,
                    block, b->along_k ? "at" : "", k, row, block);
    }
}

/* The next step's operands are fetched before this one is computed, and stored after. */
static void emit_loop(const loop *self) {
    wf_kernel *kernel = self->kernel;
    const wf_tile *tile = self->tile;
    if (tile->staging) {
        emit_loader(self, &self->sides[0]);
        emit_loader(self, &self->sides[1]);
        wf_line(kernel, "var stage = 0u;");
        wf_line(kernel, "if begin < end {");
        emit_fetch(self, "begin");
        emit_fill(self, wf_string(kernel, "begin + %d", tile->k));
        wf_line(kernel, "}");
    }
    wf_line(kernel, "for (var k = begin; k < end; k += %d) {", tile->k);
    if (tile->staging == WF_STAGED || tile->staging == WF_STAGED_TIGHT) {
        /* The last round fetches its own step again, which costs less than a branch here. */
        wf_line(kernel, "let next = select(k, k + %d, k + %d < end);", tile->k, tile->k);
        emit_fetch(self, "next");
    }
    for (int k = 0; k < tile->k; k++)
        emit_step(self, k);
    if (tile->staging) {
        wf_line(kernel, stages_of(tile) > 1 ? "stage ^= 1;" : "workgroupBarrier();");
        emit_fill(self, wf_string(kernel, "k + %d", 2 * tile->k));
    }
    wf_line(kernel, "}");
}

void wf_emit_matmul(wf_kernel *kernel, const wf_product *product, const wf_tile *tile) {
    kernel->operations += wf_matmul_operations(product);
    if (wf_is_cooperative_tile(tile)) {
        wf_emit_cooperative_loop(kernel, product, tile);
        return;
    }
    if (wf_is_pipelined_tile(tile)) {
        wf_emit_pipelined_loop(kernel, product, tile);
        return;
    }
    loop self = {
        kernel,
        tile,
        wf_tile_threads(kernel->target, tile),
        {{'a', "first_row", "down", tile->m, tile->thread_m / WF_VECTOR, product->a_along_k},
         {'b', "first_column", "across", tile->n, tile->thread_n / WF_VECTOR, product->b_along_k}},
        product,
        wf_numbers_of(product).vector,
    };
    if (tile->staging)
        emit_stages(&self);
    wf_begin_tile(kernel, product, tile);
    wf_emit_thread_places(kernel, tile);
    for (int row = 0; row < tile->thread_m; row++)
        for (int block = 0; block < self.sides[1].blocks; block++)
            wf_line(kernel, "var c%d_%d = %s();", row, block, self.vector);
    emit_loop(&self);
    wf_line(kernel, "let row = first_row + down * 4;");
    wf_line(kernel, "let column = first_column + across * 4;");
    for (int row = 0; row < tile->thread_m; row++)
        for (int block = 0; block < self.sides[1].blocks; block++)
            wf_line(kernel, "store(slot, row + %d, column + %d, c%d_%d);",
                    row / WF_VECTOR * stride_of(&self.sides[0]) * WF_VECTOR + row % WF_VECTOR,
                    block * stride_of(&self.sides[1]) * WF_VECTOR, row, block);
    wf_line(kernel, "}");
}
