// Scalars and matrix views that all kernels share.
#pragma once

using u32 = unsigned int;
using u64 = unsigned long long;

constexpr int WARP = 32;
constexpr u32 ALL_LANES = 0xffffffffu;

template <class R> struct alignas(2 * sizeof(R)) Complex { R re, im; };
using f32 = float;
using f64 = double;
using c32 = Complex<float>;
using c64 = Complex<double>;

// Expands `KERNELS(T)` for each scalar, so that entry points get plain names such as swap_rows_f64.
#define FOR_EACH_SCALAR(KERNELS) KERNELS(f32) KERNELS(f64) KERNELS(c32) KERNELS(c64)

// The twin of `Matrix` in src/lib.rs.
template <class T> struct Matrix {
    T* start;
    long long row_stride, col_stride;
    int rows, cols;

    __device__ T& operator()(int row, int col) const {
        return start[row * row_stride + col * col_stride];
    }
};

template <class R> __device__ R magnitude(R x) { return fabs(x); }
template <class R> __device__ R magnitude(Complex<R> x) { return fabs(x.re) + fabs(x.im); }

// x - a * b
template <class R> __device__ R minus_product(R x, R a, R b) { return x - a * b; }
template <class R> __device__ Complex<R> minus_product(Complex<R> x, Complex<R> a, Complex<R> b) {
    return {x.re - a.re * b.re + a.im * b.im, x.im - a.re * b.im - a.im * b.re};
}

// A true division: the reciprocal of a subnormal pivot would overflow.
template <class R> __device__ R quotient(R x, R y) { return x / y; }

// Smith's method, as on the CPU.
template <class R> __device__ Complex<R> quotient(Complex<R> x, Complex<R> y) {
    const R half_of_largest = sizeof(R) == 4 ? 1.7e38 : 8.9e307;
    if (fmax(fmax(fabs(x.re), fabs(x.im)), fmax(fabs(y.re), fabs(y.im))) > half_of_largest) {
        x = {x.re / 2, x.im / 2};
        y = {y.re / 2, y.im / 2};
    }
    if (fabs(y.re) < fabs(y.im)) {
        x = {x.im, -x.re};
        y = {y.im, -y.re};
    }
    const R ratio = y.im / y.re, scale = y.re + y.im * ratio;
    return {(x.re + x.im * ratio) / scale, (x.im - x.re * ratio) / scale};
}

template <class R> __device__ R from_lane(R x, int lane) { return __shfl_sync(ALL_LANES, x, lane); }
template <class R> __device__ Complex<R> from_lane(Complex<R> x, int lane) {
    return {from_lane(x.re, lane), from_lane(x.im, lane)};
}
