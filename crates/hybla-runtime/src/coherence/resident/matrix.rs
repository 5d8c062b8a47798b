//! A resident matrix as its owner sees it, and the downloads that the owner asks for.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hybla_device::Direction;
use hybla_device::sync::{Mutex, MutexGuard};
use hybla_tile::{Block, OwnedBlock, Structure, Watch};

use super::coverage::{Area, Copies, Coverage};
use super::state::{Residency, StateLock};
use crate::error::Error;
use crate::executors::{Evictable, MemoryPool};
use crate::graph::Transfer;
use crate::observe::is_worker;

/// Reads are rounded out to squares of this order, so that reading entry by entry stays cheap.
const READ_GRANULE: usize = 128;
/// Whoever holds a matrix this long may be waiting for the workers, so a worker then gives up.
const WORKER_PATIENCE: Duration = Duration::from_secs(2);

/// A matrix whose valid entries may be on the host, on one device, or on both.
pub struct Resident(pub(super) Arc<SharedMatrix>);

pub(super) struct SharedMatrix {
    /// The host's copy, transposed if need be to be column-major. Areas refer to it.
    columns: Block<'static>,
    as_given: Block<'static>,
    pub(super) is_borrowed: bool,
    pub(super) state: StateLock,
    /// `None` if it is borrowed, or once the owner has taken it back. Nobody else locks it.
    storage: Mutex<Option<OwnedBlock>>,
}

impl Resident {
    /// Takes contiguous storage in either order. No device memory is used until a call needs it.
    pub fn new(storage: OwnedBlock) -> Self {
        // SAFETY: `SharedMatrix` keeps the storage for as long as it lends these blocks out.
        let as_given = unsafe { storage.block().detached() };
        let columns = if as_given.is_column_major() { as_given } else { as_given.t() };
        assert!(
            columns.is_empty()
                || columns.is_column_major() && columns.addresses().len() == columns.bytes()
        );
        Self::over(columns, as_given, Some(storage))
    }

    /// Lets the graphs of one user call share a device copy of the caller's own memory. They name
    /// it with `Intent::Read` or `Intent::WriteThrough`, so the host's copy is always whole.
    ///
    /// The gaps between its lines are never touched. `None` for an empty block, for one whose
    /// lines are not contiguous, and if the gaps would take more than half of the device's copy.
    ///
    /// # Safety
    ///
    /// The memory must outlive the resident, and meanwhile be written only by graphs that name it,
    /// or straight after [`recall`](Self::recall). That holds for the whole rectangle, since a tile
    /// on the diagonal travels with the triangle that it does not store.
    pub unsafe fn borrowing(block: Block) -> Option<Self> {
        // SAFETY: the caller's promise.
        let as_given = unsafe { block.detached() };
        let columns = [as_given, as_given.t()].into_iter().find(Block::is_column_major)?;
        let is_compact = !columns.is_empty() && columns.addresses().len() / 2 <= columns.bytes();
        is_compact.then(|| Self::over(columns.with(Structure::General), as_given, None))
    }

    fn over(
        columns: Block<'static>,
        as_given: Block<'static>,
        storage: Option<OwnedBlock>,
    ) -> Self {
        let (is_borrowed, state) =
            (storage.is_none(), StateLock::new([columns.rows(), columns.cols()]));
        Self(Arc::new(SharedMatrix {
            columns,
            as_given,
            is_borrowed,
            state,
            storage: Mutex::new(storage),
        }))
    }

    /// The host's copy. Its entries may be read after [`fetch`](Self::fetch), or in a call that
    /// names the matrix among its residents.
    pub fn block(&self) -> Block<'_> {
        self.0.as_given.read_only()
    }

    /// As [`block`](Self::block), for a call that writes it.
    pub fn block_mut(&mut self) -> (Block<'_>, &Self) {
        (self.0.as_given, self)
    }

    /// Makes a part of [`block`](Self::block) valid on the host. This thread helps to copy it.
    pub fn fetch(&self, part: Block) -> Result<(), Error> {
        let [rows, cols] = self.0.area_of(&part);
        let rounded = |range: std::ops::Range<usize>, len: usize| {
            range.start / READ_GRANULE * READ_GRANULE
                ..range.end.next_multiple_of(READ_GRANULE).min(len)
        };
        let area = [rounded(rows, self.0.columns.rows()), rounded(cols, self.0.columns.cols())];
        self.0.download(&mut *self.0.lock()?, &area).map(drop)
    }

    /// Brings everything home and gives up the mirror, so that the host's copy can be changed.
    pub fn recall(&mut self) -> Result<Block<'_>, Error> {
        self.0.give_up_mirror(&mut *self.0.lock()?).map(|()| self.0.as_given)
    }

    /// Brings everything home and returns the storage. It must not be borrowed.
    pub fn into_storage(mut self) -> Result<OwnedBlock, Error> {
        self.recall()?;
        Ok(self.0.storage.lock().take().expect("only the owner takes the storage"))
    }

    /// The bytes of its entries that are valid on a device.
    pub fn bytes_on_device(&self) -> usize {
        self.0.state.entries_on_device() * self.0.columns.element().bytes()
    }
}

