/* A product of matrices, through the engine's generator. What is particular to BLAS is how a tile
 * is loaded and stored, and which tiles and which part of k a triangle leaves out.
 *
 * Both operands are described as [outer, k] here, so b is transposed. */
#include "blas/kernels.h"
#include "blas/step.h"
#include "kernels/matmul/matmul.h"

enum {
    /* Below this many operations, one kernel serves every layout and alignment. */
    LEAST_TUNED = 2 * 32 * 32 * 32,
    /* An operand that is not aligned is copied first, if it is then used at least so often. */
    LEAST_REUSE = 256,
    LEAST_LARGE_TILES = 128 /* about one for each core of a large device */
};

static const wf_matmul_numbers doubles = {"quad", "mad4", sizeof(double)};

/* Each multiply-add is about twenty operations, which hide the loads and are slow to compile. */
static const wf_tile double_double_tile = {32, 32, 8, 4, 4, WF_STAGED, 1};

/* Beside one in f32, on the many GPUs whose f64 is slow. It bounds the work of a submit. */
static const double cost_of_an_operation[] = {
    [WEFT_BLAS_SINGLE] = 1, [WEFT_BLAS_DOUBLE] = 32, [WEFT_BLAS_DOUBLE_DOUBLE] = 32};

/* In f64 the generator's largest tile does not fit, and its next is slower than this. */
static const wf_tile large_double_tile = {128, 128, 8, 8, 8, WF_STAGED, 1};

typedef struct side {
    const char *name;
    wf_array array;
    bool along_k, wide;
} side;

typedef struct job {
    double alpha, beta;
    side sides[2];
    wf_array c;
    bool wide_c;
    wf_product product;
    const wf_tile *tile;
} job;

/* Loads are behind branches, not selects, so that nothing waits for them until they are used. */
static void write_element(wf_kernel *kernel, const side *from) {
    const char *name = from->name;
    wf_line(kernel, "fn %s_element(batch: u32, outer: u32, k: u32) -> real {", name);
    wf_line(kernel, "if outer >= sizes.%s_outer || k >= sizes.%s_depth { return real(); }", name,
            name);
    const char *place = "outer, k";
    if (from->array.structure == WF_SYMMETRIC) {
        wf_line(kernel, "let stored = %s_holds(outer, k);", name);
        place = "select(k, outer, stored), select(outer, k, stored)";
    } else if (from->array.structure != WF_GENERAL) {
        wf_line(kernel, "if !%s_holds(outer, k) { return real(); }", name);
        wf_line(kernel, "if outer == k && sizes.unit != 0 { return from_float(1); }");
    }
    wf_emit(kernel,
            wf_string(kernel, "return unpack($%s[%s_at(batch, %s)]);\n}\n\n", name, name, place));
}

static void write_load(wf_kernel *kernel, const side *from, bool ragged) {
    const char *name = from->name;
    if (!from->wide)
        write_element(kernel, from);
    wf_line(kernel, "fn load_%s(batch: u32, outer: u32, k: u32) -> quad {", name);
    if (from->wide) {
        if (ragged)
            wf_line(kernel, "if k >= sizes.%s_depth { return quad(); }", name);
        const char *place = from->along_k
                                ? wf_string(kernel, "min(outer, sizes.%s_outer - 1), k / 4", name)
                                : wf_string(kernel, "min(outer, sizes.%s_outer - 4) / 4, k", name);
        wf_emit(kernel, wf_string(kernel, "return $%s[%s_at(batch, %s)];", name, name, place));
    } else {
        for (int lane = 0; lane < WF_VECTOR; lane++)
            wf_line(kernel, "let v%d = %s_element(batch, outer + %d, k + %d);", lane, name,
                    from->along_k ? 0 : lane, from->along_k ? lane : 0);
        wf_line(kernel, "return quad(v0, v1, v2, v3);");
    }
    wf_line(kernel, "}\n");
}

static const char wide_store[] = "fn store(slot: u32, row: u32, column: u32, sum: quad) {\n"
                                 "    if row >= sizes.m || column >= sizes.n { return; }\n"
                                 "    let at = c_at(slot, row, column / 4);\n"
                                 "    var value = $alpha * sum;\n"
                                 "    if !is_zero($beta) { value = mad4($beta, $c[at], value); }\n"
                                 "    $c[at] = value;\n"
                                 "}\n\n";

static const char narrow_store[] =
    "fn store(slot: u32, row: u32, column: u32, sum: quad) {\n"
    "    var rest = sum;\n"
    "    for (var i = column; i < column + 4; i++) {\n"
    "        if row < sizes.m && i < sizes.n && c_holds(row, i) {\n"
    "            let at = c_at(slot, row, i);\n"
    "            var value = mul($alpha, rest[0]);\n"
    "            if !is_zero($beta) { value = mad($beta, unpack($c[at]), value); }\n"
    "            $c[at] = pack(value);\n"
    "        }\n"
    "        rest = quad(rest[1], rest[2], rest[3], rest[0]);\n"
    "    }\n"
    "}\n\n";

