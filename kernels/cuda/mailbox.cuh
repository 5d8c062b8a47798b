// How the blocks of one cooperative launch tell each other something in each step of a loop.
#pragma once
#include "matrix.cuh"

// A word holds 32 bits of data beside the tag of the step that wrote it. The two arrive together,
// so a reader needs no fence: it waits until each word it wants has the right tag.
constexpr int HEADER_WORDS = 4;
constexpr int ROW_WORDS = 2 * WARP;
constexpr int LETTER_WORDS = HEADER_WORDS + 2 * ROW_WORDS;

// A strip kernel keeps one row of this many entries in each of this many threads.
constexpr int STRIP_THREADS = 512;
constexpr int STRIP_WARPS = STRIP_THREADS / WARP;
template <class T> constexpr int STRIP_WIDTH = sizeof(T) == 16 ? 16 : 32;

template <class T> union RowWords {
    T entries[STRIP_WIDTH<T>];
    alignas(16) u32 words[ROW_WORDS];
};

// The tags from `tag` on must be ones that the mailbox has never held.
struct Mailbox {
    volatile u64* words;
    u32 tag;

    // Every block reads every letter in every step. So none gets more than one step ahead of
    // another, and two letters per block are enough.
    __device__ volatile u64* letter(int block) const {
        return words + (2 * block + tag % 2) * LETTER_WORDS;
    }
    __device__ void post(int word, u32 data) const {
        letter(blockIdx.x)[word] = u64(tag) << 32 | data;
    }

    // Waits for several words at once, so that they cost one trip to memory.
    template <int N> __device__ void await(int block, const int (&where)[N], u32 (&data)[N]) const {
        for (bool all_fresh = false; !all_fresh;) {
            u64 found[N];
#pragma unroll
            for (int i = 0; i < N; ++i) found[i] = letter(block)[where[i]];
            all_fresh = true;
#pragma unroll
            for (int i = 0; i < N; ++i) all_fresh &= found[i] >> 32 == tag, data[i] = found[i];
        }
    }
};
