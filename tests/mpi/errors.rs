//! Every rank gets the same error, and the grid works again afterwards.

use std::sync::Arc;
use std::time::Instant;

use hybla::{Cancellation, Triangle};
use hybla_device::emulated::{Emulation, Fault, Monitor};
use hybla_mpi::mpi::Threading;
use hybla_mpi::mpi::collective::SystemOperation;
use hybla_mpi::mpi::traits::{Communicator, CommunicatorCollectives, Root};
use hybla_mpi::{Error, Grid, Layout, Matrix, Result};

use crate::harness::matrices::random;
use crate::harness::number::Number;
use crate::harness::reference::{SOLVE_BOUND, product, solve_residual};
use crate::harness::{self, backend};
use crate::ranks::{builder, collect, deal, on_ranks, on_ranks_with, rounded, shapes};

on_every_grid!(a_bad_pivot_is_named_on_every_rank);

fn a_bad_pivot_is_named_on_every_rank<T: Number>(grid: &Grid) {
    let identity_with = |value: f64, first: usize| {
        let mut whole = harness::Matrix::eye(43);
        [first, 42].iter().for_each(|&index| whole[[index, index]] = value.into());
        deal::<T>(grid, &whole, (5, 5), (0, 0))
    };
    for first in [0, 27, 42] {
        let mut a = identity_with(0.0, first);
        let error = hybla_mpi::lu_factor(&mut a).unwrap_err();
        let Error::Singular { index, pivots, .. } = error else { panic!("{error}") };
        assert_eq!((index, pivots), (first, Vec::from_iter(0..43)));
        assert!(a.local().iter().all(|entry| entry.widen().is_finite()));
        for (value, triangle) in
            [(-1.0, Triangle::Lower), (f64::NAN, Triangle::Upper), (0.0, Triangle::Lower)]
        {
            let mut a = identity_with(value, first);
            let error = hybla_mpi::cholesky(&mut a, triangle).unwrap_err();
            assert!(value.is_nan() || a.local().iter().all(|entry| entry.widen().is_finite()));
            assert!(
                matches!(error, Error::NotPositiveDefinite { index, .. } if index == first),
                "{error}"
            );
        }
    }
}

#[test]
fn a_grid_needs_an_mpi_that_allows_threads() {
    on_ranks_with(Threading::Single, &[], &[2], |world| {
        let error = builder(&backend::inline()).build(world).unwrap_err();
        let is_named = matches!(&error, Error::InvalidArguments { cause, .. } if cause.contains("needs Funneled"));
        assert!(is_named, "{error}");
    });
}

