// C ← C − AB for matrices too small or too many for a cuBLAS call each.
#pragma once
#include "matrix.cuh"

constexpr int TILE = 64, DEPTH = 16, PRODUCT_THREADS = 256, PER_THREAD = 4;

template <class T> struct Product {
    // B is given transposed, so that both operands are read alike.
    Matrix<T> a, b_transposed, c;
    bool conjugates_a, conjugates_b, is_lower;

    // The twin of `is_for_cublas` in hybla-device.
    __device__ bool is_for_cublas(double fewest_multiply_adds) const {
        return double(c.rows) * c.cols * a.cols >= fewest_multiply_adds;
    }
};

// A thread's part of TILE rows and DEPTH columns of an operand, on their way to shared memory.
template <class T> struct Slab {
    T entries[PER_THREAD];

    static __device__ int row(bool by_columns, int i) { return by_columns ? threadIdx.x % TILE : threadIdx.x / DEPTH + i * DEPTH; }
    static __device__ int col(bool by_columns, int i) { return by_columns ? threadIdx.x / TILE + i * PER_THREAD : threadIdx.x % DEPTH; }

    __device__ void fetch(const Matrix<T>& m, int top, int left) {
#pragma unroll
        for (int i = 0; i < PER_THREAD; ++i) {
            const int r = top + row(m.row_stride == 1, i), c = left + col(m.row_stride == 1, i);
            entries[i] = r < m.rows && c < m.cols ? m(r, c) : T{};
        }
    }

    __device__ void store(const Matrix<T>& m, bool conjugates, T (&shared)[DEPTH][TILE + 1]) const {
#pragma unroll
        for (int i = 0; i < PER_THREAD; ++i) {
            shared[col(m.row_stride == 1, i)][row(m.row_stride == 1, i)] = conjugates ? conjugate(entries[i]) : entries[i];
        }
    }
};

// The blocks along y take the tiles of C in turn.
template <class T> __device__ void subtract_product(const Product<T>& p) {
    __shared__ T a[DEPTH][TILE + 1], b[DEPTH][TILE + 1];
    if (p.c.rows <= 0 || p.c.cols <= 0 || p.a.cols <= 0) return;
    const int down = (p.c.rows + TILE - 1) / TILE, across = (p.c.cols + TILE - 1) / TILE;
    const int own_row = threadIdx.x % DEPTH, own_col = threadIdx.x / DEPTH * PER_THREAD;

    for (int tile = blockIdx.y; tile < down * across; tile += gridDim.y) {
        const int top = tile % down * TILE, left = tile / down * TILE;
        if (p.is_lower && top < left) continue;
        T sums[PER_THREAD][PER_THREAD] = {};
        Slab<T> next_a, next_b;
        next_a.fetch(p.a, top, 0), next_b.fetch(p.b_transposed, left, 0);
        for (int depth = 0; depth < p.a.cols; depth += DEPTH) {
            __syncthreads();
            next_a.store(p.a, p.conjugates_a, a), next_b.store(p.b_transposed, p.conjugates_b, b);
            __syncthreads();
            next_a.fetch(p.a, top, depth + DEPTH), next_b.fetch(p.b_transposed, left, depth + DEPTH);
            if (left + own_col >= p.c.cols) continue;
#pragma unroll 8
            for (int k = 0; k < DEPTH; ++k) {
#pragma unroll
                for (int j = 0; j < PER_THREAD; ++j) {
#pragma unroll
                    for (int i = 0; i < PER_THREAD; ++i) {
                        sums[j][i] = minus_product(sums[j][i], a[k][own_row + i * DEPTH], b[k][own_col + j]);
                    }
                }
            }
        }
        // All loads come before the first store, which they would otherwise have to wait for.
#pragma unroll
        for (int is_storing = 0; is_storing < 2; ++is_storing) {
#pragma unroll
            for (int j = 0; j < PER_THREAD; ++j) {
#pragma unroll
                for (int i = 0; i < PER_THREAD; ++i) {
                    const int row = top + own_row + i * DEPTH, col = left + own_col + j;
                    if (row >= p.c.rows || col >= p.c.cols || (p.is_lower && row < col)) continue;
                    if (is_storing) p.c(row, col) = sums[j][i];
                    else sums[j][i] = sums[j][i] + p.c(row, col);
                }
            }
        }
    }
}
