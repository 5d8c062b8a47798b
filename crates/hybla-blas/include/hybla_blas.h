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

/* CBLAS, level 3 */

void HYBLA_CBLAS(sgemm)(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb,
    hybla_int m, hybla_int n, hybla_int k, float alpha, const float *a, hybla_int lda,
    const float *b, hybla_int ldb, float beta, float *c, hybla_int ldc);
void HYBLA_CBLAS(dgemm)(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb,
    hybla_int m, hybla_int n, hybla_int k, double alpha, const double *a, hybla_int lda,
    const double *b, hybla_int ldb, double beta, double *c, hybla_int ldc);
void HYBLA_CBLAS(cgemm)(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb,
    hybla_int m, hybla_int n, hybla_int k, const void *alpha, const void *a, hybla_int lda,
    const void *b, hybla_int ldb, const void *beta, void *c, hybla_int ldc);
void HYBLA_CBLAS(zgemm)(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb,
    hybla_int m, hybla_int n, hybla_int k, const void *alpha, const void *a, hybla_int lda,
    const void *b, hybla_int ldb, const void *beta, void *c, hybla_int ldc);

void HYBLA_CBLAS(ssymm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo, hybla_int m,
    hybla_int n, float alpha, const float *a, hybla_int lda, const float *b, hybla_int ldb,
    float beta, float *c, hybla_int ldc);
void HYBLA_CBLAS(dsymm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo, hybla_int m,
    hybla_int n, double alpha, const double *a, hybla_int lda, const double *b, hybla_int ldb,
    double beta, double *c, hybla_int ldc);
void HYBLA_CBLAS(csymm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo, hybla_int m,
    hybla_int n, const void *alpha, const void *a, hybla_int lda, const void *b, hybla_int ldb,
    const void *beta, void *c, hybla_int ldc);
void HYBLA_CBLAS(zsymm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo, hybla_int m,
    hybla_int n, const void *alpha, const void *a, hybla_int lda, const void *b, hybla_int ldb,
    const void *beta, void *c, hybla_int ldc);

void HYBLA_CBLAS(chemm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo, hybla_int m,
    hybla_int n, const void *alpha, const void *a, hybla_int lda, const void *b, hybla_int ldb,
    const void *beta, void *c, hybla_int ldc);
void HYBLA_CBLAS(zhemm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo, hybla_int m,
    hybla_int n, const void *alpha, const void *a, hybla_int lda, const void *b, hybla_int ldb,
    const void *beta, void *c, hybla_int ldc);

void HYBLA_CBLAS(ssyrk)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, hybla_int n,
    hybla_int k, float alpha, const float *a, hybla_int lda, float beta, float *c, hybla_int ldc);
void HYBLA_CBLAS(dsyrk)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, hybla_int n,
    hybla_int k, double alpha, const double *a, hybla_int lda, double beta, double *c,
    hybla_int ldc);
void HYBLA_CBLAS(csyrk)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, hybla_int n,
    hybla_int k, const void *alpha, const void *a, hybla_int lda, const void *beta, void *c,
    hybla_int ldc);
void HYBLA_CBLAS(zsyrk)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, hybla_int n,
    hybla_int k, const void *alpha, const void *a, hybla_int lda, const void *beta, void *c,
    hybla_int ldc);

void HYBLA_CBLAS(cherk)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, hybla_int n,
    hybla_int k, float alpha, const void *a, hybla_int lda, float beta, void *c, hybla_int ldc);
void HYBLA_CBLAS(zherk)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, hybla_int n,
    hybla_int k, double alpha, const void *a, hybla_int lda, double beta, void *c, hybla_int ldc);

void HYBLA_CBLAS(ssyr2k)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, hybla_int n,
    hybla_int k, float alpha, const float *a, hybla_int lda, const float *b, hybla_int ldb,
    float beta, float *c, hybla_int ldc);
