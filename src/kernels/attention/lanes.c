/* Flash attention in plain f32. A few lanes of a subgroup share some own rows, and each holds its
 * part of their columns, and of their sums, in registers. The other rows come one at a time from
 * workgroup memory, and shuffles complete each dot product. */
#include "kernels/attention/flash.h"

enum {
    THREADS = 128,
    MOST_LANES = 4,      /* the smallest subgroup */
    MOST_HELD = 32,      /* vectors in one thread */
    MOST_ROWS = 4,       /* of one thread */
    MOST_OTHERS = 32,    /* in workgroup memory at once */
    SHARED_BYTES = 9216, /* more would cost a GPU's core some of its workgroups */
    /* Sums are rescaled only when a score passes their peak by this, since f32 has room. */
    SLACK = 11
};

typedef struct layout {
    wf_kernel *kernel;
    const wf_flash *flash;
    int lanes;
    int spacing; /* between them */
    int vectors[2];
    int rows;
    int others;
} layout;

static int lanes_for(const int widths[2]) {
    int lanes = MOST_LANES;
    while (lanes > 1 && (widths[0] | widths[1]) % (lanes * WF_VECTOR) != 0)
        lanes /= 2;
    return lanes;
}

bool wf_flash_fits_lanes(const wf_target *target, const int widths[2]) {
    return target->features & WEFT_FEATURE_SUBGROUPS && target->device_class != WF_CLASS_CPU &&
           (widths[0] | widths[1]) % WF_VECTOR == 0 &&
           2 * (widths[0] + widths[1]) <= MOST_HELD * WF_VECTOR * lanes_for(widths);
}

static layout choose_layout(wf_kernel *kernel, const wf_flash *flash) {
    const wf_target *target = kernel->target;
    /* Workgroup memory is twice as fast when neighbours read the same vector. */
    layout self = {kernel, flash, lanes_for(flash->widths),
                   target->device_class == WF_CLASS_DISCRETE ? 2 : 1};
    int held = 0;
    for (int i = 0; i < 2; i++) {
        self.vectors[i] = flash->widths[i] / WF_VECTOR / self.lanes;
        held += self.vectors[i] * ((i == 0 || flash->backward) + flash->sums[i]);
    }
    self.rows = MOST_ROWS;
    while (self.rows * held > MOST_HELD)
        self.rows /= 2;
    int64_t row_bytes = (flash->widths[0] + flash->widths[1] + WF_VECTOR) * (int64_t)sizeof(float);
    self.others = MOST_OTHERS;
    while (self.others * row_bytes > wf_min(SHARED_BYTES, target->max_workgroup_bytes))
        self.others /= 2;
    return self;
}

/* Emits a template once for each row of a thread, which is $r. */
static void each_row(const layout *self, const char *template) {
    for (int row = 0; row < self->rows; row++) {
        wf_define(self->kernel, "r", "%d", row);
        wf_emit(self->kernel, template);
    }
}

/* The same for each vector $v of operand $i, which is vector $at of its row. */
static void each_vector(const layout *self, int operand, const char *once, const char *template) {
    wf_define(self->kernel, "i", "%d", operand);
    for (int vector = 0; vector < self->vectors[operand]; vector++) {
        wf_define(self->kernel, "v", "%d", vector);
        wf_define(self->kernel, "at", "lane + %d", vector * self->lanes);
        wf_emit(self->kernel, once);
        each_row(self, template);
    }
}

static void emit_own_rows(const layout *self) {
    wf_kernel *kernel = self->kernel;
    const wf_flash *flash = self->flash;
    wf_line(kernel, "let lane = thread / %d %% %d;", self->spacing, self->lanes);
    wf_line(kernel, "let reducers = thread / %d * %d + thread %% %d;", self->spacing * self->lanes,
            self->spacing, self->spacing);
    wf_define(kernel, "reduction_groups", "%d", THREADS / self->lanes);
    each_row(self, "let row$r = min(first + reducers + $r * $reduction_groups, sizes.own - 1);\n");
    each_vector(self, 0, "", "let own0$r$v = own0(batch, row$r, ($at) * 4)$own_scale;\n");
    if (flash->backward)
        each_vector(self, 1, "", "let own1$r$v = own1(batch, row$r, ($at) * 4);\n");
    for (int i = 0; i < 2; i++)
        if (flash->sums[i])
            each_vector(self, i, "", "var sum$i$r$v = vec4f();\n");
    if (!flash->backward)
        each_row(self, "var peak$r = $LOWEST;\n"
                       "var total$r = 0f;\n");
    else if (!flash->owns_keys)
        each_row(self, "let terms$r = query_terms(batch, row$r);\n");
}

static void emit_staging(const layout *self) {
    wf_kernel *kernel = self->kernel;
    wf_line(kernel, "workgroupBarrier();");
    for (int i = 0; i < 2; i++) {
        int across = self->vectors[i] * self->lanes;
        wf_define(kernel, "i", "%d", i);
        wf_define(kernel, "across", "%d", across);
        wf_define(kernel, "scaled", i == 0 && self->flash->owns_keys ? " * sizes.scale" : "");
        for (int done = 0; done < self->others * across; done += THREADS) {
            wf_define(kernel, "at", "(thread + %d) %% %d", done, self->others * across);
            wf_emit(kernel, "staged$i[$at / $across][$at % $across] = other$i(batch, "
                            "min(start + $at / $across, end - 1), $at % $across * 4)$scaled;\n");
        }
    }
    if (self->flash->owns_keys)
        wf_emit(kernel, "if thread < $others {\n"
                        "    let query = min(start + thread, end - 1);\n"
                        "    staged_terms[thread] = vec4f(query_terms(batch, query), 0);\n"
                        "}\n");
    wf_line(kernel, "workgroupBarrier();");
}

