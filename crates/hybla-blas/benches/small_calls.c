/* The CPU time of small calls, in nanoseconds, for whichever BLAS it is linked or preloaded with.
 *
 *     small_calls [ROUTINE,... [N,... [elapsed]]]
 *
 * Each figure is the best of several batches, counts all threads, and includes restoring the
 * operands that the routine overwrites. small_calls.sh compares two libraries with it.
 * With a third argument it is the elapsed time instead, for calls that several threads share. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "hybla_blas.h"

enum { MOST_SIZES = 32, LARGEST = 16384, INTEGERS = 64 * LARGEST, BATCHES = 5 };
static const double BATCH_SECONDS = 5e-4, ONE[2] = {1, 0}, ZERO[2] = {0, 0};
static const int ONE_SIDE = 1, LIWORK = INTEGERS;

static double *general, *definite, *factors, *a, *b, *work, tau[LARGEST];
static int n, info, lwork, found, pivots[LARGEST], supports[2 * LARGEST], iwork[INTEGERS];
static char job;
static clockid_t timer = CLOCK_PROCESS_CPUTIME_ID;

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
static void sytrf(void) { dsytrf_("L", &n, fresh(a, general, n), &n, pivots, work, &lwork, &info); }
static void sytrs(void) { dsytrs_("L", &n, &ONE_SIDE, factors, &n, pivots, fresh(b, general, 1), &n, &info); }
static void sysv(void) { dsysv_("L", &n, &ONE_SIDE, fresh(a, general, n), &n, pivots, fresh(b, definite, 1), &n, work, &lwork, &info); }
static void geqrf(void) { dgeqrf_(&n, &n, fresh(a, general, n), &n, tau, work, &lwork, &info); }
static void ormqr(void) { dormqr_("L", "T", &n, &n, &n, factors, &n, tau, fresh(b, general, n), &n, work, &lwork, &info); }
static void gels(void) { dgels_("N", &n, &n, &ONE_SIDE, fresh(a, general, n), &n, fresh(b, definite, 1), &n, work, &lwork, &info); }
static void trtrs(void) { dtrtrs_("L", "N", "N", &n, &ONE_SIDE, definite, &n, fresh(b, general, 1), &n, &info); }
static void trtrs_square(void) { dtrtrs_("L", "N", "N", &n, &n, definite, &n, fresh(b, general, n), &n, &info); }
static void trtri(void) { dtrtri_("L", "N", &n, fresh(a, definite, n), &n, &info); }
static void getri(void) { dgetri_(&n, fresh(a, factors, n), &n, pivots, work, &lwork, &info); }
static void potri(void) { dpotri_("L", &n, fresh(a, factors, n), &n, &info); }
static void orgqr(void) { dorgqr_(&n, &n, &n, fresh(a, factors, n), &n, tau, work, &lwork, &info); }
static void lange(void) { *tau = dlange_("1", &n, &n, general, &n, work); }
static void lansy(void) { *tau = dlansy_("1", "L", &n, definite, &n, work); }
static void lange_max(void) { *tau = dlange_("M", &n, &n, general, &n, work); }
static void lange_inf(void) { *tau = dlange_("I", &n, &n, general, &n, work); }
static void lange_fro(void) { *tau = dlange_("F", &n, &n, general, &n, work); }
static void lansy_fro(void) { *tau = dlansy_("F", "L", &n, definite, &n, work); }
static void gecon(void) { dgecon_("1", &n, factors, &n, ONE, tau, work, pivots, &info); }
static void pocon(void) { dpocon_("L", &n, factors, &n, ONE, tau, work, pivots, &info); }
static void trcon(void) { dtrcon_("1", "L", "N", &n, definite, &n, tau, work, pivots, &info); }
static void geqp3(void) { dgeqp3_(&n, &n, fresh(a, general, n), &n, memset(pivots, 0, n * sizeof *pivots), tau, work, &lwork, &info); }
static void complex_gemm(void) {
    cblas_zgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, ONE, general, n, general, n, ZERO, b, n);
}
static void complex_gesv(void) {
    zgesv_(&n, &ONE_SIDE, (void *)fresh(a, general, 2 * n), &n, pivots, (void *)fresh(b, definite, 2), &n, &info);
}

/* The last letter of their names says whether they find vectors (V) or not (N). */
static void syev(void) { dsyev_(&job, "L", &n, fresh(a, general, n), &n, tau, work, &lwork, &info); }
static void syevd(void) { dsyevd_(&job, "L", &n, fresh(a, general, n), &n, tau, work, &lwork, iwork, &LIWORK, &info); }
static void syevr(void) {
    dsyevr_(&job, "A", "L", &n, fresh(a, general, n), &n, ZERO, ZERO, &n, &n, ZERO, &found, tau, b, &n, supports, work, &lwork, iwork, &LIWORK, &info);
}
static void sygvd(void) {
    dsygvd_(&ONE_SIDE, &job, "L", &n, fresh(a, general, n), &n, fresh(b, definite, n), &n, tau, work, &lwork, iwork, &LIWORK, &info);
}
static void gesdd(void) { dgesdd_(job == 'V' ? "S" : "N", &n, &n, fresh(a, general, n), &n, tau, b, &n, factors, &n, work, &lwork, iwork, &info); }
static void gesvd(void) {
    const char *side = job == 'V' ? "S" : "N";
    dgesvd_(side, side, &n, &n, fresh(a, general, n), &n, tau, b, &n, factors, &n, work, &lwork, &info);
}
static void gelsd(void) {
    dgelsd_(&n, &n, &ONE_SIDE, fresh(a, general, n), &n, fresh(b, definite, 1), &n, tau, ZERO, &found, work, &lwork, iwork, &info);
}
static void heevd(void) {
    zheevd_(&job, "L", &n, (void *)fresh(a, general, 2 * n), &n, tau, (void *)work, &(int){lwork / 2}, factors, &lwork, iwork, &LIWORK, &info);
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
    {"dlange-max", lange_max, NULL}, {"dlange-inf", lange_inf, NULL},
    {"dlange-fro", lange_fro, NULL}, {"dlansy-fro", lansy_fro, NULL},
    {"dtrtrs-square", trtrs_square, NULL},
    {"dsyev-N", syev, NULL},   {"dsyev-V", syev, NULL},   {"dsyevd-N", syevd, NULL}, {"dsyevd-V", syevd, NULL},
    {"dsyevr-N", syevr, NULL}, {"dsyevr-V", syevr, NULL}, {"dsygvd-N", sygvd, NULL}, {"dsygvd-V", sygvd, NULL},
    {"dgesdd-N", gesdd, NULL}, {"dgesdd-V", gesdd, NULL}, {"dgesvd-N", gesvd, NULL}, {"dgesvd-V", gesvd, NULL},
    {"dgelsd", gelsd, NULL},   {"zheevd-N", heevd, NULL}, {"zheevd-V", heevd, NULL},
    {"zgemm", complex_gemm, NULL}, {"zgesv", complex_gesv, NULL},
};

