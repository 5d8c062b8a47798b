// QR of a strip of a few columns in one cooperative launch, with a thread for each row.
//
// A step needs the norm of its column x below the diagonal, and x's product with every other
// column. Both are entries of xᴴA, so blocks exchange one row of partial sums. The products with
// earlier columns come with it, and give the triangular factor T of the block reflector.
//
// Registers need constant indices, so rows are rotated: row[0] is always the current column.
#pragma once
#include "qr_sums.cuh"

// What the threads of a block share.
template <class T, int WIDTH> struct Strip {
    PartialSums<T> parts;
    RowWords<T> top_row, corrections;
    Reflector<T> h;
    // τ on the diagonal, and vᵢᴴvⱼ above it.
    T t[WIDTH][WIDTH + 1];

    __device__ void sum_rows(const T (&row)[WIDTH], long long home, int rows, int step) {
        sum_in_warp(row, home < rows && home > step, rows, parts);
        if (home != step) return;
#pragma unroll
        for (int c = 0; c < WIDTH; ++c) top_row.entries[c] = row[c];
    }

    __device__ void find_reflector(Mailbox mailbox, int step) {
        __syncthreads();
        const int count = gridDim.x > 1 ? sum_in_grid(mailbox, parts, top_row) : STRIP_WARPS;
        if (const int lane = threadIdx.x; lane < WARP) {
            int exponent;
            const T total = parts.total(count, exponent);
            const Reflector<T> found = reflector(top_row.entries[0], from_lane(real_part(total), 0), exponent);
            const T v_dot_column = top_row.entries[lane % WIDTH] + conjugate(found.weight) * total;
            const int earlier = lane - (WIDTH - step);
            if (lane < WIDTH) corrections.entries[lane] = conjugate(found.tau) * v_dot_column;
            if (lane < WIDTH && earlier >= 0) t[earlier][step] = conjugate(v_dot_column);
            if (lane == 0) h = found, t[step][step] = found.tau;
        }
        __syncthreads();
    }

    // Also rotates the row, so that its finished entry comes last.
    __device__ void reflect(T (&row)[WIDTH], long long home, Matrix<T> a, int step) const {
        const bool has_row = home < a.rows, below = has_row && home > step;
        const T v = below ? h.tail(row[0]) : scalar<T>(1);
        const T finished = below ? v : home == step ? h.beta : row[0];
        const int live = has_row && home >= step && magnitude(h.tau) != 0 ? a.cols - step : 0;
#pragma unroll
        for (int c = 1; c < WIDTH; ++c) {
            const T updated = minus_product(row[c], v, corrections.entries[c]);
            row[c - 1] = c < live ? updated : row[c];
        }
        row[WIDTH - 1] = finished;
    }

    // The first warp turns `t` into T, a row in each lane.
    __device__ void finish_t(Matrix<T> output) {
        const int row = threadIdx.x;
        if (blockIdx.x > 0 || row >= WARP) return;
        for (int col = 0; col < output.cols; ++col) {
            T sum = {};
            for (int inner = row; inner < col; ++inner) sum = minus_product(sum, t[row][inner], t[inner][col]);
            __syncwarp();
            if (row < col) t[row][col] = sum * t[col][col];
            __syncwarp();
            if (row < output.rows) output(row, col) = row <= col ? t[row][col] : T{};
        }
    }
};

// These two move a row's entries from column `first` on, and `turns` is how far it is rotated.
template <class T, int WIDTH>
__device__ void load_row(T (&row)[WIDTH], Matrix<T> a, long long home, int turns, int first) {
#pragma unroll
    for (int c = 0; c < WIDTH; ++c) {
        const int col = (c + turns) % WIDTH;
        row[c] = home < a.rows && col >= first && col < a.cols ? a(home, col) : T{};
    }
}

template <class T, int WIDTH>
__device__ void store_row(const T (&row)[WIDTH], Matrix<T> a, long long home, int turns, int first) {
#pragma unroll
    for (int c = 0; c < WIDTH; ++c) {
        const int col = (c + turns) % WIDTH;
        if (home < a.rows && col >= first && col < a.cols) a(home, col) = row[c];
    }
}

// Each thread keeps its one row in registers from start to end.
template <class T> __device__ void qr_strip(Matrix<T> a, Matrix<T> t, Mailbox mailbox) {
    __shared__ Strip<T, STRIP_WIDTH<T>> strip;
    const int home = blockIdx.x * STRIP_THREADS + threadIdx.x;
    T row[STRIP_WIDTH<T>];
    load_row(row, a, home, 0, 0);
#pragma unroll 1
    for (int step = 0; step < a.cols; ++step, ++mailbox.tag) {
        strip.sum_rows(row, home, a.rows, step);
        strip.find_reflector(mailbox, step);
        strip.reflect(row, home, a, step);
    }
    store_row(row, a, home, a.cols, 0);
    strip.finish_t(t);
}

// With more rows than the device can run threads, each thread fetches its rows again in every step.
// That traffic grows with the width, so the strip is half as wide.
template <class T> __device__ void qr_tall_strip(Matrix<T> a, Matrix<T> t, Mailbox mailbox) {
    constexpr int WIDTH = STRIP_WIDTH<T> / 2;
    __shared__ Strip<T, WIDTH> strip;
    const int first = blockIdx.x * STRIP_THREADS + threadIdx.x, stride = gridDim.x * STRIP_THREADS;
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    T row[WIDTH];
#pragma unroll 1
    for (int step = 0; step < a.cols; ++step, ++mailbox.tag) {
        WarpSum<T> own;
        for (long long home = first; home - lane < a.rows; home += stride) {
            load_row(row, a, home, step, 0);
            strip.sum_rows(row, home, a.rows, step);
            __syncwarp();
            own.add(strip.parts.own_entry(), strip.parts.exponents[warp]);
            __syncwarp();
        }
        strip.parts.set_own(own);
        strip.find_reflector(mailbox, step);
        for (long long home = first; home < a.rows; home += stride) {
            load_row(row, a, home, step, step);
            strip.reflect(row, home, a, step);
            store_row(row, a, home, step + 1, step);
        }
    }
    strip.finish_t(t);
}

extern "C" __global__ void __launch_bounds__(STRIP_THREADS, 1)
hybla_qr_strip(Matrix<Scalar> a, Matrix<Scalar> t, u64* mailbox, u32 first_tag) {
    qr_strip(a, t, Mailbox{mailbox, first_tag});
}

extern "C" __global__ void __launch_bounds__(STRIP_THREADS, 1)
hybla_qr_tall_strip(Matrix<Scalar> a, Matrix<Scalar> t, u64* mailbox, u32 first_tag) {
    qr_tall_strip(a, t, Mailbox{mailbox, first_tag});
}
