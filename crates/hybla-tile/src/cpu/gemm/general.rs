//! A product on one core by faer, which takes any element, strides and processor.

use faer::{Accum, Conj, MatMut, MatRef, Par};

use super::Product;
use super::faer_state::try_blocked;
use crate::cpu::Alone;
use crate::cpu::combine::combine;
use crate::cpu::scratch::Scratch;
use crate::interruption::checkpoint;
use crate::scalar::with_scalar;
use crate::{Block, Coefficient, Scalar, Structure, Triangle, spans};

/// A triangle of up to this order is computed as a square, at twice the flops.
const PADDED_ORDER: usize = 48;

/// Up to this many multiply-adds, faer copies strided operands to as much as 128 KiB of stack.
const LARGEST_ON_STACK: usize = 4096;

/// faer cannot be interrupted, so it gets no more multiply-adds at a time than this.
const LARGEST_AT_ONCE: f64 = 1e9;
/// faer cuts k into blocks of this depth itself, so cutting it there costs nothing.
const FAER_DEPTH: usize = 512;
/// A whole number of any of faer's tiles.
const FAER_SIDE: usize = 96;

impl Product<'_> {
    pub(super) fn multiply_by_faer(&self) {
        with_scalar!(self.c.element(), multiply_stored(self));
    }
}

fn multiply_stored<T: Scalar + faer::traits::ComplexField>(product: &Product) {
    let (c, [m, n, k]) = (product.c, product.shape());
    let on_part = |rows, cols| multiply_stored::<T>(&product.part(rows, cols, 0..k));
    if !c.stores_entries() {
        return;
    }
    let Some(triangle) = c.structure().triangle() else { return multiply_in_turns::<T>(product) };
    let square = c.diagonal_rows();
    let left = (square.start as isize - c.diagonal()) as usize;
    let cols = left..left + square.len();
    if square.len() < m.max(n) {
        let (beside, beyond) = match triangle {
            Triangle::Lower => (0..cols.start, square.end..m),
            Triangle::Upper => (cols.end..n, 0..square.start),
        };
        on_part(0..m, beside);
        on_part(beyond, cols.clone());
        on_part(square, cols);
    } else if n > PADDED_ORDER {
        let half = (n / 2).next_multiple_of(8);
        on_part(0..m, 0..half);
        on_part(0..m, half..n);
    } else {
        let scratch = Scratch::new::<T>(n * n);
        let full = scratch.block(c.element(), [n, n], n);
        multiply_in_turns::<T>(&Product { beta: Coefficient::ZERO, c: full, ..*product });
        combine::<T>(&Alone, Coefficient::ONE, full, product.beta, c);
    }
}

fn multiply_in_turns<T: Scalar + faer::traits::ComplexField>(product: &Product) {
    let [m, n, k] = product.shape();
    if m.saturating_mul(n).saturating_mul(k) <= LARGEST_ON_STACK {
        #[cfg(target_arch = "x86_64")]
        if product.try_as_real() {
            return;
        }
        return multiply_off_stack::<T>(product);
    }
    if product.work() <= LARGEST_AT_ONCE {
        checkpoint();
        return multiply_off_stack::<T>(product);
    }
    let halves = |len: usize, unit: usize| {
        let half = (len / 2).next_multiple_of(unit);
        [0..half, half..len]
    };
    let parts = if 2 * k >= m.max(n) {
        halves(k, FAER_DEPTH).map(|steps| product.part(0..m, 0..n, steps))
    } else if m >= n {
        halves(m, FAER_SIDE).map(|rows| product.part(rows, 0..n, 0..k))
    } else {
        halves(n, FAER_SIDE).map(|cols| product.part(0..m, cols, 0..k))
    };
    parts.iter().for_each(multiply_in_turns::<T>);
}

