//! A panel of LDLᵀ, whose rows a gang shares. `cuda/ldl.cu` is its twin.
//!
//! A pivot may come from any later column. So the matrix is left as it is, and a column is brought
//! up to date only when the rule looks at it.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use num_complex::ComplexFloat;
use num_traits::Zero;

use super::Team;
use super::gang::with_gang;
use super::simd::Vector;
use super::team::Cut;
use crate::block::Entries;
use crate::indefinite::{
    Divisor, Mirror, PENDING, PairInverse, Pivot, Search, is_passed_over, lower_view, records_in,
    runs_backwards, size,
};
use crate::interruption::checkpoint_in;
use crate::{Block, Scalar};

/// With fewer, the threads spend their time waiting for each other.
const FEWEST_ROWS_PER_THREAD: usize = 320;
/// The vectors that are updated together, to hide each other's latency.
const GROUP: usize = 4;

/// The row of a share's largest entry.
#[derive(Default)]
#[repr(align(128))]
struct Offer(AtomicUsize);

/// [`crate::FactorizationKernels::ldl_panel`].
pub(super) fn factor_panel<V: Vector>(team: &dyn Team, a: Block, pivots: Block, workspace: Block) {
    let (order, width) = (a.rows(), pivots.rows());
    with_gang(team, order / FEWEST_ROWS_PER_THREAD, &|gang| {
        // SAFETY: only the leader uses them.
        let records = unsafe { &mut *records_in(&pivots) };
        let (shares, lower) = (Cut::new(order, gang.size()), lower_view(a));
        let panel = Panel::<V::Entry> {
            a: lower.entries_mut(),
            strides: [lower.row_stride(), lower.col_stride()],
            workspace: workspace.entries_mut(),
            mirror: Mirror::of(&a),
            runs_backwards: runs_backwards(&a),
            start: usize::from(records[0] != PENDING),
            width,
            shares,
            offers: (0..shares.count()).map(|_| Offer::default()).collect(),
        };
        let mut next = panel.start;
        // SAFETY: the caller has checked the shapes, and each step stays inside the panel.
        unsafe {
            while next + usize::from(width < order) < width {
                checkpoint_in(&a);
                let (pivot, sizes) = panel.choose::<V>(gang, next);
                match is_passed_over(sizes) {
                    true => panel.pass_over(next),
                    false => panel.eliminate::<V>(gang, pivot),
                }
                pivot.record(records);
                next = pivot.last + 1;
            }
            if width < order {
                panel.finish::<V>(gang, next);
            }
        }
    });
}

/// Its methods need rows and columns that it has, and that no other thread is writing.
struct Panel<'a, T> {
    a: Entries<'a, T>,
    strides: [isize; 2],
    workspace: Entries<'a, T>,
    mirror: Mirror,
    runs_backwards: bool,
    /// The first column that the panel before has not factored.
    start: usize,
    width: usize,
    shares: Cut,
    offers: Vec<Offer>,
}

