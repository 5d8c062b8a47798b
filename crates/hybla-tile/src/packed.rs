//! The compact form in which a block crosses the link and lies on a device.

use std::ops::Range;

use crate::{Block, Element, Order, streaming};

/// Lines at least this long are padded, since cuBLAS's fastest kernels need aligned lines.
const SHORTEST_PADDED_LINE: usize = 256;
const LINE_ALIGNMENT: usize = 128;
/// How far ahead of a copy its source is prefetched.
const PREFETCH_BYTES: usize = 4096;

/// TEMP
pub fn knob(name: &str, default: usize) -> usize {
    static K: std::sync::OnceLock<Vec<(String, usize)>> = std::sync::OnceLock::new();
    K.get_or_init(|| {
        std::env::vars()
            .filter(|(k, _)| k.starts_with("K_"))
            .map(|(k, v)| (k, v.parse().unwrap()))
            .collect()
    })
    .iter()
    .find(|(k, _)| k == name)
    .map_or(default, |x| x.1)
}

/// Describes a block's entries laid out line after line, a line being a column or a row.
///
/// The lines run the way the host's do, so packing never transposes.
#[derive(Clone, Copy, Debug)]
pub struct PackedLayout {
    element: Element,
    order: Order,
    line_len: usize,
    lines: usize,
    pitch: usize,
}

impl PackedLayout {
    /// The layout for a host block.
    pub fn of(block: &Block) -> Self {
        let (element, order) = (block.element(), block.order());
        let by_lines = lines_as_columns(*block, order);
        let (line_len, lines) = (by_lines.rows(), by_lines.cols());
        let pitch = if line_len >= SHORTEST_PADDED_LINE {
            line_len.next_multiple_of(LINE_ALIGNMENT / element.bytes())
        } else {
            line_len
        };
        Self { element, order, line_len, lines, pitch }
    }

    /// Its size, padding included. Saturates, since a broadcast view can be larger than memory.
    pub fn bytes(&self) -> usize {
        self.pitch.saturating_mul(self.lines).saturating_mul(self.element.bytes())
    }

    /// The packed block that lies at `start`.
    ///
    /// # Safety
    ///
    /// [`bytes`](Self::bytes) bytes from `start` must satisfy [`Block`]'s invariants.
    pub unsafe fn block_at<'a>(&self, start: *mut u8) -> Block<'a> {
        let (shape, strides) = ([self.line_len, self.lines], [1, self.pitch as isize]);
        // SAFETY: the caller's promise.
        lines_as_columns(
            unsafe { Block::from_raw(start, self.element, shape, strides) },
            self.order,
        )
    }

    /// Fills `chunk` with the packed bytes of `block` that start at `offset`.
    pub fn pack(&self, block: Block, offset: usize, chunk: &mut [u8]) {
        let size = self.element.bytes();
        let block = lines_as_columns(block, self.order);
        self.for_each_run(&block, offset, chunk.len(), |line, entries, at| {
            let target = &mut chunk[at..at + entries.len() * size];
            let source = block.address(entries.start, line);
            if block.row_stride() == 1 {
                let upcoming = if target.len() <= 2 * PREFETCH_BYTES {
                    block.address(0, line + PREFETCH_BYTES.div_ceil(target.len()))
                } else {
                    source.wrapping_add(PREFETCH_BYTES)
                };
                // SAFETY: the run is contiguous, inside the block, and as long as `target`.
                unsafe {
                    streaming::copy::<true>(source, target.as_mut_ptr(), target.len(), upcoming)
                };
            } else {
                for (entry, target) in entries.zip(target.chunks_exact_mut(size)) {
                    // SAFETY: the entry is inside the block, and as long as `target`.
                    unsafe {
                        block.address(entry, line).copy_to_nonoverlapping(target.as_mut_ptr(), size)
                    };
                }
            }
        });
    }

    /// Stores `chunk`, the packed bytes that start at `offset`, into `block`.
    pub fn unpack(&self, chunk: &[u8], offset: usize, block: Block) {
        assert!(block.is_writable());
        let size = self.element.bytes();
        let block = lines_as_columns(block, self.order);
        self.for_each_run(&block, offset, chunk.len(), |line, entries, at| {
            let source = &chunk[at..at + entries.len() * size];
            if block.row_stride() == 1 {
                let target = block.address(entries.start, line);
                let upcoming = source.as_ptr().wrapping_add(PREFETCH_BYTES);
                // SAFETY: the run is contiguous, inside the block, and as long as `source`.
                unsafe { streaming::copy::<true>(source.as_ptr(), target, source.len(), upcoming) };
            } else {
                for (entry, source) in entries.zip(source.chunks_exact(size)) {
                    // SAFETY: the entry is inside the block, and as long as `source`.
                    unsafe {
                        block.address(entry, line).copy_from_nonoverlapping(source.as_ptr(), size)
                    };
                }
            }
        });
    }

    /// Calls `copy(line, entries, offset in the chunk)` for each line that the chunk touches.
    fn for_each_run(
        &self,
        block: &Block,
        offset: usize,
        bytes: usize,
        mut copy: impl FnMut(usize, Range<usize>, usize),
    ) {
        let size = self.element.bytes();
        assert_eq!(
            (block.element(), block.rows(), block.cols()),
            (self.element, self.line_len, self.lines)
        );
        assert!(
            offset.is_multiple_of(size)
                && bytes.is_multiple_of(size)
                && offset + bytes <= self.bytes()
        );
        if bytes == 0 {
            return;
        }
        let (first, end) = (offset / size, (offset + bytes) / size);
        for line in first / self.pitch..end.div_ceil(self.pitch) {
            let line_start = line * self.pitch;
            let entries = first.saturating_sub(line_start)..(end - line_start).min(self.line_len);
            if !entries.is_empty() {
                let at = (line_start + entries.start - first) * size;
                copy(line, entries, at);
            }
        }
        streaming::finish_copies();
    }
}

fn lines_as_columns(block: Block, order: Order) -> Block {
    match order {
        Order::ColumnMajor => block,
        Order::RowMajor => block.t(),
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, s};

    use super::*;

    #[test]
    fn chunks_of_any_size_carry_a_view_there_and_back_and_touch_nothing_else() {
        let source = Array2::from_shape_fn((9, 601), |(i, j)| (i * 1000 + j) as f64);
        for view in [s![1..8, 3..300], s![..;-1, ..;2], s![2..3, 5..], s![.., 7..8]] {
            for chunk_bytes in [8, 1000, 2440, 1 << 20] {
                let from = source.slice(view);
                let layout = PackedLayout::of(&Block::of(&from));
                let mut packed = vec![0; layout.bytes()];
                let mut target = Array2::from_elem(source.dim(), -1.0);
                for (index, chunk) in packed.chunks_mut(chunk_bytes).enumerate() {
                    layout.pack(Block::of(&from), index * chunk_bytes, chunk);
                    layout.unpack(
                        chunk,
                        index * chunk_bytes,
                        Block::of_mut(&mut target.slice_mut(view)),
                    );
                }
                let mut expected = Array2::from_elem(source.dim(), -1.0);
                expected.slice_mut(view).assign(&from);
                assert_eq!(target, expected);
            }
        }
    }
}
