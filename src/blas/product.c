/* A product of matrices, through the engine's generator. What is particular to BLAS is how a tile
 * is loaded and stored, and which tiles and which part of k a triangle leaves out.
 *
 * Both operands are described as [outer, k] here, so b is transposed. */
#include "blas/kernels.h"
#include "blas/product.wgsl.h"
#include "blas/step.h"
#include "kernels/encoding.h"
#include "kernels/matmul/matmul.h"

enum {
    /* Below this many operations, one kernel serves every layout and alignment. */
    LEAST_TUNED = 2 * 32 * 32 * 32,
    /* An operand that is not aligned is copied first, if it is then used at least so often. */
    LEAST_REUSE = 256,
    LEAST_LARGE_TILES = 128 /* about one for each core of a large device */
};

/* Each multiply-add is about twenty operations, which hide the loads and are slow to compile. */
static const wf_tile double_double_tile = {32, 32, 8, 4, 4, WF_STAGED, 1};
static const wf_tile complex_double_double_tile = {32, 32, 4, 4, 4, WF_DIRECT, 1};

/* Beside one in f32, on the many GPUs whose f64 is slow. It bounds the work of a submit. */
static const double cost_of_an_operation[] = {
    [WEFT_BLAS_SINGLE] = 1, [WEFT_BLAS_DOUBLE] = 32, [WEFT_BLAS_DOUBLE_DOUBLE] = 32};

/* A complex double takes four registers, so a thread has room for few. */
static const wf_tile complex_double_tile = {32, 32, 8, 4, 4, WF_STAGED, 1};

/* With elements of 8 bytes the generator's largest tile does not fit, and its next is slower than
 * this. */
static const wf_tile large_double_tile = {128, 128, 8, 8, 8, WF_STAGED, 1};

/* On Vulkan, by precision and then for real and complex numbers. The first that fills the device
 * serves. The generator has those for floats. */
static const wf_tile pipelined_tiles[][2][2] = {
    [WEFT_BLAS_SINGLE] = {[true] = {{64, 64, 16, 8, 4, WF_PIPELINED}}},
    [WEFT_BLAS_DOUBLE] = {{{128, 128, 8, 8, 8, WF_PIPELINED_EARLY},
                           {64, 64, 8, 8, 4, WF_PIPELINED}},
                          {{64, 64, 8, 4, 8, WF_PIPELINED}}},
};

typedef struct side {
    const char *name;
    wf_array array;
    bool along_k;
    int width; /* as in wf_view_as */
    bool verbatim;
    /* These still hold of a copy, whose other triangle is zeros. */
    bool is_triangular, is_upper;
} side;

typedef struct job {
    wf_scalar alpha, beta;
    side sides[2];
    wf_array c;
    bool tuned; /* it is worth a kernel for its layout and alignment */
    bool wide_c;
    wf_product product;
    wf_matmul_numbers numbers;
    const wf_tile *tile;
} job;

static bool is_triangular(const wf_array *array) {
    return array->structure == WF_TRIANGULAR || array->structure == WF_UNIT_TRIANGULAR;
}

static side side_of(const char *name, wf_array array, bool along_k) {
    return (side){name, array, along_k, .is_triangular = is_triangular(&array),
                  .is_upper = array.highest > 0};
}

static void write_load(wf_kernel *kernel, const side *from) {
    static const char *const elements[] = {[WF_GENERAL] = general_element_wgsl,
                                           [WF_SYMMETRIC] = symmetric_element_wgsl,
                                           [WF_TRIANGULAR] = triangular_element_wgsl,
                                           [WF_UNIT_TRIANGULAR] = triangular_element_wgsl};
    bool wide = from->width > 0, in_halves = from->width == WF_HALVES;
    int more = wide ? from->width : 1, less = wide;
    wf_define(kernel, "name", "%s", from->name);
    wf_define(kernel, "along", "%d", from->along_k ? more : less);
    wf_define(kernel, "down", "%d", from->along_k ? less : more);
    wf_define(kernel, "load", "%s_%s", in_halves ? "halves" : "load", from->name);
    wf_define(kernel, "vector", "%s", in_halves ? "vec4u" : "quad");
    if (!wide)
        wf_emit(kernel, elements[from->array.structure]);
    wf_emit(kernel, wide ? wide_load_wgsl : narrow_load_wgsl);
}