static bool is_triangular(const wf_array *array) {
    return array->structure == WF_TRIANGULAR || array->structure == WF_UNIT_TRIANGULAR;
}

static const char *narrowing(wf_kernel *kernel, const job *self) {
    const char *lines = self->wide_c ? ""
                                     : "let diagonal = i32(first_column - first_row);\n"
                                       "if diagonal - $m >= i32(sizes.c_highest) { return; }\n"
                                       "if diagonal + $n <= i32(sizes.c_lowest) { return; }\n";
    static const char *const of_triangles[] = {
        "if sizes.a_highest == 0 { end = min(end, first_row + $m); }\n"
        "if sizes.a_lowest == 0 { begin = max(begin, first_row); }\n",
        "if sizes.b_highest == 0 { end = min(end, first_column + $n); }\n"
        "if sizes.b_lowest == 0 { begin = max(begin, first_column); }\n"};
    for (int i = 0; i < 2; i++)
        if (is_triangular(&self->sides[i].array))
            lines = wf_string(kernel, "%s%s", lines, of_triangles[i]);
    return lines;
}

static void describe_side(wf_step *step, const side *from) {
    wf_kernel *kernel = &step->kernel;
    const wf_array *array = &from->array;
    wf_step_operand(step, from->name, array,
                    (wf_view_as){.matrix = true, .plain = true, .wide = from->wide});
    wf_size_u32(kernel, wf_string(kernel, "%s_outer", from->name), array->size[WF_ROWS]);
    wf_size_u32(kernel, wf_string(kernel, "%s_depth", from->name), array->size[WF_COLUMNS]);
    if (is_triangular(array))
        wf_size_u32(kernel, "unit", array->structure == WF_UNIT_TRIANGULAR);
    wf_define(kernel, wf_string(kernel, "%s_form", from->name), "%d %d", from->along_k,
              (int)(is_triangular(array) ? WF_TRIANGULAR : array->structure));
}

static void add_tiles(wf_call *call, job *self) {
    const wf_tile *tile = self->tile;
    wf_step step = wf_begin_step(call, "blas_matmul");
    wf_kernel *kernel = &step.kernel;
    wf_step_operand(
        &step, "c", &self->c,
        (wf_view_as){.written = true, .matrix = true, .plain = true, .wide = self->wide_c});
    describe_side(&step, &self->sides[0]);
    describe_side(&step, &self->sides[1]);
    wf_step_scalar(&step, "alpha", self->alpha);
    wf_step_scalar(&step, "beta", self->beta);
    bool ragged = self->product.k % tile->k != 0 && (self->sides[0].wide || self->sides[1].wide);
    wf_define(kernel, "tile", "%d %d %d %d %d %d %d %d", tile->m, tile->n, tile->k, tile->thread_m,
              tile->thread_n, (int)tile->staging, ragged, self->product.parts > 1);
    if (wf_step_is_new(&step, wf_size_matmul(kernel, &self->product, tile))) {
        write_load(kernel, &self->sides[0], ragged);
        write_load(kernel, &self->sides[1], ragged);
        wf_emit(kernel, self->wide_c ? wide_store : narrow_store);
        self->product.narrowing = narrowing(kernel, self);
        wf_emit_matmul(kernel, &self->product, tile);
    }
    kernel->operations =
        wf_matmul_operations(&self->product) * cost_of_an_operation[call->blas->precision];
    wf_end_step(&step);
}

static void align_operands(wf_call *call, job *self) {
    for (int i = 0; i < 2; i++) {
        wf_array *array = &self->sides[i].array;
        wf_array copy = wf_compacted(*array, WF_VECTOR);
        copy.size[1 - copy.major] += WF_VECTOR;
        if (!wf_is_aligned(array) && array->structure == WF_GENERAL &&
            wf_min(wf_min(self->product.m, self->product.n), self->product.k) >= LEAST_REUSE &&
            wf_fits_binding(call, &copy))
            *array =
                wf_add_scratch_copy(call, i == 0 ? WF_SCRATCH_LEFT : WF_SCRATCH_RIGHT, array, true);
    }
}

/* Operands in the buffer of c share its binding, so they are all wide or none is. */
static void choose_loads(job *self) {
    self->wide_c = wf_is_aligned(&self->c);
    for (side *from = self->sides; from < self->sides + 2; from++)
        if (wf_share_buffer(&from->array, &self->c) && !wf_is_aligned(&from->array))
            self->wide_c = false;
    for (side *from = self->sides; from < self->sides + 2; from++) {
        from->along_k = from->array.major == WF_ROWS;
        from->wide =
            wf_share_buffer(&from->array, &self->c) ? self->wide_c : wf_is_aligned(&from->array);
    }
}

static const wf_tile *choose_tile(const wf_call *call, const wf_product *product) {
    const wf_target *target = &call->blas->device->target;
    const wf_tile *large = &large_double_tile;
    if (call->blas->precision == WEFT_BLAS_DOUBLE_DOUBLE)
        return &double_double_tile;
    int64_t tiles = product->m / large->m * (product->n / large->n) * product->batches;
    if (call->blas->precision == WEFT_BLAS_DOUBLE && target->device_class == WF_CLASS_DISCRETE &&
        tiles >= LEAST_LARGE_TILES && 2 * wf_tile_bytes(large) <= target->max_workgroup_bytes)
        return large;
    return wf_choose_tile(target, product);
}

