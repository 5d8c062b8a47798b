//! Lists whose entries go stale without telling them.

/// Adds an entry. Dropping the stale ones only when the list is full keeps it bounded at a constant
/// cost for each entry.
pub(crate) fn push_pruning<T>(list: &mut Vec<T>, entry: T, is_live: impl FnMut(&T) -> bool) {
    if list.len() == list.capacity() {
        list.retain(is_live);
        list.reserve(list.len());
    }
    list.push(entry);
}
