/* One seeded call of a routine, made both in Weft and in OpenBLAS.
 *
 * OpenBLAS works in double on the same values. Whatever is no element of an operand is NaN, so a
 * routine that reads it spoils its result. */
#ifndef TESTS_BLAS_TRIAL_H
#define TESTS_BLAS_TRIAL_H

#include "blas/arrays.h"
#include "weft/cblas.h"

/* The choices have the values that both interfaces give them. */
typedef struct trial {
    bench *bench;
    weft_blas *blas;
    int layout, uplo, trans, trans_b, diag, side;
    int m, n, k;
    double alpha, beta;
    bool aligned; /* offsets and leading dimensions are multiples of 4, and increments are 1 */
} trial;

typedef struct vector {
    weft_vector ours;
    double *theirs;
    int increment;
} vector;

typedef struct matrix {
    weft_matrix ours;
    double *theirs;
    int leading, stride;
} matrix;

typedef enum form {
    GENERAL,
    SYMMETRIC, /* the triangle `uplo` */
    TRIANGULAR /* the same, well conditioned, and with no diagonal if `diag` says so */
} form;

vector new_vector(trial *self, int size);
matrix new_matrix(trial *self, form kind, int rows, int columns);
matrix new_batch(trial *self, int rows, int columns, int trans, int batches);
matrix new_band(trial *self, form kind, int rows, int columns, int under, int over);
matrix new_packed(trial *self, form kind, int size);

/* OpenBLAS's function of that name. */
#define THEIRS(name) (*(__typeof__(name) **)openblas_function(#name))
void *openblas_function(const char *name);

typedef struct routine {
    const char *name;
    int level;
    void (*run)(trial *self);
} routine;

/* It ends with a row of zeros. */
extern const routine routines[];

#endif
