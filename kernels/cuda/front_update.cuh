// Subtracts the share of some pivots from a part of each front.
#pragma once
#include "front.cuh"
#include "product.cuh"

enum Reach : int { NEAR, FAR, BORDER };

struct Update {
    Reach reach;
    int first, last, band_end;
};

template <class T> __device__ void update_front(const Batch<T>& batch, Update update, double cublas_from) {
    const Pieces<T> pieces = batch.fronts[blockIdx.x].pieces;
    const Span depth = {update.first, min(update.last, batch.fronts[blockIdx.x].pivots)};
    const int band_end = min(update.band_end, pieces.summed);
    const Span band = update.reach == NEAR ? Span{depth.end, band_end}
                      : update.reach == FAR ? Span{band_end, pieces.summed}
                                            : Span{pieces.summed, pieces.height};
    const int parts = batch.method == LU && update.reach != BORDER ? 3 : 1;
#pragma unroll 1
    for (int part = 0; part < parts; ++part) {
        const Span rows = part == 0 ? Span{band.start, pieces.height} : band;
        const Span cols = part == 0 ? band : part == 1 ? Span{band.end, pieces.summed} : Span{pieces.summed, pieces.height};
        const bool is_cholesky = batch.method == CHOLESKY;
        const Matrix<T> right = is_cholesky ? pieces.block(cols, depth) : transposed(pieces.block(depth, cols));
        const Product<T> product = {pieces.block(rows, depth), right, pieces.block(rows, cols), false, is_cholesky, batch.method != LU};
        if (!product.is_for_cublas(cublas_from)) subtract_product(product);
    }
}

extern "C" __global__ void __launch_bounds__(PRODUCT_THREADS, sizeof(Scalar) == 16 ? 1 : 2)
hybla_update_fronts(Batch<Scalar> batch, Update update, double cublas_from) {
    update_front(batch, update, cublas_from);
}
