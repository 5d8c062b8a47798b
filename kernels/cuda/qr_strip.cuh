// QR of a strip of a few columns in one cooperative launch, with each row in one thread's registers.
//
// A step needs the norm of its column x below the diagonal, and x's product with every other
// column. Both are entries of xᴴA, so blocks exchange one row of partial sums. The products with
// earlier columns come with it, and give the triangular factor T of the block reflector.
#pragma once
#include "householder.cuh"
#include "mailbox.cuh"

// Sums of (x · 2^-exponent)ᴴ A, each over some of the rows with the exponent that suits those rows.
template <class T> struct PartialSums {
    RowWords<T> sums[STRIP_WARPS];
    int exponents[STRIP_WARPS];

    // For a whole warp. Gives lane c the total of column c, and sets the common exponent.
    __device__ T total(int count, int& exponent) const {
        const int lane = threadIdx.x % WARP;
        exponent = warp_max(exponents[min(lane, count - 1)]);
        T sum = {};
        for (int part = 0; part < count; ++part) {
            const Real<T> scale = power_of_two<Real<T>>(exponents[part] - exponent);
            // Column 0 is x itself, so its sum carries the scaling twice.
            const T term = times_real(sums[part].entries[lane % STRIP_WIDTH<T>], scale);
            sum = sum + (lane == 0 ? times_real(term, scale) : term);
        }
        return sum;
    }
};

// Leaves in each lane the warp's sum of terms[lane % N], with N - 1 shuffles and not 5 N.
template <int N, class T> __device__ T sum_across_lanes(T (&terms)[N]) {
    const int lane = threadIdx.x % WARP;
#pragma unroll
    for (int half = N / 2; half > 0; half /= 2) {
#pragma unroll
        for (int c = 0; c < N / 2; ++c) {
            if (c >= half) continue;
            const T low = terms[c], high = terms[c + half];
            terms[c] = (lane & half ? high : low) + from_lane(lane & half ? low : high, lane ^ half);
        }
    }
#pragma unroll
    for (int distance = N; distance < WARP; distance *= 2) {
        terms[0] = terms[0] + from_lane(terms[0], lane ^ distance);
    }
    return terms[0];
}

template <class T>
__device__ void sum_in_warp(const T (&row)[STRIP_WIDTH<T>], bool below, PartialSums<T>& parts) {
    // A quarter of the row at a time, or the terms would not fit in the registers beside it.
    constexpr int BATCH = STRIP_WIDTH<T> / 4;
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    const int exponent = warp_max(exponent_of(below ? largest_part(row[0]) : 0));
    const T x = times_real(row[0], power_of_two<Real<T>>(-exponent));
#pragma unroll
    for (int first = 0; first < STRIP_WIDTH<T>; first += BATCH) {
        T terms[BATCH];
#pragma unroll
        for (int c = 0; c < BATCH; ++c) {
            terms[c] = below ? conjugate(x) * (first + c == 0 ? x : row[first + c]) : T{};
        }
        const T sum = sum_across_lanes(terms);
        if (lane < BATCH) parts.sums[warp].entries[first + lane] = sum;
    }
    if (lane == 0) parts.exponents[warp] = exponent;
}

