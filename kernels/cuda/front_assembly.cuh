// Sums fronts from A's entries and their children's contributions.
#pragma once
#include "front.cuh"

constexpr int COLUMNS_PER_BLOCK = 16;

template <class T> __device__ void clear_front(const Batch<T>& batch) {
    const Front<T> front = batch.fronts[blockIdx.x];
    const int height = front.pieces.height, summed = front.pieces.summed;
    for (int first = blockIdx.y * COLUMNS_PER_BLOCK; first < height; first += gridDim.y * COLUMNS_PER_BLOCK) {
        const int end = min(first + COLUMNS_PER_BLOCK, height);
        for (int col = first + threadIdx.x / WARP; col < end; col += blockDim.x / WARP) {
            const Column<T> column = front.pieces.column(col);
            const int top = batch.method == LU ? 0 : col, lane = threadIdx.x % WARP;
            for (int row = top + lane; row < height; row += WARP) column[row] = T{};
            if (batch.method != CHOLESKY && col < summed && lane < 2) front.origins[lane * summed + col] = col;
        }
    }
    if (blockIdx.y == 0 && threadIdx.x == 0) batch.verdicts[blockIdx.x] = {front.pivots, 0};
}

template <class T> __device__ void scatter_entries(const Batch<T>& batch) {
    const Front<T> front = batch.fronts[blockIdx.x];
    const long long threads = gridDim.y * blockDim.x;
    for (long long entry = blockIdx.y * blockDim.x + threadIdx.x; entry < front.entries; entry += threads) {
        const int row = front.targets[entry][0], col = front.targets[entry][1];
        front.pieces(row + front.delayed, col + front.delayed) = front.values[entry];
    }
}

// The first of a contribution's `order` rows that lands at `position` or beyond.
__device__ inline int first_landing_at(Landing landing, int order, int parents_delayed, int position) {
    int low = 0, high = order;
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (landing.position(middle, parents_delayed) < position) low = middle + 1;
        else high = middle;
    }
    return low;
}

// A block owns some of the parent's columns and adds one child after another, which fixes the
// order of every sum without atomics.
template <class T> __device__ void extend_add(const Batch<T>& batch) {
    constexpr int IN_FLIGHT = 4;
    const Front<T> front = batch.fronts[blockIdx.x];
    const int lane = threadIdx.x % WARP, stride = gridDim.y * COLUMNS_PER_BLOCK;
    for (int first = blockIdx.y * COLUMNS_PER_BLOCK; first < front.pieces.height; first += stride) {
        for (int index = 0; index < front.children; ++index) {
            const Child<T> child = batch.children[front.first_child + index];
            const int skipped = child.pivots, order = child.pieces.height - skipped;
            const int bound = first_landing_at(child.landing, order, front.delayed, first + lane % 2 * COLUMNS_PER_BLOCK);
            const int start = from_lane(bound, 0), end = from_lane(bound, 1);
            for (int col = start + threadIdx.x / WARP; col < end; col += blockDim.x / WARP) {
                const Column<T> source = child.pieces.column(skipped + col);
                const Column<T> target = front.pieces.column(child.landing.position(col, front.delayed));
                for (int top = (batch.method == LU ? 0 : col) + lane; top < order; top += IN_FLIGHT * WARP) {
                    T sums[IN_FLIGHT], *places[IN_FLIGHT];
#pragma unroll
                    for (int i = 0; i < IN_FLIGHT; ++i) {
                        const int row = min(top + i * WARP, order - 1);
                        places[i] = &target[child.landing.position(row, front.delayed)];
                        if (top + i * WARP < order) sums[i] = *places[i] + source[skipped + row];
                    }
#pragma unroll
                    for (int i = 0; i < IN_FLIGHT; ++i) {
                        if (top + i * WARP < order) *places[i] = sums[i];
                    }
                }
            }
            __syncthreads();
        }
    }
}

extern "C" __global__ void hybla_clear_fronts(Batch<Scalar> batch) { clear_front(batch); }
extern "C" __global__ void hybla_scatter_entries(Batch<Scalar> batch) { scatter_entries(batch); }
extern "C" __global__ void hybla_extend_add(Batch<Scalar> batch) { extend_add(batch); }
