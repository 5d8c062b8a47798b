// Column norms and products of magnitudes. A block of WARP × WARP threads takes WARP columns, and
// every sum is in double precision and in a fixed order.
#include "form.cuh"

// The twin of `Norm` in hybla-tile.
enum Norm : int { LARGEST, SUM, EUCLIDEAN };

// Blue's method: numbers above HUGE_SIZE are divided by SCALE before they are squared, and those
// below its reciprocal are multiplied by it.
constexpr f64 HUGE_SIZE = 0x1p480, SCALE = 0x1p600;
constexpr int SIDES_PER_BLOCK = 2;

template <int N> struct Totals { f64 of[N]; };

template <int N> __device__ Totals<N> joined(Totals<N> x, Totals<N> y, bool keeps_largest) {
#pragma unroll
    for (int i = 0; i < N; ++i) {
        const bool is_larger = y.of[i] > x.of[i] || isnan(y.of[i]);
        x.of[i] = !keeps_largest ? x.of[i] + y.of[i] : is_larger ? y.of[i] : x.of[i];
    }
    return x;
}

// The column that a thread finishes, which only those of the first warp have.
__device__ inline int own_column(int cols) {
    const long long col = (long long)blockIdx.x * WARP + threadIdx.x;
    return threadIdx.x < WARP && col < cols ? col : -1;
}

// Joins `terms(entry, row)` over the own column. `side` is the sign of row - col in a stored triangle.
template <int N, class Terms>
__device__ Totals<N> reduce_column(Matrix<Scalar> a, Form form, int side, bool keeps_largest, Terms terms) {
    __shared__ Totals<N> parts[WARP][WARP + 1];
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, own = own_column(a.cols);
    Totals<N> totals = {};
    if (own >= 0 && form != GENERAL && own < a.rows) totals = terms(entry_of(a, form, own, own), own);

    // The entries beside the diagonal that are stored, and then their mirror images.
    for (int half = 0; half < (form == SYMMETRIC || form == HERMITIAN ? 2 : 1); ++half) {
        // Lanes run along whichever way the matrix is stored.
        const bool by_columns = a.row_stride == 1;
        const int column = by_columns ? warp : lane, slot = by_columns ? lane : warp;
        const long long col = (long long)blockIdx.x * WARP + column;
        Totals<N> part = {};
#pragma unroll 4
        for (long long row = slot; row < a.rows; row += WARP) {
            const bool is_stored = col < a.cols && (side == 0 || (side > 0 ? row > col : row < col));
            if (is_stored) part = joined(part, terms(a(row, col), row), keeps_largest);
        }
        parts[column][slot] = part;
        __syncthreads();
        for (int i = 0; own >= 0 && i < WARP; ++i) totals = joined(totals, parts[lane][i], keeps_largest);
        __syncthreads();
        a = {a.start, a.col_stride, a.row_stride, a.cols, a.rows};
        side = -side;
    }
    return totals;
}

// |x / unit|², with the unit that keeps it in range.
__device__ inline f64 scaled_square(Scalar x, f64& unit) {
    const f64 size = largest_part(x);
    const f64 factor = size > HUGE_SIZE ? 1 / SCALE : size < 1 / HUGE_SIZE ? SCALE : 1;
    unit = size > HUGE_SIZE ? SCALE : size < 1 / HUGE_SIZE ? 1 / SCALE : 1;
    const f64 re = real_part(x) * factor, im = imaginary_part(x) * factor;
    return re * re + im * im;
}

extern "C" __global__ void __launch_bounds__(WARP * WARP)
hybla_column_norms(Matrix<Scalar> a, Form form, int side, Norm norm, Matrix<f64> out) {
    f64 result;
    if (norm == EUCLIDEAN) {
        const auto sums = reduce_column<3>(a, form, side, false, [](Scalar x, int) {
            f64 unit;
            const f64 square = scaled_square(x, unit);
            return Totals<3>{{unit < 1 ? square : 0, unit == 1 ? square : 0, unit > 1 ? square : 0}};
        });
        const f64 all = sums.of[0] + sums.of[1] + sums.of[2];
        result = isnan(all) ? all : hypot(hypot(sqrt(sums.of[0]) / SCALE, sqrt(sums.of[1])), sqrt(sums.of[2]) * SCALE);
    } else {
        result = reduce_column<1>(a, form, side, norm == LARGEST, [](Scalar x, int) {
            if (sizeof(Scalar) == sizeof(Real<Scalar>)) return Totals<1>{{magnitude(x)}};
            if (isinf(largest_part(x))) return Totals<1>{{largest_part(x)}};
            f64 unit;
            const f64 square = scaled_square(x, unit);
            return Totals<1>{{sqrt(square) * unit}};
        }).of[0];
    }
    if (const int col = own_column(a.cols); col >= 0) out(col, 0) = result;
}

__device__ inline f64 wide_magnitude(Scalar x) { return magnitude(c64{real_part(x), imaginary_part(x)}); }

// Y += |A||X|, where the columns of `rows` are the rows of A.
extern "C" __global__ void __launch_bounds__(WARP * WARP)
hybla_add_magnitudes(Matrix<Scalar> rows, Form form, int side, Matrix<Scalar> x, Matrix<Scalar> y) {
    const int row = own_column(y.rows);
    for (int first = blockIdx.y * SIDES_PER_BLOCK; first < y.cols; first += gridDim.y * SIDES_PER_BLOCK) {
        const auto sums = reduce_column<SIDES_PER_BLOCK>(rows, form, side, false, [&](Scalar entry, int k) {
            Totals<SIDES_PER_BLOCK> terms;
#pragma unroll
            for (int i = 0; i < SIDES_PER_BLOCK; ++i) {
                terms.of[i] = wide_magnitude(entry) * wide_magnitude(x(k, min(first + i, y.cols - 1)));
            }
            return terms;
        });
#pragma unroll
        for (int i = 0; i < SIDES_PER_BLOCK; ++i) {
            if (row < 0 || first + i >= y.cols) continue;
            Scalar& sum = y(row, first + i);
            sum = scalar<Scalar>(real_part(sum) + sums.of[i], imaginary_part(sum));
        }
    }
}
