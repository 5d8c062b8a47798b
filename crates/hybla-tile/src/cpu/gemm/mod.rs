//! Matrix products, in pieces that each run on one core.

#[cfg(target_arch = "x86_64")]
mod packed;
#[cfg(target_arch = "x86_64")]
mod vectors;

use faer::{Accum, Conj, MatMut, MatRef, Par};

use super::combine::combine;
use super::team::Cut;
use super::{Alone, Team};
use crate::scalar::with_scalar;
use crate::{Block, Coefficient, Order, Scalar};

/// Below this a piece costs more to hand over than to compute.
const SMALLEST_PIECE_MULTIPLY_ADDS: f64 = 1e6;
/// More pieces keep a delayed worker from holding up the rest, but smaller ones than this spend
/// too long packing.
const MOST_PIECES_PER_WORKER: usize = 4;
const AMPLE_SIDE: usize = 700;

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
        if a.is_empty() {
            return;
        }
        let replace = beta == Coefficient::ZERO;
        #[cfg(target_arch = "x86_64")]
        if packed::try_multiply(alpha, a, b, replace, c) {
            return;
        }
        with_scalar!(
            T::ELEMENT,
            multiply(alpha, a, b, if replace { Accum::Replace } else { Accum::Add }, c)
        );
    });
}

/// Gives each worker as many pieces as the others, and makes them nearly square, which packs the least.
fn cut_into_pieces(m: usize, n: usize, k: usize, workers: usize) -> (Cut, Cut) {
    let area = m as f64 * n as f64;
    let worthwhile = (area * k.max(1) as f64 / SMALLEST_PIECE_MULTIPLY_ADDS) as usize;
    let each =
        ((area / (AMPLE_SIDE as f64).powi(2)) as usize / workers).clamp(1, MOST_PIECES_PER_WORKER);
    let count = if workers == 1 { 1 } else { worthwhile.clamp(1, each * workers) };
    let perimeter = |&down: &usize| m.div_ceil(down) + n.div_ceil(count / down);
    let down =
        (1..=count).filter(|&down| count.is_multiple_of(down)).min_by_key(perimeter).unwrap_or(1);
    (Cut::new(m, down), Cut::new(n, count / down))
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
