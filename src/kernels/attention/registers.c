/* Flash attention on tensor cores, with the scores in registers.
 *
 * Each subgroup holds some own rows and their sums as cooperative matrices, and takes the other
 * rows a chunk at a time. A thread can reach its elements of a matrix, but does not know their
 * places. So what belongs to a row, such as its peak, is a matrix with that value all along the
 * row, and a mask finds the places by loading a matrix that lists them.
 *
 * Going forward, a row's peak rises only when a score passes it by SLACK. So most chunks need no
 * reduction along the rows, and leave the sums unscaled. */
#include "kernels/attention/flash.h"
#include "kernels/cooperative.h"

enum {
    WIDEST = 256,
    SUBGROUPS = 4,
    LONGEST_STEP = 64,
    /* In words of a thread: of own rows and sums, and of the next step. */
    MOST_HELD = 192,
    MOST_HELD_IN_TWO_BLOCKS = 128,
    MOST_FETCHED = 32,
    SLACK = 8 /* in powers of two, which f16 has room for */
};

typedef struct layout {
    wf_kernel *kernel;
    const wf_flash *flash;
    wf_matrix_shape matrix;
    int subgroups, threads;
    int block;       /* the own rows of a subgroup */
    int shares;      /* workgroups that divide the columns of the sums among them */
    int step, chunk; /* other rows: in workgroup memory, and in registers */
    wf_stage others[2];
    int size;      /* of shared_memory */
    bool has_math; /* or else results reach an operand or a row's total through `scratch` */
} layout;

static int held_words(const wf_target *target, const wf_flash *flash, int shares) {
    int own = flash->widths[0] + flash->backward * flash->widths[1];
    int sums = flash->sums[0] * flash->widths[0] + flash->sums[1] * flash->widths[1];
    return target->matrix.m * (own / 2 + sums / shares) / target->subgroup_size;
}

static wf_stage own_stage(const layout *self, int i) {
    return (wf_stage){i ? "own1" : "own0", self->subgroups * self->block, self->flash->widths[i],
                      self->threads};
}

static int columns_of(const layout *self, int i) {
    return self->flash->widths[i] / self->shares;
}

static layout lay_out(const wf_target *target, const wf_flash *flash) {
    const int *widths = flash->widths;
    layout self = {.flash = flash,
                   .matrix = target->matrix,
                   .subgroups = SUBGROUPS,
                   .block = target->matrix.m,
                   .shares = 1,
                   .step = LONGEST_STEP,
                   .chunk = 2 * target->matrix.k,
                   .has_math = target->features & WEFT_FEATURE_MATRIX_MATH &&
                               target->matrix.n == target->matrix.k};
    while (held_words(target, flash, self.shares) > MOST_HELD &&
           (widths[0] | widths[1]) % (2 * self.shares * self.matrix.k) == 0)
        self.shares *= 2;
    /* With two blocks of rows, each load of the other rows serves twice as many products. */
    if (2 * held_words(target, flash, self.shares) <= MOST_HELD_IN_TWO_BLOCKS)
        self.block *= 2;
    /* Going forward, the peaks and totals of two blocks take the room of half a step. */
    if (self.block > self.matrix.m && !flash->backward)
        self.step /= 2;
    self.threads = self.subgroups * target->subgroup_size;
    while (self.step > self.matrix.k &&
           self.step * (widths[0] + widths[1]) / 2 > MOST_FETCHED * self.threads)
        self.step /= 2;
    self.chunk = (int)wf_min(self.chunk, self.step);
    for (int i = 0; i < 2; i++) {
        self.others[i] = (wf_stage){i ? "b" : "a", self.step, widths[i], self.threads};
        self.size += wf_stage_size(&self.others[i]);
    }
    for (int i = 0; i < 2; i++) {
        wf_stage own = own_stage(&self, i);
        int strips = self.subgroups * wf_strip_size(&self.matrix, columns_of(&self, i));
        self.size = (int)wf_max(self.size, wf_max(wf_stage_size(&own), strips));
    }
    return self;
}

/* A subgroup's scratch holds one operand as f32 and then as halves. */
static int f32_pitch(const layout *self) {
    return self->matrix.k / WF_VECTOR + 1;
}

