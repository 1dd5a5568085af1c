/* Checking the arguments of a call, and describing its operands. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "blas/call.h"

/* Far past any buffer, and small enough that no address overflows. */
#define MOST_SIZE INT32_MAX
#define MOST_OFFSET ((int64_t)1 << 40)

void wf_refuse(wf_call *call, const char *argument, const char *format, ...) {
    if (call->status != WEFT_OK)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *reason = wf_vformat(&call->arena, format, arguments);
    va_end(arguments);
    call->status = wf_fail(WEFT_ERROR_ARGUMENT, "%s: %s %s", call->routine, argument, reason);
    if (call->blas->host)
        snprintf(call->blas->host->refused, WF_ARGUMENT_NAME_SIZE, "%s", argument);
}

/* Gives whether the value is past the first choice. */
static bool take_choice(wf_call *call, const char *name, int value, int first, int last) {
    if (value < first || value > last)
        wf_refuse(call, name, "is %d, which is none of its constants (%d to %d)", value, first,
                  last);
    return value > first;
}

void wf_take_layout(wf_call *call, weft_layout layout) {
    call->layout = layout;
    take_choice(call, "layout", (int)layout, WEFT_ROW_MAJOR, WEFT_COLUMN_MAJOR);
}

void wf_take_trans(wf_call *call, const char *name, weft_trans trans) {
    take_choice(call, name, (int)trans, WEFT_NO_TRANS, WEFT_CONJ_TRANS);
}

bool wf_take_upper(wf_call *call, weft_uplo uplo) {
    return !take_choice(call, "uplo", (int)uplo, WEFT_UPPER, WEFT_LOWER);
}

bool wf_take_right(wf_call *call, weft_side side) {
    return take_choice(call, "side", (int)side, WEFT_LEFT, WEFT_RIGHT);
}

wf_structure wf_take_diag(wf_call *call, weft_diag diag) {
    return take_choice(call, "diag", (int)diag, WEFT_NON_UNIT, WEFT_UNIT) ? WF_UNIT_TRIANGULAR
                                                                          : WF_TRIANGULAR;
}

static void check_between(wf_call *call, const char *name, int64_t value, int64_t least,
                          int64_t most) {
    if (value < least || value > most)
        wf_refuse(call, name, "is %" PRId64 ", and must be at %s %" PRId64, value,
                  value < least ? "least" : "most", value < least ? least : most);
}

void wf_take_size(wf_call *call, const char *name, int64_t size) {
    check_between(call, name, size, 0, MOST_SIZE);
}

static double take_real(wf_call *call, const char *name, double value) {
    weft_blas_precision precision = call->blas->numbers.precision;
    if (precision == WEFT_BLAS_DOUBLE_DOUBLE && call->blas->host)
        wf_note_status(call, wf_check_safe_in_double_double(name, value));
    else if (precision == WEFT_BLAS_DOUBLE_DOUBLE && !wf_fits_double_double(value))
        wf_refuse(call, name, "is %g, outside " WF_DOUBLE_DOUBLE_RANGE, value);
    return precision == WEFT_BLAS_SINGLE ? (float)value : value;
}

wf_scalar wf_take_scalar(wf_call *call, const char *name, wf_scalar value) {
    if (call->status != WEFT_OK)
        return 0;
    if (cimag(value) != 0 && !call->blas->numbers.is_complex)
        wf_refuse(call, name, "has the imaginary part %g, but the handle is for real numbers",
                  cimag(value));
    double real = take_real(call, name, creal(value));
    return wf_scalar_of((weft_blas_complex){real, take_real(call, name, cimag(value))});
}

/* A field of an operand: x.increment, which CBLAS calls incx. */
typedef struct field {
    const char *name, *cblas_prefix;
} field;

static const field offset_field = {"offset", "offset"};
static const field increment_field = {"increment", "inc"};
static const field leading_field = {"leading", "ld"};
static const field batch_field = {"batch_stride", "stride"};

static const char *name_of(wf_call *call, const char *operand, field which) {
    return call->blas->host ? wf_format(&call->arena, "%s%s", which.cblas_prefix, operand)
                            : wf_format(&call->arena, "%s.%s", operand, which.name);
}

static bool check_field(wf_call *call, const char *operand, field which, int64_t value,
                        int64_t least, int64_t most) {
    if (call->status == WEFT_OK && (value < least || value > most))
        check_between(call, name_of(call, operand, which), value, least, most);
    return call->status == WEFT_OK;
}

static wf_array placed(wf_call *call, wf_array array, const char *name, weft_buffer *buffer,
                       int64_t offset) {
    if (!check_field(call, name, offset_field, offset, 0, MOST_OFFSET))
        return (wf_array){0};
    array.name = name;
    array.buffer = buffer;
    array.element_bytes = call->element_bytes;
    array.is_complex = call->blas->numbers.is_complex;
    array.offset += offset;
    return array;
}

