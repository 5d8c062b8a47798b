/* The routines of libhybla_blas.so. They behave as the reference BLAS and LAPACK specify.
 *
 * Define HYBLA_ILP64 before including this for 64-bit integers. HYBLA_FORTRAN(dgemm) is then
 * dgemm_64_ instead of dgemm_, and HYBLA_CBLAS(dgemm) is cblas_dgemm_64 instead of cblas_dgemm.
 * Include this or another library's cblas.h, not both. */

#ifndef HYBLA_BLAS_H
#define HYBLA_BLAS_H

#include <stdint.h>

#ifdef HYBLA_ILP64
typedef int64_t hybla_int;
#define HYBLA_FORTRAN(name) name##_64_
#define HYBLA_CBLAS(name) cblas_##name##_64
#else
typedef int32_t hybla_int;
#define HYBLA_FORTRAN(name) name##_
#define HYBLA_CBLAS(name) cblas_##name
#endif

#ifdef __cplusplus
#include <complex>
typedef std::complex<float> hybla_complex_float;
typedef std::complex<double> hybla_complex_double;
extern "C" {
#else
typedef float _Complex hybla_complex_float;
typedef double _Complex hybla_complex_double;
#endif

typedef enum CBLAS_LAYOUT { CblasRowMajor = 101, CblasColMajor = 102 } CBLAS_LAYOUT;
typedef enum CBLAS_TRANSPOSE {
    CblasNoTrans = 111,
    CblasTrans = 112,
    CblasConjTrans = 113,
    CblasConjNoTrans = 114 /* OpenBLAS's extension */
} CBLAS_TRANSPOSE;
typedef enum CBLAS_UPLO { CblasUpper = 121, CblasLower = 122 } CBLAS_UPLO;
typedef enum CBLAS_DIAG { CblasNonUnit = 131, CblasUnit = 132 } CBLAS_DIAG;
typedef enum CBLAS_SIDE { CblasLeft = 141, CblasRight = 142 } CBLAS_SIDE;

/* The number of CPU workers. A new one holds for the calls that begin from then on, and is capped by
 * the usable cores or by HYBLA_THREADS, whichever is more. One outside 1 to 4096 is ignored. */

int hybla_get_num_threads(void);
void hybla_set_num_threads(int threads);

/* Each group is declared once for all its precisions. The letter `p` begins a routine's name, `T` is
 * the type of its entries, and `R` that of their real parts. CBLAS passes `S` for alpha and beta. */

#define HYBLA_DECLARE_CBLAS(p, T, S) \
    void HYBLA_CBLAS(p##gemm)(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb, \
        hybla_int m, hybla_int n, hybla_int k, S alpha, const T *a, hybla_int lda, const T *b, \
        hybla_int ldb, S beta, T *c, hybla_int ldc); \
    void HYBLA_CBLAS(p##symm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo, hybla_int m, \
        hybla_int n, S alpha, const T *a, hybla_int lda, const T *b, hybla_int ldb, S beta, T *c, \
        hybla_int ldc); \
    void HYBLA_CBLAS(p##syrk)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, \
        hybla_int n, hybla_int k, S alpha, const T *a, hybla_int lda, S beta, T *c, hybla_int ldc); \
    void HYBLA_CBLAS(p##syr2k)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, \
        hybla_int n, hybla_int k, S alpha, const T *a, hybla_int lda, const T *b, hybla_int ldb, \
        S beta, T *c, hybla_int ldc); \
    void HYBLA_CBLAS(p##trmm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo, \
        CBLAS_TRANSPOSE transa, CBLAS_DIAG diag, hybla_int m, hybla_int n, S alpha, const T *a, \
        hybla_int lda, T *b, hybla_int ldb); \
    void HYBLA_CBLAS(p##trsm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo, \
        CBLAS_TRANSPOSE transa, CBLAS_DIAG diag, hybla_int m, hybla_int n, S alpha, const T *a, \
        hybla_int lda, T *b, hybla_int ldb);

HYBLA_DECLARE_CBLAS(s, float, float)
HYBLA_DECLARE_CBLAS(d, double, double)
HYBLA_DECLARE_CBLAS(c, void, const void *)
HYBLA_DECLARE_CBLAS(z, void, const void *)

#define HYBLA_DECLARE_COMPLEX_CBLAS(p, T, S, R) \
    void HYBLA_CBLAS(p##hemm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo, hybla_int m, \
        hybla_int n, S alpha, const T *a, hybla_int lda, const T *b, hybla_int ldb, S beta, T *c, \
        hybla_int ldc); \
    void HYBLA_CBLAS(p##herk)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, \
        hybla_int n, hybla_int k, R alpha, const T *a, hybla_int lda, R beta, T *c, hybla_int ldc); \
    void HYBLA_CBLAS(p##her2k)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, \
        hybla_int n, hybla_int k, S alpha, const T *a, hybla_int lda, const T *b, hybla_int ldb, \
        R beta, T *c, hybla_int ldc);

HYBLA_DECLARE_COMPLEX_CBLAS(c, void, const void *, float)
HYBLA_DECLARE_COMPLEX_CBLAS(z, void, const void *, double)

#define HYBLA_DECLARE_ALL(p, T, R) \
    void HYBLA_FORTRAN(p##gemm)(const char *transa, const char *transb, const hybla_int *m, \
        const hybla_int *n, const hybla_int *k, const T *alpha, const T *a, const hybla_int *lda, \
        const T *b, const hybla_int *ldb, const T *beta, T *c, const hybla_int *ldc); \
    void HYBLA_FORTRAN(p##symm)(const char *side, const char *uplo, const hybla_int *m, \
        const hybla_int *n, const T *alpha, const T *a, const hybla_int *lda, const T *b, \
        const hybla_int *ldb, const T *beta, T *c, const hybla_int *ldc); \
    void HYBLA_FORTRAN(p##syrk)(const char *uplo, const char *trans, const hybla_int *n, \
        const hybla_int *k, const T *alpha, const T *a, const hybla_int *lda, const T *beta, T *c, \
        const hybla_int *ldc); \
    void HYBLA_FORTRAN(p##syr2k)(const char *uplo, const char *trans, const hybla_int *n, \
        const hybla_int *k, const T *alpha, const T *a, const hybla_int *lda, const T *b, \
        const hybla_int *ldb, const T *beta, T *c, const hybla_int *ldc); \
    void HYBLA_FORTRAN(p##trmm)(const char *side, const char *uplo, const char *transa, \
        const char *diag, const hybla_int *m, const hybla_int *n, const T *alpha, const T *a, \
        const hybla_int *lda, T *b, const hybla_int *ldb); \
    void HYBLA_FORTRAN(p##trsm)(const char *side, const char *uplo, const char *transa, \
        const char *diag, const hybla_int *m, const hybla_int *n, const T *alpha, const T *a, \
        const hybla_int *lda, T *b, const hybla_int *ldb); \
    void HYBLA_FORTRAN(p##getrf)(const hybla_int *m, const hybla_int *n, T *a, \
        const hybla_int *lda, hybla_int *ipiv, hybla_int *info); \
    void HYBLA_FORTRAN(p##getrs)(const char *trans, const hybla_int *n, const hybla_int *nrhs, \
        const T *a, const hybla_int *lda, const hybla_int *ipiv, T *b, const hybla_int *ldb, \
        hybla_int *info); \
    void HYBLA_FORTRAN(p##gesv)(const hybla_int *n, const hybla_int *nrhs, T *a, \
        const hybla_int *lda, hybla_int *ipiv, T *b, const hybla_int *ldb, hybla_int *info); \
    void HYBLA_FORTRAN(p##potrf)(const char *uplo, const hybla_int *n, T *a, const hybla_int *lda, \
        hybla_int *info); \
    void HYBLA_FORTRAN(p##potrs)(const char *uplo, const hybla_int *n, const hybla_int *nrhs, \
        const T *a, const hybla_int *lda, T *b, const hybla_int *ldb, hybla_int *info); \
    void HYBLA_FORTRAN(p##posv)(const char *uplo, const hybla_int *n, const hybla_int *nrhs, T *a, \
        const hybla_int *lda, T *b, const hybla_int *ldb, hybla_int *info); \
    void HYBLA_FORTRAN(p##geqrf)(const hybla_int *m, const hybla_int *n, T *a, \
        const hybla_int *lda, T *tau, T *work, const hybla_int *lwork, hybla_int *info); \
    void HYBLA_FORTRAN(p##gels)(const char *trans, const hybla_int *m, const hybla_int *n, \
        const hybla_int *nrhs, T *a, const hybla_int *lda, T *b, const hybla_int *ldb, T *work, \
        const hybla_int *lwork, hybla_int *info);

HYBLA_DECLARE_ALL(s, float, float)
HYBLA_DECLARE_ALL(d, double, double)
HYBLA_DECLARE_ALL(c, hybla_complex_float, float)
HYBLA_DECLARE_ALL(z, hybla_complex_double, double)

#define HYBLA_DECLARE_REAL(p, T) \
    void HYBLA_FORTRAN(p##ormqr)(const char *side, const char *trans, const hybla_int *m, \
        const hybla_int *n, const hybla_int *k, const T *a, const hybla_int *lda, const T *tau, \
        T *c, const hybla_int *ldc, T *work, const hybla_int *lwork, hybla_int *info);

HYBLA_DECLARE_REAL(s, float)
HYBLA_DECLARE_REAL(d, double)

#define HYBLA_DECLARE_COMPLEX(p, T, R) \
    void HYBLA_FORTRAN(p##hemm)(const char *side, const char *uplo, const hybla_int *m, \
        const hybla_int *n, const T *alpha, const T *a, const hybla_int *lda, const T *b, \
        const hybla_int *ldb, const T *beta, T *c, const hybla_int *ldc); \
    void HYBLA_FORTRAN(p##herk)(const char *uplo, const char *trans, const hybla_int *n, \
        const hybla_int *k, const R *alpha, const T *a, const hybla_int *lda, const R *beta, T *c, \
        const hybla_int *ldc); \
    void HYBLA_FORTRAN(p##her2k)(const char *uplo, const char *trans, const hybla_int *n, \
        const hybla_int *k, const T *alpha, const T *a, const hybla_int *lda, const T *b, \
        const hybla_int *ldb, const R *beta, T *c, const hybla_int *ldc); \
    void HYBLA_FORTRAN(p##unmqr)(const char *side, const char *trans, const hybla_int *m, \
        const hybla_int *n, const hybla_int *k, const T *a, const hybla_int *lda, const T *tau, \
        T *c, const hybla_int *ldc, T *work, const hybla_int *lwork, hybla_int *info);

HYBLA_DECLARE_COMPLEX(c, hybla_complex_float, float)
HYBLA_DECLARE_COMPLEX(z, hybla_complex_double, double)

/* Norms. HYBLA_DECLARE_NORM is for the routines that read one triangle. */

#define HYBLA_DECLARE_NORM(name, T, R) \
    R HYBLA_FORTRAN(name)(const char *norm, const char *uplo, const hybla_int *n, const T *a, \
        const hybla_int *lda, R *work);

#define HYBLA_DECLARE_NORMS(p, T, R) \
    R HYBLA_FORTRAN(p##lange)(const char *norm, const hybla_int *m, const hybla_int *n, \
        const T *a, const hybla_int *lda, R *work); \
    HYBLA_DECLARE_NORM(p##lansy, T, R)

HYBLA_DECLARE_NORMS(s, float, float)
HYBLA_DECLARE_NORMS(d, double, double)
HYBLA_DECLARE_NORMS(c, hybla_complex_float, float)
HYBLA_DECLARE_NORMS(z, hybla_complex_double, double)
HYBLA_DECLARE_NORM(clanhe, hybla_complex_float, float)
HYBLA_DECLARE_NORM(zlanhe, hybla_complex_double, double)

/* Triangular systems, inverses and the explicit Q. `orgqr` is the last one's name in the precision. */

#define HYBLA_DECLARE_INVERSES(p, T, orgqr) \
    void HYBLA_FORTRAN(p##trtrs)(const char *uplo, const char *trans, const char *diag, \
        const hybla_int *n, const hybla_int *nrhs, const T *a, const hybla_int *lda, T *b, \
        const hybla_int *ldb, hybla_int *info); \
    void HYBLA_FORTRAN(p##trtri)(const char *uplo, const char *diag, const hybla_int *n, T *a, \
        const hybla_int *lda, hybla_int *info); \
    void HYBLA_FORTRAN(p##getri)(const hybla_int *n, T *a, const hybla_int *lda, \
        const hybla_int *ipiv, T *work, const hybla_int *lwork, hybla_int *info); \
    void HYBLA_FORTRAN(p##potri)(const char *uplo, const hybla_int *n, T *a, const hybla_int *lda, \
        hybla_int *info); \
    void HYBLA_FORTRAN(p##lauum)(const char *uplo, const hybla_int *n, T *a, const hybla_int *lda, \
        hybla_int *info); \
    void HYBLA_FORTRAN(p##orgqr)(const hybla_int *m, const hybla_int *n, const hybla_int *k, T *a, \
        const hybla_int *lda, const T *tau, T *work, const hybla_int *lwork, hybla_int *info);

HYBLA_DECLARE_INVERSES(s, float, orgqr)
HYBLA_DECLARE_INVERSES(d, double, orgqr)
HYBLA_DECLARE_INVERSES(c, hybla_complex_float, ungqr)
HYBLA_DECLARE_INVERSES(z, hybla_complex_double, ungqr)

/* Symmetric and Hermitian indefinite systems */

#define HYBLA_DECLARE_INDEFINITE(p, T) \
    void HYBLA_FORTRAN(p##trf)(const char *uplo, const hybla_int *n, T *a, const hybla_int *lda, \
        hybla_int *ipiv, T *work, const hybla_int *lwork, hybla_int *info); \
    void HYBLA_FORTRAN(p##trs)(const char *uplo, const hybla_int *n, const hybla_int *nrhs, \
        const T *a, const hybla_int *lda, const hybla_int *ipiv, T *b, const hybla_int *ldb, \
        hybla_int *info); \
    void HYBLA_FORTRAN(p##sv)(const char *uplo, const hybla_int *n, const hybla_int *nrhs, T *a, \
        const hybla_int *lda, hybla_int *ipiv, T *b, const hybla_int *ldb, T *work, \
        const hybla_int *lwork, hybla_int *info);

HYBLA_DECLARE_INDEFINITE(ssy, float)
HYBLA_DECLARE_INDEFINITE(dsy, double)
HYBLA_DECLARE_INDEFINITE(csy, hybla_complex_float)
HYBLA_DECLARE_INDEFINITE(zsy, hybla_complex_double)
HYBLA_DECLARE_INDEFINITE(che, hybla_complex_float)
HYBLA_DECLARE_INDEFINITE(zhe, hybla_complex_double)

/* Condition estimates. Their second workspace holds entries of type `W`. */

#define HYBLA_DECLARE_CONDITION(p, T, R, W) \
    void HYBLA_FORTRAN(p##gecon)(const char *norm, const hybla_int *n, const T *a, \
        const hybla_int *lda, const R *anorm, R *rcond, T *work, W *more_work, hybla_int *info); \
    void HYBLA_FORTRAN(p##pocon)(const char *uplo, const hybla_int *n, const T *a, \
        const hybla_int *lda, const R *anorm, R *rcond, T *work, W *more_work, hybla_int *info); \
    void HYBLA_FORTRAN(p##trcon)(const char *norm, const char *uplo, const char *diag, \
        const hybla_int *n, const T *a, const hybla_int *lda, R *rcond, T *work, W *more_work, \
        hybla_int *info);

HYBLA_DECLARE_CONDITION(s, float, float, hybla_int)
HYBLA_DECLARE_CONDITION(d, double, double, hybla_int)
HYBLA_DECLARE_CONDITION(c, hybla_complex_float, float, float)
HYBLA_DECLARE_CONDITION(z, hybla_complex_double, double, double)

/* QR with column pivoting. The complex routines have one more workspace. */

#define HYBLA_DECLARE_GEQP3(p, T, ...) \
    void HYBLA_FORTRAN(p##geqp3)(const hybla_int *m, const hybla_int *n, T *a, \
        const hybla_int *lda, hybla_int *jpvt, T *tau, T *work, const hybla_int *lwork, __VA_ARGS__);

HYBLA_DECLARE_GEQP3(s, float, hybla_int *info)
HYBLA_DECLARE_GEQP3(d, double, hybla_int *info)
HYBLA_DECLARE_GEQP3(c, hybla_complex_float, float *rwork, hybla_int *info)
HYBLA_DECLARE_GEQP3(z, hybla_complex_double, double *rwork, hybla_int *info)

/* Symmetric and Hermitian eigenproblems. The complex routines have one more workspace. */

#define HYBLA_DECLARE_SYEV(name, T, R, ...) \
    void HYBLA_FORTRAN(name)(const char *jobz, const char *uplo, const hybla_int *n, T *a, \
        const hybla_int *lda, R *w, T *work, const hybla_int *lwork, __VA_ARGS__);

HYBLA_DECLARE_SYEV(ssyev, float, float, hybla_int *info)
HYBLA_DECLARE_SYEV(dsyev, double, double, hybla_int *info)
HYBLA_DECLARE_SYEV(cheev, hybla_complex_float, float, float *rwork, hybla_int *info)
HYBLA_DECLARE_SYEV(zheev, hybla_complex_double, double, double *rwork, hybla_int *info)

#define HYBLA_DECLARE_EIGEN(p, T, R, ...) \
    void HYBLA_FORTRAN(p##evd)(const char *jobz, const char *uplo, const hybla_int *n, T *a, \
        const hybla_int *lda, R *w, T *work, const hybla_int *lwork, __VA_ARGS__, \
        const hybla_int *liwork, hybla_int *info); \
    void HYBLA_FORTRAN(p##evr)(const char *jobz, const char *range, const char *uplo, \
        const hybla_int *n, T *a, const hybla_int *lda, const R *vl, const R *vu, \
        const hybla_int *il, const hybla_int *iu, const R *abstol, hybla_int *m, R *w, T *z, \
        const hybla_int *ldz, hybla_int *isuppz, T *work, const hybla_int *lwork, __VA_ARGS__, \
        const hybla_int *liwork, hybla_int *info); \
    void HYBLA_FORTRAN(p##gvd)(const hybla_int *itype, const char *jobz, const char *uplo, \
        const hybla_int *n, T *a, const hybla_int *lda, T *b, const hybla_int *ldb, R *w, T *work, \
        const hybla_int *lwork, __VA_ARGS__, const hybla_int *liwork, hybla_int *info);

HYBLA_DECLARE_EIGEN(ssy, float, float, hybla_int *iwork)
HYBLA_DECLARE_EIGEN(dsy, double, double, hybla_int *iwork)
HYBLA_DECLARE_EIGEN(che, hybla_complex_float, float, float *rwork, const hybla_int *lrwork,
    hybla_int *iwork)
HYBLA_DECLARE_EIGEN(zhe, hybla_complex_double, double, double *rwork, const hybla_int *lrwork,
    hybla_int *iwork)

/* The SVD, and least squares of any rank. The complex routines have one more workspace. */

#define HYBLA_DECLARE_SVD(p, T, R, ...) \
    void HYBLA_FORTRAN(p##gesdd)(const char *jobz, const hybla_int *m, const hybla_int *n, T *a, \
        const hybla_int *lda, R *s, T *u, const hybla_int *ldu, T *vt, const hybla_int *ldvt, \
        T *work, __VA_ARGS__, hybla_int *iwork, hybla_int *info); \
    void HYBLA_FORTRAN(p##gesvd)(const char *jobu, const char *jobvt, const hybla_int *m, \
        const hybla_int *n, T *a, const hybla_int *lda, R *s, T *u, const hybla_int *ldu, T *vt, \
        const hybla_int *ldvt, T *work, __VA_ARGS__, hybla_int *info); \
    void HYBLA_FORTRAN(p##gelsd)(const hybla_int *m, const hybla_int *n, const hybla_int *nrhs, \
        T *a, const hybla_int *lda, T *b, const hybla_int *ldb, R *s, const R *rcond, \
        hybla_int *rank, T *work, __VA_ARGS__, hybla_int *iwork, hybla_int *info);

HYBLA_DECLARE_SVD(s, float, float, const hybla_int *lwork)
HYBLA_DECLARE_SVD(d, double, double, const hybla_int *lwork)
HYBLA_DECLARE_SVD(c, hybla_complex_float, float, const hybla_int *lwork, float *rwork)
HYBLA_DECLARE_SVD(z, hybla_complex_double, double, const hybla_int *lwork, double *rwork)

/* Mixed precision */

void HYBLA_FORTRAN(dsgesv)(const hybla_int *n, const hybla_int *nrhs, double *a,
    const hybla_int *lda, hybla_int *ipiv, const double *b, const hybla_int *ldb, double *x,
    const hybla_int *ldx, double *work, float *swork, hybla_int *iter, hybla_int *info);
void HYBLA_FORTRAN(zcgesv)(const hybla_int *n, const hybla_int *nrhs, hybla_complex_double *a,
    const hybla_int *lda, hybla_int *ipiv, const hybla_complex_double *b,
    const hybla_int *ldb, hybla_complex_double *x, const hybla_int *ldx,
    hybla_complex_double *work, hybla_complex_float *swork, double *rwork, hybla_int *iter,
    hybla_int *info);
void HYBLA_FORTRAN(dsposv)(const char *uplo, const hybla_int *n, const hybla_int *nrhs, double *a,
    const hybla_int *lda, const double *b, const hybla_int *ldb, double *x,
    const hybla_int *ldx, double *work, float *swork, hybla_int *iter, hybla_int *info);
void HYBLA_FORTRAN(zcposv)(const char *uplo, const hybla_int *n, const hybla_int *nrhs,
    hybla_complex_double *a, const hybla_int *lda, const hybla_complex_double *b,
    const hybla_int *ldb, hybla_complex_double *x, const hybla_int *ldx,
    hybla_complex_double *work, hybla_complex_float *swork, double *rwork, hybla_int *iter,
    hybla_int *info);

#ifdef __cplusplus
}
#endif

#endif