static int halves_pitch(const layout *self) {
    return self->matrix.k / WF_HALVES | 1;
}

static int scratch_size(const layout *self) {
    return self->has_math ? 0 : self->matrix.m * (f32_pitch(self) + halves_pitch(self));
}

static int term_count(const layout *self) {
    return 2 * (int)wf_max(self->step, (int64_t)self->subgroups * self->block);
}

bool wf_flash_fits_registers(const wf_target *target, const int widths[2], double scale) {
    if (!wf_uses_tensor_cores(target) || !(target->features & WEFT_FEATURE_MATRIX_ELEMENTS) ||
        !((float)scale > 0) || (widths[0] | widths[1]) % target->matrix.k != 0 ||
        wf_min(widths[0], widths[1]) == 0 || wf_max(widths[0], widths[1]) > WIDEST)
        return false;
    for (int kind = 0; kind < 3; kind++) {
        const wf_flash flash = {.backward = kind > 0,
                                .owns_keys = kind == 2,
                                .widths = {widths[0], widths[1]},
                                .sums = {kind > 0, kind != 1}};
        layout trial = lay_out(target, &flash);
        int words = term_count(&trial) + trial.matrix.m * trial.matrix.n;
        if ((trial.size + trial.subgroups * scratch_size(&trial)) * WF_SHARED_ITEM_BYTES +
                words * (int)sizeof(float) >
            target->max_workgroup_bytes)
            return false;
    }
    return true;
}

/* ---- Declarations ---- */

/* A place is the bits of a normal f32, since a matrix may hold nothing else. */
static const char places_source[] =
    "const LOG2_E = 1.442695041;\n"
    "var<workgroup> places: array<u32, $m * $n>;\n"
    "var<workgroup> terms: array<f32, 2 * $terms>; // log-sum-exps, and then means\n"
    "\n"
    "fn load_places() -> Sum { return subgroupMatrixLoad<Sum, row_major>(&places, 0u, $n); }\n"
    "fn row_at(place: f32) -> u32 { return (bitcast<u32>(place) >> 8) & 255; }\n"
    "fn column_at(place: f32) -> u32 { return bitcast<u32>(place) & 255; }\n"
    "\n";

static const char to_left_source[] =
    "var<workgroup> scratch: array<vec4u, $subgroups * $scratch>;\n"
    "\n"
    "fn to_left(subgroup: u32, lane: u32, $parameters) -> Left {\n"
    "    let floats = subgroup * $scratch;\n"
    "    let packed = floats + $m * $f32_pitch;\n"
    "    $stores\n"
    "    subgroupBarrier();\n"
    "    for (var v = lane; v < $m * $vectors; v += $lanes) {\n"
    "        let at = floats + v / $vectors * $f32_pitch + v % $vectors * 2;\n"
    "        scratch[packed + v / $vectors * $halves_pitch + v % $vectors] =\n"
    "        halves(bitcast<vec4f>(scratch[at]), bitcast<vec4f>(scratch[at + 1]));\n"
    "    }\n"
    "    subgroupBarrier();\n"
    "    return subgroupMatrixLoad<Left, row_major>(&scratch, packed, $halves_pitch);\n"
    "}\n"
    "\n";

/* Going forward `terms` has no other use. */
static const char along_rows_source[] =
    "fn row_$kind(subgroup: u32, lane: u32, x: Sum) -> Sum {\n"
    "    subgroupMatrixStore<row_major>(&scratch, subgroup * $scratch, x, $f32_pitch);\n"
    "    subgroupBarrier();\n"
    "    for (var row = lane; row < $m; row += $lanes) {\n"
    "        let at = subgroup * $scratch + row * $f32_pitch;\n"
    "        var all = bitcast<vec4f>(scratch[at]);\n"
    "        for (var v = 1u; v < $n / 4; v++) {\n"
    "            all = $combine(all, bitcast<vec4f>(scratch[at + v]));\n"
    "        }\n"
    "        let pairs = $combine(all, all.zwxy);\n"
    "        terms[subgroup * $m + row] = $combine(pairs, pairs.yxwz).x;\n"
    "    }\n"
    "    subgroupBarrier();\n"
    "    return subgroupMatrixLoad<Sum, col_major>(&terms, subgroup * $m, 0u);\n"
    "}\n"
    "\n";

