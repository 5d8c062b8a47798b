// The entries that a structured matrix stands for.
#pragma once
#include "matrix.cuh"

// The twin of `Form` in src/lib.rs. A triangle is always the lower one; the host transposes.
enum Form : int { GENERAL, TRIANGULAR, UNIT_TRIANGULAR, SYMMETRIC, HERMITIAN };

template <class T> __device__ T entry_of(Matrix<T> a, Form form, int row, int col) {
    if (form == GENERAL || row > col) return a(row, col);
    if (row == col) {
        if (form == UNIT_TRIANGULAR) return scalar<T>(1);
        return form == HERMITIAN ? scalar<T>(real_part(a(row, col))) : a(row, col);
    }
    if (form == SYMMETRIC) return a(col, row);
    return form == HERMITIAN ? conjugate(a(col, row)) : T{};
}
