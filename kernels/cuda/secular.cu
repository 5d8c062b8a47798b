// The vectors of a divide-and-conquer solver. `SecularKernels` in hybla-tile describes the tables.
#include "matrix.cuh"

enum Secular : int { EIGENVECTORS, LEFT_VECTORS, RIGHT_VECTORS };

// A thread keeps to one column of a row-major matrix, and the grid's layers take turns at its rows.
__device__ inline int own_column() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void hybla_secular_vectors(
    Secular kind, Matrix<f64> poles, Matrix<f64> roots, int first_slot, int end_slot, Matrix<Scalar> out
) {
    const int col = own_column();
    if (col >= out.cols) return;
    const int slot = roots(col, 0);
    const f64 origin = roots(col, 1), offset = roots(col, 2), scale = roots(col, 3);
    for (int row = blockIdx.y; row < out.rows; row += gridDim.y) {
        f64 entry = 0;
        if (row >= poles.rows) {
            entry = slot - end_slot == row - poles.rows;
        } else if (first_slot <= slot && slot < end_slot) {
            const f64 pole = poles(row, 0), weight = poles(row, 1);
            const f64 gap = kind == EIGENVECTORS ? pole - origin : (pole - origin) * (pole + origin);
            entry = weight * scale / (gap - offset);
            if (kind == LEFT_VECTORS) entry = pole == 0 ? -scale : pole * entry;
        }
        out(row, col) = scalar<Scalar>(entry);
    }
}

extern "C" __global__ void
hybla_pick_columns(Matrix<f64> a, int first_slot, Matrix<f64> slots, Matrix<Scalar> out) {
    const int col = own_column();
    if (col >= out.cols) return;
    const int picked = int(slots(col, 0)) - first_slot;
    for (int row = blockIdx.y; row < out.rows; row += gridDim.y) {
        out(row, col) = scalar<Scalar>(0 <= picked && picked < a.cols ? a(row, picked) : 0);
    }
}

// Loads that may pass the stores before them, so that a long chain does not wait for each in turn.
template <class T> __device__ T unchanging(Matrix<T> a, int row, int col) { return __ldg(&a(row, col)); }

extern "C" __global__ void
hybla_undo_deflation(Matrix<f64> moves, Matrix<Real<Scalar>> a, Matrix<Real<Scalar>> out) {
    enum { LINKS, FROM, TO, COS, SIN };
    const int col = own_column();
    if (col >= out.cols) return;
    for (int head = blockIdx.y; head < moves.rows; head += gridDim.y) {
        const int links = unchanging(moves, head, LINKS);
        if (links < 0) continue;
        auto carried = unchanging(a, unchanging(moves, head, FROM), col);
#pragma unroll 4
        for (int link = head + 1; link <= head + links; link++) {
            const Real<Scalar> c = unchanging(moves, link, COS), s = unchanging(moves, link, SIN);
            const auto own = unchanging(a, unchanging(moves, link, FROM), col);
            out(unchanging(moves, link, TO), col) = s * carried + c * own;
            carried = c * carried - s * own;
        }
        out(unchanging(moves, head, TO), col) = carried;
    }
}
