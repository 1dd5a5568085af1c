/* The routines on doubles. */
#define REAL_TYPE double
#define PRECISION WEFT_BLAS_DOUBLE
#define IS_COMPLEX 0
#define LETTER d
#include "blas/cblas/routines.h"
