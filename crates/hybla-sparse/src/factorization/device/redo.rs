//! Eliminates on the host the fronts whose pivots failed on the device, and puts them back.

use hybla_runtime::{BlockPair, DeviceCall};
use hybla_tile::{Buffer, Scalar};

use super::batch::Attempt;
use super::pairs;
use crate::analysis::Method;
use crate::factorization::dense::Dense;
use crate::factorization::front::Pivots;
use crate::support::buffer;
use crate::{Error, Result};

/// The host's copies of a front's factors and border.
type Copy<T> = [Buffer<T>; 2];

impl<T: Scalar> Attempt<'_, T> {
    /// The fronts in these seats must be summed, with nothing eliminated.
    pub(super) fn redo(
        &mut self,
        seats: &[usize],
        call: &mut DeviceCall,
        dense: &mut Dense,
    ) -> Result {
        let copy = |&seat: &usize| {
            let layout = self.seating.seats[seat].layout;
            Ok([buffer([layout.len(), 1])?, buffer([layout.border; 2])?])
        };
        let mut copies = seats.iter().map(copy).collect::<Result<Vec<Copy<T>>>>()?;
        call.download(&self.pairs(seats, &mut copies)).map_err(Error::Runtime)?;
        for (&seat, copy) in seats.iter().zip(&mut copies) {
            self.eliminate_on_host(seat, copy, dense)?;
        }
        call.upload(&self.pairs(seats, &mut copies)).map_err(Error::Runtime)
    }

    fn pairs<'c>(&self, seats: &[usize], copies: &'c mut [Copy<T>]) -> Vec<BlockPair<'c>> {
        let both = |(&seat, [values, border]): (&usize, &'c mut Copy<T>)| {
            let pieces = self.records[seat].pieces;
            // SAFETY: the copies have the sizes of the front's places in the wave's space.
            unsafe {
                [
                    pairs::entries_mut(values, pieces.panel),
                    pairs::entries_mut(border, pieces.border),
                ]
            }
        };
        seats.iter().zip(copies).flat_map(both).collect()
    }

    fn eliminate_on_host(
        &mut self,
        seat: usize,
        [values, border]: &mut Copy<T>,
        dense: &mut Dense,
    ) -> Result {
        let (layout, kept) = (self.seating.seats[seat].layout, &mut self.factored.fronts[seat]);
        let unknowns = &mut self.factored.unknowns[kept.first_unknown..][..layout.unknowns()];
        let assembled = unknowns.to_vec();
        let (rows, cols) = unknowns.split_at_mut(layout.summed);
        let pivots = self.setting.problem.eliminate(
            kept.index as usize,
            values,
            rows,
            cols,
            border,
            dense,
        )?;
        kept.pivots = pivots as u32;
        if layout.method == Method::Ldlt {
            kept.negatives = Pivots(&values[layout.panel_len()..][..2 * pivots]).negatives() as u32;
        }

        let origins = self.factored.origins[kept.first_origin..].chunks_mut(layout.summed);
        for ((before, after), origins) in
            assembled.chunks(layout.summed).zip(unknowns.chunks(layout.summed)).zip(origins)
        {
            let mut sorted: Vec<(u32, u32)> = before.iter().copied().zip(0..).collect();
            sorted.sort_unstable();
            for (origin, &unknown) in origins.iter_mut().zip(after) {
                *origin = sorted[sorted.partition_point(|&(other, _)| other < unknown)].1;
            }
        }
        Ok(())
    }
}
