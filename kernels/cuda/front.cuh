// The fronts of a sparse factorization. Each type has a twin in hybla-tile's `fronts`, which
// describes its fields. In every kernel blockIdx.x is the front, and the blocks along y share it.
#pragma once
#include "matrix.cuh"

constexpr int STEP = 32, WINDOW = 48;

enum Method : int { CHOLESKY, HERMITIAN_LDLT, SYMMETRIC_LDLT, LU };

__device__ inline bool is_ldlt(Method method) { return method == HERMITIAN_LDLT || method == SYMMETRIC_LDLT; }
__device__ inline bool is_hermitian(Method method) { return method == CHOLESKY || method == HERMITIAN_LDLT; }

template <class T> __device__ T mirror(T x, Method method) { return is_hermitian(method) ? conjugate(x) : x; }

struct Span {
    int start, end;
    __device__ int len() const { return end - start; }
};

template <class T> __device__ Matrix<T> transposed(Matrix<T> a) {
    return {a.start, a.col_stride, a.row_stride, a.cols, a.rows};
}

// One column, whose rows before `summed` and from there on may lie apart.
template <class T> struct Column {
    T *top, *bottom;
    int summed;
    __device__ T& operator[](int row) const { return (row < summed ? top : bottom)[row]; }
};

template <class T> struct Pieces {
    T *panel, *upper, *border;
    int height, summed;

    __device__ Column<T> column(long long col) const {
        if (col < summed) return {panel + col * height, panel + col * height, summed};
        return {upper + (col - summed) * summed, border + (col - summed) * (height - summed) - summed, summed};
    }

    __device__ T& operator()(int row, int col) const { return column(col)[row]; }

    __device__ Matrix<T> block(Span rows, Span cols) const {
        const int pitch = cols.start < summed ? height : rows.start < summed ? summed : height - summed;
        return {&(*this)(rows.start, cols.start), 1, pitch, rows.len(), cols.len()};
    }
};

struct Landing {
    const u32* positions;
    int delayed, first_delayed;

    __device__ int position(int row, int parents_delayed) const {
        return row < delayed ? first_delayed + row : parents_delayed + __ldg(positions + row - delayed);
    }
};

template <class T> struct Front {
    Pieces<T> pieces;
    T (*diagonal)[2];
    u32* origins;
    const u32 (*targets)[2];
    const T* values;
    long long entries;
    int first_child, children, pivots, delayed;
};

template <class T> struct Child {
    Pieces<T> pieces;
    Landing landing;
    long long pivots;
};

struct Verdict {
    int safe_pivots, negatives;
};

template <class T> struct Batch {
    const Front<T>* fronts;
    const Child<T>* children;
    Verdict* verdicts;
    unsigned char (*orders)[2][WINDOW];
    double negligible, largest_multiplier;
    Method method;
};

// The larger of |re| and |im|, and NaN if either is.
template <class T> __device__ Real<T> size_of(T x) {
    const Real<T> re = fabs(real_part(x)), im = fabs(imaginary_part(x));
    return im > re || im != im ? im : re;
}

// What turns a row of LD into that row of L, in a 2×2 block's two columns: l = x·own + y·other.
template <class T> struct PairInverse {
    T own[2], other[2];

    __device__ PairInverse(T a, T b, T c, Method method) {
        const T above = mirror(b, method), reciprocal = quotient(scalar<T>(1), minus_product(a * c, b, above));
        own[0] = c * reciprocal, other[0] = minus_product(T{}, b, reciprocal);
        own[1] = a * reciprocal, other[1] = minus_product(T{}, above, reciprocal);
    }
};
