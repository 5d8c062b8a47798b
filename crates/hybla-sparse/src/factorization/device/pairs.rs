//! Host slices, paired for a transfer with as much device memory.
//!
//! For each function, that memory must be allocated and free of other uses while the pair is moved.

use hybla_runtime::BlockPair;
use hybla_tile::fronts::{Address, Plain};
use hybla_tile::{Block, Element, Stored};

pub(super) unsafe fn entries<T: Stored>(host: &[T], device: Address) -> BlockPair<'_> {
    // SAFETY: the caller's promise.
    unsafe { beside(Block::of_columns(host, [host.len(), 1]), device) }
}

pub(super) unsafe fn entries_mut<T: Stored>(host: &mut [T], device: Address) -> BlockPair<'_> {
    // SAFETY: the caller's promise.
    unsafe { beside(Block::of_columns_mut(host, [host.len(), 1]), device) }
}

/// Entries that lie `stride` apart on the device.
pub(super) unsafe fn strided_mut<T: Stored>(
    host: &mut [T],
    device: Address,
    stride: usize,
) -> BlockPair<'_> {
    let shape = [1, host.len()];
    // SAFETY: the caller's promise.
    let device = unsafe { Block::from_raw(device as _, T::ELEMENT, shape, [1, stride as isize]) };
    (Block::of_columns_mut(host, shape), device)
}

pub(super) unsafe fn records<P: Plain>(host: &[P], device: Address) -> BlockPair<'_> {
    // SAFETY: the caller's promise. The host's side is only read.
    unsafe { beside(words(host.as_ptr().cast_mut(), host.len()).read_only(), device) }
}

pub(super) unsafe fn records_mut<P: Plain>(host: &mut [P], device: Address) -> BlockPair<'_> {
    // SAFETY: the caller's promise. Any bytes make a plain record.
    unsafe { beside(words(host.as_mut_ptr(), host.len()), device) }
}

/// Transfers only copy, so any four-byte element serves.
unsafe fn words<'a, P>(start: *mut P, len: usize) -> Block<'a> {
    const { assert!(align_of::<P>() >= align_of::<f32>()) };
    let rows = len * size_of::<P>() / size_of::<f32>();
    // SAFETY: the caller has this many records there.
    unsafe { Block::from_raw(start.cast(), Element::F32, [rows, 1], [1, rows as isize]) }
}

unsafe fn beside(host: Block<'_>, device: Address) -> BlockPair<'_> {
    let (shape, strides) = ([host.rows(), 1], [1, host.rows() as isize]);
    // SAFETY: the caller's promise.
    (host, unsafe { Block::from_raw(device as _, host.element(), shape, strides) })
}
