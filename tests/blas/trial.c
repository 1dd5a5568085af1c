#include "blas/trial.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/size.h"

enum {
    ALIGNMENT = 4,
    MOST_OFFSET = 100 /* past the alignment of a binding */
};

void *openblas_function(const char *name) {
    static void *library;
    static void *function;
    const char *path = getenv("WEFT_TEST_OPENBLAS");
    if (!library) /* NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the tester chose it */
        library = dlopen(path ? path : OPENBLAS_PATH, RTLD_NOW | RTLD_LOCAL);
    function = library ? dlsym(library, name) : NULL;
    if (!function)
        fail_with("%s", dlerror());
    return (void *)&function;
}

static int below(trial *self, int bound) {
    return (int)wf_random_below(&self->bench->random, (uint64_t)bound);
}

static int at_least(trial *self, int least, int most_more) {
    int value = least + below(self, most_more + 1);
    return self->aligned ? (int)wf_round_up(value, ALIGNMENT) : value;
}

vector new_vector(trial *self, int size) {
    static const int increments[] = {1, -1, 3, -2};
    int increment = self->aligned ? 1 : increments[below(self, WF_COUNT(increments))];
    int64_t offset = at_least(self, 0, MOST_OFFSET);
    int64_t step = abs(increment);
    array *values = new_array(self->bench, offset + (size > 0 ? (size - 1) * step + 1 : 0));
    for (int i = 0; i < size; i++)
        values->expected[offset + i * step] = random_value(self->bench);
    upload(self->bench, values);
    return (vector){{values->buffer, offset, increment}, values->expected + offset, increment};
}

/* A matrix as its storage has it: line after line, each with the places from -before to +after of
 * its own number. */
typedef struct lines {
    int count, length, before, after;
} lines;

static lines lines_of(const trial *self, int rows, int columns, int under, int over) {
    return self->layout == WEFT_ROW_MAJOR ? (lines){rows, columns, under, over}
                                          : (lines){columns, rows, over, under};
}

static lines triangle_lines(const trial *self, int size, int reach) {
    bool upper = self->uplo == WEFT_UPPER;
    return lines_of(self, size, size, upper ? 0 : reach, upper ? reach : 0);
}

/* Fills a line from `start`, the address of its place 0. Gives the address after its last. */
static int64_t fill_line(trial *self, form kind, lines shape, int line, array *values,
                         int64_t start) {
    int64_t end = wf_min(shape.length, (int64_t)line + shape.after + 1);
    for (int64_t place = wf_max(0, line - shape.before); place < end; place++) {
        double value = random_value(self->bench);
        if (kind != TRIANGULAR)
            values->expected[start + place] = value;
        else if (place != line)
            values->expected[start + place] = value / (1 + shape.before + shape.after);
        else if (self->diag == WEFT_NON_UNIT)
            values->expected[start + place] = 2 + value;
    }
    return start + end;
}

static matrix finish(trial *self, array *values, int offset, int leading, int stride) {
    upload(self->bench, values);
    return (matrix){
        {values->buffer, offset, leading, stride}, values->expected + offset, leading, stride};
}

static matrix new_dense(trial *self, form kind, lines shape, int batches) {
    int offset = at_least(self, 0, MOST_OFFSET);
    int leading = at_least(self, (int)wf_max(shape.length, 1), 3);
    int stride = at_least(self, shape.count * leading, 3);
    array *values = new_array(self->bench, offset + (int64_t)batches * stride);
    for (int64_t batch = 0; batch < batches; batch++)
        for (int line = 0; line < shape.count; line++)
            fill_line(self, kind, shape, line, values,
                      offset + batch * stride + (int64_t)line * leading);
    return finish(self, values, offset, leading, stride);
}

matrix new_matrix(trial *self, form kind, int rows, int columns) {
    return kind == GENERAL ? new_batch(self, rows, columns, WEFT_NO_TRANS, 1)
                           : new_dense(self, kind, triangle_lines(self, rows, rows), 1);
}

matrix new_batch(trial *self, int rows, int columns, int trans, int batches) {
    if (trans != WEFT_NO_TRANS)
        return new_batch(self, columns, rows, WEFT_NO_TRANS, batches);
    return new_dense(self, GENERAL, lines_of(self, rows, columns, rows, columns), batches);
}

matrix new_band(trial *self, form kind, int rows, int columns, int under, int over) {
    lines shape = kind == GENERAL ? lines_of(self, rows, columns, under, over)
                                  : triangle_lines(self, rows, under);
    int offset = at_least(self, 0, MOST_OFFSET);
    int leading = at_least(self, shape.before + shape.after + 1, 3);
    array *values = new_array(self->bench, offset + (int64_t)shape.count * leading);
    for (int line = 0; line < shape.count; line++)
        fill_line(self, kind, shape, line, values,
                  offset + (int64_t)line * leading + shape.before - line);
    return finish(self, values, offset, leading, 0);
}

matrix new_packed(trial *self, form kind, int size) {
    lines shape = triangle_lines(self, size, size);
    int offset = at_least(self, 0, MOST_OFFSET);
    array *values = new_array(self->bench, offset + (int64_t)size * (size + 1) / 2);
    int64_t next = offset;
    for (int line = 0; line < size; line++)
        next = fill_line(self, kind, shape, line, values, next - wf_max(0, line - shape.before));
    return finish(self, values, offset, 0, 0);
}
