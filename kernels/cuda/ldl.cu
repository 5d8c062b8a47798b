// A panel of LDLᵀ with Bunch and Kaufman's pivots: the twin of `cpu/ldl.rs` in hybla-tile.
//
// Each row belongs to one thread. A step has up to three phases, and all blocks meet after each:
// looking at the next column, looking at the column of its largest entry, and eliminating. Every
// thread makes the choice for itself, from the same numbers.
#include "pivot.cuh"

// Also the most columns of a panel.
constexpr int THREADS = 128;
constexpr double THRESHOLD = 0.6403882032022076;

// The records of `indefinite.rs`.
constexpr u64 PENDING = 0, SINGLE = 1, FIRST_OF_PAIR = 2, SECOND_OF_PAIR = 3;
constexpr int KIND_BITS = 2;

// What a look at a column has found: the sizes of its diagonal entry and of its largest other one.
struct Finding {
    double diagonal, largest;
    int row;
};

// The best of the block's candidates, for all its threads.
__device__ inline Candidate best_in_block(Candidate mine) {
    __shared__ Candidate of_warps[THREADS / WARP];
    if (threadIdx.x % WARP == best_lane(mine)) of_warps[threadIdx.x / WARP] = mine;
    __syncthreads();
    Candidate best = of_warps[0];
    for (int warp = 1; warp < THREADS / WARP; ++warp) {
        if (beats(of_warps[warp], best)) best = of_warps[warp];
    }
    __syncthreads();
    return best;
}

