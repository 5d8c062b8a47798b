//! Takes the waves in turn, and makes room for each.

use std::collections::VecDeque;
use std::sync::Arc;

use hybla_runtime::DeviceCall;
use hybla_tile::Scalar;

use super::arena::End;
use super::batch::{Attempt, Setting};
use super::space::{Arenas, Seating, Space};
use super::store::{Factored, Store};
use super::waiting::{Delayed, Remainder, Waiting};
use super::waves::Wave;
use crate::Result;
use crate::analysis::{Method, NO_PARENT, Outline};
use crate::factorization::dense::Dense;
use crate::factorization::front::Contribution;
use crate::factorization::progress::Tracker;
use crate::support::memory;

pub(super) struct Walk<'a, 'e, T> {
    pub(super) setting: &'a Setting<'a, T>,
    pub(super) tracker: &'a Tracker,
    /// For the fronts that the host takes over.
    pub(super) dense: &'a mut Dense<'e>,
    /// By front.
    pub(super) waiting: Vec<Option<Waiting<T>>>,
    /// The fronts that left contributions there, in order. Most have been taken since.
    pub(super) left_on_device: VecDeque<u32>,
    /// For each front, where its delayed rows begin in its parent.
    pub(super) first_delayed: Vec<u32>,
    pub(super) store: Store<T>,
    pub(super) arenas: Arenas,
    pub(super) end: End,
    /// Of the fronts that the device eliminated.
    pub(super) multiply_adds: f64,
}

impl<T: Scalar> Walk<'_, '_, T> {
    /// Whether all of a wave's children have been factored.
    pub(super) fn is_ready_for(&self, wave: &Wave) -> bool {
        let mut children = wave.fronts.iter().flat_map(|&front| self.children(front as usize));
        children.all(|&child| self.waiting[child as usize].is_some())
    }

    pub(super) fn accept(&mut self, contribution: Contribution<T>) {
        let front = contribution.front;
        self.waiting[front] = Some(Waiting::Host(Box::new(contribution)));
    }

    /// A wave that does not fit is halved, and the host factors a front that does not fit alone.
    pub(super) fn take(&mut self, wave: &Wave, call: &mut DeviceCall) -> Result {
        self.end = if self.end == End::Low { End::High } else { End::Low };
        let mut parts = vec![&wave.fronts[..]];
        while let Some(fronts) = parts.pop() {
            self.dense.cancel.check();
            let place = self.find_space((fronts, wave.stretch_end), call)?;
            self.setting.loan.require_service()?;
            match place {
                Some((seating, space)) => self.factor(&seating, &space, call)?,
                None if fronts.len() == 1 => self.factor_on_host(fronts[0] as usize, call)?,
                None => parts.extend(fronts.chunks(fronts.len().div_ceil(2)).rev()),
            }
        }
        Ok(())
    }

    /// `None` if the front has left none.
    pub(super) fn bring_home(
        &mut self,
        front: usize,
        call: &mut DeviceCall,
    ) -> Result<Option<Contribution<T>>> {
        let method = self.setting.problem.method;
        self.waiting[front]
            .take()
            .map(|waiting| waiting.bring_home(front, method, call))
            .transpose()
    }

    fn children(&self, front: usize) -> &[u32] {
        self.setting.problem.plan.assembly.children(front)
    }

    fn contributions(&self, front: usize) -> impl Iterator<Item = (usize, &Waiting<T>)> + Clone {
        self.children(front).iter().map(|&child| {
            (child as usize, self.waiting[child as usize].as_ref().expect("children come first"))
        })
    }

