/* Finding Givens rotations, plain and modified. This is arithmetic on a few numbers of the host. */
#include <math.h>

#include "base/error.h"
#include "weft/blas.h"

weft_status weft_blas_rotg(double *a, double *b, double *c, double *s) {
    WF_REQUIRE(a);
    WF_REQUIRE(b);
    WF_REQUIRE(c);
    WF_REQUIRE(s);
    if (*b == 0) {
        *c = 1;
        *s = *b = 0;
        return WEFT_OK;
    }
    bool a_leads = fabs(*a) > fabs(*b);
    double r = copysign(hypot(*a, *b), a_leads ? *a : *b);
    *c = *a / r;
    *s = *b / r;
    *a = r;
    /* b becomes the one number from which c and s can be had again. */
    if (a_leads)
        *b = *s;
    else
        *b = *c != 0 ? 1 / *c : 1;
    return WEFT_OK;
}

weft_status weft_blas_complex_rotg(weft_blas_complex a, weft_blas_complex b, weft_blas_complex *r,
                                   double *c, weft_blas_complex *s) {
    WF_REQUIRE(r);
    WF_REQUIRE(c);
    WF_REQUIRE(s);
    double of_a = hypot(a.real, a.imaginary), of_b = hypot(b.real, b.imaginary);
    double length = hypot(of_a, of_b);
    if (of_b == 0) {
        *r = a;
        *c = 1;
        *s = (weft_blas_complex){0};
        return WEFT_OK;
    }
    /* r points as a does, and s is that direction times the conjugate of b / length. */
    weft_blas_complex way =
        of_a == 0 ? (weft_blas_complex){1} : (weft_blas_complex){a.real / of_a, a.imaginary / of_a};
    b = (weft_blas_complex){b.real / length, b.imaginary / length};
    *r = (weft_blas_complex){way.real * length, way.imaginary * length};
    *c = of_a / length;
    *s = (weft_blas_complex){way.real * b.real + way.imaginary * b.imaginary,
                             way.imaginary * b.real - way.real * b.imaginary};
    return WEFT_OK;
}

/* The values of param[0]: which entries of the matrix are stored. */
enum {
    NO_ENTRIES = -2,
    ALL_ENTRIES,
    OFF_DIAGONAL,
    DIAGONAL
};

typedef struct rotation {
    int form;
    double h[2][2];
    double d[2], x;
} rotation;

/* The matrix that clears y. With weights for which there is none, all is zero. */
static rotation clear_second(double d1, double d2, double x, double y) {
    double first = d1 * x * x;
    double second = d2 * y * y;
    if (d1 >= 0 && fabs(first) > fabs(second)) {
        double above = d2 * y / (d1 * x);
        double below = -y / x;
        double growth = 1 - above * below;
        if (growth > 0)
            return (rotation){
                OFF_DIAGONAL, {{1, above}, {below, 1}}, {d1 / growth, d2 / growth}, x * growth};
    } else if (d1 >= 0 && second >= 0) {
        double top = d1 * x / (d2 * y);
        double bottom = x / y;
        double growth = 1 + top * bottom;
        return (rotation){
            DIAGONAL, {{top, 1}, {-1, bottom}}, {d2 / growth, d1 / growth}, y * growth};
    }
    return (rotation){ALL_ENTRIES};
}

/* Moves powers of 4096 from a weight to its row, until the weight is near enough to 1. */
static void rescale(rotation *self, int row) {
    const double step = 4096;
    const double most = step * step;
    double *weight = &self->d[row];
    while (*weight != 0 && isfinite(*weight) &&
           (fabs(*weight) <= 1 / most || fabs(*weight) >= most)) {
        double factor = fabs(*weight) >= most ? step : 1 / step;
        self->form = ALL_ENTRIES;
        *weight /= factor * factor;
        self->h[row][0] *= factor;
        self->h[row][1] *= factor;
        if (row == 0)
            self->x *= factor;
    }
}

weft_status weft_blas_rotmg(double *d1, double *d2, double *x1, double y1, double param[5]) {
    WF_REQUIRE(d1);
    WF_REQUIRE(d2);
    WF_REQUIRE(x1);
    WF_REQUIRE(param);
    if (*d1 >= 0 && *d2 * y1 == 0) {
        param[0] = NO_ENTRIES;
        return WEFT_OK;
    }
    rotation self = clear_second(*d1, *d2, *x1, y1);
    rescale(&self, 0);
    rescale(&self, 1);
    param[0] = self.form;
    if (self.form != OFF_DIAGONAL) {
        param[1] = self.h[0][0];
        param[4] = self.h[1][1];
    }
    if (self.form != DIAGONAL) {
        param[2] = self.h[1][0];
        param[3] = self.h[0][1];
    }
    *d1 = self.d[0];
    *d2 = self.d[1];
    *x1 = self.x;
    return WEFT_OK;
}
