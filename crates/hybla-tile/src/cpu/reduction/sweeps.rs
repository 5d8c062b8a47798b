//! [`SweepKernels`] on the CPU.
//!
//! Each thread packs a strip of X's columns into row-major panels. Four reflectors of successive
//! sweeps cover nearly the same rows, so they are applied together, from a tile of registers.

use num_traits::{One, Zero};

use crate::cpu::pack::{copy, pack_tall};
use crate::cpu::scratch::Scratch;
use crate::cpu::simd::{TILE_VECTORS, Vector, with_vectors};
use crate::cpu::team::Cut;
use crate::cpu::{CpuKernels, Outcome, Team};
use crate::interruption::checkpoint;
use crate::{Block, Scalar, SweepKernels, Sweeps, spans};

const AT_ONCE: usize = 4;
/// The rows that they cover, in so many panels, stay in the first cache.
const MOST_PANELS: usize = 5;
/// Room for those rows, in whole vectors.
const ROWS: usize = (Sweeps::WIDEST_BAND + AT_ONCE - 1).next_multiple_of(16);

impl SweepKernels for CpuKernels<'_> {
    fn apply_sweeps(&mut self, storage: Block, x: Block) -> Outcome {
        let sweeps = Sweeps::stored_in(&storage, x.rows());
        with_vectors!(x.element(), apply(self.team, &sweeps, storage, x));
        Ok(())
    }
}

pub(super) fn apply<V: Vector>(team: &dyn Team, sweeps: &Sweeps, storage: Block, x: Block) {
    let each = x.cols().div_ceil(V::HEIGHT * MOST_PANELS * team.size());
    let strips = Cut::aligned(x.cols(), each * team.size(), V::HEIGHT);
    team.for_each(strips.count(), &|index| {
        let strip = x.part(.., strips.range(index)).t();
        let (order, panels) = (strip.cols(), strip.rows().div_ceil(V::HEIGHT));
        let scratch = Scratch::new::<V::Entry>(panels * V::HEIGHT * order);
        // SAFETY: the scratch has room for the panels, and nothing else uses it.
        unsafe {
            pack_tall::<V>(&strip, scratch.start());
            V::enabled(
                #[inline(always)]
                || apply_to_panels::<V>(sweeps, storage, scratch.start(), panels),
            );
        }
        let packed = scratch.block(x.element(), [V::HEIGHT, panels * order], V::HEIGHT);
        for (panel, rows) in spans(strip.rows(), V::HEIGHT).enumerate() {
            let from = packed.part(..rows.len(), panel * order..(panel + 1) * order);
            copy::<V>(&from, &strip.part(rows, ..));
        }
    });
}

/// A reflector comes after those of later sweeps at its own step and at earlier ones.
#[inline(always)]
unsafe fn apply_to_panels<V: Vector>(
    sweeps: &Sweeps,
    storage: Block,
    x: *mut V::Entry,
    panels: usize,
) {
    let (Sweeps { order, band, group }, storage) = (*sweeps, storage.entries::<V::Entry>());
    let mut bundle = Bundle::new();
    for first in (0..sweeps.groups()).rev().map(|index| index * group) {
        checkpoint();
        for step in 0..sweeps.steps(first) {
            let (top, col) = (sweeps.first_row(first, step), sweeps.place(first, step).1);
            let present = group.min(order - top);
            for offset in (0..present.div_ceil(AT_ONCE)).rev().map(|index| index * AT_ONCE) {
                let rows = (band + AT_ONCE - 1).min(order - top - offset);
                // SAFETY: the reflectors are in the storage, and the rows in the panels.
                unsafe {
                    bundle.load::<V>(storage.at(offset * band, col), band);
                    for panel in 0..panels {
                        bundle.apply::<V>(x.add((panel * order + top + offset) * V::HEIGHT), rows);
                    }
                }
            }
        }
    }
}

/// Reflectors of successive sweeps, each one row below the one before.
struct Bundle<T> {
    v: [[T; ROWS]; AT_ONCE],
    conj_v: [[T; ROWS]; AT_ONCE],
    tau: [T; AT_ONCE],
    /// vᵢᴴvⱼ, for i < j.
    overlaps: [[T; AT_ONCE]; AT_ONCE],
}

