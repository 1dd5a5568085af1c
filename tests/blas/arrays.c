#include "blas/arrays.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const double tolerances[] = {
    [WEFT_BLAS_SINGLE] = 1e-5, [WEFT_BLAS_DOUBLE] = 2e-14, [WEFT_BLAS_DOUBLE_DOUBLE] = 1e-12};
static const char *const names[] = {"f32", "f64", "double-double"};

static void *allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)count + 1, size);
    if (!memory)
        fail_with("out of memory");
    return memory;
}

static int set_up(void **state, weft_blas_precision precision) {
    bench *self = allocate(1, sizeof *self);
    *state = self;
    self->device = open_device((weft_device_options){0});
    assert_ok(weft_blas_create(self->device, &(weft_blas_options){precision}, &self->blas));
    self->precision = weft_blas_get_precision(self->blas);
    print_message("in %s on %s\n", names[self->precision],
                  weft_device_describe(self->device)->name);
    return 0;
}

int set_up_single(void **state) {
    return set_up(state, WEFT_BLAS_SINGLE);
}

int set_up_double(void **state) {
    return set_up(state, WEFT_BLAS_DOUBLE);
}

int set_up_double_double(void **state) {
    return set_up(state, WEFT_BLAS_DOUBLE_DOUBLE);
}

int tear_down_bench(void **state) {
    bench *self = *state;
    print_message("%s: the greatest error was %.2g, with %d kernels\n", names[self->precision],
                  self->worst, weft_device_get_usage(self->device).pipelines);
    drop_arrays(self);
    weft_blas_destroy(self->blas);
    weft_device_close(self->device);
    free(self);
    return 0;
}

double random_value(bench *self) {
    double value = 1.5 * wf_random_uniform(&self->random) - 0.5;
    return self->precision == WEFT_BLAS_SINGLE ? (float)value : value;
}

array *new_array(bench *self, int64_t count) {
    if (self->array_count >= MOST_ARRAYS)
        fail_with("too many arrays");
    array *values = &self->arrays[self->array_count++];
    *values = (array){NULL, self->precision == WEFT_BLAS_SINGLE, count,
                      allocate(count, sizeof(double)), allocate(count, sizeof(double))};
    for (int64_t i = 0; i < count; i++)
        values->expected[i] = NAN;
    return values;
}

static size_t bytes_of(const array *values) {
    return (size_t)values->count * (values->floats ? sizeof(float) : sizeof(double));
}

void upload(bench *self, array *values) {
    float *floats = allocate(values->count, sizeof *floats);
    for (int64_t i = 0; i < values->count; i++) {
        if (values->floats)
            values->expected[i] = floats[i] = (float)values->expected[i];
        values->before[i] = values->expected[i];
    }
    if (!values->buffer)
        assert_ok(weft_buffer_create(self->device, bytes_of(values), &values->buffer));
    assert_ok(weft_buffer_write(values->buffer, 0, values->floats ? (void *)floats : values->before,
                                bytes_of(values)));
    free(floats);
}

array *array_of(bench *self, const double *values, int64_t count) {
    array *result = new_array(self, count);
    for (int64_t i = 0; i < count; i++)
        result->expected[i] = values ? values[i] : random_value(self);
    upload(self, result);
    return result;
}

array *random_array(bench *self, int64_t count) {
    return array_of(self, NULL, count);
}

double element_of(const array *values, int64_t index) {
    float narrow;
    double wide;
    size_t size = values->floats ? sizeof narrow : sizeof wide;
    assert_ok(weft_buffer_read(values->buffer, (uint64_t)index * size,
                               values->floats ? (void *)&narrow : &wide, size));
    return values->floats ? narrow : wide;
}

static bool same(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

static void check_array(bench *self, const array *values, const char *what) {
    void *bytes = allocate(values->count, sizeof(double));
    assert_ok(weft_buffer_read(values->buffer, 0, bytes, bytes_of(values)));
    double scale = 0;
    for (int64_t i = 0; i < values->count; i++)
        if (isfinite(values->expected[i]) && !same(values->expected[i], values->before[i]))
            scale = fmax(scale, fabs(values->expected[i]));
    for (int64_t i = 0; i < values->count; i++) {
        double found = values->floats ? ((float *)bytes)[i] : ((double *)bytes)[i];
        double expected = values->expected[i];
        if (same(found, expected))
            continue;
        /* Double-double rounds even an element that a unit diagonal leaves as it is. */
        bool unchanged = same(expected, values->before[i]);
        double rounding = self->precision == WEFT_BLAS_DOUBLE_DOUBLE ? 0x1p-48 : 0;
        double error = fabs(found - expected) / (unchanged ? fabs(expected) : scale);
        if (!(error <= (unchanged ? rounding : tolerances[self->precision])))
            fail_with("%s: element %" PRId64 " of array %d was %.17g and is %.17g, not %.17g", what,
                      i, (int)(values - self->arrays), values->before[i], found, expected);
        self->worst = fmax(self->worst, error);
    }
    free(bytes);
}

void check_arrays(bench *self, const char *what) {
    assert_ok(weft_blas_wait(self->blas));
    for (int i = 0; i < self->array_count; i++)
        check_array(self, &self->arrays[i], what);
    drop_arrays(self);
}

void drop_arrays(bench *self) {
    for (array *values = self->arrays; values < self->arrays + self->array_count; values++) {
        weft_buffer_destroy(values->buffer);
        free(values->before);
        free(values->expected);
    }
    self->array_count = 0;
}
