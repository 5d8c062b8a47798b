// A program's own error handlers are called, and may throw, as Octave's does.

#include <string>

#include "check.h"

static std::string latest;

extern "C" void xerbla_(const char *name, const int *position, size_t length) {
    throw std::string(name, length) + std::to_string(*position);
}

extern "C" void cblas_xerbla(int position, const char *name, const char *, ...) {
    latest = name + std::to_string(position);
}

int main() {
    hybla_int one = 1, two = 2, info = 0;
    try {
        HYBLA_FORTRAN(zgesv)(&two, &one, nullptr, &one, nullptr, nullptr, &two, &info);
    } catch (const std::string &report) {
        latest = report;
    }
    CHECK(latest == "ZGESV 4" && info == -4);
    HYBLA_CBLAS(ssyr2k)(CblasRowMajor, CblasUpper, CblasNoTrans, 1, 2, 1, nullptr, 1, nullptr, 2, 0, nullptr, 1);
    CHECK(latest == "cblas_ssyr2k8");
}
