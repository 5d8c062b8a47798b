//! The one thread of a rank that calls MPI while its graph runs.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use hybla_runtime::ExternalTask;
use mpi::traits::Source;

use super::letter::{Exchange, LateParts, Letter, Parts, Peer, bytes_of};
use super::transit::Transit;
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
pub(super) type Mail = (Exchange<'static>, Option<ExternalTask>);

pub(super) struct Courier<'g> {
    grid: &'g Grid,
    flights: Vec<Flight>,
    /// Letters that nobody wants any more, each with the number of its pieces that have yet to come.
    unwanted: Vec<(Peer, usize)>,
}

/// An exchange under way.
struct Flight {
    transits: Vec<Transit>,
    task: Option<ExternalTask>,
}

impl<'g> Courier<'g> {
    pub(super) fn new(grid: &'g Grid) -> Self {
        Self { grid, flights: Vec::new(), unwanted: Vec::new() }
    }

    /// Returns once no more mail can come, and every message has been delivered.
    pub(super) fn serve(mut self, mail: &Receiver<Mail>) {
        let mut last_move = Instant::now();
        loop {
            if self.advance() {
                last_move = Instant::now();
            }
            let is_idle = self.flights.is_empty() && self.unwanted.is_empty();
            let nap = match last_move.elapsed() {
                waited if waited < POLL_TIME && self.grid.office.helpers.is_some() => {
                    Duration::ZERO
                }
                waited => (waited / NAPS_PER_WAIT).clamp(NAP.0, NAP.1),
            };
            match if is_idle { mail.recv().map_err(Into::into) } else { mail.recv_timeout(nap) } {
                Ok(first) => {
                    std::iter::once(first)
                        .chain(mail.try_iter())
                        .for_each(|(exchange, task)| self.post(exchange, task));
                    last_move = Instant::now();
                }
                Err(RecvTimeoutError::Disconnected) if is_idle => return,
                Err(RecvTimeoutError::Disconnected) => std::thread::sleep(nap),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    fn post(&mut self, exchange: Exchange<'static>, task: Option<ExternalTask>) {
        let letters = exchange.letters.into_iter();
        let transits = letters.map(|letter| self.dispatch(letter, task.as_ref())).collect();
        self.flights.push(Flight { transits, task });
    }

    fn dispatch(&mut self, letter: Letter<'static>, task: Option<&ExternalTask>) -> Transit {
        let (Letter { from, to, parts, most_bytes }, Grid { office, .. }) = (letter, self.grid);
        let Some((parts, buffer)) = self.with_buffer(parts, task) else {
            self.unwanted.extend(from.map(|from| (from, Transit::pieces(self.grid, most_bytes))));
            return Transit::empty(self.grid, to, most_bytes);
        };
        let others = to.iter().filter(|(rank, _)| *rank != self.grid.rank()).count();
        office.bytes_sent.update(|total| total + (others * bytes_of(&parts)) as u64);
        match from {
            Some(from) => Transit::incoming(self.grid, from, to, most_bytes, parts, buffer),
            None => Transit::outgoing(self.grid, to, most_bytes, &parts, buffer),
        }
    }

    /// `None` for an abandoned letter, and for one that a lack of memory makes so.
    fn with_buffer(
        &self,
        parts: LateParts<'static>,
        task: Option<&ExternalTask>,
    ) -> Option<(Parts<'static>, Vec<u8>)> {
        let (task, parts) = (task?, parts());
        let buffer = self.grid.office.buffer(Transit::bytes(&parts));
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
                && let Some((message, _)) =
                    grid.world.process(*rank).immediate_matched_probe_with_tag(*tag)
            {
                message.matched_receive_into(&mut grid.office.wastebasket.borrow_mut()[..]);
                (*pieces, has_moved) = (*pieces - 1, true);
            }
            *pieces > 0
        });
        for Flight { transits, task } in &mut self.flights {
            for transit in
                transits.extract_if(.., |transit| transit.is_complete(grid, &mut has_moved))
            {
                if !transit.deliver(grid) {
                    task.iter().for_each(|task| task.fail(ECHO));
                }
            }
        }
        self.flights.retain(|flight| !flight.transits.is_empty());
        has_moved
    }
}
