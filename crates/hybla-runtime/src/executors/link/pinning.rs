//! Host memory that devices can copy without staging.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hybla_device::fork::{self, PerProcess};
use hybla_device::{Context, Registration};
use hybla_tile::{Block, Pinning};

/// The pins that any view is checked against, by their starts.
static PUBLISHED: PerProcess<Mutex<BTreeMap<usize, Publication>>> =
    PerProcess::at_load(Mutex::new(BTreeMap::new()));

struct Publication {
    end: usize,
    pinning: Pinning,
    epoch: u32,
}

/// Keeps a range of memory page-locked until it is dropped.
///
/// A leaked pin outlives borrowed memory, and a device would then copy from pages that have since
/// been replaced. So memory counts as pinned only when its pin is shown, or has been published
/// by an owner that frees the memory after the pin or never.
///
/// A fork ends its use in both processes. The child has no device. And where the system shares pinned
/// pages with the child, as Linux did before 5.12, the parent's next write moves it to new pages
/// while the device keeps the old ones.
pub struct Pin {
    registration: Registration,
    range: Range<usize>,
    read_only: bool,
    published: bool,
    /// The [`fork::epoch`] in which it was made.
    epoch: u32,
}

impl Pin {
    /// `None` when the system refuses.
    pub(crate) fn new(context: &Arc<Context>, memory: Block) -> Option<Self> {
        let (guard, range, epoch) = (context.push().ok()?, memory.addresses(), fork::epoch());
        [false, true].into_iter().find_map(|read_only| {
            // SAFETY: the block is mapped, and `mark` and `publish` state when copies may use it.
            let registration =
                unsafe { Registration::new(&guard, range.clone(), read_only) }.ok()?;
            Some(Self { registration, range: range.clone(), read_only, published: false, epoch })
        })
    }

    /// Whether devices may still copy the memory by themselves.
    pub fn is_in_force(&self) -> bool {
        self.epoch == fork::epoch()
    }

    /// The block, marked as pinned if this pin covers it.
    ///
    /// # Safety
    ///
    /// The memory that was pinned must not have been freed since.
    pub unsafe fn mark<'a>(&'a self, block: Block<'a>) -> Block<'a> {
        let addresses = block.addresses();
        let is_covered = self.range.start <= addresses.start && addresses.end <= self.range.end;
        if is_covered && self.is_in_force() && !(self.read_only && block.is_writable()) {
            // SAFETY: the pin is borrowed for as long as the block.
            unsafe { block.pinned(self.registration.pinning()) }
        } else {
            block
        }
    }

    /// Makes every block inside it count as pinned.
    ///
    /// # Safety
    ///
    /// The memory must not be freed before the pin is dropped, nor the pin while it is borrowed.
    pub unsafe fn publish(&mut self) {
        if !self.read_only {
            let (end, pinning) = (self.range.end, self.registration.pinning());
            let publication = Publication { end, pinning, epoch: self.epoch };
            published().insert(self.range.start, publication);
            self.published = true;
        }
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        if self.published {
            published().remove(&self.range.start);
        }
    }
}

/// The block, marked as pinned if a published pin covers it.
pub(crate) fn mark_if_pinned(block: Block) -> Block {
    let addresses = block.addresses();
    match published().range(..=addresses.start).next_back() {
        Some((_, pin)) if addresses.end <= pin.end && pin.epoch == fork::epoch() => {
            // SAFETY: the publisher keeps the pin while the memory is borrowed.
            unsafe { block.pinned(pin.pinning) }
        }
        _ => block,
    }
}

/// The lock is the standard one under a model checker too, whose own cannot outlive a run.
fn published() -> MutexGuard<'static, BTreeMap<usize, Publication>> {
    PUBLISHED.own().lock().unwrap_or_else(PoisonError::into_inner)
}