void HYBLA_CBLAS(dsyr2k)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, hybla_int n,
    hybla_int k, double alpha, const double *a, hybla_int lda, const double *b, hybla_int ldb,
    double beta, double *c, hybla_int ldc);
void HYBLA_CBLAS(csyr2k)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, hybla_int n,
    hybla_int k, const void *alpha, const void *a, hybla_int lda, const void *b, hybla_int ldb,
    const void *beta, void *c, hybla_int ldc);
void HYBLA_CBLAS(zsyr2k)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, hybla_int n,
    hybla_int k, const void *alpha, const void *a, hybla_int lda, const void *b, hybla_int ldb,
    const void *beta, void *c, hybla_int ldc);

void HYBLA_CBLAS(cher2k)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, hybla_int n,
    hybla_int k, const void *alpha, const void *a, hybla_int lda, const void *b, hybla_int ldb,
    float beta, void *c, hybla_int ldc);
void HYBLA_CBLAS(zher2k)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, hybla_int n,
    hybla_int k, const void *alpha, const void *a, hybla_int lda, const void *b, hybla_int ldb,
    double beta, void *c, hybla_int ldc);

void HYBLA_CBLAS(strmm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo,
    CBLAS_TRANSPOSE transa, CBLAS_DIAG diag, hybla_int m, hybla_int n, float alpha, const float *a,
    hybla_int lda, float *b, hybla_int ldb);
void HYBLA_CBLAS(dtrmm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo,
    CBLAS_TRANSPOSE transa, CBLAS_DIAG diag, hybla_int m, hybla_int n, double alpha,
    const double *a, hybla_int lda, double *b, hybla_int ldb);
void HYBLA_CBLAS(ctrmm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo,
    CBLAS_TRANSPOSE transa, CBLAS_DIAG diag, hybla_int m, hybla_int n, const void *alpha,
    const void *a, hybla_int lda, void *b, hybla_int ldb);
void HYBLA_CBLAS(ztrmm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo,
    CBLAS_TRANSPOSE transa, CBLAS_DIAG diag, hybla_int m, hybla_int n, const void *alpha,
    const void *a, hybla_int lda, void *b, hybla_int ldb);

void HYBLA_CBLAS(strsm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo,
    CBLAS_TRANSPOSE transa, CBLAS_DIAG diag, hybla_int m, hybla_int n, float alpha, const float *a,
    hybla_int lda, float *b, hybla_int ldb);
void HYBLA_CBLAS(dtrsm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo,
    CBLAS_TRANSPOSE transa, CBLAS_DIAG diag, hybla_int m, hybla_int n, double alpha,
    const double *a, hybla_int lda, double *b, hybla_int ldb);
void HYBLA_CBLAS(ctrsm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo,
    CBLAS_TRANSPOSE transa, CBLAS_DIAG diag, hybla_int m, hybla_int n, const void *alpha,
    const void *a, hybla_int lda, void *b, hybla_int ldb);
void HYBLA_CBLAS(ztrsm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo,
    CBLAS_TRANSPOSE transa, CBLAS_DIAG diag, hybla_int m, hybla_int n, const void *alpha,
    const void *a, hybla_int lda, void *b, hybla_int ldb);

/* Fortran BLAS, level 3 */

void HYBLA_FORTRAN(sgemm)(const char *transa, const char *transb, const hybla_int *m,
    const hybla_int *n, const hybla_int *k, const float *alpha, const float *a,
    const hybla_int *lda, const float *b, const hybla_int *ldb, const float *beta, float *c,
    const hybla_int *ldc);
void HYBLA_FORTRAN(dgemm)(const char *transa, const char *transb, const hybla_int *m,
    const hybla_int *n, const hybla_int *k, const double *alpha, const double *a,
    const hybla_int *lda, const double *b, const hybla_int *ldb, const double *beta, double *c,
    const hybla_int *ldc);
