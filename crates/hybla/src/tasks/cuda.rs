//! What a task's CUDA body gets.

#![allow(unsafe_code, reason = "it passes a user's promise on to the driver")]

use std::ffi::c_void;

use hybla_tile::Block;

use crate::{Error, Result};

/// A tile in a GPU's memory. Entry (i, j) is `i * row_stride + j * col_stride` entries from
/// `address`. The tile keeps its matrix's order, so rows or columns are contiguous.
///
/// A kernel can take it by value, as a struct of five 64-bit integers.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct DeviceTile {
    /// The device address of entry (0, 0).
    pub address: u64,
    /// The number of rows.
    pub rows: u64,
    /// The number of columns.
    pub cols: u64,
    /// The step from one row to the next.
    pub row_stride: u64,
    /// The step from one column to the next.
    pub col_stride: u64,
}

impl DeviceTile {
    pub(super) fn of(block: &Block) -> Self {
        Self {
            address: block.start() as u64,
            rows: block.rows() as u64,
            cols: block.cols() as u64,
            row_stride: block.row_stride() as u64,
            col_stride: block.col_stride() as u64,
        }
    }
}

/// A kernel in a PTX module, and its grid.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Launch<'k> {
    ptx: &'k str,
    kernel: &'k str,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
}

impl<'k> Launch<'k> {
    /// The entry point `kernel` in the module whose text is `ptx`, on `grid` blocks of `block`
    /// threads. A module is loaded once for each GPU.
    pub fn new(ptx: &'k str, kernel: &'k str, grid: [u32; 3], block: [u32; 3]) -> Self {
        Self { ptx, kernel, grid, block, shared_bytes: 0 }
    }

    /// Gives each block this much dynamic shared memory.
    pub fn shared_bytes(self, shared_bytes: u32) -> Self {
        Self { shared_bytes, ..self }
    }
}

/// The stream on which a CUDA body queues its work. The GPU's primary context is current.
pub struct CudaStream<'s>(pub(super) &'s dyn hybla_tile::CudaStream);

impl CudaStream<'_> {
    /// The `CUstream`, for calling the driver or another CUDA library directly.
    pub fn as_raw(&self) -> *mut c_void {
        self.0.handle() as _
    }

    /// Queues a kernel. Each of `arguments` points to one of its parameters.
    ///
    /// # Errors
    ///
    /// [`Error::TaskFailed`] if the driver refuses the module, the name or the grid.
    ///
    /// # Safety
    ///
    /// The arguments must match the kernel's parameters. Of Hybla's memory, it may read only the
    /// entries of the task's tiles, and write only those of the tiles that the task writes.
    pub unsafe fn launch(&self, launch: Launch, arguments: &[*const c_void]) -> Result<()> {
        let Launch { ptx, kernel, grid, block, shared_bytes } = launch;
        // SAFETY: the caller's promise.
        unsafe { self.0.launch(ptx, kernel, grid, block, shared_bytes, arguments) }
            .map_err(|cause| Error::TaskFailed { message: format!("launching {kernel}: {cause}") })
    }
}
