//! Loops over the lists of a compressed structure, on all cores if they are long enough.
//!
//! No result depends on how the work is shared.

use rayon::prelude::*;

use super::cancel::CancelCheck;
use super::loops::{FEWEST_SHARED_ITERATIONS, PIECE_ITERATIONS, for_each, piece_len};
use super::memory;
use super::pool::{in_pool, threads};

/// Calls `visit` with each `index` and `items[starts[index]..starts[index + 1]]`.
pub(crate) fn for_each_span<T: Send>(
    starts: &[usize],
    mut items: &mut [T],
    visit: impl Fn(usize, &mut [T]) + Sync,
) {
    let (is_shared, lists, mut first) =
        (items.len() >= FEWEST_SHARED_ITERATIONS, starts.len() - 1, 0);
    let batches = std::iter::from_fn(|| {
        let start = starts[..lists].get(first)?;
        let end = starts[..lists].partition_point(|&later| later < start + PIECE_ITERATIONS);
        Some((std::mem::replace(&mut first, end)..end, items.split_off_mut(..starts[end] - start)?))
    });
    for_each(batches, is_shared, &|(lists, items)| {
        CancelCheck::new().check();
        let first = starts[lists.start];
        lists.for_each(|list| {
            visit(list, &mut items[starts[list] - first..starts[list + 1] - first])
        });
    });
}

/// A stable counting sort by keys below `lists`. Returns where each list starts, and the items.
pub(crate) fn group_by_key<T: Copy + Default>(
    lists: usize,
    keyed: impl Iterator<Item = (usize, T)> + Clone,
) -> (Vec<usize>, Vec<T>) {
    let mut starts = vec![0; lists + 2];
    keyed.clone().for_each(|(key, _)| starts[key + 2] += 1);
    (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
    let mut items = vec![T::default(); starts[lists + 1]];
    keyed.for_each(|(key, item)| {
        items[starts[key + 1]] = item;
        starts[key + 1] += 1;
    });
    starts.pop();
    (starts, items)
}

/// One value for each of so many lists, which have `items` in all.
pub(crate) fn map_lists<T: Send>(
    lists: usize,
    items: usize,
    value: impl Fn(usize) -> T + Sync + Send,
) -> Vec<T> {
    memory::require(lists * size_of::<T>());
    let Some(batch) = piece_len(lists, items) else { return (0..lists).map(value).collect() };
    let batches = (0..lists).into_par_iter().with_min_len(batch);
    // The lists may be a few long ones or millions of short ones, for which a check is enough.
    let is_few = lists <= PIECE_ITERATIONS;
    in_pool(|cancel| {
        let checked = |list| {
            cancel.check();
            if is_few { cancel.over(|| value(list)) } else { value(list) }
        };
        batches.map(checked).collect()
    })
}

/// Where each list starts, and the items that `append` gives for one list after another.
///
/// Each thread has an `append` of its own, which must leave the earlier items alone.
pub(crate) fn collect_lists<T: Copy + Default + Send + Sync, F: FnMut(usize, &mut Vec<T>)>(
    lists: usize,
    most_items: usize,
    new_append: impl Fn() -> F + Sync + Send,
) -> (Vec<usize>, Vec<T>) {
    // Batches cost a copy, which only other threads can repay.
    let is_shared = most_items >= 2 * FEWEST_SHARED_ITERATIONS && threads() > 1;
    // Each batch may have doubled as it grew, and each `append` may have a mark for each list.
    let [copies, appends] = if is_shared { [3, threads()] } else { [1, 1] };
    memory::require(copies * most_items * size_of::<T>() + (8 + 4 * appends) * lists);
    let (mut starts, cancel) = (vec![0; lists + 1], CancelCheck::new());
    let fill = |append: &mut F, first: usize, ends: &mut [usize], capacity: usize| {
        let mut items = Vec::with_capacity(capacity);
        for (list, end) in (first..).zip(ends) {
            cancel.check();
            append(list, &mut items);
            *end = items.len();
        }
        items
    };
    if !is_shared {
        let items = fill(&mut new_append(), 0, &mut starts[1..], most_items);
        return (starts, items);
    }
    let batch = piece_len(lists, most_items).expect("so many items are worth sharing");
    let batches = starts[1..].par_chunks_mut(batch).enumerate();
    let batches: Vec<Vec<T>> = in_pool(|_| {
        batches
            .map_init(new_append, |append, (index, ends)| {
                fill(append, index * batch, ends, PIECE_ITERATIONS)
            })
            .collect()
    });

    let mut batch_starts = vec![0];
    for (index, ends) in starts[1..].chunks_mut(batch).enumerate() {
        ends.iter_mut().for_each(|end| *end += batch_starts[index]);
        batch_starts.push(batch_starts[index] + batches[index].len());
    }
    let mut items = vec![T::default(); starts[lists]];
    for_each_span(&batch_starts, &mut items, |index, span| span.copy_from_slice(&batches[index]));
    (starts, items)
}
