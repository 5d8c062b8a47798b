/* Makes a system with a product, solves it, and checks the solution. docs/blas.md builds it. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "hybla_blas.h"

int main(void) {
    const int n = 500, sides = 2;
    double *a = malloc(sizeof *a * n * n);
    double *x = malloc(sizeof *x * n * sides), *b = malloc(sizeof *b * n * sides);
    int *pivots = malloc(sizeof *pivots * n), info;
    if (!a || !x || !b || !pivots) return 2;

    for (int i = 0; i < n * n; i++) a[i] = rand() / (double)RAND_MAX - 0.5;
    for (int i = 0; i < n * sides; i++) x[i] = 1 + i % 7;
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, sides, n, 1, a, n, x, n, 0, b, n);
    dgesv_(&n, &sides, a, &n, pivots, b, &n, &info);
    if (info != 0) {
        fprintf(stderr, "dgesv: info = %d\n", info);
        return 1;
    }

    double squares = 0;
    for (int i = 0; i < n * sides; i++) squares += (b[i] - x[i]) * (b[i] - x[i]);
    printf("solved %d equations with an error of %.1e\n", n, sqrt(squares));
    free(a), free(x), free(b), free(pivots);
    return sqrt(squares) <= 1e-8 ? 0 : 1;
}
