//! The innermost loops: a tile of C that stays in registers while A and B pass.

use std::ops::Range;

use crate::cpu::simd::{Lines, TILE_VECTORS, Vector};

/// The vectors and columns of the other tile that fills 32 registers, for rows that it divides better.
pub(super) const TALL_TILE: [usize; 2] = [4, 6];

/// C ← αAB + βC on at most `V::HEIGHT` rows and `V::WIDTH` columns, or on a [`TALL_TILE`].
pub(super) struct Tile<T> {
    pub(super) depth: usize,
    /// Its columns.
    pub(super) a: Lines<T>,
    pub(super) b: *const T,
    /// From one row of B to the next, and from one column to the next.
    pub(super) b_strides: [isize; 2],
    pub(super) c: Lines<T>,
    pub(super) rows: usize,
    pub(super) cols: usize,
    /// Column `j` of C stores the rows whose distance below row `j` is in this range.
    pub(super) band: Range<isize>,
    pub(super) alpha: T,
    pub(super) beta: T,
}

impl<T: crate::Scalar> Tile<T> {
    /// For any tile.
    ///
    /// # Safety
    ///
    /// The operands must be valid, and C writable.
    pub(super) unsafe fn multiply<V: Vector<Entry = T>>(&self) {
        // SAFETY: the caller's promise.
        unsafe {
            match (V::WIDTH, self.cols) {
                (8, 5..) if self.rows > V::HEIGHT => self.tall::<V, { TALL_TILE[1] }>(),
                (8, 3..) if self.rows > V::HEIGHT => self.tall::<V, 4>(),
                (8, _) if self.rows > V::HEIGHT => self.tall::<V, 2>(),
                (8, 5..) => self.with_width::<V, 8>(),
                (_, 3..) => self.with_width::<V, 4>(),
                _ => self.with_width::<V, 2>(),
            }
        }
    }

    #[inline(always)]
    unsafe fn tall<V: Vector<Entry = T>, const W: usize>(&self) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.rows.is_multiple_of(V::LANES) {
                true => self.strided::<V, { TALL_TILE[0] }, W, false>(),
                false => self.strided::<V, { TALL_TILE[0] }, W, true>(),
            }
        }
    }

    #[inline(always)]
    unsafe fn with_width<V: Vector<Entry = T>, const W: usize>(&self) {
        // SAFETY: the caller's promise.
        unsafe {
            match (self.rows.div_ceil(V::LANES), self.rows.is_multiple_of(V::LANES)) {
                (1, true) => self.strided::<V, 1, W, false>(),
                (2, true) => self.strided::<V, 2, W, false>(),
                (_, true) => self.strided::<V, TILE_VECTORS, W, false>(),
                (1, false) => self.strided::<V, 1, W, true>(),
                (2, false) => self.strided::<V, 2, W, true>(),
                (_, false) => self.strided::<V, TILE_VECTORS, W, true>(),
            }
        }
    }

    /// Columns beyond the last repeat it. With `RAGGED`, the last vector of A is partly outside.
    unsafe fn strided<V: Vector<Entry = T>, const H: usize, const W: usize, const RAGGED: bool>(
        &self,
    ) {
        V::enabled(
            #[inline(always)]
            // SAFETY: the caller's promise.
            || unsafe {
                let mut columns = [self.b; W];
                for (col, start) in columns.iter_mut().enumerate() {
                    *start = start.offset(col.min(self.cols - 1) as isize * self.b_strides[1]);
                }
                let (mut a, mut offset) = (self.a.start, 0);
                let (mut sums, last_lanes) = ([[V::zero(); H]; W], self.rows - (H - 1) * V::LANES);
                for _ in 0..self.depth {
                    let mut left = [V::zero(); H];
                    for (part, left) in left.iter_mut().enumerate() {
                        *left = match RAGGED && part == H - 1 {
                            true => V::load_lanes(a.add(part * V::LANES), 0..last_lanes),
                            false => V::load(a.add(part * V::LANES)),
                        };
                    }
                    for (sums, column) in sums.iter_mut().zip(columns) {
                        let right = V::splat(column.offset(offset).read());
                        for (sum, left) in sums.iter_mut().zip(left) {
                            *sum = sum.plus_product(left, right).in_order();
                        }
                    }
                    (a, offset) = (a.wrapping_offset(self.a.pitch), offset + self.b_strides[0]);
                }
                self.finish::<V, H, W, RAGGED>(sums);
            },
        );
    }

    /// Adds the sums to C.
    #[inline(always)]
    pub(super) unsafe fn finish<
        V: Vector<Entry = T>,
        const H: usize,
        const W: usize,
        const RAGGED: bool,
    >(
        &self,
        sums: [[V; H]; W],
    ) {
        let Self { c, rows, cols, .. } = *self;
        let (alpha, beta, reads_c) =
            (V::splat(self.alpha), V::splat(self.beta), !self.beta.is_zero());
        let last_lanes = rows - (H - 1) * V::LANES;
        // SAFETY: the caller's promise. Only the last vector of a column can reach outside C.
        unsafe {
            if self.band.start > -(W as isize) || self.band.end < rows as isize {
                let spilled = sums;
                return self.finish_on_diagonal(spilled.as_flattened(), H);
            }
            // Written out, since the sums stay in registers only if every index is a constant.
            macro_rules! columns {
                ($($col:literal)*) => {$(
                    if $col < W && $col < cols {
                        for (part, sum) in sums[$col % W].into_iter().enumerate() {
                            let at = c.at(part * V::LANES, $col);
                            let lanes = (RAGGED && part == H - 1).then_some(0..last_lanes);
                            let result = match reads_c {
                                true => V::load_some(at, lanes.clone()).times(beta).plus_product(sum, alpha),
                                false => sum.times(alpha),
                            };
                            result.store_some(at, lanes);
                        }
                    }
                )*};
            }
            columns!(0 1 2 3 4 5 6 7);
        }
    }

    /// Rounds as [`finish`](Self::finish) does, so that a result does not depend on the cut.
    #[inline(always)]
    unsafe fn finish_on_diagonal<V: Vector<Entry = T>>(&self, sums: &[V], height: usize) {
        let (alpha, beta) = (V::splat(self.alpha), V::splat(self.beta));
        for (col, sums) in sums.chunks_exact(height).enumerate().take(self.cols) {
            let first = col as isize + self.band.start;
            let end = (col as isize + self.band.end).min(self.rows as isize);
            for (part, &sum) in sums.iter().enumerate() {
                let (top, at) = (part * V::LANES, self.c.at(part * V::LANES, col));
                let lane = |row: isize| (row - top as isize).clamp(0, V::LANES as isize) as usize;
                let lanes = lane(first)..lane(end);
                if lanes.is_empty() {
                    continue;
                }
                let lanes = (lanes.len() < V::LANES).then_some(lanes);
                // SAFETY: the caller's promise, and these lanes are stored entries of C.
                unsafe {
                    let result = match self.beta.is_zero() {
                        true => sum.times(alpha),
                        false => {
                            V::load_some(at, lanes.clone()).times(beta).plus_product(sum, alpha)
                        }
                    };
                    result.store_some(at, lanes);
                }
            }
        }
    }
}
