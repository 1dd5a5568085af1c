#include "train/muon.h"

#include <math.h>

/* The Newton-Schulz iteration takes each singular value s to a s + b s^3 + c s^5. These are Keller
 * Jordan's coefficients, which trade an exact limit for a steep start. */
#define LINEAR 3.4445
#define CUBIC (-4.7750)
#define QUINTIC 2.0315
#define LEAST_NORM 1e-7
#define ADAMW_RMS 0.2

enum {
    ITERATIONS = 5
};

weft_tensor wf_orthogonalize(weft_tensor matrix) {
    int64_t rows = weft_dim(matrix, 0), columns = weft_dim(matrix, 1);
    weft_tensor norm = weft_sqrt(weft_sum(weft_square(matrix), WEFT_ALL_AXES, false));
    weft_tensor x = weft_div(matrix, weft_maximum(norm, weft_full_like(norm, LEAST_NORM)));
    /* The Gram matrix is that of the shorter side. */
    bool is_wide = rows <= columns;
    for (int i = 0; i < ITERATIONS; i++) {
        weft_tensor flipped = weft_transpose(x, 0, 1);
        weft_tensor gram = is_wide ? weft_matmul(x, flipped) : weft_matmul(flipped, x);
        weft_tensor factor = weft_add(weft_mul_scalar(gram, CUBIC),
                                      weft_mul_scalar(weft_matmul(gram, gram), QUINTIC));
        x = weft_add(weft_mul_scalar(x, LINEAR),
                     is_wide ? weft_matmul(factor, x) : weft_matmul(x, factor));
    }
    return weft_mul_scalar(x, ADAMW_RMS * sqrt((double)wf_max(rows, columns)));
}
