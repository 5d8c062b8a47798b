//! Host memory that holds a downloaded tile until all of it has arrived.
//!
//! A device that failed in mid-download would otherwise leave the tile half old and half new, and
//! neither version could be had again. Escrow takes the place of the staging slots, so a tile is
//! still copied only once on the host.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use hybla_device::sync::Mutex;
use hybla_device::{Context, Registration, fork};
use hybla_tile::{Buffer, advise_huge_pages};

use super::size_class;

/// Spares that are too small for a request are kept until they add up to this many times its size.
const MOST_OUTGROWN: usize = 4;
/// A busy runtime frees a spare that this many loans have done without. It would otherwise keep
/// all that its calls have ever needed at once.
const MOST_LOANS_UNUSED: usize = 1024;
const PAGE: usize = 4096;

pub(crate) struct EscrowPool {
    context: Arc<Context>,
    /// The smallest first, and among equals the one that was used last.
    spare: Mutex<Vec<Vault>>,
    /// The loans that will come back as spares.
    lent: AtomicUsize,
}

struct Vault {
    /// `None` for pageable memory. Declared before the memory, which must outlive it.
    registration: Option<Registration>,
    memory: Buffer<u64>,
    loans_unused: usize,
}

/// Memory on loan. It must not be dropped while an operation uses it.
pub(crate) struct Escrow {
    /// Where it goes back to, unless it is freed.
    pool: Option<Arc<EscrowPool>>,
    start: *mut u8,
    /// `None` only while it is dropped.
    vault: Option<Vault>,
}

impl EscrowPool {
    pub(super) fn new(context: &Arc<Context>) -> Arc<Self> {
        Arc::new(Self {
            context: Arc::clone(context),
            spare: Mutex::default(),
            lent: AtomicUsize::new(0),
        })
    }

    /// `None` when the system refuses the memory.
    pub(crate) fn lease(self: &Arc<Self>, bytes: usize) -> Option<Escrow> {
        let mut spare = self.spare.lock();
        let fitting = spare.iter().position(|vault| vault.bytes() >= bytes);
        let kept = fitting.map(|index| spare.remove(index));
        let is_stale = |vault: &mut Vault| {
            vault.loans_unused += 1;
            vault.loans_unused > MOST_LOANS_UNUSED
        };
        let stale: Vec<Vault> = spare.extract_if(.., is_stale).collect();
        // Unpinning waits for the device.
        drop(spare);
        drop(stale);
        let mut vault = kept.or_else(|| {
            self.trim_to(bytes.saturating_mul(MOST_OUTGROWN));
            self.build_vault(size_class(bytes).checked_next_multiple_of(PAGE)?)
        })?;
        vault.loans_unused = 0;
        let start = vault.memory.as_mut_ptr().cast();
        self.lent.fetch_add(1, SeqCst);
        Some(Escrow { pool: Some(Arc::clone(self)), start, vault: Some(vault) })
    }

    /// Frees the spares, and returns whether any memory is still on loan.
    pub(super) fn trim(&self) -> bool {
        let is_lent = self.lent.load(SeqCst) > 0;
        self.trim_to(0);
        is_lent
    }

    fn trim_to(&self, most_bytes: usize) {
        let (mut spare, mut kept) = (self.spare.lock(), 0);
        let is_surplus = |vault: &Vault| {
            kept += vault.bytes();
            kept > most_bytes
        };
        let surplus = spare.iter().rposition(is_surplus).map_or(0, |last| last + 1);
        let freed: Vec<Vault> = spare.drain(..surplus).collect();
        // Unpinning waits for the device.
        drop(spare);
        drop(freed);
    }

    /// Registering huge pages is ten times as fast as having CUDA allocate pinned memory.
    fn build_vault(&self, bytes: usize) -> Option<Vault> {
        let mut vault = Vault::pageable(bytes)?;
        // SAFETY: a child never uses or drops its parent's engine.
        if !unsafe { fork::withhold(&mut vault.memory) } {
            return Some(vault);
        }
        let start = vault.memory.as_mut_ptr() as usize;
        let registration = self.context.push().and_then(|guard| {
            // SAFETY: the vault keeps the memory for longer than the registration.
            unsafe { Registration::new(&guard, start..start + bytes, false) }
        });
        Some(Vault { registration: registration.ok(), ..vault })
    }
}

impl Vault {
    fn pageable(bytes: usize) -> Option<Self> {
        let mut memory = Buffer::<u64>::mapped(bytes.div_ceil(size_of::<u64>()))?;
        advise_huge_pages(&mut memory);
        Some(Self { registration: None, memory, loans_unused: 0 })
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.memory)
    }
}

impl Escrow {
    /// For more than should be pinned. `None` when the system refuses the memory.
    pub(crate) fn pageable(bytes: usize) -> Option<Self> {
        let mut vault = Vault::pageable(bytes)?;
        Some(Self { pool: None, start: vault.memory.as_mut_ptr().cast(), vault: Some(vault) })
    }

    pub(crate) fn start(&self) -> *mut u8 {
        self.start
    }

    pub(crate) fn bytes(&self) -> usize {
        self.vault.as_ref().map_or(0, Vault::bytes)
    }

    pub(crate) fn is_pinned(&self) -> bool {
        self.vault.as_ref().is_some_and(|vault| vault.registration.is_some())
    }
}

impl Drop for Escrow {
    fn drop(&mut self) {
        if let (Some(pool), Some(vault)) = (&self.pool, self.vault.take()) {
            let mut spare = pool.spare.lock();
            let index = spare.partition_point(|other| other.bytes() < vault.bytes());
            spare.insert(index, vault);
            pool.lent.fetch_sub(1, SeqCst);
        }
    }
}

#[cfg(test)]
mod tests {
    use hybla_device::emulated::{EmulatedDevice, Emulation, Monitor};

    use super::*;

    fn monitored_pool() -> (Arc<EscrowPool>, Arc<Monitor>) {
        let monitor = Arc::new(Monitor::default());
        let emulation = Emulation { monitor: Some(Arc::clone(&monitor)), ..Emulation::default() };
        (EscrowPool::new(&Context::new(EmulatedDevice::new(0, emulation))), monitor)
    }

    #[test]
    fn an_idle_runtime_keeps_none() {
        let (pool, monitor) = monitored_pool();
        let [kept, _] = [PAGE, 16 * PAGE].map(|bytes| pool.lease(bytes).unwrap());
        assert!(pool.trim());
        assert_eq!(monitor.census().pinned_bytes, PAGE);
        drop(kept);
        assert!(!pool.trim());
        assert_eq!(monitor.census().pinned_bytes, 0);
    }

    #[test]
    fn what_a_past_peak_needed_is_freed_while_calls_go_on() {
        let (pool, monitor) = monitored_pool();
        drop([PAGE, PAGE, 16 * PAGE].map(|bytes| pool.lease(bytes).unwrap()));
        (0..MOST_LOANS_UNUSED).for_each(|_| drop(pool.lease(PAGE)));
        assert_eq!(monitor.census().pinned_bytes, 18 * PAGE);
        drop(pool.lease(PAGE));
        assert_eq!(monitor.census().pinned_bytes, PAGE);
    }
}
