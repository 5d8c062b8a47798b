//! The records and the launches of a solve with the waves that stay on the device.

use std::ops::Range;

use hybla_runtime::DeviceCall;
use hybla_tile::fronts::{Address, Factor, Method as Kind, SolveStep, Sweep, Tail, rank};
use hybla_tile::{Block, DeviceError, Element, Kernels, Scalar};

use super::allocator::{Loan, Plot};
use super::arena::Cursor;
use super::inputs::{Positions, factor_pieces, kind};
use super::pairs;
use super::store::{Factored, Kept};
use crate::analysis::{Method, Outline};
use crate::factorization::front::Problem;
use crate::{Error, Result};

pub(super) struct Program {
    pub(super) method: Kind,
    element: Element,
    /// In the order of their pivots' rows.
    pub(super) factors: Vec<Factor>,
    /// For each front of the tree, its place among them, or one beyond their end.
    numbers: Vec<u32>,
    /// Ranges of them, from the leaves up.
    waves: Vec<Range<usize>>,
    pub(super) pivot_rows: usize,
    pub(super) tail_rows: usize,
    records: Records,
    positions: Positions,
}

/// The device's memory for a program's records.
pub(super) struct Records {
    _lease: Plot,
    factors: Address,
    tails: Address,
    places: Address,
}

impl Records {
    /// `None` if there is no room.
    pub(super) fn lease(waves: &[Factored], loan: &Loan) -> Option<Self> {
        let fronts = waves.iter().map(|wave| wave.fronts.len()).sum();
        let (places, mut cursor) =
            (waves.iter().map(|wave| wave.origins.len()).sum(), Cursor::default());
        let offsets = [
            cursor.place::<Factor>(fronts),
            cursor.place::<Tail>(fronts),
            cursor.place::<u32>(places),
        ];
        let lease = loan.lease(cursor.bytes)?;
        let [factors, tails, places] = offsets.map(|offset| lease.address() + offset);
        Some(Self { _lease: lease, factors, tails, places })
    }
}

impl Program {
    /// Puts each wave's fronts in the order of their pivots' rows. `first_delayed` tells where each
    /// front's delayed rows begin in its parent.
    pub(super) fn new<T: Scalar>(
        problem: &Problem<T>,
        (waves, first_delayed): (&mut [Factored], &[u32]),
        (records, positions): (Records, Positions),
        call: &mut DeviceCall,
    ) -> Result<Self> {
        let count = waves.iter().map(|wave| wave.fronts.len()).sum();
        let mut program = Self {
            method: kind(problem),
            element: T::ELEMENT,
            factors: Vec::with_capacity(count),
            numbers: vec![u32::MAX; problem.plan.tree.fronts()],
            waves: Vec::new(),
            pivot_rows: 0,
            tail_rows: 0,
            records,
            positions,
        };
        let (mut tails, mut places) = (Vec::with_capacity(count), Vec::new());
        for wave in waves {
            wave.fronts.sort_by_key(|kept| rank(kept.pivots));
            program.waves.push(program.factors.len()..program.factors.len() + wave.fronts.len());
            for kept in &wave.fronts {
                let children = tails.len();
                tails.extend(program.tails_of(problem, kept.index as usize, first_delayed));
                program.add(problem, (wave, kept), children..tails.len(), &mut places);
            }
        }
        let Records { factors: for_factors, tails: for_tails, places: for_places, .. } =
            program.records;
        // SAFETY: the lease has room for them there.
        let pairs = unsafe {
            [
                pairs::records(&program.factors, for_factors),
                pairs::records(&tails, for_tails),
                pairs::records(&places, for_places),
            ]
        };
        call.upload(&pairs).map_err(Error::Runtime)?;
        Ok(program)
    }

    /// `None` if the host holds the front.
    pub(super) fn outline(&self, front: usize) -> Option<Outline> {
        let Factor { pieces, pivots, .. } = self.factor(front)?;
        let counts = [*pivots, pieces.summed - pivots, pieces.height - pieces.summed];
        let [eliminated, delayed, border] = counts.map(|count| count as usize);
        Some(Outline { eliminated, delayed, border })
    }

