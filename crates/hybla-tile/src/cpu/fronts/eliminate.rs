//! One step's pivots. Each function needs what [`factor_step`](super::factor_step) is promised.

use std::cmp::Reverse;

use ndarray::Array2;

use super::{Square, array, inverse, mirror};
use crate::Scalar;
use crate::fronts::{Batch, Front, Method, STEP, Verdict, WINDOW};

/// For the window's rows and then its columns: where each came from.
type Order = [[u8; WINDOW]; 2];

/// Pivots are ranked by these bits of their size, so that rounding seldom changes the choice.
const RANKED_BITS: u32 = 0x7fff_f000;

fn size<T: Scalar>(value: T) -> f64 {
    let [re, im] = [value.to_coefficient().re.abs(), value.to_coefficient().im.abs()];
    if im > re || im.is_nan() { im } else { re }
}

/// The step's pivots, and the window's order.
fn extent(batch: &Batch, front: &Front, first: usize) -> (usize, usize) {
    let count = STEP.min(front.pivots as usize - first);
    let candidates = WINDOW.min(front.pieces.summed as usize - first);
    (count, if batch.method == Method::Cholesky { count } else { candidates })
}

/// A copy of the window, in which a chosen row or column is frozen where it lies.
struct Window<T> {
    entries: Array2<T>,
    method: Method,
    /// The rows, and the columns, that have not been chosen.
    open: [Vec<usize>; 2],
}

impl<T: Scalar> Window<T> {
    fn at(&self, row: usize, col: usize) -> T {
        match self.entries[[row, col]] {
            _ if self.method != Method::Lu && row < col => mirror(self.at(col, row), self.method),
            entry if self.method.is_hermitian() && row == col => T::from_real(entry.re()),
            entry => entry,
        }
    }

    /// The largest open entry of some kind, as its rank, row and column.
    fn best(&self, is_wanted: impl Fn(usize, usize) -> bool) -> Option<(f32, usize, usize)> {
        let [rows, cols] = &self.open;
        let entries = cols.iter().flat_map(|&col| rows.iter().map(move |&row| (row, col)));
        let rank = |row, col| (size(self.at(row, col)) as f32).to_bits() & RANKED_BITS;
        let ranked = entries.filter(|&(row, col)| is_wanted(row, col));
        let best = ranked.map(|(row, col)| (rank(row, col), Reverse((col, row)))).max();
        best.map(|(rank, Reverse((col, row)))| (f32::from_bits(rank), row, col))
    }

    /// The rows and columns of the next pivot, by Bunch and Parlett's rule if it is symmetric.
    fn next_pivot(&self, may_pair: bool) -> [Vec<usize>; 2] {
        let single = self.best(|row, col| match self.method {
            Method::Lu => true,
            Method::Cholesky => row == col && row == self.open[0][0],
            _ => row == col,
        });
        let (single, row, col) = single.expect("a candidate is left");
        match self.best(|row, col| self.method.is_ldlt() && may_pair && row > col) {
            Some((coupling, late, early)) if 2.0 * single < coupling => {
                [0; 2].map(|_| vec![early, late])
            }
            _ => [vec![row], vec![col]],
        }
    }

    /// A row's entries of L in a pivot's columns.
    fn multipliers(&self, row: usize, [rows, cols]: &[Vec<usize>; 2]) -> [T; 2] {
        let &[early, late] = &cols[..] else {
            return [self.at(row, cols[0]).divided_by(self.at(rows[0], cols[0])), T::zero()];
        };
        let pivot = [self.at(early, early), self.at(late, early), self.at(late, late)];
        times_inverse([self.at(row, early), self.at(row, late)], pivot, self.method)
    }

    fn eliminate(&mut self, pivot: &[Vec<usize>; 2]) {
        (0..2).for_each(|side| self.open[side].retain(|index| !pivot[side].contains(index)));
        for &row in &self.open[0] {
            let multipliers = self.multipliers(row, pivot);
            for &col in self.open[1].iter().filter(|&&col| self.method == Method::Lu || col <= row)
            {
                for (&multiplier, &pivot_row) in multipliers.iter().zip(&pivot[0]) {
                    let term = multiplier * self.at(pivot_row, col);
                    self.entries[[row, col]] -= term;
                }
            }
        }
    }
}

fn times_inverse<T: Scalar>([x, y]: [T; 2], pivot: [T; 3], method: Method) -> [T; 2] {
    let [top, bottom] = inverse(pivot, method);
    [0, 1].map(|col| x * top[col] + y * bottom[col])
}

