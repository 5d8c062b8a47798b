/* Types and operands in the precision that the macro PRECISION names. */

#include <float.h>
#include <tgmath.h>

#include "check.h"

#define PASTE(letter, name) letter##name
#define NAMED(letter, name) PASTE(letter, name)
#define FORTRAN(name) HYBLA_FORTRAN(name)
#define F(name) FORTRAN(NAMED(PRECISION, name))

#if IS_SINGLE
typedef float Real;
static const Real EPSILON = FLT_EPSILON, SUBNORMAL = 0x1p-134, HUGE_SCALE = 0x1p110;
#else
typedef double Real;
static const Real EPSILON = DBL_EPSILON, SUBNORMAL = 0x1p-1030, HUGE_SCALE = 0x1p1000;
#endif
#if IS_COMPLEX
typedef __typeof__((Real)0 * I) T;
#define UNIT I
#define ADJOINT "C"
#define MULTIPLY_BY_Q F(unmqr)
#else
typedef Real T;
#define UNIT 0
#define ADJOINT "T"
#define MULTIPLY_BY_Q F(ormqr)
#endif

#define VALUE(value) (&(T){value})
#define IS_NAN(x) (isnan(creal(x)) || isnan(cimag(x)))
/* One order for each of the plain loops, the written-out triangles and the tiled algorithms. */
#define FOR_ORDERS(n) for (hybla_int n = 3; n < 100; n *= 5)

static inline T *filled(hybla_int count, T value) {
    T *x = malloc(count * sizeof *x);
    FOR(i, count) x[i] = value;
    return x;
}

/* Products and sums of these are exact. */
static inline T *integers(hybla_int count) {
    T *x = filled(count, 0);
    FOR(i, count) x[i] = rand() % 9 - 4 + UNIT * (rand() % 9 - 4);
    return x;
}

static inline T *copy_of(const T *x, hybla_int count) { return memcpy(filled(count, 0), x, count * sizeof *x); }

static inline T *identity(hybla_int n) {
    T *a = filled(n * n, 0);
    FOR(i, n) a[i * n + i] = 1;
    return a;
}