static void emit_scratch_functions(const layout *self) {
    wf_kernel *kernel = self->kernel;
    const char *parameters = "x0: Sum", *stores = "";
    for (int column = 0; column < self->matrix.k; column += self->matrix.n) {
        if (column > 0)
            parameters = wf_string(kernel, "%s, x%d: Sum", parameters, column);
        stores =
            wf_string(kernel, "%ssubgroupMatrixStore<row_major>(&scratch, floats + %d, x%d, %d);",
                      stores, column / WF_VECTOR, column, f32_pitch(self));
    }
    wf_declare_halves(kernel);
    wf_define(kernel, "parameters", "%s", parameters);
    wf_define(kernel, "stores", "%s", stores);
    wf_define(kernel, "subgroups", "%d", self->subgroups);
    wf_define(kernel, "lanes", "%d", kernel->target->subgroup_size);
    wf_define(kernel, "scratch", "%d", scratch_size(self));
    wf_define(kernel, "f32_pitch", "%d", f32_pitch(self));
    wf_define(kernel, "halves_pitch", "%d", halves_pitch(self));
    wf_define(kernel, "vectors", "%d", self->matrix.k / WF_HALVES);
    wf_emit(kernel, to_left_source);
    if (self->flash->backward)
        return;
    wf_line(kernel, "fn add(a: vec4f, b: vec4f) -> vec4f { return a + b; }\n");
    for (int is_sum = 0; is_sum < 2; is_sum++) {
        wf_define(kernel, "kind", is_sum ? "sum" : "max");
        wf_define(kernel, "combine", is_sum ? "add" : "max");
        wf_emit(kernel, along_rows_source);
    }
}

static int64_t count_others(const wf_flash *flash) {
    return weft_dim(flash->node->inputs[flash->other_inputs[0]], 1);
}

/* Whether every step has all its rows. */
static bool has_whole_steps(const layout *self) {
    const wf_flash *flash = self->flash;
    bool starts_anywhere = flash->owns_keys && flash->node->attributes.mode;
    return count_others(flash) % self->step == 0 &&
           (!starts_anywhere || (count_others(flash) == flash->node->shape.dims[1] &&
                                 self->subgroups * self->block % self->step == 0));
}

static void emit_declarations(const layout *self) {
    wf_kernel *kernel = self->kernel;
    kernel->extensions |= WF_ENABLE_MATRIX_ELEMENTS | WF_ENABLE_LOOP_HINTS |
                          (self->has_math ? WF_ENABLE_MATRIX_MATH : 0);
    wf_emit_flash_halves(kernel, self->flash, !has_whole_steps(self));
    wf_declare_matrices(kernel, self->size);
    wf_define_flash_extremes(kernel);
    wf_define(kernel, "m", "%d", self->matrix.m);
    wf_define(kernel, "n", "%d", self->matrix.n);
    wf_define(kernel, "terms", "%d", term_count(self) / 2);
    wf_define(kernel, "step", "%d", self->step);
    wf_define(kernel, "chunk", "%d", self->chunk);
    wf_define(kernel, "block", "%d", self->block);
    wf_define(kernel, "threads", "%d", self->threads);
    wf_define(kernel, "each_element",
              "@unroll for (var i = 0u; i < subgroupMatrixLength<Sum>(); i++)");
    wf_emit(kernel, places_source);
    if (!self->has_math)
        emit_scratch_functions(self);
}

/* ---- Templates for each matrix ---- */

/* For each block of rows, which starts at $r. */
static void each_row(const layout *self, const char *template) {
    for (int row = 0; row < self->block; row += self->matrix.m) {
        wf_define(self->kernel, "r", "%d", row);
        wf_emit(self->kernel, template);
    }
}