void HYBLA_FORTRAN(cgemm)(const char *transa, const char *transb, const hybla_int *m,
    const hybla_int *n, const hybla_int *k, const hybla_complex_float *alpha,
    const hybla_complex_float *a, const hybla_int *lda, const hybla_complex_float *b,
    const hybla_int *ldb, const hybla_complex_float *beta, hybla_complex_float *c,
    const hybla_int *ldc);
void HYBLA_FORTRAN(zgemm)(const char *transa, const char *transb, const hybla_int *m,
    const hybla_int *n, const hybla_int *k, const hybla_complex_double *alpha,
    const hybla_complex_double *a, const hybla_int *lda, const hybla_complex_double *b,
    const hybla_int *ldb, const hybla_complex_double *beta, hybla_complex_double *c,
    const hybla_int *ldc);

void HYBLA_FORTRAN(ssymm)(const char *side, const char *uplo, const hybla_int *m,
    const hybla_int *n, const float *alpha, const float *a, const hybla_int *lda, const float *b,
    const hybla_int *ldb, const float *beta, float *c, const hybla_int *ldc);
void HYBLA_FORTRAN(dsymm)(const char *side, const char *uplo, const hybla_int *m,
    const hybla_int *n, const double *alpha, const double *a, const hybla_int *lda, const double *b,
    const hybla_int *ldb, const double *beta, double *c, const hybla_int *ldc);
void HYBLA_FORTRAN(csymm)(const char *side, const char *uplo, const hybla_int *m,
    const hybla_int *n, const hybla_complex_float *alpha, const hybla_complex_float *a,
    const hybla_int *lda, const hybla_complex_float *b, const hybla_int *ldb,
    const hybla_complex_float *beta, hybla_complex_float *c, const hybla_int *ldc);
void HYBLA_FORTRAN(zsymm)(const char *side, const char *uplo, const hybla_int *m,
    const hybla_int *n, const hybla_complex_double *alpha, const hybla_complex_double *a,
    const hybla_int *lda, const hybla_complex_double *b, const hybla_int *ldb,
    const hybla_complex_double *beta, hybla_complex_double *c, const hybla_int *ldc);

void HYBLA_FORTRAN(chemm)(const char *side, const char *uplo, const hybla_int *m,
    const hybla_int *n, const hybla_complex_float *alpha, const hybla_complex_float *a,
    const hybla_int *lda, const hybla_complex_float *b, const hybla_int *ldb,
    const hybla_complex_float *beta, hybla_complex_float *c, const hybla_int *ldc);
void HYBLA_FORTRAN(zhemm)(const char *side, const char *uplo, const hybla_int *m,
    const hybla_int *n, const hybla_complex_double *alpha, const hybla_complex_double *a,
    const hybla_int *lda, const hybla_complex_double *b, const hybla_int *ldb,
    const hybla_complex_double *beta, hybla_complex_double *c, const hybla_int *ldc);

void HYBLA_FORTRAN(ssyrk)(const char *uplo, const char *trans, const hybla_int *n,
    const hybla_int *k, const float *alpha, const float *a, const hybla_int *lda, const float *beta,
    float *c, const hybla_int *ldc);
void HYBLA_FORTRAN(dsyrk)(const char *uplo, const char *trans, const hybla_int *n,
    const hybla_int *k, const double *alpha, const double *a, const hybla_int *lda,
    const double *beta, double *c, const hybla_int *ldc);
void HYBLA_FORTRAN(csyrk)(const char *uplo, const char *trans, const hybla_int *n,
    const hybla_int *k, const hybla_complex_float *alpha, const hybla_complex_float *a,
    const hybla_int *lda, const hybla_complex_float *beta, hybla_complex_float *c,
    const hybla_int *ldc);
void HYBLA_FORTRAN(zsyrk)(const char *uplo, const char *trans, const hybla_int *n,
    const hybla_int *k, const hybla_complex_double *alpha, const hybla_complex_double *a,
    const hybla_int *lda, const hybla_complex_double *beta, hybla_complex_double *c,
    const hybla_int *ldc);

