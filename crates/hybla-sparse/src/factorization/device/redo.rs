//! Eliminates on the host the fronts whose pivots failed on the device, and puts them back.

use hybla_runtime::{BlockPair, DeviceCall};
use hybla_tile::{Buffer, Scalar};

use super::batch::ActiveWave;
use super::pairs;
use super::store::origins_for;
use crate::Result;
use crate::analysis::Method;
use crate::factorization::dense::Dense;
use crate::factorization::front::Pivots;
use crate::support::buffer;

/// The host's copies of a front's factors and border.
type Copy<T> = [Buffer<T>; 2];

impl ActiveWave<'_> {
    /// The fronts in these slots must be summed, with nothing eliminated.
    pub(super) fn redo<T: Scalar>(
        &mut self,
        slots: &[usize],
        call: &mut DeviceCall,
        dense: &mut Dense,
    ) -> Result {
        let copy = |&slot: &usize| {
            let layout = self.wave.slots[slot].layout;
            Ok([buffer([layout.len(), 1])?, buffer([layout.border; 2])?])
        };
        let mut copies = slots.iter().map(copy).collect::<Result<Vec<Copy<T>>>>()?;
        call.download(&self.pairs(slots, &mut copies))?;
        for (&slot, copy) in slots.iter().zip(&mut copies) {
            self.eliminate_on_host(slot, copy, dense)?;
        }
        Ok(call.upload(&self.pairs(slots, &mut copies))?)
    }

    fn pairs<'c, T: Scalar>(
        &self,
        slots: &[usize],
        copies: &'c mut [Copy<T>],
    ) -> Vec<BlockPair<'c>> {
        let both = |(&slot, [values, border]): (&usize, &'c mut Copy<T>)| {
            let at = self.records[slot].pieces;
            // SAFETY: the copies have the sizes of the front's places in the wave's space.
            unsafe { [pairs::entries_mut(values, at.panel), pairs::entries_mut(border, at.border)] }
        };
        slots.iter().zip(copies).flat_map(both).collect()
    }

    fn eliminate_on_host<T: Scalar>(
        &mut self,
        slot: usize,
        [values, border]: &mut Copy<T>,
        dense: &mut Dense,
    ) -> Result {
        let (layout, stored) = (self.wave.slots[slot].layout, &mut self.factored.fronts[slot]);
        let unknowns = &mut self.factored.unknowns[stored.first_unknown..][..layout.unknowns()];
        let assembled = unknowns.to_vec();
        let (rows, cols) = unknowns.split_at_mut(layout.summed);
        let index = stored.front as usize;
        let pivots = self.shared.problem.eliminate(index, values, rows, cols, border, dense)?;
        stored.eliminated = pivots as u32;
        if layout.method == Method::Ldlt {
            let d = Pivots(&values[layout.panel_len()..][..2 * pivots]);
            self.factored.negatives[slot] = d.negatives() as u32;
        }

        let origins =
            &mut self.factored.origins[origins_for(layout.method, stored.first_unknown)..];
        let lists = assembled.chunks(layout.summed).zip(unknowns.chunks(layout.summed));
        for ((before, after), origins) in lists.zip(origins.chunks_mut(layout.summed)) {
            let mut sorted: Vec<(u32, u32)> = before.iter().copied().zip(0..).collect();
            sorted.sort_unstable();
            for (origin, &unknown) in origins.iter_mut().zip(after) {
                *origin = sorted[sorted.partition_point(|&(other, _)| other < unknown)].1;
            }
        }
        Ok(())
    }
}
