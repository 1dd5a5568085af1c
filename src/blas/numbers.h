/* The arithmetic of each precision, in WGSL. Kernels are written once against these names:
 *
 *   real, quad                 one number, and four that [i] tells apart
 *   unpack(stored), pack(real) from and to an element of a buffer
 *   from_float(f32), to_float(real), is_zero(real), magnitude(real), square_root(real)
 *   add(a, b), mul(a, b), div(a, b), mad(a, b, c), and -a
 *   add4(quad, quad), mul4(real, quad), mad4(real, quad, quad)
 *
 * Double-double is never read or written as quads, so there is no pack for them. */
#ifndef WF_BLAS_NUMBERS_H
#define WF_BLAS_NUMBERS_H

#include "kernels/kernel.h"
#include "weft/blas.h"

#define WF_DOUBLE_DOUBLE_RANGE "the range of double-double (0, and magnitudes from 2^-126 to 2^127)"

bool wf_fits_double_double(double value);

/* Fails unless the value is so near 1 that no product or quotient of three such underflows, which
 * double-double would not notice. CBLAS leaves the rest to the host. */
weft_status wf_check_safe_in_double_double(const char *name, double value);

/* The type of a buffer's elements, and that of their bits: u32, or vec2u with the low word first.
 */
const char *wf_stored_type(weft_blas_precision precision, bool wide);
const char *wf_bits_type(weft_blas_precision precision);

/* Declares a uniform, and gives the expression for it as a `real`. */
const char *wf_size_real(wf_kernel *kernel, weft_blas_precision precision, const char *name,
                         double value);

/* Double-double needs sizes.zero, and the word $outside. `fused` lets it rely on fma. */
void wf_declare_numbers(wf_kernel *kernel, weft_blas_precision precision, bool fused);

#endif
