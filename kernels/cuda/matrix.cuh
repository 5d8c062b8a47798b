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

// Each scalar gets a module of its own, so that the driver compiles only those that are used.
using Scalar = SCALAR;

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

template <class T> struct RealOf { using Type = T; };
template <class R> struct RealOf<Complex<R>> { using Type = R; };
template <class T> using Real = typename RealOf<T>::Type;

template <class T> __device__ T scalar(Real<T> re, Real<T> im = 0) {
    if constexpr (sizeof(T) == sizeof(Real<T>)) return re;
    else return {re, im};
}

template <class R> __device__ R real_part(R x) { return x; }
template <class R> __device__ R real_part(Complex<R> x) { return x.re; }
template <class R> __device__ R imaginary_part(R) { return 0; }
template <class R> __device__ R imaginary_part(Complex<R> x) { return x.im; }

template <class T> __device__ T conjugate(T x) { return scalar<T>(real_part(x), -imaginary_part(x)); }
template <class T> __device__ T times_real(T x, Real<T> y) {
    return scalar<T>(real_part(x) * y, imaginary_part(x) * y);
}
template <class T> __device__ Real<T> largest_part(T x) {
    return fmax(fabs(real_part(x)), fabs(imaginary_part(x)));
}

template <class R> __device__ Complex<R> operator+(Complex<R> x, Complex<R> y) {
    return {x.re + y.re, x.im + y.im};
}
template <class R> __device__ Complex<R> operator*(Complex<R> x, Complex<R> y) {
    return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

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
    if (fmax(largest_part(x), largest_part(y)) > half_of_largest) {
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

template <class T> __device__ bool is_normal(T x) {
    const Real<T> smallest = sizeof(Real<T>) == 4 ? 1.2e-38 : 2.3e-308;
    return magnitude(x) >= smallest && magnitude(x) <= 1 / smallest;
}

// The sign, the exponent and the first digits.
__device__ inline u32 top_word(f32 x) { return __float_as_uint(x); }
__device__ inline u32 top_word(f64 x) { return __double2hiint(x); }

template <class R> __device__ R from_lane(R x, int lane) { return __shfl_sync(ALL_LANES, x, lane); }
template <class R> __device__ Complex<R> from_lane(Complex<R> x, int lane) {
    return {from_lane(x.re, lane), from_lane(x.im, lane)};
}

// Four f64 of a row fill one memory sector.
constexpr int COLUMNS_PER_WARP = 4;

__device__ inline int first_column_of_warp() {
    return (blockIdx.x * (blockDim.x / WARP) + threadIdx.x / WARP) * COLUMNS_PER_WARP;
}

// The order of the triangles that one block factors or solves with, in squares of 32×32.
template <class T> constexpr int SQUARES = sizeof(T) == 16 ? 2 : 4;
