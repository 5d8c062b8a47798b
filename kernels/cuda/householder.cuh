// LAPACK's Householder reflector, from a sum of squares that was scaled to stay in range.
#pragma once
#include "matrix.cuh"

// Scaling is by powers of two, so it is exact. 2^-exponent brings `size` near 2^-headroom, and is finite.
template <class R> __device__ int exponent_of(R size, int headroom = 0) {
    constexpr int LIMIT = sizeof(R) == 4 ? 125 : 1021;
    int exponent = 0;
    frexp(size, &exponent);
    return size == 0 ? -LIMIT : max(-LIMIT, min(exponent + headroom, LIMIT));
}

// Zero where the power would be subnormal: such a term is far too small to matter.
template <class R> __device__ R power_of_two(int exponent) {
    if constexpr (sizeof(R) == 4) return __int_as_float(max(exponent + 127, 0) << 23);
    else return __longlong_as_double((long long)max(exponent + 1023, 0) << 52);
}

__device__ inline int warp_max(int value) {
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        value = max(value, __shfl_xor_sync(ALL_LANES, value, distance));
    }
    return value;
}

// Leaves in each lane the sum over the lanes that are a multiple of N away.
template <int N, class T> __device__ T sum_of_every(T term) {
#pragma unroll
    for (int distance = N; distance < WARP; distance *= 2) term = term + from_lane(term, threadIdx.x % WARP ^ distance);
    return term;
}

// Leaves in each lane the warp's sum of terms[lane % N], with N - 1 shuffles and not 5 N.
template <int N, class T> __device__ T sum_across_lanes(T (&terms)[N]) {
    const int lane = threadIdx.x % WARP;
#pragma unroll
    for (int half = N / 2; half > 0; half /= 2) {
#pragma unroll
        for (int c = 0; c < N / 2; ++c) {
            if (c >= half) continue;
            const T low = terms[c], high = terms[c + half];
            terms[c] = (lane & half ? high : low) + from_lane(lane & half ? low : high, lane ^ half);
        }
    }
    return sum_of_every<N>(terms[0]);
}

// H = I - τ v vᴴ with v = (1, x / (α - β)), for which Hᴴ (α, x) = (β, 0).
template <class T> struct Reflector {
    T beta, tau;
    // v's tail is `x * 2^-exponent * weight`. Both factors are in range, though their product may not be.
    int exponent;
    T weight;

    __device__ T tail(T x) const { return times_real(x, power_of_two<Real<T>>(-exponent)) * weight; }
};

// `squares` is ‖x · 2^-exponent‖².
template <class T> __device__ Reflector<T> reflector(T alpha, Real<T> squares, int exponent) {
    using R = Real<T>;
    if (squares == 0 && imaginary_part(alpha) == 0) return {alpha, T{}, exponent, T{}};

    const int common = max(exponent, exponent_of(largest_part(alpha)));
    const R shrink = power_of_two<R>(exponent - common);
    alpha = times_real(alpha, power_of_two<R>(-common));
    const R norm = sqrt(real_part(conjugate(alpha) * alpha) + squares * shrink * shrink);
    const R beta = -copysign(norm, real_part(alpha));
    const T gap = alpha + scalar<T>(-beta);
    return {scalar<T>(beta * power_of_two<R>(common)), quotient(gap, scalar<T>(-beta)), exponent,
            quotient(scalar<T>(shrink), gap)};
}
