//! Walks the assembly tree on the runtime.
//!
//! Small subtrees are tasks, which the workers take side by side. The fronts above them follow one
//! after another, each with the tiled algorithms. Fronts are in postorder, so a subtree is a range,
//! its contributions form a stack, and nothing recurses.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use hybla_runtime::{Cost, Engine, Request, Task, Workload};
use hybla_tile::Scalar;
use parking_lot::Mutex;

use crate::analysis::NO_PARENT;
use crate::dense::Dense;
use crate::front::{Contribution, Front, Problem};
use crate::statistics::Outline;
use crate::{Error, Method, Result};

/// Enough that the last task to finish is a small part of the whole.
const TASKS_PER_WORKER: f64 = 6.0;
const SMALLEST_TASK_WORK: f64 = 2e6;
/// Allocating and assembling a front take as long as these many multiply-adds, and so much for each entry.
const FRONT_OVERHEAD: [f64; 2] = [2e4, 20.0];
const PROGRESS_STEPS: f64 = 200.0;

/// Gets the fraction of the work that is done, from any thread.
pub type Progress = Arc<dyn Fn(f64) + Send + Sync>;

/// What some consecutive subtrees come to.
struct Walked<T> {
    fronts: Vec<Front<T>>,
    stack: Vec<Contribution<T>>,
}

struct Walk<T> {
    problem: Problem<T>,
    /// For each front, the work of all before it.
    work_before: Vec<f64>,
    work_done: AtomicU64,
    progress: Option<Progress>,
    has_failed: AtomicBool,
}

/// All fronts, in the tree's order.
pub(crate) fn factor<T: Scalar>(
    problem: Problem<T>,
    engine: &Engine,
    dense: &mut Dense,
    progress: Option<Progress>,
) -> Result<Vec<Front<T>>> {
    let (tree, is_symmetric) = (&problem.plan.tree, problem.method != Method::Lu);
    let mut work_before = vec![0.0];
    for front in 0..tree.fronts() {
        let outline = Outline::planned(tree, front);
        let entries = ((outline.eliminated + outline.border) as f64).powi(2);
        work_before.push(
            work_before[front]
                + outline.multiply_adds(is_symmetric)
                + FRONT_OVERHEAD[0]
                + FRONT_OVERHEAD[1] * entries,
        );
    }
    let (count, work_done, has_failed) = (tree.fronts(), AtomicU64::new(0), AtomicBool::new(false));
    let walk = Arc::new(Walk { problem, work_before, work_done, progress, has_failed });

    let ranges = walk.task_ranges(engine);
    let below = walk.run_tasks(&ranges, engine, dense)?;
    let mut all = Walked { fronts: Vec::with_capacity(count), stack: Vec::new() };
    for (range, walked) in ranges.iter().zip(below) {
        walk.extend(&mut all, range.start, dense)?;
        all.fronts.extend(walked.fronts);
        all.stack.extend(walked.stack);
    }
    walk.extend(&mut all, count, dense).map(|()| all.fronts)
}

impl<T: Scalar> Walk<T> {
    fn work(&self, fronts: &Range<usize>) -> f64 {
        self.work_before[fronts.end] - self.work_before[fronts.start]
    }

    /// Ascending runs of whole subtrees, each small enough for one task.
    fn task_ranges(&self, engine: &Engine) -> Vec<Range<usize>> {
        let (plan, threads) = (&self.problem.plan, engine.settings().threads);
        let total = self.work(&(0..plan.tree.fronts()));
        // Forced tiles send even small problems through the scheduler.
        let smallest = if engine.settings().tile.is_some() { 0.0 } else { SMALLEST_TASK_WORK };
        if threads == 1 || total < 2.0 * smallest {
            return Vec::new();
        }
        let limit = (total / threads as f64 / TASKS_PER_WORKER).max(smallest);
        let (mut first_below, mut ranges) = (Vec::new(), Vec::<Range<usize>>::new());
        for front in 0..plan.tree.fronts() {
            first_below.push(
                plan.assembly
                    .children(front)
                    .first()
                    .map_or(front, |&child| first_below[child as usize]),
            );
        }
        let fits = |front: usize| self.work(&(first_below[front]..front + 1)) <= limit;
        for (front, &parent) in plan.tree.parents.iter().enumerate() {
            if fits(front) && (parent == NO_PARENT || !fits(parent as usize)) {
                match ranges.last_mut() {
                    Some(last)
                        if last.end == first_below[front]
                            && self.work(&(last.start..front + 1)) <= limit =>
                    {
                        last.end = front + 1
                    }
                    _ => ranges.push(first_below[front]..front + 1),
                }
            }
        }
        ranges
    }

