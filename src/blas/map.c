/* Kernels on the elements of one or two vectors, each on its own. */
#include <stdlib.h>

#include "blas/kernels.h"
#include "blas/map.wgsl.h"
#include "blas/step.h"

enum {
    /* Shorter vectors are not worth a second kernel for what is left over after the vec4s. */
    LEAST_WIDE = 4096,
    MOST_FACTORS = 4
};

typedef struct map {
    const char *name;
    const char *body;
    const wf_array *x, *y;
    bool writes_x, moves_bits;
    struct {
        const char *name;
        wf_factor value;
    } factors[MOST_FACTORS];
} map;

static int64_t most_in_a_binding(const wf_call *call, const wf_array *vector) {
    int64_t bytes = call->blas->device->target.max_binding_bytes - WF_BINDING_ALIGNMENT;
    return wf_max(bytes / vector->element_bytes / llabs(vector->stride[WF_ROWS]), 1);
}

wf_span wf_next_piece(const wf_call *call, const wf_array *x, const wf_array *y, int64_t begin,
                      bool *wide) {
    if (!y)
        y = x;
    int64_t count = wf_min(x->size[WF_ROWS] - begin,
                           wf_min(most_in_a_binding(call, x), most_in_a_binding(call, y)));
    wf_span quads = {begin, begin + count - count % WF_VECTOR};
    wf_array x_quads = wf_slice_of(*x, WF_ROWS, quads);
    wf_array y_quads = wf_slice_of(*y, WF_ROWS, quads);
    *wide = *wide && count >= LEAST_WIDE && wf_can_widen(call, &x_quads, NULL) &&
            wf_can_widen(call, &y_quads, NULL);
    return *wide ? quads : (wf_span){begin, begin + count};
}

static void define_factor(wf_step *step, const char *name, const wf_factor *factor) {
    wf_kernel *kernel = &step->kernel;
    const char *value = wf_size_number(kernel, step->call->blas->numbers, name, factor->value);
    const wf_array *elements[] = {&factor->times, &factor->over};
    for (int i = 0; i < 2; i++) {
        if (!elements[i]->buffer)
            continue;
        const char *operand = wf_string(kernel, "%s_%s", name, i == 0 ? "times" : "over");
        wf_step_operand(step, operand, elements[i], (wf_view_as){0});
        value = wf_string(kernel, "%s(%s, get_%s(0))", i == 0 ? "mul" : "ratio", value, operand);
    }
    wf_define(kernel, name, "%s", value);
}

static void write_map(wf_kernel *kernel, const map *self, int64_t groups, int threads) {
    wf_declare_once(kernel, ratio_wgsl);
    wf_begin_main(kernel, groups, threads);
    wf_define(kernel, "threads", "%d", threads);
    wf_emit(kernel, map_place_wgsl);
    wf_emit(kernel, self->body);
    wf_line(kernel, "}");
}

static void add_piece(wf_call *call, const map *self, wf_span piece, bool wide) {
    wf_step step = wf_begin_step(call, self->name);
    wf_view_as as = {.written = true, .width = wide ? WF_VECTOR : 0};
    /* Where a load is arithmetic, it may not keep every NaN and subnormal as it is. */
    if (self->moves_bits && !wide)
        as.type = wf_bits_type(call->element_bytes);
    wf_array y = wf_slice_of(*self->y, WF_ROWS, piece);
    wf_step_operand(&step, "y", &y, as);
    if (self->x) {
        wf_array x = wf_slice_of(*self->x, WF_ROWS, piece);
        as.written = self->writes_x;
        wf_step_operand(&step, "x", &x, as);
    }
    for (int i = 0; i < MOST_FACTORS && self->factors[i].name; i++)
        define_factor(&step, self->factors[i].name, &self->factors[i].value);
    wf_define(&step.kernel, "w", "%s", wide ? "4" : "");
    int64_t count = y.size[WF_ROWS] / (wide ? WF_VECTOR : 1);
    wf_size_u32(&step.kernel, "count", count);
    int threads = wf_step_threads(call);
    int64_t groups = wf_ceil_div(count, threads);
    if (wf_step_is_new(&step, groups))
        write_map(&step.kernel, self, groups, threads);
    wf_end_step(&step);
}

static void add_map(wf_call *call, const map *self) {
    bool apart = true;
    for (int i = 0; i < MOST_FACTORS; i++)
        apart = apart && !wf_share_buffer(&self->factors[i].value.times, self->y) &&
                !wf_share_buffer(&self->factors[i].value.over, self->y);
    for (wf_span piece = {0}; piece.end < self->y->size[WF_ROWS] && call->status == WEFT_OK;) {
        bool wide = apart;
        piece = wf_next_piece(call, self->y, self->x, piece.end, &wide);
        add_piece(call, self, piece, wide);
    }
}

void wf_add_axpby(wf_call *call, const wf_factor *alpha, const wf_array *x, const wf_factor *beta,
                  const wf_array *y) {
    if (alpha->value == 0 && beta->value == 0)
        wf_add_scaling(call, 0, y);
    else if (alpha->value == 0)
        add_map(call, &(map){"blas_scal", scal_wgsl, NULL, y, .factors = {{"beta", *beta}}});
    else if (beta->value == 0)
        add_map(call,
                &(map){"blas_scaled_copy", scaled_copy_wgsl, x, y, .factors = {{"alpha", *alpha}}});
    else
        add_map(call, &(map){"blas_axpby", axpby_wgsl, x, y,
                             .factors = {{"alpha", *alpha}, {"beta", *beta}}});
}

void wf_add_scal(wf_call *call, wf_scalar alpha, const wf_array *x) {
    add_map(call, &(map){"blas_scal", scal_wgsl, NULL, x, .factors = {{"beta", {alpha}}}});
}

void wf_add_copy(wf_call *call, const wf_array *x, const wf_array *y) {
    add_map(call, &(map){"blas_copy", copy_wgsl, x, y, .moves_bits = true});
}

void wf_add_swap(wf_call *call, const wf_array *x, const wf_array *y) {
    add_map(call, &(map){"blas_swap", swap_wgsl, x, y, .writes_x = true, .moves_bits = true});
}

void wf_add_rotation(wf_call *call, const wf_array *x, const wf_array *y, const double h[4]) {
    add_map(call, &(map){"blas_rot", rot_wgsl, x, y, .writes_x = true,
                         .factors = {
                             {"h11", {h[0]}}, {"h12", {h[1]}}, {"h21", {h[2]}}, {"h22", {h[3]}}}});
}