wf_array wf_take_vector(wf_call *call, const char *name, weft_vector vector, int64_t size) {
    if (!check_field(call, name, increment_field, vector.increment, -MOST_SIZE, MOST_SIZE))
        return (wf_array){0};
    if (vector.increment == 0 && !call->blas->host)
        vector.increment = 1;
    /* In CBLAS, level 1 repeats one element. It is the level that has no layout. */
    if (vector.increment == 0 && call->layout)
        wf_refuse(call, name_of(call, name, increment_field), "is 0");
    return placed(call, wf_vector_array(size, vector.increment), name, vector.buffer,
                  vector.offset);
}

wf_array wf_take_element(wf_call *call, const char *name, weft_vector element) {
    return placed(call, wf_vector_array(1, 1), name, element.buffer, element.offset);
}

static bool take_leading(wf_call *call, const char *name, weft_matrix *matrix, int64_t least) {
    if (call->status == WEFT_OK && matrix->leading == 0 && !call->blas->host)
        matrix->leading = least;
    return check_field(call, name, leading_field, matrix->leading, least, MOST_SIZE);
}

wf_array wf_apply_trans(wf_array array, weft_trans trans) {
    return trans == WEFT_NO_TRANS ? array : wf_mirrored(array, trans == WEFT_CONJ_TRANS);
}

wf_array wf_take_matrix(wf_call *call, const char *name, weft_matrix matrix, int64_t rows,
                        int64_t columns, weft_trans trans) {
    bool by_columns = (call->layout == WEFT_COLUMN_MAJOR) == (trans == WEFT_NO_TRANS);
    if (!take_leading(call, name, &matrix, wf_max(by_columns ? rows : columns, 1)))
        return (wf_array){0};
    wf_array array = by_columns ? wf_transposed(wf_dense_array(columns, rows, matrix.leading))
                                : wf_dense_array(rows, columns, matrix.leading);
    array.conjugated = trans == WEFT_CONJ_TRANS;
    return placed(call, array, name, matrix.buffer, matrix.offset);
}

wf_array wf_take_band(wf_call *call, const char *name, weft_matrix matrix, int64_t rows,
                      int64_t columns, int64_t below, int64_t above) {
    if (call->status != WEFT_OK || !take_leading(call, name, &matrix, below + above + 1))
        return (wf_array){0};
    wf_array array = call->layout == WEFT_COLUMN_MAJOR
                         ? wf_transposed(wf_band_array(columns, rows, above, below, matrix.leading))
                         : wf_band_array(rows, columns, below, above, matrix.leading);
    return placed(call, array, name, matrix.buffer, matrix.offset);
}

wf_array wf_take_packed(wf_call *call, const char *name, weft_matrix matrix, int64_t size,
                        bool upper) {
    if (call->status != WEFT_OK)
        return (wf_array){0};
    wf_array array = call->layout == WEFT_COLUMN_MAJOR
                         ? wf_transposed(wf_packed_array(size, !upper))
                         : wf_packed_array(size, upper);
    return placed(call, array, name, matrix.buffer, matrix.offset);
}

void wf_take_batch(wf_call *call, wf_array *array, int64_t stride, int64_t batches) {
    if (batches == 1 || !check_field(call, array->name, batch_field, stride, 0,
                                     MOST_OFFSET / wf_max(batches - 1, 1)))
        return;
    array->batches = batches;
    array->batch_stride = stride;
}

static void check_buffer(wf_call *call, const wf_array *array) {
    int64_t needed = wf_extent_of(array).end;
    int64_t held = (int64_t)weft_buffer_size(array->buffer) / array->element_bytes;
    if (array->buffer->device != call->blas->device)
        wf_refuse(call, array->name, "is in a buffer of another device");
    else if (needed > held)
        wf_refuse(call, array->name,
                  "needs a buffer of %" PRId64 " elements, but has one of %" PRId64, needed, held);
}

bool wf_use_array(wf_call *call, wf_array *array, wf_use use) {
    if (call->status != WEFT_OK || use == WF_UNUSED || wf_is_empty(array))
        return call->status == WEFT_OK;
    if (!array->buffer) {
        wf_refuse(call, array->name, call->blas->host ? "is NULL" : "has no buffer");
        return false;
    }
    if (use & WF_OUT && wf_batches_overlap(array))
        wf_refuse(call, name_of(call, array->name, batch_field),
                  "is %" PRId64 ", so the matrices of %s overlap", array->batch_stride,
                  array->name);
    wf_host *host = call->blas->host;
    if (host)
        return call->status == WEFT_OK && wf_note_status(call, host->stage(host, array, use));

    check_buffer(call, array);
    for (int i = 0; i < call->operand_count && call->status == WEFT_OK; i++) {
        const wf_array *other = &call->operands[i].array;
        if ((use | call->operands[i].use) & WF_OUT && wf_overlap(array, other))
            wf_refuse(call, array->name, "overlaps %s, and %s is written", other->name,
                      use & WF_OUT ? array->name : other->name);
    }
    call->operands[call->operand_count].array = *array;
    call->operands[call->operand_count++].use = use;
    return call->status == WEFT_OK;
}