void HYBLA_FORTRAN(cherk)(const char *uplo, const char *trans, const hybla_int *n,
    const hybla_int *k, const float *alpha, const hybla_complex_float *a, const hybla_int *lda,
    const float *beta, hybla_complex_float *c, const hybla_int *ldc);
void HYBLA_FORTRAN(zherk)(const char *uplo, const char *trans, const hybla_int *n,
    const hybla_int *k, const double *alpha, const hybla_complex_double *a, const hybla_int *lda,
    const double *beta, hybla_complex_double *c, const hybla_int *ldc);

void HYBLA_FORTRAN(ssyr2k)(const char *uplo, const char *trans, const hybla_int *n,
    const hybla_int *k, const float *alpha, const float *a, const hybla_int *lda, const float *b,
    const hybla_int *ldb, const float *beta, float *c, const hybla_int *ldc);
void HYBLA_FORTRAN(dsyr2k)(const char *uplo, const char *trans, const hybla_int *n,
    const hybla_int *k, const double *alpha, const double *a, const hybla_int *lda, const double *b,
    const hybla_int *ldb, const double *beta, double *c, const hybla_int *ldc);
void HYBLA_FORTRAN(csyr2k)(const char *uplo, const char *trans, const hybla_int *n,
    const hybla_int *k, const hybla_complex_float *alpha, const hybla_complex_float *a,
    const hybla_int *lda, const hybla_complex_float *b, const hybla_int *ldb,
    const hybla_complex_float *beta, hybla_complex_float *c, const hybla_int *ldc);
void HYBLA_FORTRAN(zsyr2k)(const char *uplo, const char *trans, const hybla_int *n,
    const hybla_int *k, const hybla_complex_double *alpha, const hybla_complex_double *a,
    const hybla_int *lda, const hybla_complex_double *b, const hybla_int *ldb,
    const hybla_complex_double *beta, hybla_complex_double *c, const hybla_int *ldc);

void HYBLA_FORTRAN(cher2k)(const char *uplo, const char *trans, const hybla_int *n,
    const hybla_int *k, const hybla_complex_float *alpha, const hybla_complex_float *a,
    const hybla_int *lda, const hybla_complex_float *b, const hybla_int *ldb, const float *beta,
    hybla_complex_float *c, const hybla_int *ldc);
void HYBLA_FORTRAN(zher2k)(const char *uplo, const char *trans, const hybla_int *n,
    const hybla_int *k, const hybla_complex_double *alpha, const hybla_complex_double *a,
    const hybla_int *lda, const hybla_complex_double *b, const hybla_int *ldb, const double *beta,
    hybla_complex_double *c, const hybla_int *ldc);

void HYBLA_FORTRAN(strmm)(const char *side, const char *uplo, const char *transa, const char *diag,
    const hybla_int *m, const hybla_int *n, const float *alpha, const float *a,
    const hybla_int *lda, float *b, const hybla_int *ldb);
void HYBLA_FORTRAN(dtrmm)(const char *side, const char *uplo, const char *transa, const char *diag,
    const hybla_int *m, const hybla_int *n, const double *alpha, const double *a,
    const hybla_int *lda, double *b, const hybla_int *ldb);
void HYBLA_FORTRAN(ctrmm)(const char *side, const char *uplo, const char *transa, const char *diag,
    const hybla_int *m, const hybla_int *n, const hybla_complex_float *alpha,
    const hybla_complex_float *a, const hybla_int *lda, hybla_complex_float *b,
    const hybla_int *ldb);
void HYBLA_FORTRAN(ztrmm)(const char *side, const char *uplo, const char *transa, const char *diag,
    const hybla_int *m, const hybla_int *n, const hybla_complex_double *alpha,
    const hybla_complex_double *a, const hybla_int *lda, hybla_complex_double *b,
    const hybla_int *ldb);

