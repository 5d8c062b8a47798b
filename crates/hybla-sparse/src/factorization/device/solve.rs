//! The records and the launches of a solve with the waves that stay on the device.

use std::ops::Range;

use hybla_runtime::DeviceCall;
use hybla_tile::fronts::{Address, Factor, Method as Kind, SolveStep, Sweep, Tail, rank};
use hybla_tile::{Block, DeviceError, Element, Kernels};

use super::allocator::{Allocation, DeviceAllocator};
use super::arena::Cursor;
use super::inputs::{Positions, factor_pieces, kind};
use super::pairs;
use super::store::{FactoredWave, origins_for};
use crate::Result;
use crate::analysis::{FrontShape, Method};
use crate::factorization::front::Problem;
use crate::factorization::storage::Record;

pub(super) struct SolveSchedule {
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

/// The device's memory for a schedule's records.
pub(super) struct Records {
    _lease: Allocation,
    factors: Address,
    tails: Address,
    places: Address,
}

impl Records {
    /// `None` if there is no room.
    pub(super) fn lease(waves: &[FactoredWave], allocator: &DeviceAllocator) -> Option<Self> {
        let fronts = waves.iter().map(|wave| wave.fronts.len()).sum();
        let (origins, mut cursor) =
            (waves.iter().map(|wave| wave.origins.len()), Cursor::default());
        let (factors, tails) = (cursor.place::<Factor>(fronts), cursor.place::<Tail>(fronts));
        let (places, lease) = (cursor.place::<u32>(origins.sum()), allocator.lease(cursor.bytes)?);
        let [factors, tails, places] =
            [factors, tails, places].map(|offset| lease.address() + offset);
        Some(Self { _lease: lease, factors, tails, places })
    }
}

impl SolveSchedule {
    /// Puts each wave's fronts in the order of their pivots' rows. `first_delayed` tells where each
    /// front's delayed rows begin in its parent.
    pub(super) fn new(
        problem: &Problem,
        (waves, first_delayed): (&mut [FactoredWave], &[u32]),
        (records, positions): (Records, Positions),
        call: &mut DeviceCall,
    ) -> Result<Self> {
        let count = waves.iter().map(|wave| wave.fronts.len()).sum();
        let mut schedule = Self {
            method: kind(problem),
            element: problem.element,
            factors: Vec::with_capacity(count),
            numbers: vec![u32::MAX; problem.analysis.tree.fronts()],
            waves: Vec::new(),
            pivot_rows: 0,
            tail_rows: 0,
            records,
            positions,
        };
        let (mut tails, mut places) = (Vec::with_capacity(count), Vec::new());
        for wave in waves {
            wave.fronts.sort_by_key(|stored| rank(stored.eliminated));
            schedule.waves.push(schedule.factors.len()..schedule.factors.len() + wave.fronts.len());
            for stored in &wave.fronts {
                let children = tails.len();
                tails.extend(schedule.tails_of(problem, stored.front as usize, first_delayed));
                schedule.add(problem, (wave, stored), children..tails.len(), &mut places);
            }
        }
        // SAFETY: the lease has room for them there.
        let pairs = unsafe {
            [
                pairs::records(&schedule.factors, schedule.records.factors),
                pairs::records(&tails, schedule.records.tails),
                pairs::records(&places, schedule.records.places),
            ]
        };
        call.upload(&pairs)?;
        Ok(schedule)
    }

    /// `None` if the host holds the front.
    pub(super) fn shape(&self, front: usize) -> Option<FrontShape> {
        let Factor { pieces, pivots, .. } = self.factor(front)?;
        let counts = [*pivots, pieces.summed - pivots, pieces.height - pieces.summed];
        let [eliminated, delayed, border] = counts.map(|count| count as usize);
        Some(FrontShape { eliminated, delayed, border })
    }

    /// Both sweeps, for `nrhs` right-hand sides whose pivots' rows are at `address`.
    ///
    /// # Safety
    ///
    /// The waves' values must be on the device, and there must be room for the tails after those
    /// rows.
    pub(super) unsafe fn run(
        &self,
        kernels: &mut dyn Kernels,
        is_transposed: bool,
        (nrhs, address): (usize, Address),
    ) -> std::result::Result<(), DeviceError> {
        let (shape, strides) = ([self.pivot_rows, nrhs], [1, self.pivot_rows as isize]);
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
    fn tails_of(
        &self,
        problem: &Problem,
        front: usize,
        first_delayed: &[u32],
    ) -> impl Iterator<Item = Tail> {
        problem.analysis.assembly.children(front).iter().filter_map(move |&child| {
            let Factor { pieces, pivots, first_tail, .. } = *self.factor(child as usize)?;
            let delayed = [pieces.summed - pivots, first_delayed[child as usize]];
            let landing = self.positions.landing(&problem.analysis, child as usize, delayed);
            Some(Tail { landing, first: first_tail, len: (pieces.height - pivots) as usize })
        })
    }

    fn add(
        &mut self,
        problem: &Problem,
        (wave, stored): (&FactoredWave, &Record),
        tails: Range<usize>,
        places: &mut Vec<u32>,
    ) {
        let [index, pivots, summed] =
            [stored.front, stored.eliminated, stored.summed].map(|count| count as usize);
        let delayed = summed - problem.analysis.tree.columns(index).len();
        let layout = problem.layout(index, delayed);
        let is_permuted = problem.method != Method::Cholesky;
        let panel = wave.span.address() + stored.first_value * self.element.bytes();
        let pieces = factor_pieces(self.element, layout, panel);
        self.numbers[index] = self.factors.len() as u32;
        self.factors.push(Factor {
            pieces,
            diagonal: pieces.upper,
            places: if is_permuted { self.records.places + size_of_val(&places[..]) } else { 0 },
            first_pivot: self.pivot_rows,
            first_tail: self.tail_rows,
            first_child: tails.start as u32,
            children: tails.len() as u32,
            pivots: stored.eliminated,
            delayed: delayed as u32,
        });
        self.pivot_rows += pivots;
        self.tail_rows += layout.height() - pivots;

        let first_origin = origins_for(problem.method, stored.first_unknown);
        let origins =
            &wave.origins[first_origin..][..origins_for(problem.method, layout.unknowns())];
        for origins in origins.chunks(summed.max(1)) {
            let first = places.len();
            places.resize(first + summed, 0);
            (0..).zip(origins).for_each(|(place, &from)| places[first + from as usize] = place);
        }
    }
}