template <class T> struct Panel {
    Matrix<T> a, workspace;
    int width;
    bool is_hermitian, runs_backwards;
    u32* arrivals;
    Candidate* offers;
    // The first column that the panel before has not factored.
    int start;
    // The arrivals at all meetings so far.
    u32 expected;

    __device__ T& l(int row, int col) const { return workspace(row, col); }
    __device__ T& w(int row, int col) const { return workspace(row, width + col); }
    // The two columns that the rule has looked at.
    __device__ T& seen(int row, int which) const { return workspace(row, 2 * width + which); }

    __device__ T image(T x) const { return is_hermitian ? conjugate(x) : x; }
    __device__ T on_diagonal(T x) const { return is_hermitian ? scalar<T>(real_part(x)) : x; }

    __device__ int threads() const { return gridDim.x * THREADS; }
    // This thread's first row from `top` on.
    __device__ int own_row(int top) const {
        const int thread = blockIdx.x * THREADS + threadIdx.x;
        return thread >= top ? thread : thread + (top - thread + threads() - 1) / threads() * threads();
    }

    // Afterwards every thread sees what any has written before.
    __device__ void meet() {
        expected += gridDim.x;
        __syncthreads();
        if (threadIdx.x == 0) {
            __threadfence();
            atomicAdd(arrivals, 1u);
            while (*static_cast<volatile u32*>(arrivals) < expected) {}
            __threadfence();
        }
        __syncthreads();
    }

    // Brings a copy of column `col` up to date from row `top` on, with the columns before `top`.
    __device__ Finding inspect(int top, int col, int which) {
        __shared__ T weights[THREADS];
        if (start <= int(threadIdx.x) && int(threadIdx.x) < top) weights[threadIdx.x] = w(col, threadIdx.x);
        __syncthreads();

        Candidate best = no_candidate();
        for (int row = own_row(top); row < a.rows; row += threads()) {
            T sum = row < col ? image(a(col, row)) : a(row, col);
#pragma unroll 16
            for (int earlier = start; earlier < top; ++earlier) {
                sum = minus_product(sum, l(row, earlier), weights[earlier]);
            }
            seen(row, which) = row == col ? on_diagonal(sum) : sum;
            // LAPACK takes the tie that is first in memory. `step` sees to NaN.
            const Candidate next = candidate(sum, runs_backwards ? a.rows - 1 - row : row, -1);
            if (row != col && beats(next, best)) best = next;
        }
        best = best_in_block(best);
        Candidate* const posted = offers + which * gridDim.x;
        if (threadIdx.x == 0) posted[blockIdx.x] = best;
        meet();

        const double diagonal = magnitude(seen(col, which));
        best = no_candidate();
        for (int block = threadIdx.x; block < int(gridDim.x); block += THREADS) {
            const Candidate next = posted[block];
            if (beats(next, best)) best = next;
        }
        best = best_in_block(best);
        if (best.rank == 0) return {diagonal, 0, col};
        const int row = runs_backwards ? a.rows - 1 - best.row : best.row;
        return {diagonal, __longlong_as_double(best.rank - 1), row};
    }

    // The twins of `Search` in `indefinite.rs`, for the rows from `top` to before `end`.
    __device__ int start_of_search(int top, int end) const { return runs_backwards ? end - 1 : top; }
    __device__ bool starts_with_nan(int top, int end, int which) const {
        return top < end && isnan(magnitude(seen(start_of_search(top, end), which)));
    }
    __device__ double largest_in(int top, int end, int which) const {
        double largest = magnitude(seen(start_of_search(top, end), which));
#pragma unroll 1
        for (int row = top; row < end; ++row) {
            const double size = magnitude(seen(row, which));
            if (size > largest) largest = size;
        }
        return largest;
    }

    // Exchanges `last` with `other`, and writes the pivot's columns of the factors, of L and of W.
    // It only reads what `inspect` wrote, and takes the exchange into account as it does.
    __device__ void eliminate(int first, int last, int other, bool is_passed_over) {
        const bool is_pair = first != last, exchanges = other != last;
        const int which = !is_pair && exchanges;
        const int earlier = threadIdx.x;
        if (exchanges && blockIdx.x == 0 && start <= earlier && earlier < first) {
            l(other, earlier) = l(last, earlier);
            w(other, earlier) = w(last, earlier);
        }
        const T top = seen(is_pair ? first : other, which);
        T below = {}, bottom = top, ratios[2] = {}, scale = {};
        if (is_pair) {
            below = seen(other, 0), bottom = seen(other, 1);
            ratios[0] = quotient(top, image(below)), ratios[1] = quotient(bottom, below);
            scale = quotient(scalar<T>(1), on_diagonal(ratios[0] * ratios[1]) + scalar<T>(-1));
            // As in `PairInverse::for_multipliers`: zero times infinity is NaN.
            if (is_hermitian && sizeof(T) > sizeof(Real<T>) && isinf(largest_part(below))) {
                scale = times_real(below, 0);
            }
        }

        for (int row = own_row(last); row < a.rows; row += threads()) {
            if (exchanges && row != other) {
                const T moved = a(row, last);
                if (row == last) a(other, other) = moved;
                else if (row < other) a(other, row) = image(moved);
                else a(row, other) = moved;
            }
            if (row == last) {
                a(last, last) = bottom;
                if (is_pair) a(first, first) = top, a(last, first) = below;
                continue;
            }
            const int source = row == other ? last : row;
            const T x = seen(source, which);
            w(row, first) = image(x);
            if (is_pair) {
                const T y = seen(source, 1), minus_scale = times_real(scale, -1);
                w(row, last) = image(y);
                a(row, first) = l(row, first) = quotient(minus_product(y, ratios[1], x), image(below)) * minus_scale;
                a(row, last) = l(row, last) = quotient(minus_product(x, ratios[0], y), below) * minus_scale;
            } else if (is_passed_over || isinf(largest_part(top))) {
                a(row, first) = is_passed_over ? x : quotient(x, top);
                l(row, first) = w(row, first) = T{};
            } else if (is_hermitian && magnitude(top) == 0) {
                a(row, first) = l(row, first) = x * scalar<T>(1 / magnitude(top));
            } else {
                a(row, first) = l(row, first) = quotient(x, top);
            }
        }
        meet();
    }

    // Factors the pivot at column `first`, and returns the column after it.
    __device__ int step(int first, u64* records) {
        int last = first, other = first;
        Finding column = inspect(first, first, 0);
        if (starts_with_nan(first + 1, a.rows, 0)) {
            column.row = start_of_search(first + 1, a.rows);
            column.largest = magnitude(seen(column.row, 0));
        }
        const double diagonal = column.diagonal, largest = column.largest;
        if (!isnan(diagonal) && !(diagonal >= THRESHOLD * largest)) {
            const Finding rival = inspect(first, column.row, 1);
            double beside_rival = fmax(rival.largest, largest);
            if (starts_with_nan(first, column.row, 1) || starts_with_nan(column.row + 1, a.rows, 1)) {
                const double above = largest_in(first, column.row, 1);
                const double below = column.row + 1 < a.rows ? largest_in(column.row + 1, a.rows, 1) : above;
                beside_rival = above > below ? above : below;
            }
            if (!((diagonal > 0 || isinf(beside_rival)) && diagonal >= THRESHOLD * largest * (largest / beside_rival))) {
                other = column.row;
                if (!(rival.diagonal >= THRESHOLD * beside_rival)) last = first + 1;
            }
        }
        // All blocks have met since they read the first record.
        if (blockIdx.x == 0 && threadIdx.x == 0) {
            records[first] = FIRST_OF_PAIR;
            records[last] = u64(other - last) << KIND_BITS | (first == last ? SINGLE : SECOND_OF_PAIR);
        }
        eliminate(first, last, other, isnan(diagonal) || (diagonal == 0 && largest == 0));
        return last + 1;
    }

    // Updates a column that is left to the next panel, and clears the unused ones of L and W.
    __device__ void finish(int next) {
        if (next < width) inspect(next, next, 0);
        for (int row = own_row(next); row < a.rows; row += threads()) {
            if (start > 0) l(row, 0) = w(row, 0) = T{};
            if (next < width) {
                a(row, next) = seen(row, 0);
                l(row, next) = w(row, next) = T{};
            }
        }
    }
};

// `a` is a lower view, and `workspace` has its rows in the same order. `arrivals` starts at zero,
// and `offers` has room for two from each block.
extern "C" __global__ void __launch_bounds__(THREADS)
hybla_ldl_panel(Matrix<Scalar> a, Matrix<Scalar> workspace, u64* records, int width, int is_hermitian,
                int runs_backwards, u32* arrivals, Candidate* offers) {
    const int start = records[0] != PENDING;
    Panel<Scalar> panel = {a, workspace, width, is_hermitian != 0, runs_backwards != 0, arrivals, offers, start, 0};
    int next = start;
    while (next + (width < a.rows) < width) next = panel.step(next, records);
    if (width < a.rows) panel.finish(next);
}