/* And for each matrix in it of so many columns, which starts at $c. $x names it. */
static void each_matrix(const layout *self, int columns, const char *template) {
    for (int row = 0; row < self->block; row += self->matrix.m) {
        for (int column = 0; column < columns; column += self->matrix.n) {
            wf_define(self->kernel, "r", "%d", row);
            wf_define(self->kernel, "c", "%d", column);
            wf_define(self->kernel, "x", "%d_%d", row, column);
            wf_emit(self->kernel, template);
        }
    }
}

static void each_score(const layout *self, const char *template) {
    wf_emit(self->kernel, "$each_element {\n");
    each_matrix(self, self->chunk, template);
    wf_line(self->kernel, "}");
}

/* ---- Before the loop ---- */

static void emit_own_rows(const layout *self, int i) {
    wf_kernel *kernel = self->kernel;
    const wf_stage stage = own_stage(self, i);
    int pitch = wf_stage_pitch(&stage);
    wf_fill_stage(kernel, &stage, 0);
    wf_line(kernel, "workgroupBarrier();");
    for (int row = 0; row < self->block; row += self->matrix.m)
        for (int k = 0; k < stage.length; k += self->matrix.k)
            wf_line(kernel, "let own%d_%d_%d = %s;", i, row, k,
                    wf_load_matrix(kernel, "Left", true,
                                   wf_string(kernel, "subgroup * %d + %d", self->block * pitch,
                                             row * pitch + k / WF_HALVES),
                                   pitch));
    wf_line(kernel, "workgroupBarrier();");
}

static void emit_fetch(const layout *self, const char *from) {
    wf_kernel *kernel = self->kernel;
    for (int i = 0; i < 2; i++)
        wf_fetch_stage(kernel, &self->others[i],
                       wf_string(kernel, "other%d_halves(batch, %s + $row, $column)", i, from));
    for (int i = 0; self->flash->owns_keys && i < self->step; i += self->threads) {
        wf_line(kernel, "let query%d = min(%s + %d + thread %% %d, sizes.others - 1);", i, from, i,
                self->step);
        wf_line(kernel, "next_terms%d = vec2f(log_sum(batch, query%d), mean(batch, query%d));", i,
                i, i);
    }
}

static void emit_start(const layout *self) {
    wf_kernel *kernel = self->kernel;
    const wf_flash *flash = self->flash;
    wf_emit(kernel, "let scale = sizes.scale * LOG2_E;\n"
                    "let own_first = first + subgroup * $block;\n");
    wf_line(kernel, "let share = group %% %d;", self->shares);
    for (int i = 0; i <= flash->backward; i++) {
        const wf_stage stage = own_stage(self, i);
        wf_begin_stage(kernel, &stage);
        wf_fetch_stage(kernel, &stage,
                       wf_string(kernel, "own%d_halves(batch, first + $row, $column)", i));
    }
    for (int i = 0; i < 2; i++)
        wf_begin_stage(kernel, &self->others[i]);
    for (int i = 0; flash->owns_keys && i < self->step; i += self->threads)
        wf_line(kernel, "var next_terms%d: vec2f;", i);
    wf_line(kernel, "if begin < end {");
    emit_fetch(self, "begin");
    wf_line(kernel, "}");
    wf_emit(kernel, "for (var i = thread; i < $m * $n; i += $threads) {\n"
                    "    places[i] = 0x3f800000u | ((i / $n) << 8) | (i % $n);\n"
                    "}\n");
    if (flash->backward && !flash->owns_keys)
        wf_emit(kernel, "for (var i = thread; i < $rows; i += $threads) {\n"
                        "    let query = min(first + i, sizes.own - 1);\n"
                        "    terms[i] = log_sum(batch, query) * -LOG2_E;\n"
                        "    terms[$terms + i] = -mean(batch, query);\n"
                        "}\n");
    for (int i = 0; i <= flash->backward; i++)
        emit_own_rows(self, i);
    if (!flash->backward)
        each_row(self, "var peak$r = Sum($LOWEST);\n"
                       "var total$r = Sum();\n");
    for (int i = 0; i < 2; i++)
        if (flash->sums[i])
            each_matrix(self, columns_of(self, i),
                        i ? "var sum1_$x = Sum();\n" : "var sum0_$x = Sum();\n");
}