static double seconds_of(void (*call)(void), long count) {
    struct timespec start, end;
    clock_gettime(timer, &start);
    for (long i = 0; i < count; i++) call();
    clock_gettime(timer, &end);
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

static int is_listed(const char *name, const char *list) {
    for (size_t len; *list; list += len + (list[len] == ',')) {
        len = strcspn(list, ",");
        if (len == strlen(name) && strncmp(list, name, len) == 0) return 1;
    }
    return 0;
}

int main(int argc, char **argv) {
    char usual[] = "4,8,16,32,64";
    int sizes[MOST_SIZES], count = 0, largest = 64;
    for (char *size = strtok(argc > 2 ? argv[2] : usual, ","); size; size = strtok(NULL, ",")) {
        n = atoi(size);
        if (n < 1 || n > LARGEST || count == MOST_SIZES) return fprintf(stderr, "bad size %s\n", size), 2;
        sizes[count++] = n, largest = n > largest ? n : largest;
    }
    if (argc > 3) timer = CLOCK_MONOTONIC;
    /* Each array has room for a complex matrix, and for the SVD's workspace. */
    lwork = 5 * largest * largest;
    double **arrays[] = {&general, &definite, &factors, &a, &b, &work};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
        if (posix_memalign((void **)arrays[i], 64, lwork * sizeof(double))) return fprintf(stderr, "no memory\n"), 1;
    }
    for (int i = 0; i < 2 * largest * largest; i++) general[i] = rand() / (double)RAND_MAX - 0.5;
    for (size_t r = 0; r < sizeof ROUTINES / sizeof *ROUTINES; r++) {
        if (argc > 1 && *argv[1] && !is_listed(ROUTINES[r].name, argv[1])) continue;
        printf("%s", ROUTINES[r].name);
        job = ROUTINES[r].name[strlen(ROUTINES[r].name) - 1];
        for (int s = 0; s < count; s++) {
            n = sizes[s];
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
