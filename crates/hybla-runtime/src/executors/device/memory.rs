//! A device's memory for tiles: taken on demand up to a cap, and kept for reuse.
//!
//! Each tile is an allocation of its own, so nothing fragments and a memory checker sees every
//! overrun.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use hybla_device::sync::Mutex;
use hybla_device::{Context, DeviceBuffer, Guard, Handle};
use hybla_tile::DeviceError;

use super::size_class::size_class;

/// The rest is left to the context and cuBLAS.
const DEFAULT_CAP_FRACTION: f64 = 0.9;
/// CUDA loads kernels when they are first used, so this much of a large card is left free.
const MOST_HEADROOM: usize = 256 << 20;
/// Freeing waits for the whole device, so at the cap a spare this many times too large is used.
const MOST_WASTE: usize = 8;

/// Whether a lease may be a spare of a larger class.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fit {
    Exact,
    Loose,
}

/// A resident matrix, which keeps a lease between calls.
pub(crate) trait Evictable: Send + Sync {
    /// Gives up the lease if it is from `pool` and not in use, and returns whether it did.
    fn try_evict(&self, pool: &MemoryPool) -> bool;

    /// Gives up the lease if it is from `pool`, whose device is going away.
    fn evict(&self, pool: &MemoryPool);
}

pub(crate) struct MemoryPool {
    context: Arc<Context>,
    cap: usize,
    holdings: Mutex<Holdings>,
    /// Matrices that have had a mirror here, the least recently used first.
    residents: Mutex<Vec<Weak<dyn Evictable>>>,
}

#[derive(Default)]
struct Holdings {
    /// Leased and spare together.
    held: usize,
    /// The most that `held` has been.
    peak: usize,
    /// How often the device has refused what the cap allowed.
    refusals: usize,
    spare: BTreeMap<usize, Vec<DeviceBuffer>>,
}

impl Holdings {
    /// Returns whether there was one.
    fn free_a_spare(&mut self) -> bool {
        let freed = self.spare.values_mut().rev().find_map(Vec::pop);
        freed.map(|buffer| self.held -= buffer.bytes()).is_some()
    }
}

impl MemoryPool {
    pub(super) fn new(context: &Arc<Context>, cap: Option<usize>, neighbours: usize) -> Arc<Self> {
        let most = (context.info().memory as f64 * DEFAULT_CAP_FRACTION) as usize;
        let cap = cap.map_or(most / (1 + neighbours), |cap| cap.min(most));
        let (holdings, residents) = Default::default();
        Arc::new(Self { context: Arc::clone(context), cap, holdings, residents })
    }

    pub(crate) fn cap(&self) -> usize {
        self.cap
    }

    /// The cap, less what other programs have taken of it. The device is asked only if the pool has
    /// yet to grow to the bytes that are `wanted`.
    pub(crate) fn cap_within_reach(&self, wanted: usize) -> usize {
        let held = self.holdings.lock().held;
        if wanted <= held {
            return self.cap;
        }
        match self.context.push().and_then(|guard| self.free_on_device(&guard)) {
            Ok(free) => self.cap.min(held + free),
            Err(DeviceError::OutOfMemory { .. }) => self.cap,
            Err(error) => {
                self.context.record_fault(error);
                self.cap
            }
        }
    }

    pub(crate) fn peak(&self) -> usize {
        self.holdings.lock().peak
    }

    pub(crate) fn refusals(&self) -> usize {
        self.holdings.lock().refusals
    }

    /// What is not leased.
    pub(crate) fn room(&self) -> usize {
        let holdings = self.holdings.lock();
        let spare: usize =
            holdings.spare.iter().map(|(bytes, buffers)| bytes * buffers.len()).sum();
        self.cap - (holdings.held - spare)
    }

    pub(crate) fn could_hold(&self, sizes: impl Iterator<Item = usize>) -> bool {
        sizes.map(size_class).fold(0, usize::saturating_add) <= self.cap
    }

    /// `None` when there is no room even without the mirrors that no call is using.
    pub(crate) fn lease(self: &Arc<Self>, bytes: usize, fit: Fit) -> Option<Lease> {
        loop {
            if let Some(buffer) = self.take(size_class(bytes), fit) {
                return Some(Lease { pool: Arc::clone(self), buffer: Some(buffer) });
            }
            self.residents().iter().find(|resident| resident.try_evict(self))?;
        }
    }

