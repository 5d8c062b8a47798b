/* What Netlib's testers miss, in the precision that the macro PRECISION names. */

#include <sys/mman.h>

#include "precision.h"

enum { LWORK = 1 << 16 };
static T work[LWORK];
static hybla_int info, ipiv[300];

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

/* SciPy passes such leading dimensions, and OpenBLAS takes them. */
static void empty_operands_may_have_no_leading_dimension(void) {
    FOR_ORDERS(n) {
        T *c = filled(n * n, 1);
        F(gemm)("T", "N", &n, &n, INT(0), VALUE(1), NULL, INT(0), NULL, INT(0), VALUE(2), c, &n);
        F(gemm)("N", "N", INT(0), &n, &n, VALUE(1), NULL, INT(0), c, &n, VALUE(0), NULL, INT(0));
        F(syrk)("L", "T", &n, INT(0), VALUE(1), NULL, INT(0), VALUE(3), c, &n);
        F(syr2k)("U", "T", &n, INT(0), VALUE(1), NULL, INT(0), NULL, INT(0), VALUE(5), c, &n);
        F(symm)("L", "U", INT(0), &n, VALUE(1), NULL, INT(0), NULL, INT(0), VALUE(0), NULL, INT(0));
        F(trsm)("L", "U", "N", "N", INT(0), &n, VALUE(1), NULL, INT(0), NULL, INT(0));
        FOR(j, n) FOR(i, n) CHECK(c[j * n + i] == 2 * (i >= j ? 3 : 1) * (i <= j ? 5 : 1));
    }
}

/* OpenBLAS's letter for the conjugate without a transposition. */
static void r_conjugates(void) {
    FOR_ORDERS(n) {
        T *a = integers(n * n), *c = filled(n * n, NAN), *lu = identity(n);
        F(gemm)("R", "N", &n, &n, &n, VALUE(1), a, &n, lu, &n, VALUE(0), c, &n);
        FOR(i, n * n) CHECK(c[i] == conj(a[i]));
        lu[1] = 2 + UNIT;
        F(gemm)("R", "N", &n, &n, &n, VALUE(1), lu, &n, a, &n, VALUE(0), c, &n);
        F(getrf)(&n, &n, lu, &n, ipiv, &info);
        F(getrs)("R", &n, &n, lu, &n, ipiv, c, &n, &info);
        FOR(i, n * n) CHECK(fabs(c[i] - a[i]) <= 64 * EPSILON);
    }
}

/* With a triangle of ones, each result is a partial sum of its line of B, or a difference. */
static void nan_reaches_only_what_depends_on_it(void) {
    for (hybla_int n = 3; n < 100; n += n + 2) FOR(form, 32) FOR(solves, 2) {
        const int is_right = form & 1, is_upper = form >> 1 & 1, is_transposed = form >> 2 & 1;
        const int goes_down = (is_upper == is_transposed) != is_right;
        const hybla_int along = is_right ? n : 1, across = is_right ? 1 : n, at = n / 2, line = n - 2;
        T *a = filled(n * n, 1), *b = filled(n * n, 1);
        b[at * along + line * across] = form & 8 ? INFINITY : NAN;
        (solves ? F(trsm) : F(trmm))(is_right ? "R" : "L", is_upper ? "U" : "L", is_transposed ? "T" : "N",
                                     form & 16 ? "U" : "N", &n, &n, VALUE(2), a, &n, b, &n);
        FOR(j, n) FOR(i, n) {
            const T x = b[i * along + j * across];
            const hybla_int terms = goes_down ? i + 1 : n - i;
            if (j != line || (goes_down ? i < at : i > at)) CHECK(x == 2 * (solves ? terms == 1 : terms));
            else if (!solves && !IS_COMPLEX && form & 8) CHECK(x == INFINITY);
            else CHECK(!isfinite(creal(x)));
        }
    }
}

static void a_bad_pivot_makes_no_nan(void) {
    for (hybla_int n = 3; n < 400; n *= 5) FOR(is_upper, 2) FOR(is_zero, 2) {
        T *a = filled(n * n, 1);
        const hybla_int at = n / 3;
        /* The factor is all ones, as far as it goes. */
        FOR(j, n) FOR(i, n) a[j * n + i] = 1 + (i < j ? i : j);
        a[at * n + at] -= is_zero ? 1 : 5;
        F(potrf)(is_upper ? "U" : "L", &n, a, &n, &info);
        CHECK(info == at + 1 && a[at * n + at] == (is_zero ? 0 : -4));
        FOR(i, n * n) CHECK(isfinite(creal(a[i])) && isfinite(cimag(a[i])));
        FOR(j, at) FOR(i, n - j) CHECK(a[is_upper ? (j + i) * n + j : j * n + j + i] == 1);
    }
}

