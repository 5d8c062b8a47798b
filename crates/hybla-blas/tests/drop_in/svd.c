/* The SVD and least squares of any rank on matrices with known answers, with traps on. */

#include "spectral.h"

#define ROOM work, INT(AMPLE), IF_COMPLEX(rwork) iwork, &info
#define GESVD_ROOM work, INT(AMPLE), IF_COMPLEX(rwork) &info
#define MIN(x, y) ((x) < (y) ? (x) : (y))
#define MAX(x, y) ((x) < (y) ? (y) : (x))

/* Integers that fall from 2k, and zeros from the rank on. */
static Real *spectrum(hybla_int k, hybla_int rank) {
    Real *d = reals(k);
    FOR(i, k) d[i] = i < rank ? 2 * k - i : 0;
    return d;
}

/* The first k vectors are known, and any others complete the basis. */
static void check_side(char job, hybla_int n, hybla_int k, const T *found, hybla_int leading, const T *expected) {
    check_vectors(n, k, found, leading, expected);
    if (job != 'A') return;
    const T *rows = adjoint(n, n, found, leading), *gram = product("NC", n, n, n, rows, rows);
    FOR(j, n) FOR(i, n) CHECK(fabs(gram[j * n + i] - (i == j)) <= 30 * n * EPSILON);
}

static void every_job(hybla_int m, hybla_int n) {
    const hybla_int k = MIN(m, n), lda = m + GAP, ldvt = n + GAP;
    const Real *d = spectrum(k, k);
    const T *left = reflection(m), *right = reflection(n), *full = composed(m, n, k, left, d, right);
    /* One letter is for gesdd, and two are for gesvd. */
    const char *jobs[] = {"N", "S", "A", "O", "NN", "ON", "NO", "AS", "SO", "OA"};
    FOR(turn, 10) {
        const char *job = jobs[turn];
        const char of_u = !job[1] && *job == 'O' && m < n ? 'S' : *job;
        const char of_vt = job[1] ? job[1] : *job == 'O' && m >= n ? 'S' : *job;
        const Real scale = (Real[]){1, HUGE_SCALE, 1 / HUGE_SCALE}[turn % 3];
        T *a = stored('G', m, n, full, scale), *u = filled(lda * (m + 1), UNTOUCHED), *vt = filled(ldvt * n, UNTOUCHED);
        const hybla_int cols = of_u == 'A' ? m : of_u == 'S' ? k : 0, rows = of_vt == 'A' ? n : of_vt == 'S' ? k : 0;
        Real *s = reals(k);
        if (job[1]) F(gesvd)(job, job + 1, &m, &n, a, &lda, s, u, cols ? &lda : INT(1), vt, rows ? &ldvt : INT(1), GESVD_ROOM);
        else F(gesdd)(job, &m, &n, a, &lda, s, u, cols ? &lda : INT(1), vt, rows ? &ldvt : INT(1), ROOM);
        CHECK(info == 0 && u[cols * lda] == UNTOUCHED);
        FOR(j, n) CHECK(vt[j * ldvt + rows] == UNTOUCHED);
        check_values(k, s, d, scale, 2 * k), check_gaps(m, n, a), check_gaps(m, m, u);
        const T *found = of_u == 'O' ? a : u, *v = of_vt == 'O' ? adjoint(k, n, a, lda) : adjoint(rows, n, vt, ldvt);
        if (of_u != 'N') check_side(of_u, m, k, found, lda, left);
        if (of_vt != 'N') check_side(of_vt, n, k, v, n, right);
        if (of_u == 'N' || of_vt == 'N') continue;
        const T *again = composed(m, n, k, adjoint(k, m, adjoint(m, k, found, lda), k), d, v);
        FOR(i, m * n) CHECK(fabs(again[i] - full[i]) <= (30 + k) * EPSILON * 2 * k);
    }
}

/* Each column of B has a scale of its own, and so has A. */
static void least_norm(hybla_int m, hybla_int n, hybla_int rank) {
    const hybla_int k = MIN(m, n), most = MAX(m, n), lda = m + GAP, ldb = most + GAP, sides = 2;
    Real *d = spectrum(k, rank), *reciprocals = reals(k), scale;
    FOR(i, k) reciprocals[i] = i < rank ? 1 / d[i] : 0;
    const T *left = reflection(m), *right = reflection(n), *full = composed(m, n, k, left, d, right), *given = integers(m * sides);
    const T *x = product("NN", n, sides, m, composed(n, m, k, right, reciprocals, left), given), *fit = product("NN", m, sides, n, full, x);
    FOR_SCALES(scale) {
        const Real of_b[] = {scale == 1 ? HUGE_SCALE : scale, scale == 1 ? 1 / HUGE_SCALE : 1};
        T *a = stored('G', m, n, full, scale), *b = stored('G', most, sides, filled(most * sides, NAN), 1);
        FOR(j, sides) FOR(i, m) b[j * ldb + i] = given[j * m + i] * of_b[j];
        Real *s = reals(k);
        hybla_int found;
        F(gelsd)(&m, &n, &sides, a, &lda, b, &ldb, s, &(Real){1e-3}, &found, ROOM);
        CHECK(info == 0 && found == rank);
        check_values(k, s, d, scale, 2 * k), check_gaps(m, n, a), check_gaps(most, sides, b);
        FOR(j, sides) {
            Real expected = 0, below = 0;
            FOR(i, n) CHECK(fabs(b[j * ldb + i] * (scale / of_b[j]) - x[j * n + i]) <= 30 * most * EPSILON / k);
            FOR(i, m) expected += pow(fabs(given[j * m + i] - fit[j * m + i]), 2);
            FOR(i, m - n) below += pow(fabs(b[j * ldb + n + i] * (1 / of_b[j])), 2);
            CHECK(rank < n || fabs(below - expected) <= 30 * m * EPSILON * (1 + expected));
        }
    }
}

