//! From a band to tridiagonal or bidiagonal form, by chasing bulges.
//!
//! Step j of a sweep may run once the sweep before has taken step j + 1. So a few sweeps follow
//! each other down the band in one core's cache, and the team's threads follow each other likewise.
//! The arithmetic is the same however they are shared.

use std::ops::Range;

use num_complex::ComplexFloat;
use num_traits::Zero;

use super::passes::{Reflector, project, reflect, reflect_and_clear, reflect_both_sides};
use crate::cpu::Team;
use crate::cpu::scratch::{Scratch, collected, vector_for};
use crate::cpu::simd::{Lines, Vector};
use crate::cpu::team::Progress;
use crate::interruption::checkpoint;
use crate::{Block, Scalar, Sweeps};

/// The fastest vectors get loops of their own for this width, which are unrolled.
const WIDEST: usize = Sweeps::WIDEST_BAND;
/// More sweeps in one piece fetch the band from another core less often, but leave fewer at work.
const SWEEPS_PER_PIECE: Range<usize> = 2..16;

/// Room for a vector of the band's width.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Room<T>([T; WIDEST]);

impl<T: Scalar> Room<T> {
    #[inline(always)]
    fn new() -> Self {
        Self([T::zero(); _])
    }

    #[inline(always)]
    fn start(&mut self) -> *mut T {
        self.0.as_mut_ptr()
    }
}

/// The band with room for the bulges, and with zeros beyond its end so that no block is ragged.
struct Band<T> {
    entries: Lines<T>,
    sweeps: Sweeps,
    _scratch: Scratch,
}

// SAFETY: the order of the steps keeps the threads' entries apart.
unsafe impl<T> Sync for Band<T> {}

impl<T: Scalar> Band<T> {
    /// Column j of `stored` begins in row j − `above`. A lower band is mirrored.
    fn new(stored: Block, above: usize) -> Self {
        let (order, band, from) = (stored.cols(), stored.rows() - 1, stored.entries::<T>());
        let pitch = 3 * band;
        let len = (order + 2 * band) * (pitch + 1);
        let scratch = Scratch::new::<T>(len);
        let entries = Lines { start: scratch.start::<T>(), pitch: pitch as isize };
        // SAFETY: the scratch has this size, which has room for every entry of the band.
        unsafe {
            entries.start.write_bytes(0, len);
            for col in 0..order {
                for row in col.saturating_sub(above)..order.min(col + band + 1 - above) {
                    let entry = from.get(row + above - col, col);
                    if above == 0 {
                        *entries.at(col, row) = entry.conj();
                    }
                    *entries.at(row, col) = entry;
                }
            }
        }
        Self { entries, sweeps: Sweeps::new(T::ELEMENT, order, band), _scratch: scratch }
    }

    fn condense(&self, beside: impl Fn(usize) -> (usize, usize), condensed: Block) {
        let condensed = condensed.entries_mut::<f64>();
        // SAFETY: the entries are in the band or in the zeros after it.
        let real = |(row, col)| unsafe { *self.entries.at(row, col) }.to_coefficient().re;
        for index in 0..self.sweeps.order {
            condensed.set(index, 0, real((index, index)));
            condensed.set(index, 1, real(beside(index)));
        }
    }

    fn check(&self, storage: &Block) {
        if !storage.is_empty() {
            assert!(storage.is_writable() && storage.element() == T::ELEMENT);
            assert_eq!(Sweeps::stored_in(storage, self.sweeps.order).band, self.sweeps.band);
        }
    }