    pub(crate) fn note_resident(&self, resident: Weak<dyn Evictable>) {
        let mut residents = self.residents.lock();
        residents.retain(|other| other.strong_count() > 0 && !other.ptr_eq(&resident));
        residents.push(resident);
    }

    pub(crate) fn evict_all(&self) {
        self.residents().iter().for_each(|resident| resident.evict(self));
    }

    fn residents(&self) -> Vec<Arc<dyn Evictable>> {
        self.residents.lock().iter().filter_map(Weak::upgrade).collect()
    }

    fn take(&self, class: usize, fit: Fit) -> Option<DeviceBuffer> {
        let mut holdings = self.holdings.lock();
        let largest = if fit == Fit::Exact || class <= self.cap - holdings.held {
            class
        } else {
            class.saturating_mul(MOST_WASTE)
        };
        let spare =
            holdings.spare.range_mut(class..=largest).find_map(|(_, buffers)| buffers.pop());
        spare.or_else(|| self.allocate(class, &mut holdings))
    }

    fn allocate(&self, class: usize, holdings: &mut Holdings) -> Option<DeviceBuffer> {
        loop {
            if class <= self.cap - holdings.held {
                let buffer = self.context.push().and_then(|guard| {
                    match class <= self.free_on_device(&guard)? {
                        true => DeviceBuffer::new(&guard, class),
                        false => Err(DeviceError::OutOfMemory { operation: "allocating a tile" }),
                    }
                });
                match buffer {
                    Ok(buffer) => {
                        holdings.held += class;
                        holdings.peak = holdings.peak.max(holdings.held);
                        return Some(buffer);
                    }
                    Err(DeviceError::OutOfMemory { .. }) => holdings.refusals += 1,
                    Err(error) => {
                        self.context.record_fault(error);
                        return None;
                    }
                }
            }
            if !holdings.free_a_spare() {
                return None;
            }
        }
    }

    fn free_on_device(&self, guard: &Guard) -> Result<usize, DeviceError> {
        let headroom = MOST_HEADROOM.min(self.context.info().memory / 16);
        Ok(guard.free_memory()?.saturating_sub(headroom))
    }

    /// Gives the spare memory back to the device, and returns whether any is still leased.
    pub(super) fn trim(&self) -> bool {
        let mut holdings = self.holdings.lock();
        while holdings.free_a_spare() {}
        holdings.held > 0
    }
}

/// Memory from a device's pool. It must not be dropped while an operation uses it.
pub struct Lease {
    pool: Arc<MemoryPool>,
    /// `None` only while it is dropped.
    buffer: Option<DeviceBuffer>,
}

impl Lease {
    pub(crate) fn is_from(&self, pool: &MemoryPool) -> bool {
        std::ptr::eq(&*self.pool, pool)
    }

    /// Its size, which may be more than was asked for.
    pub fn bytes(&self) -> usize {
        self.buffer.as_ref().map_or(0, DeviceBuffer::bytes)
    }

    /// Where it starts.
    pub fn address(&self) -> Handle {
        self.buffer.as_ref().map_or(0, DeviceBuffer::address)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // A fork may have left the pool locked.
        if let Some(buffer) = self.buffer.take().filter(|_| !self.pool.context.is_inherited()) {
            self.pool.holdings.lock().spare.entry(buffer.bytes()).or_default().push(buffer);
        }
    }
}

#[cfg(test)]
mod tests {
    use hybla_device::emulated::{EmulatedDevice, Emulation};

    use super::*;

    #[test]
    fn memory_is_taken_on_demand_reused_and_capped() {
        let context = Context::new(EmulatedDevice::new(0, Emulation::default()));
        let pool = MemoryPool::new(&context, Some(4096), 0);
        assert_eq!(pool.holdings.lock().held, 0);

        let address = pool.lease(3000, Fit::Exact).unwrap().address();
        let again = pool.lease(2900, Fit::Exact).unwrap();
        assert_eq!(again.address(), address);
        assert!(pool.lease(2000, Fit::Exact).is_none());
        assert!(pool.trim());

        drop(again);
        assert!(pool.lease(4096, Fit::Exact).is_some(), "a spare of another size must make way");
        assert!(!pool.trim());
        assert_eq!(pool.peak(), 4096);
    }
}