    /// Spills factors while they are in the way. For a single front it goes on to let the arenas
    /// stand in for each other, and then to send contributions home.
    fn find_space(
        &mut self,
        part: (&[u32], usize),
        call: &mut DeviceCall,
    ) -> Result<Option<(Seating, Space)>> {
        let (is_alone, mut batch) = (part.0.len() == 1, 1);
        // Which waves have arrived depends on timing, and their memory on whether they are shelved.
        if !self.setting.loan.is_reproducible {
            self.store.receive(false)?;
        }
        memory::require(192 * part.0.len());
        loop {
            let children_of = |front| self.contributions(front).map(|(_, waiting)| waiting);
            let seating = Seating::new(self.setting.problem, part, children_of);
            let space = loop {
                let space = self.arenas.space_for(&seating, self.setting.loan, self.end, false);
                let may_help = || is_alone || self.arenas.lacks_factor_space(&seating);
                if space.is_some() || !(may_help() && self.store.make_room(call)?) {
                    break space;
                }
            };
            if space.is_some() || !is_alone {
                return Ok(space.map(|space| (seating, space)));
            }
            if let Some(space) = self.arenas.space_for(&seating, self.setting.loan, self.end, true)
            {
                return Ok(Some((seating, space)));
            }
            if self.send_home(batch, call)? == 0 {
                return Ok(None);
            }
            batch *= 2;
        }
    }

    /// Up to `most` contributions, those that have waited longest. Returns how many there were.
    fn send_home(&mut self, most: usize, call: &mut DeviceCall) -> Result<usize> {
        let mut count = 0;
        while let Some(front) = self.left_on_device.pop_front_if(|_| count < most) {
            if let Some(contribution) = self.bring_home(front as usize, call)? {
                self.accept(contribution);
                count += 1;
            }
        }
        Ok(count)
    }

    fn factor(&mut self, seating: &Seating, space: &Space, call: &mut DeviceCall) -> Result {
        let (plan, is_symmetric) =
            (&self.setting.problem.plan, self.setting.problem.method != Method::Lu);
        for seat in &seating.seats {
            self.setting.problem.admit(seat.index, seat.layout)?;
        }
        let mut attempt =
            Attempt::new(self.setting, (seating, space), |front| self.contributions(front), call)?;
        let for_host = attempt.eliminate(call)?;
        attempt.redo(&for_host, call, self.dense)?;

        let Factored { fronts, unknowns, span, .. } = &attempt.factored;
        for (number, (seat, kept)) in seating.seats.iter().zip(fronts).enumerate() {
            for (&child, first) in
                plan.assembly.children(seat.index).iter().zip(attempt.first_delayed(number))
            {
                (self.waiting[child as usize], self.first_delayed[child as usize]) = (None, first);
            }
            let (record, pivots, layout) =
                (attempt.records[number], kept.pivots as usize, seat.layout);
            let (eliminated, border) = (record.pivots as usize, layout.border);
            self.multiply_adds +=
                Outline { eliminated, delayed: layout.summed - eliminated, border }
                    .multiply_adds(is_symmetric);
            self.tracker.finish(seat.index..seat.index + 1);

            let delayed = (pivots < layout.summed).then(|| {
                let mut sides =
                    unknowns[kept.first_unknown..][..layout.unknowns()].chunks(layout.summed);
                let unknowns = [(); 2]
                    .map(|()| sides.next().map_or(Vec::new(), |side| side[pivots..].to_vec()));
                Box::new(Delayed { unknowns, _factors: Arc::clone(span) })
            });
            if border > 0 || plan.tree.parents[seat.index] != NO_PARENT {
                self.left_on_device.push_back(kept.index);
                let _border = Arc::clone(&space.borders[seat.border.0]);
                self.waiting[seat.index] = Some(Waiting::Device(Remainder {
                    pieces: record.pieces,
                    pivots,
                    _border,
                    delayed,
                }));
            }
        }
        self.store.staying.push_back(attempt.factored);
        // Factors that stayed in the work arena would keep all of it from being given back.
        if space.may_be_borrowed { self.store.spill_all(call) } else { Ok(()) }
    }

    /// All factors have been spilled by now, so the host holds all below it.
    fn factor_on_host(&mut self, front: usize, call: &mut DeviceCall) -> Result {
        let problem = self.setting.problem;
        let children = problem.plan.assembly.children(front).iter();
        let children =
            children.filter_map(|&child| self.bring_home(child as usize, call).transpose());
        let children = children.collect::<Result<_>>()?;
        let (shelf, contribution) = problem.factor_alone(front, children, self.dense)?;
        self.store.shelves.push(shelf);
        self.accept(contribution);
        self.tracker.finish(front..front + 1);
        Ok(())
    }
}
