// A panel of a few thousand rows in one cooperative launch, with a few whole columns in each block.
//
// A strip kernel waits for all of its blocks in every step. Here a step's search or norm stays inside
// one block, which posts the finished column in a broadcast buffer and goes on while the others apply it.
//
// The number of instructions sets the pace, so a row is tested as seldom as can be. Rows beyond the
// panel are zeros, and a block has a thread for each column, so only a thread's first row can be finished.
#pragma once
#include "matrix.cuh"

constexpr int PIPELINE_THREADS = 512, PIPELINE_WARPS = PIPELINE_THREADS / WARP, ROWS_PER_THREAD = 8;
template <class T> constexpr int PIPELINE_WIDTH = sizeof(T) == 16 ? 2 : 4;

// A thread's part of a column, whose entry `r` lies in this row.
template <class T> using Column = T[ROWS_PER_THREAD];
__device__ inline int row_of(int r) { return r * blockDim.x + threadIdx.x; }

template <class T> __device__ void store_column(const Column<T>& column, Matrix<T> a, int col) {
    T* const first = &a(threadIdx.x, col);
    const long long stride = a.row_stride * blockDim.x;
#pragma unroll
    for (int r = 0; r < ROWS_PER_THREAD; ++r) {
        if (row_of(r) < a.rows) first[r * stride] = column[r];
    }
}

// A block's columns, in its threads' registers. Those need constant indices, so the columns are
// rotated: the first unfinished one is always entries[0].
template <class T> struct OwnColumns {
    static constexpr int WIDTH = PIPELINE_WIDTH<T>;
    Column<T> entries[WIDTH];
    int finished = 0;

    static __device__ bool include(int col) { return col / WIDTH == blockIdx.x; }
    __device__ int col_of(int c) const { return blockIdx.x * WIDTH + (c + finished) % WIDTH; }

    __device__ explicit OwnColumns(Matrix<T> a) {
#pragma unroll
        for (int c = 0; c < WIDTH; ++c) {
#pragma unroll
            for (int r = 0; r < ROWS_PER_THREAD; ++r) {
                entries[c][r] = row_of(r) < a.rows && col_of(c) < a.cols ? a(row_of(r), col_of(c)) : T{};
            }
        }
    }

    __device__ void finish_first(const Column<T>& replacement) {
#pragma unroll
        for (int r = 0; r < ROWS_PER_THREAD; ++r) {
#pragma unroll
            for (int c = 1; c < WIDTH; ++c) entries[c - 1][r] = entries[c][r];
            entries[WIDTH - 1][r] = replacement[r];
        }
        ++finished;
    }
};

// For each step, a column and then one more entry, its note. The host fills the buffer with ones
// before the launch. No posted number starts with 32 of them, so a reader needs neither flag nor fence.
template <class T> struct Broadcast {
    using R = Real<T>;
    static constexpr int PARTS = sizeof(T) / sizeof(R), NOTE = ROWS_PER_THREAD * PIPELINE_THREADS, PITCH = NOTE + WARP;
    static constexpr u32 BLANK = ~0u;
    volatile R* parts;

    // The blank is a NaN, and so is its neighbour.
    static __device__ f32 unlike_blank(f32 x) { return __uint_as_float(min(top_word(x), BLANK - 1)); }
    static __device__ f64 unlike_blank(f64 x) { return __hiloint2double(min(top_word(x), BLANK - 1), __double2loint(x)); }

    static __device__ void write(volatile R* at, T value) {
        at[0] = unlike_blank(real_part(value));
        if constexpr (PARTS > 1) at[PITCH] = unlike_blank(imaginary_part(value));
    }

    static __device__ T read(volatile R* at, u32& highest) {
        const R re = at[0], im = PARTS > 1 ? at[PITCH] : 0;
        highest = max(highest, max(top_word(re), top_word(im)));
        return scalar<T>(re, im);
    }

    __device__ volatile R* line(int step) const { return parts + step * (PARTS * PITCH); }

    __device__ void post(int step, const Column<T>& column, T note) const {
#pragma unroll
        for (int r = 0; r < ROWS_PER_THREAD; ++r) write(line(step) + threadIdx.x + r * PIPELINE_THREADS, column[r]);
        if (threadIdx.x == 0) write(line(step) + NOTE, note);
    }

    __device__ T await_note(int step) const {
        for (;;) {
            u32 highest = 0;
            if (const T note = read(line(step) + NOTE, highest); highest != BLANK) return note;
        }
    }

    // Returns the note. All loads are issued together, so that they cost one trip to memory.
    __device__ T await(int step, Column<T>& column) const {
        for (;;) {
            u32 highest = 0;
#pragma unroll
            for (int r = 0; r < ROWS_PER_THREAD; ++r) column[r] = read(line(step) + threadIdx.x + r * PIPELINE_THREADS, highest);
            if (const T note = read(line(step) + NOTE, highest); highest != BLANK) return note;
        }
    }
};
