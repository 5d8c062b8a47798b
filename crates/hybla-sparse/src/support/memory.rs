//! Keeps memory free for allocations that abort if they fail.
//!
//! Those are the small ones, and the many plain vectors of the analysis and the ordering crates.
//! So each step announces what it is about to take, and now and then the system is asked whether
//! it has that much and a margin.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::address_space;
use super::cancel::raise;
use crate::Error;

const MARGIN: usize = 16 << 20;
/// So much of the margin may be used up before the system is asked again.
const ALLOWANCE: usize = MARGIN / 2;
/// Smaller blocks are soon freed again, and too many to count.
const FEWEST_COUNTED_BYTES: usize = 32 << 10;
/// For the few small blocks that a task or a subtree keeps. A tree may have any number of those,
/// and each block takes a page when memory is short.
pub(crate) const SMALL_BLOCKS_BYTES: usize = FEWEST_COUNTED_BYTES;

/// The bytes announced since the system last had the margin.
static ANNOUNCED: AtomicUsize = AtomicUsize::new(ALLOWANCE);

/// For the start of a phase, before which others may have taken any amount.
pub(crate) fn recheck() {
    ANNOUNCED.store(ALLOWANCE, Relaxed);
}

/// Whether so many bytes may be allocated now.
pub(crate) fn allows(bytes: usize) -> bool {
    if bytes < FEWEST_COUNTED_BYTES
        || bytes < ALLOWANCE && ANNOUNCED.fetch_add(bytes, Relaxed) + bytes < ALLOWANCE
    {
        return true;
    }
    let is_there = address_space::has(bytes.saturating_add(MARGIN));
    ANNOUNCED.store(if is_there { 0 } else { ALLOWANCE }, Relaxed);
    is_there
}

/// Unwinds unless they may.
pub(crate) fn require(bytes: usize) {
    if !allows(bytes) {
        raise(Error::OutOfMemory([bytes, 1]));
    }
}
