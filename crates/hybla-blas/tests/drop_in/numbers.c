/* What Netlib's testers miss, in the precision that the macro PRECISION names. */

#include <float.h>
#include <sys/mman.h>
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

enum { LWORK = 1 << 16 };
static T work[LWORK];
static hybla_int info, ipiv[300];

static T *filled(hybla_int count, T value) {
    T *x = malloc(count * sizeof *x);
    FOR(i, count) x[i] = value;
    return x;
}

/* Products and sums of these are exact. */
static T *integers(hybla_int count) {
    T *x = filled(count, 0);
    FOR(i, count) x[i] = rand() % 9 - 4 + UNIT * (rand() % 9 - 4);
    return x;
}

static T *copy_of(const T *x, hybla_int count) { return memcpy(filled(count, 0), x, count * sizeof *x); }

static T *identity(hybla_int n) {
    T *a = filled(n * n, 0);
    FOR(i, n) a[i * n + i] = 1;
    return a;
}

static void zero_factors_hide_nan(void) {
    FOR_ORDERS(n) {
        T *nans = filled(n * n, NAN), *ones = filled(n * n, 1), *c = filled(n * n, NAN);
        F(gemm)("N", "T", &n, &n, &n, VALUE(1), ones, &n, ones, &n, VALUE(0), c, &n);
        FOR(i, n * n) CHECK(c[i] == n);
        F(gemm)("N", "N", &n, &n, &n, VALUE(0), nans, &n, nans, &n, VALUE(2), c, &n);
        F(symm)("L", "U", &n, &n, VALUE(0), NULL, &n, NULL, &n, VALUE(2), c, &n);
        F(gemm)("N", "N", &n, &n, INT(0), VALUE(NAN), NULL, &n, NULL, &n, VALUE(2), c, &n);
        FOR(i, n * n) CHECK(c[i] == 8 * n);
        F(trsm)("L", "U", "N", "N", &n, &n, VALUE(0), nans, &n, c = filled(n * n, NAN), &n);
        FOR(i, n * n) CHECK(c[i] == 0);
        F(trmm)("R", "L", "N", "N", &n, &n, VALUE(0), nans, &n, c = filled(n * n, NAN), &n);
        FOR(i, n * n) CHECK(c[i] == 0);
        F(syr2k)("L", "N", &n, &n, VALUE(1), ones, &n, ones, &n, VALUE(0), c = filled(n * n, NAN), &n);
        FOR(j, n) FOR(i, n) CHECK(i >= j ? c[j * n + i] == 2 * n : IS_NAN(c[j * n + i]));
    }
}

static void ignored_triangles_are_left_alone(void) {
    FOR_ORDERS(n) FOR(is_upper, 2) {
        const char *uplo = is_upper ? "u" : "l";
        T *a = identity(n), *b = integers(n * n), *x = filled(n * n, NAN);
        FOR(j, n) FOR(i, n) a[j * n + i] *= i != j && (i > j) == is_upper ? NAN : 4;
        F(symm)("R", uplo, &n, &n, VALUE(1), a, &n, b, &n, VALUE(0), x, &n);
        F(posv)(uplo, &n, &n, a, &n, x, &n, &info);
        F(trmm)("L", uplo, "T", "N", &n, &n, VALUE(1), a, &n, x, &n);
        F(trsm)("R", uplo, "N", "N", &n, &n, VALUE(1), a, &n, x, &n);
        CHECK(info == 0);
        FOR(i, n * n) CHECK(x[i] == b[i]);
        FOR(j, n) FOR(i, n) CHECK(IS_NAN(a[j * n + i]) == (i != j && (i > j) == is_upper));
    }
}

