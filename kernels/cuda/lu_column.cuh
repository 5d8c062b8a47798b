// LU one column at a time, for strips with more rows than the device can run threads at once.
#pragma once
#include "pivot.cuh"

// Leaves one candidate per warp in `offers`.
template <class T> __device__ void offer_pivots(Matrix<T> a, int step, Candidate* offers) {
    const int thread = blockIdx.x * blockDim.x + threadIdx.x;
    Candidate best = no_candidate();
    for (long long row = step + thread; row < a.rows; row += gridDim.x * blockDim.x) {
        const Candidate next = candidate(a(row, step), row, step);
        if (beats(next, best)) best = next;
    }
    if (threadIdx.x % WARP == best_lane(best)) offers[thread / WARP] = best;
}

// One warp picks among the offers and exchanges the two rows.
template <class T>
__device__ void take_pivot(Matrix<T> a, int step, const Candidate* offers, int count, u64* pivots) {
    const int lane = threadIdx.x;
    Candidate best = no_candidate();
    for (int offer = lane; offer < count; offer += WARP) {
        if (beats(offers[offer], best)) best = offers[offer];
    }
    const int chosen = from_lane(best.row, best_lane(best));
    if (lane == 0) pivots[step] = chosen - step;
    if (lane < a.cols) {
        const T displaced = a(step, lane);
        a(step, lane) = a(chosen, lane);
        a(chosen, lane) = displaced;
    }
}

template <class T> __device__ void eliminate(Matrix<T> a, int step) {
    const int thread = blockIdx.x * blockDim.x + threadIdx.x;
    for (long long row = step + 1 + thread; row < a.rows; row += gridDim.x * blockDim.x) {
        const T multiplier = multiplier_of(a(row, step), a(step, step));
        a(row, step) = multiplier;
        for (int col = step + 1; col < a.cols; ++col) {
            a(row, col) = minus_product(a(row, col), multiplier, a(step, col));
        }
    }
}

extern "C" __global__ void hybla_offer_pivots(Matrix<Scalar> a, int step, Candidate* offers) {
    offer_pivots(a, step, offers);
}

extern "C" __global__ void
hybla_take_pivot(Matrix<Scalar> a, int step, const Candidate* offers, int count, u64* pivots) {
    take_pivot(a, step, offers, count, pivots);
}

extern "C" __global__ void hybla_eliminate(Matrix<Scalar> a, int step) {
    eliminate(a, step);
}
