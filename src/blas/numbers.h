/* The arithmetic of each kind of number. Kernels are written once against numbers.wgsl:
 *
 *   number, quad               one number, real or complex, and four that [i] tells apart
 *   one(), is_zero(a), magnitude(a), conjugate_if(a, bool)
 *   add(a, b), mul(a, b), div(a, b), mad(a, b, c), and -a
 *   mad4(number, quad, quad); and where quads are vectors, add4 and mul4
 */
#ifndef WF_BLAS_NUMBERS_H
#define WF_BLAS_NUMBERS_H

#include <complex.h>

#include "kernels/kernel.h"
#include "weft/blas.h"

#define WF_DOUBLE_DOUBLE_RANGE "the range of double-double (0, and magnitudes from 2^-126 to 2^127)"

/* A factor, on the host. */
typedef double _Complex wf_scalar;

/* Unlike real + imaginary * I, this keeps an infinite part apart. */
static inline wf_scalar wf_scalar_of(weft_blas_complex parts) {
    return (union {
               weft_blas_complex parts;
               wf_scalar whole;
           }){parts}
        .whole;
}

typedef struct wf_numbers {
    weft_blas_precision precision;
    bool is_complex;
    bool fused; /* double-double can rely on fma */
} wf_numbers;

/* Whether a quad is a vec4, so that four elements can be loaded at once. */
static inline bool wf_has_vectors(wf_numbers numbers) {
    return numbers.precision != WEFT_BLAS_DOUBLE_DOUBLE && !numbers.is_complex;
}

static inline int wf_real_bytes(wf_numbers numbers) {
    return numbers.precision == WEFT_BLAS_SINGLE ? sizeof(float) : sizeof(double);
}

static inline int wf_number_bytes(wf_numbers numbers) {
    return wf_real_bytes(numbers) * (numbers.is_complex ? 2 : 1);
}

/* An element in the host's memory. */
wf_scalar wf_load_scalar(const void *from, int bytes, bool is_complex);
void wf_store_scalar(void *to, int bytes, bool is_complex, wf_scalar value);

bool wf_fits_double_double(double value);

/* Fails unless the value is so near 1 that no product or quotient of three such underflows, which
 * double-double would not notice. CBLAS leaves the rest to the host. */
weft_status wf_check_safe_in_double_double(const char *name, double value);

/* The type of a buffer's elements, and that of their bits: words, with the low one first. */
const char *wf_stored_type(wf_numbers numbers, bool wide);
const char *wf_bits_type(int bytes);

/* Declares a uniform, and gives the expression for it as a `number`. */
const char *wf_size_number(wf_kernel *kernel, wf_numbers numbers, const char *name,
                           wf_scalar value);

/* Double-double needs sizes.zero, and the word $outside. */
void wf_declare_numbers(wf_kernel *kernel, wf_numbers numbers);

#endif
