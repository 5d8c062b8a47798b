//! Matrix products: how one is shared among a team, and which loops compute it.

#[cfg(target_arch = "x86_64")]
mod as_real;
mod blocked;
mod faer_state;
mod general;
mod packed;
mod packing_buffer;
mod shared;
#[cfg(test)]
mod tests;
mod thin;
mod tile;

use std::ops::Range;

pub(super) use packed::packed_step;

use super::combine::combine;
use super::scratch::Scratch;
use super::simd::Vector;
use super::team::{Cut, for_each_range, worthwhile_pieces};
use super::{Alone, Team};
use crate::{Block, Coefficient, Order, Structure};

/// More pieces keep a delayed worker from holding up the rest, but smaller ones than this spend
/// too long packing.
const MOST_PIECES_PER_WORKER: usize = 4;
const AMPLE_SIDE: usize = 700;
/// A product is deep when k is this many times the longer side of C.
const DEEP_RATIO: usize = 8;
const SHALLOWEST_SLICE: usize = 512;
const SMALLEST_PIECE_ADDITIONS: usize = 1 << 16;
/// With more of C than this for each worker, cutting C packs little enough.
const LARGEST_SLICED_AREA: usize = 8192;
/// The sums of all slices take no more than this, or else C is cut after all.
const MOST_SLICED_BYTES: usize = 64 << 20;
/// Below these in m, n and k, or in multiply-adds for each worker, sharing B saves too little.
const SMALLEST_SHARING_SHAPE: [usize; 3] = [384, 192, 32];
const SMALLEST_SHARING_WORK: f64 = 8e6;
/// A thinner product takes as long as this, since its time goes into moving its operands.
const THINNEST_SIDE: usize = 16;

/// C ← αAB + βC, on the entries that C stores.
#[derive(Clone, Copy)]
pub(super) struct Product<'b> {
    pub(super) alpha: Coefficient,
    pub(super) a: Block<'b>,
    pub(super) b: Block<'b>,
    pub(super) beta: Coefficient,
    pub(super) c: Block<'b>,
}

/// C ← C − AB.
pub(super) fn subtract_product<V: Vector>(team: &dyn Team, a: Block, b: Block, c: Block) {
    gemm::<V>(team, &Product { alpha: -Coefficient::ONE, a, b, beta: Coefficient::ONE, c });
}

pub(super) fn gemm<V: Vector>(team: &dyn Team, product: &Product) {
    let Product { a, beta, c, .. } = product;
    if c.is_empty() || a.is_empty() {
        if *beta != Coefficient::ONE {
            combine::<V::Entry>(team, Coefficient::ZERO, *c, *beta, *c);
        }
        return;
    }
    match c.order() {
        Order::ColumnMajor => product.share::<V>(team),
        Order::RowMajor => product.transposed().share::<V>(team),
    }
}

