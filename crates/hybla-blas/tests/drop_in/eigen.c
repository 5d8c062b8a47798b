/* The Hermitian eigensolvers on matrices with known answers, with traps on. */

#include "spectral.h"

#define LENGTHS(lwork, lrwork, liwork) work, INT(lwork), IF_COMPLEX(rwork, INT(lrwork)) iwork, INT(liwork), &info
#define ROOM LENGTHS(AMPLE, AMPLE, AMPLE)
#define REAL(value) (&(Real){value})

/* Integers around zero. */
static Real *spectrum(hybla_int n) {
    Real *d = reals(n);
    FOR(i, n) d[i] = i - n / 3;
    return d;
}

static void all_pairs(hybla_int n) {
    const Real *d = spectrum(n);
    const T *h = reflection(n), *full = composed(n, n, n, h, d, h);
    const hybla_int lda = n + GAP;
    Real scale;
    FOR_SCALES(scale) FOR(turn, 4) {
        const char *job = turn & 1 ? "V" : "n", *uplo = turn & 2 ? "U" : "L";
        T *a = stored(*uplo, n, n, full, scale);
        Real *w = reals(n);
        FOR(i, n) a[i * lda + i] += 9 * scale * UNIT;
        if (scale == 1) EIGEN(ev)(job, uplo, &n, a, &lda, w, work, INT(IS_COMPLEX ? 2 * n - 1 : 3 * n - 1), IF_COMPLEX(rwork) &info);
        else EIGEN(evd)(job, uplo, &n, a, &lda, w, ROOM);
        CHECK(info == 0);
        check_values(n, w, d, scale, n), check_gaps(n, n, a);
        if (turn & 1) check_vectors(n, n, a, lda, h);
        else FOR(j, n) FOR(i, j) CHECK(IS_NAN(turn & 2 ? a[i * lda + j] : a[j * lda + i]));
    }
}

static void ranges(hybla_int n) {
    const Real *d = spectrum(n);
    const T *h = reflection(n), *full = composed(n, n, n, h, d, h);
    const hybla_int lda = n + GAP, first = n / 2, count = (n + 3) / 4;
    FOR(turn, 4) {
        const char *job = turn & 1 ? "V" : "N";
        T *a = stored('U', n, n, full, 1), *z = filled(lda * (count + 1), UNTOUCHED);
        Real *w = reals(n);
        hybla_int m;
        /* Neither the other bounds nor the supports may be touched. */
        if (turn & 2) EIGEN(evr)(job, "I", "U", &n, a, &lda, NULL, NULL, INT(first + 1), INT(first + count), REAL(0), &m, w, z, &lda, n > 1 ? NULL : (hybla_int[2]){0}, ROOM);
        else EIGEN(evr)(job, "V", "U", &n, a, &lda, REAL(d[first] - 0.5), REAL(d[first] + count - 0.5), NULL, NULL, REAL(0), &m, w, z, &lda, NULL, ROOM);
        CHECK(info == 0 && m == count && z[turn & 1 ? lda * count : 0] == UNTOUCHED);
        check_values(count, w, d + first, 1, n), check_gaps(n, count, z);
        if (turn & 1) check_vectors(n, count, z, lda, h + first * n);
    }
}

static void a_range_is_open_below_and_supports_are_tight(void) {
    const T diagonal[9] = {[0] = 4, [4] = 1, [8] = 2};
    const Real bounds[][2] = {{1, 2}, {2, 4}, {4, INFINITY}, {-INFINITY, 2}};
    const hybla_int counts[] = {1, 1, 0, 2}, n = 3;
    hybla_int m, supports[6];
    Real w[3];
    T z[9];
    FOR(i, 4) {
        EIGEN(evr)("V", "V", "L", &n, copy_of(diagonal, 9), &n, bounds[i], bounds[i] + 1, NULL, NULL, REAL(0), &m, w, z, &n, NULL, ROOM);
        CHECK(info == 0 && m == counts[i] && (m == 0 || w[m - 1] == bounds[i][1]));
    }
    EIGEN(evr)("V", "A", "L", &n, copy_of(diagonal, 9), &n, NULL, NULL, NULL, NULL, REAL(0), &m, w, z, &n, supports, ROOM);
    CHECK(info == 0 && m == 3 && memcmp(supports, (hybla_int[]){2, 2, 3, 3, 1, 1}, sizeof supports) == 0);
}

/* With B = GG^H, the vectors are the columns of G's inverse adjoint, or for the third kind of G. */
static void pencils(hybla_int n) {
    Real *d = spectrum(n), *ones = reals(n), *s = reals(n), *reciprocals = reals(n);
    FOR(i, n) ones[i] = 1, s[i] = 1 + (Real)(i % 3) / 4, reciprocals[i] = 1 / s[i];
    const T *p = reflection(n), *q = reflection(n), *g = composed(n, n, n, p, s, q);
    const T *inverse = composed(n, n, n, p, reciprocals, q), *definite = composed(n, n, n, g, ones, g);
    const hybla_int lda = n + GAP;
    for (hybla_int kind = 1; kind <= 3; kind++) FOR(turn, 3) {
        const char *job = turn ? "V" : "N", *uplo = turn & 1 ? "U" : "L";
        const T *basis = kind == 1 ? g : inverse;
        T *a = stored(*uplo, n, n, composed(n, n, n, basis, d, basis), 1);
        T *b = stored(*uplo, n, n, definite, 1), *factor = copy_of(b, lda * n);
        Real *w = reals(n);
        EIGEN(gvd)(&kind, job, uplo, &n, a, &lda, b, &lda, w, ROOM);
        CHECK(info == 0);
        check_values(n, w, d, 1, n), check_gaps(n, n, a);
        if (turn) check_vectors(n, n, a, lda, kind == 3 ? g : inverse);
        F(potrf)(uplo, &n, factor, &lda, &info);
        FOR(i, lda * n) CHECK(IS_NAN(factor[i]) ? IS_NAN(b[i]) : fabs(b[i] - factor[i]) <= 30 * EPSILON);
    }
}

