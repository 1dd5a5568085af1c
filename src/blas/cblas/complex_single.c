/* The routines on pairs of floats. */
#define REAL_TYPE float
#define PRECISION WEFT_BLAS_SINGLE
#define IS_COMPLEX 1
#define LETTER c
#define REAL_LETTER s
#include "blas/cblas/routines.h"
