/* Every routine with traps on, as in a Fortran program built with -ffpe-trap. A trap ends it with SIGFPE.
 *
 *     exceptions SMALLEST_ORDER LARGEST_ORDER */

#define _GNU_SOURCE
#include <fenv.h>
#include <malloc.h>

#include "precision.h"

enum { TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };
enum Kind { DOMINANT, IDENTITY, LARGE, SMALL, RANK_ONE, ZEROS, INDEFINITE, KINDS };

/* It is Hermitian. */
static T *matrix(enum Kind kind, hybla_int n) {
    T *a = kind == IDENTITY ? identity(n) : kind == RANK_ONE || kind == ZEROS ? filled(n * n, kind == RANK_ONE) : integers(n * n);
    const Real large = sqrt(HUGE_SCALE) * 0x1p20, scale = kind == LARGE ? large : kind == SMALL ? 1 / large : 1;
    FOR(j, n) FOR(i, j + 1) {
        T entry = i == j ? creal(a[j * n + i]) : a[j * n + i];
        if (i == j && (kind == DOMINANT || kind == LARGE || kind == SMALL || (kind == INDEFINITE && j != n / 2))) entry += 8 * n;
        if (i == j && kind == INDEFINITE && j == n / 2) entry = -1;
        a[j * n + i] = entry * scale, a[i * n + j] = conj(entry) * scale;
    }
    return a;
}

static void level3(const T *a, hybla_int n, hybla_int k, int is_regular) {
    T *b = integers(n * (n + k)), *c = filled(n * (n + k), 1);
    FOR(turn, 4) {
        const char *side = turn & 1 ? "R" : "L", *uplo = turn & 2 ? "U" : "L", *form = turn & 1 ? "T" : "N";
        const hybla_int rows = turn & 1 ? k : n, cols = turn & 1 ? n : k;
        const T beta = turn & 2 ? 0 : -1;
        F(gemm)(form, "N", &n, &k, &n, VALUE(2), a, &n, b, &n, &beta, c, &n);
        F(symm)(side, uplo, &rows, &cols, VALUE(1), a, &n, b, &rows, &beta, c, &rows);
        F(syrk)(uplo, form, &n, &k, VALUE(1), b, &rows, &beta, c, &n);
        F(syr2k)(uplo, form, &n, &k, VALUE(1), b, &rows, b, &rows, &beta, c, &n);
#if IS_COMPLEX
        F(hemm)(side, uplo, &rows, &cols, VALUE(1), a, &n, b, &rows, &beta, c, &rows);
        F(herk)(uplo, turn & 1 ? "C" : "N", &n, &k, &(Real){1}, b, &rows, &(Real){beta}, c, &n);
        F(her2k)(uplo, turn & 1 ? "C" : "N", &n, &k, VALUE(1), b, &rows, b, &rows, &(Real){beta}, c, &n);
#endif
        memcpy(c, b, n * k * sizeof *c);
        F(trmm)(side, uplo, "N", "N", &rows, &cols, VALUE(1), a, &n, c, &rows);
        if (is_regular) F(trsm)(side, uplo, turn & 2 ? ADJOINT : "N", "N", &rows, &cols, VALUE(1), a, &n, c, &rows);
    }
    free(b), free(c);
}

static void lapack(const T *original, hybla_int n, hybla_int k, enum Kind kind) {
    T *a = filled(n * n, 0), *b = filled(n * k, 0), *tau = filled(n, 0), *space = filled(64 * (n + k) + 4160, 0);
    hybla_int info, *pivots = malloc(n * sizeof *pivots), room = 64 * (n + k) + 4160, part = (n + 1) / 2;
#define FRESH() memcpy(a, original, n * n * sizeof *a); FOR(i, n * k) b[i] = original[i % (n * n)]
    FOR(turn, 2) {
        const char *uplo = turn ? "U" : "L", *form = turn ? ADJOINT : "N";
        const hybla_int rows = turn ? n : part, cols = turn ? part : n;
        FRESH(); F(getrf)(&rows, &cols, a, &n, pivots, &info);
        FRESH(); F(gesv)(&n, &k, a, &n, pivots, b, &n, &info);
        CHECK((info == 0) == (kind != ZEROS && (kind != RANK_ONE || n == 1)));
        if (info == 0) F(getrs)(form, &n, &k, a, &n, pivots, b, &n, &info);
        FRESH(); F(potrf)(uplo, &n, a, &n, &info);
        CHECK((info == 0) == (kind < RANK_ONE || (kind == RANK_ONE && n == 1)));
        if (info == 0) F(potrs)(uplo, &n, &k, a, &n, b, &n, &info);
        FRESH(); F(posv)(uplo, &n, &k, a, &n, b, &n, &info);
        FRESH(); F(sytrf)(uplo, &n, a, &n, pivots, space, &room, &info);
#if IS_COMPLEX
        FRESH(); F(hetrf)(uplo, &n, a, &n, pivots, space, &room, &info);
#endif
        FRESH(); F(geqrf)(&n, &cols, a, &n, tau, space, &room, &info);
        MULTIPLY_BY_Q(turn ? "R" : "L", form, turn ? &k : &n, turn ? &n : &k, &cols, a, &n, tau, b, turn ? &k : &n, space, &room, &info);
        /* With dependent columns, the solution overflows in any LAPACK. */
        FOR(is_adjoint, kind == RANK_ONE ? 0 : 2) {
            FRESH(); F(gels)(is_adjoint ? ADJOINT : "N", &rows, &cols, &k, a, &n, b, &n, space, &room, &info);
        }
    }
    free(a), free(b), free(tau), free(space), free(pivots);
}

/* A true overflow in a small call is the program's to see. */
static void overflow_is_flagged(void) {
    for (hybla_int n = 3; n <= 15; n += 12) {
        T *a = filled(n * n, HUGE_SCALE);
        feclearexcept(FE_ALL_EXCEPT);
        F(gemm)("N", "N", &n, &n, &n, VALUE(1), a, &n, a, &n, VALUE(0), filled(n * n, 0), &n);
        CHECK(fetestexcept(FE_OVERFLOW));
    }
    feclearexcept(FE_ALL_EXCEPT);
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    const hybla_int smallest = atoi(argv[1]), largest = atoi(argv[2]);
    /* Fresh memory then holds huge numbers, so that arithmetic on padding overflows. */
    mallopt(M_PERTURB, 0x80);
    feenableexcept(TRAPS);
    for (hybla_int n = smallest; n <= largest; n += n < 36 ? 1 : n < 70 ? 7 : n + 1) {
        for (enum Kind kind = 0; kind < KINDS; kind++) {
            T *a = matrix(kind, n);
            FOR(turn, 2) {
                level3(a, n, turn ? n : 1, kind <= SMALL);
                lapack(a, n, turn ? n / 2 + 2 : 1, kind);
            }
            free(a);
        }
    }
    CHECK(fegetexcept() == TRAPS && !fetestexcept(TRAPS));
    fedisableexcept(TRAPS);
    if (!getenv("HYBLA_TILE") && !getenv("HYBLA_GPU_SHARE")) overflow_is_flagged();
    return 0;
}
