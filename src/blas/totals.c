/* One number from one or two vectors. Each workgroup leaves a part in scratch, and one more kernel
 * combines the parts. The order is fixed, so results repeat.
 *
 * A kind of total is, in WGSL, a type Total whose zero value changes nothing, and combine(). */
#include "blas/kernels.h"
#include "blas/numbers.h"
#include "blas/step.h"

enum {
    MOST_GROUPS = 2048, /* for one piece of a vector */
    LEAST_LOADS = 8,    /* of a thread */
    TOTAL_BYTES = 16    /* the most that a Total takes */
};

static const char sum[] = "alias Total = real;\n"
                          "fn combine(a: Total, b: Total) -> Total { return add(a, b); }\n";

/* The norm and the greatest work on bits, so they take subnormals, and in double-double any double.
 * `wide_bits` gives the magnitude with its low word first, and with the exponent at bit POINT of
 * the high one. `narrow_bits` is the reverse. */
static const char float_bits[] =
    "const POINT = 23u;\n"
    "const INFINITE = 0xffu; // the exponent\n"
    "fn wide_bits(x: u32) -> vec2u { return vec2u(0, x & 0x7fffffff); }\n"
    "fn narrow_bits(x: vec2u) -> u32 { return x.y + (x.x >> 31); }\n";

static const char double_bits[] =
    "const POINT = 20u;\n"
    "const INFINITE = 0x7ffu; // the exponent\n"
    "fn wide_bits(x: vec2u) -> vec2u { return vec2u(x.x, x.y & 0x7fffffff); }\n"
    "fn narrow_bits(x: vec2u) -> vec2u { return x; }\n";

/* As in the reference, a NaN is the greatest only if it comes first. */
static const char greatest[] =
    "struct Total { bits: vec2u, rank: u32 } "
    "// rank is ~index, so that the first is the greatest\n\n"
    "fn combine(a: Total, b: Total) -> Total {\n"
    "    let later = select(b.bits.x > a.bits.x, b.rank > a.rank, b.bits.x == a.bits.x);\n"
    "    if select(b.bits.y > a.bits.y, later, b.bits.y == a.bits.y) { return b; }\n"
    "    return a;\n"
    "}\n\n"
    "fn entry(bits: vec2u, index: u32) -> Total {\n"
    "    let is_nan = (bits.y | u32(bits.x != 0)) > (INFINITE << POINT);\n"
    "    return Total(select(bits, vec2u(select(0, ~0u, index == 0)), is_nan), ~index);\n"
    "}\n";

static const char norm[] =
    "// The sum of squares is sum * 4^(exponent - bias). `top` is the greatest high word so far.\n"
    "struct Total { sum: real, exponent: u32, top: u32 }\n\n"
    "fn power_of_two(exponent: i32) -> real {\n"
    "    return from_float(bitcast<f32>(u32(max(exponent + 127, 0)) << 23));\n"
    "}\n\n"
    "fn combine(a: Total, b: Total) -> Total {\n"
    "    let exponent = max(a.exponent, b.exponent);\n"
    "    let of_a = mul(a.sum, power_of_two(2 * i32(a.exponent - exponent)));\n"
    "    let sum = mad(b.sum, power_of_two(2 * i32(b.exponent - exponent)), of_a);\n"
    "    return Total(sum, exponent, max(a.top, b.top));\n"
    "}\n\n"
    "fn square(bits: vec2u) -> Total {\n"
    "    let exponent = max(bits.y >> POINT, 1);\n"
    "    let high = from_float(f32(bits.y - ((exponent - 1) << POINT)));\n"
    "    let low = add(from_float(f32(bits.x & 0xffff0000u)), from_float(f32(bits.x & 0xffff)));\n"
    "    let fraction = mul(mad(low, power_of_two(-32), high), power_of_two(-i32(POINT)));\n"
    "    return Total(mul(fraction, fraction), exponent, bits.y | u32(bits.x != 0));\n"
    "}\n";

/* Four floats of everyday size need no scaling. */
static const char wide_squares[] =
    "fn squares(x: vec4f) -> Total {\n"
    "    let bits = bitcast<vec4u>(x) & vec4u(0x7fffffff);\n"
    "    let top = max(max(bits.x, bits.y), max(bits.z, bits.w));\n"
    "    if abs(i32(top >> POINT) - 127) < 30 { return Total(dot(x, x), 127, top); }\n"
    "    let first = combine(square(wide_bits(bits.x)), square(wide_bits(bits.y)));\n"
    "    return combine(first, combine(square(wide_bits(bits.z)), square(wide_bits(bits.w))));\n"
    "}\n";

