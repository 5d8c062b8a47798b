//! Factors one wave.
//!
//! The kernels eliminate every fully summed column, and test the pivots as they go. A front that
//! fails is summed again from its children. If only its last few pivots failed, the device then
//! stops before them and they are delayed. Otherwise the host eliminates it, with its freer choice.

use std::sync::Arc;

use hybla_runtime::DeviceCall;
use hybla_tile::fronts::{Batch, Child, Front, Pieces, Step, Verdict, rank};
use hybla_tile::{Scalar, Watch};

use super::allocator::Loan;
use super::arena::Cursor;
use super::inputs::{Entries, Positions, factor_pieces, kind};
use super::pairs;
use super::space::{Seat, Seating, Space};
use super::store::{Factored, Kept};
use super::waiting::Waiting;
use crate::analysis::{Method, NO_PARENT};
use crate::factorization::front::Problem;
use crate::support::memory;
use crate::{Error, Result};

/// The device delays at most so many pivots of a front, and one more for each so many that it has.
const MOST_DELAYED: [u32; 2] = [8, 32];

/// What all waves of a factorization share.
pub(super) struct Setting<'a, T> {
    pub(super) problem: &'a Problem<T>,
    pub(super) loan: &'a Loan,
    pub(super) entries: Entries,
    pub(super) positions: Positions,
    /// The pivots between two updates of a whole panel.
    pub(super) band: usize,
}

/// A wave in the works.
pub(super) struct Attempt<'a, T> {
    pub(super) setting: &'a Setting<'a, T>,
    pub(super) seating: &'a Seating,
    pub(super) space: &'a Space,
    /// Beside the seats.
    pub(super) records: Vec<Front>,
    children: Arc<Vec<Child>>,
    /// Its unknowns are in the order of assembly until [`permute`](Self::permute).
    pub(super) factored: Factored,
}

