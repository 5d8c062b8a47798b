// The twin of `mend_padded_product` in hybla-tile: a triangle's padding zeros turn a NaN or an
// infinity in B into a whole column of NaN, so such columns are computed again without them.
#pragma once
#include "matrix.cuh"

extern "C" __global__ void
hybla_mend_padded_product(Matrix<Scalar> a, Matrix<Scalar> b, Matrix<Scalar> product, int lower, int unit) {
    const int first_col = first_column_of_warp(), lane = threadIdx.x % WARP;
    for (int col = first_col; col < min(first_col + COLUMNS_PER_WARP, b.cols); ++col) {
        // This row takes in every entry of B's column. The vote keeps it from being overwritten early.
        const Scalar full_row = product(lower ? a.rows - 1 : 0, col);
        if (__all_sync(ALL_LANES, isfinite(real_part(full_row)) && isfinite(imaginary_part(full_row)))) continue;
        for (int row = lane; row < a.rows; row += WARP) {
            Scalar sum = unit ? b(row, col) : a(row, row) * b(row, col);
            for (int step = lower ? 0 : row + 1; step < (lower ? row : a.rows); ++step) {
                sum = sum + a(row, step) * b(step, col);
            }
            product(row, col) = sum;
        }
    }
}