#[test]
fn bad_or_differing_arguments_touch_nothing() {
    on_ranks(&[3, 4, 6], |world| {
        let builder = || builder(&backend::inline());
        let (grid, other_grid) = (builder().build(world).unwrap(), builder().build(world).unwrap());
        let is_odd_one = grid.rank() == 2;
        let refused = |blamed: usize, words: &str, outcome: Result<()>| match outcome {
            Err(Error::InvalidArguments { rank, cause, .. }) => {
                assert!(rank == blamed && cause.contains(words), "{rank}: {cause}")
            }
            other => panic!("{other:?} where {words:?} was expected"),
        };
        let ones = |grid, shape, block| {
            Matrix::from_fn(grid, Layout::new(shape, block), |_, _| 1.0f64).unwrap()
        };
        let square = Layout::new((12, 12), (2, 2));

        refused(0, "does not have", builder().shape((5, 1)).build(world).map(drop));
        refused(2, "rank 0 for", builder().column_major(is_odd_one).build(world).map(drop));
        refused(
            0,
            "no entries",
            Matrix::<f64>::zeros(&grid, Layout::new((4, 4), (0, 1))).map(drop),
        );
        refused(0, "origin", Matrix::<f64>::zeros(&grid, square.origin((9, 0))).map(drop));
        refused(
            2,
            "rank 0 for",
            Matrix::<f64>::zeros(&grid, Layout::new((12, 12 + usize::from(is_odd_one)), (2, 2)))
                .map(drop),
        );
        refused(
            2,
            "cannot hold",
            Matrix::wrap(&grid, square, &mut vec![0.0; if is_odd_one { 5 } else { 144 }], 12)
                .map(drop),
        );
        refused(
            2,
            "cannot hold",
            Matrix::wrap(&grid, square, &mut [0.0; 144], if is_odd_one { 1 } else { 12 }).map(drop),
        );
        refused(1, "root must give", Matrix::<f64>::scatter(&grid, square, 1, None).map(drop));

        let (a, mut c) = (ones(&grid, (12, 12), (2, 2)), ones(&grid, (12, 12), (2, 2)));
        let (mut wide, mut oblong_blocks) =
            (ones(&grid, (11, 12), (2, 2)), ones(&grid, (12, 12), (3, 2)));
        refused(0, "root", a.gather(7).map(drop));
        refused(0, "m×k", hybla_mpi::gemm(1.0, &a, &wide, 1.0, &mut c).map(drop));
        refused(0, "block size", hybla_mpi::gemm(1.0, &a, &oblong_blocks, 1.0, &mut c).map(drop));
        refused(
            0,
            "different grids",
            hybla_mpi::gemm(1.0, &a, &ones(&other_grid, (12, 12), (2, 2)), 1.0, &mut c).map(drop),
        );
        refused(
            2,
            "rank 0 for",
            hybla_mpi::gemm(f64::from(is_odd_one), &a, &a, 1.0, &mut c).map(drop),
        );
        refused(0, "square", hybla_mpi::cholesky(&mut wide, Triangle::Lower).map(drop));
        refused(0, "square", hybla_mpi::lu_factor(&mut oblong_blocks).map(drop));
        let different_routines = match is_odd_one {
            true => hybla_mpi::lu_factor(&mut c).map(drop),
            false => hybla_mpi::cholesky(&mut c, Triangle::Lower).map(drop),
        };
        refused(2, "lu_factor", different_routines);
        let mut identity = Matrix::from_fn(&grid, square, |i, j| f64::from(i == j)).unwrap();
        refused(0, "rows of A", hybla_mpi::lu_factor(&mut identity).unwrap().solve(&mut wide));
        assert!(
            [c, wide, oblong_blocks]
                .iter()
                .all(|matrix| matrix.local().iter().all(|&entry| entry == 1.0))
        );
    });
}

#[test]
fn a_rank_that_cannot_take_part_fails_all() {
    on_ranks(&[4], |world| {
        let is_odd_one = world.rank() == 3;
        let failed = |blamed: usize, words: &str, outcome: Result<()>| match outcome {
            Err(Error::RankFailed { rank, cause, .. }) => {
                assert!(rank == blamed && cause.contains(words), "{rank}: {cause}")
            }
            other => panic!("{other:?} where {words:?} was expected"),
        };
        let runtime = backend::inline().builder(8).threads(usize::from(!is_odd_one));
        failed(3, "threads", Grid::builder().runtime(runtime).build(world).map(drop));

        let grid = builder(&backend::inline()).build(world).unwrap();
        failed(
            0,
            "no memory",
            Matrix::<f64>::zeros(&grid, Layout::new((1 << 28, 1 << 28), (64, 64))).map(drop),
        );
        let entry = |_, _| if is_odd_one { std::panic::resume_unwind(Box::new(())) } else { 1.0 };
        failed(3, "panicked", Matrix::from_fn(&grid, Layout::new((8, 8), (2, 2)), entry).map(drop));

        let stop = Cancellation::new();
        is_odd_one.then(|| stop.cancel());
        failed(3, "cancelled", stop.watch(|| multiply_factor_and_solve(&grid)));
        multiply_factor_and_solve(&grid).unwrap();
    });
}

