// Cholesky of a small lower triangle, in the registers of one block of 32 warps.
#include "matrix.cuh"

// Lane r of warp c holds entry (r, c) of each 32×32 square on or below the diagonal.
// A pivot that is not positive stays on the diagonal, where the host looks for it, with zeros below.
template <class T> __device__ void cholesky(Matrix<T> a) {
    constexpr int N = SQUARES<T>;
    __shared__ T published[2][N * WARP];
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    const auto is_ours = [&](int i, int j) {
        return i * WARP + lane < a.rows && i * WARP + lane >= j * WARP + warp;
    };

    T x[N][N];
#pragma unroll
    for (int j = 0; j < N; ++j) {
#pragma unroll
        for (int i = j; i < N; ++i) {
            x[i][j] = is_ours(i, j) ? a(i * WARP + lane, j * WARP + warp) : T{};
        }
    }
#pragma unroll
    for (int k = 0; k < N; ++k) {
#pragma unroll 1
        for (int step = 0; step < min(WARP, a.rows - k * WARP); ++step) {
            // Alternating between two buffers saves a second barrier in each step.
            T* column = published[step % 2];
            if (warp == step) {
                const auto pivot = from_lane(real_part(x[k][k]), step);
                const auto root = pivot > 0 ? sqrt(pivot) : pivot;
                const auto reciprocal = pivot > 0 ? 1 / root : 0;
#pragma unroll
                for (int i = k; i < N; ++i) {
                    x[i][k] = i == k && lane == step ? scalar<T>(root) : times_real(x[i][k], reciprocal);
                    column[i * WARP + lane] = x[i][k];
                }
            }
            __syncthreads();
#pragma unroll
            for (int j = k; j < N; ++j) {
                if (j == k && warp <= step) continue;
                const T right = conjugate(column[j * WARP + warp]);
#pragma unroll
                for (int i = j; i < N; ++i) {
                    x[i][j] = minus_product(x[i][j], column[i * WARP + lane], right);
                }
            }
        }
    }
#pragma unroll
    for (int j = 0; j < N; ++j) {
#pragma unroll
        for (int i = j; i < N; ++i) {
            if (is_ours(i, j)) a(i * WARP + lane, j * WARP + warp) = x[i][j];
        }
    }
}

extern "C" __global__ void __launch_bounds__(WARP * WARP, 1)
hybla_cholesky(Matrix<Scalar> a) {
    cholesky(a);
}

// Zeroes the columns of `below` from the first pivot of `square` on that is not positive.
extern "C" __global__ void hybla_clear_from_bad_pivot(Matrix<Scalar> square, Matrix<Scalar> below) {
    __shared__ int first;
    if (threadIdx.x == 0) first = below.cols;
    __syncthreads();
    for (int col = threadIdx.x; col < below.cols; col += blockDim.x) {
        if (!(real_part(square(col, col)) > 0)) atomicMin(&first, col);
    }
    __syncthreads();
    for (int row = blockIdx.x * blockDim.x + threadIdx.x; row < below.rows; row += gridDim.x * blockDim.x) {
        for (int col = first; col < below.cols; ++col) below(row, col) = Scalar{};
    }
}
