/* The CPU time of small calls, in nanoseconds, for whichever BLAS it is linked or preloaded with.
 *
 *     small_calls [ROUTINE [N]]
 *
 * Each figure is the best of several batches, counts all threads, and includes restoring the
 * operands that the routine overwrites. small_calls.sh compares two libraries with it. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "hybla_blas.h"

enum { LARGEST = 64, ENTRIES = 2 * LARGEST * LARGEST, BATCHES = 5 };
static const double BATCH_SECONDS = 5e-4, ONE[2] = {1, 0}, ZERO[2] = {0, 0};
static const int ONE_SIDE = 1, LWORK = ENTRIES;

static _Alignas(64) double general[ENTRIES], definite[ENTRIES], factors[ENTRIES];
static _Alignas(64) double a[ENTRIES], b[ENTRIES], work[ENTRIES];
static double tau[LARGEST];
static int n, info, pivots[LARGEST];

static double *fresh(double *copy, const double *original, int cols) {
    return memcpy(copy, original, sizeof *copy * n * cols);
}

static void gemm(void) { dgemm_("N", "N", &n, &n, &n, ONE, general, &n, definite, &n, ZERO, b, &n); }
static void symm(void) { dsymm_("L", "L", &n, &n, ONE, definite, &n, general, &n, ZERO, b, &n); }
static void syrk(void) { dsyrk_("L", "N", &n, &n, ONE, general, &n, ZERO, b, &n); }
static void syr2k(void) { dsyr2k_("L", "N", &n, &n, ONE, general, &n, definite, &n, ZERO, b, &n); }
static void trmm(void) { dtrmm_("L", "L", "N", "N", &n, &n, ONE, definite, &n, fresh(b, general, n), &n); }
static void trsm(void) { dtrsm_("L", "L", "N", "N", &n, &n, ONE, definite, &n, fresh(b, general, n), &n); }
static void getrf(void) { dgetrf_(&n, &n, fresh(a, general, n), &n, pivots, &info); }
static void getrs(void) { dgetrs_("N", &n, &ONE_SIDE, factors, &n, pivots, fresh(b, general, 1), &n, &info); }
static void gesv(void) { dgesv_(&n, &ONE_SIDE, fresh(a, general, n), &n, pivots, fresh(b, definite, 1), &n, &info); }
static void potrf(void) { dpotrf_("L", &n, fresh(a, definite, n), &n, &info); }
static void posv(void) { dposv_("L", &n, &ONE_SIDE, fresh(a, definite, n), &n, fresh(b, general, 1), &n, &info); }
static void sytrf(void) { dsytrf_("L", &n, fresh(a, general, n), &n, pivots, work, &LWORK, &info); }
static void sytrs(void) { dsytrs_("L", &n, &ONE_SIDE, factors, &n, pivots, fresh(b, general, 1), &n, &info); }
static void sysv(void) { dsysv_("L", &n, &ONE_SIDE, fresh(a, general, n), &n, pivots, fresh(b, definite, 1), &n, work, &LWORK, &info); }
static void geqrf(void) { dgeqrf_(&n, &n, fresh(a, general, n), &n, tau, work, &LWORK, &info); }
static void ormqr(void) { dormqr_("L", "T", &n, &n, &n, factors, &n, tau, fresh(b, general, n), &n, work, &LWORK, &info); }
static void gels(void) { dgels_("N", &n, &n, &ONE_SIDE, fresh(a, general, n), &n, fresh(b, definite, 1), &n, work, &LWORK, &info); }
static void trtrs(void) { dtrtrs_("L", "N", "N", &n, &ONE_SIDE, definite, &n, fresh(b, general, 1), &n, &info); }
static void trtri(void) { dtrtri_("L", "N", &n, fresh(a, definite, n), &n, &info); }
static void getri(void) { dgetri_(&n, fresh(a, factors, n), &n, pivots, work, &LWORK, &info); }
static void potri(void) { dpotri_("L", &n, fresh(a, factors, n), &n, &info); }
static void orgqr(void) { dorgqr_(&n, &n, &n, fresh(a, factors, n), &n, tau, work, &LWORK, &info); }
static void lange(void) { *tau = dlange_("1", &n, &n, general, &n, work); }
static void lansy(void) { *tau = dlansy_("1", "L", &n, definite, &n, work); }
static void gecon(void) { dgecon_("1", &n, factors, &n, ONE, tau, work, pivots, &info); }
static void pocon(void) { dpocon_("L", &n, factors, &n, ONE, tau, work, pivots, &info); }
static void trcon(void) { dtrcon_("1", "L", "N", &n, definite, &n, tau, work, pivots, &info); }
static void geqp3(void) { dgeqp3_(&n, &n, fresh(a, general, n), &n, memset(pivots, 0, n * sizeof *pivots), tau, work, &LWORK, &info); }
static void complex_gemm(void) {
    cblas_zgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, ONE, general, n, general, n, ZERO, b, n);
}
static void complex_gesv(void) {
    zgesv_(&n, &ONE_SIDE, (void *)fresh(a, general, 2 * n), &n, pivots, (void *)fresh(b, definite, 2), &n, &info);
}

static const struct {
    const char *name;
    void (*call)(void);
    /* Makes the factors that it needs. */
    void (*prepare)(void);
} ROUTINES[] = {
    {"dgemm", gemm, NULL},   {"dsymm", symm, NULL},    {"dsyrk", syrk, NULL},
    {"dsyr2k", syr2k, NULL}, {"dtrmm", trmm, NULL},    {"dtrsm", trsm, NULL},
    {"dgetrf", getrf, NULL}, {"dgetrs", getrs, getrf}, {"dgesv", gesv, NULL},
    {"dpotrf", potrf, NULL}, {"dposv", posv, NULL},    {"dgeqrf", geqrf, NULL},
    {"dormqr", ormqr, geqrf}, {"dgels", gels, NULL},
    {"dtrtrs", trtrs, NULL}, {"dtrtri", trtri, NULL},  {"dgetri", getri, getrf},
    {"dpotri", potri, potrf}, {"dorgqr", orgqr, geqrf},
    {"dsytrf", sytrf, NULL}, {"dsytrs", sytrs, sytrf}, {"dsysv", sysv, NULL},
    {"dlange", lange, NULL}, {"dlansy", lansy, NULL},  {"dgecon", gecon, getrf},
    {"dpocon", pocon, potrf}, {"dtrcon", trcon, NULL}, {"dgeqp3", geqp3, NULL},
    {"zgemm", complex_gemm, NULL}, {"zgesv", complex_gesv, NULL},
};

