/* Flash attention on tensor cores whose matrices are opaque, as WebGPU's are. Each subgroup holds
 * some own rows, and their sums, as subgroup matrices. The dot products of a step go to workgroup
 * memory, where threads turn them in place into f16 weights and slopes.
 *
 * A subgroup matrix cannot be rescaled row by row. So going forward a first loop finds each row's
 * normalizer, and a second is then like those of the backward kernels.
 *
 * Scores and their peaks are in units of ln 2 here, which saves a product for each. Those of f16
 * operands stay far from the ends of f32. An additive mask may not, so with one the product comes
 * after the peak is taken off, as $to_powers. */
#include "kernels/attention/flash.h"
#include "kernels/cooperative.h"

enum {
    FEW_SUBGROUPS = 4,
    MANY_SUBGROUPS = 8,
    TERMS = 3,        /* of a query */
    STEP_MATRICES = 2 /* of other rows in a step */
};

typedef struct layout {
    wf_kernel *kernel;
    const wf_flash *flash;
    int unit, threads;
    int block; /* the own rows of a subgroup */
    int rows;  /* of the workgroup */
    int step;  /* other rows */
    wf_stage others[2];
    /* In workgroup memory: the pitch of a row of dot products, and where things start. */
    int pitch, staged[2], dots[2], terms, size;
} layout;

static layout lay_out(const wf_target *target, const wf_flash *flash, int subgroups) {
    /* A thread takes at least one matrix's width of a row. */
    int block = (int)wf_max(target->matrix.k, target->subgroup_size / STEP_MATRICES);
    layout self = {.flash = flash,
                   .unit = target->matrix.k,
                   .threads = subgroups * target->subgroup_size,
                   .block = block,
                   .rows = subgroups * block,
                   .step = STEP_MATRICES * target->matrix.k};
    self.pitch = self.step / WF_VECTOR + 1;
    for (int i = 0; i < 2; i++) {
        self.others[i] = (wf_stage){i ? "b" : "a", self.step, flash->widths[i], self.threads};
        self.staged[i] = self.size;
        self.size += wf_stage_size(&self.others[i]);
    }
    for (int i = 0; i <= flash->backward; i++) {
        self.dots[i] = self.size;
        self.size += self.rows * self.pitch;
    }
    self.terms = self.size;
    self.size += TERMS * self.step / WF_VECTOR;
    for (int i = 0; i <= flash->backward; i++)
        self.size =
            (int)wf_max(self.size, wf_stage_size(&(wf_stage){"", self.rows, flash->widths[i]}));
    return self;
}

static bool fits(const wf_target *target, const wf_flash *flash, int subgroups) {
    layout trial = lay_out(target, flash, subgroups);
    return trial.size * WF_SHARED_ITEM_BYTES <= target->max_workgroup_bytes &&
           trial.threads <= WF_THREADS;
}

bool wf_flash_fits_opaque(const wf_target *target, const int widths[2]) {
    const wf_matrix_shape *matrix = &target->matrix;
    if (!wf_uses_tensor_cores(target) || matrix->m != matrix->k || matrix->n != matrix->k)
        return false;
    for (int i = 0; i < 2; i++)
        if (widths[i] < target->matrix.k || widths[i] > WF_WIDEST_HEAD ||
            widths[i] != wf_next_power_of_two(widths[i]))
            return false;
    const wf_flash largest = {.backward = true, .widths = {widths[0], widths[1]}};
    return fits(target, &largest, FEW_SUBGROUPS);
}

/* A core has room for two small workgroups going forward, but for only one going backward. */
static layout choose_layout(wf_kernel *kernel, const wf_flash *flash) {
    const wf_target *target = kernel->target;
    bool many = flash->backward && fits(target, flash, MANY_SUBGROUPS);
    layout self = lay_out(target, flash, many ? MANY_SUBGROUPS : FEW_SUBGROUPS);
    self.kernel = kernel;
    return self;
}

