//! Working memory that is kept between kernels, since fresh pages cost more than most kernels do.

use std::cell::RefCell;
use std::sync::Mutex;

use crate::{Block, Element, advise_huge_pages};

const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;
/// From here on, small pages would overflow the first TLB and collide in the L2 cache.
const SMALLEST_ON_HUGE_PAGES: usize = 256 << 10;
/// Larger buffers are kept for whichever thread needs them next, up to a total.
const LARGEST_PER_THREAD: usize = HUGE_PAGE;
const MOST_SHARED_BYTES: usize = 64 << 20;

thread_local! {
    static OWN: RefCell<Vec<Buffer>> = const { RefCell::new(Vec::new()) };
}
/// Only ever tried, so that the child of a fork cannot wait for a thread that it lacks.
static SHARED: Mutex<Vec<Buffer>> = Mutex::new(Vec::new());

struct Buffer {
    start: *mut u8,
    bytes: usize,
    _memory: Vec<u8>,
}

// SAFETY: `start` points into the vector that it owns.
unsafe impl Send for Buffer {}
// SAFETY: it only hands out the address, whose users keep their accesses apart.
unsafe impl Sync for Buffer {}

impl Buffer {
    fn new(bytes: usize) -> Self {
        let (bytes, alignment) = match bytes {
            ..SMALLEST_ON_HUGE_PAGES => (bytes.next_power_of_two(), CACHE_LINE),
            _ => (bytes.next_multiple_of(HUGE_PAGE), HUGE_PAGE),
        };
        let mut memory = vec![0u8; bytes + alignment];
        advise_huge_pages(&mut memory);
        let start = memory.as_mut_ptr().map_addr(|address| address.next_multiple_of(alignment));
        Self { start, bytes, _memory: memory }
    }
}

/// Memory that starts on a cache line and holds whatever its last user left.
pub(super) struct Scratch(Option<Buffer>);

impl Scratch {
    pub(super) fn new<T>(entries: usize) -> Self {
        let bytes = entries * size_of::<T>();
        let kept = if bytes <= LARGEST_PER_THREAD {
            OWN.try_with(|own| own.borrow_mut().pop()).ok().flatten()
        } else {
            SHARED.try_lock().ok().and_then(|mut shared| {
                let misfit = |buffer: &Buffer| (buffer.bytes < bytes, buffer.bytes.abs_diff(bytes));
                let best = (0..shared.len()).min_by_key(|&index| misfit(&shared[index]))?;
                Some(shared.swap_remove(best))
            })
        };
        Self(kept.filter(|buffer| buffer.bytes >= bytes).or_else(|| Some(Buffer::new(bytes))))
    }

    pub(super) fn start<T>(&self) -> *mut T {
        self.buffer().start.cast()
    }

    /// Its memory as columns that are `pitch` entries apart.
    pub(super) fn block(&self, element: Element, shape: [usize; 2], pitch: usize) -> Block<'_> {
        assert!(shape[0] <= pitch && pitch * shape[1] * element.bytes() <= self.buffer().bytes);
        // SAFETY: the entries are distinct and inside the buffer.
        unsafe { Block::from_raw(self.start(), element, shape, [1, pitch as isize]) }
    }

    fn buffer(&self) -> &Buffer {
        self.0.as_ref().expect("it is taken only on drop")
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let Some(buffer) = self.0.take() else { return };
        if buffer.bytes <= LARGEST_PER_THREAD {
            // A thread that is ending frees it instead.
            let _ = OWN.try_with(|own| own.borrow_mut().push(buffer));
        } else if let Ok(mut shared) = SHARED.try_lock()
            && shared.iter().chain([&buffer]).map(|kept| kept.bytes).sum::<usize>()
                <= MOST_SHARED_BYTES
        {
            shared.push(buffer);
        }
    }
}

/// A column length of at least `rows` that is an odd number of cache lines, so that the columns
/// are aligned and spread over all sets of a cache.
pub(super) fn padded_pitch<T>(rows: usize) -> usize {
    let per_line = CACHE_LINE / size_of::<T>();
    (rows.div_ceil(per_line) | 1) * per_line
}