static double seconds_of(void (*call)(void), long count) {
    struct timespec start, end;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &start);
    for (long i = 0; i < count; i++) call();
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &end);
    return (end.tv_sec - start.tv_sec) + 1e-9 * (end.tv_nsec - start.tv_nsec);
}

static double best_seconds(void (*call)(void)) {
    long count = 1;
    call();
    while (seconds_of(call, count) < BATCH_SECONDS) count *= 2;
    double best = seconds_of(call, count);
    for (int batch = 1; batch < BATCHES; batch++) {
        double seconds = seconds_of(call, count);
        if (seconds < best) best = seconds;
    }
    return best / count;
}

int main(int argc, char **argv) {
    static const int SIZES[] = {4, 8, 16, 32, LARGEST};
    for (int i = 0; i < ENTRIES; i++) general[i] = rand() / (double)RAND_MAX - 0.5;
    for (size_t r = 0; r < sizeof ROUTINES / sizeof *ROUTINES; r++) {
        if (argc > 1 && strcmp(argv[1], ROUTINES[r].name) != 0) continue;
        printf("%s", ROUTINES[r].name);
        for (size_t s = 0; s < sizeof SIZES / sizeof *SIZES; s++) {
            n = SIZES[s];
            if (argc > 2 && atoi(argv[2]) != n) continue;
            fresh(definite, general, n);
            for (int i = 0; i < n; i++) definite[i * n + i] = n;
            if (ROUTINES[r].prepare) ROUTINES[r].prepare(), fresh(factors, a, n);
            printf(" %.0f", 1e9 * best_seconds(ROUTINES[r].call));
            if (info != 0) return fprintf(stderr, "\ninfo = %d\n", info), 1;
        }
        printf("\n");
    }
    return 0;
}