static void emit_own_rows(const layout *self, int i) {
    wf_kernel *kernel = self->kernel;
    const wf_stage stage = {i ? "own1" : "own0", self->rows, self->flash->widths[i], self->threads};
    int pitch = wf_stage_pitch(&stage);
    wf_begin_stage(kernel, &stage);
    wf_fetch_stage(
        kernel, &stage,
        wf_string(kernel, "own%d_halves(batch, min(first + $row, sizes.own - 1), $column)", i));
    wf_fill_stage(kernel, &stage, 0);
    wf_line(kernel, "workgroupBarrier();");
    for (int row = 0; row < self->block; row += self->unit)
        for (int k = 0; k < stage.length; k += self->unit)
            wf_line(kernel, "let own%d_%d_%d = %s;", i, row, k,
                    wf_load_matrix(kernel, "Left", true,
                                   wf_string(kernel, "subgroup * %d + %d", self->block * pitch,
                                             row * pitch + k / WF_HALVES),
                                   pitch));
    wf_line(kernel, "workgroupBarrier();");
}

static void emit_fetch(const layout *self, int operands, const char *from) {
    wf_kernel *kernel = self->kernel;
    for (int i = 0; i < operands; i++)
        wf_fetch_stage(kernel, &self->others[i],
                       wf_string(kernel,
                                 "other%d_halves(batch, min(%s + $row, sizes.others - 1), $column)",
                                 i, from));
    if (!self->flash->owns_keys)
        return;
    wf_define(kernel, "from", "%s", from);
    wf_emit(kernel, "if thread < $step / 4 {\n"
                    "    let q = min($from + thread * 4 + vec4u(0, 1, 2, 3), vec4u(end - 1));\n"
                    "    let a = query_terms(batch, q.x);\n"
                    "    let b = query_terms(batch, q.y);\n"
                    "    let c = query_terms(batch, q.z);\n"
                    "    let d = query_terms(batch, q.w);\n"
                    "    peaks = vec4f(a.x, b.x, c.x, d.x);\n"
                    "    log_sums = vec4f(a.y, b.y, c.y, d.y) * LOG2_E;\n"
                    "    means = vec4f(a.z, b.z, c.z, d.z);\n"
                    "}\n");
}

static const char *other_matrix(const layout *self, int i, bool row_major, int other, int k) {
    int pitch = wf_stage_pitch(&self->others[i]);
    return wf_load_matrix(
        self->kernel, "Right", row_major,
        wf_string(self->kernel, "%du", self->staged[i] + other * pitch + k / WF_HALVES), pitch);
}

/* Where a matrix of the subgroup's dot products starts, as f32 and later as f16. */
static const char *place_of_dots(const layout *self, int i, int row, int column) {
    return wf_string(self->kernel, "subgroup * %d + %d", self->block * self->pitch,
                     self->dots[i] + row * self->pitch + column / WF_VECTOR);
}

static void emit_dots(const layout *self, int i) {
    wf_kernel *kernel = self->kernel;
    for (int other = 0; other < self->step; other += self->unit) {
        wf_line(kernel, "{");
        for (int row = 0; row < self->block; row += self->unit)
            wf_line(kernel, "var dot%d = Sum();", row);
        for (int k = 0; k < self->flash->widths[i]; k += self->unit) {
            wf_line(kernel, "let other_%d = %s;", k, other_matrix(self, i, false, other, k));
            for (int row = 0; row < self->block; row += self->unit)
                wf_line(kernel,
                        "dot%d = subgroupMatrixMultiplyAccumulate(own%d_%d_%d, other_%d, dot%d);",
                        row, i, row, k, k, row);
        }
        for (int row = 0; row < self->block; row += self->unit)
            wf_line(kernel, "subgroupMatrixStore<row_major>(&shared_memory, %s, dot%d, %d);",
                    place_of_dots(self, i, row, other), row, self->pitch);
        wf_line(kernel, "}");
    }
}

