// The module of the dense routines.
#include "cholesky.cuh"
#include "combine.cuh"
#include "lu_column.cuh"
#include "lu_strip.cuh"
#include "qr_column.cuh"
#include "qr_strip.cuh"
#include "solve.cuh"
#include "swap_rows.cuh"

// Here and not beside its body, which the sparse solver's module also includes.
extern "C" __global__ void
hybla_solve_lower(Matrix<Scalar> a, Matrix<Scalar> b, int unit, int conjugated) {
    solve_lower(a, b, first_column_of_warp(), unit, conjugated);
}