impl<'a, T: Scalar> Attempt<'a, T> {
    /// Describes the fronts, and uploads their children's records and the contributions that are on
    /// the host.
    pub(super) fn new<'w, C: Iterator<Item = (usize, &'w Waiting<T>)> + Clone>(
        setting: &'a Setting<T>,
        (seating, space): (&'a Seating, &'a Space),
        children_of: impl Fn(usize) -> C,
        call: &mut DeviceCall,
    ) -> Result<Self> {
        let (Problem { plan, method, .. }, scratch) = (setting.problem, space.scratch.address());
        let count = seating.seats.len();
        memory::require(384 * count + 128 * seating.children + 24 * seating.unknowns);
        let (mut records, mut fronts) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let (mut children, mut arriving, mut unknowns, mut origins) = (
            Vec::with_capacity(seating.children),
            Vec::new(),
            Vec::with_capacity(seating.unknowns),
            0,
        );
        for &Seat { index, layout, values, border, upper, arrivals } in &seating.seats {
            let (first_child, mut delayed, mut arrivals) =
                (children.len(), 0, Cursor { bytes: arrivals });
            for (child, waiting) in children_of(index) {
                let own = waiting.delayed()[0].len() as u32;
                let landing = setting.positions.landing(plan, child, [own, delayed]);
                children.push(match waiting {
                    Waiting::Device(rest) => {
                        Child { pieces: rest.pieces, landing, pivots: rest.pivots }
                    }
                    Waiting::Host(contribution) => {
                        let border = scratch + arrivals.place::<T>(contribution.values.len());
                        // SAFETY: the seating left room for it there.
                        arriving.push(unsafe { pairs::entries(&contribution.values, border) });
                        let height = own + plan.tree.border(child).len() as u32;
                        Child {
                            pieces: Pieces { border, height, ..Pieces::default() },
                            landing,
                            pivots: 0,
                        }
                    }
                });
                delayed += own;
            }

            let (summed, first_unknown) = (layout.summed as u32, unknowns.len());
            for side in 0..1 + usize::from(*method == Method::Lu) {
                if delayed > 0 {
                    children_of(index)
                        .for_each(|(_, child)| unknowns.extend(child.delayed()[side]));
                }
                unknowns.extend(plan.tree.columns(index).map(|col| col as u32));
            }
            let (stored, entries) = (
                factor_pieces::<T>(layout, space.factors.address() + values),
                plan.assembly.entries(index),
            );
            records.push(Front {
                pieces: Pieces {
                    upper: if *method == Method::Ldlt { scratch + upper } else { stored.upper },
                    border: space.borders[border.0].address() + border.1,
                    ..stored
                },
                diagonal: stored.upper,
                origins: scratch + seating.records.origins + origins * size_of::<u32>(),
                targets: setting.entries.targets.address() + entries.start * size_of::<[u32; 2]>(),
                values: setting.entries.values.address() + entries.start * size_of::<T>(),
                entries: entries.len(),
                first_child: first_child as u32,
                children: (children.len() - first_child) as u32,
                pivots: summed,
                delayed,
            });
            let (index, first_value) = (index as u32, values / size_of::<T>());
            fronts.push(Kept {
                index,
                pivots: summed,
                summed,
                negatives: 0,
                first_value,
                first_unknown,
                first_origin: origins,
            });
            origins += if *method == Method::Cholesky { 0 } else { 2 * layout.summed };
        }

        // SAFETY: the seating left room for them there.
        let pair = unsafe { pairs::records(&children, scratch + seating.records.children) };
        call.upload(&[&arriving[..], &[pair]].concat()).map_err(Error::Runtime)?;
        let (span, entries) = (Arc::clone(&space.factors), seating.factor_bytes / size_of::<T>());
        let factored = Factored { span, entries, fronts, unknowns, origins: vec![0; origins] };
        Ok(Self { setting, seating, space, records, children: Arc::new(children), factored })
    }

    /// Runs the kernels until every front has passed, or is summed and waits for the host.
    /// Returns the seats of those that wait.
    pub(super) fn eliminate(&mut self, call: &mut DeviceCall) -> Result<Vec<usize>> {
        let (mut pending, mut for_host): (Vec<usize>, _) =
            ((0..self.records.len()).collect(), Vec::new());
        while !pending.is_empty() {
            let (verdicts, mut failed) = (self.launch(&pending, call)?, Vec::new());
            for (&seat, Verdict { safe_pivots, negatives }) in pending.iter().zip(verdicts) {
                let (kept, pivots) =
                    (&mut self.factored.fronts[seat], &mut self.records[seat].pivots);
                (kept.pivots, kept.negatives) = (safe_pivots, negatives);
                if safe_pivots == *pivots {
                    continue;
                }
                let tree = &self.setting.problem.plan.tree;
                if self.setting.problem.method == Method::Cholesky {
                    let col = tree.columns(kept.index as usize).start + safe_pivots as usize;
                    return Err(Error::NotPositiveDefinite { index: tree.order[col] as usize });
                }
                let may_delay = *pivots == kept.summed
                    && tree.parents[kept.index as usize] != NO_PARENT
                    && kept.summed - safe_pivots <= MOST_DELAYED[0] + kept.summed / MOST_DELAYED[1];
                *pivots = if may_delay { safe_pivots } else { 0 };
                for_host.extend((!may_delay).then_some(seat));
                failed.push(seat);
            }
            failed.sort_by_key(|&seat| rank(self.records[seat].pivots));
            pending = failed;
        }
        let address = self.space.scratch.address() + self.seating.records.origins;
        // SAFETY: the seating left room for them there.
        let origins = unsafe { pairs::records_mut(&mut self.factored.origins, address) };
        call.download(&[origins]).map_err(Error::Runtime)?;
        self.permute();
        Ok(for_host)
    }

    fn launch(&self, seats: &[usize], call: &mut DeviceCall) -> Result<Vec<Verdict>> {
        let fronts: Vec<Front> = seats.iter().map(|&seat| self.records[seat]).collect();
        let (scratch, places, band) =
            (self.space.scratch.address(), self.seating.records, self.setting.band);
        // SAFETY: the seating left room for them there.
        let pair = unsafe { pairs::records(&fronts, scratch + places.fronts) };
        call.upload(&[pair]).map_err(Error::Runtime)?;

        let (children, method) = (Arc::clone(&self.children), kind(self.setting.problem));
        let pivoting = self.setting.problem.pivoting;
        let largest_multiplier = pivoting.threshold(self.setting.problem.method).recip();
        let watch = Watch::current();
        let launched = call.run("fronts", move |kernels| {
            let batch = Batch {
                element: T::ELEMENT,
                method,
                fronts: (&fronts, scratch + places.fronts),
                children: (&children, scratch + places.children),
                verdicts: scratch + places.verdicts,
                orders: scratch + places.orders,
                negligible: pivoting.negligible::<T>(),
                largest_multiplier,
            };
            let mut steps =
                Step::sequence(fronts[0].pivots, band).take_while(|_| !watch.is_cancelled());
            // SAFETY: the records were uploaded. They describe this wave's space, the inputs and the
            // children, all of which the caller holds until the kernels have run.
            steps.try_for_each(|step| unsafe {
                kernels.factor_fronts(&batch.reached_by(step), step)
            })
        });
        launched.map_err(Error::Runtime)?;

        let mut verdicts = vec![Verdict::default(); seats.len()];
        // SAFETY: the seating left room for them there.
        let pair = unsafe { pairs::records_mut(&mut verdicts, scratch + places.verdicts) };
        call.download(&[pair]).map_err(Error::Runtime).map(|()| verdicts)
    }

    /// Puts the unknowns in the order in which the kernels left them.
    fn permute(&mut self) {
        let Factored { fronts, unknowns, origins, .. } = &mut self.factored;
        let sides = match self.setting.problem.method {
            Method::Cholesky => return,
            Method::Ldlt => 1,
            Method::Lu => 2,
        };
        let assembled = unknowns.clone();
        for (kept, side) in fronts.iter().flat_map(|kept| (0..sides).map(move |side| (kept, side)))
        {
            let summed = kept.summed as usize;
            let (first, origins) =
                (kept.first_unknown + side * summed, &origins[kept.first_origin + side * summed..]);
            for (unknown, &origin) in unknowns[first..][..summed].iter_mut().zip(origins) {
                *unknown = assembled[first + origin as usize];
            }
        }
    }

    /// Where each child's delayed rows begin in its parent.
    pub(super) fn first_delayed(&self, seat: usize) -> impl Iterator<Item = u32> {
        let Front { first_child, children, .. } = self.records[seat];
        self.children[first_child as usize..][..children as usize]
            .iter()
            .map(|child| child.landing.first_delayed)
    }
}