/* Takes the root's mantissa apart in pieces that a float holds exactly. */
static const char root[] =
    "fn root(total: Total) -> vec2u {\n"
    "    if total.top >= (INFINITE << POINT) || total.top == 0 { return vec2u(0, total.top); }\n"
    "    let value = square_root(total.sum);\n"
    "    var shift = i32(bitcast<u32>(to_float(value)) >> 23) - 127;\n"
    "    if to_float(add(value, -power_of_two(shift))) < 0 { shift -= 1; }\n"
    "    let exponent = max(i32(total.exponent) + shift, 1);\n"
    "    if exponent >= i32(INFINITE) { return vec2u(0, INFINITE << POINT); }\n"
    "    var rest = mul(value, power_of_two(i32(POINT + total.exponent) - exponent));\n"
    "    var digits = vec3i();\n"
    "    for (var i = 0; i < 3; i++) {\n"
    "        let digit = round(to_float(rest));\n"
    "        digits[i] = i32(digit);\n"
    "        rest = mul(add(rest, from_float(-digit)), power_of_two(16));\n"
    "    }\n"
    "    let middle = digits.y + (digits.z >> 16);\n"
    "    let high = u32(digits.x + (middle >> 16)) + (u32(exponent - 1) << POINT);\n"
    "    return vec2u((u32(middle) << 16) | (u32(digits.z) & 0xffff), high);\n"
    "}\n";

typedef struct kind {
    const char *name, *definition;
    bool on_bits;
    const char *term, *wide_term; /* of `x`, `y` and `index`; NULL if it takes no quads */
    const char *result;           /* of `total` */
} kind;

static const kind kinds[] = {
    [WF_TOTAL_DOT] = {"blas_dot", sum, false, "mul(unpack(x), unpack(y))", "dot(x, y)",
                      "pack(total)"},
    [WF_TOTAL_FLOAT_DOT] = {"blas_dsdot", sum, false, "mul(from_float(x), from_float(y))", NULL,
                            "pack(total)"},
    [WF_TOTAL_MAGNITUDES] = {"blas_asum", sum, false, "magnitude(unpack(x))",
                             "dot(abs(x), quad(1))", "pack(total)"},
    [WF_TOTAL_NORM] = {"blas_nrm2", norm, true, "square(wide_bits(x))", "squares(x)",
                       "narrow_bits(root(total))"},
    [WF_TOTAL_GREATEST] = {"blas_iamax", greatest, true, "entry(wide_bits(x), sizes.first + index)",
                           NULL, "select(~total.rank, 0, total.rank == 0)"},
};

static void declare_kind(wf_step *step, const kind *self) {
    wf_kernel *kernel = &step->kernel;
    if (self->on_bits)
        wf_declare_once(kernel,
                        step->call->blas->precision == WEFT_BLAS_SINGLE ? float_bits : double_bits);
    wf_declare_once(kernel, self->definition);
    wf_declare_once(kernel, "var<workgroup> shares: array<Total, $threads>;\n\n"
                            "fn over_group(own: Total, thread: u32) -> Total {\n"
                            "    shares[thread] = own;\n"
                            "    workgroupBarrier();\n"
                            "    for (var gap = u32($threads) / 2; gap > 0; gap /= 2) {\n"
                            "        if thread < gap { "
                            "shares[thread] = combine(shares[thread], shares[thread + gap]); }\n"
                            "        workgroupBarrier();\n"
                            "    }\n"
                            "    return shares[0];\n"
                            "}\n");
}

static int64_t groups_for(const wf_call *call, wf_span piece, bool wide) {
    int64_t loads = (piece.end - piece.begin) / (wide ? WF_VECTOR : 1);
    return wf_min(wf_ceil_div(loads, (int64_t)wf_step_threads(call) * LEAST_LOADS), MOST_GROUPS);
}

typedef struct job {
    wf_total total;
    const wf_array *x, *y;
    wf_array parts;
    int64_t part_count;
} job;