    /// Both sweeps, for `sides` right-hand sides whose pivots' rows are at `address`.
    ///
    /// # Safety
    ///
    /// The waves' values must be on the device, and there must be room for the tails after those
    /// rows.
    pub(super) unsafe fn run(
        &self,
        kernels: &mut dyn Kernels,
        is_transposed: bool,
        (sides, address): (usize, Address),
    ) -> std::result::Result<(), DeviceError> {
        let (shape, strides) = ([self.pivot_rows, sides], [1, self.pivot_rows as isize]);
        // SAFETY: the caller's promise.
        let pivot_rows = unsafe { Block::from_raw(address as _, self.element, shape, strides) };
        let sweep = |fronts: &Range<usize>, is_backward: bool| Sweep {
            method: self.method,
            factors: (
                &self.factors[fronts.clone()],
                self.records.factors + fronts.start * size_of::<Factor>(),
            ),
            tails: self.records.tails,
            pivot_rows,
            tail_rows: address + pivot_rows.bytes(),
            is_backward,
            uses_upper: self.method == Kind::Lu && is_backward != is_transposed,
        };
        let mut launch = |sweep: Sweep, steps: Option<Vec<SolveStep>>| {
            steps.unwrap_or_else(|| sweep.steps()).iter().try_for_each(|step| {
                // SAFETY: the caller's promise. The records were uploaded, and `self` holds them.
                unsafe { kernels.solve_fronts(&sweep.reached_by(step), step) }
            })
        };
        self.waves.iter().try_for_each(|wave| launch(sweep(wave, false), None))?;
        launch(sweep(&(0..self.factors.len()), false), Some(vec![SolveStep::Turn]))?;
        self.waves.iter().rev().try_for_each(|wave| launch(sweep(wave, true), None))
    }

    fn factor(&self, front: usize) -> Option<&Factor> {
        self.factors.get(self.numbers[front] as usize)
    }

    /// Those of a front's children that are on the device. The host adds the others' by itself.
    fn tails_of<T>(
        &self,
        problem: &Problem<T>,
        front: usize,
        first_delayed: &[u32],
    ) -> impl Iterator<Item = Tail> {
        problem.plan.assembly.children(front).iter().filter_map(move |&child| {
            let Factor { pieces, pivots, first_tail, .. } = *self.factor(child as usize)?;
            let delayed = [pieces.summed - pivots, first_delayed[child as usize]];
            let landing = self.positions.landing(&problem.plan, child as usize, delayed);
            Some(Tail { landing, first: first_tail, len: (pieces.height - pivots) as usize })
        })
    }

    fn add<T: Scalar>(
        &mut self,
        problem: &Problem<T>,
        (wave, kept): (&Factored, &Kept),
        tails: Range<usize>,
        places: &mut Vec<u32>,
    ) {
        let [index, pivots, summed] =
            [kept.index, kept.pivots, kept.summed].map(|count| count as usize);
        let delayed = summed - problem.plan.tree.columns(index).len();
        let (layout, is_permuted) =
            (problem.layout(index, delayed), problem.method != Method::Cholesky);
        let pieces =
            factor_pieces::<T>(layout, wave.span.address() + kept.first_value * size_of::<T>());
        self.numbers[index] = self.factors.len() as u32;
        self.factors.push(Factor {
            pieces,
            diagonal: pieces.upper,
            places: if is_permuted { self.records.places + size_of_val(&places[..]) } else { 0 },
            first_pivot: self.pivot_rows,
            first_tail: self.tail_rows,
            first_child: tails.start as u32,
            children: tails.len() as u32,
            pivots: kept.pivots,
            delayed: delayed as u32,
        });
        (self.pivot_rows, self.tail_rows) =
            (self.pivot_rows + pivots, self.tail_rows + layout.height() - pivots);

        let origins =
            if is_permuted { &wave.origins[kept.first_origin..][..2 * summed] } else { &[] };
        for origins in origins.chunks(summed.max(1)) {
            let first = places.len();
            places.resize(first + summed, 0);
            origins
                .iter()
                .zip(0..)
                .for_each(|(&origin, place)| places[first + origin as usize] = place);
        }
    }
}
