//! Solves a node from its solved halves.

use std::sync::{Mutex, PoisonError};

use super::blocks::{Condensed, Node, Shape, Slot};
use super::deflation::{Deflation, deflate};
use super::equation::{Doubles, Equation, Padded, Root};
use crate::cpu::scratch::collected;
use crate::cpu::secular::{FAR, column_mut};
use crate::cpu::simd::with_doubles;
use crate::cpu::team::worthwhile_pieces;
use crate::cpu::{Alone, Team};
use crate::interruption::checkpoint;
use crate::{Block, Secular};

/// The terms of one pass that are worth handing to another thread.
const TERMS_IN_A_PIECE: usize = 1 << 14;
/// As many take as long in a product.
const MULTIPLY_ADDS_PER_TERM: f64 = 16.0;

pub(super) struct Merge {
    pub(super) deflation: Deflation,
    roots: Vec<Root>,
    z: Padded,
    /// What [`Equation::measure`] gave for each root.
    measures: Vec<[f64; 4]>,
}

impl Merge {
    /// Replaces the halves' slots with the node's.
    pub(super) fn new(
        team: &dyn Team,
        matrix: &Condensed,
        node: &Node,
        slots: &mut [Slot],
    ) -> Self {
        let deflation = deflate(matrix, node, slots);
        with_doubles!(Self::solve(team, matrix, deflation, slots))
    }

    fn solve<V: Doubles>(
        team: &dyn Team,
        matrix: &Condensed,
        deflation: Deflation,
        slots: &mut [Slot],
    ) -> Self {
        let (poles, count) = (deflation.kept.iter(), deflation.kept.len());
        let equation = Equation {
            is_squared: matrix.shape == Shape::Bidiagonal,
            poles: Padded::new(poles.clone().map(|pole| pole.value), FAR),
            weights: Padded::new(poles.clone().map(|pole| deflation.rho * pole.z * pole.z), 0.0),
        };
        let epsilon = (matrix.epsilon / 16.0).max(f64::EPSILON);
        let roots = tabulate::<V, _>(
            team,
            count,
            #[inline(always)]
            |index| equation.root::<V>(index, epsilon),
        );
        let origins = Padded::new(roots.iter().map(|root| root.origin), FAR);
        let offsets = Padded::new(roots.iter().map(|root| root.offset), 0.0);
        let weights = tabulate::<V, _>(
            team,
            count,
            #[inline(always)]
            |index| equation.exact_weight::<V>(index, [&origins, &offsets]),
        );
        let z = weights.iter().zip(poles.clone()).map(|(w, pole)| w.sqrt().copysign(pole.z));
        let z = Padded::new(z, 0.0);
        let ends = [0, 1].map(|end| Padded::new(poles.clone().map(|pole| pole.ends[end]), 0.0));
        let measures = tabulate::<V, _>(
            team,
            count,
            #[inline(always)]
            |index| equation.measure::<V>(roots[index], &z, &ends),
        );
        for ((slot, root), &[square, _, first, last]) in slots.iter_mut().zip(&roots).zip(&measures)
        {
            let value = match equation.is_squared {
                true => (root.origin * root.origin + root.offset).sqrt(),
                false => root.origin + root.offset,
            };
            let scale = 1.0 / square.sqrt();
            *slot = Slot { value: value * deflation.unit, ends: [first * scale, last * scale] };
        }
        Self { deflation, roots, z, measures }
    }

    /// A row of the table of poles.
    pub(super) fn pole(&self, index: usize) -> [f64; 2] {
        [self.deflation.kept[index].value, self.z.numbers()[index]]
    }

    /// The table of roots, with slots from `first` on.
    pub(super) fn write_roots(&self, kind: Secular, first: usize, table: Block) {
        let rows = self.roots.iter().zip(&self.measures).enumerate();
        let rows = rows.map(|(index, (root, &[right, left, ..]))| {
            let square = if kind == Secular::LeftVectors { 1.0 + left } else { right };
            [(first + index) as f64, root.origin, root.offset, 1.0 / square.sqrt()]
        });
        write_rows(table, rows);
    }

    /// The table of moves, which undoes the deflation from its end.
    pub(super) fn write_moves(&self, kind: Secular, table: Block) {
        let rows = self.deflation.moves.iter().rev().map(|step| {
            let rotation = step.rotation(kind == Secular::LeftVectors);
            let links = step.links.map_or(-1.0, |links| links as f64);
            [links, step.to as f64, step.from as f64, rotation.cos, rotation.sin]
        });
        write_rows(table, rows);
    }
}

pub(super) fn write_rows<const N: usize>(table: Block, rows: impl Iterator<Item = [f64; N]>) {
    let mut columns: [_; N] = std::array::from_fn(|col| column_mut::<f64>(table, col));
    for (index, row) in rows.enumerate() {
        columns.iter_mut().zip(row).for_each(|(column, number)| column[index] = number);
    }
}

/// `entry` for each index below `count`, each of which is a pass over as many poles.
fn tabulate<V: Doubles, T: Clone + Default + Send>(
    team: &dyn Team,
    count: usize,
    entry: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let mut table = collected(std::iter::repeat_n(T::default(), count));
    let step = (TERMS_IN_A_PIECE / count.max(1)).max(16);
    let multiply_adds = MULTIPLY_ADDS_PER_TERM * (count * count) as f64;
    let team = if worthwhile_pieces(team, multiply_adds) > 1 { team } else { &Alone };
    share(team, table.chunks_mut(step).enumerate(), |(piece, entries)| {
        V::enabled(
            #[inline(always)]
            || {
                for (index, place) in entries.iter_mut().enumerate() {
                    *place = entry(piece * step + index);
                }
            },
        );
    });
    table
}

/// Hands each piece to some thread of the team.
pub(super) fn share<T>(
    team: &dyn Team,
    pieces: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) + Sync,
) {
    let count = pieces.len();
    if count <= 1 {
        return pieces.for_each(work);
    }
    let pieces = Mutex::new(pieces);
    team.for_each(count, &|_| {
        checkpoint();
        let piece = pieces.lock().unwrap_or_else(PoisonError::into_inner).next();
        work(piece.expect("there is one for each index"));
    });
}