static void add_parts(wf_call *call, const job *self, wf_span piece, bool wide) {
    const kind *of = &kinds[self->total];
    wf_step step = wf_begin_step(call, of->name);
    wf_kernel *kernel = &step.kernel;
    wf_view_as as = {.wide = wide};
    if (self->total == WF_TOTAL_FLOAT_DOT)
        as.type = "f32";
    else if (of->on_bits && !wide)
        as.type = wf_bits_type(call->blas->precision);
    wf_step_operand(&step, "parts", &self->parts, (wf_view_as){.written = true, .type = "Total"});
    wf_array x = wf_slice_of(*self->x, WF_ROWS, piece);
    wf_step_operand(&step, "x", &x, as);
    if (self->y) {
        wf_array y = wf_slice_of(*self->y, WF_ROWS, piece);
        wf_step_operand(&step, "y", &y, as);
    }
    int threads = wf_step_threads(call);
    int64_t groups = groups_for(call, piece, wide);
    int64_t count = x.size[WF_ROWS] / (wide ? WF_VECTOR : 1);
    wf_size_u32(kernel, "count", count);
    wf_size_u32(kernel, "share", wf_round_up(wf_ceil_div(count, groups), threads));
    wf_size_u32(kernel, "first", piece.begin);
    wf_size_u32(kernel, "first_part", self->part_count);
    wf_define(kernel, "threads", "%d", threads);
    wf_define(kernel, "term", "%s", wide ? of->wide_term : of->term);
    if (wf_step_is_new(&step, groups)) {
        declare_kind(&step, of);
        if (self->total == WF_TOTAL_NORM && wide)
            wf_declare_once(kernel, wide_squares);
        wf_begin_main(kernel, groups, threads);
        wf_emit(kernel,
                "var own = Total();\n"
                "let end = min((group + 1) * sizes.share, sizes.count);\n"
                "for (var index = group * sizes.share + thread; index < end; index += $threads) {\n"
                "    let x = $x[x_at(index)];\n");
        wf_emit(kernel, self->y ? "let y = $y[y_at(index)];\n" : "");
        wf_emit(kernel, "    own = combine(own, $term);\n"
                        "}\n"
                        "let total = over_group(own, thread);\n"
                        "if thread == 0 { $parts[sizes.first_part + group] = total; }\n"
                        "}\n");
    }
    wf_end_step(&step);
}

static void add_result(wf_call *call, const job *self, double addend, const wf_array *result) {
    const kind *of = &kinds[self->total];
    wf_step step = wf_begin_step(call, "blas_total");
    wf_kernel *kernel = &step.kernel;
    wf_view_as as = {.written = true};
    wf_define(kernel, "value", "%s", of->result);
    if (self->total == WF_TOTAL_FLOAT_DOT && result->element_bytes == sizeof(float)) {
        as.type = "f32";
        wf_define(kernel, "value", "to_float(add(total, from_float(%s)))",
                  wf_size_f32(kernel, "addend", addend));
    } else if (of->on_bits) {
        as.type = self->total == WF_TOTAL_NORM ? wf_bits_type(call->blas->precision) : "u32";
    }
    wf_step_operand(&step, "result", result, as);
    wf_step_operand(&step, "parts", &self->parts, (wf_view_as){.type = "Total"});
    int threads = wf_step_threads(call);
    wf_size_u32(kernel, "count", self->part_count);
    wf_define(kernel, "threads", "%d", threads);
    if (wf_step_is_new(&step, 1)) {
        declare_kind(&step, of);
        if (self->total == WF_TOTAL_NORM)
            wf_declare_once(kernel, root);
        wf_begin_main(kernel, 1, threads);
        wf_emit(kernel, "var own = Total();\n"
                        "for (var index = thread; index < sizes.count; index += $threads) {\n"
                        "    own = combine(own, $parts[index]);\n"
                        "}\n"
                        "let total = over_group(own, thread);\n"
                        "if thread == 0 { $result[result_at(0)] = $value; }\n"
                        "}\n");
    }
    wf_end_step(&step);
}

/* Counts the parts, and if they have a buffer adds the steps that make them. */
static void visit_pieces(wf_call *call, job *self) {
    /* Bits of four doubles are no WGSL type. */
    bool takes_quads = kinds[self->total].wide_term &&
                       (!kinds[self->total].on_bits || call->blas->precision == WEFT_BLAS_SINGLE);
    self->part_count = 0;
    for (wf_span piece = {0}; piece.end < self->x->size[WF_ROWS] && call->status == WEFT_OK;) {
        bool wide = takes_quads;
        piece = wf_next_piece(call, self->x, self->y, piece.end, &wide);
        if (self->parts.buffer)
            add_parts(call, self, piece, wide);
        self->part_count += groups_for(call, piece, wide);
    }
}

void wf_add_total(wf_call *call, wf_total total, const wf_array *x, const wf_array *y,
                  double addend, const wf_array *result) {
    job self = {total, x, y};
    visit_pieces(call, &self);
    self.parts = wf_vector_array(wf_max(self.part_count, 1), 1);
    self.parts.element_bytes = TOTAL_BYTES;
    self.parts = wf_in_scratch(call, WF_SCRATCH_PARTS, self.parts);
    visit_pieces(call, &self);
    add_result(call, &self, addend, result);
}