void HYBLA_FORTRAN(strsm)(const char *side, const char *uplo, const char *transa, const char *diag,
    const hybla_int *m, const hybla_int *n, const float *alpha, const float *a,
    const hybla_int *lda, float *b, const hybla_int *ldb);
void HYBLA_FORTRAN(dtrsm)(const char *side, const char *uplo, const char *transa, const char *diag,
    const hybla_int *m, const hybla_int *n, const double *alpha, const double *a,
    const hybla_int *lda, double *b, const hybla_int *ldb);
void HYBLA_FORTRAN(ctrsm)(const char *side, const char *uplo, const char *transa, const char *diag,
    const hybla_int *m, const hybla_int *n, const hybla_complex_float *alpha,
    const hybla_complex_float *a, const hybla_int *lda, hybla_complex_float *b,
    const hybla_int *ldb);
void HYBLA_FORTRAN(ztrsm)(const char *side, const char *uplo, const char *transa, const char *diag,
    const hybla_int *m, const hybla_int *n, const hybla_complex_double *alpha,
    const hybla_complex_double *a, const hybla_int *lda, hybla_complex_double *b,
    const hybla_int *ldb);

/* LAPACK */

void HYBLA_FORTRAN(sgetrf)(const hybla_int *m, const hybla_int *n, float *a, const hybla_int *lda,
    hybla_int *ipiv, hybla_int *info);
void HYBLA_FORTRAN(dgetrf)(const hybla_int *m, const hybla_int *n, double *a, const hybla_int *lda,
    hybla_int *ipiv, hybla_int *info);
void HYBLA_FORTRAN(cgetrf)(const hybla_int *m, const hybla_int *n, hybla_complex_float *a,
    const hybla_int *lda, hybla_int *ipiv, hybla_int *info);
void HYBLA_FORTRAN(zgetrf)(const hybla_int *m, const hybla_int *n, hybla_complex_double *a,
    const hybla_int *lda, hybla_int *ipiv, hybla_int *info);

void HYBLA_FORTRAN(sgetrs)(const char *trans, const hybla_int *n, const hybla_int *nrhs,
    const float *a, const hybla_int *lda, const hybla_int *ipiv, float *b, const hybla_int *ldb,
    hybla_int *info);
void HYBLA_FORTRAN(dgetrs)(const char *trans, const hybla_int *n, const hybla_int *nrhs,
    const double *a, const hybla_int *lda, const hybla_int *ipiv, double *b, const hybla_int *ldb,
    hybla_int *info);
void HYBLA_FORTRAN(cgetrs)(const char *trans, const hybla_int *n, const hybla_int *nrhs,
    const hybla_complex_float *a, const hybla_int *lda, const hybla_int *ipiv,
    hybla_complex_float *b, const hybla_int *ldb, hybla_int *info);
void HYBLA_FORTRAN(zgetrs)(const char *trans, const hybla_int *n, const hybla_int *nrhs,
    const hybla_complex_double *a, const hybla_int *lda, const hybla_int *ipiv,
    hybla_complex_double *b, const hybla_int *ldb, hybla_int *info);

void HYBLA_FORTRAN(sgesv)(const hybla_int *n, const hybla_int *nrhs, float *a, const hybla_int *lda,
    hybla_int *ipiv, float *b, const hybla_int *ldb, hybla_int *info);
void HYBLA_FORTRAN(dgesv)(const hybla_int *n, const hybla_int *nrhs, double *a,
    const hybla_int *lda, hybla_int *ipiv, double *b, const hybla_int *ldb, hybla_int *info);
void HYBLA_FORTRAN(cgesv)(const hybla_int *n, const hybla_int *nrhs, hybla_complex_float *a,
    const hybla_int *lda, hybla_int *ipiv, hybla_complex_float *b, const hybla_int *ldb,
    hybla_int *info);
void HYBLA_FORTRAN(zgesv)(const hybla_int *n, const hybla_int *nrhs, hybla_complex_double *a,
    const hybla_int *lda, hybla_int *ipiv, hybla_complex_double *b, const hybla_int *ldb,
    hybla_int *info);

