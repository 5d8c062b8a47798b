//! Unblocked LU of a few contiguous columns, whose rows a gang shares.
//!
//! It is Crout's order, which writes each entry only twice. In one pass over its rows, a thread
//! divides the previous column by its pivot, updates the next, and looks for the pivot of that.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use num_complex::ComplexFloat;
use num_traits::Zero;

use crate::cpu::Team;
use crate::cpu::simd::{Lines, Vector};
use crate::cpu::team::Cut;
use crate::interruption::checkpoint_in;
use crate::scalar::normal_reciprocal;
use crate::{Block, Scalar};

pub(super) const WIDEST: usize = 16;
/// The vectors that are updated together, to hide each other's latency.
const GROUP: usize = 4;

/// The row that a thread offers as the pivot.
#[derive(Default)]
#[repr(align(128))]
struct Offer(AtomicUsize);

pub(super) fn factor<V: Vector>(gang: &dyn Team, a: Block, pivots: Block) {
    assert!(a.row_stride() == 1 && a.cols() <= WIDEST.min(a.rows()));
    let (rows, cols, distances) = (a.rows(), a.cols(), pivots.entries_mut::<u64>());
    let shares = Cut::new(rows, gang.size());
    let offers: Vec<Offer> = (1..shares.count()).map(|_| Offer::default()).collect();
    let (own_offer, strip) = (Offer::default(), lines_of::<V::Entry>(&a));
    let mut pass = Pass { a, col: 0, divisor: Zero::zero(), u: [Zero::zero(); WIDEST] };

    for col in 0..=cols {
        checkpoint_in(&a);
        pass.col = col;
        let run_share = |share: usize| {
            let rows = shares.range(share);
            let best = pass.run::<V>(rows.start.max(col)..rows.end).unwrap_or(col);
            share.checked_sub(1).map_or(&own_offer, |other| &offers[other]).0.store(best, Relaxed);
        };
        match shares.count() {
            1 => run_share(0),
            count => gang.for_each_share(count, &run_share),
        }
        if col == cols {
            break;
        }
        // SAFETY: all entries are inside the strip, and the other threads have finished with it.
        unsafe {
            // Starting from the diagonal and taking only larger entries gives LAPACK's choice.
            let magnitude = |row: usize| strip.at(row, col).read().l1_norm();
            let offered =
                [&own_offer].into_iter().chain(&offers).map(|offer| offer.0.load(Relaxed));
            let pivot_row = offered
                .fold(col, |best, row| if magnitude(row) > magnitude(best) { row } else { best });
            distances.set(col, 0, (pivot_row - col) as u64);
            (0..cols)
                .for_each(|each| std::ptr::swap(strip.at(col, each), strip.at(pivot_row, each)));
            pass.divisor = strip.at(col, col).read();
            if col + 1 < cols {
                pass.solve_for_u::<V>(col + 1);
            }
        }
    }
}

fn lines_of<T: Scalar>(a: &Block) -> Lines<T> {
    Lines { start: a.entries_mut::<T>().at(0, 0), pitch: a.col_stride() }
}

/// What the threads need to know to bring one column up to date.
struct Pass<'a, T> {
    a: Block<'a>,
    /// One beyond the last for the pass that only divides.
    col: usize,
    /// The pivot of the column before.
    divisor: T,
    /// The column's entries above the diagonal.
    u: [T; WIDEST],
}

