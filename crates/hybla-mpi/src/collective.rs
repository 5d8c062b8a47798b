//! How the ranks come to the same verdict on a call.

use std::mem::ManuallyDrop;

use mpi::collective::SystemOperation;
use mpi::topology::{Process, SimpleCommunicator};
use mpi::traits::{Communicator, CommunicatorCollectives, Root};

use crate::{Error, Result};

/// Texts travel in one message of this size, and a longer one is cut.
const TEXT_BYTES: usize = 1024;

/// What one rank knows to be wrong, before the others do.
#[derive(Debug)]
pub(crate) enum Trouble {
    Invalid(String),
    Failed(String),
    /// Another rank's failure has reached this one. That rank knows more.
    Echo,
}

pub(crate) type Checked<T> = std::result::Result<T, Trouble>;

impl Trouble {
    pub(crate) fn unless(holds: bool, cause: impl FnOnce() -> String) -> Checked<()> {
        if holds { Ok(()) } else { Err(Self::Invalid(cause())) }
    }

    pub(crate) fn no_memory([rows, cols]: [usize; 2]) -> Self {
        Self::Failed(format!("there is no memory for an array of {rows}×{cols}"))
    }
}

impl From<hybla::Error> for Trouble {
    fn from(error: hybla::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// A communicator of our own.
pub(crate) struct World(ManuallyDrop<SimpleCommunicator>);

impl World {
    pub(crate) fn new(communicator: &impl Communicator) -> Self {
        Self(ManuallyDrop::new(communicator.duplicate()))
    }

    pub(crate) fn communicator(&self) -> &SimpleCommunicator {
        &self.0
    }

    pub(crate) fn process(&self, rank: usize) -> Process<'_> {
        self.0.process_at_rank(rank as i32)
    }

    pub(crate) fn size(&self) -> usize {
        self.0.size() as usize
    }

    pub(crate) fn rank(&self) -> usize {
        self.0.rank() as usize
    }

    /// Checks that all ranks make the same `call`, and that each has found its own arguments good.
    /// Every routine starts with this, so even ranks that call different ones do not hang.
    pub(crate) fn begin<R>(&self, call: &str, checked: Checked<R>) -> Result<R> {
        let first = self.text_of(0, call);
        let is_same = Trouble::unless(first == call, || {
            format!("it asks for {call}, but rank 0 for {first}")
        });
        self.agree(is_same.and(checked))
    }

    /// An error on every rank if any has trouble.
    pub(crate) fn agree<R>(&self, own: Checked<R>) -> Result<R> {
        let (kind, cause) = match &own {
            Err(Trouble::Invalid(cause)) => (0, &cause[..]),
            Err(Trouble::Failed(cause)) => (1, &cause[..]),
            Err(Trouble::Echo) => (2, "a message did not arrive whole"),
            Ok(_) => (3, ""),
        };
        let first = self.least(kind * self.size() + self.rank());
        let (kind, rank) = (first / self.size(), first % self.size());
        if kind == 3 {
            return Ok(own.unwrap_or_else(|_| unreachable!("no rank has trouble")));
        }
        let cause = self.text_of(rank, cause);
        Err(if kind == 0 {
            Error::InvalidArguments { rank, cause }
        } else {
            Error::RankFailed { rank, cause }
        })
    }

    /// The least of all ranks' values, which must fit in 63 bits.
    pub(crate) fn least(&self, own: usize) -> usize {
        // Signed, since some libraries compare unsigned values as if they were.
        let mut least = 0i64;
        self.0.all_reduce_into(&(own as i64), &mut least, SystemOperation::min());
        least as usize
    }

    fn text_of(&self, rank: usize, own: &str) -> String {
        let (mut bytes, len) = ([0u8; TEXT_BYTES], own.floor_char_boundary(TEXT_BYTES));
        bytes[..len].copy_from_slice(&own.as_bytes()[..len]);
        self.process(rank).broadcast_into(&mut bytes[..]);
        String::from_utf8_lossy(&bytes).trim_end_matches('\0').into()
    }
}

impl Drop for World {
    /// After MPI's end, freeing a communicator would abort the program.
    fn drop(&mut self) {
        if !mpi::environment::is_finalized() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.0) };
        }
    }
}
