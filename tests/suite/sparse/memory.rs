//! A host that runs out of memory gets an error, and not an abort.

use hybla::Error;
use hybla::sparse::{Analysis, Options, Ordering, SparseMatrix};
use hybla_device::emulated::Fault;

use super::grids::{Kind, assert_is_solution, grid, sides};
use super::monitored;
use crate::harness::memory::status_bytes;
use crate::harness::{backend, in_own_process};

const MIB: usize = 1 << 20;

fn limit_address_space(bytes: libc::rlim_t) -> libc::rlim_t {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it is a valid place for the limit.
    assert_eq!(unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) }, 0);
    let before = std::mem::replace(&mut limit.rlim_cur, bytes);
    // SAFETY: the same.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
    before
}

/// A thread that is still starting would abort while [`with_room`] leaves no room at all.
fn wait_until_others_sleep() {
    let awake = || {
        let tasks = std::fs::read_dir("/proc/self/task").unwrap().flatten();
        let states =
            tasks.filter_map(|task| std::fs::read_to_string(task.path().join("stat")).ok());
        states.filter(|state| !state.contains(") S ")).count()
    };
    while awake() > 1 {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}

/// Runs `work` with so many bytes left, in the system and the allocator together.
fn with_room<R>(bytes: usize, work: impl FnOnce() -> R) -> R {
    wait_until_others_sleep();
    let mut ballast = Vec::<Vec<u8>>::with_capacity(1 << 16);
    let used = status_bytes("VmSize");
    let before = limit_address_space(used);
    ballast.extend(std::iter::from_fn(|| {
        let mut block = Vec::new();
        block.try_reserve_exact(64 << 10).ok().map(|()| block)
    }));
    limit_address_space(used + bytes as libc::rlim_t);
    let outcome = work();
    limit_address_space(before);
    drop(std::hint::black_box(ballast));
    outcome
}

/// Raises the room until `work` succeeds, which it must not do at once.
fn sweep<R>(step: usize, work: impl Fn() -> hybla::Result<R>) -> R {
    for run in 0..500 {
        match with_room(MIB / 4 + run * step, &work) {
            Err(Error::OutOfMemory { .. } | Error::ThreadRefused { .. }) => {}
            outcome => {
                assert!(run > 0);
                println!("{run} runs were refused");
                return outcome.unwrap();
            }
        }
    }
    panic!("no room was enough");
}

/// A saddle-point problem on a strip, as triplets. It needs a matching, and each step of its
/// analysis takes more than the solver's margin.
fn strip(order: usize) -> (Vec<usize>, Vec<usize>, Vec<f64>) {
    let entries_of = |index: usize| {
        let later = [1, 12].map(|step| index + step).into_iter().filter(move |&row| row < order);
        let beside = later.flat_map(move |row| [(row, index, -1.0), (index, row, -1.0)]);
        beside.chain([(index, index, if index.is_multiple_of(7) { 0.0 } else { 6.0 })])
    };
    (0..order).flat_map(entries_of).collect()
}

#[test]
fn every_phase_succeeds_or_is_refused() {
    in_own_process(|| {
        const ORDER: usize = 200_000;
        let ((rows, cols, values), b) = (strip(ORDER), sides(ORDER, 4));
        let a = sweep(2 * MIB, || SparseMatrix::from_triplets(ORDER, &rows, &cols, &values));
        let [_, analysis] = [Ordering::NestedDissection, Ordering::MinimumFill].map(|ordering| {
            let options = Options::default().ordering(ordering);
            sweep(8 * MIB, || Analysis::new(&a, &options))
        });
        let (runtime, _) = monitored(&backend::inline());
        let factors = sweep(2 * MIB, || analysis.factor_on(&runtime, &a));
        assert_is_solution(&a, &sweep(4 * MIB, || factors.solve(&b)).x, &b);
    });
}

#[test]
fn a_first_call_starts_its_threads_or_is_refused() {
    in_own_process(|| {
        let (a, b) = (grid::<f64>(12, Kind::Weak), sides(1728, 1));
        let analysis = Analysis::new(&a, &Options::default()).unwrap();
        let solve = || analysis.factor_on(&backend::inline().builder(8).build()?, &a)?.solve(&b);
        assert_is_solution(&a, &sweep(MIB, solve).x, &b);
    });
}

#[test]
fn factors_that_cannot_be_computed_again_are_lost_until_they_can() {
    in_own_process(|| {
        let (a, b) = (grid::<f64>(8, Kind::Definite), sides(512, 1));
        let (runtime, monitors) = monitored(&backend::emulated_default_tiles());
        let analysis = Analysis::new(&a, &Options::default()).unwrap();
        let factors = analysis.factor_on(&runtime, &a).unwrap();
        monitors[0].plant(Fault::Loss, 0);
        let error = with_room(4 * MIB, || factors.solve(&b)).unwrap_err();
        assert!(matches!(error, Error::DataLost { .. }), "{error}");
        assert!(error.to_string().contains("the context was lost"), "{error}");
        assert_is_solution(&a, &factors.solve(&b).unwrap().x, &b);
    });
}