/* Defines dot<operand><row>. */
static void emit_dots(const layout *self, int operand) {
    wf_define(self->kernel, "i", "%d", operand);
    each_row(self, "var dot$i$r = 0f;\n");
    each_vector(self, operand, "let other$i$v = staged$i[j][$at];\n",
                "dot$i$r = add_dot(dot$i$r, own$i$r$v, other$i$v);\n");
    for (int gap = 1; gap < self->lanes; gap *= 2) {
        wf_define(self->kernel, "gap", "%du", gap * self->spacing);
        each_row(self, "dot$i$r += subgroupShuffleXor(dot$i$r, $gap);\n");
    }
}

static void emit_online_weights(const layout *self) {
    wf_kernel *kernel = self->kernel;
    if (self->flash->has_cap)
        each_row(self,
                 wf_string(kernel, "dot0$r = %s;\n", wf_capped(kernel, 1, "dot0$r", "sizes.cap")));
    each_row(self, "let score$r = select($HIDDEN, dot0$r, visible(batch, row$r, other));\n");
    const char *excess = "score0 - peak0";
    for (int row = 1; row < self->rows; row++)
        excess = wf_string(kernel, "max(%s, score%d - peak%d)", excess, row, row);
    wf_line(kernel, "if %s > %d {", excess, SLACK);
    each_row(self, "let shrink$r = exp(min(peak$r - score$r, 0));\n"
                   "peak$r = max(peak$r, score$r);\n"
                   "total$r *= shrink$r;\n");
    each_vector(self, 1, "", "sum1$r$v *= shrink$r;\n");
    wf_line(kernel, "}");
    each_row(self, "let weight$r = exp(score$r - peak$r);\n"
                   "total$r += weight$r;\n");
}

static void emit_other_row(const layout *self) {
    const wf_flash *flash = self->flash;
    wf_line(self->kernel, "let other = start + j;");
    emit_dots(self, 0);
    if (flash->has_bias)
        each_row(self, "dot0$r += bias(batch, row$r, other);\n");
    each_row(self, "let factor$r = factor(batch, row$r, other);\n");
    if (flash->backward) {
        emit_dots(self, 1);
        if (flash->owns_keys)
            each_row(self, "let terms$r = staged_terms[j];\n");
        each_row(self, "let power$r = fma(dot0$r - terms$r.x, LOG2_E, terms$r.y * -LOG2_E);\n"
                       "let weight$r = select(0, exp2(power$r), visible(batch, row$r, other));\n"
                       "let slope$r = vec4f(weight$r * (dot1$r * factor$r - terms$r.z));\n");
        each_vector(self, 0, "", "sum0$r$v = fma(slope$r, other0$v, sum0$r$v);\n");
    } else {
        emit_online_weights(self);
    }
    if (flash->sums[1])
        each_vector(self, 1, flash->backward ? "" : "let other1$v = staged1[j][$at];\n",
                    "sum1$r$v = fma(vec4f(weight$r * factor$r), other1$v, sum1$r$v);\n");
}

static void emit_results(const layout *self) {
    const wf_flash *flash = self->flash;
    each_row(self, "let inside$r = first + reducers + $r * $reduction_groups < sizes.own;\n");
    if (!flash->backward)
        each_row(self, "total$r = select(total$r, 1, total$r == 0);\n"
                       "if inside$r && lane == 0 "
                       "{ store_normalizer(batch, row$r, peak$r, log(total$r)); }\n");
    const char *const values[] = {"sum0$r$v$own_scale",
                                  flash->backward ? "sum1$r$v" : "sum1$r$v * (1 / total$r)"};
    for (int i = 0; i < 2; i++)
        if (flash->sums[i])
            each_vector(self, i, "",
                        wf_string(self->kernel,
                                  "if inside$r { store$i(batch, row$r, ($at) * 4, %s); }\n",
                                  values[i]));
}

void wf_emit_flash_lanes(wf_kernel *kernel, const wf_flash *flash) {
    const layout self = choose_layout(kernel, flash);
    kernel->extensions |= WF_ENABLE_SUBGROUPS;
    wf_declare_once(kernel, "fn add_dot(sum: f32, a: vec4f, b: vec4f) -> f32 {\n"
                            "    return fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, "
                            "fma(a.x, b.x, sum))));\n"
                            "}\n");
    wf_line(kernel, "const LOG2_E = 1.442695041;");
    for (int i = 0; i < 2; i++)
        wf_line(kernel, "var<workgroup> staged%d: array<array<vec4f, %d>, %d>;", i,
                flash->widths[i] / WF_VECTOR, self.others);
    if (flash->owns_keys)
        wf_line(kernel, "var<workgroup> staged_terms: array<vec4f, %d>;", self.others);
    wf_emit(kernel, "\n");
    wf_define_flash_extremes(kernel);
    /* Every kernel scales the queries, so that all find the same scores. */
    wf_define(kernel, "own_scale", flash->owns_keys ? "" : " * sizes.scale");
    wf_begin_flash(kernel, flash, THREADS / self.lanes * self.rows, 1, THREADS);
    wf_define(kernel, "others", "%d", self.others);
    emit_own_rows(&self);
    wf_emit(kernel, "for (var start = begin; start < end; start += $others) {\n");
    emit_staging(&self);
    wf_emit(kernel, "for (var j = 0u; j < min(end - start, $others); j++) {\n");
    emit_other_row(&self);
    wf_emit(kernel, "}\n}\n");
    emit_results(&self);
    wf_line(kernel, "}");
}
