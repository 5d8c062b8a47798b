//! The memory, traffic and cores that a rank takes.

use hybla::{Report, Triangle};
use hybla_mpi::mpi::Threading;
use hybla_mpi::mpi::collective::SystemOperation;
use hybla_mpi::mpi::traits::{Communicator, CommunicatorCollectives};
use hybla_mpi::{Grid, Layout, Matrix};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::harness::{Backend, backend};
use crate::ranks::{CORES, builder, on_ranks, on_ranks_with, shapes};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Routine {
    Gemm,
    Cholesky,
    Lu,
}

const ROUTINES: [Routine; 3] = [Routine::Gemm, Routine::Cholesky, Routine::Lu];

/// Makes the operands, and gives the call.
fn prepare(grid: &Grid, routine: Routine, n: usize, block: usize) -> impl FnMut() -> Report {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(grid.rank() as u64);
    let shift = if routine == Routine::Cholesky { n as f64 } else { 0.0 };
    let mut matrix = || {
        let entry = |i, j| random.random_range(-1.0..1.0) + shift * f64::from(i == j);
        Matrix::from_fn(grid, Layout::new((n, n), (block, block)), entry).unwrap()
    };
    let (mut output, inputs) = (matrix(), (routine == Routine::Gemm).then(|| [matrix(), matrix()]));
    move || match (routine, &inputs) {
        (_, Some([a, b])) => hybla_mpi::gemm(1.0, a, b, 1.0, &mut output).unwrap(),
        (Routine::Lu, _) => hybla_mpi::lu_factor(&mut output).unwrap().report().clone(),
        _ => hybla_mpi::cholesky(&mut output, Triangle::Lower).unwrap().report().clone(),
    }
}

/// The formulas are those of the model in `docs/mpi.md`.
#[test]
fn the_bytes_sent_are_the_models() {
    on_ranks(&[1, 3, 4, 6], |world| {
        for shape in shapes(world) {
            let grid = builder(&backend::inline()).shape(shape).build(world).unwrap();
            let (n, p, q) = (1024, shape.0 as f64, shape.1 as f64);
            for routine in ROUTINES {
                let (before, mut sent) = (grid.bytes_sent(), 0.0);
                prepare(&grid, routine, n, 16)();
                world.all_reduce_into(
                    &((grid.bytes_sent() - before) as f64),
                    &mut sent,
                    SystemOperation::sum(),
                );
                let matrices = match routine {
                    Routine::Gemm => p + q - 2.0,
                    Routine::Cholesky => (p + q - 2.0) / 2.0,
                    Routine::Lu => (p + q - 2.0) / 2.0 + 2.5 * (p - 1.0) / p,
                };
                let counted = sent / (8 * n * n) as f64;
                assert!(
                    (counted - matrices).abs() <= 0.05 * matrices,
                    "{routine:?} on {shape:?}: {counted}, not {matrices}"
                );
            }
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_rank_holds_only_a_few_panels_beyond_its_share() {
    use crate::harness::memory::status_bytes;

    // A share is 24 panels of n × block. LU's buffers are 3½, and its messages and tasks take the rest.
    const PANELS: usize = 12;
    on_ranks(&[4], |world| {
        let (grid, n, block) = (builder(&backend::inline()).build(world).unwrap(), 6144, 64);
        // The kernels' scratch does not grow with the matrix.
        ROUTINES.iter().for_each(|&routine| drop(prepare(&grid, routine, 1024, block)()));
        for routine in ROUTINES {
            let mut call = prepare(&grid, routine, n, block);
            std::fs::write("/proc/self/clear_refs", "5").unwrap();
            let before = status_bytes("VmRSS");
            call();
            let panels =
                status_bytes("VmHWM").saturating_sub(before) as f64 / (8 * n * block) as f64;

            assert!(panels <= PANELS as f64, "{routine:?} took {panels} panels");
        }
    });
}

#[test]
fn the_trailing_matrix_stays_on_the_emulated_device() {
    on_ranks(&[1, 4], |world| trailing_matrix_stays(world, backend::emulated_default_tiles()));
}

#[test]
#[cfg_attr(not(gpu_tests), ignore = "needs a GPU: set HYBLA_DEVICES=cuda")]
fn the_trailing_matrix_stays_on_the_gpu() {
    on_ranks(&[2], |world| trailing_matrix_stays(world, backend::gpu_default_tiles()));
}

/// Were it to come home after each step, twice the steps would double the traffic.
fn trailing_matrix_stays(world: &impl Communicator, backend: Backend) {
    let n = 1024;
    let share = (8 * n * n) as f64 / f64::from(world.size());
    for routine in ROUTINES {
        let [coarse, fine] = [64, 32].map(|block| {
            let grid = builder(&backend).build(world).unwrap();
            let report = prepare(&grid, routine, n, block)();
            let (device, operands) =
                (&report.executors()[1], if routine == Routine::Gemm { 3.0 } else { 1.0 });
            let panels = (device.peak_bytes as f64 - operands * share) / (8 * n * block) as f64;
            assert!(
                report.gpu_share() >= 0.99 && panels <= 8.0,
                "{routine:?} took {panels} panels: {report}"
            );
            (device.bytes_uploaded + device.bytes_downloaded) as f64 / share
        });
        assert!(fine <= 1.15 * coarse, "{routine:?} moved {coarse} shares, and then {fine}");
    }
}

#[test]
fn ranks_share_out_the_cores() {
    on_ranks(&[1, 2, 3], |world| {
        let cores: usize = std::env::var(CORES).unwrap().parse().unwrap();
        let grid = Grid::builder()
            .runtime(hybla::Runtime::builder().devices(hybla::Devices::Cpu))
            .build(world)
            .unwrap();
        let (ranks, mut threads) = (world.size() as usize, 0);
        world.all_reduce_into(&grid.runtime().threads(), &mut threads, SystemOperation::sum());
        assert!(
            threads <= cores.max(ranks) && threads + ranks > cores,
            "{threads} threads on {cores} cores"
        );
    });
}

#[test]
fn a_binding_that_was_asked_for_is_kept() {
    on_ranks_with(Threading::Funneled, &["--bind-to", "hwthread"], &[1], |world| {
        let runtime = hybla::Runtime::builder().devices(hybla::Devices::Cpu);
        assert_eq!(Grid::builder().runtime(runtime).build(world).unwrap().runtime().threads(), 1);
    });
}

/// Each rank names the one card in its own way, and they still divide its memory.
#[test]
#[cfg_attr(not(gpu_tests), ignore = "needs a GPU: set HYBLA_DEVICES=cuda")]
fn ranks_on_one_gpu_know_it_under_any_name() {
    on_ranks(&[2], |world| {
        let list = if world.rank() == 0 { "0" } else { "0,99" };
        // SAFETY: no other thread of this rank reads the environment now.
        unsafe { std::env::set_var("CUDA_VISIBLE_DEVICES", list) };
        let runtime = hybla::Runtime::builder().devices(hybla::Devices::Cuda);
        let grid = Grid::builder().runtime(runtime).build(world).unwrap();
        let settings = format!("{:?}", grid.runtime());
        assert!(settings.contains("device_neighbours: 1"), "{settings}");
    });
}
