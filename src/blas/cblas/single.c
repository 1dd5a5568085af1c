/* The routines on floats. */
#define REAL float
#define PRECISION WEFT_BLAS_SINGLE
#define CBLAS(name) cblas_s##name
#define CBLAS_IAMAX cblas_isamax
#include "blas/cblas/routines.h"

float cblas_sdsdot(int n, float alpha, const float *x, int incx, const float *y, int incy) {
    float result = NAN;
    n = n < 0 ? 0 : n;
    if (FAILS_IN(WEFT_BLAS_DOUBLE, sdsdot, (n, alpha, x, incx, y, incy), n, alpha, VECTOR(x),
                 VECTOR(y), RESULT))
        return ON_HOST(cblas_sdsdot)(n, alpha, x, incx, y, incy);
    return result;
}

double cblas_dsdot(int n, const float *x, int incx, const float *y, int incy) {
    double result = NAN;
    n = n < 0 ? 0 : n;
    if (FAILS_IN(WEFT_BLAS_DOUBLE, dsdot, (n, x, incx, y, incy), n, VECTOR(x), VECTOR(y), RESULT))
        return ON_HOST(cblas_dsdot)(n, x, incx, y, incy);
    return result;
}