/* ---- A chunk ---- */

/* `column` is an expression in vec4u. */
static const char *other_matrix(const layout *self, int i, bool row_major, int row,
                                const char *column) {
    int pitch = wf_stage_pitch(&self->others[i]);
    int start = i * wf_stage_size(&self->others[0]) + row * pitch;
    return wf_load_matrix(self->kernel, "Right", row_major,
                          wf_string(self->kernel, "part * %d + %d + %s", pitch, start, column),
                          pitch);
}

/* The queries' terms, from `offset` on, as a matrix for the scores at $r and $c. */
static const char *terms_of(const layout *self, const char *offset) {
    return wf_string(self->kernel, "subgroupMatrixLoad<Sum, %s + %s, 0u)",
                     self->flash->owns_keys ? "row_major>(&terms, part + $c"
                                            : "col_major>(&terms, subgroup * $block + $r",
                     offset);
}

/* The first are the scores. The second start from minus the mean, unless dropout comes between. */
static void emit_dots(const layout *self, int i) {
    wf_kernel *kernel = self->kernel;
    const char *start = i > 0 && !self->flash->has_dropout ? terms_of(self, "$terms") : "Sum()";
    each_matrix(self, self->chunk, wf_string(kernel, "var dot%d_$x = %s;\n", i, start));
    for (int k = 0; k < self->flash->widths[i]; k += self->matrix.k) {
        for (int other = 0; other < self->chunk; other += self->matrix.n) {
            wf_line(kernel, "let other%d_%d_%d = %s;", i, other, k,
                    other_matrix(self, i, false, other, wf_string(kernel, "%d", k / WF_HALVES)));
            for (int row = 0; row < self->block; row += self->matrix.m)
                wf_line(
                    kernel,
                    "dot%d_%d_%d = subgroupMatrixMultiplyAccumulate(own%d_%d_%d, other%d_%d_%d, "
                    "dot%d_%d_%d);",
                    i, row, other, i, row, k, i, other, k, i, row, other);
        }
    }
}

#define PAIR "batch, own_first + $r + row_at(place[i]), at + $c + column_at(place[i])"

/* Puts `hidden` in place of each first dot product that is masked. Most chunks have none. */
static void emit_mask(const layout *self, const char *hidden) {
    wf_kernel *kernel = self->kernel;
    const wf_flash *flash = self->flash;
    bool is_whole = has_whole_steps(self);
    if (is_whole && !flash->has_mask && !flash->node->attributes.mode)
        return;
    if (flash->has_mask)
        wf_line(kernel, "{");
    else
        wf_emit(kernel, wf_string(kernel, "if !precedes(%s)%s {\n",
                                  flash->owns_keys ? "own_first + $block - 1, at"
                                                   : "own_first, at + $chunk - 1",
                                  is_whole ? "" : " || at + $chunk > sizes.others"));
    wf_line(kernel, "let place = load_places();");
    each_score(self,
               wf_string(kernel, "dot0_$x[i] = select(%s, dot0_$x[i], visible(" PAIR ")%s);\n",
                         hidden,
                         is_whole ? "" : " & (at + $c + column_at(place[i]) < sizes.others)"));
    wf_line(kernel, "}");
}

static const char *along_rows(const layout *self, bool is_sum, const char *matrix) {
    if (self->has_math)
        return wf_string(self->kernel, "subgroupMatrixRow%s<Sum>(%s)", is_sum ? "Sum" : "Max",
                         matrix);
    return wf_string(self->kernel, "row_%s(subgroup, subgroup_lane, %s)", is_sum ? "sum" : "max",
                     matrix);
}

