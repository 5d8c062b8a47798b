// C ← C − AB for a few columns, where reading A takes all the time. Each sum has a fixed order.
#pragma once
#include "product.cuh"

constexpr int PRODUCT_WARPS = PRODUCT_THREADS / WARP;

template <class T> __device__ T sum_of_warp(T x) {
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        x = x + from_lane(x, threadIdx.x % WARP ^ distance);
    }
    return x;
}

// The blocks along y take WARP rows of one column in turn. Lanes run along whichever way A is stored.
template <class T> __device__ void subtract_vector_product(const Product<T>& p) {
    constexpr int ROWS_PER_WARP = WARP / PRODUCT_WARPS;
    __shared__ T parts[PRODUCT_WARPS][WARP];
    if (p.c.rows <= 0 || p.a.cols <= 0) return;
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    const auto entry = [&](int row, int k) {
        const T x = p.a(min(row, p.a.rows - 1), k);
        return p.conjugates_a ? conjugate(x) : x;
    };

    for (int tile = blockIdx.y; tile < (p.c.rows + WARP - 1) / WARP * p.c.cols; tile += gridDim.y) {
        const int top = tile / p.c.cols * WARP, col = tile % p.c.cols;
        __syncthreads();
        if (p.a.row_stride == 1) {
            T sum = {};
#pragma unroll 16
            for (int k = warp; k < p.a.cols; k += PRODUCT_WARPS) {
                sum = minus_product(sum, entry(top + lane, k), p.b_transposed(col, k));
            }
            parts[warp][lane] = sum;
        } else {
            T sums[ROWS_PER_WARP] = {};
#pragma unroll 4
            for (int k = lane; k < p.a.cols; k += WARP) {
#pragma unroll
                for (int i = 0; i < ROWS_PER_WARP; ++i) {
                    sums[i] = minus_product(sums[i], entry(top + warp * ROWS_PER_WARP + i, k), p.b_transposed(col, k));
                }
            }
            T mine = {};
#pragma unroll
            for (int i = 0; i < ROWS_PER_WARP; ++i) {
                const T sum = sum_of_warp(sums[i]);
                if (lane == warp * ROWS_PER_WARP + i) mine = sum;
            }
            parts[warp][lane] = mine;
        }
        __syncthreads();
        if (warp > 0 || top + lane >= p.c.rows) continue;
        T sum = parts[0][lane];
#pragma unroll
        for (int part = 1; part < PRODUCT_WARPS; ++part) sum = sum + parts[part][lane];
        p.c(top + lane, col) = p.c(top + lane, col) + sum;
    }
}
