/* What the kernel that registers.h describes does with a chunk of the other rows. */
#include "kernels/attention/registers.h"

enum {
    SLACK = 8 /* in powers of two, which f16 has room for */
};

void wf_each_block(const wf_flash_layout *self, const char *template) {
    for (int row = 0; row < self->block; row += self->matrix.m) {
        wf_define(self->kernel, "r", "%d", row);
        wf_emit(self->kernel, template);
    }
}

void wf_each_matrix(const wf_flash_layout *self, int columns, const char *template) {
    for (int row = 0; row < self->block; row += self->matrix.m) {
        for (int column = 0; column < columns; column += self->matrix.n) {
            wf_define(self->kernel, "r", "%d", row);
            wf_define(self->kernel, "c", "%d", column);
            wf_define(self->kernel, "x", "%d_%d", row, column);
            wf_emit(self->kernel, template);
        }
    }
}

static void each_score(const wf_flash_layout *self, const char *template) {
    wf_emit(self->kernel, "$each_element {\n");
    wf_each_matrix(self, self->chunk, template);
    wf_line(self->kernel, "}");
}

/* `column` is an expression in vec4u. */
static const char *other_matrix(const wf_flash_layout *self, int i, bool row_major, int row,
                                const char *column) {
    int pitch = wf_stage_pitch(&self->others[i]);
    int start = i * wf_stage_size(&self->others[0]) + row * pitch;
    return wf_load_matrix(self->kernel, "Right", row_major,
                          wf_string(self->kernel, "part * %d + %d + %s", pitch, start, column),
                          pitch);
}

/* The queries' terms, from `offset` on, as a matrix for the scores at $r and $c. */
static const char *terms_of(const wf_flash_layout *self, const char *offset) {
    return wf_string(self->kernel, "subgroupMatrixLoad<Sum, %s + %s, 0u)",
                     self->flash->owns_keys ? "row_major>(&terms, part + $c"
                                            : "col_major>(&terms, subgroup * $block + $r",
                     offset);
}