/* Opens a loop over the other rows, up to where a step's dot products are in workgroup memory. */
static void begin_loop(const layout *self, int operands) {
    wf_kernel *kernel = self->kernel;
    emit_fetch(self, operands, "begin");
    wf_emit(kernel, "for (var start = begin; start < end; start += $step) {\n");
    for (int i = 0; i < operands; i++)
        wf_fill_stage(kernel, &self->others[i], self->staged[i]);
    if (self->flash->owns_keys)
        wf_emit(kernel, "if thread < $step / 4 {\n"
                        "    shared_memory[$terms + thread * 3] = bitcast<vec4u>(peaks);\n"
                        "    shared_memory[$terms + thread * 3 + 1] = bitcast<vec4u>(log_sums);\n"
                        "    shared_memory[$terms + thread * 3 + 2] = bitcast<vec4u>(means);\n"
                        "}\n");
    wf_line(kernel, "workgroupBarrier();");
    emit_fetch(self, operands, wf_string(kernel, "start + %d", self->step));
    for (int i = 0; i <= self->flash->backward; i++)
        emit_dots(self, i);
    wf_line(kernel, "workgroupBarrier();");
}

static int vectors_of_a_thread(const layout *self) {
    return self->step / WF_VECTOR * self->rows / self->threads;
}

/* Emits a template for each vector $v of the thread's dot products. */
static void each_vector(const layout *self, const char *template) {
    for (int vector = 0; vector < vectors_of_a_thread(self); vector++) {
        wf_define(self->kernel, "v", "%d", vector);
        wf_emit(self->kernel, template);
    }
}

static const char scores_source[] =
    "let others$v = start + (part + $v) * 4 + vec4u(0, 1, 2, 3);\n"
    "let dots$v = bitcast<vec4f>(shared_memory[$dots0 + place + $v]);\n"
    "let score$v = select(vec4f($HIDDEN), score_of(batch, row, others$v, dots$v),\n"
    "    seen(batch, row, others$v));\n";

static void emit_normalizer(const layout *self) {
    wf_kernel *kernel = self->kernel;
    wf_emit(kernel, "var peak = $LOWEST;\n"
                    "var total = 0f;\n");
    begin_loop(self, 1);
    each_vector(self, scores_source);
    wf_line(kernel, "var peaks = vec4f(peak);");
    each_vector(self, "peaks = max(peaks, score$v);\n");
    wf_emit(kernel, "let highest = max(max(peaks.x, peaks.y), max(peaks.z, peaks.w));\n"
                    "var totals = vec4f();\n");
    each_vector(self, "totals += exp2((score$v - highest)$to_powers);\n");
    wf_emit(kernel, "total = total * exp2((peak - highest)$to_powers) + dot(totals, vec4f(1));\n"
                    "peak = highest;\n"
                    "}\n");
    if (self->threads > self->rows)
        wf_emit(kernel, "shared_memory[thread] = bitcast<vec4u>(vec4f(peak, total, 0, 0));\n"
                        "workgroupBarrier();\n"
                        "let rest = bitcast<vec4f>(shared_memory[thread ^ $rows]);\n"
                        "workgroupBarrier();\n"
                        "let highest = max(peak, rest.x);\n"
                        "total *= exp2((peak - highest)$to_powers);\n"
                        "total += rest.y * exp2((rest.x - highest)$to_powers);\n"
                        "peak = highest;\n");
    wf_emit(kernel, "let log_sum = log2(select(total, 1, total == 0));\n"
                    "if thread < $rows && row < sizes.own {\n"
                    "    store_normalizer(batch, row, peak, log_sum / LOG2_E);\n"
                    "}\n");
}

