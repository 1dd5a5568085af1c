/* The routines on pairs of doubles. */
#define REAL_TYPE double
#define PRECISION WEFT_BLAS_DOUBLE
#define IS_COMPLEX 1
#define LETTER z
#define REAL_LETTER d
#include "blas/cblas/routines.h"
