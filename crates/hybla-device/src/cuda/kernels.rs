//! [`Kernels`] on one CUDA stream: cuBLAS for level 3, and our own kernels for pivoting.

use cudarc::driver::sys;
use hybla_kernels::{
    COLUMNS_PER_WARP, MAILBOX_BYTES_PER_BLOCK, Matrix, OFFER_BYTES, STRIP_THREADS, WARP,
    strip_width,
};
use hybla_tile::{Block, Coefficient, Diagonal, Element, Kernels, Triangle};

use super::cublas::Cublas;
use super::module::{Kernel, Launch, Module, arguments};
use super::status::{Status, narrow};
use crate::{DeviceBuffer, Guard, Handle, Result};

/// Up to here, updating after every strip costs less than the launches of a deeper recursion.
const NARROW_WIDTH: usize = 256;
const SWAP_WARPS_PER_BLOCK: usize = 4;
/// The grid of the kernels that factor one column at a time.
const COLUMN_BLOCKS: usize = 256;
const COLUMN_THREADS: usize = 256;
const OFFERS: usize = COLUMN_BLOCKS * COLUMN_THREADS / WARP;

pub(super) struct CudaKernels<'g> {
    cublas: Cublas<'g>,
    module: &'g Module,
    stream: Handle,
    resident_blocks: usize,
    mailbox: DeviceBuffer,
    /// The first tag that the mailbox has not seen since it was cleared.
    next_tag: u32,
    offers: DeviceBuffer,
}

impl<'g> CudaKernels<'g> {
    pub(super) fn new(
        guard: &'g Guard,
        module: &'g Module,
        stream: Handle,
        resident_blocks: usize,
    ) -> Result<Self> {
        Ok(Self {
            cublas: Cublas::new(guard, stream)?,
            module,
            stream,
            resident_blocks,
            mailbox: DeviceBuffer::new(guard, resident_blocks * MAILBOX_BYTES_PER_BLOCK)?,
            next_tag: u32::MAX,
            offers: DeviceBuffer::new(guard, OFFERS * OFFER_BYTES)?,
        })
    }

    /// Reserves tags, clearing the mailbox when they run out, and so also before its first use.
    fn take_tags(&mut self, count: usize) -> Result<u32> {
        if self.next_tag.checked_add(count as u32).is_none() {
            // SAFETY: the range is the mailbox, which only this stream uses.
            unsafe {
                sys::cuMemsetD8Async(
                    self.mailbox.address() as _,
                    0,
                    self.mailbox.bytes(),
                    self.stream as _,
                )
            }
            .check("cuMemsetD8Async")?;
            self.next_tag = 1;
        }
        self.next_tag += count as u32;
        Ok(self.next_tag - count as u32)
    }

    fn factor_strip(&mut self, strip: Block, pivots: Block) -> Result {
        let blocks = strip.rows().div_ceil(STRIP_THREADS);
        if blocks > self.resident_blocks {
            return self.factor_column_by_column(strip, pivots);
        }
        let launch = Launch {
            kernel: Kernel::FactorStrip,
            element: strip.element(),
            blocks,
            threads: STRIP_THREADS,
        };
        let (a, pivots, mailbox) =
            (writable_matrix(strip)?, pivots.start(), self.mailbox.address());
        let first_tag = self.take_tags(strip.cols())?;
        // SAFETY: these are the kernel's arguments, and the mailbox has room for this grid.
        unsafe {
            self.module.launch(launch, self.stream, arguments![a, pivots, mailbox, first_tag])
        }
    }