/// Only the first column of ranks has a part of C. The others just send, in no fixed order.
#[test]
fn a_rank_that_is_cancelled_in_mid_call_leaves_none_waiting() {
    const TURNS: u32 = 40;
    const MOST_ROUNDS: u32 = 25;
    on_ranks(&[2, 3, 4], |world| {
        for shape in shapes(world) {
            let grid = builder(&backend::inline()).shape(shape).build(world).unwrap();
            let ones = |cols| {
                Matrix::from_fn(&grid, Layout::new((1024, cols), (16, 16)), |_, _| 1.0).unwrap()
            };
            let (a, b, mut c) = (ones(1024), ones(1), ones(1));
            let started = Instant::now();
            hybla_mpi::gemm(1.0, &a, &b, 0.0, &mut c).unwrap();
            let whole_call = started.elapsed();
            // The timing is the system's, so the turns are repeated until one has struck in mid-call.
            let mut struck = 0;
            for turn in (0..TURNS * MOST_ROUNDS).map(|turn| turn % TURNS) {
                let (stop, victim) = (Cancellation::new(), turn as usize % world.size() as usize);
                let (is_victim, sent_before) = (grid.rank() == victim, grid.bytes_sent());
                let outcome = std::thread::scope(|scope| {
                    scope.spawn(|| {
                        std::thread::sleep(whole_call * turn / TURNS);
                        is_victim.then(|| stop.cancel());
                    });
                    stop.watch(|| hybla_mpi::gemm(1.0, &a, &b, 0.0, &mut c))
                });
                let mut sent = 0;
                let own = if is_victim { grid.bytes_sent() - sent_before } else { 0 };
                world.all_reduce_into(&own, &mut sent, SystemOperation::sum());
                match outcome {
                    Ok(_) => assert!(c.local().iter().all(|&entry| entry == 1024.0)),
                    Err(Error::RankFailed { rank, cause, .. }) => {
                        assert!(rank == victim && cause.contains("cancelled"), "{rank}: {cause}");
                        struck += usize::from(sent > 0);
                    }
                    Err(error) => panic!("{error}"),
                }
                if turn == TURNS - 1 && struck > 0 {
                    break;
                }
            }
            assert!(struck > 0, "no rank was cancelled after it had sent something, on {shape:?}");
        }
    });
}

/// A fault is planted ever later in one rank's device, until the work ends before it.
#[test]
fn a_device_that_fails_in_mid_call_fails_all_ranks() {
    on_ranks(&[1, 4], |world| {
        let (victim, mut failures) = (world.size() - 1, 0);
        for (shape, stride) in shapes(world).zip([97, 61, 113]) {
            for turn in 0.. {
                let monitor = Arc::new(Monitor::default());
                let emulation = Emulation {
                    seed: turn as u64,
                    monitor: Some(Arc::clone(&monitor)),
                    ..Emulation::default()
                };
                let runtime = hybla::internal::emulating(
                    backend::emulated().builder(8).threads(2),
                    vec![emulation],
                );
                let grid = Grid::builder().shape(shape).runtime(runtime).build(world).unwrap();
                if world.rank() == victim {
                    monitor.plant(Fault::ALL[turn % 3], turn * stride);
                }
                match multiply_factor_and_solve(&grid) {
                    Ok(()) => {}
                    Err(Error::RankFailed { rank, .. }) if rank == victim as usize => failures += 1,
                    Err(error) => panic!("{error}"),
                }
                let mut has_struck = monitor.defuse();
                world.process_at_rank(victim).broadcast_into(&mut has_struck);
                multiply_factor_and_solve(&grid).unwrap();
                if !has_struck {
                    break;
                }
            }
        }
        assert!(failures >= 10, "{failures}");
    });
}

/// Solves with a product by both factorizations. Whatever succeeds must be right.
fn multiply_factor_and_solve(grid: &Grid) -> Result<()> {
    let (root, b) = (rounded::<f64>(random((26, 40), 1)), rounded::<f64>(random((26, 5), 2)));
    let whole = product(&root, &root.t().to_owned());
    for is_lu in [true, false] {
        let [root, mut a, mut x] =
            [&root, &whole, &b].map(|whole| deal::<f64>(grid, whole, (4, 4), (0, 0)));
        hybla_mpi::gemm(1.0, &root, root.t(), 0.0, &mut a)?;
        match is_lu {
            true => hybla_mpi::lu_factor(&mut a)?.solve(&mut x)?,
            false => hybla_mpi::cholesky(&mut a, Triangle::Lower)?.solve(&mut x)?,
        }
        collect(&x)
            .inspect(|x| assert!(solve_residual(&whole, x, &b, f64::EPSILON) <= SOLVE_BOUND));
    }
    Ok(())
}
