//! The threads of the loops that are no tasks: the caller's rayon pool, or else one of ours.
//!
//! rayon's global pool would not do. It has one size, the program may want to choose that, and the
//! child of a fork inherits it without its threads.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::thread::{Builder, Scope, ScopedJoinHandle};

use hybla_runtime::fork::{self, Once, PerProcess};
use hybla_runtime::sync::Mutex;
use hybla_tile::Watch;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::cancel::{CancelCheck, guarded, raise};
use super::{address_space, memory};
use crate::{Error, Result};

/// A thread's stack, and as much again for what it allocates when it starts.
pub(crate) const THREAD_BYTES: usize = 4 << 20;
/// What glibc reserves for a thread's heap, and twice that for a moment. A thread that was refused
/// one tries again at each allocation, which is slow and takes the others' room meanwhile.
const HEAP_BYTES: usize = 64 << 20;

/// By the threads that were wanted. They last as long as the process.
static POOLS: PerProcess<Mutex<BTreeMap<usize, &ThreadPool>>> =
    PerProcess::at_load(Mutex::new(BTreeMap::new()));

thread_local! {
    static MOST_THREADS: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// Lets the loops that this thread starts in `work` use so many threads, or all cores if those are
/// fewer.
pub fn with_threads<R>(most: usize, work: impl FnOnce() -> R) -> R {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            MOST_THREADS.set(self.0);
        }
    }
    let _restore = Restore(MOST_THREADS.replace(most));
    work()
}

/// Starts `work` on a thread of no pool, with the watch and the thread limit of its call.
pub(crate) fn spawn<'s, R: Send + 's>(
    scope: &'s Scope<'s, '_>,
    name: &str,
    (watch, threads): (Watch, usize),
    work: impl FnOnce() -> Result<R> + Send + 's,
) -> Result<ScopedJoinHandle<'s, Result<R>>> {
    let body = move || watch.over(|| with_threads(threads, || guarded(work)));
    Builder::new().name(name.into()).spawn_scoped(scope, body).map_err(refused)
}

pub(crate) fn join<R>(thread: ScopedJoinHandle<R>) -> R {
    thread.join().unwrap_or_else(|payload| resume_unwind(payload))
}

fn refused(cause: impl ToString) -> Error {
    hybla_runtime::Error::Thread(cause.to_string()).into()
}

/// Surrounds every use of rayon. `work` must not wait for a task, whose body may be waiting for
/// the pool. This thread watches nothing meanwhile, since while it waits it may run the jobs of
/// other calls.
pub(crate) fn in_pool<R: Send>(work: impl FnOnce(&CancelCheck) -> R + Send) -> R {
    let (pool, cancel) = (own_pool(), CancelCheck::new());
    let unwatched = || Watch::default().over(|| work(&cancel));
    match pool {
        Some(pool) => Watch::default().over(|| pool.install(unwatched)),
        None => unwatched(),
    }
}

/// How many threads [`in_pool`] has.
pub(crate) fn threads() -> usize {
    own_pool().map_or_else(rayon::current_num_threads, ThreadPool::current_num_threads)
}

/// `None` if this thread belongs to a pool that is sure to have its other threads.
fn own_pool() -> Option<&'static ThreadPool> {
    static CORES: Once<usize> = Once::new();
    if rayon::current_thread_index().is_some() && !fork::is_child() {
        return None;
    }
    let cores = CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from));
    let wanted = MOST_THREADS.get().min(*cores);
    let mut pools = POOLS.own().lock();
    Some(pools.entry(wanted).or_insert_with(|| Box::leak(Box::new(start(wanted)))))
}

fn start(wanted: usize) -> ThreadPool {
    let bytes_for = |threads: usize| threads * (THREAD_BYTES + HEAP_BYTES) + HEAP_BYTES;
    memory::require(bytes_for(1));
    // Fewer threads leave half of a short address space to the matrices.
    let affordable = (2..=wanted).rfind(|&threads| address_space::has(2 * bytes_for(threads)));
    let builder = ThreadPoolBuilder::new().num_threads(affordable.unwrap_or(1));
    let builder = builder.spawn_handler(|thread| {
        let name = format!("hybla-bulk-{}", thread.index());
        fork::spawn(name, move || with_threads(wanted, || thread.run())).map(drop)
    });
    builder.build().unwrap_or_else(|cause| raise(refused(cause)))
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::*;
    use crate::support::is_cancellable;

    #[test]
    fn loops_keep_to_their_limit_unless_the_caller_has_a_pool() {
        let seen = || (threads(), in_pool(|_| (threads(), rayon::current_num_threads())));
        let cores = std::thread::available_parallelism().unwrap().get();
        assert_eq!(with_threads(1, seen), (1, (1, 1)));
        assert_eq!(seen(), (cores, (cores, cores)));
        let callers = ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        assert_eq!(callers.install(|| with_threads(1, seen)), (3, (3, 3)));
    }

    #[test]
    fn shared_pieces_are_cancelled_and_the_jobs_of_others_are_not() {
        let own = |cancel: &CancelCheck| (0..64).into_par_iter().for_each(|_| cancel.over(|| ()));
        assert!(is_cancellable(|| in_pool(own)));
        assert!(!is_cancellable(|| in_pool(|_| CancelCheck::new().check())));
    }
}
