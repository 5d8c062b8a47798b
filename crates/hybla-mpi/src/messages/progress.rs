//! The progress thread: the caller's thread, which alone calls MPI while the rank's graph runs.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use hybla_runtime::ExternalTask;
use mpi::traits::Source;

use super::exchange::{Exchange, LateParts, Message, Parts, Peer, bytes_of};
use super::transfer::Transfer;
use crate::Grid;

/// The error of a graph that was failed by an empty message.
pub(super) const ECHO: &str = "another rank has failed";
const NO_MEMORY: &str = "there is no memory for a message";
/// The thread may share its core with a worker. So it naps for a part of the time since anything moved.
const NAP: (Duration, Duration) = (Duration::from_micros(10), Duration::from_micros(500));
const NAPS_PER_WAIT: u32 = 4;
/// With a GPU to do the arithmetic, it first polls for this long, since MPI moves data only when called.
const POLL_TIME: Duration = Duration::from_millis(2);

/// An exchange, and its task unless it was abandoned.
pub(super) type Submission = (Exchange<'static>, Option<ExternalTask>);

pub(super) struct ProgressThread<'g> {
    grid: &'g Grid,
    active: Vec<ActiveExchange>,
    /// Messages that nobody wants any more, each with the number of its pieces that have yet to come.
    unwanted: Vec<(Peer, usize)>,
}

/// An exchange under way.
struct ActiveExchange {
    transfers: Vec<Transfer>,
    task: Option<ExternalTask>,
}

impl<'g> ProgressThread<'g> {
    pub(super) fn new(grid: &'g Grid) -> Self {
        Self { grid, active: Vec::new(), unwanted: Vec::new() }
    }

    /// Returns once no more exchanges can come, and every message has been delivered.
    pub(super) fn serve(mut self, submitted: &Receiver<Submission>) {
        let mut last_move = Instant::now();
        loop {
            if self.advance() {
                last_move = Instant::now();
            }
            let is_idle = self.active.is_empty() && self.unwanted.is_empty();
            let nap = match last_move.elapsed() {
                waited if waited < POLL_TIME && self.grid.messaging.helpers.is_some() => {
                    Duration::ZERO
                }
                waited => (waited / NAPS_PER_WAIT).clamp(NAP.0, NAP.1),
            };
            match if is_idle {
                submitted.recv().map_err(Into::into)
            } else {
                submitted.recv_timeout(nap)
            } {
                Ok(first) => {
                    std::iter::once(first)
                        .chain(submitted.try_iter())
                        .for_each(|(exchange, task)| self.start(exchange, task));
                    last_move = Instant::now();
                }
                Err(RecvTimeoutError::Disconnected) if is_idle => return,
                Err(RecvTimeoutError::Disconnected) => std::thread::sleep(nap),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    fn start(&mut self, exchange: Exchange<'static>, task: Option<ExternalTask>) {
        let messages = exchange.messages.into_iter();
        let transfers = messages.map(|message| self.transfer(message, task.as_ref())).collect();
        self.active.push(ActiveExchange { transfers, task });
    }

    fn transfer(&mut self, message: Message<'static>, task: Option<&ExternalTask>) -> Transfer {
        let (Message { from, to, parts, most_bytes }, Grid { messaging, .. }) =
            (message, self.grid);
        let Some((parts, buffer)) = self.with_buffer(parts, task) else {
            self.unwanted.extend(from.map(|from| (from, Transfer::pieces(self.grid, most_bytes))));
            return Transfer::empty(self.grid, to, most_bytes);
        };
        let others = to.iter().filter(|(rank, _)| *rank != self.grid.rank()).count();
        messaging.bytes_sent.update(|total| total + (others * bytes_of(&parts)) as u64);
        match from {
            Some(from) => Transfer::incoming(self.grid, from, to, most_bytes, parts, buffer),
            None => Transfer::outgoing(self.grid, to, most_bytes, &parts, buffer),
        }
    }

    /// `None` for an abandoned message, and for one that a lack of memory makes so.
    fn with_buffer(
        &self,
        parts: LateParts<'static>,
        task: Option<&ExternalTask>,
    ) -> Option<(Parts<'static>, Vec<u8>)> {
        let (task, parts) = (task?, parts());
        let buffer = self.grid.messaging.buffer(Transfer::bytes(&parts));
        if buffer.is_none() {
            task.fail(NO_MEMORY);
        }
        buffer.map(|buffer| (parts, buffer))
    }

    /// Returns whether anything moved.
    fn advance(&mut self) -> bool {
        let (grid, mut has_moved) = (self.grid, false);
        // They were abandoned in any order, and a sender may wait for any one before it sends the next.
        self.unwanted.retain_mut(|((rank, tag), pieces)| {
            while *pieces > 0
                && let Some((piece, _)) =
                    grid.world.process(*rank).immediate_matched_probe_with_tag(*tag)
            {
                piece.matched_receive_into(&mut grid.messaging.discard_buffer.borrow_mut()[..]);
                (*pieces, has_moved) = (*pieces - 1, true);
            }
            *pieces > 0
        });
        for ActiveExchange { transfers, task } in &mut self.active {
            for transfer in
                transfers.extract_if(.., |transfer| transfer.is_complete(grid, &mut has_moved))
            {
                if !transfer.deliver(grid) {
                    task.iter().for_each(|task| task.fail(ECHO));
                }
            }
        }
        self.active.retain(|exchange| !exchange.transfers.is_empty());
        has_moved
    }
}
