//! Matrix products, on faer's sequential kernel.

use faer::{Accum, Conj, MatMut, MatRef, Par};

use super::combine::combine;
use super::team::Cut;
use super::{Alone, Team};
use crate::scalar::with_scalar;
use crate::{Block, Coefficient, Order, Scalar, spans};

/// Below this a piece costs more to hand over than to compute.
const SMALLEST_PIECE_MULTIPLY_ADDS: f64 = 1e6;
/// Enough that a delayed worker does not hold up the rest.
const PIECES_PER_WORKER: usize = 4;

pub(super) fn gemm<T: Scalar>(
    team: &dyn Team,
    alpha: Coefficient,
    a: Block,
    b: Block,
    beta: Coefficient,
    c: Block,
) {
    if c.is_empty() {
        return;
    }
    let (a, b, c) = match c.order() {
        Order::ColumnMajor => (a, b, c),
        Order::RowMajor => (b.t(), a.t(), c.t()),
    };
    let (rows, cols) = cut_into_pieces(c.rows(), c.cols(), a.cols(), team.size());
    team.for_each(rows.count() * cols.count(), &|index| {
        let (rows, cols) = (rows.range(index % rows.count()), cols.range(index / rows.count()));
        let (a, b, c) = (a.part(rows.clone(), ..), b.part(.., cols.clone()), c.part(rows, cols));
        if beta != Coefficient::ONE && (beta != Coefficient::ZERO || a.is_empty()) {
            combine::<T>(&Alone, Coefficient::ZERO, c, beta, c);
        }
        multiply_in_cache_blocks::<T>(alpha, a, b, beta == Coefficient::ZERO, c);
    });
}

fn multiply_in_cache_blocks<T: Scalar>(
    alpha: Coefficient,
    a: Block,
    b: Block,
    replace: bool,
    c: Block,
) {
    let [most_rows, most_cols, most_depth] = cache_block(size_of::<T>());
    for cols in spans(c.cols(), most_cols) {
        for depth in spans(a.cols(), most_depth) {
            let accumulate = if replace && depth.start == 0 { Accum::Replace } else { Accum::Add };
            let b = b.part(depth.clone(), cols.clone());
            for rows in spans(c.rows(), most_rows) {
                let (a, c) = (a.part(rows.clone(), depth.clone()), c.part(rows, cols.clone()));
                with_scalar!(T::ELEMENT, multiply(alpha, a, b, accumulate, c));
            }
        }
    }
}

/// The rows, columns and depth of one call of faer. Its own blocks fill the whole L2 cache, which
/// starves the AVX-512 kernel; these keep the packed part of A in about half a mebibyte.
fn cache_block(entry_bytes: usize) -> [usize; 3] {
    use crate::packed::knob;
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        return [knob("K_MC", 288) * 8 / entry_bytes, knob("K_NC", 1000), knob("K_KC", 256)];
    }
    let _ = entry_bytes;
    [usize::MAX; 3]
}

/// Halves the longer side until there are enough pieces, since square pieces pack the least.
fn cut_into_pieces(m: usize, n: usize, k: usize, workers: usize) -> (Cut, Cut) {
    let multiply_adds = m as f64 * n as f64 * k.max(1) as f64;
    let wanted =
        if workers == 1 { 1 } else { workers * crate::packed::knob("K_PPW", PIECES_PER_WORKER) };
    let wanted = wanted.min((multiply_adds / SMALLEST_PIECE_MULTIPLY_ADDS) as usize);
    let (mut down, mut across) = (1, 1);
    while down * across < wanted {
        if m / down > n / across { down *= 2 } else { across *= 2 }
    }
    (Cut::new(m, down), Cut::new(n, across))
}

fn multiply<T: Scalar + faer::traits::ComplexField>(
    alpha: Coefficient,
    a: Block,
    b: Block,
    accumulate: Accum,
    c: Block,
) {
    let view = |x: Block| {
        let start = x.entries::<T>().at(0, 0);
        // SAFETY: `Block`'s invariants: the entries exist, and nobody writes them meanwhile.
        unsafe { MatRef::from_raw_parts(start, x.rows(), x.cols(), x.row_stride(), x.col_stride()) }
    };
    let start = c.entries_mut::<T>().at(0, 0);
    // SAFETY: `Block`'s invariants: the entries exist, are distinct, and nobody else uses them.
    let c = unsafe {
        MatMut::from_raw_parts_mut(start, c.rows(), c.cols(), c.row_stride(), c.col_stride())
    };
    let conj = |x: Block| if x.is_conjugated() { Conj::Yes } else { Conj::No };
    let alpha = T::from_coefficient(alpha);
    faer::linalg::matmul::matmul_with_conj(
        c,
        accumulate,
        view(a),
        conj(a),
        view(b),
        conj(b),
        alpha,
        Par::Seq,
    );
}
