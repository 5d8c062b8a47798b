//! The factors that stay on the device, and the solve with them.

use std::ops::Range;
use std::sync::Arc;

use hybla_runtime::{Lease, Outpost, Visit};
use hybla_tile::fronts::{Address, Factor, Method as Kind, SolveStep, Sweep, Tail, rank};
use hybla_tile::{Block, DeviceError, Element, Kernels, Scalar, spans};
use ndarray::Array2;
use parking_lot::Mutex;

use super::arena::{Cursor, Span};
use super::inputs::{Positions, factor_pieces, kind};
use super::pairs;
use super::store::Factored;
use crate::bulk::{fill_columns, update};
use crate::front::Problem;
use crate::statistics::Outline;
use crate::storage::{entries, entries_mut, zeros};
use crate::{Error, Method, Result};

/// More right-hand sides than this at once take more memory and no less time.
const MOST_SIDES: usize = 128;
const ABSENT: u32 = u32::MAX;

/// The top of the tree: with each front it holds all above it.
pub(crate) struct Resident {
    outpost: Outpost,
    program: Arc<Program>,
    /// The unknown of each pivot's row and of its column, in the tree's numbering.
    unknowns: [Vec<u32>; 2],
    /// Their inverses, with [`ABSENT`] for the host's unknowns.
    slots: [Vec<u32>; 2],
    /// For each front of the tree, its record.
    records: Vec<u32>,
    /// The negative eigenvalues of its part of a Hermitian D.
    pub(crate) negatives: usize,
    /// Room for one right-hand side, so that a solve never fails for lack of memory.
    reserve: Mutex<Lease>,
    _memory: (Lease, Positions, Vec<Arc<Span>>),
}

/// What the cuBLAS worker needs for a solve.
struct Program {
    method: Kind,
    element: Element,
    factors: Vec<Factor>,
    /// Ranges of them, from the leaves up.
    waves: Vec<Range<usize>>,
    /// Of the factors' records, and the tails'.
    addresses: [Address; 2],
    pivot_rows: usize,
    tail_rows: usize,
}

/// The memory that waves need besides their values in order to stay.
pub(super) struct Lodging {
    fronts: usize,
    records: Lease,
    /// The offsets of the factors' records, the tails' and the places.
    offsets: [usize; 3],
    reserve: Lease,
}

impl Lodging {
    /// `None` if there is no room, or nothing to stay.
    pub(super) fn find<T: Scalar>(
        problem: &Problem<T>,
        waves: &[Factored],
        outpost: &Outpost,
    ) -> Option<Self> {
        let (fronts, tree) = (waves.iter().flat_map(|wave| &wave.fronts), &problem.plan.tree);
        let rows = fronts
            .clone()
            .map(|kept| kept.summed as usize + tree.border(kept.index as usize).len());
        let (count, mut cursor) =
            (waves.iter().map(|wave| wave.fronts.len()).sum(), Cursor::default());
        let places = waves.iter().map(|wave| wave.origins.len()).sum();
        let offsets = [
            cursor.place::<Factor>(count),
            cursor.place::<Tail>(count),
            cursor.place::<u32>(places),
        ];
        let reserve =
            (count > 0).then(|| outpost.lease(rows.sum::<usize>() * size_of::<T>()))??;
        Some(Self { fronts: count, records: outpost.lease(cursor.bytes)?, offsets, reserve })
    }
}

