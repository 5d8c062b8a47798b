// LAPACK's choice of pivot: the first entry with the largest |re| + |im|.
#pragma once
#include "matrix.cuh"

struct Candidate {
    u64 rank;  // 0 for a row that cannot be chosen
    int row;
};

__device__ inline Candidate no_candidate() { return {0, 0x7fffffff}; }

// Non-negative numbers are ordered as their bits are. LAPACK keeps a NaN that is on the diagonal
// and passes over any other, since it starts there and every comparison with NaN is false.
template <class T> __device__ Candidate candidate(T value, int row, int diagonal_row) {
    const double size = magnitude(value);
    if (size != size) return {row == diagonal_row ? ~0ull : 0ull, row};
    return {u64(__double_as_longlong(size)) + 1, row};
}

__device__ inline bool beats(Candidate x, Candidate y) {
    return x.rank > y.rank || (x.rank == y.rank && x.row < y.row);
}

// The lowest lane that holds the warp's best candidate.
__device__ inline int best_lane(Candidate mine) {
    // The top half of the rank nearly always settles it, at a third of the shuffles.
    const u32 top = mine.rank >> 32;
    u32 highest = top;
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        highest = max(highest, __shfl_xor_sync(ALL_LANES, highest, distance));
    }
    const u32 leaders = __ballot_sync(ALL_LANES, top == highest);
    if (__popc(leaders) == 1) return __ffs(leaders) - 1;

    Candidate best = mine;
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        const Candidate other = {__shfl_xor_sync(ALL_LANES, best.rank, distance),
                                 __shfl_xor_sync(ALL_LANES, best.row, distance)};
        if (beats(other, best)) best = other;
    }
    return __ffs(__ballot_sync(ALL_LANES, !beats(best, mine))) - 1;
}

// A zero pivot leaves its column as it is.
template <class T> __device__ T multiplier_of(T value, T pivot) {
    return magnitude(pivot) == 0 ? value : quotient(value, pivot);
}