impl<T: Scalar> Panel<'_, T> {
    #[inline(always)]
    fn l(&self, row: usize, col: usize) -> *mut T {
        self.workspace.at(row, col)
    }

    #[inline(always)]
    fn w(&self, row: usize, col: usize) -> *mut T {
        self.workspace.at(row, self.width + col)
    }

    /// An entry of one of the two columns that the rule has looked at.
    #[inline(always)]
    fn candidate(&self, row: usize, which: usize) -> *mut T {
        self.workspace.at(row, 2 * self.width + which)
    }

    /// Gives each share its number, and its rows from `top` on.
    #[inline(always)]
    fn share(&self, gang: &dyn Team, top: usize, work: impl Fn(usize, Range<usize>) + Sync) {
        let piece = |share: usize| {
            let rows = self.shares.range(share);
            work(share, top.clamp(rows.start, rows.end)..rows.end);
        };
        match self.shares.count() {
            1 => piece(0),
            count => gang.for_each_share(count, &piece),
        }
    }

    /// Also gives the sizes in column `first`.
    unsafe fn choose<V: Vector<Entry = T>>(
        &self,
        gang: &dyn Team,
        first: usize,
    ) -> (Pivot, [f64; 2]) {
        let order = self.order();
        // SAFETY: the caller's promise.
        unsafe {
            // `inspect` passes over every NaN, which is right unless a search would start with one.
            let search = |which| Search {
                runs_backwards: self.runs_backwards,
                size_at: move |row| size(*self.candidate(row, which)),
            };
            let ([diagonal, mut largest], mut row) = self.inspect::<V>(gang, first, first, 0);
            if let Some(start) = search(0).leading_nan(first + 1..order) {
                (row, largest) = (start, f64::NAN);
            }
            let pivot = Pivot::choose(first, [diagonal, largest], row, || {
                let [rival, beside] = self.inspect::<V>(gang, first, row, 1).0;
                let sides = [first..row, row + 1..order];
                match sides.iter().any(|rows| search(1).leading_nan(rows.clone()).is_some()) {
                    true => [rival, search(1).largest_beside(sides)],
                    false => [rival, beside.max(largest)],
                }
            });
            (pivot, [diagonal, largest])
        }
    }

    fn order(&self) -> usize {
        self.shares.range(self.shares.count() - 1).end
    }

    /// Makes a candidate of column `col`, from row `top` on. Gives the sizes of its diagonal entry
    /// and of its largest other one, and the row of that.
    unsafe fn inspect<V: Vector<Entry = T>>(
        &self,
        gang: &dyn Team,
        top: usize,
        col: usize,
        which: usize,
    ) -> ([f64; 2], usize) {
        self.share(gang, top, |share, rows| {
            let offer = V::enabled(
                #[inline(always)]
                // SAFETY: the rows are this thread's alone.
                || unsafe { self.inspect_rows::<V>(rows, top, col, which) },
            );
            self.offers[share].0.store(offer.unwrap_or(col), Relaxed);
        });
        // SAFETY: the other threads have finished.
        let size_at = |row| size(unsafe { *self.candidate(row, which) });
        let (mut best, mut largest) = (col, 0.0);
        for row in self.offers.iter().map(|offer| offer.0.load(Relaxed)).filter(|&row| row != col) {
            if size_at(row) > largest || self.runs_backwards && size_at(row) == largest {
                (best, largest) = (row, size_at(row));
            }
        }
        ([size_at(col), largest], best)
    }

    #[inline(always)]
    unsafe fn inspect_rows<V: Vector<Entry = T>>(
        &self,
        rows: Range<usize>,
        top: usize,
        col: usize,
        which: usize,
    ) -> Option<usize> {
        let (to, [down, across]) = (self.candidate(0, which), self.strides);
        let (split, mirror) = (col.clamp(rows.start, rows.end), self.mirror);
        // SAFETY: the caller's promise. Above the diagonal, the column is stored as a row.
        unsafe {
            let (above, below) = (split - rows.start, rows.end - split);
            let in_row = (self.a.at(col, rows.start), across);
            copy_line(in_row, (to.add(rows.start), 1), above, |entry| mirror.image(entry));
            copy_line((self.a.at(split, col), down), (to.add(split), 1), below, |entry| entry);

            let mut row = rows.start;
            while row < rows.end {
                row += match (rows.end - row) / V::LANES {
                    GROUP.. => self.update::<V, GROUP>(to, row, None, top, col),
                    2.. => self.update::<V, 2>(to, row, None, top, col),
                    1 => self.update::<V, 1>(to, row, None, top, col),
                    0 => self.update::<V, 1>(to, row, Some(0..rows.end - row), top, col),
                };
            }
            let diagonal = rows.contains(&col).then(|| to.add(col).replace(T::zero()));
            let column = std::slice::from_raw_parts(to.add(rows.start), rows.len());
            let offer = place_of_largest::<V>(column, self.runs_backwards);
            if let Some(diagonal) = diagonal {
                to.add(col).write(mirror.on_diagonal(diagonal));
            }
            offer.map(|place| rows.start + place)
        }
    }

    /// Applies the columns before `top` to `N` vectors of column `col`, and returns how many rows that is.
    #[inline(always)]
    unsafe fn update<V: Vector<Entry = T>, const N: usize>(
        &self,
        column: *mut T,
        row: usize,
        lanes: Option<Range<usize>>,
        top: usize,
        col: usize,
    ) -> usize {
        // SAFETY: the caller's promise.
        unsafe {
            let mut sums = [V::zero(); N];
            for (part, sum) in sums.iter_mut().enumerate() {
                *sum = V::load_some(column.add(row + part * V::LANES), lanes.clone());
            }
            let pitch = self.l(0, 1).offset_from(self.l(0, 0));
            let (mut l, mut w) = (self.l(row, self.start), self.w(col, self.start));
            for _ in self.start..top {
                let weight = V::splat(*w);
                for (part, sum) in sums.iter_mut().enumerate() {
                    let multipliers = V::load_some(l.add(part * V::LANES), lanes.clone());
                    *sum = sum.minus_product(multipliers, weight);
                }
                (l, w) = (l.wrapping_offset(pitch), w.wrapping_offset(pitch));
            }
            for (part, sum) in sums.into_iter().enumerate() {
                sum.store_some(column.add(row + part * V::LANES), lanes.clone());
            }
        }
        N * V::LANES
    }

    /// Makes the exchange, and turns the candidates into columns of the factors, of L and of W.
    unsafe fn eliminate<V: Vector<Entry = T>>(&self, gang: &dyn Team, pivot: Pivot) {
        let Pivot { first, last, other } = pivot;
        // SAFETY: the caller's promise.
        unsafe {
            if other != last {
                *self.a.at(other, other) = *self.a.at(last, last);
                for col in self.start..first {
                    *self.l(other, col) = *self.l(last, col);
                    *self.w(other, col) = *self.w(last, col);
                }
                for which in 0..2 {
                    self.candidate(last, which).swap(self.candidate(other, which));
                }
            }
            if pivot.is_pair() {
                let pair = [(first, 0), (last, 0), (last, 1)].map(|(i, j)| *self.candidate(i, j));
                [*self.a.at(first, first), *self.a.at(last, first), *self.a.at(last, last)] = pair;
                let inverse = PairInverse::for_multipliers(pair, self.mirror);
                self.write_columns::<V, 2>(gang, pivot, [0, 1], move |row| inverse.after(row));
            } else {
                let which = usize::from(other != last);
                *self.a.at(first, first) = *self.candidate(first, which);
                let divisor = Divisor::for_multipliers(*self.candidate(first, which), self.mirror);
                self.write_columns::<V, 1>(gang, pivot, [which], move |[x]| [divisor.divide(x)]);
                if (*self.candidate(first, which)).is_infinite() {
                    self.omit_from_updates(first);
                }
            }
        }
    }

    unsafe fn pass_over(&self, col: usize) {
        let to = (self.a.at(col, col), self.strides[0]);
        // SAFETY: the caller's promise.
        unsafe {
            copy_line((self.candidate(col, 0), 1), to, self.order() - col, |entry| entry);
            self.omit_from_updates(col);
        }
    }

    unsafe fn omit_from_updates(&self, col: usize) {
        for row in col..self.order() {
            // SAFETY: the caller's promise.
            unsafe { (*self.l(row, col), *self.w(row, col)) = (T::zero(), T::zero()) };
        }
    }

    #[inline(always)]
    unsafe fn write_columns<V: Vector<Entry = T>, const N: usize>(
        &self,
        gang: &dyn Team,
        Pivot { first, last, other }: Pivot,
        candidates: [usize; N],
        multipliers_of: impl Fn([T; N]) -> [T; N] + Copy + Sync,
    ) {
        self.share(gang, last + 1, |_, rows| {
            V::enabled(
                #[inline(always)]
                // SAFETY: the rows are this thread's alone, and so are their images in row `other`.
                || unsafe {
                    let (a, mirror, [down, across]) = (self.a, self.mirror, self.strides);
                    if other != last {
                        let (start, after) = (rows.start, (other + 1).max(rows.start));
                        let above = other.min(rows.end).saturating_sub(start);
                        let (from, to) = (a.at(start, last), a.at(other, start));
                        copy_line((from, down), (to, across), above, |entry| mirror.image(entry));
                        let (from, to) = (a.at(after, last), a.at(after, other));
                        copy_line((from, down), (to, down), rows.end.saturating_sub(after), |x| x);
                    }
                    let from = candidates.map(|which| self.candidate(rows.start, which));
                    let l: [_; N] = std::array::from_fn(|each| self.l(rows.start, first + each));
                    for row in 0..rows.len() {
                        let multipliers = multipliers_of(from.map(|column| *column.add(row)));
                        (0..N).for_each(|each| *l[each].add(row) = multipliers[each]);
                    }
                    for each in 0..N {
                        let (w, a) =
                            (self.w(rows.start, first + each), a.at(rows.start, first + each));
                        copy_line((from[each], 1), (w, 1), rows.len(), |entry| mirror.image(entry));
                        copy_line((l[each], 1), (a, down), rows.len(), |entry| entry);
                    }
                },
            );
        });
    }

    /// Updates a column that is left to the next panel, and readies L and W for the product.
    unsafe fn finish<V: Vector<Entry = T>>(&self, gang: &dyn Team, next: usize) {
        let order = self.order();
        // SAFETY: the caller's promise, and each piece has a column of its own.
        unsafe {
            if next < self.width {
                self.inspect::<V>(gang, next, next, 0);
                let to = (self.a.at(next, next), self.strides[0]);
                copy_line((self.candidate(next, 0), 1), to, order - next, |entry| entry);
            }
            gang.for_each(2 * self.width, &|col| {
                let column = std::slice::from_raw_parts_mut(self.workspace.at(0, col), order);
                if !(self.start..next).contains(&(col % self.width)) {
                    column.fill(T::zero());
                } else if self.runs_backwards {
                    column.reverse();
                }
            });
        }
    }
}

