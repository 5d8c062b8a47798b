//! Allocation that fails with an error instead of ending the process.
//!
//! `try_reserve` alone is not enough: Linux grants more than it has and kills the process when
//! the pages are touched. So large requests are first compared with the memory that is free.

use crate::{ErrorKind, available_memory};

/// Below this, asking the system would cost more than reading the file.
const SMALLEST_CHECKED_BYTES: u128 = 16 << 20;

/// An empty vector with room for `count` items.
pub(crate) fn reserve<T>(count: u64) -> Result<Vec<T>, ErrorKind> {
    ensure_available::<T>(count)?;
    let mut items = Vec::new();
    usize::try_from(count)
        .ok()
        .and_then(|count| items.try_reserve_exact(count).ok())
        .ok_or_else(|| refused::<T>(count))?;
    Ok(items)
}

/// The `count` items as a vector.
pub(crate) fn collect<T>(
    count: usize,
    items: impl Iterator<Item = T>,
) -> Result<Vec<T>, ErrorKind> {
    let mut all = reserve(count as u64)?;
    all.extend(items);
    Ok(all)
}

/// Makes room for `additional` of the `declared` items that a header promised. Memory follows
/// the data that has really arrived, and an honest file ends with no spare capacity.
pub(crate) fn grow<T>(
    items: &mut Vec<T>,
    additional: usize,
    declared: usize,
) -> Result<(), ErrorKind> {
    if items.capacity() - items.len() >= additional {
        return Ok(());
    }
    let doubling = items.len().max(1024).min(declared - items.len());
    items.try_reserve_exact(doubling.max(additional)).map_err(|_| refused::<T>(declared as u64))
}

/// Makes room for `additional` items of a list whose length no header gave.
pub(crate) fn make_room<T>(items: &mut Vec<T>, additional: usize) -> Result<(), ErrorKind> {
    if items.capacity() - items.len() >= additional {
        return Ok(());
    }
    // Doubling would refuse a list that needs little more than half of the memory.
    let step = additional.max(items.len() / 4).max(1024);
    let held = bytes_of::<T>(items.len() as u64);
    ensure_bytes(bytes_of::<T>(step as u64), held)?;
    items.try_reserve_exact(step).map_err(|_| refused::<T>((items.len() + step) as u64))
}

/// Fails if `count` items would not fit in free memory. Allocates nothing.
pub(crate) fn ensure_available<T>(count: u64) -> Result<(), ErrorKind> {
    ensure_bytes(bytes_of::<T>(count), 0)
}

/// The error counts what is `held` already as both needed and available.
fn ensure_bytes(more: u128, held: u128) -> Result<(), ErrorKind> {
    if more < SMALLEST_CHECKED_BYTES {
        return Ok(());
    }
    match available_memory() {
        Some(free) if more > free.into() => {
            Err(ErrorKind::OutOfMemory { needed: held + more, available: Some(held as u64 + free) })
        }
        _ => Ok(()),
    }
}

pub(crate) fn refused<T>(count: u64) -> ErrorKind {
    ErrorKind::OutOfMemory { needed: bytes_of::<T>(count), available: None }
}

fn bytes_of<T>(count: u64) -> u128 {
    u128::from(count) * size_of::<T>() as u128
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growth_follows_the_data_and_stops_at_the_declared_size() {
        let mut items = Vec::<u64>::new();
        for item in 0..5000 {
            grow(&mut items, 1, 5000).unwrap();
            assert!(items.capacity() <= 2 * items.len() + 1024);
            items.push(item);
        }
        assert_eq!(items.capacity(), 5000);
    }
}
