/* A user's program, which under_wine.py puts beside the zip's libraries. */
#include <stdio.h>
#include <weft/cblas.h>
#include <weft/weft.h>

int main(void) {
    const float a[] = {1, 2, 3, 4}, b[] = {5, 6, 7, 8};
    float c[4] = {0};
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, a, 2, b, 2, 0, c, 2);
    return printf("%s %g %g %g %g\n", weft_version(), c[0], c[1], c[2], c[3]) < 0;
}
