//! Fronts that are summed, eliminated, kept and solved with on a device.
//!
//! The cores may take some subtrees meanwhile. The device takes the rest in [waves](waves).

#![allow(unsafe_code, reason = "kernels find fronts by their addresses on the device")]

mod allocator;
mod arena;
mod batch;
mod inputs;
mod pairs;
mod program;
mod redo;
mod resident;
mod space;
mod split;
mod store;
mod waiting;
mod walk;
mod waves;

use std::collections::VecDeque;
use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use hybla_runtime::{DeviceCall, Engine, Usage};
use hybla_tile::{Scalar, Watch};

use self::allocator::Loan;
use self::arena::{Arena, End};
use self::batch::Setting;
pub(crate) use self::resident::Resident;
use self::space::Arenas;
use self::split::{Outlook, WAVE_SECONDS, has_arithmetic};
use self::store::Store;
use self::walk::Walk;
use self::waves::Itinerary;
use super::dense::Dense;
use super::failures::Setbacks;
use super::front::{Pivoting, Problem};
use super::host::{self, Walked};
use super::progress::Tracker;
use crate::analysis::Method;
use crate::support::{THREAD_BYTES, guarded, memory, with_threads};
use crate::{Error, Result};

/// Wider bands give cuBLAS deeper products, and leave more to our own slower one.
const BAND: usize = 256;
/// A device solves with all its fronts at once, so it can keep only one of the coupled blocks of a
/// reducible matrix. That must be this part of the work, since the cores then factor all others.
const MAIN_BLOCK_SHARE: f64 = 0.99;

/// Who factors what.
struct Roles {
    loan: Loan,
    on_host: Vec<Range<usize>>,
    may_keep_factors: bool,
    depths: Vec<u32>,
    seconds_saved: f64,
}

/// Raises its flag when it is dropped, however that comes about.
struct Recall<'f>(&'f AtomicBool);

impl Drop for Recall<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

/// Factors the whole tree where that is fastest, and returns what the host and a device then hold.
pub(crate) fn factor<T: Scalar>(
    problem: &Problem<T>,
    engine: &Engine,
    setbacks: &Setbacks,
    dense: &mut Dense,
    tracker: &Arc<Tracker>,
) -> Result<(Walked<T>, Option<Resident>)> {
    if let Some(roles) = Roles::choose(problem, engine, setbacks, dense, tracker)? {
        let loan = &roles.loan;
        let mut call = loan.handle.begin_call("sparse factor").map_err(Error::Runtime)?;
        let inputs = inputs::upload(problem, loan, &mut call)?;
        if let Some(((entries, positions), itinerary)) = inputs.zip(roles.itinerary(problem)) {
            let band = engine.settings().tile.unwrap_or(BAND);
            let setting = Setting { problem, loan, entries, positions, band };
            return roles.factor((setting, &itinerary), &mut call, engine, dense, tracker);
        }
        loan.require_service()?;
        dense.count(Usage { fallback: loan.fallback(), ..Usage::default() });
    }
    let all = 0..problem.plan.tree.fronts();
    host::factor(problem, &[all], engine, dense, tracker).map(|walked| (walked, None))
}

/// Adds the fronts before and after `main` to ascending runs of whole subtrees.
fn with_all_outside(runs: Vec<Range<usize>>, main: Range<usize>, all: usize) -> Vec<Range<usize>> {
    let inside = runs.into_iter().map(|run| run.start.max(main.start)..run.end.min(main.end));
    let runs = std::iter::once(0..main.start).chain(inside).chain(std::iter::once(main.end..all));
    runs.filter(|run| !run.is_empty()).collect()
}

impl Roles {
    /// `None` leaves it all to the host. `dense` is then told whether large fronts may ask for a
    /// device.
    fn choose<T: Scalar>(
        problem: &Problem<T>,
        engine: &Engine,
        setbacks: &Setbacks,
        dense: &mut Dense,
        tracker: &Tracker,
    ) -> Result<Option<Self>> {
        let (tree, work, share) = (&problem.plan.tree, &tracker.work, engine.settings().share);
        let (threads, is_reproducible) =
            (engine.threads() as f64, engine.settings().is_reproducible);
        dense.cpu_only = true;
        let may_gain = share.is_some() || has_arithmetic(problem.plan.forecast());
        if !may_gain || setbacks.is_host_only {
            return Ok(None);
        }
        // The kernels test no rows, and would hand most fronts back under a strict threshold.
        if problem.pivoting == Pivoting::Strict || problem.pivoting.compares_rows(problem.method) {
            dense.cpu_only = is_reproducible || !setbacks.avoided.is_empty();
            return Ok(None);
        }
        let rates = || engine.rates(T::ELEMENT, &setbacks.avoided).map_err(Error::Runtime);
        let Some(presumed) = rates()? else {
            dense.count(Usage { fallback: engine.fallback(), ..Usage::default() });
            return Ok(None);
        };

        memory::require(128 * tree.fronts());
        let (depths, is_symmetric) = (split::depths(tree), problem.method != Method::Lu);
        let outlook =
            Outlook { tree, depths: &depths, work, is_symmetric, element: T::ELEMENT, threads };
        let useful_split = |rates| {
            let split = share.map_or_else(|| outlook.fastest(rates), |share| outlook.forced(share));
            let on_host: usize = split.on_host.iter().map(Range::len).sum();
            (split.seconds_saved > 0.0 && on_host < tree.fronts()).then_some(split)
        };
        let Some(split) = useful_split(presumed) else { return Ok(None) };
        // Beside the arenas, a tiled call would get whatever memory is left.
        dense.cpu_only = is_reproducible;
        let handle = engine
            .acquire_device(split.seconds_saved, &setbacks.avoided)
            .map_err(Error::Runtime)?;
        dense.count(Usage { fallback: engine.fallback(), ..Usage::default() });
        // The device may only now have shown what it is.
        let split = match rates()? {
            Some(rates) if rates.device != presumed.device => useful_split(rates),
            _ => Some(split),
        };
        let main = problem.plan.main_fronts();
        let may_keep_factors = work.of(&main) >= MAIN_BLOCK_SHARE * work.total();
        Ok(handle.zip(split).map(|(handle, split)| Self {
            loan: Loan::new(handle, is_reproducible),
            on_host: match may_keep_factors {
                true => with_all_outside(split.on_host, main, tree.fronts()),
                false => split.on_host,
            },
            may_keep_factors,
            seconds_saved: split.seconds_saved,
            depths,
        }))
    }