static void emit_rising_peaks(const layout *self) {
    wf_kernel *kernel = self->kernel;
    wf_line(kernel, "var excess = 0f;");
    each_matrix(self, self->matrix.n, "var top$r = dot0_$x;\n");
    wf_emit(kernel, "$each_element {\n");
    each_matrix(self, self->chunk, "top$r[i] = max(top$r[i], dot0_$x[i]);\n");
    each_row(self, "excess = max(excess, top$r[i] - peak$r[i]);\n");
    wf_line(kernel, "}");
    wf_line(kernel, "if subgroupAny(excess * scale > %d) {", SLACK);
    each_row(self, wf_string(kernel, "let highest$r = %s;\n", along_rows(self, false, "top$r")));
    wf_emit(kernel, "$each_element {\n");
    each_row(self, "let higher$r = max(peak$r[i], highest$r[i]);\n"
                   "let shrink$r = exp2((peak$r[i] - higher$r) * scale);\n"
                   "peak$r[i] = higher$r;\n"
                   "total$r[i] *= shrink$r;\n");
    each_matrix(self, columns_of(self, 1), "sum1_$x[i] *= shrink$r;\n");
    wf_emit(kernel, "}\n}\n");
}

/* Leaves the weights, after dropout, in the first dot products, and their slopes in the second. */
static void emit_weights(const layout *self) {
    wf_kernel *kernel = self->kernel;
    const wf_flash *flash = self->flash;
    if (flash->backward) {
        each_matrix(self, self->chunk,
                    wf_string(kernel, "let shift$x = %s;\n", terms_of(self, "0")));
        each_score(self, "dot0_$x[i] = exp2(min(fma(dot0_$x[i], scale, shift$x[i]), 0));\n");
        emit_mask(self, "0");
    } else {
        emit_mask(self, "$HIDDEN");
        emit_rising_peaks(self);
        each_score(self, "dot0_$x[i] = exp2((dot0_$x[i] - peak$r[i]) * scale);\n"
                         "total$r[i] += dot0_$x[i];\n");
    }
    if (!flash->has_dropout) {
        if (flash->backward)
            each_score(self, "dot1_$x[i] *= dot0_$x[i];\n");
        return;
    }
    wf_line(kernel, "let place = load_places();");
    if (flash->backward)
        each_matrix(self, self->chunk,
                    wf_string(kernel, "let less$x = %s;\n", terms_of(self, "$terms")));
    each_score(self,
               wf_string(kernel, "let factor$x = factor(%s);\n%sdot0_$x[i] *= factor$x;\n", PAIR,
                         flash->backward
                             ? "dot1_$x[i] = dot0_$x[i] * fma(dot1_$x[i], factor$x, less$x[i]);\n"
                             : ""));
}

static const char *as_left(const layout *self, int dots, int row, int other) {
    wf_kernel *kernel = self->kernel;
    if (self->has_math)
        return wf_string(kernel, "Left(dot%d_%d_%d)", dots, row, other);
    const char *arguments = "subgroup, subgroup_lane";
    for (int column = other; column < other + self->matrix.k; column += self->matrix.n)
        arguments = wf_string(kernel, "%s, dot%d_%d_%d", arguments, dots, row, column);
    return wf_string(kernel, "to_left(%s)", arguments);
}

static void emit_sums(const layout *self, int i) {
    wf_kernel *kernel = self->kernel;
    int columns = columns_of(self, i);
    /* The driver's conversion may truncate, so Veltkamp's split rounds to bf16 before it. */
    if (self->has_math && wf_uses_bf16(kernel->target))
        each_score(self, i == 1 ? "dot0_$x[i] = fma(dot0_$x[i], -65536, dot0_$x[i] * 65537);\n"
                                : "dot1_$x[i] = fma(dot1_$x[i], -65536, dot1_$x[i] * 65537);\n");
    for (int other = 0; other < self->chunk; other += self->matrix.k) {
        wf_line(kernel, "{");
        for (int row = 0; row < self->block; row += self->matrix.m)
            wf_line(kernel, "let left%d = %s;", row, as_left(self, 1 - i, row, other));
        for (int column = 0; column < columns; column += self->matrix.n) {
            const char *start =
                wf_string(kernel, "share * %d + %d", columns / WF_HALVES, column / WF_HALVES);
            wf_line(kernel, "let right%d = %s;", column, other_matrix(self, i, true, other, start));
            for (int row = 0; row < self->block; row += self->matrix.m)
                wf_line(kernel,
                        "sum%d_%d_%d = subgroupMatrixMultiplyAccumulate(left%d, right%d, "
                        "sum%d_%d_%d);",
                        i, row, column, row, column, i, row, column);
        }
        wf_line(kernel, "}");
    }
}