void HYBLA_FORTRAN(spotrf)(const char *uplo, const hybla_int *n, float *a, const hybla_int *lda,
    hybla_int *info);
void HYBLA_FORTRAN(dpotrf)(const char *uplo, const hybla_int *n, double *a, const hybla_int *lda,
    hybla_int *info);
void HYBLA_FORTRAN(cpotrf)(const char *uplo, const hybla_int *n, hybla_complex_float *a,
    const hybla_int *lda, hybla_int *info);
void HYBLA_FORTRAN(zpotrf)(const char *uplo, const hybla_int *n, hybla_complex_double *a,
    const hybla_int *lda, hybla_int *info);

void HYBLA_FORTRAN(spotrs)(const char *uplo, const hybla_int *n, const hybla_int *nrhs,
    const float *a, const hybla_int *lda, float *b, const hybla_int *ldb, hybla_int *info);
void HYBLA_FORTRAN(dpotrs)(const char *uplo, const hybla_int *n, const hybla_int *nrhs,
    const double *a, const hybla_int *lda, double *b, const hybla_int *ldb, hybla_int *info);
void HYBLA_FORTRAN(cpotrs)(const char *uplo, const hybla_int *n, const hybla_int *nrhs,
    const hybla_complex_float *a, const hybla_int *lda, hybla_complex_float *b,
    const hybla_int *ldb, hybla_int *info);
void HYBLA_FORTRAN(zpotrs)(const char *uplo, const hybla_int *n, const hybla_int *nrhs,
    const hybla_complex_double *a, const hybla_int *lda, hybla_complex_double *b,
    const hybla_int *ldb, hybla_int *info);

void HYBLA_FORTRAN(sposv)(const char *uplo, const hybla_int *n, const hybla_int *nrhs, float *a,
    const hybla_int *lda, float *b, const hybla_int *ldb, hybla_int *info);
void HYBLA_FORTRAN(dposv)(const char *uplo, const hybla_int *n, const hybla_int *nrhs, double *a,
    const hybla_int *lda, double *b, const hybla_int *ldb, hybla_int *info);
void HYBLA_FORTRAN(cposv)(const char *uplo, const hybla_int *n, const hybla_int *nrhs,
    hybla_complex_float *a, const hybla_int *lda, hybla_complex_float *b, const hybla_int *ldb,
    hybla_int *info);
void HYBLA_FORTRAN(zposv)(const char *uplo, const hybla_int *n, const hybla_int *nrhs,
    hybla_complex_double *a, const hybla_int *lda, hybla_complex_double *b, const hybla_int *ldb,
    hybla_int *info);

void HYBLA_FORTRAN(dsgesv)(const hybla_int *n, const hybla_int *nrhs, double *a,
    const hybla_int *lda, hybla_int *ipiv, const double *b, const hybla_int *ldb, double *x,
    const hybla_int *ldx, double *work, float *swork, hybla_int *iter, hybla_int *info);
void HYBLA_FORTRAN(zcgesv)(const hybla_int *n, const hybla_int *nrhs, hybla_complex_double *a,
    const hybla_int *lda, hybla_int *ipiv, const hybla_complex_double *b, const hybla_int *ldb,
    hybla_complex_double *x, const hybla_int *ldx, hybla_complex_double *work,
    hybla_complex_float *swork, double *rwork, hybla_int *iter, hybla_int *info);

void HYBLA_FORTRAN(dsposv)(const char *uplo, const hybla_int *n, const hybla_int *nrhs, double *a,
    const hybla_int *lda, const double *b, const hybla_int *ldb, double *x, const hybla_int *ldx,
    double *work, float *swork, hybla_int *iter, hybla_int *info);
