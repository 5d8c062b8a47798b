//! Copying a block.

use super::Team;
use super::team::for_each_range;
use crate::{Block, Order, Scalar};

const SMALLEST_PIECE_ENTRIES: usize = 1 << 16;

pub(super) fn copy<T: Scalar>(team: &dyn Team, source: Block, target: Block) {
    if target.is_empty() {
        return;
    }
    let (source, target) = match target.order() {
        Order::ColumnMajor => (source, target),
        Order::RowMajor => (source.t(), target.t()),
    };
    for_each_range(team, target.cols(), SMALLEST_PIECE_ENTRIES / target.rows(), |cols| {
        copy_columns::<T>(source.part(.., cols.clone()), target.part(.., cols));
    });
}

fn copy_columns<T: Scalar>(source: Block, target: Block) {
    let (from, to) = (source.entries::<T>(), target.entries_mut::<T>());
    for col in 0..target.cols() {
        if source.row_stride() == 1 && target.row_stride() == 1 {
            // SAFETY: both columns are contiguous and equally long, and operands do not overlap.
            unsafe { from.at(0, col).copy_to_nonoverlapping(to.at(0, col), target.rows()) };
        } else {
            (0..target.rows()).for_each(|row| to.set(row, col, from.get(row, col)));
        }
    }
}
