//! Grids, arguments and launches.

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::driver::sys;
use hybla_kernels::{COLUMNS_PER_WARP, Kernel, Matrix, STRIP_THREADS, WARP};
use hybla_tile::{Block, CudaStream, Element};

use super::CudaKernels;
use crate::cuda::exit;
use crate::cuda::status::{Status, narrow};
use crate::{DeviceBuffer, Result};

const THREADS: usize = 256;
/// The warps of the kernels that work on one very tall column.
pub(super) const COLUMN_WARPS: usize = 2048;
const MOST_ENTRYWISE_BLOCKS: usize = 4096;

/// The array of pointers that a launch takes, from local variables.
macro_rules! arguments {
    ($($argument:ident),*) => {
        &[$((&raw const $argument).cast::<std::ffi::c_void>()),*]
    };
}
pub(super) use arguments;

#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub(super) blocks: usize,
    pub(super) threads: usize,
}

impl Grid {
    pub(super) const ONE_WARP: Self = Self { blocks: 1, threads: WARP };
    pub(super) const OVER_ROWS: Self =
        Self { blocks: COLUMN_WARPS * WARP / THREADS, threads: THREADS };

    pub(super) fn over_columns(a: &Block) -> Self {
        Self { blocks: a.cols().div_ceil(COLUMNS_PER_WARP * THREADS / WARP), threads: THREADS }
    }

    pub(super) fn over_entries(a: &Block) -> Self {
        Self {
            blocks: (a.rows() * a.cols()).div_ceil(THREADS).min(MOST_ENTRYWISE_BLOCKS),
            threads: THREADS,
        }
    }
}

impl CudaKernels<'_> {
    /// A thread for each row, if the device can run that many at once.
    pub(super) fn strip_grid(&self, a: &Block) -> Option<Grid> {
        let blocks = a.rows().div_ceil(STRIP_THREADS);
        (blocks <= self.resident_blocks).then_some(Grid { blocks, threads: STRIP_THREADS })
    }

    /// Reserves tags, clearing the mailbox when they run out, and so also before its first use.
    pub(super) fn take_tags(&mut self, count: usize) -> Result<u32> {
        if self.next_tag.checked_add(count as u32).is_none() {
            self.fill(&self.mailbox, self.mailbox.bytes(), 0)?;
            self.next_tag = 1;
        }
        self.next_tag += count as u32;
        Ok(self.next_tag - count as u32)
    }

    /// Sets the first bytes of one of this stream's own buffers.
    pub(super) fn fill(&self, buffer: &DeviceBuffer, bytes: usize, value: u8) -> Result {
        assert!(bytes <= buffer.bytes());
        let _pass = exit::enter()?;
        // SAFETY: the range lies in the buffer, which only this stream uses.
        unsafe { sys::cuMemsetD8Async(buffer.address() as _, value, bytes, self.stream as _) }
            .check("cuMemsetD8Async")
    }

    /// # Safety
    ///
    /// `arguments` must point to what the kernel takes.
    pub(super) unsafe fn launch_ours(
        &self,
        kernel: Kernel,
        element: Element,
        grid: Grid,
        arguments: &[*const c_void],
    ) -> Result {
        // SAFETY: the caller's promise.
        unsafe { self.launch_on(kernel, element, [grid.blocks, 1], grid.threads, arguments) }
    }

    /// The same on a grid with two dimensions, which may be empty.
    ///
    /// # Safety
    ///
    /// `arguments` must point to what the kernel takes.
    pub(super) unsafe fn launch_on(
        &self,
        kernel: Kernel,
        element: Element,
        [blocks, layers]: [usize; 2],
        threads: usize,
        arguments: &[*const c_void],
    ) -> Result {
        if blocks == 0 || layers == 0 {
            return Ok(());
        }
        let function = self.modules.ours(self.guard, kernel, element)? as _;
        let (blocks, layers) = (narrow(blocks)? as u32, narrow(layers)? as u32);
        let threads = narrow(threads)? as u32;
        let (stream, arguments) = (self.stream as _, arguments.as_ptr().cast_mut().cast());
        let _pass = exit::enter()?;
        // SAFETY: the caller's promise. The context is current, and the driver only reads `arguments`.
        unsafe {
            if kernel.is_cooperative() && blocks > 1 {
                sys::cuLaunchCooperativeKernel(
                    function, blocks, 1, 1, threads, 1, 1, 0, stream, arguments,
                )
            } else {
                sys::cuLaunchKernel(
                    function,
                    blocks,
                    layers,
                    1,
                    threads,
                    1,
                    1,
                    0,
                    stream,
                    arguments,
                    null_mut(),
                )
            }
        }
        .check(kernel.name())
    }
}

impl CudaStream for CudaKernels<'_> {
    fn handle(&self) -> usize {
        self.stream
    }

    unsafe fn launch(
        &self,
        ptx: &str,
        name: &str,
        grid: [u32; 3],
        block: [u32; 3],
        shared_bytes: u32,
        arguments: &[*const c_void],
    ) -> Result {
        let function = self.modules.function(self.guard, ptx, name)? as _;
        let ([gx, gy, gz], [bx, by, bz], arguments) =
            (grid, block, arguments.as_ptr().cast_mut().cast());
        let _pass = exit::enter()?;
        // SAFETY: the caller's promise. The context is current, and the driver only reads `arguments`.
        unsafe {
            sys::cuLaunchKernel(
                function,
                gx,
                gy,
                gz,
                bx,
                by,
                bz,
                shared_bytes,
                self.stream as _,
                arguments,
                null_mut(),
            )
        }
        .check("cuLaunchKernel")
    }
}

pub(super) fn matrix(block: Block) -> Result<Matrix> {
    Ok(Matrix {
        start: block.start() as u64,
        row_stride: block.row_stride() as i64,
        col_stride: block.col_stride() as i64,
        rows: narrow(block.rows())?,
        cols: narrow(block.cols())?,
    })
}

pub(super) fn writable_matrix(block: Block) -> Result<Matrix> {
    assert!(block.is_writable(), "a kernel was asked to write to a read-only block");
    matrix(block)
}