    /// `None` if memory is so short that the many waves would cost more than the device saves.
    fn itinerary<T: Scalar>(&self, problem: &Problem<T>) -> Option<Itinerary> {
        let starts = std::iter::once(0).chain(self.on_host.iter().map(|range| range.end));
        let ends = self.on_host.iter().map(|range| range.start).chain([self.depths.len()]);
        let on_device = starts.zip(ends).flat_map(|(start, end)| start..end);
        memory::require(192 * self.depths.len());
        let itinerary = Itinerary::new(problem, on_device, &self.depths, self.loan.room());
        (itinerary.extra_waves as f64 * WAVE_SECONDS < self.seconds_saved).then_some(itinerary)
    }

    fn factor<T: Scalar>(
        &self,
        (setting, itinerary): (Setting<T>, &Itinerary),
        call: &mut DeviceCall,
        engine: &Engine,
        dense: &mut Dense,
        tracker: &Arc<Tracker>,
    ) -> Result<(Walked<T>, Option<Resident>)> {
        let (problem, count) = (setting.problem, self.depths.len());
        let [work, factors] = [itinerary.work_bytes, itinerary.factor_bytes]
            .map(|bytes| Arena::new(&self.loan, bytes));
        memory::require(THREAD_BYTES + 128 * count);
        let mut walk = Walk {
            setting: &setting,
            tracker,
            dense,
            waiting: std::iter::repeat_with(|| None).take(count).collect(),
            left_on_device: VecDeque::new(),
            first_delayed: vec![0; count],
            store: Store::new(),
            arenas: Arenas { factors, work },
            end: End::High,
            multiply_adds: 0.0,
        };
        self.travel(&mut walk, itinerary, call, engine, tracker)?;

        // Only the last front can have left a contribution: the Schur complement.
        let contributions =
            walk.bring_home(count - 1, call)?.filter(|last| !last.values.is_empty());
        let Walk { mut store, first_delayed, multiply_adds, waiting, arenas, .. } = walk;
        let Setting { positions, entries, .. } = setting;
        drop((waiting, arenas, entries));
        if !self.may_keep_factors {
            store.spill_all(call)?;
        }
        let resident =
            Resident::new(problem, (&mut store, &first_delayed), (&self.loan, positions), call)?;
        store.spill_all(call)?;
        store.receive(true)?;
        let flops = multiply_adds * T::ELEMENT.flops_per_multiply_add();
        dense.count(Usage { fallback: self.loan.fallback(), ..call.usage(flops) });
        Ok((
            Walked { shelves: store.shelves, contributions: Vec::from_iter(contributions) },
            resident,
        ))
    }

    /// Takes the device through its waves, while another thread leads the cores through their
    /// subtrees.
    fn travel<T: Scalar>(
        &self,
        walk: &mut Walk<T>,
        itinerary: &Itinerary,
        call: &mut DeviceCall,
        engine: &Engine,
        tracker: &Arc<Tracker>,
    ) -> Result {
        let (problem, is_recalled) = (walk.setting.problem, Arc::new(AtomicBool::new(false)));
        let watch = Watch::current().and(&is_recalled);
        let subtrees = || {
            let mut dense = Dense::on_cpu(engine);
            host::factor(problem, &self.on_host, engine, &mut dense, tracker)
                .map(|walked| (walked, dense.into_usage()))
        };
        let on_cores = || watch.over(|| with_threads(engine.threads(), || guarded(subtrees)));
        thread::scope(|scope| {
            // The scope waits for the cores, whose work is of no use once the device's has failed.
            let _recall = Recall(&is_recalled);
            let start = || {
                thread::Builder::new().name("hybla-subtrees".into()).spawn_scoped(scope, on_cores)
            };
            let cores = (!self.on_host.is_empty()).then(start).transpose();
            let mut cores = cores
                .map_err(|error| Error::Runtime(hybla_runtime::Error::Thread(error.to_string())))?;
            let join = |cores: thread::ScopedJoinHandle<Result<(Walked<T>, Usage)>>,
                        walk: &mut Walk<T>| {
                let (walked, usage) =
                    cores.join().unwrap_or_else(|payload| resume_unwind(payload))?;
                walk.dense.count(usage);
                walk.store.shelves.extend(walked.shelves);
                walked.contributions.into_iter().for_each(|contribution| walk.accept(contribution));
                Ok(())
            };

            let mut bytes_left: usize = itinerary.waves.iter().map(|wave| wave.factor_bytes).sum();
            for wave in &itinerary.waves {
                cores
                    .take_if(|_| !walk.is_ready_for(wave))
                    .map(|cores| join(cores, walk))
                    .transpose()?;
                walk.take(wave, call)?;
                // What cannot stay leaves at once, so that its download hides behind later waves.
                if bytes_left > walk.arenas.factors.bytes() {
                    walk.store.spill_all(call)?;
                }
                bytes_left -= wave.factor_bytes;
            }
            cores.map_or(Ok(()), |cores| join(cores, walk))
        })
    }
}