impl Drop for Resident {
    /// A thread that is looking for memory may keep the shared part alive for a little longer.
    fn drop(&mut self) {
        if self.0.is_borrowed {
            self.0.state.lock().mirror = None;
        }
    }
}

impl SharedMatrix {
    pub(super) fn lock(&self) -> Result<MutexGuard<'_, Residency>, Error> {
        if !is_worker() {
            return Ok(self.state.lock());
        }
        let start = Instant::now();
        loop {
            match self.state.try_lock() {
                Some(state) => return Ok(state),
                None if start.elapsed() > WORKER_PATIENCE => return Err(Error::Nested),
                None => std::thread::yield_now(),
            }
        }
    }

    /// The lock makes sure that each entry is downloaded once, and before anyone reads it.
    pub(super) fn download(&self, state: &mut Residency, area: &Area) -> Result<usize, Error> {
        state.check_intact()?;
        let Some(mirror) = &state.mirror else { return Ok(0) };
        let transfer = |[rows, cols]: Area| {
            let host = self.columns.part(rows, cols);
            let device = self.in_mirror(&host, mirror.memory.address());
            Transfer { direction: Direction::Down, host, device }
        };
        let transfers: Vec<Transfer> =
            state.coverage.find(area, Copies::Device).map(transfer).collect();
        if transfers.is_empty() {
            return Ok(0);
        }
        if is_worker() {
            return Err(Error::Nested);
        }
        let bytes = transfers.iter().map(|transfer| transfer.host.bytes()).sum();
        // A download that was cancelled half-way would cost the matrix its entries.
        let scope =
            Watch::default().over(|| mirror.device.link.workers.calls.begin("transfer", None));
        mirror.device.copy(scope, transfers).map_err(|error| Error::Lost(error.to_string()))?;
        state
            .coverage
            .update(area, |copies| if copies == Copies::Device { Copies::Both } else { copies });
        state.coverage.simplify();
        self.state.summarise(state);
        Ok(bytes)
    }

    pub(super) fn give_up_mirror(&self, state: &mut Residency) -> Result<(), Error> {
        let outcome = self.download(state, &self.everything()).map(drop);
        if let Err(Error::Nested) = outcome {
            return Err(Error::Nested);
        }
        if let Err(Error::Lost(cause)) = &outcome {
            state.loss = Some(cause.clone());
        }
        state.mirror = None;
        state.coverage =
            Coverage::uniform([self.columns.rows(), self.columns.cols()], Copies::Host);
        self.state.summarise(state);
        outcome
    }

    pub(super) fn everything(&self) -> Area {
        [0..self.columns.rows(), 0..self.columns.cols()]
    }

    /// Where a part of the host's copy lies, from its first and last address.
    pub(super) fn area_of(&self, part: &Block) -> Area {
        if part.is_empty() {
            return [0..0, 0..0];
        }
        let (addresses, size, pitch) = (part.addresses(), part.element().bytes(), self.pitch());
        let [first, last] = [addresses.start, addresses.end - size]
            .map(|address| (address - self.columns.start() as usize) / size);
        [first % pitch..last % pitch + 1, first / pitch..last / pitch + 1]
    }

    /// The entries from the start of one column to the start of the next.
    pub(super) fn pitch(&self) -> usize {
        if self.columns.cols() > 1 {
            self.columns.col_stride() as usize
        } else {
            self.columns.rows()
        }
    }

    /// Whether a block is a rectangle of this matrix. Among borrowed memory,
    /// another operand may lie in the gaps, or read the same entries with other strides.
    pub(super) fn contains(&self, block: &Block) -> bool {
        let starts_here = self.columns.addresses().contains(&(block.start() as usize));
        if !starts_here || !self.is_borrowed {
            return starts_here;
        }
        let is_part = |block: Block| {
            let ([rows, cols], whole) = (self.area_of(&block), self.columns);
            (rows.len(), cols.len()) == (block.rows(), block.cols())
                && rows.end <= whole.rows()
                && cols.end <= whole.cols()
                && whole.part(rows, cols).addresses() == block.addresses()
        };
        let views = [*block, block.t()].into_iter();
        block.element() == self.columns.element()
            && views.filter(Block::is_column_major).any(is_part)
    }

    pub(super) fn mirror_bytes(&self) -> usize {
        self.columns.addresses().len()
    }

    pub(super) fn in_mirror(&self, part: &Block, mirror: usize) -> Block<'static> {
        let start = mirror + (part.start() as usize - self.columns.start() as usize);
        // SAFETY: the mirror has the size of the host's copy, and is kept while it is in use.
        unsafe { part.relocated(start as *mut u8, [part.row_stride(), part.col_stride()]) }
    }
}

impl Evictable for SharedMatrix {
    fn try_evict(&self, pool: &MemoryPool) -> bool {
        let state =
            self.state.try_lock().filter(|state| state.users == 0 && state.has_mirror_in(pool));
        state.is_some_and(|mut state| {
            // A loss is kept in the state, for whoever reads the matrix next. But a worker cannot
            // wait for a download, and leaves the mirror where it is.
            drop(self.give_up_mirror(&mut state));
            state.mirror.is_none()
        })
    }

    fn evict(&self, pool: &MemoryPool) {
        let mut state = self.state.lock();
        if state.has_mirror_in(pool) {
            drop(self.give_up_mirror(&mut state));
        }
    }
}
