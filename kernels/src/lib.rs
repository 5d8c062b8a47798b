//! Hybla's own CUDA kernels as PTX, and the constants that their launches must agree with.
//!
//! Internal to Hybla: nothing here is covered by its compatibility promise. The sources are in
//! `cuda/`, and `rebuild.sh` regenerates the PTX.

use std::ffi::CStr;

/// The module. Each entry point exists with the suffixes `_f32`, `_f64`, `_c32` and `_c64`.
pub const PTX: &CStr =
    match CStr::from_bytes_with_nul(concat!(include_str!("../ptx/module.ptx"), "\0").as_bytes()) {
        Ok(ptx) => ptx,
        Err(_) => panic!("the PTX holds a NUL byte"),
    };

/// The oldest driver that accepts the PTX, as `cuDriverGetVersion` counts.
pub const OLDEST_DRIVER: i32 = 12010;
/// The oldest major compute capability that runs it.
pub const OLDEST_ARCHITECTURE: i32 = 7;

/// Threads in a warp.
pub const WARP: usize = 32;
/// Columns that a warp of `swap_rows` or `spread_strip` takes.
pub const COLUMNS_PER_WARP: usize = 4;
/// Threads, and so rows, in a block of `factor_strip`.
pub const STRIP_THREADS: usize = 512;
/// Mailbox memory that each block of `factor_strip` needs.
pub const MAILBOX_BYTES_PER_BLOCK: usize = 2 * 68 * 8;
/// The size of what each warp of `offer_pivots` writes.
pub const OFFER_BYTES: usize = 16;

/// The most columns that `factor_strip` holds in registers.
pub const fn strip_width(entry_bytes: usize) -> usize {
    if entry_bytes == 16 { 16 } else { 32 }
}

/// The twin of `Matrix` in `cuda/matrix.cuh`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Matrix {
    /// The device address of entry (0, 0).
    pub start: u64,
    /// The step between rows, in entries.
    pub row_stride: i64,
    /// The step between columns, in entries.
    pub col_stride: i64,
    /// The number of rows.
    pub rows: i32,
    /// The number of columns.
    pub cols: i32,
}