static void bad_matrices(hybla_int n) {
    hybla_int m;
    FOR(turn, 8) {
        T *a = identity(n), *z = filled(n * n, 0);
        Real *w = reals(n);
        a[n - 1] = turn & 4 ? NAN : INFINITY;
        if (turn % 4 == 0) EIGEN(ev)("N", "L", &n, z = a, &n, w, work, INT(AMPLE), IF_COMPLEX(rwork) &info);
        if (turn % 4 == 1) EIGEN(evd)("V", "L", &n, z = a, &n, w, ROOM);
        if (turn % 4 == 2) EIGEN(evr)("V", "A", "L", &n, a, &n, NULL, NULL, NULL, NULL, REAL(0), &m, w, z, &n, NULL, ROOM);
        if (turn % 4 == 3) EIGEN(gvd)(INT(1), "V", "L", &n, z = a, &n, identity(n), &n, w, ROOM);
        CHECK(info == 1 && w[n] == UNTOUCHED);
        FOR(i, n) CHECK(isnan(w[i]) && (turn % 4 == 0 || IS_NAN(z[i * n + i])));
    }
    FOR(which, 3) {
        T *b = identity(n);
        b[n * n - 1] = (Real[]){-1, NAN, INFINITY}[which];
        EIGEN(gvd)(INT(1), "N", "U", &n, identity(n), &n, b, &n, reals(n), ROOM);
        CHECK(info == 2 * n);
    }
}

static void arguments(void) {
    const hybla_int n = 5, lwork = IS_COMPLEX ? 35 : 81;
    hybla_int m = -1;
    EIGEN(evd)("V", "L", &n, NULL, &n, NULL, LENGTHS(0, 0, -1));
    CHECK(info == 0 && work[0] == lwork && iwork[0] == 28);
#if IS_COMPLEX
    CHECK(rwork[0] == 76);
    REFUSED(13, EIGEN(gvd)(INT(1), "V", "L", &n, NULL, &n, NULL, &n, NULL, LENGTHS(lwork, 75, 0)));
#endif
    /* The reference's size would not fit 32 bits. */
    EIGEN(evd)("V", "L", INT(50000), NULL, INT(50000), NULL, LENGTHS(-1, -1, -1));
    CHECK(info == 0 && work[0] == 1 << 30);
    work[0] = iwork[0] = 0;
    EIGEN(gvd)(INT(1), "V", "L", &n, identity(n), &n, identity(n), &n, reals(n), LENGTHS(lwork, 76, 28));
    CHECK(info == 0 && work[0] == lwork && iwork[0] == 28);
    REFUSED(1, EIGEN(gvd)(INT(4), "?", "L", &n, NULL, &n, NULL, &n, NULL, ROOM));
    REFUSED(2, EIGEN(gvd)(INT(3), "?", "?", &n, NULL, &n, NULL, &n, NULL, ROOM));
    REFUSED(3, EIGEN(gvd)(INT(1), "V", "?", INT(-1), NULL, &n, NULL, &n, NULL, ROOM));
    REFUSED(4, EIGEN(gvd)(INT(1), "V", "L", INT(-1), NULL, INT(0), NULL, &n, NULL, ROOM));
    REFUSED(6, EIGEN(gvd)(INT(1), "V", "L", &n, NULL, INT(4), NULL, INT(4), NULL, ROOM));
    REFUSED(8, EIGEN(gvd)(INT(1), "V", "L", &n, NULL, &n, NULL, INT(4), NULL, LENGTHS(0, 0, 0)));
    REFUSED(11, EIGEN(gvd)(INT(1), "V", "L", &n, NULL, &n, NULL, &n, NULL, LENGTHS(lwork - 1, 0, 0)));
    REFUSED(IS_COMPLEX ? 15 : 13, EIGEN(gvd)(INT(1), "V", "L", &n, NULL, &n, NULL, &n, NULL, LENGTHS(lwork, 76, 27)));
    REFUSED(8, EIGEN(evr)("N", "V", "L", &n, NULL, &n, REAL(NAN), REAL(1), NULL, NULL, NULL, &m, NULL, NULL, &n, NULL, ROOM));
    EIGEN(evr)("V", "I", "L", INT(0), NULL, &n, NULL, NULL, INT(1), INT(0), NULL, &m, NULL, NULL, &n, NULL, ROOM);
    CHECK(info == 0 && m == 0);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        const hybla_int n = atoi(argv[i]);
        feenableexcept(TRAPS);
        all_pairs(n), ranges(n), pencils(n);
        fedisableexcept(TRAPS);
        bad_matrices(n);
    }
    a_range_is_open_below_and_supports_are_tight(), arguments();
    CHECK(refused == 0);
    return 0;
}
