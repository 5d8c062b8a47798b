//! Times Hybla and ScaLAPACK in turns, on the same ranks and the same local arrays.
//!
//! Each gets the grid and the block size with which it is fastest, and every result is checked.
//! `docs/performance.md` has the command.

#[path = "../src/program/problem.rs"]
mod problem;

use std::error::Error;
use std::ffi::c_void;

use clap::Parser;
use hybla_check::dense::{Case, Routine, Size};
use hybla_check::{Precision, Samples};
use hybla_mpi::mpi::collective::SystemOperation;
use hybla_mpi::mpi::topology::SimpleCommunicator;
use hybla_mpi::mpi::traits::{Communicator, CommunicatorCollectives};
use hybla_mpi::mpi::{self, Threading};
use hybla_mpi::{Grid, Matrix};
use libloading::Library;

use crate::problem::{Problem, ROUTINES, routine_parser};

#[derive(Parser)]
struct Options {
    #[arg(default_values = ROUTINES, value_parser = routine_parser())]
    ops: Vec<Routine>,
    #[arg(long, default_value_t = 4096)]
    n: usize,
    /// The block sizes to try
    #[arg(long, value_delimiter = ',', default_value = "64,128,256,512")]
    blocks: Vec<usize>,
    /// Timed turns for each, with its best settings
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    #[arg(long, default_value = "libscalapack-openmpi.so.2.2")]
    library: String,
}

/// Calls a function of the library, whose arguments are all pointers.
macro_rules! call {
    ($library:expr, $name:literal: $($argument:expr),*) => {
        $library.get::<unsafe extern "C" fn($(call!(@pointer $argument)),*)>($name).expect($name)($($argument as *const _ as *const c_void),*)
    };
    (@pointer $argument:expr) => { *const c_void };
}

/// One shape of the ranks, as both sides know it.
struct Arrangement {
    grid: Grid,
    context: i32,
}

fn main() -> Result<(), Box<dyn Error>> {
    let (universe, _) =
        mpi::initialize_with_threading(Threading::Funneled).expect("MPI starts only here");
    let (world, options) = (universe.world(), Options::parse());
    // SAFETY: its initialisers only start the BLAS's threads. It is never unloaded.
    let library: &Library = Box::leak(Box::new(unsafe { Library::new(&options.library) }?));
    let ranks = world.size() as usize;
    let shapes =
        (1..=ranks).filter(|&rows| ranks.is_multiple_of(rows)).map(|rows| (rows, ranks / rows));
    let arrangements: Vec<_> =
        shapes.map(|shape| arrange(&world, library, shape)).collect::<Result<_, _>>()?;

    for &op in &options.ops {
        let case = Case::new(op, Size(vec![options.n]), Precision::F64)?;
        // Side 0 is Hybla, and side 1 is ScaLAPACK.
        let time = |side: usize, (arrangement, block): (&Arrangement, usize)| {
            let mut problem = Problem::new(&world, &arrangement.grid, &case, block)?;
            let run = problem.time(|problem| match side {
                0 => problem.run(),
                _ => {
                    run_peer(library, arrangement.context, block, problem);
                    Ok(None)
                }
            });
            Ok::<_, Box<dyn Error>>(run?.checked(&case, op.bound)?)
        };
        let settings = arrangements
            .iter()
            .flat_map(|arrangement| options.blocks.iter().map(move |&block| (arrangement, block)));
        let mut best = [(f64::INFINITY, (&arrangements[0], 0)); 2];
        for setting in settings.clone().chain(settings) {
            for (side, best) in best.iter_mut().enumerate() {
                let seconds = time(side, setting)?.seconds;
                *best = if seconds < best.0 { (seconds, setting) } else { *best };
            }
        }
        let mut samples = [0, 1].map(|_| Samples::new(&case, op.bound));
        for side in [0, 1].repeat(options.rounds.into()) {
            samples[side].time(1, 0.0, || time(side, best[side].1))?;
        }
        let seconds = samples.map(|samples| samples.median().seconds);
        let [ours, theirs] = [0, 1].map(|side| {
            let (seconds, (arrangement, block)) = (seconds[side], best[side].1);
            let ((rows, cols), gflops) = (arrangement.grid.shape(), case.flops() * 1e-9 / seconds);
            format!("{seconds:.3} s, {gflops:.0} Gflop/s ({rows}x{cols}, blocks of {block})")
        });
        if world.rank() == 0 {
            println!("{case}: Hybla {ours}; ScaLAPACK {theirs}; {:.2}x", seconds[1] / seconds[0]);
        }
    }
    Ok(())
}

fn arrange(
    world: &SimpleCommunicator,
    library: &Library,
    shape: (usize, usize),
) -> hybla_mpi::Result<Arrangement> {
    let runtime = hybla::Runtime::builder().devices(hybla::Devices::Cpu);
    let (grid, mut context) = (Grid::builder().shape(shape).runtime(runtime).build(world)?, 0i32);
    // SAFETY: the Fortran signatures of the BLACS and of OpenBLAS.
    unsafe {
        call!(library, "openblas_set_num_threads_": &(grid.runtime().threads() as i32));
        call!(library, "blacs_get_": &-1i32, &0i32, &raw mut context);
        call!(library, "blacs_gridinit_": &raw mut context, &b'R', &(shape.0 as i32), &(shape.1 as i32));
    }
    Ok(Arrangement { grid, context })
}

fn run_peer(library: &Library, context: i32, block: usize, problem: &mut Problem<f64>) {
    let (n, rows) = (problem.output.dim().0 as i32, problem.output.local().nrows());
    let descriptor = &[1, context, n, n, block as i32, block as i32, 0, 0, rows.max(1) as i32];
    let (output, one, mut info) = (problem.output.local_mut().as_mut_ptr(), &1i32, 0i32);
    let mut pivots = vec![0i32; rows + block];
    // SAFETY: ScaLAPACK's signatures, on local arrays that the descriptor describes.
    unsafe {
        match problem.routine.name {
            "gemm" => {
                let [a, b] = [0, 1].map(|input| problem.inputs[input].local().as_ptr());
                call!(library, "pdgemm_":
                    &b'N', &b'N', &n, &n, &n, &1.0f64, a, one, one, descriptor, b, one, one, descriptor,
                    &0.0f64, output, one, one, descriptor
                );
            }
            "cholesky" => {
                call!(library, "pdpotrf_": &b'L', &n, output, one, one, descriptor, &raw mut info)
            }
            _ => {
                call!(library, "pdgetrf_": &n, &n, output, one, one, descriptor, pivots.as_mut_ptr(), &raw mut info);
                problem.pivots = all_pivots(problem.world, &problem.output, &pivots);
            }
        }
    }
    assert_eq!(info, 0);
}

/// ScaLAPACK leaves each rank those of its own rows, counted from 1.
fn all_pivots(world: &SimpleCommunicator, a: &Matrix<f64>, local: &[i32]) -> Vec<usize> {
    let (mut own, mut all) = (vec![0i32; a.dim().0], vec![0i32; a.dim().0]);
    a.global_rows().zip(local).for_each(|(row, &pivot)| own[row] = pivot);
    world.all_reduce_into(&own[..], &mut all[..], SystemOperation::max());
    all.iter().map(|&pivot| pivot as usize - 1).collect()
}