    /// # Safety
    ///
    /// The storage must have been [checked](Self::check).
    #[inline(always)]
    unsafe fn keep(&self, h: Reflector<T>, len: usize, storage: &Block, at: Step) {
        if !storage.is_empty() {
            let (row, col) = self.sweeps.place(at.sweep, at.step);
            let place = storage.address(row, col).cast::<T>();
            // SAFETY: each reflector has a place of its own.
            unsafe {
                place.copy_from_nonoverlapping(h.v, len);
                place.write(h.tau);
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Step {
    sweep: usize,
    step: usize,
}

/// The reflector that a sweep takes from one step to the next. A step works on a copy on its own
/// stack, which the compiler can then keep in registers.
#[derive(Clone, Copy)]
struct Carried<T> {
    tau: T,
    rooms: [Room<T>; 2],
}

impl<T: Scalar> Carried<T> {
    #[inline(always)]
    fn new() -> Self {
        Self { tau: T::zero(), rooms: [Room::new(); 2] }
    }

    #[inline(always)]
    fn reflector(&mut self) -> Reflector<T> {
        let [v, conj_v] = &mut self.rooms;
        let mut h = Reflector::new([v.start(), conj_v.start()]);
        h.tau = self.tau;
        h
    }
}

pub(super) fn to_tridiagonal<V: Vector>(
    team: &dyn Team,
    stored: Block,
    storage: Block,
    condensed: Block,
) {
    let band = Band::<V::Entry>::new(stored, 0);
    band.check(&storage);
    run_sweeps(team, &band.sweeps, |at, carried| {
        V::enabled(
            #[inline(always)]
            // SAFETY: the step's turn has come, and the storage was checked.
            || unsafe {
                match band.sweeps.band {
                    WIDEST if V::MULTIPLIES => {
                        hermitian_step::<V>(&band, WIDEST, at, carried, &storage)
                    }
                    width => hermitian_step::<V>(&band, width, at, carried, &storage),
                }
            },
        )
    });
    band.condense(|index| (index + 1, index), condensed);
}

pub(super) fn to_bidiagonal<V: Vector>(
    team: &dyn Team,
    stored: Block,
    storages: [Block; 2],
    condensed: Block,
) {
    let band = Band::<V::Entry>::new(stored, stored.rows() - 1);
    storages.iter().for_each(|storage| band.check(storage));
    run_sweeps(team, &band.sweeps, |at, carried| {
        V::enabled(
            #[inline(always)]
            // SAFETY: the step's turn has come, and the storages were checked.
            || unsafe {
                match band.sweeps.band {
                    WIDEST if V::MULTIPLIES => {
                        general_step::<V>(&band, WIDEST, at, carried, &storages)
                    }
                    width => general_step::<V>(&band, width, at, carried, &storages),
                }
            },
        )
    });
    band.condense(|index| (index, index + 1), condensed);
}

/// Clears the first column of the block below the last diagonal block, and reflects the next.
#[inline(always)]
unsafe fn hermitian_step<V: Vector>(
    band: &Band<V::Entry>,
    width: usize,
    at: Step,
    carried: &mut Carried<V::Entry>,
    storage: &Block,
) {
    let (mut before, mut after, mut spare) = (*carried, Carried::<V::Entry>::new(), Room::new());
    let (top, mut h, w) =
        (band.sweeps.first_row(at.sweep, at.step), after.reflector(), spare.start());
    let block = band.entries.from(top, if at.step == 0 { at.sweep } else { top - width });
    // SAFETY: the blocks lie in the band, and no other thread uses them now.
    unsafe {
        // Whole squares need no masks. All but the last column of this one were in the last sweep's.
        let square = band.entries.from(top, top);
        for row in 0..width - 1 {
            *square.at(row, width - 1) = (*square.at(width - 1, row)).conj();
        }
        let beta = if at.step == 0 {
            h.v.copy_from_nonoverlapping(block.start, width);
            h.generate(width)
        } else {
            reflect_and_clear::<V>(block, [width; 2], &mut h, before.reflector(), w)
        };
        block.start.write_bytes(0, width);
        block.start.write(beta);
        band.keep(h, width, storage, at);
        reflect_both_sides::<V>(square, width, h, w);
    }
    *carried = Carried { tau: h.tau, ..after };
}

/// Clears the first row of the block beside the last diagonal block, and the next one's first column.
#[inline(always)]
unsafe fn general_step<V: Vector>(
    band: &Band<V::Entry>,
    width: usize,
    at: Step,
    carried: &mut Carried<V::Entry>,
    storages: &[Block; 2],
) {
    let (mut before, mut after, mut own) = (*carried, Carried::<V::Entry>::new(), Carried::new());
    let (mut left, mut right, mut spare) = (after.reflector(), own.reflector(), Room::new());
    let (top, shape, w) = (band.sweeps.first_row(at.sweep, at.step), [width; 2], spare.start());
    let block = band.entries.from(if at.step == 0 { at.sweep } else { top - width }, top);
    // SAFETY: the blocks lie in the band, and no other thread uses them now.
    unsafe {
        if at.step > 0 {
            reflect::<V>(block, shape, Some(before.reflector()), None);
        }
        let beta = right.generate_from_row(block, width);
        if at.step > 0 {
            project::<V>(block, shape, right.conj(), w);
            reflect::<V>(block, shape, None, Some((w, right.conj())));
        }
        for col in 1..width {
            *block.at(0, col) = Zero::zero();
        }
        block.start.write(beta);

        let square = band.entries.from(top, top);
        let beta = reflect_and_clear::<V>(square, shape, &mut left, right.conj(), w);
        square.start.write_bytes(0, width);
        square.start.write(beta);
        band.keep(left, width, &storages[0], at);
        band.keep(right, width, &storages[1], at);
    }
    *carried = Carried { tau: left.tau, ..after };
}

/// Takes every step in its turn.
fn run_sweeps<T: Scalar>(
    team: &dyn Team,
    sweeps: &Sweeps,
    take: impl Fn(Step, &mut Carried<T>) + Sync,
) {
    let (mut pieces, mut first) = (vector_for(sweeps.order), 0);
    while first + 1 < sweeps.order {
        // A thread must stay as many steps behind the one before as that has sweeps, and it is
        // given half as many again so that it seldom waits.
        let count = (2 * sweeps.steps(first) / (3 * team.size())).saturating_sub(1);
        let count = count.clamp(SWEEPS_PER_PIECE.start, SWEEPS_PER_PIECE.end);
        pieces.push(first..(first + count).min(sweeps.order - 1));
        first += count;
    }
    // The steps that each piece's last sweep has taken.
    let progress = collected(pieces.iter().map(|_| Progress::default()));
    team.for_each(pieces.len(), &|index| {
        let (piece, unfinished) = (pieces[index].clone(), progress[index].promise());
        checkpoint();
        let mut carried = collected(piece.clone().map(|_| Carried::new()));
        for round in 0..sweeps.steps(piece.start) + piece.len() {
            let needed = |earlier: usize| sweeps.steps(earlier).min(round + 2);
            if index > 0 && !progress[index - 1].wait_for(needed(piece.start - 1)) {
                return;
            }
            for (lag, (sweep, carried)) in piece.clone().zip(&mut carried).enumerate() {
                let Some(step) = round.checked_sub(lag).filter(|&it| it < sweeps.steps(sweep))
                else {
                    continue;
                };
                take(Step { sweep, step }, carried);
                if sweep + 1 == piece.end {
                    progress[index].promise().keep();
                }
            }
        }
        unfinished.keep();
    });
}