/// Makes those copies itself, since a caller's thread may have no more stack than that.
fn multiply_off_stack<T: Scalar + faer::traits::ComplexField>(product: &Product) {
    let (Product { a, beta, c, .. }, [m, n, k]) = (*product, product.shape());
    if m.saturating_mul(n).saturating_mul(k) > LARGEST_ON_STACK {
        return multiply_large::<T>(product);
    }
    if (a.row_stride(), c.row_stride()) == (1, 1) {
        return multiply::<T>(product);
    }
    let (scratch, one, zero) =
        (Scratch::new::<T>(m * (k + n)), Coefficient::ONE, Coefficient::ZERO);
    let (columns, sums) = scratch.block(c.element(), [m, k + n], m).split_cols(k);
    combine::<T>(&Alone, one, a, zero, columns);
    if c.row_stride() == 1 {
        return multiply::<T>(&Product { a: columns, ..*product });
    }
    multiply::<T>(&Product { a: columns, beta: zero, c: sums, ..*product });
    combine::<T>(&Alone, one, sums, beta, c);
}

/// faer's loops for vectors keep no state. All else goes to its blocked product, which does.
fn multiply_large<T: Scalar + faer::traits::ComplexField>(product: &Product) {
    let (Product { a, b, c, .. }, [m, n, k]) = (*product, product.shape());
    let has_contiguous_lines = |x: Block| x.row_stride() == 1 || x.col_stride() == 1;
    if n == 1 && has_contiguous_lines(a) {
        multiply_by_vector::<T>(product);
    } else if m == 1 && has_contiguous_lines(b) {
        multiply_by_vector::<T>(&product.transposed());
    } else if k == 1 && (a.row_stride(), c.row_stride()) == (1, 1) {
        multiply::<T>(product);
    } else if !try_blocked(|| multiply::<T>(product)) {
        multiply_in_cubes::<T>(product);
    }
}

/// Those loops need the vector that runs along A's contiguous lines to be contiguous too.
fn multiply_by_vector<T: Scalar + faer::traits::ComplexField>(product: &Product) {
    let Product { a, b, beta, c, .. } = *product;
    let sums_columns = a.row_stride() == 1;
    let along_lines = if sums_columns { c } else { b };
    if along_lines.row_stride() == 1 {
        return multiply::<T>(product);
    }
    let (len, one, zero) = (along_lines.rows(), Coefficient::ONE, Coefficient::ZERO);
    let scratch = Scratch::new::<T>(len);
    let vector = scratch.block(c.element(), [len, 1], len);
    if sums_columns {
        multiply::<T>(&Product { beta: zero, c: vector, ..*product });
        combine::<T>(&Alone, one, vector, beta, c);
    } else {
        combine::<T>(&Alone, one, b, zero, vector);
        multiply::<T>(&Product { b: vector, ..*product });
    }
}

/// In pieces so small that faer keeps no state for them.
#[cold]
fn multiply_in_cubes<T: Scalar + faer::traits::ComplexField>(product: &Product) {
    const SIDE: usize = 16;
    const { assert!(SIDE.pow(3) <= LARGEST_ON_STACK) };
    let [m, n, k] = product.shape();
    for (rows, cols) in spans(n, SIDE).flat_map(|j| spans(m, SIDE).map(move |i| (i, j.clone()))) {
        for depth in spans(k, SIDE) {
            multiply_off_stack::<T>(&product.part(rows.clone(), cols.clone(), depth));
        }
    }
}

fn multiply<T: Scalar + faer::traits::ComplexField>(&Product { alpha, a, b, beta, c }: &Product) {
    debug_assert_eq!(c.structure(), Structure::General);
    if beta != Coefficient::ONE && beta != Coefficient::ZERO {
        combine::<T>(&Alone, Coefficient::ZERO, c, beta, c);
    }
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
    faer::linalg::matmul::matmul_with_conj(
        c,
        if beta == Coefficient::ZERO { Accum::Replace } else { Accum::Add },
        view(a),
        conj(a),
        view(b),
        conj(b),
        T::from_coefficient(alpha),
        Par::Seq,
    );
}
