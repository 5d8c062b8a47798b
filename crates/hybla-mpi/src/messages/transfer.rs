//! A message under way, as MPI's requests.
//!
//! It travels in *pieces*, whose number both sides know beforehand. Pieces beyond its end are empty.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use mpi::point_to_point::Status;
use mpi::request::{Request, StaticScope};
use mpi::traits::{Destination, Equivalence, Source};

use super::exchange::{Parts, Peer, bytes_of};
use super::packing::{pack, unpack};
use crate::Grid;

/// Leads every message, so that only an abandoned one is empty. Its size keeps the entries aligned.
const HEADER_BYTES: usize = 64;
/// A look that takes longer than this has copied a part of some message.
const IDLE_LOOK: Duration = Duration::from_micros(15);

type Requests = VecDeque<Request<'static, [u8]>>;

/// The requests point into the buffer, and are all complete before it is touched or dropped.
#[derive(Default)]
pub(super) struct Transfer {
    sends: Requests,
    receives: Requests,
    buffer: Vec<u8>,
    to: Vec<Peer>,
    /// For one that is received.
    targets: Option<Parts<'static>>,
    arrived_bytes: usize,
}

impl Transfer {
    /// The size of the buffer that these parts need.
    pub(super) fn bytes(parts: &Parts) -> usize {
        HEADER_BYTES + bytes_of(parts)
    }

    pub(super) fn pieces(grid: &Grid, most_bytes: usize) -> usize {
        cut(grid, most_bytes, 0).count()
    }

    /// What goes out in place of an abandoned message.
    pub(super) fn empty(grid: &Grid, to: Vec<Peer>, most_bytes: usize) -> Self {
        let mut transfer = Self { to, ..Self::default() };
        cut(grid, most_bytes, 0).for_each(|piece| transfer.send(grid, piece));
        transfer
    }

    pub(super) fn outgoing(
        grid: &Grid,
        to: Vec<Peer>,
        most_bytes: usize,
        parts: &Parts,
        mut buffer: Vec<u8>,
    ) -> Self {
        pack(parts, &mut buffer[HEADER_BYTES..], grid.messaging.helpers.as_ref());
        let mut transfer = Self { to, buffer, ..Self::default() };
        cut(grid, most_bytes, Self::bytes(parts)).for_each(|piece| transfer.send(grid, piece));
        transfer
    }

    pub(super) fn incoming(
        grid: &Grid,
        (rank, tag): Peer,
        to: Vec<Peer>,
        most_bytes: usize,
        parts: Parts<'static>,
        mut buffer: Vec<u8>,
    ) -> Self {
        let memory = buffer[..Self::bytes(&parts)].as_mut_ptr();
        // There is room for what is expected, and for no more: ranks that agree send exactly that.
        let receives = cut(grid, most_bytes, Self::bytes(&parts)).map(|piece| {
            // SAFETY: the pieces are disjoint parts of the buffer, which the transfer leaves alone meanwhile.
            let piece =
                unsafe { std::slice::from_raw_parts_mut(memory.add(piece.start), piece.len()) };
            grid.world.process(rank).immediate_receive_into_with_tag(StaticScope, piece, tag)
        });
        Self { receives: receives.collect(), to, buffer, targets: Some(parts), ..Self::default() }
    }

    /// Passes on each piece that has arrived, so that all links of a chain work at once.
    pub(super) fn is_complete(&mut self, grid: &Grid, has_moved: &mut bool) -> bool {
        while let Some(status) = pop_complete(&mut self.receives, has_moved) {
            let start = self.arrived_bytes;
            self.arrived_bytes += status.count(u8::equivalent_datatype()) as usize;
            self.send(grid, start..self.arrived_bytes);
        }
        while pop_complete(&mut self.sends, has_moved).is_some() {}
        self.receives.is_empty() && self.sends.is_empty()
    }

    /// Returns false if what should have arrived was abandoned.
    pub(super) fn deliver(mut self, grid: &Grid) -> bool {
        let is_whole =
            self.targets.as_ref().is_none_or(|targets| self.arrived_bytes == Self::bytes(targets));
        if let Some(targets) = self.targets.filter(|_| is_whole) {
            unpack(&targets, &mut self.buffer[HEADER_BYTES..], grid.messaging.helpers.as_ref());
        }
        grid.messaging.keep(self.buffer);
        is_whole
    }

    fn send(&mut self, grid: &Grid, piece: Range<usize>) {
        // SAFETY: the piece lies in the buffer, and nothing writes it until the transfer is complete.
        let piece = unsafe {
            std::slice::from_raw_parts(self.buffer.as_ptr().add(piece.start), piece.len())
        };
        let send = |&(rank, tag): &Peer| {
            grid.world.process(rank).immediate_send_with_tag(StaticScope, piece, tag)
        };
        self.sends.extend(self.to.iter().map(send));
    }
}

/// The pieces for `len` bytes. Their number does not depend on `len`.
fn cut(grid: &Grid, most_bytes: usize, len: usize) -> impl Iterator<Item = Range<usize>> + use<> {
    let largest = grid.messaging.largest_message;
    (0..HEADER_BYTES + most_bytes)
        .step_by(largest)
        .map(move |start| start.min(len)..(start + largest).min(len))
}

fn pop_complete(requests: &mut Requests, has_moved: &mut bool) -> Option<Status> {
    let (request, start) = (requests.pop_front()?, Instant::now());
    let outcome = request.test();
    *has_moved |= outcome.is_ok() || start.elapsed() > IDLE_LOOK;
    outcome.map_err(|request| requests.push_front(request)).ok()
}
