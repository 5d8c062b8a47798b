//! The few sizes that allocations are rounded to, so that ragged tiles reuse each other's memory.

const SMALLEST_CLASS: usize = 256;
const CLASSES_PER_DOUBLING: usize = 8;
/// CUDA gives an allocation of more than half a page whole pages, so those count against the cap.
const DEVICE_PAGE: usize = 2 << 20;

pub(crate) fn size_class(bytes: usize) -> usize {
    bytes.max(1).checked_next_multiple_of(class_step(bytes)).unwrap_or(usize::MAX)
}

/// The largest class that is no larger, or zero.
pub(crate) fn class_within(bytes: usize) -> usize {
    match bytes - bytes % class_step(bytes) {
        0 if bytes > DEVICE_PAGE / 2 => DEVICE_PAGE / 2,
        class => class,
    }
}

fn class_step(bytes: usize) -> usize {
    let granule = if bytes > DEVICE_PAGE / 2 { DEVICE_PAGE } else { SMALLEST_CLASS };
    granule.max((1 << bytes.max(1).ilog2()) / CLASSES_PER_DOUBLING)
}
