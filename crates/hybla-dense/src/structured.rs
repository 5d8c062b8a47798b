//! Products and solves with blocks that store one triangle.
//!
//! Small triangles are written out in a workspace and go through `gemm`, so the other half of the
//! caller's memory is never touched, and no backend needs a kernel for each kind of structure.

use std::ops::Range;

use hybla_tile::{Block, Coefficient, Diagonal, Kernels, Leaf, Structure, Triangle};

use crate::Factors;
use crate::steps::{Outcome, halve};

const ONE: Coefficient = Coefficient::ONE;
const ZERO: Coefficient = Coefficient::ZERO;
/// No executor wants larger leaves.
const LARGEST_LEAF: usize = 512;

/// The workspace for a structured block of this order. A triangular product adds B's columns.
pub fn workspace_shape(order: usize, extra_cols: usize) -> [usize; 2] {
    [order.min(LARGEST_LEAF), order.min(LARGEST_LEAF) + extra_cols]
}

/// The block across the diagonal from a stored one, in a symmetric or Hermitian matrix.
pub(crate) fn mirror_image(stored: Block, structure: Structure) -> Block {
    if matches!(structure, Structure::Hermitian(_)) { stored.h() } else { stored.t() }
}

/// Writes out the other half of a symmetric or Hermitian square that stores its lower triangle.
pub(crate) fn fill_upper_triangle(kernels: &mut dyn Kernels, a: Block) -> Outcome {
    let above = a.with(Structure::Triangular(Triangle::Upper, Diagonal::Unit));
    kernels.copy(mirror_image(a.with(Structure::General), a.structure()), above)
}

/// C ← αAB + βC on the entries that C stores, which are all or a lower trapezoid.
pub(crate) fn multiply_into(
    kernels: &mut dyn Kernels,
    alpha: Coefficient,
    a: Block,
    b: Block,
    beta: Coefficient,
    c: Block,
    workspace: Block,
) -> Outcome {
    if c.structure() == Structure::General || kernels.multiplies_into_triangles() {
        return kernels.gemm(alpha, a, b, beta, c);
    }
    let (width, leaf) = (c.cols(), leaf_order(kernels, &c));
    let mut on_part = |rows: Range<usize>, cols: Range<usize>| {
        multiply_into(
            kernels,
            alpha,
            a.part(rows.clone(), ..),
            b.part(.., cols.clone()),
            beta,
            c.part(rows, cols),
            workspace,
        )
    };
    if c.rows() > width {
        on_part(0..width, 0..width)?;
        on_part(width..c.rows(), 0..width)
    } else if width > leaf {
        let half = halve(width, leaf);
        on_part(0..width, 0..half)?;
        on_part(half..width, half..width)
    } else {
        let product = workspace.part(..width, ..width);
        kernels.gemm(alpha, a, b, ZERO, product)?;
        kernels.combine(ONE, product, beta, c)
    }
}

/// C ← αAB + βC for a symmetric or Hermitian A that stores its lower triangle, or a general A.
pub(crate) fn multiply_by_symmetric(
    kernels: &mut dyn Kernels,
    alpha: Coefficient,
    a: Block,
    b: Block,
    beta: Coefficient,
    c: Block,
    workspace: Block,
) -> Outcome {
    if a.structure() == Structure::General {
        return kernels.gemm(alpha, a, b, beta, c);
    }
    let (order, leaf) = (a.rows(), leaf_order(kernels, &a));
    if order <= leaf {
        let full = workspace.part(..order, ..order);
        kernels.copy(a, full)?;
        return kernels.gemm(alpha, full, b, beta, c);
    }
    let half = halve(order, leaf);
    let ((b_top, b_bottom), (c_top, c_bottom), below) =
        (b.split_rows(half), c.split_rows(half), a.part(half.., ..half));
    multiply_by_symmetric(kernels, alpha, a.part(..half, ..half), b_top, beta, c_top, workspace)?;
    multiply_by_symmetric(
        kernels,
        alpha,
        a.part(half.., half..),
        b_bottom,
        beta,
        c_bottom,
        workspace,
    )?;
    kernels.gemm(alpha, mirror_image(below, a.structure()), b_bottom, ONE, c_top)?;
    kernels.gemm(alpha, below, b_top, ONE, c_bottom)
}

/// One step of B ← A⁻¹B, given the stored part of one of A's block columns and the same rows of B.
pub(crate) fn solve_step(kernels: &mut dyn Kernels, column: Block, b: Block) -> Outcome {
    let (square, rest) = square_and_rest(&column);
    kernels.trsm(column.part(square.clone(), ..), b.part(square.clone(), ..))?;
    kernels.subtract_product(column.part(rest.clone(), ..), b.part(square, ..), b.part(rest, ..))
}

/// As [`solve_step`], for B ← AB. The steps run in the opposite order.
pub(crate) fn multiply_step(
    kernels: &mut dyn Kernels,
    column: Block,
    b: Block,
    workspace: Block,
) -> Outcome {
    let (square, rest) = square_and_rest(&column);
    kernels.gemm(
        ONE,
        column.part(rest.clone(), ..),
        b.part(square.clone(), ..),
        ONE,
        b.part(rest, ..),
    )?;

    let (a, b) = (column.part(square.clone(), ..), b.part(square, ..));
    let (order, leaf) = (a.rows(), leaf_order(kernels, &a));
    if order <= leaf {
        let (full, product) = workspace.part(..order, ..order + b.cols()).split_cols(order);
        kernels.copy(a, full)?;
        kernels.gemm(ONE, full, b, ZERO, product)?;
        kernels.mend_padded_product(full.with(a.structure()), b, product)?;
        return kernels.copy(product, b);
    }
    let half = halve(order, leaf);
    let halves = if is_lower(&a) { [half..order, 0..half] } else { [0..half, half..order] };
    halves.into_iter().try_for_each(|cols| {
        let rows = stored_span(&a, cols.clone());
        multiply_step(kernels, a.part(rows.clone(), cols), b.part(rows, ..), workspace)
    })
}

/// Writes ones on the diagonal of a general block, and zeros elsewhere.
pub(crate) fn set_to_identity(kernels: &mut dyn Kernels, a: Block) -> Outcome {
    // In each triangle, the opposite unit triangle stands for just that, and stores nothing to read.
    [a, a.t()]
        .into_iter()
        .try_for_each(|a| kernels.copy(a.with(Factors::UNIT_LOWER), a.with(Factors::UPPER)))
}

/// The rows in which some columns of a square triangular matrix store entries.
pub(crate) fn stored_span(a: &Block, cols: Range<usize>) -> Range<usize> {
    if is_lower(a) { cols.start..a.rows() } else { 0..cols.end }
}

pub(crate) fn is_lower(a: &Block) -> bool {
    a.structure().triangle() == Some(Triangle::Lower)
}

/// The rows of a trapezoid's triangle, and of its rectangle.
fn square_and_rest(column: &Block) -> (Range<usize>, Range<usize>) {
    let square = column.diagonal_rows();
    let rest = if is_lower(column) { square.end..column.rows() } else { 0..square.start };
    (square, rest)
}

pub(crate) fn leaf_order(kernels: &dyn Kernels, a: &Block) -> usize {
    kernels.leaf_width(Leaf::Triangle, a).min(LARGEST_LEAF)
}
