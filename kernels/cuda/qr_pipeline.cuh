// QR of a panel, in a pipeline.
//
// Reflectors i, i + 1, ... take multiples of their vectors from the unit vector eᵢ, and the factors
// are the conjugates of row i of T. So a finished column is replaced by eᵢ and stays in the loop.
#pragma once
#include "householder.cuh"
#include "pipeline.cuh"

// As `exponent_of` the largest part, in fewer instructions. An infinity or a NaN spoils the sum whatever its scale.
template <class T> __device__ int largest_exponent(const Column<T>& x) {
    constexpr int IS_SINGLE = sizeof(Real<T>) == 4, LIMIT = IS_SINGLE ? 125 : 1021;
    u32 highest = 0;
#pragma unroll
    for (int r = 0; r < ROWS_PER_THREAD; ++r) {
        highest = max(highest, max(top_word(real_part(x[r])) << 1, top_word(imaginary_part(x[r])) << 1));
    }
    return max(-LIMIT, min(int(highest >> (IS_SINGLE ? 24 : 21)) - (LIMIT + 1), LIMIT));
}

template <class T> __device__ Reflector<T> reflector_of(const Column<T>& column, int step, bool has_tail) {
    using R = Real<T>;
    __shared__ R squares[PIPELINE_WARPS];
    __shared__ int exponents[PIPELINE_WARPS];
    __shared__ T alpha;
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, warps = blockDim.x / WARP;
    if (threadIdx.x == step) alpha = column[0];
    Column<T> tail;
#pragma unroll
    for (int r = 0; r < ROWS_PER_THREAD; ++r) tail[r] = r > 0 || threadIdx.x > step ? column[r] : T{};

    const int exponent = warp_max(largest_exponent(tail));
    R sum = 0;
#pragma unroll
    for (int r = 0; r < ROWS_PER_THREAD; ++r) {
        const T x = times_real(tail[r], power_of_two<R>(-exponent));
        sum += real_part(conjugate(x) * x);
    }
    sum = sum_of_every<1>(sum);
    if (lane == 0) squares[warp] = sum, exponents[warp] = exponent;
    __syncthreads();

    const int theirs = exponents[min(lane, warps - 1)], common = warp_max(theirs);
    const R scale = power_of_two<R>(theirs - common);
    // The zeros beyond the panel are NaN in a column that holds one, and must not count as a tail.
    return reflector(alpha, sum_of_every<1>(has_tail && lane < warps ? squares[lane] * scale * scale : 0), common);
}

// Leaves in each lane vᴴ times the block's entries[lane % PIPELINE_WIDTH].
template <class T> __device__ T project(const OwnColumns<T>& own, const Column<T>& v, int step) {
    constexpr int WIDTH = PIPELINE_WIDTH<T>;
    // Alternating between two saves a second barrier in each step.
    __shared__ T parts[2][PIPELINE_WARPS * WIDTH];
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    T terms[WIDTH];
#pragma unroll
    for (int c = 0; c < WIDTH; ++c) {
        T negated = threadIdx.x >= step ? minus_product(T{}, conjugate(v[0]), own.entries[c][0]) : T{};
#pragma unroll
        for (int r = 1; r < ROWS_PER_THREAD; ++r) negated = minus_product(negated, conjugate(v[r]), own.entries[c][r]);
        terms[c] = times_real(negated, -1);
    }
    const T part = sum_across_lanes(terms);
    if (lane < WIDTH) parts[step % 2][warp * WIDTH + lane] = part;
    __syncthreads();

    T total = {};
#pragma unroll
    for (int first = 0; first < PIPELINE_WARPS * WIDTH; first += WARP) {
        if (first + lane < blockDim.x / WARP * WIDTH) total = total + parts[step % 2][first + lane];
    }
    return sum_of_every<WIDTH>(total);
}

// Finishes the block's first unfinished column, and returns τ.
template <class T> __device__ T make_reflector(OwnColumns<T>& own, Column<T>& v, Matrix<T> a, Broadcast<T> broadcast, int step) {
    const T first = own.entries[0][0];
    const Reflector<T> h = reflector_of(own.entries[0], step, step + 1 < a.rows);
#pragma unroll
    for (int r = 0; r < ROWS_PER_THREAD; ++r) v[r] = h.tail(own.entries[0][r]);
    const T first_of_v = threadIdx.x > step ? v[0] : scalar<T>(1);
    const T first_of_a = threadIdx.x > step ? v[0] : threadIdx.x == step ? h.beta : first;
    v[0] = first_of_v;
    broadcast.post(step, v, h.tau);
    v[0] = first_of_a;
    store_column(v, a, step);
    v[0] = first_of_v;
    own.finish_first({threadIdx.x == step ? scalar<T>(1) : T{}});
    return h.tau;
}

template <class T> __device__ void qr_pipeline(Matrix<T> a, Matrix<T> t, Broadcast<T> broadcast) {
    constexpr int WIDTH = PIPELINE_WIDTH<T>;
    OwnColumns<T> own(a);
#pragma unroll 1
    for (int step = 0; step < a.cols; ++step) {
        Column<T> v;
        const T tau = own.include(step) ? make_reflector(own, v, a, broadcast, step) : broadcast.await(step, v);
        const T projection = project(own, v, step);
        const T factor = magnitude(tau) == 0 ? T{} : conjugate(tau) * projection;
#pragma unroll
        for (int c = 0; c < WIDTH; ++c) {
            const T weight = from_lane(factor, c);
#pragma unroll
            for (int r = 0; r < ROWS_PER_THREAD; ++r) {
                if (r > 0 || threadIdx.x >= step) own.entries[c][r] = minus_product(own.entries[c][r], v[r], weight);
            }
        }
        if (const int col = own.col_of(threadIdx.x); threadIdx.x < WIDTH && col < a.cols) {
            t(col, step) = col < step ? conjugate(factor) : col == step ? tau : T{};
        }
    }
}

extern "C" __global__ void __launch_bounds__(PIPELINE_THREADS, 1)
hybla_qr_pipeline(Matrix<Scalar> a, Matrix<Scalar> t, Real<Scalar>* broadcast) {
    qr_pipeline(a, t, Broadcast<Scalar>{broadcast});
}
