// LU of a strip of a few columns in one cooperative launch.
//
// Each thread keeps one row in registers from start to end. Rows never move between threads: an
// exchange only swaps the two threads' idea of where their row belongs. So the one thing that
// blocks must agree on for each column is the pivot row, and they do so through a mailbox.
#pragma once
#include "pivot.cuh"

constexpr int STRIP_THREADS = 512;
constexpr int STRIP_WARPS = STRIP_THREADS / WARP;
template <class T> constexpr int STRIP_WIDTH = sizeof(T) == 16 ? 16 : 32;

// A mailbox word holds 32 bits of data beside the tag of the step that wrote it. The two arrive
// together, so a reader needs no fence: it waits until each word it wants has the right tag.
constexpr int HEADER_WORDS = 4;
constexpr int LETTER_WORDS = HEADER_WORDS + 64;

struct Mailbox {
    volatile u64* words;
    u32 tag;

    // A block can be at most one step ahead of another, so two letters per block are enough.
    __device__ volatile u64* letter(int block) const {
        return words + (2 * block + tag % 2) * LETTER_WORDS;
    }
    __device__ void post(int word, u32 data) const {
        letter(blockIdx.x)[word] = u64(tag) << 32 | data;
    }
    __device__ bool is_fresh(u64 word) const { return word >> 32 == tag; }

    __device__ Candidate await_header(int block) const {
        u64 high, low, row;
        do {
            high = letter(block)[0], low = letter(block)[1], row = letter(block)[2];
        } while (!is_fresh(high) || !is_fresh(low) || !is_fresh(row));
        return {high << 32 | u32(low), int(row)};
    }
};

template <class T> union RowWords {
    T entries[STRIP_WIDTH<T>];
    alignas(16) u32 words[2 * WARP];
};

// Run by a block's first warp: turns the warps' best rows into the best row of the whole grid.
template <class T>
__device__ int agree_on_pivot(Mailbox mailbox, const Candidate* offers, const RowWords<T>* rows,
                              RowWords<T>& pivot_row) {
    const int lane = threadIdx.x;
    const int warp = best_lane(lane < STRIP_WARPS ? offers[lane] : no_candidate());
    const Candidate ours = offers[warp];
    u64 first = rows[warp].words[lane], second = rows[warp].words[WARP + lane];
    int winning_row = ours.row;
    if (gridDim.x > 1) {
        if (lane < 3) mailbox.post(lane, lane == 0 ? ours.rank >> 32 : lane == 1 ? ours.rank : ours.row);
        mailbox.post(HEADER_WORDS + lane, first);
        mailbox.post(HEADER_WORDS + WARP + lane, second);

        Candidate best = no_candidate();
        int best_block = 0;
        for (int block = lane; block < gridDim.x; block += WARP) {
            const Candidate theirs = mailbox.await_header(block);
            if (beats(theirs, best)) best = theirs, best_block = block;
        }
        const int winner = best_lane(best);
        winning_row = from_lane(best.row, winner);
        const volatile u64* row = mailbox.letter(from_lane(best_block, winner)) + HEADER_WORDS;
        do {
            first = row[lane], second = row[WARP + lane];
        } while (!mailbox.is_fresh(first) || !mailbox.is_fresh(second));
    }
    pivot_row.words[lane] = first;
    pivot_row.words[WARP + lane] = second;
    return winning_row;
}

// Needs a thread for every row, and tags from `mailbox.tag` on that the mailbox has never held.
template <class T> __device__ void factor_strip(Matrix<T> a, u64* pivots, Mailbox mailbox) {
    constexpr int WIDTH = STRIP_WIDTH<T>;
    __shared__ Candidate offers[STRIP_WARPS];
    __shared__ RowWords<T> offered_rows[STRIP_WARPS], pivot_row;
    __shared__ int pivot_home;

    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    int home = blockIdx.x * STRIP_THREADS + threadIdx.x;
    const bool has_row = home < a.rows;
    T row[WIDTH];
#pragma unroll
    for (int c = 0; c < WIDTH; ++c) row[c] = has_row && c < a.cols ? a(home, c) : T{};

    // Registers need constant indices, so the row is rotated: row[0] is always the current column.
#pragma unroll 1
    for (int step = 0; step < a.cols; ++step, ++mailbox.tag) {
        const Candidate mine = has_row && home >= step ? candidate(row[0], home, step) : no_candidate();
        if (lane == best_lane(mine)) {
            offers[warp] = mine;
#pragma unroll
            for (int c = 0; c < WIDTH; ++c) offered_rows[warp].entries[c] = row[c];
        }
        __syncthreads();
        if (warp == 0) {
            const int chosen = agree_on_pivot(mailbox, offers, offered_rows, pivot_row);
            if (lane == 0) pivot_home = chosen;
            if (lane == 0 && blockIdx.x == 0) pivots[step] = chosen - step;
        }
        __syncthreads();

        home = home == pivot_home ? step : home == step ? pivot_home : home;
        const bool below = has_row && home > step;
        const T multiplier = below ? multiplier_of(row[0], pivot_row.entries[0]) : row[0];
        const int live = below ? a.cols - step : 0;
#pragma unroll
        for (int c = 1; c < WIDTH; ++c) {
            const T updated = minus_product(row[c], multiplier, pivot_row.entries[c]);
            row[c - 1] = c < live ? updated : row[c];
        }
        row[WIDTH - 1] = multiplier;
    }

    // Every block posted a letter after loading its rows, so they are free to be overwritten.
#pragma unroll
    for (int c = 0; c < WIDTH; ++c) {
        const int col = c - (WIDTH - a.cols);
        if (has_row && col >= 0) a(home, col) = row[c];
    }
}

#define STRIP_KERNELS(T)                                                          \
    extern "C" __global__ void __launch_bounds__(STRIP_THREADS, 1)                \
        factor_strip_##T(Matrix<T> a, u64* pivots, u64* mailbox, u32 first_tag) { \
        factor_strip(a, pivots, Mailbox{mailbox, first_tag});                     \
    }
FOR_EACH_SCALAR(STRIP_KERNELS)
