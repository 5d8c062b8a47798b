//! Shares out the escrow that a call has borrowed among its commits.

use std::ops::Range;
use std::sync::Arc;

use crate::directory::Operations;
use crate::gpu::Escrow;
use crate::operation::Operation;

/// A call keeps about this much escrow busy, in this many loans. With three, one fills and one
/// empties while the cuBLAS worker is too busy launching kernels to start the next download.
const IN_FLIGHT: usize = 64 << 20;
const LOANS: (usize, usize) = (3, 16);
/// A commit larger than all that is so long in crossing that a third loan gains nothing.
const LOANS_IF_LARGE: usize = 2;

/// Loans are filled in turn, so that several small commits can be under way in the room of a large one.
#[derive(Default)]
pub(super) struct EscrowRing {
    /// The one that is being filled comes last, and the one that was filled longest ago first.
    loans: Vec<Loan>,
    /// The part of the last loan that was handed out last.
    latest: Range<usize>,
}

struct Loan {
    escrow: Escrow,
    uses: Vec<(Range<usize>, Arc<Operation>)>,
}

/// Memory for one commit.
pub(super) struct Room {
    pub(super) start: *mut u8,
    pub(super) is_pinned: bool,
    /// The commits that may still be using it.
    pub(super) last_uses: Operations,
}

impl EscrowRing {
    /// [`occupy`](Self::occupy) must follow. `None` when the system refuses the memory.
    pub(super) fn take(
        &mut self,
        bytes: usize,
        lease: impl FnOnce() -> Option<Escrow>,
    ) -> Option<Room> {
        self.loans
            .iter_mut()
            .for_each(|loan| loan.uses.retain(|(_, commit)| !commit.is_finished()));
        let mut start = self.latest.end;
        if self
            .loans
            .last()
            .is_none_or(|loan| loan.uses.is_empty() || start + bytes > loan.escrow.bytes())
        {
            let next = self.next_loan(bytes, lease)?;
            self.loans.push(next);
            start = 0;
        }
        self.latest = start..start + bytes;
        let Loan { escrow, uses } = self.loans.last()?;
        let overlapping =
            uses.iter().filter(|(part, _)| part.start < start + bytes && start < part.end);
        Some(Room {
            start: escrow.start().wrapping_add(start),
            is_pinned: escrow.is_pinned(),
            last_uses: overlapping.map(|(_, commit)| Arc::clone(commit)).collect(),
        })
    }

    pub(super) fn occupy(&mut self, commit: &Arc<Operation>) {
        let (part, loan) = (self.latest.clone(), self.loans.last_mut().expect("room was taken"));
        // Whoever waits for this commit has waited for those that it covers.
        loan.uses.retain(|(earlier, _)| earlier.start < part.start || part.end < earlier.end);
        loan.uses.push((part, Arc::clone(commit)));
    }

    fn next_loan(&mut self, bytes: usize, lease: impl FnOnce() -> Option<Escrow>) -> Option<Loan> {
        self.loans.retain(|loan| !loan.uses.is_empty());
        self.latest = 0..0;
        let mut fitting =
            (0..self.loans.len()).filter(|&index| self.loans[index].escrow.bytes() >= bytes);
        let (earliest, wanted) = (fitting.clone().next(), loans_for(bytes));
        match fitting.nth(wanted - 1).is_none().then(lease).flatten() {
            Some(escrow) => Some(Loan { escrow, uses: Vec::new() }),
            None => Some(self.loans.remove(earliest?)),
        }
    }
}

fn loans_for(commit_bytes: usize) -> usize {
    match IN_FLIGHT / commit_bytes {
        0 => LOANS_IF_LARGE,
        commits => commits.clamp(LOANS.0, LOANS.1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commits_of_up_to_128_mib_overlap_in_at_most_256() {
        for mebibytes in 1..=128 {
            let loans = loans_for(mebibytes << 20);
            assert!(loans >= 2 && loans * mebibytes <= 256, "{loans} of {mebibytes} MiB");
        }
    }
}
