/* Matrices with known eigenvectors and singular vectors, for eigen.c and svd.c. Each takes the orders
 * to test as its arguments. */

#define _GNU_SOURCE
#include <fenv.h>

#include "precision.h"

#if IS_COMPLEX
#define EIGEN(name) F(he##name)
#define IF_COMPLEX(...) __VA_ARGS__,
#else
#define EIGEN(name) F(sy##name)
#define IF_COMPLEX(...)
#endif
#define FOR_SCALES(scale) for (const Real *at = (Real[]){1, HUGE_SCALE, 1 / HUGE_SCALE, 0}; (scale = *at) != 0; at++)
#define REFUSED(position, call) (call, CHECK(info == -(position) && refused == (position)), refused = 0)

enum { TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW, GAP = 2, UNTOUCHED = -77, AMPLE = 1 << 20 };
/* The routines write only the first entry of a workspace, whatever length they are told. */
static T work[1];
static hybla_int iwork[1], info, refused;
#if IS_COMPLEX
static Real rwork[1];
#endif

void HYBLA_FORTRAN(xerbla)(const char *name, const hybla_int *position) { (void)name, refused = *position; }

static inline Real *reals(hybla_int count) {
    Real *x = malloc((count + 1) * sizeof *x);
    FOR(i, count + 1) x[i] = UNTOUCHED;
    return x;
}

/* An m by n product of depth k, of compact operands. */
static inline T *product(const char *forms, hybla_int m, hybla_int n, hybla_int k, const T *a, const T *b) {
    T *c = filled(m * n, 0);
    F(gemm)(forms, forms + 1, &m, &n, &k, VALUE(1), a, forms[0] == 'N' ? &m : &k, b, forms[1] == 'N' ? &k : &n, VALUE(0), c, &m);
    return c;
}

/* A random reflection, which is unitary and Hermitian. */
static inline T *reflection(hybla_int n) {
    T *u = integers(n), *h = identity(n);
    Real squares = 0;
    u[0] = 5;
    FOR(i, n) squares += creal(u[i] * conj(u[i]));
    FOR(j, n) FOR(i, n) h[j * n + i] -= 2 * u[i] * conj(u[j]) / squares;
    return h;
}

/* U diag(d) V^H, from the first k columns of U and V. */
static inline T *composed(hybla_int m, hybla_int n, hybla_int k, const T *u, const Real *d, const T *v) {
    T *scaled = copy_of(u, m * k);
    FOR(j, k) FOR(i, m) scaled[j * m + i] *= d[j];
    return product("NC", m, n, k, scaled, v);
}

static inline T *adjoint(hybla_int m, hybla_int n, const T *a, hybla_int lda) {
    T *b = filled(m * n, 0);
    FOR(j, n) FOR(i, m) b[i * n + j] = conj(a[j * lda + i]);
    return b;
}

/* A scaled copy with gaps between its columns. If `part` names a triangle, the other holds NaN. */
static inline T *stored(char part, hybla_int m, hybla_int n, const T *a, Real scale) {
    T *copy = filled((m + GAP) * n, UNTOUCHED);
    FOR(j, n) FOR(i, m) copy[j * (m + GAP) + i] = (part == 'U' && i > j) || (part == 'L' && i < j) ? NAN : a[j * m + i] * scale;
    return copy;
}

static inline void check_gaps(hybla_int m, hybla_int n, const T *a) {
    FOR(j, n) FOR(i, GAP) CHECK(a[j * (m + GAP) + m + i] == UNTOUCHED);
}

/* That each column is the expected one times a number of modulus 1, for values whose gaps are 1/n
 * of the largest. */
static inline void check_vectors(hybla_int n, hybla_int count, const T *found, hybla_int leading, const T *expected) {
    FOR(j, count) {
        const T *x = found + j * leading, *y = expected + j * n;
        T phase = 0;
        FOR(i, n) phase += conj(y[i]) * x[i];
        CHECK(fabs(phase) > 0);
        FOR(i, n) CHECK(fabs(x[i] - y[i] * phase / fabs(phase)) <= 30 * n * EPSILON);
    }
}

static inline void check_values(hybla_int count, const Real *found, const Real *expected, Real scale, Real largest) {
    FOR(i, count) CHECK(fabs(found[i] / scale - expected[i]) <= (30 + count) * EPSILON * largest);
    CHECK(found[count] == UNTOUCHED);
}
