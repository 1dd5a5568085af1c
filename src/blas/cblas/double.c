/* The routines on doubles. */
#define REAL double
#define PRECISION WEFT_BLAS_DOUBLE
#define CBLAS(name) cblas_d##name
#define CBLAS_IAMAX cblas_idamax
#include "blas/cblas/routines.h"