static void rcond_follows_the_reference(void) {
    const T diagonal[16] = {[0] = 1, [5] = 0.25, [10] = EPSILON, [15] = EPSILON / 2};
    const Real rconds[] = {-1, 0, 1, 0.25, 0.125, EPSILON / 4};
    const hybla_int ranks[] = {3, 3, 3, 1, 2, 4}, n = 4;
    FOR(which, 6) {
        T b[4] = {1, 0.25, EPSILON, EPSILON / 2};
        hybla_int rank;
        F(gelsd)(&n, &n, INT(1), copy_of(diagonal, 16), &n, b, &n, reals(n), &rconds[which], &rank, ROOM);
        CHECK(info == 0 && rank == ranks[which]);
        FOR(i, n) CHECK(fabs(b[i] - (i < rank)) <= 4 * EPSILON);
    }
}

/* The norm of A overflows, or its inverse does, but the solution is 1. */
static void the_ends_of_the_range(void) {
    FOR(which, 2) {
        const T entry = (which ? SUBNORMAL : IS_SINGLE ? FLT_MAX : DBL_MAX) * (1 + UNIT);
        T *b = filled(4, entry);
        hybla_int rank;
        F(gelsd)(INT(4), INT(1), INT(1), filled(4, entry), INT(4), b, INT(4), reals(1), &(Real){-1}, &rank, ROOM);
        CHECK(info == 0 && rank == 1 && fabs(b[0] - 1) <= 8 * EPSILON);
    }
}

static void bad_matrices(hybla_int n) {
    hybla_int rank;
    FOR(turn, 6) {
        const int is_nan = turn & 1;
        T *a = identity(n), *out = filled(n * n, 0);
        Real *s = reals(n);
        a[n - 1] = is_nan ? NAN : INFINITY;
        if (turn / 2 == 0) F(gesdd)("O", &n, &n, a, &n, s, NULL, &n, out, &n, ROOM);
        if (turn / 2 == 1) F(gesvd)("S", "N", &n, &n, a, &n, s, out, &n, NULL, &n, GESVD_ROOM);
        if (turn / 2 == 2) F(gelsd)(&n, &n, &n, a, &n, out, &n, s, &(Real){-1}, &rank, ROOM);
        CHECK(info == (turn == 1 ? -4 : 1) && s[n] == UNTOUCHED);
        FOR(i, n) CHECK(isnan(s[i]) && IS_NAN(out[i * n + i]));
    }
    T *b = filled(2 * n, 1);
    b[0] = INFINITY;
    F(gelsd)(&n, &n, INT(2), identity(n), &n, b, &n, reals(n), &(Real){-1}, &rank, ROOM);
    FOR(i, n) CHECK(info == 0 && IS_NAN(b[i]) && fabs(b[n + i] - 1) <= 4 * EPSILON);
}

static void queries_can_be_used(hybla_int m, hybla_int n) {
    const hybla_int most = MAX(m, n);
    hybla_int rank;
    FOR(turn, 3) FOR(is_call, 2) {
        const hybla_int lwork = is_call ? creal(work[0]) : -1;
        T *a = is_call ? integers(m * n) : NULL;
        work[0] = iwork[0] = 0;
        if (turn == 0) F(gesdd)("N", &m, &n, a, &m, reals(n), NULL, &m, NULL, &n, work, &lwork, IF_COMPLEX(rwork) iwork, &info);
        if (turn == 1) F(gesvd)("O", "N", &m, &n, a, &m, reals(n), NULL, &m, NULL, &n, work, &lwork, IF_COMPLEX(rwork) &info);
        if (turn == 2) F(gelsd)(&m, &n, INT(0), a, &m, NULL, &most, reals(n), &(Real){-1}, &rank, work, &lwork, IF_COMPLEX(rwork) iwork, &info);
        CHECK(info == 0 && creal(work[0]) >= most && (turn < 2 || iwork[0] >= 11 * MIN(m, n)));
    }
    REFUSED(12, F(gesdd)("N", &m, &n, NULL, &m, NULL, NULL, &m, NULL, &n, work, INT(2), IF_COMPLEX(rwork) iwork, &info));
    REFUSED(13, F(gesvd)("N", "N", &m, &n, NULL, &m, NULL, NULL, &m, NULL, &n, work, INT(2), IF_COMPLEX(rwork) &info));
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        const hybla_int n = atoi(argv[i]), shapes[][2] = {{n, n}, {2 * n + 1, n}, {n, n + 2}};
        feenableexcept(TRAPS);
        FOR(which, 3) {
            const hybla_int rows = shapes[which][0], cols = shapes[which][1];
            every_job(rows, cols), least_norm(rows, cols, n), least_norm(rows, cols, n / 2), queries_can_be_used(rows, cols);
        }
        fedisableexcept(TRAPS);
        bad_matrices(n);
    }
    rcond_follows_the_reference(), the_ends_of_the_range();
    F(gesdd)("A", INT(100), INT(100), NULL, INT(100), NULL, NULL, INT(100), NULL, INT(100), work, INT(-1), IF_COMPLEX(rwork) iwork, &info);
    CHECK(info == 0 && work[0] == (IS_COMPLEX ? 10300 : 30700));
    CHECK(refused == 0);
    return 0;
}