static void emit_weights(const layout *self) {
    const wf_flash *flash = self->flash;
    wf_kernel *kernel = self->kernel;
    each_vector(self, scores_source);
    each_vector(self, "let factor$v = factors(batch, row, others$v);\n");
    each_vector(self, flash->owns_keys
                          ? "let below$v = (score$v - staged_term(part + $v, 0))$to_powers;\n"
                            "let weight$v = exp2(below$v - staged_term(part + $v, 1));\n"
                          : "let weight$v = exp2((score$v - peak)$to_powers - log_sum);\n");
    if (flash->backward)
        each_vector(
            self,
            wf_string(
                kernel,
                "let slope$v = weight$v * (bitcast<vec4f>(shared_memory[$dots1 + place + $v]) "
                "* factor$v - %s);\n",
                flash->owns_keys ? "staged_term(part + $v, 2)" : "mean"));
    /* Each matrix's f16 take the first half of the room of its f32. */
    int in_a_matrix = self->unit / WF_VECTOR;
    for (int v = 0; v < vectors_of_a_thread(self); v += 2) {
        int at = v / in_a_matrix * in_a_matrix + v % in_a_matrix / 2;
        if (flash->sums[0])
            wf_line(kernel, "shared_memory[%d + place] = halves(slope%d, slope%d);",
                    self->dots[1] + at, v, v + 1);
        if (flash->sums[1])
            wf_line(kernel,
                    "shared_memory[%d + place] = halves(weight%d * factor%d, weight%d * factor%d);",
                    self->dots[0] + at, v, v, v + 1, v + 1);
    }
    wf_line(kernel, "workgroupBarrier();");
}

static void emit_sums(const layout *self, int i) {
    wf_kernel *kernel = self->kernel;
    for (int other = 0; other < self->step; other += self->unit) {
        wf_line(kernel, "{");
        for (int row = 0; row < self->block; row += self->unit)
            wf_line(kernel, "let left%d = %s;", row,
                    wf_load_matrix(kernel, "Left", true, place_of_dots(self, 1 - i, row, other),
                                   self->pitch));
        for (int k = 0; k < self->flash->widths[i]; k += self->unit) {
            wf_line(kernel, "let other_%d = %s;", k, other_matrix(self, i, true, other, k));
            for (int row = 0; row < self->block; row += self->unit)
                wf_line(kernel,
                        "sum%d_%d_%d = subgroupMatrixMultiplyAccumulate(left%d, other_%d, "
                        "sum%d_%d_%d);",
                        i, row, k, row, k, i, row, k);
        }
        wf_line(kernel, "}");
    }
}

/* Sums leave through the room of the dot products, as many columns at a time as that has. */
static void emit_results(const layout *self, int i) {
    wf_kernel *kernel = self->kernel;
    int columns = (int)wf_min(self->step, self->flash->widths[i]);
    int across = columns / WF_VECTOR;
    for (int first = 0; first < self->flash->widths[i]; first += columns) {
        for (int row = 0; row < self->block; row += self->unit)
            for (int k = 0; k < columns; k += self->unit)
                wf_line(kernel,
                        "subgroupMatrixStore<row_major>(&shared_memory, %s, sum%d_%d_%d, %d);",
                        place_of_dots(self, 0, row, k), i, row, first + k, self->pitch);
        wf_line(kernel, "workgroupBarrier();");
        wf_line(kernel, "for (var r = thread / %d; r < min(%d, sizes.own - first); r += %d) {",
                across, self->rows, self->threads / across);
        wf_line(kernel, "let sum = bitcast<vec4f>(shared_memory[%d + r * %d + thread %% %d]);",
                self->dots[0], self->pitch, across);
        wf_line(kernel, "store%d(batch, first + r, %d + thread %% %d * 4, sum%s);", i, first,
                across, i == 0 ? " * sizes.scale" : "");
        wf_line(kernel, "}");
        wf_line(kernel, "workgroupBarrier();");
    }
}

