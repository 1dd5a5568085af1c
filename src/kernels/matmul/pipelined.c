/* The tiled loop of a large matmul on Vulkan, without tensor cores.
 *
 * Both operands lie in workgroup memory as rows of one k, so one that lies along k is turned as it
 * is stored. A thread reads the elements of one k while it multiplies those of the last, even
 * across the barrier. All accesses are of single elements, which the driver joins into vectors; a
 * WebGPU library's bounds checks would keep them apart. */
#include "kernels/cooperative.h"
#include "kernels/matmul/loop.h"

enum {
    BANK_UNITS = 8, /* the units of WF_SHARED_ITEM_BYTES that workgroup memory serves at once */
    MOST_GAP_BYTES = 640 /* of a stage of f32 */
};

/* One operand, as the loop treats it. */
typedef struct side {
    char name;
    const char *origin; /* the tile's first row or column */
    const char *place;  /* the thread's first block of four */
    int extent;         /* of the tile */
    int own;            /* the elements of one thread */
    bool along_k;
    int start; /* in a stage */
} side;

typedef struct loop {
    wf_kernel *kernel;
    const wf_tile *tile;
    wf_matmul_numbers numbers;
    int threads;
    int unit; /* the elements that a thread reads at once */
    side sides[2];
    int stage; /* its elements */
} loop;

/* ---- Workgroup memory ----
 *
 * Where a block of four elements is several units, each unit goes to a plane of its own, so that
 * neighbouring threads read neighbouring units. Gaps after each plane and after every fourth row
 * spread the stores of a turned operand over the banks. */

static int skew_of(const loop *self, const side *operand) {
    return operand->along_k ? BANK_UNITS * WF_VECTOR / self->tile->k * self->unit : 0;
}

static int plane_pitch(const loop *self, const side *operand) {
    int planes = WF_VECTOR / self->unit;
    int gap = planes > 1 ? skew_of(self, operand) / planes / self->unit * self->unit : 0;
    return operand->extent / planes + gap;
}

/* How far an element is from the operand's first. */
static int distance_to(const loop *self, const side *operand, int at, int k) {
    int unit = self->unit, pitch = plane_pitch(self, operand);
    return k * (WF_VECTOR / unit) * pitch + k / WF_VECTOR * skew_of(self, operand) +
           at % WF_VECTOR / unit * pitch + at / WF_VECTOR * unit + at % unit;
}

static loop loop_of(wf_kernel *kernel, const wf_product *product, const wf_tile *tile) {
    loop self = {
        .kernel = kernel,
        .tile = tile,
        .numbers = wf_numbers_of(product),
        .threads = wf_tile_blocks(tile),
        .unit = WF_SHARED_ITEM_BYTES / wf_element_bytes(product),
        .sides = {{'a', "first_row", "down", tile->m, tile->thread_m, product->a_along_k},
                  {'b', "first_column", "across", tile->n, tile->thread_n, product->b_along_k}},
    };
    for (side *operand = self.sides; operand < self.sides + 2; operand++) {
        operand->start = self.stage;
        self.stage += distance_to(&self, operand, 0, tile->k);
    }
    return self;
}

/* Wider elements have wider gaps, but no more so than they are wider. */
int wf_pipelined_tile_bytes(const wf_tile *tile) {
    return 2 * (tile->k * (tile->m + tile->n) * (int)sizeof(float) + MOST_GAP_BYTES);
}

/* ---- From the operands to a stage ---- */

static int loads_of(const loop *self, const side *operand) {
    return operand->extent * self->tile->k / WF_VECTOR / self->threads;
}

/* How many rows of vectors below the thread's first one its load `index` is. */
static int rows_below(const loop *self, const side *operand, int index) {
    return index * (operand->along_k ? operand->extent : self->tile->k) / loads_of(self, operand);
}

/* Defines <name>_at and <name>_k, where the thread's first vector is in the tile, and <name>_to
 * and <name>_from, where it stores that and where it reads. */
static void emit_loader(const loop *self, const side *operand) {
    wf_kernel *kernel = self->kernel;
    char name = operand->name;
    int row = (operand->along_k ? self->tile->k : operand->extent) / WF_VECTOR, unit = self->unit;
    wf_line(kernel, "let %c_%s = thread %% %d * 4;", name, operand->along_k ? "k" : "at", row);
    wf_line(kernel, "let %c_%s = thread / %d %% %d;", name, operand->along_k ? "at" : "k", row,
            self->threads / row);
    const char *in_block = operand->along_k
                               ? wf_string(kernel, " + %c_at %% 4 / %d * %d + %c_at %% %d", name,
                                           unit, plane_pitch(self, operand), name, unit)
                               : "";
    wf_line(kernel, "let %c_to = %d + %c_k * %d + %c_k / 4 * %d + %c_at / 4 * %d%s;", name,
            operand->start, name, distance_to(self, operand, 0, 1), name, skew_of(self, operand),
            name, unit, in_block);
    wf_line(kernel, "let %c_from = %d + %s * %d;", name, operand->start, operand->place, unit);
    for (int i = 0; i < loads_of(self, operand); i++)
        wf_line(kernel, "var %c_next%d: %s;", name, i, self->numbers.vector);
}

/* Fetches the step that is `steps` after `k`. Past the last one that is the last again, which costs
 * less than a branch. */
