// target ← α·source + β·target, where either side may be one triangle of a structured matrix.
#include "form.cuh"

struct Combination {
    double alpha[2], beta[2];
    Form source, target;
    int conjugate_source, transpose_source;
};

// Factors of 0 and ±1 are not multiplied by, so that NaN and infinity stay where they are.
template <class T> __device__ T scaled(const double (&factor)[2], T x) {
    if (factor[0] == -1 && factor[1] == 0) return times_real(x, -1);
    return factor[0] == 1 && factor[1] == 0 ? x : scalar<T>(factor[0], factor[1]) * x;
}

template <class S, class T> __device__ void combine(Matrix<S> source, Matrix<T> target, Combination how) {
    const bool by_columns = target.row_stride <= target.col_stride;
    const u64 line = by_columns ? target.rows : target.cols, count = u64(target.rows) * target.cols;
    const u64 threads = u64(gridDim.x) * blockDim.x;
    for (u64 index = u64(blockIdx.x) * blockDim.x + threadIdx.x; index < count; index += threads) {
        const int across = index / line, along = index - across * line;
        const int row = by_columns ? along : across, col = by_columns ? across : along;
        if (how.target != GENERAL && row < col + (how.target == UNIT_TRIANGULAR)) continue;

        T sum = {};
        const bool has_source = how.alpha[0] != 0 || how.alpha[1] != 0;
        if (has_source) {
            const S y = how.transpose_source ? entry_of(source, how.source, col, row)
                                             : entry_of(source, how.source, row, col);
            const T x = scalar<T>(real_part(y), imaginary_part(y));
            sum = scaled(how.alpha, how.conjugate_source ? conjugate(x) : x);
        }
        if (how.beta[0] != 0 || how.beta[1] != 0) {
            const T term = scaled(how.beta, entry_of(target, how.target, row, col));
            sum = has_source ? sum + term : term;
        }
        target(row, col) = how.target == HERMITIAN && row == col ? scalar<T>(real_part(sum)) : sum;
    }
}

extern "C" __global__ void
hybla_combine(Matrix<Scalar> source, Matrix<Scalar> target, Combination how) {
    combine(source, target, how);
}

template <class T> struct OtherPrecision { using Type = f32; };
template <> struct OtherPrecision<f32> { using Type = f64; };
template <class R> struct OtherPrecision<Complex<R>> { using Type = Complex<typename OtherPrecision<R>::Type>; };

extern "C" __global__ void
hybla_convert(Matrix<OtherPrecision<Scalar>::Type> source, Matrix<Scalar> target, Combination how) {
    combine(source, target, how);
}
