//! Plane rotations.

use super::blocks::unit_of;

/// Between this and its reciprocal, squares neither overflow nor lose digits.
const SMALLEST_SQUARED: f64 = 1e-140;

#[derive(Clone, Copy)]
pub(super) struct Rotation {
    pub(super) cos: f64,
    pub(super) sin: f64,
}

impl Rotation {
    pub(super) const NONE: Self = Self { cos: 1.0, sin: 0.0 };

    /// The one that turns (x, y) into (r, 0), and r, which is not negative. Neither may be huge.
    #[inline(always)]
    pub(super) fn zeroing(x: f64, y: f64) -> (Self, f64) {
        let square = x * x + y * y;
        if square < SMALLEST_SQUARED * SMALLEST_SQUARED {
            return Self::zeroing_tiny(x, y);
        }
        let length = square.sqrt();
        (Self { cos: x / length, sin: y / length }, length)
    }

    #[cold]
    fn zeroing_tiny(x: f64, y: f64) -> (Self, f64) {
        if x == 0.0 && y == 0.0 {
            return (Self::NONE, 0.0);
        }
        let unit = unit_of(x.abs().max(y.abs()));
        let (rotation, length) = Self::zeroing(x / unit, y / unit);
        (rotation, length * unit)
    }

    #[inline(always)]
    pub(super) fn of(self, x: f64, y: f64) -> (f64, f64) {
        (self.cos * x + self.sin * y, self.cos * y - self.sin * x)
    }

    #[inline(always)]
    pub(super) fn apply(self, x: &mut [f64], y: &mut [f64]) {
        for (x, y) in x.iter_mut().zip(y) {
            (*x, *y) = self.of(*x, *y);
        }
    }
}

/// The entries of a short vector come in groups that fill a register.
pub(super) const GROUP: usize = 4;

/// The short vectors that gather a leaf's rotations. They may have no entries.
pub(super) struct Basis<'v> {
    pub(super) entries: &'v mut [[f64; GROUP]],
    /// The groups in each.
    pub(super) groups: usize,
}

impl Basis<'_> {
    pub(super) fn none() -> Self {
        Self { entries: &mut [], groups: 0 }
    }

    pub(super) fn vector(&mut self, index: usize) -> &mut [f64] {
        self.entries[index * self.groups..][..self.groups].as_flattened_mut()
    }

    #[inline(always)]
    fn pair(&mut self, first: usize, second: usize) -> [&mut [[f64; GROUP]]; 2] {
        let (before, after) = self.entries.split_at_mut(second * self.groups);
        [&mut before[first * self.groups..][..self.groups], &mut after[..self.groups]]
    }

    /// `first` is less than `second`.
    #[inline(always)]
    pub(super) fn rotate(&mut self, first: usize, second: usize, rotation: Rotation) {
        let [x, y] = self.pair(first, second);
        for (x, y) in x.iter_mut().zip(y) {
            let (mut new_x, mut new_y) = (*x, *y);
            rotation.apply(&mut new_x, &mut new_y);
            (*x, *y) = (new_x, new_y);
        }
    }

    /// Reverses the order of the first `count`.
    pub(super) fn reverse(&mut self, count: usize) {
        for first in 0..count / 2 {
            let [x, y] = self.pair(first, count - 1 - first);
            x.swap_with_slice(y);
        }
    }
}
