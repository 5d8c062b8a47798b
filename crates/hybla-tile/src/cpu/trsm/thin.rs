//! Substitution for a few right-hand sides, which reads the triangle once and in place.

use crate::cpu::pack::copy;
use crate::cpu::scratch::Scratch;
use crate::cpu::simd::Vector;
use crate::streaming::prefetch;
use crate::unblocked::substitute;
use crate::{Block, Triangle};

/// The lines are too short and too far apart for the hardware's prefetchers.
const LINES_AHEAD: usize = 8;

/// A must have contiguous lines.
pub(super) fn solve<V: Vector>(a: &Block, b: &Block) {
    let (order, is_lower) = (a.rows(), a.structure().triangle() == Some(Triangle::Lower));
    let scratch = Scratch::new::<V::Entry>(order * b.cols());
    let sides = scratch.block(b.element(), [order, b.cols()], order);
    copy::<V>(b, &sides);
    let lines = if a.row_stride() == 1 { *a } else { a.t() };
    let (entries, index) =
        (lines.entries::<V::Entry>(), |step| if is_lower { step } else { order - 1 - step });
    V::enabled(
        #[inline(always)]
        || {
            // SAFETY: the scratch has this size, and nothing else uses it meanwhile.
            let columns = unsafe {
                std::slice::from_raw_parts_mut(scratch.start::<V::Entry>(), order * b.cols())
            };
            for ahead in 0..order + LINES_AHEAD {
                if ahead < order {
                    let rows = lines.stored_rows(index(ahead));
                    prefetch(
                        entries.at(rows.start, index(ahead)).cast(),
                        (rows.len() + 1) * size_of::<V::Entry>(),
                    );
                }
                for x in columns.chunks_exact_mut(order).filter(|_| ahead >= LINES_AHEAD) {
                    substitute(a, is_lower, index(ahead - LINES_AHEAD), x);
                }
            }
        },
    );
    copy::<V>(&sides, b);
}
