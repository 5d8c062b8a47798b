//! Matrix products, on faer's sequential kernel.

use faer::{Accum, MatMut, MatRef, Par};

use super::Team;
use super::team::Cut;
use crate::scalar::with_scalar;
use crate::{Block, Coefficient, Order, Scalar};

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
            scale(T::from_coefficient(beta), c);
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
    use crate::packed::knob;
    let (mc, kc, nc, packb) = (
        knob("K_MC", 1 << 30),
        knob("K_KC", 1 << 30),
        knob("K_NC", 1 << 30),
        knob("K_PACKB", 0) == 1 && c.rows() >= 128,
    );
    let spans = |len: usize, step: usize| {
        (0..len).step_by(step).map(move |start| start..len.min(start + step))
    };
    let mut scratch: Vec<T> = Vec::new();
    for cols in spans(c.cols(), nc) {
        for depth in spans(a.cols(), kc) {
            let accumulate = if replace && depth.start == 0 { Accum::Replace } else { Accum::Add };
            let mut b = b.part(depth.clone(), cols.clone());
            if packb {
                let pitch = b.rows() + 8;
                scratch.resize(pitch * b.cols(), T::zero());
                let packed = unsafe {
                    Block::from_raw(
                        scratch.as_mut_ptr().cast(),
                        T::ELEMENT,
                        [b.rows(), b.cols()],
                        [1, pitch as isize],
                    )
                };
                super::copy::copy::<T>(&super::Alone, b, packed);
                b = packed;
            }
            for rows in spans(c.rows(), mc) {
                with_scalar!(
                    T::ELEMENT,
                    multiply(
                        alpha,
                        a.part(rows.clone(), depth.clone()),
                        b,
                        accumulate,
                        c.part(rows, cols.clone())
                    )
                );
            }
        }
    }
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

/// Zero replaces the entries, so that a NaN among them does not survive.
fn scale<T: Scalar>(factor: T, c: Block) {
    let entries = c.entries_mut::<T>();
    for col in 0..c.cols() {
        for row in 0..c.rows() {
            let scaled = if factor.is_zero() { factor } else { factor * entries.get(row, col) };
            entries.set(row, col, scaled);
        }
    }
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
    faer::linalg::matmul::matmul(
        c,
        accumulate,
        view(a),
        view(b),
        T::from_coefficient(alpha),
        Par::Seq,
    );
}
