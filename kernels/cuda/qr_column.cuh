// The reflector of one column, for more rows than the device can run threads at once.
#pragma once
#include "householder.cuh"

// ‖x · 2^-exponent‖² of some entries x.
template <class R> struct alignas(16) Squares {
    R sum;
    int exponent;

    __device__ static Squares none() { return {0, exponent_of(R(0))}; }

    __device__ Squares plus(Squares other) const {
        const int common = max(exponent, other.exponent);
        const R ours = power_of_two<R>(exponent - common), theirs = power_of_two<R>(other.exponent - common);
        return {sum * ours * ours + other.sum * theirs * theirs, common};
    }

    __device__ Squares in_warp() const {
        Squares total = *this;
        for (int distance = WARP / 2; distance > 0; distance /= 2) {
            const int partner = threadIdx.x % WARP ^ distance;
            total = total.plus({from_lane(total.sum, partner), from_lane(total.exponent, partner)});
        }
        return total;
    }
};

// Leaves one part for each warp.
template <class T> __device__ void sum_squares(Matrix<T> a, Squares<Real<T>>* parts) {
    const int thread = blockIdx.x * blockDim.x + threadIdx.x;
    auto total = Squares<Real<T>>::none();
    for (long long row = 1 + thread; row < a.rows; row += gridDim.x * blockDim.x) {
        const int exponent = exponent_of(largest_part(a(row, 0)));
        const T x = times_real(a(row, 0), power_of_two<Real<T>>(-exponent));
        total = total.plus({real_part(conjugate(x) * x), exponent});
    }
    total = total.in_warp();
    if (threadIdx.x % WARP == 0) parts[thread / WARP] = total;
}

// One warp. It leaves the reflector in place of the parts.
template <class T>
__device__ void make_reflector(Matrix<T> a, T* tau, Squares<Real<T>>* parts, int count) {
    auto total = Squares<Real<T>>::none();
    for (int part = threadIdx.x; part < count; part += WARP) total = total.plus(parts[part]);
    total = total.in_warp();
    if (threadIdx.x > 0) return;
    const Reflector<T> h = reflector(a(0, 0), total.sum, total.exponent);
    a(0, 0) = h.beta, *tau = h.tau;
    *reinterpret_cast<Reflector<T>*>(parts) = h;
}

template <class T> __device__ void scale_tail(Matrix<T> a, const Reflector<T>* h) {
    const int thread = blockIdx.x * blockDim.x + threadIdx.x;
    for (long long row = 1 + thread; row < a.rows; row += gridDim.x * blockDim.x) {
        a(row, 0) = h->tail(a(row, 0));
    }
}

extern "C" __global__ void hybla_sum_squares(Matrix<Scalar> a, Squares<Real<Scalar>>* parts) {
    sum_squares(a, parts);
}

extern "C" __global__ void
hybla_make_reflector(Matrix<Scalar> a, Scalar* tau, Squares<Real<Scalar>>* parts, int count) {
    make_reflector(a, tau, parts, count);
}

extern "C" __global__ void hybla_scale_tail(Matrix<Scalar> a, const Reflector<Scalar>* h) {
    scale_tail(a, h);
}