impl<T: Scalar> Bundle<T> {
    fn new() -> Self {
        let (zero, rows) = (T::zero(), [[T::zero(); ROWS]; AT_ONCE]);
        Self { v: rows, conj_v: rows, tau: [zero; _], overlaps: [[zero; _]; _] }
    }

    #[inline(always)]
    fn conj_v(&self) -> &[[T; ROWS]; AT_ONCE] {
        if T::ELEMENT.is_complex() { &self.conj_v } else { &self.v }
    }

    #[inline(always)]
    unsafe fn load<V: Vector<Entry = T>>(&mut self, stored: *const T, band: usize) {
        for index in 0..AT_ONCE {
            let (from, to) = (stored.wrapping_add(index * band), &mut self.v[index][index..]);
            // SAFETY: the caller vouches for the reflectors, and `to` is longer than any.
            unsafe {
                match band {
                    Sweeps::WIDEST_BAND => {
                        from.copy_to_nonoverlapping(to.as_mut_ptr(), Sweeps::WIDEST_BAND)
                    }
                    _ => from.copy_to_nonoverlapping(to.as_mut_ptr(), band),
                }
                (self.tau[index], to[0]) = (*from, One::one());
            }
            for row in 0..if T::ELEMENT.is_complex() { ROWS } else { 0 } {
                self.conj_v[index][row] = self.v[index][row].conj();
            }
        }
        let vectors = (Sweeps::WIDEST_BAND + AT_ONCE - 1).div_ceil(V::LANES);
        for later in 1..AT_ONCE {
            for earlier in 0..later {
                let (x, y) = (self.conj_v()[earlier].as_ptr(), self.v[later].as_ptr());
                let mut sum = V::splat(Zero::zero());
                for row in (0..vectors).map(|vector| vector * V::LANES) {
                    // SAFETY: the rows are whole vectors.
                    sum = unsafe { sum.plus_product(V::load(x.add(row)), V::load(y.add(row))) };
                }
                self.overlaps[earlier][later] = sum.sum();
            }
        }
    }

    /// The last reflector is applied first.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "the indices must unroll into registers")]
    unsafe fn apply<V: Vector<Entry = T>>(&self, x: *mut T, rows: usize) {
        let (rows, conj_v) = (rows.min(ROWS), self.conj_v());
        let at = |row: usize, part: usize| x.wrapping_add(row * V::HEIGHT + part * V::LANES);
        let mut weights = [[V::zero(); TILE_VECTORS]; AT_ONCE];
        let mut entries = [V::zero(); TILE_VECTORS];
        // SAFETY: the caller vouches for the rows.
        unsafe {
            for row in 0..rows {
                for part in 0..TILE_VECTORS {
                    entries[part] = V::load(at(row, part));
                }
                for index in 0..AT_ONCE {
                    let factor = V::splat(conj_v[index][row]);
                    for part in 0..TILE_VECTORS {
                        weights[index][part] =
                            weights[index][part].plus_product(entries[part], factor).in_order();
                    }
                }
            }
            for index in (0..AT_ONCE).rev() {
                for part in 0..TILE_VECTORS {
                    let mut weight = weights[index][part];
                    for later in (index + 1..AT_ONCE).rev() {
                        let overlap = V::splat(self.overlaps[index][later]);
                        weight = weight.minus_product(weights[later][part], overlap);
                    }
                    weights[index][part] = weight.times(V::splat(self.tau[index]));
                }
            }
            for row in 0..rows {
                for part in 0..TILE_VECTORS {
                    entries[part] = V::load(at(row, part));
                }
                for index in 0..AT_ONCE {
                    let factor = V::splat(self.v[index][row]);
                    for part in 0..TILE_VECTORS {
                        entries[part] =
                            entries[part].minus_product(factor, weights[index][part]).in_order();
                    }
                }
                for part in 0..TILE_VECTORS {
                    entries[part].store(at(row, part));
                }
            }
        }
    }
}