impl<T: Scalar> Pass<'_, T> {
    /// Rounds as the rows below do, so that a repeated row cancels exactly.
    ///
    /// # Safety
    ///
    /// The column must be in the strip, which nobody else may be using.
    unsafe fn solve_for_u<V: Vector<Entry = T>>(&mut self, col: usize) {
        let strip = lines_of::<T>(&self.a);
        V::enabled(
            #[inline(always)]
            // SAFETY: the caller's promise.
            || unsafe {
                for row in 0..col {
                    let mut entry = strip.at(row, col).read();
                    for (earlier, &known) in self.u[..row].iter().enumerate() {
                        entry = V::entry_minus_product(entry, strip.at(row, earlier).read(), known);
                    }
                    self.u[row] = entry;
                    strip.at(row, col).write(entry);
                }
            },
        );
    }

    /// Returns the first of the rows with the largest entry, unless all are zero or NaN.
    fn run<V: Vector<Entry = T>>(&self, rows: Range<usize>) -> Option<usize> {
        let (strip, col) = (lines_of::<T>(&self.a), self.col);
        assert!(rows.end <= self.a.rows() && col <= self.a.cols());
        if rows.is_empty() {
            return None;
        }
        let reciprocal = normal_reciprocal(self.divisor);
        V::enabled(
            #[inline(always)]
            // SAFETY: the rows are inside the strip, and are this thread's alone.
            || unsafe {
                if reciprocal.is_none() && !self.divisor.is_zero() {
                    for at in rows.clone().map(|row| strip.at(row, col - 1)) {
                        at.write(at.read().divided_by(self.divisor));
                    }
                }
                let mut rows_of = RowPass {
                    strip,
                    col,
                    u: &self.u,
                    scale: reciprocal.map(V::splat),
                    updates: col < self.a.cols(),
                    largest: V::zero(),
                };
                let lanes =
                    |top: usize| rows.start.saturating_sub(top)..V::LANES.min(rows.end - top);
                let first = rows.start - rows.start % V::LANES;
                let mut top = first;
                while top < rows.end {
                    let whole = if top < rows.start { 0 } else { (rows.end - top) / V::LANES };
                    top += match whole {
                        GROUP.. => rows_of.vectors::<GROUP>(top, None),
                        2.. => rows_of.vectors::<2>(top, None),
                        1 => rows_of.vectors::<1>(top, None),
                        0 => rows_of.vectors::<1>(top, Some(lanes(top))),
                    };
                }
                let largest = rows_of.largest.largest();
                if largest.is_zero() {
                    return None;
                }
                let mut top = first;
                while top < rows.end {
                    let is_whole = top >= rows.start && top + V::LANES <= rows.end;
                    let x = V::load_some(strip.at(top, col), (!is_whole).then(|| lanes(top)));
                    if let Some(lane) = x.first_of_magnitude(largest) {
                        return Some(top + lane);
                    }
                    top += V::LANES;
                }
                None
            },
        )
    }
}

struct RowPass<'u, V: Vector> {
    strip: Lines<V::Entry>,
    col: usize,
    u: &'u [V::Entry; WIDEST],
    /// What the column before has yet to be multiplied by.
    scale: Option<V>,
    updates: bool,
    largest: V,
}

impl<V: Vector> RowPass<'_, V> {
    /// Passes over `N` vectors, or some lanes of one, and returns how many rows that is.
    #[inline(always)]
    unsafe fn vectors<const N: usize>(&mut self, top: usize, lanes: Option<Range<usize>>) -> usize {
        let (strip, col) = (self.strip, self.col);
        let at = |part: usize, col: usize| strip.at(top + part * V::LANES, col);
        // SAFETY: the caller vouches for the rows.
        unsafe {
            let (mut x, mut previous) = ([V::zero(); N], [V::zero(); N]);
            for (part, previous) in previous.iter_mut().enumerate().filter(|_| col > 0) {
                *previous = V::load_some(at(part, col - 1), lanes.clone());
                if let Some(scale) = self.scale {
                    *previous = previous.times(scale);
                    previous.store_some(at(part, col - 1), lanes.clone());
                }
            }
            if !self.updates {
                return N * V::LANES;
            }
            for (part, x) in x.iter_mut().enumerate() {
                *x = V::load_some(at(part, col), lanes.clone());
            }
            if let Some((&last, others)) = self.u[..col].split_last() {
                for (earlier, &weight) in others.iter().enumerate() {
                    for (part, x) in x.iter_mut().enumerate() {
                        *x = x.minus_product(
                            V::load_some(at(part, earlier), lanes.clone()),
                            V::splat(weight),
                        );
                    }
                }
                for (part, x) in x.iter_mut().enumerate() {
                    *x = x.minus_product(previous[part], V::splat(last));
                    x.store_some(at(part, col), lanes.clone());
                }
            }
            for x in x {
                self.largest = self.largest.or_larger_magnitude(x);
            }
        }
        N * V::LANES
    }
}
