//! Runs a test's body on every rank, and moves its matrices to and from them.

use hybla_mpi::mpi::topology::SimpleCommunicator;
use hybla_mpi::mpi::traits::Communicator;
use hybla_mpi::mpi::{self, Threading};
use hybla_mpi::{Grid, GridBuilder, Layout};

use crate::harness::number::{Number, widen};
use crate::harness::{Backend, Matrix};
use crate::mpirun::mpirun;

/// Set for the ranks, to the cores that the test had before `mpirun` bound them.
pub const CORES: &str = "HYBLA_TESTS_CORES";

/// Makes tests of each `fn case<T: Number>(&Grid)`, on every shape of the grid.
macro_rules! on_every_grid {
    ($($case:ident),+ $(,)?) => {$(
        mod $case {
            use hybla::num_complex::{Complex32, Complex64};
            use $crate::harness::backend;
            use $crate::ranks::on_grids;

            const CASES: [fn(&hybla_mpi::Grid); 4] =
                [super::$case::<f64>, super::$case::<Complex32>, super::$case::<f32>, super::$case::<Complex64>];

            #[test]
            fn cpu() {
                on_grids(&[1, 3, 4, 6], &[backend::inline()], CASES);
            }

            #[test]
            fn emulated() {
                let backends = [backend::emulated(), backend::emulated_split(), backend::emulated_tight(), backend::emulated_untuned()];
                on_grids(&[1, 3, 4, 6], &backends, CASES);
            }

            #[test]
            #[cfg_attr(not(gpu_tests), ignore = "needs a GPU: set HYBLA_DEVICES=cuda")]
            fn gpu() {
                on_grids(&[2], &[backend::gpu(), backend::gpu_split()], CASES);
            }
        }
    )+};
}

/// Runs the calling test on each of these numbers of ranks, and there runs `body`.
pub fn on_ranks(counts: &[usize], body: impl FnOnce(&SimpleCommunicator)) {
    on_ranks_with(Threading::Funneled, &[], counts, body);
}

/// The same at this thread level, and with these options for `mpirun`.
pub fn on_ranks_with(
    level: Threading,
    options: &[&str],
    counts: &[usize],
    body: impl FnOnce(&SimpleCommunicator),
) {
    if std::env::var_os(CORES).is_some() {
        // The others would wait for a rank that only unwinds.
        std::panic::set_hook(Box::new(|panic| {
            eprintln!("{panic}");
            std::process::exit(101);
        }));
        let (universe, _) = mpi::initialize_with_threading(level).unwrap();
        return body(&universe.world());
    }
    let test = std::thread::current().name().unwrap().to_owned();
    for &ranks in counts {
        let mut command = mpirun(ranks, options, std::env::current_exe().unwrap());
        command.args([&test, "--exact", "--include-ignored", "--nocapture"]);
        command
            .env(CORES, std::thread::available_parallelism().unwrap().to_string())
            .env("HYBLA_THREADS", "auto");
        let job = command.output().expect("Open MPI's mpirun is installed");
        let [output, errors] = [&job.stdout, &job.stderr].map(|text| String::from_utf8_lossy(text));
        assert!(
            job.status.success() && output.contains("1 passed"),
            "on {ranks} ranks:\n{output}{errors}"
        );
    }
}

/// Each shape gets each backend. The scalars, the ranks' order and the splitting of messages take turns.
pub fn on_grids(counts: &[usize], backends: &[Backend], cases: [fn(&Grid); 4]) {
    on_ranks(counts, |world| {
        for (row, shape) in shapes(world).enumerate() {
            for (col, backend) in backends.iter().enumerate() {
                let turn = row + col + world.size() as usize;
                let builder = builder(backend).shape(shape).column_major(turn % 2 == 1);
                let builder =
                    if turn.is_multiple_of(3) { builder.largest_message(1000) } else { builder };
                eprintln!("{shape:?}, turn {turn}");
                let grid = builder.build(world).unwrap();
                let count = cases.len().div_ceil(backends.len());
                cases.iter().cycle().skip(turn).take(count).for_each(|case| case(&grid));
            }
        }
    });
}

pub fn shapes(world: &SimpleCommunicator) -> impl Iterator<Item = (usize, usize)> + use<> {
    let ranks = world.size() as usize;
    (1..=ranks)
        .filter(move |&rows| ranks.is_multiple_of(rows))
        .map(move |rows| (rows, ranks / rows))
}

pub fn builder(backend: &Backend) -> GridBuilder {
    Grid::builder().runtime(backend.builder(size_of::<f64>()).threads(2))
}

/// With its first block on this row and column of the grid, counted around.
pub fn layout(
    grid: &Grid,
    shape: (usize, usize),
    block: (usize, usize),
    origin: (usize, usize),
) -> Layout {
    Layout::new(shape, block).origin((origin.0 % grid.shape().0, origin.1 % grid.shape().1))
}

/// The matrix as `T` holds it.
pub fn rounded<T: Number>(matrix: Matrix) -> Matrix {
    matrix.mapv(|entry| T::narrow(entry).widen())
}

pub fn deal<'g, T: Number>(
    grid: &'g Grid,
    whole: &Matrix,
    block: (usize, usize),
    origin: (usize, usize),
) -> hybla_mpi::Matrix<'g, T> {
    let layout = layout(grid, whole.dim(), block, origin);
    hybla_mpi::Matrix::from_fn(grid, layout, |i, j| T::narrow(whole[[i, j]])).unwrap()
}

/// The whole matrix, on rank 0.
pub fn collect<T: Number>(matrix: &hybla_mpi::Matrix<T>) -> Option<Matrix> {
    matrix.gather(0).unwrap().map(|whole| widen(&whole))
}