static void pivots_follow_the_reference(void) {
    FOR_ORDERS(n) {
        F(getrf)(&n, &n, filled(n * n, NAN), &n, ipiv, &info);
        FOR(i, n) CHECK(i < ipiv[i] && ipiv[i] <= n);
    }
    T with_nan[] = {1, NAN, 7, 2, 5, 8, 3, 6, 10};
    F(getrf)(INT(3), INT(3), with_nan, INT(3), ipiv, &info);
    CHECK(info == 0 && IS_NAN(with_nan[8]));

    T tiny[] = {2 * SUBNORMAL, SUBNORMAL, 0, 2 * SUBNORMAL}, b[] = {2 * SUBNORMAL, 3 * SUBNORMAL};
    F(gesv)(INT(2), INT(1), tiny, INT(2), ipiv, b, INT(2), &info);
    CHECK(info == 0 && tiny[1] == 0.5 && tiny[3] == 2 * SUBNORMAL && b[0] == 1 && b[1] == 1);

    F(getrf)(INT(2), INT(2), (T[]){3, 2 + 2 * UNIT, 1, 1}, INT(2), ipiv, &info);
    CHECK(ipiv[0] == 1 + IS_COMPLEX);
}

static void info_counts_in_the_whole_matrix(void) {
    const hybla_int n = 300;
    T *a = identity(n), *b = filled(n, 7);
    a[199 * n + 199] = a[259 * n + 259] = 0;
    F(gels)("N", &n, &n, INT(1), copy_of(a, n * n), &n, filled(n, 1), &n, work, INT(LWORK), &info);
    CHECK(info == 200);
    F(gesv)(&n, INT(1), a, &n, ipiv, b, &n, &info);
    CHECK(info == 200);
    FOR(i, n) CHECK(b[i] == 7);
    FOR(i, n * n) CHECK(isfinite(creal(a[i])));
    FOR(turn, 2) {
        a = identity(n), a[199 * n + 199] = turn ? NAN : -1;
        F(potrf)(turn ? "U" : "L", &n, a, &n, &info);
        CHECK(info == 200 && a[198 * n + 198] == 1);
    }
}

/* LAPACK's own pivots never point upwards, but getrs takes any. */
static void any_exchanges_are_applied(void) {
    FOR_ORDERS(n) {
        T *b = integers(n), *x = copy_of(b, n), *expected = copy_of(b, n);
        FOR(i, n) {
            T held = expected[(ipiv[i] = 1 + rand() % n) - 1];
            expected[ipiv[i] - 1] = expected[i], expected[i] = held;
        }
        F(getrs)("N", &n, INT(1), identity(n), &n, ipiv, x, &n, &info);
        FOR(i, n) CHECK(x[i] == expected[i]);
        F(getrs)("C", &n, INT(1), identity(n), &n, ipiv, x, &n, &info);
        FOR(i, n) CHECK(x[i] == b[i]);
    }
}

static void reflectors_survive_extreme_scales(void) {
    FOR(turn, 2) {
        Real scale = turn ? HUGE_SCALE : 1 / HUGE_SCALE;
        T a[] = {3 * scale, 4 * scale}, tau;
        F(geqrf)(INT(2), INT(1), a, INT(2), &tau, work, INT(LWORK), &info);
        CHECK(fabs(a[0] / scale + 5) <= 16 * EPSILON && fabs(tau - (Real)1.6) <= 4 * EPSILON);
    }
}

/* A column that needs no reflector has τ = 0. */
static void q_takes_a_back_to_r(void) {
    const hybla_int m = 150, n = 70;
    T *a = integers(m * n), *tau = filled(n, 0);
    FOR(i, m) a[i] = i == 0;
    T *c = copy_of(a, m * n);
    F(geqrf)(&m, &n, a, &m, tau, work, INT(LWORK), &info);
    MULTIPLY_BY_Q("L", ADJOINT, &m, &n, &n, a, &m, tau, c, &m, work, INT(LWORK), &info);
    CHECK(info == 0 && tau[0] == 0);
    FOR(j, n) FOR(i, m) CHECK(fabs(c[j * m + i] - (i <= j ? a[j * m + i] : 0)) <= 30 * m * EPSILON);
}

