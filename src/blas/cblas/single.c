/* The routines on floats. */
#define REAL_TYPE float
#define PRECISION WEFT_BLAS_SINGLE
#define IS_COMPLEX 0
#define LETTER s
#include "blas/cblas/routines.h"

/* clang-format off */
#define SDSDOT(_) _(INT, n) _(REAL, alpha) VECTOR(_, IN, x) VECTOR(_, IN, y)

FUNCTION(double, WF_DSDOT, dsdot, DOT)
FUNCTION(float, WF_SDSDOT, sdsdot, SDSDOT)