pub(super) unsafe fn choose<T: Scalar>(
    batch: &Batch,
    front: &Front,
    first: usize,
    order: &mut Order,
    verdict: &mut Verdict,
) {
    let (method, (count, width)) = (batch.method, extent(batch, front, first));
    // SAFETY: the caller's promise.
    let square = unsafe { Square::<T>::of(&front.pieces) };
    let entries = Array2::from_shape_fn([width; 2], |(i, j)| square.get(first + i, first + j));
    let original = Window { entries: entries.clone(), method, open: Default::default() };
    let mut window = Window { entries, method, open: [0; 2].map(|_| (0..width).collect()) };

    let (mut pivots, mut slot) = (Vec::new(), 0);
    while slot < count {
        let pivot = window.next_pivot(slot + 1 < count);
        let (is_pair, entry) =
            (pivot[0].len() == 2, window.at(pivot[0][pivot[0].len() - 1], pivot[1][0]));
        let real = entry.to_coefficient().re;
        let is_safe =
            (if method == Method::Cholesky { real } else { size(entry) }) > batch.negligible;
        if !is_safe {
            verdict.safe_pivots = verdict.safe_pivots.min((first + slot) as u32);
        }
        verdict.negatives += u32::from(method == Method::HermitianLdlt && (is_pair || real < 0.0));
        window.eliminate(&pivot);
        slot += pivot[0].len();
        pivots.push(pivot);
    }

    let [rows, cols]: [Vec<usize>; 2] = [0, 1].map(|side| {
        pivots.iter().flat_map(|pivot| &pivot[side]).chain(&window.open[side]).copied().collect()
    });
    let columns =
        pivots.iter().flat_map(|pivot| (0..pivot[0].len()).map(move |half| (pivot, half)));
    let columns: Vec<_> = columns.collect();
    for (j, &col) in cols.iter().enumerate() {
        for (i, &row) in rows.iter().enumerate().skip(if method == Method::Lu { 0 } else { j }) {
            let value = match columns.get(j).filter(|_| i < count) {
                None => original.at(row, col),
                _ if method == Method::Cholesky => {
                    window.at(row, col).divided_by(T::from_real(window.at(col, col).re()).sqrt())
                }
                _ if i <= j => window.at(row, col),
                Some((pivot, _)) if pivot[0].contains(&row) => T::zero(),
                Some((pivot, half)) => window.multipliers(row, pivot)[*half],
            };
            square.set(first + i, first + j, value);
        }
    }
    if method == Method::Cholesky {
        return;
    }

    let summed = front.pieces.summed as usize;
    // SAFETY: the caller's promise.
    let origins = unsafe { array::<u32>(front.origins, 2 * summed) };
    for ((origins, order), sources) in origins.chunks_mut(summed).zip(order).zip([&rows, &cols]) {
        let moved: Vec<u32> = sources.iter().map(|&source| origins[first + source]).collect();
        origins[first..][..width].copy_from_slice(&moved);
        order.iter_mut().zip(sources).for_each(|(place, &source)| *place = source as u8);
    }
    if method.is_ldlt() {
        // SAFETY: the caller's promise.
        let diagonal = unsafe { array::<[T; 2]>(front.diagonal, summed) };
        for (entries, ([own, _], half)) in diagonal[first..].iter_mut().zip(columns) {
            let below = own.get(half + 1).map_or(T::zero(), |&late| window.at(late, own[half]));
            *entries = [window.at(own[half], own[half]), below];
        }
    }
}

pub(super) unsafe fn apply<T: Scalar>(
    batch: &Batch,
    front: &Front,
    first: usize,
    order: &Order,
    verdict: &mut Verdict,
) {
    let (method, (count, width)) = (batch.method, extent(batch, front, first));
    let stored_pivots = if method.is_ldlt() { first + count } else { 0 };
    // SAFETY: the caller's promise.
    let (square, diagonal) =
        unsafe { (Square::<T>::of(&front.pieces), array::<[T; 2]>(front.diagonal, stored_pivots)) };
    let factored = Array2::from_shape_fn([count; 2], |(i, j)| square.get(first + i, first + j));
    let lines = (0..first).chain(first + count..front.pieces.height as usize);

    for (line, is_row) in lines.flat_map(|line| [(line, false), (line, true)]) {
        let is_later = line > first;
        if method != Method::Lu && is_row != is_later {
            continue;
        }
        let place = |j: usize| if is_row { (line, first + j) } else { (first + j, line) };
        let get = |j: usize| square.get(place(j).0, place(j).1);
        let set = |j: usize, value: T| square.set(place(j).0, place(j).1, value);
        // Lines through the window were put in order when the pivots were chosen.
        if method != Method::Cholesky && !(first..first + width).contains(&line) {
            let sources = &order[usize::from(is_row)][..width];
            let moved: Vec<T> = sources.iter().map(|&source| get(source.into())).collect();
            moved.into_iter().enumerate().for_each(|(j, value)| set(j, value));
        }
        if !is_later {
            continue;
        }

        let (mut x, is_u): (Vec<T>, _) =
            ((0..count).map(get).collect(), method == Method::Lu && is_row);
        for j in 0..count {
            let solved = if is_u || method == Method::Cholesky {
                x[j].divided_by(factored[[j, j]])
            } else {
                x[j]
            };
            x[j] = solved;
            for (later, entry) in x.iter_mut().enumerate().skip(j + 1) {
                *entry -= solved
                    * if is_u {
                        factored[[j, later]]
                    } else {
                        mirror(factored[[later, j]], method)
                    };
            }
        }
        let mut j = 0;
        while j < count {
            let multipliers = match diagonal.get(first + j) {
                None => vec![x[j]],
                Some(&[a, b]) if size(b) > 0.0 => {
                    times_inverse([x[j], x[j + 1]], [a, b, diagonal[first + j + 1][0]], method)
                        .into()
                }
                Some(&[a, _]) => vec![x[j].divided_by(a)],
            };
            let is_safe = multipliers.iter().all(|&entry| size(entry) <= batch.largest_multiplier);
            if !is_safe && is_row && method != Method::Cholesky {
                verdict.safe_pivots = verdict.safe_pivots.min((first + j) as u32);
            }
            for multiplier in multipliers {
                if method.is_ldlt() {
                    square.set(first + j, line, mirror(x[j], method));
                }
                set(j, multiplier);
                j += 1;
            }
        }
    }
}