// Replaces this block's partial sums by the whole grid's, and returns how many parts there are.
// Every block adds the same numbers in the same order, so all get the same reflector.
template <class T>
__device__ int sum_in_grid(Mailbox mailbox, PartialSums<T>& parts, RowWords<T>& top_row) {
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    const int low = HEADER_WORDS + lane, high = low + WARP;
    if (warp == 0) {
        int exponent;
        const T total = parts.total(STRIP_WARPS, exponent);
        __syncwarp();
        if (lane < STRIP_WIDTH<T>) parts.sums[0].entries[lane] = total;
        __syncwarp();
        if (lane == 0) mailbox.post(0, exponent);
        mailbox.post(low, parts.sums[0].words[lane]);
        mailbox.post(high, parts.sums[0].words[WARP + lane]);
        if (blockIdx.x == 0) {
            mailbox.post(low + ROW_WORDS, top_row.words[lane]);
            mailbox.post(high + ROW_WORDS, top_row.words[WARP + lane]);
        }
    }
    __syncthreads();

    if (warp == STRIP_WARPS - 1) {
        u32 data[2];
        mailbox.await(0, {low + ROW_WORDS, high + ROW_WORDS}, data);
        top_row.words[lane] = data[0], top_row.words[WARP + lane] = data[1];
    }
    T sum = {};
    int exponent = exponent_of(Real<T>(0));
    for (int block = warp; block < gridDim.x; block += STRIP_WARPS) {
        u32 data[3];
        mailbox.await(block, {low, high, 0}, data);
        parts.sums[warp].words[lane] = data[0], parts.sums[warp].words[WARP + lane] = data[1];
        __syncwarp();
        const int theirs = data[2], common = max(exponent, theirs);
        const auto rescaled = [&](T x, int from) {
            const Real<T> scale = power_of_two<Real<T>>(from - common);
            return times_real(x, lane == 0 ? scale * scale : scale);
        };
        sum = rescaled(sum, exponent) + rescaled(parts.sums[warp].entries[lane % STRIP_WIDTH<T>], theirs);
        exponent = common;
        __syncwarp();
    }
    if (lane < STRIP_WIDTH<T>) parts.sums[warp].entries[lane] = sum;
    if (lane == 0) parts.exponents[warp] = exponent;
    __syncthreads();
    return min(gridDim.x, STRIP_WARPS);
}

// `t` holds τ on its diagonal and vᵢᴴvⱼ above it. One warp turns that into T, a row in each lane.
template <class T> __device__ void finish_t(T (*t)[STRIP_WIDTH<T> + 1], Matrix<T> output) {
    const int row = threadIdx.x;
    for (int col = 0; col < output.cols; ++col) {
        T sum = {};
        for (int inner = row; inner < col; ++inner) sum = minus_product(sum, t[row][inner], t[inner][col]);
        __syncwarp();
        if (row < col) t[row][col] = sum * t[col][col];
        __syncwarp();
        if (row < output.rows) output(row, col) = row <= col ? t[row][col] : T{};
    }
}

// Needs a thread for every row.
template <class T> __device__ void qr_strip(Matrix<T> a, Matrix<T> t_output, Mailbox mailbox) {
    constexpr int WIDTH = STRIP_WIDTH<T>;
    __shared__ PartialSums<T> parts;
    __shared__ RowWords<T> top_row, corrections;
    __shared__ Reflector<T> h;
    __shared__ T t[WIDTH][WIDTH + 1];

    const int lane = threadIdx.x % WARP, home = blockIdx.x * STRIP_THREADS + threadIdx.x;
    const bool has_row = home < a.rows;
    T row[WIDTH];
#pragma unroll
    for (int c = 0; c < WIDTH; ++c) row[c] = has_row && c < a.cols ? a(home, c) : T{};

    // Registers need constant indices, so the row is rotated: row[0] is always the current column.
#pragma unroll 1
    for (int step = 0; step < a.cols; ++step, ++mailbox.tag) {
        const bool below = has_row && home > step;
        sum_in_warp(row, below, parts);
        if (home == step) {
#pragma unroll
            for (int c = 0; c < WIDTH; ++c) top_row.entries[c] = row[c];
        }
        __syncthreads();
        const int count = gridDim.x > 1 ? sum_in_grid(mailbox, parts, top_row) : STRIP_WARPS;

        if (threadIdx.x < WARP) {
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

#pragma unroll
    for (int c = 0; c < WIDTH; ++c) {
        const int col = c - (WIDTH - a.cols);
        if (has_row && col >= 0) a(home, col) = row[c];
    }
    if (home < WARP) finish_t(t, t_output);
}

extern "C" __global__ void __launch_bounds__(STRIP_THREADS, 1)
hybla_qr_strip(Matrix<Scalar> a, Matrix<Scalar> t, u64* mailbox, u32 first_tag) {
    qr_strip(a, t, Mailbox{mailbox, first_tag});
}