static void skip_zeros(wf_kernel *kernel, job *self) {
    bool in_a = self->sides[0].is_triangular, in_b = self->sides[1].is_triangular;
    self->product.origin = in_a   ? longest_rows_first_wgsl
                           : in_b ? longest_columns_first_wgsl
                                  : NULL;
    self->product.narrowing =
        wf_string(kernel, "%s%s%s", self->wide_c ? "" : outside_c_wgsl,
                  in_a ? triangular_a_wgsl : "", in_b ? triangular_b_wgsl : "");
}

static void describe_side(wf_step *step, const side *from) {
    wf_kernel *kernel = &step->kernel;
    const wf_array *array = &from->array;
    wf_step_operand(
        step, from->name, array,
        (wf_view_as){
            .matrix = true, .plain = true, .verbatim = from->verbatim, .width = from->width});
    wf_size_u32(kernel, wf_concatenate(&kernel->arena, "outer_", from->name), array->size[WF_ROWS]);
    wf_size_u32(kernel, wf_concatenate(&kernel->arena, "depth_", from->name),
                array->size[WF_COLUMNS]);
    if (from->is_triangular)
        wf_size_u32(kernel, "upper", from->is_upper);
    if (is_triangular(array))
        wf_size_u32(kernel, "unit", array->structure == WF_UNIT_TRIANGULAR);
    if (array->structure == WF_SYMMETRIC)
        wf_size_u32(kernel, "hermitian", array->hermitian);
    wf_step_choice(step, from->along_k);
    wf_step_choice(step, from->is_triangular);
    wf_step_choice(step, (int)(is_triangular(array) ? WF_TRIANGULAR : array->structure));
}

static void add_tiles(wf_call *call, job *self) {
    const wf_tile *tile = self->tile;
    wf_step step = wf_begin_step(call, "blas_matmul");
    wf_kernel *kernel = &step.kernel;
    wf_step_operand(
        &step, "c", &self->c,
        (wf_view_as){
            .written = true, .matrix = true, .plain = true, .width = self->wide_c ? WF_VECTOR : 0});
    describe_side(&step, &self->sides[0]);
    describe_side(&step, &self->sides[1]);
    wf_step_scalar(&step, "alpha", self->alpha);
    wf_step_scalar(&step, "beta", self->beta);
    bool ragged = !self->tuned || self->product.k % tile->k != 0;
    const int choices[] = {tile->m,        tile->n,
                           tile->k,        tile->thread_m,
                           tile->thread_n, (int)tile->staging,
                           ragged,         self->product.parts > 1};
    for (size_t i = 0; i < WF_COUNT(choices); i++)
        wf_step_choice(&step, choices[i]);
    if (wf_step_is_new(&step, wf_size_matmul(kernel, &self->product, tile))) {
        wf_define(kernel, "ragged", "%s", ragged ? "true" : "false");
        write_load(kernel, &self->sides[0]);
        write_load(kernel, &self->sides[1]);
        wf_emit(kernel, self->wide_c ? wide_store_wgsl : narrow_store_wgsl);
        skip_zeros(kernel, self);
        wf_emit_matmul(kernel, &self->product, tile);
    }
    wf_numbers numbers = call->blas->numbers;
    kernel->operations = wf_matmul_operations(&self->product) *
                         cost_of_an_operation[numbers.precision] * (numbers.is_complex ? 4 : 1);
    wf_end_step(&step);
}

/* A copy is a general matrix, and aligned. */
static void copy_slow_operands(wf_call *call, job *self) {
    if (wf_min(wf_min(self->product.m, self->product.n), self->product.k) < LEAST_REUSE)
        return;
    for (int i = 0; i < 2; i++) {
        wf_array *array = &self->sides[i].array;
        wf_array copy = wf_copy_of(call, array, true);
        bool is_slow = array->structure != WF_GENERAL ||
                       (wf_has_vectors(call->blas->numbers) && !wf_is_aligned(array, WF_VECTOR));
        if (is_slow && wf_fits_binding(call, &copy))
            *array =
                wf_add_scratch_copy(call, i == 0 ? WF_SCRATCH_LEFT : WF_SCRATCH_RIGHT, array, true);
    }
}