static const char helpers_source[] =
    "const LOG2_E = 1.442695041;\n"
    "\n"
    "fn score_of(batch: u32, own: u32, others: vec4u, dots: vec4f) -> vec4f { return $score; }\n"
    "\n"
    "fn seen(batch: u32, own: u32, others: vec4u) -> vec4<bool> {\n"
    "    return (others < vec4u(sizes.others)) & vec4(visible(batch, own, others.x),\n"
    "    visible(batch, own, others.y), visible(batch, own, others.z), "
    "visible(batch, own, others.w));\n"
    "}\n"
    "\n"
    "fn factors(batch: u32, own: u32, others: vec4u) -> vec4f {\n"
    "    return vec4f(factor(batch, own, others.x), factor(batch, own, others.y),\n"
    "    factor(batch, own, others.z), factor(batch, own, others.w));\n"
    "}\n"
    "\n"
    "fn staged_term(vector: u32, which: u32) -> vec4f {\n"
    "    return bitcast<vec4f>(shared_memory[$terms + vector * 3 + which]);\n"
    "}\n"
    "\n";

static const char *score_of(const layout *self) {
    const char *scaled = "dots * (sizes.scale * LOG2_E)";
    if (self->flash->has_bias)
        return "fma(dots, vec4f(sizes.scale), vec4f(bias(batch, own, others.x),\n"
               "bias(batch, own, others.y), bias(batch, own, others.z), bias(batch, own, others.w)))";
    return self->flash->has_cap ? wf_capped(self->kernel, WF_VECTOR, scaled, "(sizes.cap * LOG2_E)")
                                : scaled;
}

static void emit_declarations(const layout *self) {
    wf_kernel *kernel = self->kernel;
    wf_define(kernel, "step", "%d", self->step);
    wf_define(kernel, "terms", "%d", self->terms);
    for (int i = 0; i < 2; i++)
        wf_define(kernel, i ? "dots1" : "dots0", "%d", self->dots[i]);
    wf_define_flash_extremes(kernel);
    wf_define(kernel, "score", "%s", score_of(self));
    wf_define(kernel, "to_powers", self->flash->has_bias ? " * LOG2_E" : "");
    wf_declare_halves(kernel);
    wf_emit(kernel, helpers_source);
    wf_declare_matrices(kernel, self->size);
}

static void emit_places(const layout *self) {
    wf_kernel *kernel = self->kernel;
    wf_line(kernel, "let row = first + thread %% %d;", self->rows);
    wf_line(kernel, "let part = thread / %d * %d;", self->rows, vectors_of_a_thread(self));
    wf_line(kernel, "let place = thread %% %d * %d + part;", self->rows, self->pitch);
    for (int i = 0; i < 2; i++)
        wf_begin_stage(kernel, &self->others[i]);
    if (self->flash->owns_keys)
        wf_emit(kernel, "var peaks: vec4f;\n"
                        "var log_sums: vec4f;\n"
                        "var means: vec4f;\n");
    else if (self->flash->backward)
        wf_emit(kernel, "let terms = query_terms(batch, min(row, sizes.own - 1));\n"
                        "let peak = terms.x;\n"
                        "let log_sum = terms.y * LOG2_E;\n"
                        "let mean = terms.z;\n");
}

void wf_emit_flash_opaque(wf_kernel *kernel, const wf_flash *flash) {
    const layout self = choose_layout(kernel, flash);
    emit_declarations(&self);
    wf_begin_flash(kernel, flash, self.rows, 1, self.threads);
    emit_places(&self);
    for (int i = 0; i <= flash->backward; i++)
        emit_own_rows(&self, i);
    if (!flash->backward)
        emit_normalizer(&self);
    for (int i = 0; i < 2; i++)
        for (int row = 0; row < self.block && flash->sums[i]; row += self.unit)
            for (int k = 0; k < flash->widths[i]; k += self.unit)
                wf_line(kernel, "var sum%d_%d_%d = Sum();", i, row, k);
    begin_loop(&self, 2);
    emit_weights(&self);
    for (int i = 0; i < 2; i++)
        if (flash->sums[i])
            emit_sums(&self, i);
    wf_emit(kernel, "workgroupBarrier();\n"
                    "}\n");
    for (int i = 0; i < 2; i++)
        if (flash->sums[i])
            emit_results(&self, i);
    wf_line(kernel, "}");
}
