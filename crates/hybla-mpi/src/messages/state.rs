//! What a rank's progress thread keeps from one call to the next.

use std::cell::{Cell, RefCell};

use hybla::{ExecutorKind, Report};
use hybla_tile::{advise_huge_pages, try_with_capacity};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Large enough for a network's full rate, and small enough to follow each other along a chain of
/// ranks. It is also far below what MPI can count in its 32 bits.
const LARGEST_MESSAGE: usize = 4 << 20;
/// A new buffer costs page faults, and a network card's registration.
const MOST_SPARE_BUFFERS: usize = 4;
/// A spare serves messages down to this part of its size.
const LOOSEST_FIT: usize = 8;
const MOST_HELPERS: usize = 8;

pub(crate) struct MessageState {
    pub(super) largest_message: usize,
    pub(crate) bytes_sent: Cell<u64>,
    /// For packing, if devices leave the cores time for it.
    pub(super) helpers: Option<ThreadPool>,
    /// Takes unwanted messages, which may be unwanted for lack of memory.
    pub(super) discard_buffer: RefCell<Vec<u8>>,
    /// The smallest first.
    spare_buffers: RefCell<Vec<Vec<u8>>>,
}

impl MessageState {
    /// `started` tells the executors of a runtime with this many threads.
    pub(crate) fn new(largest_message: Option<usize>, started: &Report, threads: usize) -> Self {
        let has_devices =
            started.executors().iter().any(|executor| executor.kind != ExecutorKind::Cpu);
        let helpers = ThreadPoolBuilder::new()
            .num_threads(threads.min(MOST_HELPERS))
            .thread_name(|index| format!("hybla-pack-{index}"));
        let largest_message = largest_message.unwrap_or(LARGEST_MESSAGE);
        Self {
            largest_message,
            discard_buffer: RefCell::new(vec![0; largest_message]),
            bytes_sent: Cell::new(0),
            helpers: (has_devices && threads > 1).then(|| helpers.build().ok()).flatten(),
            spare_buffers: RefCell::default(),
        }
    }

    /// At least this long. `None` when the system refuses the memory.
    pub(super) fn buffer(&self, bytes: usize) -> Option<Vec<u8>> {
        let mut spares = self.spare_buffers.borrow_mut();
        let fitting = bytes..bytes.saturating_mul(LOOSEST_FIT);
        if let Some(index) = spares.iter().position(|spare| fitting.contains(&spare.len())) {
            return Some(spares.remove(index));
        }
        let mut buffer = try_with_capacity(bytes)?;
        advise_huge_pages(buffer.spare_capacity_mut());
        buffer.resize(bytes, 0);
        Some(buffer)
    }

    /// The smallest spare makes way, since it is the cheapest to make again.
    pub(super) fn keep(&self, buffer: Vec<u8>) {
        let mut spares = self.spare_buffers.borrow_mut();
        let index = spares.partition_point(|spare| spare.len() < buffer.len());
        spares.insert(index, buffer);
        if spares.len() > MOST_SPARE_BUFFERS {
            spares.remove(0);
        }
    }
}