    fn run_tasks(
        self: &Arc<Self>,
        ranges: &[Range<usize>],
        engine: &Engine,
        dense: &mut Dense,
    ) -> Result<Vec<Walked<T>>> {
        if ranges.is_empty() {
            return Ok(Vec::new());
        }
        let outcomes = Arc::new(Mutex::new(Vec::new()));
        let mut longest_first = ranges.to_vec();
        longest_first.sort_by(|a, b| self.work(b).total_cmp(&self.work(a)));
        let workload = Workload { routine: "subtrees", ..Workload::default() };
        let request =
            Request { workload, cpu_only: true, always_scheduled: true, ..Request::default() };
        let usage = engine.run(request, |graph| {
            for range in longest_first {
                let (walk, outcomes, cost) =
                    (Arc::clone(self), Arc::clone(&outcomes), Cost::sequential(self.work(&range)));
                let task = Task::new(cost, [], move |_, []| {
                    let (mut walked, mut dense) =
                        (Walked { fronts: Vec::new(), stack: Vec::new() }, Dense::new(None));
                    let outcome = walk.run(&mut walked, range.clone(), &mut dense);
                    outcomes.lock().push((range.start, outcome.map(|()| walked), dense.usage));
                    Ok(())
                });
                graph.submit(task.named("subtree").on_host_if(true));
            }
        });
        dense.usage.cpu.tasks += usage.map_err(Error::Runtime)?.cpu.tasks;

        let mut outcomes = std::mem::take(&mut *outcomes.lock());
        outcomes.sort_by_key(|outcome| outcome.0);
        let count = |(_, walked, usage)| {
            dense.count(usage);
            walked
        };
        outcomes.into_iter().map(count).collect()
    }

    /// Factors the fronts that `walked` lacks before `end`.
    fn extend(&self, walked: &mut Walked<T>, end: usize, dense: &mut Dense) -> Result {
        self.run(walked, walked.fronts.len()..end, dense)
    }

    /// Gives up silently once another task has failed, whose error then counts.
    fn run(&self, walked: &mut Walked<T>, fronts: Range<usize>, dense: &mut Dense) -> Result {
        let plan = &self.problem.plan;
        for index in fronts.take_while(|_| !self.has_failed.load(Relaxed)) {
            let children =
                walked.stack.split_off(walked.stack.len() - plan.assembly.children(index).len());
            let outcome = self.problem.factor_front(index, children, dense);
            let (front, contribution) =
                outcome.inspect_err(|_| self.has_failed.store(true, Relaxed))?;
            walked.fronts.push(front);
            walked.stack.extend((plan.tree.parents[index] != NO_PARENT).then_some(contribution));
            self.report(self.work(&(index..index + 1)));
        }
        Ok(())
    }

    fn report(&self, work: f64) {
        let Some(progress) = &self.progress else { return };
        let total = self.work_before[self.work_before.len() - 1];
        let before = self.work_done.fetch_add(work.ceil() as u64, Relaxed) as f64;
        let [before, after] = [before, before + work.ceil()].map(|done| (done / total).min(1.0));
        if (before * PROGRESS_STEPS).floor() < (after * PROGRESS_STEPS).floor() {
            progress(after);
        }
    }
}