impl Product<'_> {
    fn shape(&self) -> [usize; 3] {
        [self.c.rows(), self.c.cols(), self.a.cols()]
    }

    /// Cᵀ ← αBᵀAᵀ + βCᵀ.
    #[inline]
    fn transposed(&self) -> Self {
        Self { a: self.b.t(), b: self.a.t(), c: self.c.t(), ..*self }
    }

    /// Its time, in multiply-adds.
    fn work(&self) -> f64 {
        self.shape().into_iter().map(|len| len.max(THINNEST_SIDE) as f64).product()
    }

    /// Some terms of the sums for a part of C. Only the part with the first terms applies β.
    fn part(&self, rows: Range<usize>, cols: Range<usize>, steps: Range<usize>) -> Self {
        Self {
            alpha: self.alpha,
            beta: if steps.start == 0 { self.beta } else { Coefficient::ONE },
            a: self.a.part(rows.clone(), steps.clone()),
            b: self.b.part(steps, cols.clone()),
            c: self.c.part(rows, cols),
        }
    }

    /// Some rows, unless C stores nothing in them.
    fn stored_part_of(&self, rows: Range<usize>) -> Option<Self> {
        let (a, c) = (self.a.part(rows.clone(), ..), self.c.part(rows, ..));
        c.stores_entries().then_some(Self { a, c, ..*self })
    }

    /// faer has loops of its own for a matrix times a vector, which would waste most of a tile.
    fn suits_tiles<V: Vector>(&self) -> bool {
        V::MULTIPLIES && self.c.row_stride() == 1 && self.c.cols() > 1
    }

    fn share<V: Vector>(&self, team: &dyn Team) {
        let ([m, n, k], work) = (self.shape(), self.work());
        let (pieces, workers) = (worthwhile_pieces(team, work), team.size());
        if pieces == 1 {
            self.multiply_alone::<V>();
        } else if k >= (DEEP_RATIO * m.max(n)).max(2 * SHALLOWEST_SLICE)
            && m * n <= LARGEST_SLICED_AREA * workers
            && self.c.bytes() <= MOST_SLICED_BYTES / (2 * workers)
        {
            self.multiply_in_slices::<V>(team, pieces);
        } else if self.suits_tiles::<V>()
            && [m, n, k].into_iter().zip(SMALLEST_SHARING_SHAPE).all(|(len, least)| len >= least)
            && work >= SMALLEST_SHARING_WORK * workers as f64
        {
            self.multiply_sharing_b::<V>(team);
        } else {
            self.multiply_in_pieces::<V>(team, pieces);
        }
    }

    fn multiply_alone<V: Vector>(&self) {
        if self.is_thin() {
            self.multiply_thin::<V>()
        } else if self.c.rows() < self.c.cols() && self.transposed().is_thin() {
            self.transposed().multiply_thin::<V>()
        } else if self.suits_tiles::<V>() {
            self.multiply_in_blocks::<V>()
        } else {
            self.multiply_by_faer()
        }
    }

    /// Gives each worker as many pieces as the others, and makes them nearly square, which packs the least.
    fn multiply_in_pieces<V: Vector>(&self, team: &dyn Team, most_pieces: usize) {
        let ([m, n, k], workers) = (self.shape(), team.size());
        let ample_pieces = m * n.max(k.min(AMPLE_SIDE)) / AMPLE_SIDE.pow(2);
        let each = match self.c.structure() {
            Structure::General => (ample_pieces / workers).clamp(1, MOST_PIECES_PER_WORKER),
            // The pieces of a triangle are unequal, and some are empty.
            _ => MOST_PIECES_PER_WORKER,
        };
        let count = most_pieces.min(each * workers);
        let perimeter = |&down: &usize| m.div_ceil(down) + n.div_ceil(count / down);
        let divisors = (1..=count).filter(|&down| count.is_multiple_of(down));
        let down = divisors.min_by_key(perimeter).unwrap_or(1);
        let (rows, cols) = (Cut::new(m, down), Cut::aligned(n, count / down, V::WIDTH));
        team.for_each_share(rows.count() * cols.count(), &|index| {
            let (rows, cols) = (rows.range(index % rows.count()), cols.range(index / rows.count()));
            let piece = self.part(rows, cols, 0..k);
            if piece.c.stores_entries() {
                piece.multiply_alone::<V>();
            }
        });
    }

    /// Cuts k. The slices are added in their order, whoever computes them and when.
    fn multiply_in_slices<V: Vector>(&self, team: &dyn Team, most_pieces: usize) {
        let [m, n, k] = self.shape();
        let slices = Cut::new(k, most_pieces.min(k / SHALLOWEST_SLICE).min(2 * team.size()));
        let pitch = m.next_multiple_of(V::LANES);
        let scratch = Scratch::new::<V::Entry>(pitch * n * slices.count());
        let all = scratch.block(self.c.element(), [m, n * slices.count()], pitch);
        let sum_of = |slice: usize| all.part(.., slice * n..(slice + 1) * n);
        team.for_each(slices.count(), &|slice| {
            let part = self.part(0..m, 0..n, slices.range(slice));
            Product { beta: Coefficient::ZERO, c: sum_of(slice), ..part }.multiply_alone::<V>();
        });
        let (total, one) = (sum_of(0), Coefficient::ONE);
        for_each_range(team, n, SMALLEST_PIECE_ADDITIONS / (m * slices.count()), |cols| {
            for terms in (1..slices.count()).map(sum_of) {
                let [terms, total] = [terms, total].map(|sum| sum.part(.., cols.clone()));
                combine::<V::Entry>(&Alone, one, terms, one, total);
            }
        });
        combine::<V::Entry>(team, one, total, self.beta, self.c);
    }
}