static void graded_rows_keep_their_digits(void) {
    for (hybla_int n = 4; n <= 100; n *= 5) {
        T *a = integers(n * n), *x = integers(n), *b = filled(n, 0);
        FOR(i, n) {
            const int reach = IS_SINGLE ? 50 : 450;
            a[i * n + i] += 8 * n;
            FOR(j, n) b[i] += (a[j * n + i] *= ldexp(1.0, reach - 2 * reach * i / (n - 1))) * x[j];
        }
        F(gels)("N", &n, &n, INT(1), a, &n, b, &n, work, INT(LWORK), &info);
        FOR(i, n) CHECK(fabs(b[i] - x[i]) <= 200 * EPSILON);
    }
}

/* LAPACK's latdf, and so tgsyl, reads it there. */
static void gecon_leaves_a_null_vector_in_its_workspace(void) {
    T lu[] = {1, 0, 1, 0x1p-20}, more[4];
    Real rcond;
    work[2] = work[3] = NAN;
    F(gecon)("1", INT(2), lu, INT(2), &(Real){1}, &rcond, work, (void *)more, &info);
    CHECK(info == 0 && work[3] == 0x1p20 && work[2] == -work[3]);
}

static void least_squares_spreads_an_infinity(void) {
    T a[] = {1, INFINITY, 1, 2, 1, 3}, b[] = {1, 2, 3};
    F(gels)("N", INT(3), INT(2), INT(1), a, INT(3), b, INT(3), work, INT(LWORK), &info);
    CHECK(info == 0 && IS_NAN(b[0]) && IS_NAN(b[1]));
}

#if !IS_SINGLE
/* Gives ITER. An upper case letter names the triangle for Cholesky, and "" means LU. */
static hybla_int solve_mixed(const char *uplo, hybla_int n, T *a, const T *b, T *x) {
    hybla_int iter = 99;
#if IS_COMPLEX
    if (*uplo) FORTRAN(zcposv)(uplo, &n, INT(2), a, &n, b, &n, x, &n, NULL, NULL, NULL, &iter, &info);
    else FORTRAN(zcgesv)(&n, INT(2), a, &n, ipiv, b, &n, x, &n, NULL, NULL, NULL, &iter, &info);
#else
    if (*uplo) FORTRAN(dsposv)(uplo, &n, INT(2), a, &n, b, &n, x, &n, NULL, NULL, &iter, &info);
    else FORTRAN(dsgesv)(&n, INT(2), a, &n, ipiv, b, &n, x, &n, NULL, NULL, &iter, &info);
#endif
    return iter;
}

static void mixed_precision_says_what_it_did(void) {
    FOR_ORDERS(n) FOR(method, 3) FOR(is_huge, 2) {
        const char *uplo = (const char *[]){"", "L", "U"}[method];
        T *a = integers(n * n), *exact = integers(2 * n), *b = filled(2 * n, 0), *x = filled(2 * n, NAN);
        FOR(j, n) FOR(i, j + 1) a[i * n + j] = conj(a[j * n + i] = i == j ? 7 * n : a[j * n + i]);
        FOR(i, n * n) a[i] *= is_huge ? 0x1p200 : 1;
        F(gemm)("N", "N", &n, INT(2), &n, VALUE(1), a, &n, exact, &n, VALUE(0), b, &n);
        FOR(j, n) FOR(i, n) if (method && i != j && (i > j) == (method == 2)) a[j * n + i] = NAN;
        const T *old = copy_of(a, n * n);
        const hybla_int iter = solve_mixed(uplo, n, a, b, x);
        CHECK(info == 0 && (is_huge ? iter == -2 : iter > 0 && iter < 5));
        CHECK((memcmp(a, old, n * n * sizeof *a) != 0) == is_huge);
        FOR(i, 2 * n) CHECK(fabs(x[i] - exact[i]) <= 100 * EPSILON);
        if (!method) FOR(i, n) CHECK(ipiv[i] == i + 1);

        CHECK(solve_mixed(uplo, n, filled(n * n, 1), b, x) == -3 && info == 2);
        /* Only single precision finds this one singular. */
        a = identity(n), a[1] = a[n] = 1, a[n + 1] = 1 + 0x1p-40;
        CHECK(solve_mixed(uplo, n, a, filled(2 * n, 1), x) == -3 && info == 0);
        FOR(i, 2 * n) CHECK(x[i] == (i % n != 1));
    }
}
#endif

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
    CASE(empty_operands_may_have_no_leading_dimension);
    CASE(r_conjugates);
    CASE(nan_reaches_only_what_depends_on_it);
    CASE(a_bad_pivot_makes_no_nan);
    CASE(graded_rows_keep_their_digits);
    CASE(gecon_leaves_a_null_vector_in_its_workspace);
    CASE(least_squares_spreads_an_infinity);
#if !IS_SINGLE
    CASE(mixed_precision_says_what_it_did);
#endif
    return 2;
}