static void add_fitting(wf_call *call, job *self) {
    const wf_target *target = &call->blas->device->target;
    weft_blas_precision precision = call->blas->precision;
    wf_product *product = &self->product;
    wf_array c = self->c;
    *product = (wf_product){.batches = c.batches,
                            .m = c.size[WF_ROWS],
                            .n = c.size[WF_COLUMNS],
                            .k = self->sides[0].array.size[WF_COLUMNS],
                            .parts = 1,
                            .numbers = precision == WEFT_BLAS_SINGLE ? NULL : &doubles};
    bool tuned =
        precision != WEFT_BLAS_DOUBLE_DOUBLE && wf_matmul_operations(product) >= LEAST_TUNED;
    if (tuned) {
        align_operands(call, self);
        choose_loads(self);
    }
    product->a_along_k = self->sides[0].along_k;
    product->b_along_k = self->sides[1].along_k;
    /* The tiles that suit one layout have their speed with loads of four floats. */
    product->strided = !product->numbers && self->sides[0].wide && self->sides[1].wide;
    product->parts = wf_choose_parts(target, product);
    self->tile = choose_tile(call, product);
    double alpha = self->alpha;
    double beta = self->beta;
    if (product->parts > 1) {
        wf_array parts = wf_dense_array(product->m, product->n, product->n);
        parts.lowest = c.lowest;
        parts.highest = c.highest;
        parts.batches = c.batches * product->parts;
        parts.batch_stride = product->m * product->n;
        self->c = wf_in_scratch(call, WF_SCRATCH_PARTS, parts);
        self->alpha = 1;
        self->beta = 0;
        if (tuned)
            choose_loads(self);
    }
    add_tiles(call, self);
    if (product->parts > 1)
        wf_add_sum_of_parts(call, alpha, &self->c, product->parts, beta, &c);
}

static wf_array batches_of(wf_array array, wf_span span) {
    array.offset += span.begin * array.batch_stride;
    array.batches = span.end - span.begin;
    return array;
}

/* The sizes of a product. Each operand has two that follow each other, but c has M and N. */
typedef enum dimension {
    M,
    K,
    N,
    BATCH,
    NONE
} dimension;

/* What to halve, if an operand is too large to bind: the lines of that operand. */
static dimension find_cut(const wf_call *call, const wf_array *a, const wf_array *b,
                          const wf_array *c) {
    const wf_array *arrays[] = {a, b, c};
    static const dimension dimensions[][2] = {{M, K}, {K, N}, {M, N}};
    for (int i = 0; i < 3 && a->structure == WF_GENERAL && b->structure == WF_GENERAL; i++) {
        const wf_array *array = arrays[i];
        if (wf_fits_binding(call, array))
            continue;
        if (c->batches > 1)
            return BATCH;
        if (array->size[array->major] > 1)
            return dimensions[i][array->major];
    }
    return NONE;
}

static void add_halves(wf_call *call, dimension cut, double alpha, wf_array a, wf_array b,
                       double beta, wf_array c) {
    const int64_t sizes[] = {[M] = a.size[WF_ROWS],
                             [K] = a.size[WF_COLUMNS],
                             [N] = b.size[WF_COLUMNS],
                             [BATCH] = c.batches};
    wf_span halves[2];
    wf_halve(sizes[cut], halves);
    for (int i = 0; i < 2; i++) {
        wf_span half = halves[i];
        if (cut == M)
            wf_add_product(call, alpha, wf_slice_of(a, WF_ROWS, half), b, beta,
                           wf_slice_of(c, WF_ROWS, half));
        else if (cut == N)
            wf_add_product(call, alpha, a, wf_slice_of(b, WF_COLUMNS, half), beta,
                           wf_slice_of(c, WF_COLUMNS, half));
        else if (cut == K)
            wf_add_product(call, alpha, wf_slice_of(a, WF_COLUMNS, half),
                           wf_slice_of(b, WF_ROWS, half), i == 0 ? beta : 1, c);
        else
            wf_add_product(call, alpha, batches_of(a, half), batches_of(b, half), beta,
                           batches_of(c, half));
    }
}

void wf_add_product(wf_call *call, double alpha, wf_array a, wf_array b, double beta, wf_array c) {
    if (call->status != WEFT_OK || wf_is_empty(&c))
        return;
    if (alpha == 0) {
        wf_add_scaling(call, beta, &c);
    } else if (c.major == WF_COLUMNS) {
        wf_add_product(call, alpha, wf_transposed(b), wf_transposed(a), beta, wf_transposed(c));
    } else {
        dimension cut = find_cut(call, &a, &b, &c);
        if (cut != NONE)
            add_halves(call, cut, alpha, a, b, beta, c);
        else
            add_fitting(call, &(job){alpha, beta, {{"a", a, true}, {"b", wf_transposed(b)}}, c});
    }
}
