//! Factored waves, which stay on the device or are spilled to the host.
//!
//! The oldest go first. So with each front the host has all below it, and a solve crosses the
//! link only twice.

use std::collections::VecDeque;
use std::sync::Arc;

use hybla_runtime::{DeviceCall, PendingDownload};
use hybla_tile::{Buffer, Scalar};

use super::arena::Span;
use super::pairs;
use crate::factorization::storage::{Record, Shelf};
use crate::support::buffer;
use crate::{Error, Result};

/// A factored wave. Its values and unknowns lie as on a [`Shelf`].
pub(super) struct Factored {
    pub(super) span: Arc<Span>,
    pub(super) entries: usize,
    pub(super) fronts: Vec<Kept>,
    pub(super) unknowns: Vec<u32>,
    /// Unless the method is Cholesky, each front's [origins](hybla_tile::fronts::Front::origins).
    pub(super) origins: Vec<u32>,
}

/// One of its fronts.
#[derive(Clone, Copy)]
pub(super) struct Kept {
    pub(super) index: u32,
    pub(super) pivots: u32,
    pub(super) summed: u32,
    pub(super) negatives: u32,
    pub(super) first_value: usize,
    pub(super) first_unknown: usize,
    pub(super) first_origin: usize,
}

struct Leaving<T> {
    /// First, so that it is waited for before its memory is dropped.
    download: PendingDownload,
    values: Buffer<T>,
    wave: Factored,
}

pub(super) struct Store<T> {
    pub(super) shelves: Vec<Shelf<T>>,
    leaving: VecDeque<Leaving<T>>,
    pub(super) staying: VecDeque<Factored>,
}

impl<T: Scalar> Store<T> {
    pub(super) fn new() -> Self {
        Self { shelves: Vec::new(), leaving: VecDeque::new(), staying: VecDeque::new() }
    }

    /// Starts all waves on their way.
    pub(super) fn spill_all(&mut self, call: &mut DeviceCall) -> Result {
        (0..self.staying.len()).try_for_each(|_| self.spill_oldest(call))
    }

    /// Waits until the oldest wave on the device is home, and returns whether there was one.
    pub(super) fn make_room(&mut self, call: &mut DeviceCall) -> Result<bool> {
        if self.leaving.is_empty() {
            self.spill_oldest(call)?;
        }
        self.leaving
            .pop_front()
            .map(|leaving| self.shelve(leaving))
            .transpose()
            .map(|one| one.is_some())
    }

    /// Shelves the waves that have arrived, or waits for all.
    pub(super) fn receive(&mut self, waits: bool) -> Result {
        while let Some(leaving) =
            self.leaving.pop_front_if(|next| waits || next.download.is_complete())
        {
            self.shelve(leaving)?;
        }
        Ok(())
    }

    fn spill_oldest(&mut self, call: &mut DeviceCall) -> Result {
        let Some(wave) = self.staying.pop_front() else { return Ok(()) };
        let mut values = buffer([wave.entries, 1])?;
        // SAFETY: the span holds these entries, which no kernel writes any more. Both sides are kept
        // with the download, and the buffer's entries do not move with it.
        let download =
            unsafe { call.start_download(pairs::entries_mut(&mut values, wave.span.address())) };
        self.leaving.push_back(Leaving { download, values, wave });
        Ok(())
    }

    fn shelve(&mut self, Leaving { download, values, wave }: Leaving<T>) -> Result {
        download.wait().map_err(Error::Runtime)?;
        let record = |kept: &Kept| {
            let [front, pivots, summed] =
                [kept.index, kept.pivots, kept.summed].map(|count| count as usize);
            Record::new(front, pivots, summed, [kept.first_value, kept.first_unknown])
        };
        self.shelves.push(Shelf::new(
            values,
            wave.unknowns,
            wave.fronts.iter().map(record).collect(),
        ));
        Ok(())
    }
}
