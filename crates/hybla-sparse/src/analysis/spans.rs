//! Loops over the lists of a compressed structure, on all cores if they are long enough.

/// Fewer items are done before another thread could have started.
pub const FEWEST_SHARED_ITEMS: usize = 1 << 17;
/// A thread takes about this many items at a time.
const BATCH_ITEMS: usize = 1 << 14;

/// Calls `visit` with each `index` and `items[starts[index]..starts[index + 1]]`.
pub fn for_each_span<T: Send>(
    starts: &[usize],
    items: &mut [T],
    visit: impl Fn(usize, &mut [T]) + Sync,
) {
    let batch = if items.len() < FEWEST_SHARED_ITEMS { usize::MAX } else { BATCH_ITEMS };
    visit_in_batches(0, starts, items, batch, &visit);
}

/// `starts` and `items` begin with list `first`.
fn visit_in_batches<T: Send>(
    first: usize,
    starts: &[usize],
    items: &mut [T],
    batch: usize,
    visit: &(impl Fn(usize, &mut [T]) + Sync),
) {
    if items.len() <= batch || starts.len() <= 2 {
        for (index, span) in (first..).zip(starts.windows(2)) {
            visit(index, &mut items[span[0] - starts[0]..span[1] - starts[0]]);
        }
        return;
    }
    let middle = starts.len() / 2;
    let (early, late) = items.split_at_mut(starts[middle] - starts[0]);
    rayon::join(
        || visit_in_batches(first, &starts[..=middle], early, batch, visit),
        || visit_in_batches(first + middle, &starts[middle..], late, batch, visit),
    );
}
