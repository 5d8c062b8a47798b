//! Cuts a transfer into the rectangles that one copy moves.

use hybla_device::{CopyRequest, DeviceInfo, Direction, Lines};
use hybla_tile::{Block, Structure, spans};

use crate::graph::Transfer;

/// A part of a transfer, turned so that its lines are columns.
#[derive(Clone, Copy)]
pub(crate) struct Rectangle {
    pub(super) direction: Direction,
    pub(super) host: Block<'static>,
    pub(super) device: Block<'static>,
    /// Whether the device reaches the host's block by itself.
    pub(super) is_direct: bool,
}

impl Rectangle {
    fn line_bytes(&self) -> usize {
        self.host.rows() * self.host.element().bytes()
    }

    fn lines_of(&self, block: &Block) -> Lines {
        let pitch = if block.cols() == 1 { block.rows() } else { block.col_stride() as usize };
        Lines { start: block.start() as usize, pitch: pitch * block.element().bytes() }
    }

    pub(crate) fn direct_request(&self) -> CopyRequest {
        self.request(self.lines_of(&self.host))
    }

    /// The copy between its device block and the buffer at `start`, where its lines lie end to end.
    pub(super) fn staged_request(&self, start: usize) -> CopyRequest {
        self.request(Lines { start, pitch: self.line_bytes() })
    }

    fn request(&self, host: Lines) -> CopyRequest {
        let (device, line_bytes) = (self.lines_of(&self.device), self.line_bytes());
        CopyRequest { direction: self.direction, host, device, line_bytes, lines: self.host.cols() }
    }

    /// Whole columns, or parts of one, so that each lies in one piece where columns lie end to end.
    pub(super) fn cut(self, most_bytes: usize) -> impl Iterator<Item = Self> {
        let entries = most_bytes / self.host.element().bytes();
        let rows = spans(self.host.rows(), entries);
        let cols = spans(self.host.cols(), (entries / self.host.rows()).max(1));
        cols.flat_map(move |cols| rows.clone().map(move |rows| (rows, cols.clone()))).map(
            move |(rows, cols)| Self {
                host: self.host.part(rows.clone(), cols.clone()),
                device: self.device.part(rows, cols),
                ..self
            },
        )
    }
}

impl Transfer {
    /// The bytes that need no staging.
    pub(crate) fn direct_bytes(&self, device: &DeviceInfo) -> usize {
        self.bands(device).filter(|band| band.is_direct).map(|band| band.host.bytes()).sum()
    }

    pub(super) fn chunks(&self, device: &DeviceInfo) -> impl Iterator<Item = Rectangle> {
        self.bands(device).flat_map(|band| band.cut(device.chunk_bytes))
    }

    pub(crate) fn whole(&self) -> Rectangle {
        let Self { direction, host, device } = *self;
        let (host, device) =
            if device.is_column_major() { (host, device) } else { (host.t(), device.t()) };
        Rectangle { direction, host, device, is_direct: false }
    }

    /// Cuts a download in two, with a stop at `escrow`.
    ///
    /// # Safety
    ///
    /// The host block's bytes from `escrow` on must be left to the two transfers.
    pub(crate) unsafe fn via(&self, escrow: *mut u8) -> [Self; 2] {
        let Rectangle { direction, host, device, .. } = self.whole();
        // SAFETY: the caller's promise.
        let held = unsafe { host.relocated(escrow, [1, host.rows() as isize]) };
        [Self { direction, host: held, device }, Self { direction, host, device: held }]
    }

    /// A device copies only whole rectangles, so the square around a diagonal is always staged.
    fn bands(&self, device: &DeviceInfo) -> impl Iterator<Item = Rectangle> {
        let Rectangle { direction, host, device: on_device, .. } = self.whole();
        let is_pinned = host.pinning() == device.pinning() && host.is_column_major();
        let (rows, cols) = if is_pinned && host.structure() != Structure::General {
            (host.diagonal_rows(), host.t().diagonal_rows())
        } else {
            (0..host.rows(), 0..host.cols())
        };
        let around =
            |inner: std::ops::Range<usize>, len| [0..inner.start, inner.clone(), inner.end..len];
        let (rows, cols) = (around(rows, host.rows()), around(cols, host.cols()));
        rows.into_iter()
            .flat_map(move |rows| cols.clone().map(|cols| (rows.clone(), cols)))
            .filter_map(move |(rows, cols)| {
                let (host, device) =
                    (host.part(rows.clone(), cols.clone()), on_device.part(rows, cols));
                let is_direct = is_pinned && host.structure() == Structure::General;
                (!host.is_empty()).then_some(Rectangle { direction, host, device, is_direct })
            })
    }
}
