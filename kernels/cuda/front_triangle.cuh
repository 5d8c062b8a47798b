// X ← L⁻¹X for a small triangle whose pivots are known to be safe.
//
// A solve is a long chain of these, so latency is what counts. A warp keeps each 32×32 square of L
// in registers, and all of L takes one trip to memory.
#pragma once
#include "matrix.cuh"

template <class T> constexpr int TRIANGLE_THREADS = SQUARES<T> * (SQUARES<T> + 1) / 2 * WARP;

// The blocks along y take a few columns of X in turn. There must be a warp for each square.
template <class T> __device__ void solve_triangle(Matrix<T> l, Matrix<T> x, bool unit, bool conjugated) {
    __shared__ T sides[COLUMNS_PER_WARP][SQUARES<T> * WARP];
    const int lane = threadIdx.x % WARP;
    int down = 0, across = threadIdx.x / WARP;
    while (across > down) across -= ++down;
    const int row = down * WARP + lane, left = across * WARP;

    T ours[WARP], reciprocal = scalar<T>(1);
#pragma unroll
    for (int k = 0; k < WARP; ++k) ours[k] = row < l.rows && left + k < row ? l(row, left + k) : T{};
    if (!unit && down == across && row < l.rows) reciprocal = quotient(reciprocal, l(row, row));
    if (conjugated) {
        reciprocal = conjugate(reciprocal);
#pragma unroll
        for (int k = 0; k < WARP; ++k) ours[k] = conjugate(ours[k]);
    }

    for (int first = blockIdx.y * COLUMNS_PER_WARP; first < x.cols; first += gridDim.y * COLUMNS_PER_WARP) {
        const int cols = min(COLUMNS_PER_WARP, x.cols - first);
        for (int c = 0; across == 0 && c < cols; ++c) sides[c][row] = row < l.rows ? x(row, first + c) : T{};
        for (int phase = 0; phase * WARP < l.rows; ++phase) {
            __syncthreads();
            for (int c = 0; down == phase && across == phase && c < cols; ++c) {
                T mine = sides[c][row];
#pragma unroll
                for (int k = 0; k < WARP - 1; ++k) {
                    if (left + k + 1 >= l.rows) break;
                    const T solved = from_lane(mine * reciprocal, k);
                    if (lane > k) mine = minus_product(mine, ours[k], solved);
                }
                sides[c][row] = mine = mine * reciprocal;
                if (row < l.rows) x(row, first + c) = mine;
            }
            __syncthreads();
            for (int c = 0; down > phase && across == phase && c < cols; ++c) {
                T mine = sides[c][row];
#pragma unroll
                for (int k = 0; k < WARP; ++k) mine = minus_product(mine, ours[k], sides[c][left + k]);
                sides[c][row] = mine;
            }
        }
        __syncthreads();
    }
}