/* Operands in the buffer of c share its binding, so they are all wide or none is. */
static void choose_loads(const wf_call *call, job *self) {
    self->wide_c = wf_can_widen(call, &self->c, NULL);
    for (side *from = self->sides; from < self->sides + 2; from++)
        if (wf_share_buffer(&from->array, &self->c) && !wf_is_aligned(&from->array, WF_VECTOR))
            self->wide_c = false;
    for (side *from = self->sides; from < self->sides + 2; from++) {
        const wf_array *array = &from->array;
        bool wide =
            wf_share_buffer(array, &self->c) ? self->wide_c : wf_can_widen(call, array, NULL);
        bool in_halves = wf_uses_tensor_cores(call->target) &&
                         array->storage != WEFT_STORAGE_PLAIN && wf_is_aligned(array, WF_HALVES);
        from->along_k = array->major == WF_ROWS;
        from->width = in_halves ? WF_HALVES : wide ? WF_VECTOR : 0;
        from->verbatim = !array->conjugated && !array->hermitian;
    }
    self->product.a_has_halves = self->sides[0].width == WF_HALVES;
    self->product.b_has_halves = self->sides[1].width == WF_HALVES;
}

static bool fills_the_device(const wf_call *call, const wf_product *product, const wf_tile *tile) {
    int64_t tiles = product->m / tile->m * (product->n / tile->n) * product->batches;
    int words = call->element_bytes / (int)sizeof(float);
    return call->target->device_class == WF_CLASS_DISCRETE && tiles >= LEAST_LARGE_TILES &&
           words * wf_tile_bytes(tile) <= call->target->max_workgroup_bytes;
}

static const wf_tile *choose_tile(const wf_call *call, const wf_product *product) {
    const wf_target *target = call->target;
    wf_numbers numbers = call->blas->numbers;
    if (numbers.precision == WEFT_BLAS_DOUBLE_DOUBLE)
        return numbers.is_complex ? &complex_double_double_tile : &double_double_tile;
    const wf_tile *pipelined = pipelined_tiles[numbers.precision][numbers.is_complex];
    for (size_t i = 0; i < WF_COUNT(**pipelined_tiles) && pipelined[i].m > 0 && target->is_vulkan;
         i++)
        if (fills_the_device(call, product, &pipelined[i]))
            return &pipelined[i];
    if (call->element_bytes > (int)sizeof(double) && target->device_class != WF_CLASS_CPU)
        return &complex_double_tile;
    if (call->element_bytes == sizeof(double) &&
        fills_the_device(call, product, &large_double_tile))
        return &large_double_tile;
    return wf_choose_tile(target, product);
}

static void add_fitting(wf_call *call, job *self) {
    const wf_target *target = call->target;
    wf_numbers numbers = call->blas->numbers;
    wf_product *product = &self->product;
    wf_array c = self->c;
    self->numbers = (wf_matmul_numbers){"number", "quad", "mad", call->element_bytes};
    *product =
        (wf_product){.batches = c.batches,
                     .m = c.size[WF_ROWS],
                     .n = c.size[WF_COLUMNS],
                     .k = self->sides[0].array.size[WF_COLUMNS],
                     .parts = 1,
                     .numbers = call->element_bytes == sizeof(float) ? NULL : &self->numbers};
    self->tuned = numbers.precision != WEFT_BLAS_DOUBLE_DOUBLE &&
                  wf_matmul_operations(product) >= LEAST_TUNED;
    if (self->tuned) {
        copy_slow_operands(call, self);
        choose_loads(call, self);
    }
    product->a_along_k = self->sides[0].along_k;
    product->b_along_k = self->sides[1].along_k;
    /* The tiles that suit one layout have their speed with loads of four floats. */
    product->strided = !product->numbers && self->sides[0].width > 0 && self->sides[1].width > 0;
    product->parts = wf_choose_parts(target, product);
    self->tile = choose_tile(call, product);
    wf_scalar alpha = self->alpha;
    wf_scalar beta = self->beta;
    if (product->parts > 1) {
        wf_array parts = wf_dense_array(product->m, product->n, product->n);
        parts.lowest = c.lowest;
        parts.highest = c.highest;
        parts.batches = c.batches * product->parts;
        parts.batch_stride = product->m * product->n;
        self->c = wf_in_scratch(call, WF_SCRATCH_PARTS, parts);
        self->alpha = 1;
        self->beta = 0;
        if (self->tuned)
            choose_loads(call, self);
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

static void add_halves(wf_call *call, dimension cut, wf_scalar alpha, wf_array a, wf_array b,
                       wf_scalar beta, wf_array c) {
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

void wf_add_product(wf_call *call, wf_scalar alpha, wf_array a, wf_array b, wf_scalar beta,
                    wf_array c) {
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
            add_fitting(call, &(job){alpha,
                                     beta,
                                     {side_of("a", a, true), side_of("b", wf_transposed(b), false)},
                                     c});
    }
}