/// Copies entries between two lines, each given by its start and stride.
///
/// # Safety
///
/// Both must have `len` entries, and share none.
#[inline(always)]
unsafe fn copy_line<T: Copy>(
    (from, from_stride): (*mut T, isize),
    (to, to_stride): (*mut T, isize),
    len: usize,
    change: impl Fn(T) -> T,
) {
    macro_rules! with_strides {
        ($from:expr, $to:expr) => {
            for index in 0..len as isize {
                let (from, to) = (
                    from.wrapping_offset(index.wrapping_mul($from)),
                    to.wrapping_offset(index.wrapping_mul($to)),
                );
                // SAFETY: the caller's promise.
                unsafe { *to = change(*from) };
            }
        };
    }
    // Strides that the compiler knows let it use vectors.
    match (from_stride, to_stride) {
        (1, 1) => with_strides!(1, 1),
        (1, -1) => with_strides!(1, -1),
        (-1, 1) => with_strides!(-1, 1),
        (-1, -1) => with_strides!(-1, -1),
        _ => with_strides!(from_stride, to_stride),
    }
}

/// The first or last of the largest entries, unless all are zero or NaN.
#[inline(always)]
fn place_of_largest<V: Vector>(column: &[V::Entry], takes_last: bool) -> Option<usize> {
    #[inline(always)]
    fn vector<V: Vector>(column: &[V::Entry], index: usize) -> V {
        let rest = &column[index * V::LANES..];
        let lanes = if rest.len() < V::LANES { Some(0..rest.len()) } else { None };
        // SAFETY: those lanes are in the slice.
        unsafe { V::load_some(rest.as_ptr(), lanes) }
    }
    let (count, mut largest) = (column.len().div_ceil(V::LANES), V::zero());
    for index in 0..count {
        largest = largest.or_larger_magnitude(vector(column, index));
    }
    let largest = largest.largest();
    if largest.is_zero() {
        return None;
    }
    for turn in 0..count {
        let index = if takes_last { count - 1 - turn } else { turn };
        if let Some(lane) = vector::<V>(column, index).first_of_magnitude(largest) {
            let mut rest = index * V::LANES + lane..column.len().min((index + 1) * V::LANES);
            let is_largest = |&row: &usize| column[row].l1_norm() == largest;
            return if takes_last { rest.rfind(is_largest) } else { rest.next() };
        }
    }
    None
}
