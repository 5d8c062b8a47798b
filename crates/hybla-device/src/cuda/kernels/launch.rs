//! Grids, arguments and launches.

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::driver::sys;
use hybla_kernels::{COLUMNS_PER_WARP, Kernel, Matrix, STRIP_THREADS, WARP};
use hybla_tile::{Block, CudaStream, Element};

use super::CudaKernels;
use crate::cuda::exit;
use crate::cuda::status::{Status, narrow};
use crate::{DeviceBuffer, Handle, Result};

const THREADS: usize = 256;
/// The warps of the kernels that work on one very tall column.
pub(super) const COLUMN_WARPS: usize = 2048;
const MOST_ENTRYWISE_BLOCKS: usize = 4096;

/// Launches one of our kernels for an element, on a grid, with local variables as its arguments.
/// It is as unsafe as [`CudaKernels::launch_ours`].
macro_rules! launch {
    ($on:ident, $kernel:expr, $element:expr, $grid:expr; $($argument:ident),*) => {
        $on.launch_ours($kernel, $element, $grid, &[$((&raw const $argument).cast()),*])
    };
}
pub(super) use launch;

#[derive(Clone, Copy)]
pub(super) struct Grid {
    blocks: [usize; 2],
    threads: usize,
}

impl Grid {
    pub(super) const ONE_WARP: Self = Self::new([1, 1], WARP);
    pub(super) const OVER_ROWS: Self = Self::new([COLUMN_WARPS * WARP / THREADS, 1], THREADS);

    pub(super) const fn new(blocks: [usize; 2], threads: usize) -> Self {
        Self { blocks, threads }
    }

    pub(super) fn over_columns(a: &Block) -> Self {
        Self::new([a.cols().div_ceil(COLUMNS_PER_WARP * THREADS / WARP), 1], THREADS)
    }

    pub(super) fn over_entries(a: &Block) -> Self {
        Self::new([(a.rows() * a.cols()).div_ceil(THREADS).min(MOST_ENTRYWISE_BLOCKS), 1], THREADS)
    }
}

impl CudaKernels<'_> {
    /// A thread for each row, if the device can run that many at once.
    pub(super) fn strip_grid(&self, a: &Block) -> Option<Grid> {
        let blocks = a.rows().div_ceil(STRIP_THREADS);
        (blocks <= self.resident_blocks).then_some(Grid::new([blocks, 1], STRIP_THREADS))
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

    /// The grid may be empty.
    ///
    /// # Safety
    ///
    /// `arguments` must point to what the kernel takes.
    pub(super) unsafe fn launch_ours(
        &self,
        kernel: Kernel,
        element: Element,
        Grid { blocks: [blocks, layers], threads }: Grid,
        arguments: &[*const c_void],
    ) -> Result {
        if blocks == 0 || layers == 0 {
            return Ok(());
        }
        let function = self.modules.ours(self.guard, kernel, element)?;
        let grid = [narrow(blocks)? as u32, narrow(layers)? as u32, 1];
        let threads = narrow(threads)? as u32;
        if !kernel.is_cooperative() || blocks == 1 {
            // SAFETY: the caller's promise.
            return unsafe {
                self.enqueue(kernel.name(), function, [grid, [threads, 1, 1]], 0, arguments)
            };
        }
        let (function, stream) = (function as _, self.stream as _);
        let arguments = arguments.as_ptr().cast_mut().cast();
        let _pass = exit::enter()?;
        // SAFETY: the caller's promise. The context is current, and the driver only reads `arguments`.
        unsafe {
            sys::cuLaunchCooperativeKernel(
                function, grid[0], 1, 1, threads, 1, 1, 0, stream, arguments,
            )
        }
        .check(kernel.name())
    }

    /// # Safety
    ///
    /// `arguments` must point to what the function takes.
    unsafe fn enqueue(
        &self,
        operation: &'static str,
        function: Handle,
        [[gx, gy, gz], [bx, by, bz]]: [[u32; 3]; 2],
        shared: u32,
        arguments: &[*const c_void],
    ) -> Result {
        let (function, stream) = (function as _, self.stream as _);
        let (arguments, extra) = (arguments.as_ptr().cast_mut().cast(), null_mut());
        let _pass = exit::enter()?;
        // SAFETY: the caller's promise. The context is current, and the driver only reads `arguments`.
        unsafe {
            sys::cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra)
        }
        .check(operation)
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
        let function = self.modules.function(self.guard, ptx, name)?;
        // SAFETY: the caller's promise.
        unsafe { self.enqueue("cuLaunchKernel", function, [grid, block], shared_bytes, arguments) }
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
