//! Device memory for fronts: a few leases from the device's pool, cut into spans.

use std::collections::BTreeMap;
use std::sync::Arc;

use hybla_runtime::sync::Mutex;
use hybla_tile::fronts::Address;

use super::allocator::{Allocation, DeviceAllocator};

/// Every span starts on a cache line.
const GRANULE: usize = 128;
/// Delayed pivots make it grow, by this part of its size so that they do so seldom.
const GROWTH_DIVISOR: usize = 4;

/// Consecutive waves take their spans from opposite ends, so that each leaves one gap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Low,
    High,
}

/// A lease goes back to the pool once the arena and all its spans there have been dropped.
pub(super) struct Arena {
    regions: Vec<Arc<Region>>,
}

struct Region {
    lease: Allocation,
    /// The length of each gap, by its offset.
    gaps: Mutex<BTreeMap<usize, usize>>,
}

/// It is free again when dropped, so no kernel or transfer may still need it then.
pub(super) struct Span {
    /// `None` if it is empty.
    region: Option<Arc<Region>>,
    offset: usize,
    bytes: usize,
}

impl Arena {
    /// With room for `bytes`, or for as much of that as the device can spare.
    pub(super) fn new(allocator: &DeviceAllocator, bytes: usize) -> Self {
        let mut arena = Self { regions: Vec::new() };
        // Other programs may have taken memory that the pool counts on.
        let sizes = std::iter::successors(Some(bytes), |bytes| Some(bytes / 4 * 3));
        sizes.take_while(|&bytes| bytes > 0).any(|bytes| arena.add_region(allocator, bytes));
        arena
    }

    pub(super) fn bytes(&self) -> usize {
        self.regions.iter().map(|region| region.lease.bytes()).sum()
    }

    /// From the memory that it already has.
    pub(super) fn take(&self, bytes: usize, end: End) -> Option<Span> {
        match bytes.checked_next_multiple_of(GRANULE)? {
            0 => Some(Span { region: None, offset: 0, bytes: 0 }),
            bytes => self.regions.iter().find_map(|region| region.take(bytes, end)),
        }
    }

    /// From a new lease.
    pub(super) fn grow(&mut self, allocator: &DeviceAllocator, bytes: usize) -> Option<Span> {
        let sizes = [bytes.max(self.bytes() / GROWTH_DIVISOR), bytes];
        sizes.into_iter().find(|&size| self.add_region(allocator, size))?;
        self.take(bytes, End::Low)
    }

    fn add_region(&mut self, allocator: &DeviceAllocator, bytes: usize) -> bool {
        let region = allocator
            .lease(bytes)
            .map(|lease| Arc::new(Region { gaps: Mutex::new([(0, lease.bytes())].into()), lease }));
        region.map(|region| self.regions.push(region)).is_some()
    }
}

impl Region {
    fn take(self: &Arc<Self>, bytes: usize, end: End) -> Option<Span> {
        let mut gaps = self.gaps.lock();
        let mut large = gaps.iter().filter(|&(_, &len)| len >= bytes);
        let (&start, &len) = if end == End::Low { large.next() } else { large.next_back() }?;
        let [offset, rest] =
            if end == End::Low { [start, start + bytes] } else { [start + len - bytes, start] };
        gaps.remove(&start);
        gaps.extend((len > bytes).then_some((rest, len - bytes)));
        Some(Span { region: Some(Arc::clone(self)), offset, bytes })
    }
}

impl Span {
    pub(super) fn address(&self) -> Address {
        self.region.as_ref().map_or(0, |region| region.lease.address() + self.offset)
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        let Some(region) = &self.region else { return };
        let (mut gaps, end) = (region.gaps.lock(), self.offset + self.bytes);
        let end = end + gaps.remove(&end).unwrap_or(0);
        let before = gaps.range(..self.offset).next_back();
        let touching = before.filter(|&(start, len)| start + len == self.offset);
        let start = touching.map_or(self.offset, |(&start, _)| start);
        gaps.insert(start, end - start);
    }
}

/// Gives out the offsets of things that will share a span.
#[derive(Default)]
pub(super) struct Cursor {
    pub(super) bytes: usize,
}

impl Cursor {
    /// Suits any scalar, and cuBLAS's widest loads.
    pub(super) const ALIGNMENT: usize = 16;

    pub(super) fn place<V>(&mut self, count: usize) -> usize {
        let offset = self.bytes;
        self.bytes += (count * size_of::<V>()).next_multiple_of(Self::ALIGNMENT);
        offset
    }
}
