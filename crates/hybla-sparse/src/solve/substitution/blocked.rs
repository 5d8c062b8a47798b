//! Substitution through a large front with a few vectors.
//!
//! Reading the factor takes all the time, so it is shared among the cores by its size. The tiled
//! routines share by flops, and would leave most cores idle.

use hybla_tile::{Block, Triangle, spans};

use crate::Result;
use crate::factorization::{Dense, on_this_core};
use crate::support::for_each;

/// With more right-hand sides than this, arithmetic begins to count.
const MOST_RHS: usize = 4;
const BAND_ENTRIES: usize = 1 << 15;
/// A band of rows should be read in runs of at least so many entries.
const SHORTEST_RUN: usize = 128;
const TRIANGLE_WIDTH: usize = 256;

/// C ← C − AX.
pub(super) fn subtract<'m>(a: Block<'m>, x: Block<'m>, c: Block<'m>, dense: &mut Dense) -> Result {
    if x.cols() > MOST_RHS || dense.is_forced() || a.is_empty() {
        return dense.subtract(a, x, c);
    }
    let height = (BAND_ENTRIES / a.cols()).max(if a.is_column_major() { SHORTEST_RUN } else { 1 });
    for_each(spans(c.rows(), height), c.rows() > height && dense.may_use_all_cores(), &|rows| {
        on_this_core(|kernels| {
            kernels.subtract_product(a.part(rows.clone(), ..), x, c.part(rows, ..))
        });
    });
    dense.usage.cpu.flops +=
        (a.rows() * a.cols() * x.cols()) as f64 * a.element().flops_per_multiply_add();
    Ok(())
}

/// X ← A⁻¹X for a triangular A.
pub(super) fn solve<'m>(a: Block<'m>, x: Block<'m>, dense: &mut Dense) -> Result {
    if x.cols() > MOST_RHS || dense.is_forced() {
        return dense.solve(a, x);
    }
    let (is_lower, order) = (a.structure().triangle() == Some(Triangle::Lower), a.rows());
    spans(order, TRIANGLE_WIDTH).try_for_each(|span| {
        let (own, later) = match is_lower {
            true => (span.clone(), span.end..order),
            false => (order - span.end..order - span.start, 0..order - span.end),
        };
        let solved = x.part(own.clone(), ..);
        dense.solve(a.part(own.clone(), own.clone()), solved)?;
        subtract(a.part(later.clone(), own), solved, x.part(later, ..), dense)
    })
}