/* The first are the scores. The second start from minus the mean, unless dropout comes between. */
static void emit_dots(const wf_flash_layout *self, int i) {
    wf_kernel *kernel = self->kernel;
    const char *start = i > 0 && !self->flash->has_dropout ? terms_of(self, "2 * $terms") : "Sum()";
    wf_each_matrix(self, self->chunk, wf_string(kernel, "var dot%d_$x = %s;\n", i, start));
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
static void emit_mask(const wf_flash_layout *self, const char *hidden) {
    wf_kernel *kernel = self->kernel;
    const wf_flash *flash = self->flash;
    bool is_whole = self->has_whole_steps;
    if (is_whole && !flash->has_mask && !flash->is_causal)
        return;
    const char *band = flash->owns_keys ? " || !in_band(batch, own_first, at + $chunk - 1)"
                                        : " || !in_band(batch, own_first + $block - 1, at)";
    if (flash->has_mask && !flash->is_banded)
        wf_line(kernel, "{");
    else if (flash->has_window)
        wf_emit(
            kernel,
            "if !precedes(own_first, at + $chunk - 1) || at < first_seen(own_first + $block) {\n");
    else
        wf_emit(kernel, wf_string(kernel, "if !precedes(%s)%s%s {\n",
                                  flash->owns_keys ? "own_first + $block - 1, at"
                                                   : "own_first, at + $chunk - 1",
                                  flash->is_banded ? band : "",
                                  is_whole ? "" : " || at + $chunk > sizes.others"));
    wf_line(kernel, "let place = load_places();");
    each_score(self,
               wf_string(kernel, "dot0_$x[i] = select(%s, dot0_$x[i], visible(" PAIR ")%s);\n",
                         hidden,
                         is_whole ? "" : " & (at + $c + column_at(place[i]) < sizes.others)"));
    wf_line(kernel, "}");
}

static void emit_bias(const wf_flash_layout *self) {
    wf_line(self->kernel, "{");
    wf_line(self->kernel, "let place = load_places();");
    each_score(self, "dot0_$x[i] = fma(dot0_$x[i], sizes.scale, bias(" PAIR "));\n");
    wf_line(self->kernel, "}");
}

const char *wf_along_rows(const wf_flash_layout *self, bool is_sum, const char *matrix) {
    if (self->has_math)
        return wf_string(self->kernel, "subgroupMatrixRow%s<Sum>(%s)", is_sum ? "Sum" : "Max",
                         matrix);
    return wf_string(self->kernel, "row_%s(subgroup, subgroup_lane, %s)", is_sum ? "sum" : "max",
                     matrix);
}

static void emit_rising_peaks(const wf_flash_layout *self) {
    wf_kernel *kernel = self->kernel;
    wf_line(kernel, "var excess = 0f;");
    wf_each_matrix(self, self->matrix.n, "var top$r = dot0_$x;\n");
    wf_emit(kernel, "$each_element {\n");
    wf_each_matrix(self, self->chunk, "top$r[i] = max(top$r[i], dot0_$x[i]);\n");
    wf_each_block(self, "excess = max(excess, top$r[i] - peak$r[i]);\n");
    wf_line(kernel, "}");
    wf_line(kernel, "if subgroupAny(excess * scale > %d) {", SLACK);
    wf_each_block(self,
                  wf_string(kernel, "let highest$r = %s;\n", wf_along_rows(self, false, "top$r")));
    wf_emit(kernel, "$each_element {\n");
    wf_each_block(self, "let higher$r = max(peak$r[i], highest$r[i]);\n"
                        "let shrink$r = exp2((peak$r[i] - higher$r) * scale);\n"
                        "peak$r[i] = higher$r;\n"
                        "total$r[i] *= shrink$r;\n");
    wf_each_matrix(self, wf_sum_columns(self, 1), "sum1_$x[i] *= shrink$r;\n");
    wf_emit(kernel, "}\n}\n");
}

/* Leaves the weights, after dropout, in the first dot products, and their slopes in the second. */
static void emit_weights(const wf_flash_layout *self) {
    wf_kernel *kernel = self->kernel;
    const wf_flash *flash = self->flash;
    if (flash->backward) {
        wf_each_matrix(self, self->chunk,
                       wf_string(kernel, "let peak$x = %s;\nlet shift$x = %s;\n",
                                 terms_of(self, "0"), terms_of(self, "$terms")));
        each_score(self, "dot0_$x[i] = exp2(fma(dot0_$x[i] - peak$x[i], scale, shift$x[i]));\n");
        emit_mask(self, "0");
    } else {
        if (flash->has_cap)
            each_score(self,
                       wf_string(kernel, "dot0_$x[i] = %s;\n",
                                 wf_capped(kernel, 1, "dot0_$x[i]", "(sizes.cap / sizes.scale)")));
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
        wf_each_matrix(self, self->chunk,
                       wf_string(kernel, "let less$x = %s;\n", terms_of(self, "2 * $terms")));
    each_score(self,
               wf_string(kernel, "let factor$x = factor(%s);\n%sdot0_$x[i] *= factor$x;\n", PAIR,
                         flash->backward
                             ? "dot1_$x[i] = dot0_$x[i] * fma(dot1_$x[i], factor$x, less$x[i]);\n"
                             : ""));
}

static const char *as_left(const wf_flash_layout *self, int dots, int row, int other) {
    wf_kernel *kernel = self->kernel;
    if (self->has_math)
        return wf_string(kernel, "Left(dot%d_%d_%d)", dots, row, other);
    const char *arguments = "subgroup, subgroup_lane";
    for (int column = other; column < other + self->matrix.k; column += self->matrix.n)
        arguments = wf_string(kernel, "%s, dot%d_%d_%d", arguments, dots, row, column);
    return wf_string(kernel, "to_left(%s)", arguments);
}

static void emit_sums(const wf_flash_layout *self, int i) {
    wf_kernel *kernel = self->kernel;
    int columns = wf_sum_columns(self, i);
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

void wf_emit_chunk(const wf_flash_layout *self) {
    for (int i = 0; i <= self->flash->backward; i++)
        emit_dots(self, i);
    if (self->flash->has_bias)
        emit_bias(self);
    emit_weights(self);
    for (int i = 1; i >= 0; i--)
        if (self->flash->sums[i])
            emit_sums(self, i);
}