static void emit_loop(const layout *self) {
    wf_kernel *kernel = self->kernel;
    const wf_flash *flash = self->flash;
    wf_begin_rolled_loop(kernel, "var start = begin; start < end; start += $step");
    for (int i = 0; i < 2; i++)
        wf_fill_stage(kernel, &self->others[i], i * wf_stage_size(&self->others[0]));
    for (int i = 0; flash->owns_keys && i < self->step; i += self->threads)
        wf_emit(kernel, wf_string(kernel,
                                  "if thread < $step {\n"
                                  "    terms[%d + thread] = next_terms%d.x * -LOG2_E;\n"
                                  "    terms[$terms + %d + thread] = -next_terms%d.y;\n"
                                  "}\n",
                                  i, i, i, i));
    wf_emit(kernel, "let next = select(start, start + $step, start + $step < end);\n");
    emit_fetch(self, "next");
    wf_line(kernel, "workgroupBarrier();");
    wf_begin_rolled_loop(kernel, "var part = 0u; part < $step; part += $chunk");
    wf_emit(kernel, "let at = start + part;\n");
    wf_emit(kernel, flash->owns_keys ? "if at < end && precedes(own_first, at + $chunk - 1) {\n"
                                     : "if at < end && precedes(own_first + $block - 1, at) {\n");
    for (int i = 0; i <= flash->backward; i++)
        emit_dots(self, i);
    emit_weights(self);
    for (int i = 1; i >= 0; i--)
        if (flash->sums[i])
            emit_sums(self, i);
    wf_emit(kernel, "}\n"
                    "}\n"
                    "workgroupBarrier();\n"
                    "}\n");
}

/* ---- After the loop ---- */

static void emit_normalization(const layout *self) {
    wf_kernel *kernel = self->kernel;
    wf_line(kernel, "let place = load_places();");
    each_row(self, wf_string(kernel, "let whole$r = %s;\n", along_rows(self, true, "total$r")));
    wf_emit(kernel, "$each_element {\n");
    each_row(self, "let row$r = own_first + $r + row_at(place[i]);\n"
                   "let is_empty$r = whole$r[i] == 0;\n"
                   "let inverse$r = select(1 / whole$r[i], 0, is_empty$r);\n"
                   "if column_at(place[i]) == 0 && share == 0 && row$r < sizes.own {\n"
                   "    store_log_sum(batch, row$r, select(peak$r[i] * sizes.scale + "
                   "log(whole$r[i]), 0, is_empty$r));\n"
                   "}\n");
    each_matrix(self, columns_of(self, 1), "sum1_$x[i] *= inverse$r;\n");
    wf_line(kernel, "}");
}

static void emit_results(const layout *self, int i) {
    wf_kernel *kernel = self->kernel;
    int columns = columns_of(self, i);
    for (int row = 0; row < self->block; row += self->matrix.m)
        wf_emit_strip(
            kernel, wf_string(kernel, "sum%d_%d", i, row), columns,
            wf_string(kernel,
                      "if own_first + %d + $row < sizes.own {\n"
                      "    store%d(batch, own_first + %d + $row, share * %d + $column, $value%s);\n"
                      "}\n",
                      row, i, row, columns, i == 0 ? " * sizes.scale" : ""));
}

void wf_emit_flash_registers(wf_kernel *kernel, const wf_flash *flash) {
    layout self = lay_out(kernel->target, flash);
    self.kernel = kernel;
    emit_declarations(&self);
    wf_begin_flash(kernel, flash, self.subgroups * self.block, self.shares, self.threads);
    emit_start(&self);
    emit_loop(&self);
    if (!flash->backward)
        emit_normalization(&self);
    for (int i = 0; i < 2; i++) {
        /* The two kinds of strip may differ in size. */
        if (i > 0 && flash->sums[0] && flash->sums[1])
            wf_line(kernel, "workgroupBarrier();");
        if (flash->sums[i])
            emit_results(&self, i);
    }
    wf_line(kernel, "}");
}
