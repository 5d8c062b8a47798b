// LU of a panel, in a pipeline. A *slot* names a row by its thread and its place there, in the rows' order.
#pragma once
#include "pivot.cuh"
#include "pipeline.cuh"

template <class T> __device__ int pivot_slot(const Column<T>& column, int step) {
    __shared__ Candidate offers[PIPELINE_WARPS];
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    Real<T> largest = -1;
    int place = 0;
#pragma unroll
    for (int r = 0; r < ROWS_PER_THREAD; ++r) {
        const Real<T> size = magnitude(column[r]);
        const bool is_better = r > 0 ? size > largest : threadIdx.x == step || threadIdx.x > step && size > largest;
        if (is_better) largest = size, place = r;
    }
    const Candidate best = largest < 0 ? no_candidate() : candidate(largest, place * PIPELINE_THREADS + threadIdx.x, step);
    if (lane == best_lane(best)) offers[warp] = best;
    __syncthreads();
    return offers[best_lane(lane < blockDim.x / WARP ? offers[lane] : no_candidate())].row;
}

// The thread that has the row in `slot` copies it to `row`, or from there.
template <bool IS_READING, class T> __device__ void move_row(OwnColumns<T>& own, u32 slot, T* row) {
    if (threadIdx.x != slot % PIPELINE_THREADS) return;
    // The compiler would turn a plain comparison into an index, and so move the columns out of registers.
    u32 places = 1 << slot / PIPELINE_THREADS;
    asm("" : "+r"(places));
#pragma unroll
    for (int r = 0; r < ROWS_PER_THREAD; ++r) {
        if (!(places >> r & 1)) continue;
#pragma unroll
        for (int c = 0; c < PIPELINE_WIDTH<T>; ++c) {
            if (IS_READING) row[c] = own.entries[c][r];
            else own.entries[c][r] = row[c];
        }
    }
}

// Returns the pivot's row, which lasts until the next exchange but one.
template <class T> __device__ const T* exchange_rows(OwnColumns<T>& own, int step, int slot) {
    // Alternating between two pairs saves a second barrier in each step.
    __shared__ T pairs[2][2][PIPELINE_WIDTH<T>];
    T *const top_row = pairs[step % 2][0], *const pivot_row = pairs[step % 2][1];
    move_row<true>(own, slot, pivot_row);
#pragma unroll
    for (int c = 0; c < PIPELINE_WIDTH<T>; ++c) {
        if (threadIdx.x == step) top_row[c] = own.entries[c][0];
    }
    __syncthreads();
    move_row<false>(own, slot, top_row);
#pragma unroll
    for (int c = 0; c < PIPELINE_WIDTH<T>; ++c) {
        if (threadIdx.x == step) own.entries[c][0] = pivot_row[c];
    }
    return pivot_row;
}

// Divisions cannot overlap. A product that is corrected by its remainder is as exact, and can.
template <class T> __device__ void make_multipliers(const Column<T>& column, T pivot, int step, Column<T>& multipliers) {
    if (is_normal(pivot) && is_normal(pivot * pivot)) {
        const T reciprocal = quotient(scalar<T>(1), pivot);
#pragma unroll
        for (int r = 0; r < ROWS_PER_THREAD; ++r) {
            const T rough = column[r] * reciprocal;
            multipliers[r] = rough + minus_product(column[r], rough, pivot) * reciprocal;
        }
    } else {
#pragma unroll
        for (int r = 0; r < ROWS_PER_THREAD; ++r) multipliers[r] = multiplier_of(column[r], pivot);
    }
    if (threadIdx.x <= step) multipliers[0] = column[0];
}

template <class T> __device__ void lu_pipeline(Matrix<T> a, u64* pivots, Broadcast<T> broadcast) {
    constexpr int WIDTH = PIPELINE_WIDTH<T>;
    OwnColumns<T> own(a);
#pragma unroll 1
    for (int step = 0; step < a.cols; ++step) {
        Column<T> multipliers;
        const bool is_ours = own.include(step);
        const int slot = is_ours                 ? pivot_slot(own.entries[0], step)
                         : own.finished == WIDTH ? int(real_part(broadcast.await_note(step)))
                                                 : int(real_part(broadcast.await(step, multipliers)));
        const T* pivot_row = exchange_rows(own, step, slot);
        if (is_ours) {
            make_multipliers(own.entries[0], *pivot_row++, step, multipliers);
            broadcast.post(step, multipliers, scalar<T>(slot));
            own.finish_first(multipliers);
            if (threadIdx.x == slot % PIPELINE_THREADS) pivots[step] = row_of(slot / PIPELINE_THREADS) - step;
        }
#pragma unroll
        for (int c = 0; c < WIDTH; ++c) {
            if (c >= WIDTH - own.finished) break;
#pragma unroll
            for (int r = 0; r < ROWS_PER_THREAD; ++r) {
                if (r > 0 || threadIdx.x > step) own.entries[c][r] = minus_product(own.entries[c][r], multipliers[r], pivot_row[c]);
            }
        }
    }
#pragma unroll
    for (int c = 0; c < WIDTH; ++c) {
        if (own.col_of(c) < a.cols) store_column(own.entries[c], a, own.col_of(c));
    }
}

extern "C" __global__ void __launch_bounds__(PIPELINE_THREADS, 1)
hybla_lu_pipeline(Matrix<Scalar> a, u64* pivots, Real<Scalar>* broadcast) {
    lu_pipeline(a, pivots, Broadcast<Scalar>{broadcast});
}