void HYBLA_FORTRAN(zcposv)(const char *uplo, const hybla_int *n, const hybla_int *nrhs,
    hybla_complex_double *a, const hybla_int *lda, const hybla_complex_double *b,
    const hybla_int *ldb, hybla_complex_double *x, const hybla_int *ldx,
    hybla_complex_double *work, hybla_complex_float *swork, double *rwork, hybla_int *iter,
    hybla_int *info);

void HYBLA_FORTRAN(sgeqrf)(const hybla_int *m, const hybla_int *n, float *a, const hybla_int *lda,
    float *tau, float *work, const hybla_int *lwork, hybla_int *info);
void HYBLA_FORTRAN(dgeqrf)(const hybla_int *m, const hybla_int *n, double *a, const hybla_int *lda,
    double *tau, double *work, const hybla_int *lwork, hybla_int *info);
void HYBLA_FORTRAN(cgeqrf)(const hybla_int *m, const hybla_int *n, hybla_complex_float *a,
    const hybla_int *lda, hybla_complex_float *tau, hybla_complex_float *work,
    const hybla_int *lwork, hybla_int *info);
void HYBLA_FORTRAN(zgeqrf)(const hybla_int *m, const hybla_int *n, hybla_complex_double *a,
    const hybla_int *lda, hybla_complex_double *tau, hybla_complex_double *work,
    const hybla_int *lwork, hybla_int *info);

void HYBLA_FORTRAN(sormqr)(const char *side, const char *trans, const hybla_int *m,
    const hybla_int *n, const hybla_int *k, const float *a, const hybla_int *lda, const float *tau,
    float *c, const hybla_int *ldc, float *work, const hybla_int *lwork, hybla_int *info);
void HYBLA_FORTRAN(dormqr)(const char *side, const char *trans, const hybla_int *m,
    const hybla_int *n, const hybla_int *k, const double *a, const hybla_int *lda,
    const double *tau, double *c, const hybla_int *ldc, double *work, const hybla_int *lwork,
    hybla_int *info);

void HYBLA_FORTRAN(cunmqr)(const char *side, const char *trans, const hybla_int *m,
    const hybla_int *n, const hybla_int *k, const hybla_complex_float *a, const hybla_int *lda,
    const hybla_complex_float *tau, hybla_complex_float *c, const hybla_int *ldc,
    hybla_complex_float *work, const hybla_int *lwork, hybla_int *info);
void HYBLA_FORTRAN(zunmqr)(const char *side, const char *trans, const hybla_int *m,
    const hybla_int *n, const hybla_int *k, const hybla_complex_double *a, const hybla_int *lda,
    const hybla_complex_double *tau, hybla_complex_double *c, const hybla_int *ldc,
    hybla_complex_double *work, const hybla_int *lwork, hybla_int *info);

void HYBLA_FORTRAN(sgels)(const char *trans, const hybla_int *m, const hybla_int *n,
    const hybla_int *nrhs, float *a, const hybla_int *lda, float *b, const hybla_int *ldb,
    float *work, const hybla_int *lwork, hybla_int *info);
void HYBLA_FORTRAN(dgels)(const char *trans, const hybla_int *m, const hybla_int *n,
    const hybla_int *nrhs, double *a, const hybla_int *lda, double *b, const hybla_int *ldb,
    double *work, const hybla_int *lwork, hybla_int *info);
void HYBLA_FORTRAN(cgels)(const char *trans, const hybla_int *m, const hybla_int *n,
    const hybla_int *nrhs, hybla_complex_float *a, const hybla_int *lda, hybla_complex_float *b,
    const hybla_int *ldb, hybla_complex_float *work, const hybla_int *lwork, hybla_int *info);
void HYBLA_FORTRAN(zgels)(const char *trans, const hybla_int *m, const hybla_int *n,
    const hybla_int *nrhs, hybla_complex_double *a, const hybla_int *lda, hybla_complex_double *b,
    const hybla_int *ldb, hybla_complex_double *work, const hybla_int *lwork, hybla_int *info);

#ifdef __cplusplus
}
#endif

#endif
