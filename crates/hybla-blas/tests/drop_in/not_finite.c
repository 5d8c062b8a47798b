/* What reference LAPACK 3.11's unblocked code gives for NaN and infinity. */

#include "precision.h"

#if IS_COMPLEX
#define MORE_WORK Real
#else
#define MORE_WORK hybla_int
#endif

enum { ROOM = 1024 };
static T work[ROOM];
static Real reals[ROOM], rcond;
static MORE_WORK more[ROOM];
static hybla_int info;

/* A lower triangle of order 3 by columns. Then `ipiv` and `info` for it, and for the upper triangle
 * that is eliminated in the same order, with rows counted in that order. */
static const struct {
    Real lower[6];
    hybla_int answers[2][4];
} CASES[] = {
    /* A search finds a NaN only if it starts there. */
    {{1, 0, 0, 0, NAN, 0}, {{1, -3, -3, 0}, {1, -3, -3, 0}}},
    {{0, NAN, 0, 0, 0, 1}, {{2, 2, 3, 2}, {1, 2, 3, 1}}},
    {{1, NAN, 0, 9, 1, 1}, {{2, 2, 3, 2}, {1, 2, 3, 2}}},
    {{1, 1, NAN, 2, 1, 9}, {{1, -3, -3, 0}, {3, -3, -3, 0}}},
    {{0, 1, 0, 9, NAN, 1}, {{-2, -2, 3, 3}, {-2, -2, 3, 3}}},
    {{0, 0, 1, 1, NAN, 9}, {{3, 2, 3, 2}, {-3, -3, 3, 3}}},
    /* A pivot that is NaN eliminates nothing. */
    {{NAN, 1, 1, 0, 1, 0}, {{1, -3, -3, 1}, {1, -3, -3, 1}}},
    /* Nor does an infinite one. */
    {{1, INFINITY, 0, INFINITY, 0, 1}, {{2, 2, 3, 0}, {2, 2, 3, 0}}},
    /* An infinity beside the rival lets a zero stay, and divide its column. */
    #if IS_COMPLEX
    {{0, 1, 1, 1, INFINITY, 1}, {{1, 2, 3, 2}, {1, 2, 3, 2}}},
#else
    {{0, 1, 1, 1, INFINITY, 1}, {{1, -3, -3, 0}, {1, -3, -3, 0}}},
#endif
};

/* The matrix comes last in the order of elimination, after a part of the identity. */
static void check_pivots(hybla_int n, int is_upper, int is_hermitian, const Real *lower, const hybla_int *answer) {
#define TURNED(i) (is_upper ? n - 1 - (i) : (i))
    const hybla_int lead = n - 3;
    T *a = identity(n);
    hybla_int *ipiv = calloc(n, sizeof *ipiv);
    FOR(j, 3) FOR(i, 3) if (i >= j) a[TURNED(lead + j) * n + TURNED(lead + i)] = *lower++;
    if (!is_hermitian) F(sytrf)(is_upper ? "U" : "L", &n, a, &n, ipiv, work, INT(1), &info);
#if IS_COMPLEX
    if (is_hermitian) F(hetrf)(is_upper ? "U" : "L", &n, a, &n, ipiv, work, INT(1), &info);
#endif
    FOR(i, 3) CHECK(ipiv[TURNED(lead + i)] == (answer[i] < 0 ? -1 : 1) * (TURNED(lead + labs(answer[i]) - 1) + 1));
    CHECK(info == (answer[3] ? TURNED(lead + answer[3] - 1) + 1 : 0));
}

static void indefinite_pivots(hybla_int n) {
    FOR(is_upper, 2) FOR(is_hermitian, 1 + IS_COMPLEX) {
        FOR(i, (hybla_int)(sizeof CASES / sizeof *CASES)) {
            check_pivots(n, is_upper, is_hermitian, CASES[i].lower, CASES[i].answers[is_upper]);
        }
        const Real infinite_pair[] = {1, 0, INFINITY, 1, 0, 1};
        check_pivots(n, is_upper, is_hermitian, infinite_pair, (hybla_int[]){-3, -3, 3, is_hermitian ? 3 : 0});
    }
}

static void estimates(hybla_int n) {
    FOR(is_on_diagonal, 2) FOR(is_norm_nan, 2) {
        const Real norm = is_norm_nan ? NAN : 1;
        T *a = identity(n);
        a[is_on_diagonal ? n + 1 : n + 2] = NAN;
        F(gecon)("I", &n, a, &n, &norm, &rcond, work, more, &info);
        CHECK(info == 0 && (is_on_diagonal ? rcond == 0 : isnan(rcond)));
        /* Octave's inv tells an infinite matrix from a singular one by this. */
        F(gecon)("1", &n, a, &n, &(Real){INFINITY}, &rcond, work, more, &info);
        CHECK(info == 0 && isnan(rcond));
        F(pocon)("L", &n, a, &n, &norm, &rcond, work, more, &info);
        CHECK(info == 0 && (is_on_diagonal ? rcond == 0 : isnan(rcond)));
    }
}

static void norms(hybla_int n) {
    T *a = identity(n);
    Real *parts = (Real *)&a[1];
    parts[IS_COMPLEX] = NAN, parts[0] = INFINITY;
    FOR(kind, 3) CHECK(F(lange)(&"MOI"[kind], &n, &n, a, &n, reals) == INFINITY);
    FOR(kind, 3) CHECK(F(lansy)(&"MOI"[kind], "L", &n, a, &n, reals) == INFINITY);
    const Real frobenius = F(lange)("F", &n, &n, a, &n, reals);
    CHECK(IS_COMPLEX ? isnan(frobenius) : frobenius == INFINITY);
}

int main(void) {
    FOR_ORDERS(n) indefinite_pivots(n), estimates(n), norms(n);
    return 0;
}