/* The tall matrix is two identities, so the fit is a mean and the shortest solution a half. */
static void least_squares_in_all_four_cases(void) {
    const Real scales[] = {1, HUGE_SCALE, 1 / HUGE_SCALE};
    FOR_ORDERS(k) FOR(is_wide, 2) FOR(is_adjoint, 2) FOR(turn, 3) {
        const hybla_int m = is_wide ? k : 2 * k, n = is_wide ? 2 * k : k, is_fit = is_wide == is_adjoint;
        const T entry = 1 + UNIT, applied = is_adjoint ? 1 - UNIT : entry;
        T *a = filled(m * n, 0), *b = filled(2 * k, NAN);
        FOR(j, n) FOR(i, m) a[j * m + i] = i % k == j % k ? entry * scales[turn] : 0;
        FOR(i, is_fit ? 2 * k : k) b[i] = applied * (i < k ? 4 : 2) * scales[turn];
        F(gels)(is_adjoint ? ADJOINT : "N", &m, &n, INT(1), a, &m, b, INT(2 * k), work, INT(LWORK), &info);
        CHECK(info == 0);
        FOR(i, is_fit ? k : 2 * k) CHECK(fabs(b[i] - (is_fit ? 3 : 2)) <= 30 * k * EPSILON);
        if (is_fit && turn == 0) {
            double squares = 0;
            FOR(i, k) squares += pow(fabs(b[k + i] / entry), 2);
            CHECK(fabs(squares / (2 * k) - 1) <= 30 * k * EPSILON);
        }
    }
}

static void queries_touch_only_the_workspace(void) {
    F(geqrf)(INT(50), INT(20), NULL, INT(50), NULL, work, INT(-1), &info);
    CHECK(info == 0 && work[0] == 20 * 32);
    MULTIPLY_BY_Q("R", "N", INT(50), INT(20), INT(9), NULL, INT(20), NULL, NULL, INT(50), work, INT(-1), &info);
    CHECK(info == 0 && work[0] == 50 * 32 + 65 * 64);
    F(gels)("N", INT(50), INT(20), INT(30), NULL, INT(50), NULL, INT(50), work, INT(-1), &info);
    CHECK(info == 0 && work[0] == 20 + 30 * 32);
    /* Single precision cannot hold this size, and must not round it down. */
    F(geqrf)(INT(1), INT((1 << 30) + 1), NULL, INT(1), NULL, work, INT(-1), &info);
    CHECK(info == 0 && (double)creal(work[0]) >= (1 << 30) + 1);
}

/* A, its square and the sides lie between each other's columns. */
static void check_blocks_of_one_array(T *a, hybla_int n, int64_t lda) {
    T *square = a + n, *sides = square + n, *entries = integers(n * n);
    FOR(j, n) FOR(i, n) a[j * lda + i] = entries[j * n + i] += i == j ? 8 * n : 0;
    F(gemm)("N", "N", &n, &n, &n, VALUE(1), a, INT(lda), a, INT(lda), VALUE(0), square, INT(lda));
    FOR(j, n) FOR(i, n) {
        T sum = 0;
        FOR(l, n) sum += entries[l * n + i] * entries[j * n + l];
        CHECK((sides[j * lda + i] = square[j * lda + i]) == sum);
    }
    F(gesv)(&n, &n, a, INT(lda), ipiv, sides, INT(lda), &info);
    CHECK(info == 0);
    FOR(j, n) FOR(i, n) CHECK(fabs(sides[j * lda + i] - entries[j * n + i]) <= 16 * 8 * n * EPSILON);
}

static void operands_may_share_an_array(void) {
    FOR_ORDERS(n) check_blocks_of_one_array(filled(3 * n * n, NAN), n, 3 * n);
}

static void offsets_have_64_bits(void) {
    for (size_t n = 4; n <= 16; n += 12) {
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        T *a = mmap(NULL, (n * sizeof *a) << 30, PROT_READ | PROT_WRITE, flags, -1, 0);
        CHECK(a != MAP_FAILED);
        check_blocks_of_one_array(a, n, 1 << 30);
    }
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    CASE(zero_factors_hide_nan);
    CASE(ignored_triangles_are_left_alone);
    CASE(pivots_follow_the_reference);
    CASE(info_counts_in_the_whole_matrix);
    CASE(any_exchanges_are_applied);
    CASE(reflectors_survive_extreme_scales);
    CASE(q_takes_a_back_to_r);
    CASE(least_squares_in_all_four_cases);
    CASE(queries_touch_only_the_workspace);
    CASE(operands_may_share_an_array);
    CASE(offsets_have_64_bits);
    return 2;
}
