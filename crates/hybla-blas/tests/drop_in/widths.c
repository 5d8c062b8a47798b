/* A program that passes 64-bit integers to the plain names, as one built for liblapack64 does.
 *
 *     widths BLAS...    loads these libraries once it has made a call with 32-bit integers */

#include <dlfcn.h>
#include <sys/mman.h>

#define HYBLA_ILP64
#include "check.h"

__typeof__(dgesv_64_) dgesv_;
__typeof__(dgetrs_64_) dgetrs_;
__typeof__(dpotrf_64_) dpotrf_;
__typeof__(sgemm_64_) sgemm_;
__typeof__(cblas_sgemm_64) cblas_sgemm;

static int64_t reported;

void xerbla_(const char *name, const int64_t *position) { (void)name, reported = *position; }

/* The other half of each integer must be neither read nor written. */
static void call_with_32_bits(void) {
    _Alignas(8) int32_t one[] = {1, -1}, pivot[] = {-1, -1}, info[] = {-1, -1};
    double a = 2, b = 6;
    dgesv_((void *)one, (void *)one, &a, (void *)one, (void *)pivot, &b, (void *)one, (void *)info);
    CHECK(b == 3 && pivot[0] == 1 && pivot[1] == -1 && info[0] == 0 && info[1] == -1);
}

static void sizes_beyond_32_bits(void) {
    const int64_t far = (1LL << 32) + 1;
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    float *a = mmap(NULL, (far + 1) * sizeof *a, PROT_READ | PROT_WRITE, flags, -1, 0), b[] = {1, 10}, c;
    CHECK(a != MAP_FAILED);
    a[0] = 2, a[far] = 3;
    sgemm_("N", "N", INT(1), INT(1), INT(2), &(float){1}, a, &far, b, INT(2), &(float){0}, &c, INT(1));
    CHECK(c == 32);
    cblas_sgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, 1, 1, 2, 1, a, far, b, 2, 1, &c, 1);
    CHECK(c == 64);
}

int main(int argc, char **argv) {
    call_with_32_bits();
    FOR(i, argc - 1) CHECK(dlopen(argv[i + 1], RTLD_LAZY | RTLD_LOCAL));

    int64_t pivots[] = {-1, -1}, info = -1;
    double a[] = {0, 4, 2, 0}, b[] = {2, 8};
    dgesv_(INT(2), INT(1), a, INT(2), pivots, b, INT(2), &info);
    CHECK(info == 0 && pivots[0] == 2 && pivots[1] == 2 && b[0] == 2 && b[1] == 1);
    dgetrs_("N", INT(2), INT(1), a, INT(2), pivots, b, INT(2), &info);
    CHECK(info == 0 && b[0] == 0.25 && b[1] == 1);
    dpotrf_("L", INT(-2), a, INT(2), &info);
    CHECK(info == -2 && reported == 2 && !dlerror());
    sizes_beyond_32_bits();
    return 0;
}
