/* Norms, condition estimates and pivoted QR on matrices with known answers, with traps on. */

#define _GNU_SOURCE
#include <fenv.h>

#include "precision.h"

#if IS_COMPLEX
#define MORE_WORK Real
#define GEQP3(...) F(geqp3)(__VA_ARGS__, reals, &info)
#else
#define MORE_WORK hybla_int
#define GEQP3(...) F(geqp3)(__VA_ARGS__, &info)
#endif
#define IS_NEAR(x, y) (fabs((x) - (y)) <= 200 * EPSILON * fabs(y))

enum { ROOM = 1024 };
static T work[ROOM];
static Real reals[ROOM], rcond;
static MORE_WORK more[ROOM];
static hybla_int info;

static void norms_read_one_triangle(hybla_int n) {
    FOR(is_upper, 2) {
        const char *uplo = is_upper ? "U" : "l";
        const hybla_int lda = n + 2;
        T *full = integers(n * n), *half = filled(lda * n, NAN);
        FOR(j, n) FOR(i, j + 1) full[i * n + j] = full[j * n + i] = i == j ? creal(full[j * n + i]) : full[j * n + i];
        FOR(j, n) FOR(i, n) if (i == j || (i < j) == is_upper) half[j * lda + i] = full[j * n + i];
        FOR(kind, 6) {
            const char *norm = &"M1oIFe"[kind];
            const Real expected = F(lange)(norm, &n, &n, full, &n, reals);
            CHECK(IS_NEAR(F(lansy)(norm, uplo, &n, half, &lda, reals), expected));
#if IS_COMPLEX
            T *hermitian = copy_of(half, lda * n);
            FOR(i, n) hermitian[i * lda + i] += 99 * UNIT;
            CHECK(IS_NEAR(F(lanhe)(norm, uplo, &n, hermitian, &lda, reals), expected));
#endif
        }
    }
    const T *twos = filled(4 * n, -2);
    const Real expected[] = {2, 8, 2 * n, 4 * sqrt((Real)n)};
    FOR(kind, 4) CHECK(IS_NEAR(F(lange)(&"MOIF"[kind], INT(4), &n, twos, INT(4), reals), expected[kind]));
    const Real scales[] = {HUGE_SCALE, 1 / HUGE_SCALE};
    FOR(which, 2) CHECK(IS_NEAR(F(lange)("F", &n, &n, filled(n * n, scales[which]), &n, reals), n * scales[which]));
    CHECK(F(lange)("F", INT(0), &n, NULL, INT(0), NULL) == 0);
}

/* With -1 above a unit diagonal, U has an inverse of all ones, so its condition number is 2n. */
static T *bidiagonal(hybla_int n, Real scale) {
    T *u = filled(n * n, 0);
    FOR(j, n) u[j * n + j] = scale;
    FOR(j, n - 1) u[(j + 1) * n + j] = -scale;
    return u;
}

static void estimates_ignore_the_scale(hybla_int n) {
    const Real scales[] = {1, HUGE_SCALE * 0x1p16, 1 / HUGE_SCALE / 0x1p16, SUBNORMAL};
    FOR(which, 4) FOR(kind, 2) {
        const Real scale = scales[which], exact = (Real)0.5 / n;
        const T *u = bidiagonal(n, scale);
        F(gecon)(&"1I"[kind], &n, u, &n, &(Real){2 * scale}, &rcond, work, more, &info);
        CHECK(info == 0 && IS_NEAR(rcond, exact));
        F(trcon)(&"1I"[kind], "U", "N", &n, u, &n, &rcond, work, more, &info);
        CHECK(info == 0 && IS_NEAR(rcond, exact));
        F(trcon)(&"1I"[kind], "L", "U", &n, u, &n, &rcond, work, more, &info);
        CHECK(info == 0 && IS_NEAR(rcond, 1));
        /* The inverse of U'U holds n - max(i, j), counted from 0. */
        F(pocon)("U", &n, bidiagonal(n, sqrt(scale)), &n, &scale, &rcond, work, more, &info);
        CHECK(info == 0 && IS_NEAR(rcond, (Real)2 / (n * (n + 1))));
    }
}

static void only_a_true_overflow_gives_zero(hybla_int n) {
    const Real root = sqrt(HUGE_SCALE), firsts[] = {root, HUGE_SCALE, 1}, lasts[] = {1 / root, 1 / HUGE_SCALE, 0};
    FOR(which, 3) {
        T *a = identity(n);
        a[0] = firsts[which], a[n * n - 1] = lasts[which];
        const Real exact = which == 0 ? 1 / HUGE_SCALE : 0;
        F(gecon)("O", &n, a, &n, &firsts[which], &rcond, work, more, &info);
        CHECK(info == 0 && IS_NEAR(rcond, exact));
        F(trcon)("I", "L", "N", &n, a, &n, &rcond, work, more, &info);
        CHECK(info == 0 && IS_NEAR(rcond, exact));
    }
}

static void fixed_columns_come_first(hybla_int n) {
    /* Orthogonal columns that grow, of which the first and the middle one are fixed. */
    const hybla_int lda = n + 1;
    T *a = filled(lda * n, 0), *tau = filled(n, 0);
    hybla_int *jpvt = calloc(n, sizeof *jpvt), next = n;
    FOR(j, n) a[j * lda + (j + 1) % n] = j + 1, a[j * lda + n] = -7;
    jpvt[0] = -1, jpvt[n / 2] = 5;
    GEQP3(&n, &n, a, &lda, jpvt, tau, work, INT(-1));
    CHECK(info == 0 && creal(work[0]) == 32 * (n + 1) + (IS_COMPLEX ? 0 : 2 * n) && jpvt[0] == -1);
    GEQP3(&n, &n, a, &lda, jpvt, tau, work, INT(IS_COMPLEX ? n + 1 : 3 * n + 1));
    CHECK(info == 0 && jpvt[0] == 1 && jpvt[1] == n / 2 + 1);
    FOR(j, n) {
        if (next == n / 2 + 1) next--;
        CHECK(j < 2 || jpvt[j] == next--);
        CHECK(IS_NEAR(fabs(a[j * lda + j]), (Real)jpvt[j]) && a[j * lda + n] == -7);
    }
}

static void dependent_columns_raise_no_exception(hybla_int n) {
    const Real values[] = {0, 1, HUGE_SCALE, 1 / HUGE_SCALE};
    FOR(which, 4) {
        T *a = filled(n * n, values[which]);
        GEQP3(&n, &n, a, &n, calloc(n, sizeof(hybla_int)), filled(n, 0), work, INT(ROOM));
        CHECK(info == 0 && IS_NEAR(fabs(a[0]), sqrt((Real)n) * values[which]));
        CHECK(fabs(a[n + 1]) <= n * EPSILON * fabs(a[0]));
    }
}

int main(void) {
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    for (hybla_int n = 3; n < 200; n *= 4) {
        norms_read_one_triangle(n);
        estimates_ignore_the_scale(n);
        only_a_true_overflow_gives_zero(n);
        fixed_columns_come_first(n);
        dependent_columns_raise_no_exception(n);
    }
    fedisableexcept(FE_ALL_EXCEPT);
    F(gecon)("O", INT(2), identity(2), INT(2), &(Real){NAN}, &rcond, work, more, &info);
    CHECK(info == 0 && isnan(rcond));
    F(trcon)("O", "U", "N", INT(2), filled(4, NAN), INT(2), &rcond, work, more, &info);
    CHECK(info == 0 && rcond == 0);
    return 0;
}
