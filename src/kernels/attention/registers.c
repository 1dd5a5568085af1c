/* The layout of the kernel that registers.h describes, and all of it but the work on a chunk. */
#include "kernels/attention/registers.h"

#include "kernels/attention/registers.wgsl.h"

enum {
    WIDEST = 256,
    SUBGROUPS = 4,
    LONGEST_STEP = 64,
    TERMS = 3, /* of a query */
    /* In words of a thread: of own rows and sums, and of the next step. */
    MOST_HELD = 192,
    MOST_HELD_IN_TWO_BLOCKS = 128,
    MOST_FETCHED = 32
};

static int held_words(const wf_target *target, const wf_flash *flash, int shares) {
    int own = flash->widths[0] + flash->backward * flash->widths[1];
    int sums = flash->sums[0] * flash->widths[0] + flash->sums[1] * flash->widths[1];
    return target->matrix.m * (own / 2 + sums / shares) / target->subgroup_size;
}

static wf_stage own_stage(const wf_flash_layout *self, int i) {
    return (wf_stage){i ? "own1" : "own0", self->subgroups * self->block, self->flash->widths[i],
                      self->threads};
}

static wf_flash_layout lay_out(const wf_target *target, const wf_flash *flash) {
    const int *widths = flash->widths;
    wf_flash_layout self = {.flash = flash,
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
        int strips = self.subgroups * wf_strip_size(&self.matrix, wf_sum_columns(&self, i));
        self.size = (int)wf_max(self.size, wf_max(wf_stage_size(&own), strips));
    }
    return self;
}

/* A subgroup's scratch holds one operand as f32 and then as halves. */
static int f32_pitch(const wf_flash_layout *self) {
    return self->matrix.k / WF_VECTOR + 1;
}

static int halves_pitch(const wf_flash_layout *self) {
    return self->matrix.k / WF_HALVES | 1;
}

static int scratch_size(const wf_flash_layout *self) {
    return self->has_math ? 0 : self->matrix.m * (f32_pitch(self) + halves_pitch(self));
}

static int term_count(const wf_flash_layout *self) {
    return TERMS * (int)wf_max(self->step, (int64_t)self->subgroups * self->block);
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
        wf_flash_layout trial = lay_out(target, &flash);
        int words = term_count(&trial) + trial.matrix.m * trial.matrix.n;
        if ((trial.size + trial.subgroups * scratch_size(&trial)) * WF_SHARED_ITEM_BYTES +
                words * (int)sizeof(float) >
            target->max_workgroup_bytes)
            return false;
    }
    return true;
}

/* ---- Declarations ---- */

static void emit_scratch_functions(const wf_flash_layout *self) {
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
    wf_emit(kernel, to_left_wgsl);
    if (self->flash->backward)
        return;
    wf_line(kernel, "fn add(a: vec4f, b: vec4f) -> vec4f { return a + b; }\n");
    for (int is_sum = 0; is_sum < 2; is_sum++) {
        wf_define(kernel, "kind", is_sum ? "sum" : "max");
        wf_define(kernel, "combine", is_sum ? "add" : "max");
        wf_emit(kernel, along_rows_wgsl);
    }
}

/* Whether no step has rows past the end. On a paged cache the causal mask hides those. */
static bool has_whole_steps(const wf_flash_layout *self) {
    const wf_flash *flash = self->flash;
    bool starts_anywhere = flash->owns_keys && flash->is_causal;
    return flash->is_paged ||
           (flash->others % self->step == 0 &&
            (!starts_anywhere ||
             (flash->others == flash->own && self->subgroups * self->block % self->step == 0)));
}

static void emit_declarations(const wf_flash_layout *self) {
    wf_kernel *kernel = self->kernel;
    kernel->extensions |= WF_ENABLE_MATRIX_ELEMENTS | WF_ENABLE_LOOP_HINTS |
                          (self->has_math ? WF_ENABLE_MATRIX_MATH : 0);
    wf_declare_matrices(kernel, self->size);
    wf_define_flash_extremes(kernel);
    wf_define(kernel, "m", "%d", self->matrix.m);
    wf_define(kernel, "n", "%d", self->matrix.n);
    wf_define(kernel, "terms", "%d", term_count(self) / TERMS);
    wf_define(kernel, "step", "%d", self->step);
    wf_define(kernel, "chunk", "%d", self->chunk);
    wf_define(kernel, "block", "%d", self->block);
    wf_define(kernel, "threads", "%d", self->threads);
    wf_define(kernel, "each_element",
              "@unroll for (var i = 0u; i < subgroupMatrixLength<Sum>(); i++)");
    wf_emit(kernel, places_wgsl);
    if (!self->has_math)
        emit_scratch_functions(self);
}

/* ---- Before the loop ---- */

