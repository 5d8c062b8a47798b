// The product xᴴA of a strip's current column with all of its columns, summed over a grid.
#pragma once
#include "householder.cuh"
#include "mailbox.cuh"

// Lane c of a warp has column c's entry of (x · 2^-exponent)ᴴ A, over some of the rows.
template <class T> struct WarpSum {
    T sum = {};
    int exponent = exponent_of(Real<T>(0));

    __device__ void add(T term, int theirs) {
        const int common = max(exponent, theirs);
        const auto rescaled = [&](T x, int from) {
            const Real<T> scale = power_of_two<Real<T>>(from - common);
            // Column 0 is x itself, so its sum carries the scaling twice.
            return times_real(x, threadIdx.x % WARP == 0 ? scale * scale : scale);
        };
        sum = rescaled(sum, exponent) + rescaled(term, theirs);
        exponent = common;
    }
};

// One such sum for each warp, with the exponent that suits its rows.
template <class T> struct PartialSums {
    RowWords<T> sums[STRIP_WARPS];
    int exponents[STRIP_WARPS];

    __device__ T own_entry() const { return sums[threadIdx.x / WARP].entries[threadIdx.x % STRIP_WIDTH<T>]; }

    __device__ void set_own(WarpSum<T> own) {
        const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
        if (lane < STRIP_WIDTH<T>) sums[warp].entries[lane] = own.sum;
        if (lane == 0) exponents[warp] = own.exponent;
    }

    // For a whole warp. Gives lane c the total of column c, and sets the common exponent.
    __device__ T total(int count, int& exponent) const {
        const int lane = threadIdx.x % WARP;
        exponent = warp_max(exponents[min(lane, count - 1)]);
        T sum = {};
        for (int part = 0; part < count; ++part) {
            const Real<T> scale = power_of_two<Real<T>>(exponents[part] - exponent);
            const T term = times_real(sums[part].entries[lane % STRIP_WIDTH<T>], scale);
            sum = sum + (lane == 0 ? times_real(term, scale) : term);
        }
        return sum;
    }
};

template <class T, int WIDTH>
__device__ void sum_in_warp(const T (&row)[WIDTH], bool below, int rows, PartialSums<T>& parts) {
    // A quarter of the row at a time, or the terms would not fit in the registers beside it.
    constexpr int BATCH = STRIP_WIDTH<T> / 4;
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    // Dividing by √rows keeps x's norm near 1 at most, so that xᴴa is in range whenever a's norm is.
    const int headroom = (33 - __clz(rows)) / 2;
    const int exponent = warp_max(exponent_of(below ? largest_part(row[0]) : 0, headroom));
    const T x = times_real(row[0], power_of_two<Real<T>>(-exponent));
#pragma unroll
    for (int first = 0; first < WIDTH; first += BATCH) {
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
    WarpSum<T> own;
    for (int block = warp; block < gridDim.x; block += STRIP_WARPS) {
        u32 data[3];
        mailbox.await(block, {low, high, 0}, data);
        parts.sums[warp].words[lane] = data[0], parts.sums[warp].words[WARP + lane] = data[1];
        __syncwarp();
        own.add(parts.own_entry(), data[2]);
        __syncwarp();
    }
    parts.set_own(own);
    __syncthreads();
    return min(gridDim.x, STRIP_WARPS);
}
