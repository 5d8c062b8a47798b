// B ← L⁻¹B for a small triangle. cuBLAS's trsm multiplies by reciprocals, which overflow for
// subnormal pivots, so it is not used.
#pragma once
#include "matrix.cuh"

// A warp keeps a few columns of B in registers, while the block walks L through shared memory.
template <class T> __device__ void solve_lower(Matrix<T> a, Matrix<T> b, bool unit, bool conjugated) {
    constexpr int N = SQUARES<T>;
    __shared__ T slab[WARP][N * WARP + 1];
    const int first_col = first_column_of_warp(), lane = threadIdx.x % WARP;
    const auto is_ours = [&](int i, int c) { return i * WARP + lane < b.rows && first_col + c < b.cols; };
    const bool by_columns = a.row_stride == 1 || a.row_stride == -1;

    T x[N][COLUMNS_PER_WARP];
#pragma unroll
    for (int i = 0; i < N; ++i) {
#pragma unroll
        for (int c = 0; c < COLUMNS_PER_WARP; ++c) {
            x[i][c] = is_ours(i, c) ? b(i * WARP + lane, first_col + c) : T{};
        }
    }
#pragma unroll
    for (int k = 0; k < N; ++k) {
        const int top = k * WARP, height = (N - k) * WARP;
        if (top >= a.rows) break;
        __syncthreads();
#pragma unroll 4
        for (int index = threadIdx.x; index < height * WARP; index += blockDim.x) {
            const int row = top + (by_columns ? index % height : index / WARP);
            const int col = top + (by_columns ? index / height : index % WARP);
            const bool is_stored = row < a.rows && row >= col + unit;
            const T entry = is_stored ? a(row, col) : scalar<T>(row == col);
            slab[col - top][row] = conjugated ? conjugate(entry) : entry;
        }
        __syncthreads();

        const T pivot = slab[lane][top + lane], reciprocal = quotient(scalar<T>(1), pivot);
        const bool may_multiply = __all_sync(ALL_LANES, is_normal(pivot));
#pragma unroll 1
        for (int step = 0; step < min(WARP, a.rows - top); ++step) {
            T solved[COLUMNS_PER_WARP];
#pragma unroll
            for (int c = 0; c < COLUMNS_PER_WARP; ++c) {
                const T mine = unit ? x[k][c] : may_multiply ? x[k][c] * reciprocal : quotient(x[k][c], pivot);
                solved[c] = from_lane(mine, step);
            }
#pragma unroll
            for (int i = k; i < N; ++i) {
                const T multiplier = slab[step][i * WARP + lane];
#pragma unroll
                for (int c = 0; c < COLUMNS_PER_WARP; ++c) {
                    if (i > k || lane > step) x[i][c] = minus_product(x[i][c], multiplier, solved[c]);
                    if (i == k && lane == step) x[i][c] = solved[c];
                }
            }
        }
    }
#pragma unroll
    for (int i = 0; i < N; ++i) {
#pragma unroll
        for (int c = 0; c < COLUMNS_PER_WARP; ++c) {
            if (is_ours(i, c)) b(i * WARP + lane, first_col + c) = x[i][c];
        }
    }
}

extern "C" __global__ void
hybla_solve_lower(Matrix<Scalar> a, Matrix<Scalar> b, int unit, int conjugated) {
    solve_lower(a, b, unit, conjugated);
}
