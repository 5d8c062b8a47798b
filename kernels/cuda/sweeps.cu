// X ← QX for the reflectors of a bulge chase, as hybla-tile's sweeps.rs describes them.
//
// A block applies one group's reflectors at one step. Each thread slides a window of registers up
// its own column, so an entry is loaded and stored once for all the reflectors that cover it.
#include "matrix.cuh"

constexpr int BAND = 32;
constexpr int GROUP = sizeof(Scalar) == 16 ? 64 : 128;
constexpr int THREADS = 128;
// The window moves by this many rows at a time, which are fetched one move ahead.
constexpr int MOVE = sizeof(Scalar) == 16 ? 2 : 4;
// Independent sums keep the multipliers busy.
constexpr int SUMS = 4;

template <class T> __device__ void reflect(const T (&stored)[BAND], T* x) {
    T sums[SUMS] = {};
#pragma unroll
    for (int i = 1; i < BAND; ++i) sums[i % SUMS] = minus_product(sums[i % SUMS], conjugate(stored[i]), x[i]);
    const T weight = stored[0] * (x[0] + times_real((sums[0] + sums[1]) + (sums[2] + sums[3]), -1));
    x[0] = x[0] + times_real(weight, -1);
#pragma unroll
    for (int i = 1; i < BAND; ++i) x[i] = minus_product(x[i], stored[i], weight);
}

// Each further layer of the grid takes the group before, at the step before. Their rows are disjoint.
extern "C" __global__ void __launch_bounds__(THREADS, sizeof(Scalar) == 16 ? 2 : 3)
hybla_apply_sweeps(Matrix<Scalar> storage, Matrix<Scalar> x, int band, int last_group, int last_step) {
    __shared__ alignas(16) Scalar reflectors[GROUP][BAND];
    const int group = last_group - blockIdx.y, step = last_step - blockIdx.y;
    const long long steps = (x.rows - 2) / band + 1;
    const Scalar* stored = &storage(0, group * steps - GROUP / band * (group * (group - 1ll) / 2) + step);
    const int top = group * GROUP + 1 + step * band, col = blockIdx.x * THREADS + threadIdx.x;
    const int rows = col < x.cols ? min(x.rows - top, GROUP + band - 1) : 0;
    Scalar* const column = &x(top, min(col, x.cols - 1));
    const auto load = [&](int row) { return u32(row) < u32(rows) ? column[row * x.row_stride] : Scalar{}; };
    const auto store = [&](int row, Scalar entry) { if (row < rows) column[row * x.row_stride] = entry; };

    // Reflectors that would begin beyond the matrix are left out.
    const int end = min(GROUP, (x.rows - top + MOVE - 1) / MOVE * MOVE);
    Scalar window[MOVE + BAND - 1], upcoming[MOVE];
#pragma unroll
    for (int i = 0; i < BAND - 1; ++i) window[MOVE + i] = load(end + i);
#pragma unroll
    for (int i = 0; i < MOVE; ++i) upcoming[i] = load(end - MOVE + i);
#pragma unroll 8
    for (int sweep = threadIdx.x / BAND; sweep < GROUP; sweep += THREADS / BAND) {
        const int i = threadIdx.x % BAND;
        reflectors[sweep][i] = i < band ? stored[sweep * band + i] : Scalar{};
    }
    __syncthreads();

#pragma unroll 1
    for (int first = end - MOVE; first >= 0; first -= MOVE) {
#pragma unroll
        for (int i = 0; i < MOVE; ++i) window[i] = upcoming[i], upcoming[i] = load(first - MOVE + i);
#pragma unroll
        for (int i = MOVE - 1; i >= 0; --i) reflect(reflectors[first + i], window + i);
#pragma unroll
        for (int i = BAND - 1; i < BAND - 1 + MOVE; ++i) store(first + i, window[i]);
#pragma unroll
        for (int i = BAND - 2; i >= 0; --i) window[MOVE + i] = window[i];
    }
#pragma unroll
    for (int i = 0; i < BAND - 1; ++i) store(i, window[MOVE + i]);
}