static void emit_fetch(const loop *self, const char *k, int steps) {
    wf_kernel *kernel = self->kernel;
    wf_line(kernel, "{");
    wf_line(kernel, "let next = min(%s + %d, last) / 4 * 4;", k, steps * self->tile->k);
    for (const side *operand = self->sides; operand < self->sides + 2; operand++) {
        char name = operand->name;
        for (int i = 0; i < loads_of(self, operand); i++) {
            int rows = rows_below(self, operand, i);
            wf_line(kernel, "%c_next%d = load_%c(batch, %s + %c_at + %d, next + %c_k + %d);", name,
                    i, name, operand->origin, name, operand->along_k ? rows : 0, name,
                    operand->along_k ? 0 : rows);
        }
    }
    wf_line(kernel, "}");
}

static void emit_fill(const loop *self, const char *stage) {
    for (const side *operand = self->sides; operand < self->sides + 2; operand++) {
        for (int i = 0; i < loads_of(self, operand); i++) {
            int rows = rows_below(self, operand, i);
            for (int lane = 0; lane < WF_VECTOR; lane++)
                wf_line(self->kernel, "stages[%s][%c_to + %d] = %c_next%d[%d];", stage,
                        operand->name,
                        operand->along_k ? distance_to(self, operand, rows, lane)
                                         : distance_to(self, operand, lane, rows),
                        operand->name, i, lane);
        }
    }
}

/* ---- From a stage to the sums ---- */

/* A thread's blocks are strided across the tile. */
static int place_of(const side *operand, int index) {
    return index / WF_VECTOR * (operand->extent / operand->own * WF_VECTOR) + index % WF_VECTOR;
}

/* `keyword` declares them, and may be empty. */
static void emit_elements(const loop *self, const char *keyword, int k) {
    for (const side *operand = self->sides; operand < self->sides + 2; operand++)
        for (int i = 0; i < operand->own; i++)
            wf_line(self->kernel, "%s%c%d_%d = stages[stage][%c_from + %d];", keyword,
                    operand->name, i, k, operand->name,
                    distance_to(self, operand, place_of(operand, i), k));
}

/* To and fro along the shorter side, so that each product shares an operand with the last. */
static void emit_products(const loop *self, int k) {
    int rows = self->tile->thread_m, columns = self->tile->thread_n;
    int length = (int)wf_min(rows, columns);
    for (int i = 0; i < rows * columns; i++) {
        int line = i / length, along = line % 2 == 0 ? i % length : length - 1 - i % length;
        int row = length == rows ? along : line, column = length == rows ? line : along;
        wf_line(self->kernel, "c%d_%d = %s(a%d_%d, b%d_%d, c%d_%d);", row, column,
                self->numbers.multiply_add, row, k, column, k, row, column);
    }
}

/* The driver puts a step's loads not long before their stores. Where no other workgroup fills that
 * wait, a step stores what the last one fetched, and its barriers keep each k's reads in place. */
static void emit_step(const loop *self) {
    wf_kernel *kernel = self->kernel;
    bool is_early = self->tile->staging == WF_PIPELINED_EARLY;
    int last = self->tile->k - 1;
    if (!is_early)
        emit_fetch(self, "k", 1);
    for (int k = 0; k < last; k++) {
        if (is_early)
            wf_line(kernel, "subgroupBarrier();");
        emit_elements(self, "let ", k + 1);
        emit_products(self, k);
        if (k == (is_early ? 0 : last - 1))
            emit_fill(self, "stage ^ 1");
        if (k == 0 && is_early)
            emit_fetch(self, "k", 2);
    }
    wf_line(kernel, "stage ^= 1;");
    wf_line(kernel, "workgroupBarrier();");
    emit_elements(self, "", 0);
    emit_products(self, last);
}

static void emit_loop(const loop *self) {
    wf_kernel *kernel = self->kernel;
    int step = self->tile->k;
    wf_line(kernel, "if begin < end {");
    wf_line(kernel, "let last = begin + (end - 1 - begin) / %d * %d;", step, step);
    wf_line(kernel, "var stage = 0u;");
    emit_fetch(self, "begin", 0);
    emit_fill(self, "stage");
    if (self->tile->staging == WF_PIPELINED_EARLY)
        emit_fetch(self, "begin", 1);
    wf_line(kernel, "workgroupBarrier();");
    emit_elements(self, "var ", 0);
    wf_begin_rolled_loop(kernel, wf_string(kernel, "var k = begin; k < end; k += %d", step));
    emit_step(self);
    wf_line(kernel, "}");
    wf_line(kernel, "}");
}

void wf_emit_pipelined_loop(wf_kernel *kernel, const wf_product *product, const wf_tile *tile) {
    const loop self = loop_of(kernel, product, tile);
    wf_line(kernel, "var<workgroup> stages: array<array<%s, %d>, 2>;\n", self.numbers.element,
            self.stage);
    wf_begin_tile(kernel, product, tile);
    wf_emit_thread_places(kernel, tile);
    emit_loader(&self, &self.sides[0]);
    emit_loader(&self, &self.sides[1]);
    for (int row = 0; row < tile->thread_m; row++)
        for (int column = 0; column < tile->thread_n; column++)
            wf_line(kernel, "var c%d_%d = %s();", row, column, self.numbers.element);
    emit_loop(&self);
    wf_line(kernel, "let row = first_row + down * 4;");
    wf_line(kernel, "let column = first_column + across * 4;");
    for (int row = 0; row < tile->thread_m; row++)
        for (int at = 0; at < tile->thread_n; at += WF_VECTOR)
            wf_line(kernel,
                    "store(slot, row + %d, column + %d, %s(c%d_%d, c%d_%d, c%d_%d, c%d_%d));",
                    place_of(&self.sides[0], row), place_of(&self.sides[1], at),
                    self.numbers.vector, row, at, row, at + 1, row, at + 2, row, at + 3);
    wf_line(kernel, "}");
}