static void emit_own_rows(const wf_flash_layout *self, int i) {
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

static void emit_fetch(const wf_flash_layout *self, const char *from) {
    wf_kernel *kernel = self->kernel;
    const char *row = wf_string(kernel, "%s + $row", from);
    if (!self->has_whole_steps)
        row = wf_string(kernel, "min(%s, sizes.others - 1)", row);
    for (int i = 0; i < 2; i++)
        wf_fetch_stage(kernel, &self->others[i],
                       wf_string(kernel, "other%d_halves(batch, %s, $column)", i, row));
    for (int i = 0; self->flash->owns_keys && i < self->step; i += self->threads) {
        wf_line(kernel, "let query%d = min(%s + %d + thread %% %d, sizes.others - 1);", i, from, i,
                self->step);
        wf_line(kernel, "next_terms%d = query_terms(batch, query%d);", i, i);
    }
}

static void emit_start(const wf_flash_layout *self) {
    wf_kernel *kernel = self->kernel;
    const wf_flash *flash = self->flash;
    wf_line(kernel, "let scale = %s;", flash->has_bias ? "f32(LOG2_E)" : "sizes.scale * LOG2_E");
    wf_emit(kernel, "let own_first = first + subgroup * $block;\n");
    wf_line(kernel, "let share = group %% %d;", self->shares);
    for (int i = 0; i <= flash->backward; i++) {
        const wf_stage stage = own_stage(self, i);
        wf_begin_stage(kernel, &stage);
        wf_fetch_stage(
            kernel, &stage,
            wf_string(kernel, "own%d_halves(batch, min(first + $row, sizes.own - 1), $column)", i));
    }
    for (int i = 0; i < 2; i++)
        wf_begin_stage(kernel, &self->others[i]);
    for (int i = 0; flash->owns_keys && i < self->step; i += self->threads)
        wf_line(kernel, "var next_terms%d: vec3f;", i);
    wf_line(kernel, "if begin < end {");
    emit_fetch(self, "begin");
    wf_line(kernel, "}");
    wf_emit(kernel, "for (var i = thread; i < $m * $n; i += $threads) {\n"
                    "    places[i] = 0x3f800000u | ((i / $n) << 8) | (i % $n);\n"
                    "}\n");
    if (flash->backward && !flash->owns_keys)
        wf_emit(kernel, "for (var i = thread; i < $rows; i += $threads) {\n"
                        "    keep_terms(i, query_terms(batch, min(first + i, sizes.own - 1)));\n"
                        "}\n");
    for (int i = 0; i <= flash->backward; i++)
        emit_own_rows(self, i);
    if (!flash->backward)
        wf_each_block(self, "var peak$r = Sum($LOWEST);\n"
                            "var total$r = Sum();\n");
    for (int i = 0; i < 2; i++)
        if (flash->sums[i])
            wf_each_matrix(self, wf_sum_columns(self, i),
                           i ? "var sum1_$x = Sum();\n" : "var sum0_$x = Sum();\n");
}

/* ---- The loop ---- */

static void emit_loop(const wf_flash_layout *self) {
    wf_kernel *kernel = self->kernel;
    const wf_flash *flash = self->flash;
    wf_begin_rolled_loop(kernel, "var start = begin; start < end; start += $step");
    for (int i = 0; i < 2; i++)
        wf_fill_stage(kernel, &self->others[i], i * wf_stage_size(&self->others[0]));
    for (int i = 0; flash->owns_keys && i < self->step; i += self->threads)
        wf_line(kernel, "if thread < %d { keep_terms(%d + thread, next_terms%d); }", self->step, i,
                i);
    wf_emit(kernel, "let next = select(start, start + $step, start + $step < end);\n");
    emit_fetch(self, "next");
    wf_line(kernel, "workgroupBarrier();");
    wf_begin_rolled_loop(kernel, "var part = 0u; part < $step; part += $chunk");
    wf_emit(kernel, "let at = start + part;\n");
    wf_emit(kernel, flash->owns_keys ? "if at < end && precedes(own_first, at + $chunk - 1) {\n"
                                     : "if at < end && precedes(own_first + $block - 1, at) {\n");
    wf_emit_chunk(self);
    wf_emit(kernel, "}\n"
                    "}\n"
                    "workgroupBarrier();\n"
                    "}\n");
}

/* ---- After the loop ---- */

static void emit_normalization(const wf_flash_layout *self) {
    wf_kernel *kernel = self->kernel;
    wf_line(kernel, "let place = load_places();");
    wf_each_block(self,
                  wf_string(kernel, "let whole$r = %s;\n", wf_along_rows(self, true, "total$r")));
    wf_emit(kernel, "$each_element {\n");
    wf_each_block(self, "let row$r = own_first + $r + row_at(place[i]);\n"
                        "let is_empty$r = whole$r[i] == 0;\n"
                        "let inverse$r = select(1 / whole$r[i], 0, is_empty$r);\n"
                        "if column_at(place[i]) == 0 && share == 0 && row$r < sizes.own {\n"
                        "    store_normalizer(batch, row$r, peak$r[i], "
                        "select(log(whole$r[i]), 0, is_empty$r));\n"
                        "}\n");
    wf_each_matrix(self, wf_sum_columns(self, 1), "sum1_$x[i] *= inverse$r;\n");
    wf_line(kernel, "}");
}

static void emit_results(const wf_flash_layout *self, int i) {
    wf_kernel *kernel = self->kernel;
    int columns = wf_sum_columns(self, i);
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
    wf_flash_layout self = lay_out(kernel->target, flash);
    self.kernel = kernel;
    self.has_whole_steps = has_whole_steps(&self);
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
