//! Pinned host memory that a device can download into, kept for reuse. Recovery uses it as escrow.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use hybla_device::sync::Mutex;
use hybla_device::{Context, Registration, fork};
use hybla_tile::{Buffer, advise_huge_pages};

use super::size_class::size_class;

/// Spares that are too small for a request are kept until they add up to this many times its size.
const MOST_OUTGROWN: usize = 4;
/// A busy runtime frees a spare that this many leases have done without. It would otherwise keep
/// all that its calls have ever needed at once.
const MOST_LEASES_UNUSED: usize = 1024;
const PAGE: usize = 4096;

pub(crate) struct HostBufferPool {
    context: Arc<Context>,
    /// The smallest first, and among equals the one that was used last.
    spare: Mutex<Vec<Allocation>>,
    /// The leases that will come back as spares.
    leased: AtomicUsize,
}

struct Allocation {
    /// `None` for pageable memory. Declared before the memory, which must outlive it.
    registration: Option<Registration>,
    memory: Buffer<u64>,
    leases_unused: usize,
}

/// Leased memory. It must not be dropped while an operation uses it.
pub(crate) struct HostBuffer {
    /// Where it goes back to, unless it is freed.
    pool: Option<Arc<HostBufferPool>>,
    pub(crate) start: *mut u8,
    pub(crate) bytes: usize,
    pub(crate) is_pinned: bool,
    /// `None` only while it is dropped.
    allocation: Option<Allocation>,
}

impl HostBufferPool {
    pub(super) fn new(context: &Arc<Context>) -> Arc<Self> {
        Arc::new(Self { context: Arc::clone(context), spare: Mutex::default(), leased: 0.into() })
    }

    /// `None` when the system refuses the memory.
    pub(crate) fn lease(self: &Arc<Self>, bytes: usize) -> Option<HostBuffer> {
        let mut spare = self.spare.lock();
        let fitting = spare.iter().position(|allocation| allocation.bytes() >= bytes);
        let kept = fitting.map(|index| spare.remove(index));
        let is_stale = |allocation: &mut Allocation| {
            allocation.leases_unused += 1;
            allocation.leases_unused > MOST_LEASES_UNUSED
        };
        let stale: Vec<Allocation> = spare.extract_if(.., is_stale).collect();
        // Unpinning waits for the device.
        drop(spare);
        drop(stale);
        let mut allocation = kept.or_else(|| {
            self.trim_to(bytes.saturating_mul(MOST_OUTGROWN));
            self.allocate(size_class(bytes).checked_next_multiple_of(PAGE)?)
        })?;
        allocation.leases_unused = 0;
        self.leased.fetch_add(1, SeqCst);
        Some(HostBuffer::new(allocation, Some(Arc::clone(self))))
    }

    /// Frees the spares, and returns whether any memory is still leased.
    pub(crate) fn trim(&self) -> bool {
        let is_leased = self.leased.load(SeqCst) > 0;
        self.trim_to(0);
        is_leased
    }

    fn trim_to(&self, most_bytes: usize) {
        let (mut spare, mut kept) = (self.spare.lock(), 0);
        let is_surplus = |allocation: &Allocation| {
            kept += allocation.bytes();
            kept > most_bytes
        };
        let surplus = spare.iter().rposition(is_surplus).map_or(0, |last| last + 1);
        let freed: Vec<Allocation> = spare.drain(..surplus).collect();
        // Unpinning waits for the device.
        drop(spare);
        drop(freed);
    }

    /// Registering huge pages is ten times as fast as having CUDA allocate pinned memory.
    fn allocate(&self, bytes: usize) -> Option<Allocation> {
        let mut allocation = Allocation::pageable(bytes)?;
        // SAFETY: a child never uses or drops its parent's engine.
        if !unsafe { fork::withhold(&mut allocation.memory) } {
            return Some(allocation);
        }
        let start = allocation.memory.as_mut_ptr() as usize;
        let registration = self.context.push().and_then(|guard| {
            // SAFETY: the allocation keeps the memory for longer than the registration.
            unsafe { Registration::new(&guard, start..start + bytes, false) }
        });
        Some(Allocation { registration: registration.ok(), ..allocation })
    }
}

impl Allocation {
    fn pageable(bytes: usize) -> Option<Self> {
        let mut memory = Buffer::<u64>::mapped(bytes.div_ceil(size_of::<u64>()))?;
        advise_huge_pages(&mut memory);
        Some(Self { registration: None, memory, leases_unused: 0 })
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.memory)
    }
}

impl HostBuffer {
    /// For more than should be pinned. `None` when the system refuses the memory.
    pub(crate) fn pageable(bytes: usize) -> Option<Self> {
        Some(Self::new(Allocation::pageable(bytes)?, None))
    }

    fn new(mut allocation: Allocation, pool: Option<Arc<HostBufferPool>>) -> Self {
        let (bytes, is_pinned) = (allocation.bytes(), allocation.registration.is_some());
        let start = allocation.memory.as_mut_ptr().cast();
        Self { pool, start, bytes, is_pinned, allocation: Some(allocation) }
    }
}

impl Drop for HostBuffer {
    fn drop(&mut self) {
        if let (Some(pool), Some(allocation)) = (&self.pool, self.allocation.take()) {
            let mut spare = pool.spare.lock();
            let index = spare.partition_point(|other| other.bytes() < allocation.bytes());
            spare.insert(index, allocation);
            pool.leased.fetch_sub(1, SeqCst);
        }
    }
}

#[cfg(test)]
mod tests {
    use hybla_device::emulated::{EmulatedDevice, Emulation, Monitor};

    use super::*;

    fn monitored_pool() -> (Arc<HostBufferPool>, Arc<Monitor>) {
        let monitor = Arc::new(Monitor::default());
        let emulation = Emulation { monitor: Some(Arc::clone(&monitor)), ..Emulation::default() };
        (HostBufferPool::new(&Context::new(EmulatedDevice::new(0, emulation))), monitor)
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
        (0..MOST_LEASES_UNUSED).for_each(|_| drop(pool.lease(PAGE)));
        assert_eq!(monitor.census().pinned_bytes, 18 * PAGE);
        drop(pool.lease(PAGE));
        assert_eq!(monitor.census().pinned_bytes, PAGE);
    }
}