impl Resident {
    /// `first_delayed` tells where each front's delayed rows begin in its parent.
    pub(super) fn new<T: Scalar>(
        problem: &Problem<T>,
        (waves, first_delayed): (Vec<Factored>, &[u32]),
        (positions, lodging): (Positions, Lodging),
        visit: &mut Visit,
    ) -> Result<Self> {
        let (plan, is_lu) = (&problem.plan, problem.method == Method::Lu);
        let [for_factors, for_tails, for_places] =
            lodging.offsets.map(|offset| lodging.records.address() + offset);
        let (mut factors, mut tails, mut places) = (
            Vec::<Factor>::with_capacity(lodging.fronts),
            Vec::with_capacity(lodging.fronts),
            Vec::new(),
        );
        let lens = [plan.tree.order.len(), if is_lu { plan.tree.order.len() } else { 0 }];
        let (mut records, mut unknowns) =
            (vec![ABSENT; plan.tree.fronts()], lens.map(Vec::with_capacity));
        let (mut ranges, mut spans, mut tail_rows, mut negatives) = (Vec::new(), Vec::new(), 0, 0);
        for mut wave in waves {
            wave.fronts.sort_by_key(|kept| rank(kept.pivots));
            ranges.push(factors.len()..factors.len() + wave.fronts.len());
            for kept in &wave.fronts {
                let [index, pivots, summed] =
                    [kept.index, kept.pivots, kept.summed].map(|count| count as usize);
                let (first_child, delayed) = (tails.len(), summed - plan.tree.columns(index).len());
                for child in plan.assembly.children(index).iter().map(|&child| child as usize) {
                    tails.extend(factors.get(records[child] as usize).map(|factor| Tail {
                        landing: positions.landing(
                            plan,
                            child,
                            [factor.pieces.summed - factor.pivots, first_delayed[child]],
                        ),
                        first: factor.first_tail,
                        len: (factor.pieces.height - factor.pivots) as usize,
                    }));
                }
                let layout = problem.layout(index, delayed);
                let pieces = factor_pieces::<T>(
                    layout,
                    wave.span.address() + kept.first_value * size_of::<T>(),
                );
                records[index] = factors.len() as u32;
                factors.push(Factor {
                    pieces,
                    diagonal: pieces.upper,
                    places: if wave.origins.is_empty() {
                        0
                    } else {
                        for_places + size_of_val(&places[..])
                    },
                    first_pivot: unknowns[0].len(),
                    first_tail: tail_rows,
                    first_child: first_child as u32,
                    children: (tails.len() - first_child) as u32,
                    pivots: kept.pivots,
                    delayed: delayed as u32,
                });
                for side in 0..1 + usize::from(is_lu) {
                    unknowns[side]
                        .extend(&wave.unknowns[kept.first_unknown + side * summed..][..pivots]);
                    if !wave.origins.is_empty() {
                        let first = places.len();
                        places.resize(first + summed, 0);
                        let origins = &wave.origins[kept.first_origin + side * summed..][..summed];
                        origins
                            .iter()
                            .zip(0u32..)
                            .for_each(|(&origin, place)| places[first + origin as usize] = place);
                    }
                }
                (tail_rows, negatives) =
                    (tail_rows + layout.height() - pivots, negatives + kept.negatives as usize);
            }
            spans.push(wave.span);
        }
        // SAFETY: the lodging has room for them there.
        let pairs = unsafe {
            [
                pairs::records(&factors, for_factors),
                pairs::records(&tails, for_tails),
                pairs::records(&places, for_places),
            ]
        };
        visit.upload(&pairs).map_err(Error::Runtime)?;

        let slots = [0, 1].map(|side| {
            let mut slots = vec![ABSENT; lens[side]];
            unknowns[side]
                .iter()
                .zip(0..)
                .for_each(|(&unknown, slot)| slots[unknown as usize] = slot);
            slots
        });
        let program = Program {
            method: kind(problem),
            element: T::ELEMENT,
            factors,
            waves: ranges,
            addresses: [for_factors, for_tails],
            pivot_rows: unknowns[0].len(),
            tail_rows,
        };
        Ok(Self {
            outpost: visit.outpost().clone(),
            program: Arc::new(program),
            unknowns,
            slots,
            records,
            negatives,
            reserve: Mutex::new(lodging.reserve),
            _memory: (lodging.records, positions, spans),
        })
    }

    /// `None` if the host holds the front.
    pub(crate) fn outline(&self, front: usize) -> Option<Outline> {
        let Factor { pieces, pivots, .. } =
            self.program.factors.get(self.records[front] as usize)?;
        let [eliminated, delayed, border] =
            [*pivots, pieces.summed - pivots, pieces.height - pieces.summed]
                .map(|count| count as usize);
        Some(Outline { eliminated, delayed, border })
    }

