"""Import tables of every kind, over a fake BLAS whose answers tell it from Hybla."""

import pytest
from children import compile_library, in_first_run_only, succeed

pytestmark = in_first_run_only

BLAS = """
    #ifndef MUTE
    INT isamax_(INT *n) { return *n > 0; }
    #endif
    void dpotrf_(char *uplo, INT *n, double *a, INT *lda, INT *info) { *info = 42; }
"""
MODULE = """
    typedef void Potrf(char *, INT *, double *, INT *, INT *);
    Potrf dpotrf_;
    #ifdef TABLE
    Potrf *TABLE table[] = {dpotrf_};
    #define dpotrf_ (*(Potrf *volatile *)table)
    #endif
    /* Its info is the order, since the last pivot is the first bad one. */
    int factor(int order, int leading) {
        double a[70 * 70] = {0};
        INT n = order, lda = leading, info = -1;
        for (int i = 0; i < order; i++) a[i * (order + 1)] = i + 1 < order ? 1 : -1;
        dpotrf_("L", &n, a, &lda, &info);
        return info == (int)info ? info : -1;
    }
"""
SCRIPT = """
    import ctypes, os
    from hybla._accelerator import entries

    # ctypes itself would bind every entry at once.
    ctypes.CDLL(None).dlopen({path!r}.encode(), os.RTLD_LAZY)
    factor = ctypes.CDLL({path!r}).factor
    maps = lambda: [line for line in open("/proc/self/maps") if {path!r} in line]
    before = maps()
    entries.rebind("fake.module", {path!r})
    print(factor(8, 8), factor(70, 70), factor(70, 1), maps() == before)
    entries.check("fake")
    entries.restore()
    print(factor(70, 70))
"""


def rebound(folder, *flags):
    blas, module = folder / "libfake.so", folder / "module.so"
    compile_library(blas, BLAS, *flags)
    compile_library(module, MODULE, blas, *flags)
    return succeed(SCRIPT.format(path=str(module)))


@pytest.mark.parametrize(
    "flags",
    [
        ["-DINT=int", "-Wl,-z,lazy"],
        ["-DINT=long", "-Wl,-z,relro,-z,now"],
        ["-DINT=int", "-fno-plt", "-Wl,-z,relro"],
        ["-DINT=long", "-DTABLE="],
        ["-DINT=int", "-DTABLE=const", "-Wl,-z,relro"],
    ],
    ids=" ".join,
)
def test_large_calls_are_ours_and_small_or_bad_ones_theirs(tmp_path, flags):
    assert rebound(tmp_path, *flags).stdout.split() == ["42", "70", "42", "True", "42"]


def test_an_unknown_width_or_library_is_left_and_named(tmp_path):
    child = rebound(tmp_path, "-DINT=int", "-DMUTE")
    assert child.stdout.split() == ["42", "42", "42", "True", "42"]
    assert "calls of fake.module: the width of the integers of dpotrf_" in child.stderr
    assert "the BLAS and LAPACK calls of fake: its library is linked statically" in child.stderr
