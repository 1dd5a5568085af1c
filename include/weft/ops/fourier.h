/* Complex numbers and Fourier transforms. A complex tensor is f32 with a last axis of two: the real
 * part, then the imaginary one. */
#ifndef WEFT_OPS_FOURIER_H
#define WEFT_OPS_FOURIER_H

#include "weft/graph.h"

WEFT_BEGIN_DECLS

/* The parts broadcast. */
WEFT_API weft_tensor weft_complex(weft_tensor real, weft_tensor imaginary);

/* These drop the last axis. */
WEFT_API weft_tensor weft_real(weft_tensor x);
WEFT_API weft_tensor weft_imaginary(weft_tensor x);
WEFT_API weft_tensor weft_complex_abs(weft_tensor x);

/* The conjugate, and the product of two complex tensors that broadcast. */
WEFT_API weft_tensor weft_conjugate(weft_tensor x);
WEFT_API weft_tensor weft_complex_mul(weft_tensor a, weft_tensor b);

/* The discrete Fourier transform along an axis of any length n, in time n log n. The axis of two
 * counts, so the innermost that can be transformed is -2. The inverse divides by n. */
WEFT_API weft_tensor weft_fft(weft_tensor x, int axis);
WEFT_API weft_tensor weft_inverse_fft(weft_tensor x, int axis);

/* The first n / 2 + 1 frequencies of a real `x`, as a complex tensor. The others mirror them. */
WEFT_API weft_tensor weft_real_fft(weft_tensor x, int axis);

/* The real signal of `length` that has these frequencies. Missing ones are zero, and extra ones are
 * dropped. */
WEFT_API weft_tensor weft_inverse_real_fft(weft_tensor x, int axis, int64_t length);

WEFT_END_DECLS

#define WEFT_FOURIER_DECLARED
#include "weft/sites.h"

#endif
