//! A product with so few columns that reading A takes all the time. It reads A once, in place.

use super::Product;
use crate::cpu::Alone;
use crate::cpu::combine::combine;
use crate::cpu::scratch::{Scratch, padded_pitch};
use crate::cpu::simd::{Lines, Vector};
use crate::interruption::checkpoint;
use crate::streaming::prefetch;
use crate::{Block, Coefficient, Structure, spans};

const MOST_COLUMNS: usize = 4;
/// A smaller A does not repay the copies of B and C, and shorter lines leave the vectors empty.
const FEWEST_ENTRIES: usize = 1 << 14;
const SHORTEST_LINE: usize = 64;
/// With three or four columns, tiles are faster while A is in the caches.
const CACHED_BYTES: usize = 2 << 20;
/// A's lines are read this many at a time, while as many more are fetched.
const GROUP: usize = 4;
/// A goes in blocks with lines of this size, so that the vectors along them stay in L1.
const LINE_BYTES: usize = 8 << 10;
const MOST_LINES: usize = 2048;
/// So many columns are summed from zero, since the error of a running sum grows with its length.
const RUN: usize = 256;

impl Product<'_> {
    pub(super) fn is_thin(&self) -> bool {
        let (a, [m, n, k]) = (&self.a, self.shape());
        n <= MOST_COLUMNS
            && m.saturating_mul(k) >= FEWEST_ENTRIES
            && (n <= MOST_COLUMNS / 2 || a.addresses().len() > CACHED_BYTES)
            && m.min(k) >= GROUP
            && (a.row_stride() == 1 && m >= SHORTEST_LINE
                || a.col_stride() == 1 && k >= SHORTEST_LINE)
            && self.c.structure() == Structure::General
    }

    pub(super) fn multiply_thin<V: Vector>(&self) {
        match self.c.cols() {
            1 => self.multiply_columns::<V, 1>(),
            2 => self.multiply_columns::<V, 2>(),
            3 => self.multiply_columns::<V, 3>(),
            _ => self.multiply_columns::<V, MOST_COLUMNS>(),
        }
    }

    fn multiply_columns<V: Vector, const N: usize>(&self) {
        let (Self { alpha, a, b, beta, c }, [m, _, k]) = (*self, self.shape());
        let (by_columns, line) = (a.row_stride() == 1, LINE_BYTES / size_of::<V::Entry>());
        let (height, depth) = if by_columns { (line, RUN) } else { (MOST_LINES, line) };
        let pitch = padded_pitch::<V::Entry>(height.min(m).max(depth.min(k)));
        let scratch = Scratch::new::<V::Entry>(2 * N * pitch);
        let (factors, sums) = scratch.block(c.element(), [pitch, 2 * N], pitch).split_cols(N);
        // conj(A)·B is the conjugate of A·conj(B).
        let like_a = |x| if a.is_conjugated() { Block::conj(x) } else { x };
        let (one, zero) = (Coefficient::ONE, Coefficient::ZERO);
        for rows in spans(m, height) {
            let sums = sums.part(..rows.len(), ..);
            for steps in spans(k, depth) {
                checkpoint();
                // SAFETY: these are the last `N` columns of the scratch.
                unsafe { sums.start().write_bytes(0, N * pitch * size_of::<V::Entry>()) };
                let beta = if steps.start == 0 { beta } else { one };
                let factors = factors.part(..steps.len(), ..);
                combine::<V::Entry>(&Alone, one, like_a(b.part(steps.clone(), ..)), zero, factors);
                let a = a.part(rows.clone(), steps);
                // SAFETY: the shapes agree, and the scratch has contiguous columns.
                unsafe {
                    match by_columns {
                        true => add_lines::<V, N, true>(a, lines(factors), lines(sums)),
                        false => add_lines::<V, N, false>(a.t(), lines(sums), lines(factors)),
                    }
                }
                combine::<V::Entry>(&Alone, alpha, like_a(sums), beta, c.part(rows.clone(), ..));
            }
        }
    }
}

fn lines<T: crate::Scalar>(block: Block) -> Lines<T> {
    Lines { start: block.entries().at(0, 0), pitch: block.col_stride() }
}

/// `along` += A·`across` if `SCALES`, and `across` += Aᵀ·`along` otherwise.
///
/// # Safety
///
/// A's columns must be contiguous. The others must have `N` lines, which are as long as A's columns
/// for `along` and as its rows for `across`.
unsafe fn add_lines<V: Vector, const N: usize, const SCALES: bool>(
    a: Block,
    across: Lines<V::Entry>,
    along: Lines<V::Entry>,
) {
    let (len, count, a) = (a.rows(), a.cols(), lines(a));
    V::enabled(
        #[inline(always)]
        // SAFETY: the caller's promise.
        || unsafe {
            let grouped = count - count % GROUP;
            for col in (0..grouped).step_by(GROUP) {
                add_group::<V, N, GROUP, SCALES>(a.from(0, col), len, across.from(col, 0), along);
            }
            for col in grouped..count {
                add_group::<V, N, 1, SCALES>(a.from(0, col), len, across.from(col, 0), along);
            }
        },
    );
}

/// The same for `G` columns of `len` entries.
#[inline(always)]
unsafe fn add_group<V: Vector, const N: usize, const G: usize, const SCALES: bool>(
    a: Lines<V::Entry>,
    len: usize,
    across: Lines<V::Entry>,
    along: Lines<V::Entry>,
) {
    let mut kept = [[V::zero(); N]; G];
    // SAFETY: the caller's promise.
    unsafe {
        for at in (0..G * N).filter(|_| SCALES) {
            kept[at / N][at % N] = V::splat(across.at(at / N, at % N).read());
        }
        let whole = len - len % V::LANES;
        for row in (0..whole).step_by(V::LANES) {
            step::<V, N, G, SCALES>(a.from(row, 0), along.from(row, 0), &mut kept, None);
        }
        if whole < len {
            step::<V, N, G, SCALES>(
                a.from(whole, 0),
                along.from(whole, 0),
                &mut kept,
                Some(len - whole),
            );
        }
        for at in (0..G * N).filter(|_| !SCALES) {
            *across.at(at / N, at % N) += kept[at / N][at % N].sum();
        }
    }
}

/// One vector of each line, or its first few lanes. `kept` holds the factors, or the partial sums.
#[inline(always)]
unsafe fn step<V: Vector, const N: usize, const G: usize, const SCALES: bool>(
    a: Lines<V::Entry>,
    along: Lines<V::Entry>,
    kept: &mut [[V; N]; G],
    lanes: Option<usize>,
) {
    let (lanes, mut vectors) = (lanes.map(|count| 0..count), [V::zero(); N]);
    // SAFETY: the caller's promise.
    unsafe {
        for (side, vector) in vectors.iter_mut().enumerate() {
            *vector = V::load_some(along.at(0, side), lanes.clone());
        }
        for (col, kept) in kept.iter_mut().enumerate() {
            prefetch(a.at(0, col + G).cast(), 1);
            let entries = V::load_some(a.at(0, col), lanes.clone());
            for (vector, kept) in vectors.iter_mut().zip(kept) {
                match SCALES {
                    true => *vector = vector.plus_product(entries, *kept),
                    false => *kept = kept.plus_product(entries, *vector),
                }
            }
        }
        for (side, vector) in vectors.iter().enumerate().filter(|_| SCALES) {
            vector.store_some(along.at(0, side), lanes.clone());
        }
    }
}