    fn factor_column_by_column(&self, strip: Block, pivots: Block) -> Result {
        let element = strip.element();
        let over_rows =
            |kernel| Launch { kernel, element, blocks: COLUMN_BLOCKS, threads: COLUMN_THREADS };
        let one_warp = |kernel| Launch { kernel, element, blocks: 1, threads: WARP };
        let (a, pivots) = (writable_matrix(strip)?, pivots.start());
        let (offers, count) = (self.offers.address(), narrow(OFFERS)?);
        for step in 0..a.cols {
            // SAFETY: these are the kernels' arguments, and `offers` has room for every warp.
            unsafe {
                self.module.launch(
                    over_rows(Kernel::OfferPivots),
                    self.stream,
                    arguments![a, step, offers],
                )?;
                self.module.launch(
                    one_warp(Kernel::TakePivot),
                    self.stream,
                    arguments![a, step, offers, count, pivots],
                )?;
                self.module.launch(
                    over_rows(Kernel::Eliminate),
                    self.stream,
                    arguments![a, step],
                )?;
            }
        }
        Ok(())
    }

    fn spread_strip(&self, a: Block, strip_col: usize, pivots: Block) -> Result {
        let launch = over_columns(Kernel::SpreadStrip, &a);
        let (strip_col, width) = (narrow(strip_col)?, narrow(pivots.rows())?);
        let (a, pivots) = (writable_matrix(a)?, pivots.start());
        // SAFETY: these are the kernel's arguments.
        unsafe { self.module.launch(launch, self.stream, arguments![a, strip_col, width, pivots]) }
    }
}

impl Kernels for CudaKernels<'_> {
    fn gemm(
        &mut self,
        alpha: Coefficient,
        a: Block,
        b: Block,
        beta: Coefficient,
        c: Block,
    ) -> Result {
        self.cublas.gemm(alpha, a, b, beta, c)
    }

    fn trsm(&mut self, triangle: Triangle, diagonal: Diagonal, a: Block, b: Block) -> Result {
        self.cublas.trsm(triangle, diagonal, a, b)
    }

    fn swap_rows(&mut self, a: Block, pivots: Block) -> Result {
        assert!(pivots.element() == Element::Index && pivots.rows() <= a.rows());
        if a.is_empty() || pivots.is_empty() {
            return Ok(());
        }
        let launch = over_columns(Kernel::SwapRows, &a);
        let (a, count, pivots) = (writable_matrix(a)?, narrow(pivots.rows())?, pivots.start());
        // SAFETY: these are the kernel's arguments, and pivots come from factoring these rows.
        unsafe { self.module.launch(launch, self.stream, arguments![a, pivots, count]) }
    }

    fn narrow_width(&self) -> usize {
        hybla_tile::knob("K_NARROW", NARROW_WIDTH)
    }

    fn factor_narrow(&mut self, a: Block, pivots: Block) -> Result {
        assert!(a.rows() >= a.cols() && pivots.rows() == a.cols());
        assert!(pivots.element() == Element::Index && pivots.is_writable());
        let width = strip_width(a.element().bytes());
        for start in (0..a.cols()).step_by(width) {
            let end = (start + width).min(a.cols());
            let pivots = pivots.part(start..end, ..);
            self.factor_strip(a.part(start.., start..end), pivots)?;
            self.spread_strip(a.part(start.., ..), start, pivots)?;
            let (l, u) = (a.part(end.., start..end), a.part(start..end, end..));
            self.gemm(-Coefficient::ONE, l, u, Coefficient::ONE, a.part(end.., end..))?;
        }
        Ok(())
    }
}

fn over_columns(kernel: Kernel, a: &Block) -> Launch {
    let blocks = a.cols().div_ceil(COLUMNS_PER_WARP * SWAP_WARPS_PER_BLOCK);
    Launch { kernel, element: a.element(), blocks, threads: SWAP_WARPS_PER_BLOCK * WARP }
}

fn writable_matrix(block: Block) -> Result<Matrix> {
    assert!(block.is_writable());
    Ok(Matrix {
        start: block.start() as u64,
        row_stride: block.row_stride() as i64,
        col_stride: block.col_stride() as i64,
        rows: narrow(block.rows())?,
        cols: narrow(block.cols())?,
    })
}