    /// Both sweeps over its fronts. It reads y at their pivot rows and fills x at their pivot columns,
    /// or the other way round for LU's transpose. Both are column-major.
    pub(crate) fn substitute<T: Scalar>(
        &self,
        is_transposed: bool,
        y: &Array2<T>,
        x: &mut Array2<T>,
    ) -> Result {
        let mut visit = self.outpost.visit("sparse solve").map_err(Error::Runtime)?;
        let (program, (len, sides)) = (&self.program, y.dim());
        let bytes_per_side = (program.pivot_rows + program.tail_rows) * size_of::<T>();
        let affordable = Outpost::largest_lease_within(self.outpost.room()) / bytes_per_side.max(1);
        let (width, reserve) = (sides.min(MOST_SIDES).min(affordable), self.reserve.try_lock());
        let own = (width > usize::from(reserve.is_some()))
            .then(|| self.outpost.lease(width * bytes_per_side))
            .flatten();
        let reserve = own.is_none().then(|| reserve.unwrap_or_else(|| self.reserve.lock()));
        let (width, address) = match (&own, &reserve) {
            (Some(lease), _) => (width, lease.address()),
            (None, reserve) => (1, reserve.as_ref().expect("it stands in").address()),
        };

        let side = |is_cols: bool| usize::from(is_cols && program.method == Kind::Lu);
        let (unknowns, slots) =
            (&self.unknowns[side(is_transposed)], &self.slots[side(!is_transposed)]);
        for cols in spans(sides, width) {
            let (mut pivot_rows, y) =
                (zeros::<T>([program.pivot_rows, cols.len()])?, &entries(y)[cols.start * len..]);
            fill_columns(&mut pivot_rows, |slot, col| y[col * len + unknowns[slot] as usize]);
            // SAFETY: the lease has room for this many sides, and begins with the pivots' rows.
            let pair = unsafe { pairs::entries_mut(entries_mut(&mut pivot_rows), address) };
            let (shared, count) = (Arc::clone(program), cols.len());
            // SAFETY: the same, and `self` holds all else that the records name.
            let solve = move |kernels: &mut dyn Kernels| unsafe {
                shared.run(kernels, is_transposed, count, address)
            };
            let solved = visit.upload(&[pair]).and_then(|()| visit.run("substitution", solve));
            solved.and_then(|()| visit.download(&[pair])).map_err(Error::Runtime)?;

            let columns = entries_mut(x)[cols.start * len..].chunks_mut(len);
            for (x, solved) in columns.zip(entries(&pivot_rows).chunks(program.pivot_rows.max(1))) {
                update(x, |unknown, x| {
                    *x = solved.get(slots[unknown] as usize).copied().unwrap_or(*x)
                });
            }
        }
        Ok(())
    }
}

impl Program {
    /// # Safety
    ///
    /// The records and all that they name must be on the device, and `sides` right-hand sides at `address`.
    unsafe fn run(
        &self,
        kernels: &mut dyn Kernels,
        is_transposed: bool,
        sides: usize,
        address: Address,
    ) -> std::result::Result<(), DeviceError> {
        let shape = [self.pivot_rows, sides];
        // SAFETY: the caller's promise.
        let pivot_rows =
            unsafe { Block::from_raw(address as _, self.element, shape, [1, shape[0] as isize]) };
        let sweep = |fronts: &Range<usize>, is_backward: bool| Sweep {
            method: self.method,
            factors: (
                &self.factors[fronts.clone()],
                self.addresses[0] + fronts.start * size_of::<Factor>(),
            ),
            tails: self.addresses[1],
            pivot_rows,
            tail_rows: address + pivot_rows.bytes(),
            is_backward,
            uses_upper: self.method == Kind::Lu && is_backward != is_transposed,
        };

        let forward =
            self.waves.iter().map(|wave| sweep(wave, false)).map(|sweep| (sweep, sweep.steps()));
        let turn = (sweep(&(0..self.factors.len()), false), vec![SolveStep::Turn]);
        let backward = self
            .waves
            .iter()
            .rev()
            .map(|wave| sweep(wave, true))
            .map(|sweep| (sweep, sweep.steps()));
        forward.chain([turn]).chain(backward).try_for_each(|(sweep, steps)| {
            // SAFETY: the caller's promise.
            steps
                .iter()
                .try_for_each(|step| unsafe { kernels.solve_fronts(&sweep.reached_by(step), step) })
        })
    }
}
