//! `hybla-mpi bench`: the speed of routines on random matrices.

use std::fmt::Display;
use std::io::Write;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use hybla::Scalar;
use hybla_check::dense::{Case, Routine, Size};
use hybla_check::{Figures, Precision, Samples, device_names, device_notes, typed};
use hybla_mpi::mpi::topology::SimpleCommunicator;
use hybla_mpi::{Error, Grid};

use crate::problem::{Problem, largest, routine_parser};

/// Blocks for a GPU make up about this many steps, within these widths.
const DEVICE_STEPS: usize = 16;
const DEVICE_BLOCKS: (usize, usize) = (256, 1024);
const CPU_BLOCK: usize = 256;

#[derive(clap::Args)]
pub struct Options {
    /// The routines to time
    #[arg(value_name = "OP", required = true, value_parser = routine_parser())]
    ops: Vec<Routine>,
    /// The orders of the matrices
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "2048")]
    n: Vec<NonZeroUsize>,
    /// Timed runs, of which the median is reported
    #[arg(long, value_name = "COUNT", default_value = "5")]
    repeats: NonZeroUsize,
    /// The type of the entries
    #[arg(long, value_enum, default_value_t = Precision::F64)]
    precision: Precision,
    /// The order of the blocks [default: 256, and up to 1024 with a GPU]
    #[arg(long, value_name = "NB")]
    block: Option<NonZeroUsize>,
    /// The rows and columns of ranks [default: the squarest]
    #[arg(long, value_name = "PxQ", value_parser = parse_shape)]
    grid: Option<(usize, usize)>,
    /// Print one JSON object for each result
    #[arg(long)]
    json: bool,
}

/// It is the same on every rank.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Setup(#[from] Error),
    #[error(transparent)]
    Call(Error),
    #[error(transparent)]
    Wrong(#[from] hybla_check::Error),
}

impl Failure {
    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(if matches!(self, Self::Setup(_)) { 2 } else { 1 })
    }
}

pub fn run(options: &Options, world: &SimpleCommunicator) -> Result<(), Failure> {
    let grid = options
        .grid
        .into_iter()
        .fold(Grid::builder(), |grid, shape| grid.shape(shape))
        .build(world)?;
    // For the checks. Without these threads, rayon starts its own.
    let checkers = rayon::ThreadPoolBuilder::new().num_threads(grid.runtime().threads());
    drop(grid.on_its_cores(|| checkers.build_global()));
    // A closed pipe must not end rank 0 alone.
    let print = |line: &dyn Display| {
        drop((grid.rank() == 0).then(|| writeln!(std::io::stdout(), "{line}")))
    };

    let started = grid.runtime().warm_up().ok();
    let devices = started.as_ref().map(device_names).unwrap_or_default();
    let has_devices = largest(world, devices.len() as f64) > 0.0;
    for note in started.iter().flat_map(device_notes).flatten().filter(|_| grid.rank() == 0) {
        drop(writeln!(std::io::stderr(), "note: {note}"));
    }
    let &Options { precision, repeats, .. } = options;
    if !options.json {
        let ((rows, cols), threads) = (grid.shape(), grid.runtime().threads());
        let ranks = format!("{rows}x{cols} ranks; rank 0 has {threads} CPU worker(s){devices}");
        print(&format!("{precision}, median of {repeats} run(s), on {ranks}"));
    }

    let sizes = |&op| options.n.iter().map(move |n| Case::new(op, Size(vec![n.get()]), precision));
    let cases: Vec<Case> = options.ops.iter().flat_map(sizes).collect::<Result<_, _>>()?;
    for (index, case) in cases.iter().enumerate() {
        let block = options.block.map_or(default_block(case.n, has_devices), NonZeroUsize::get);
        let samples = typed!(precision, measure)(world, &grid, case, block, repeats.get())?;
        let figures = Figures::new(case, hybla_check::share_in_environment(), &samples);
        if options.json {
            print(&figures.record())
        } else {
            print(&figures.row(&cases).text(index == 0))
        }
    }
    Ok(())
}

/// Counts decide when it ends, and no clock, so that all ranks make the same calls.
fn measure<T: Scalar>(
    world: &SimpleCommunicator,
    grid: &Grid,
    case: &Case,
    block: usize,
    repeats: usize,
) -> Result<Samples, Failure> {
    let mut problem = Problem::<T>::new(world, grid, case, block)?;
    let mut samples = Samples::new(case, case.routine.bound);
    let mut run = || problem.time(Problem::run).map_err(Failure::Call);
    samples.warm_up(0.0, &mut run)?;
    samples.time(repeats, 0.0, run).map(|()| samples)
}

fn default_block(n: usize, has_devices: bool) -> usize {
    let (narrowest, widest) = DEVICE_BLOCKS;
    match has_devices {
        true => (n / DEVICE_STEPS).next_multiple_of(narrowest).clamp(narrowest, widest),
        false => CPU_BLOCK,
    }
}

fn parse_shape(text: &str) -> Result<(usize, usize), &'static str> {
    match text.parse().as_ref().map(|Size(numbers)| &numbers[..]) {
        Ok(&[rows, cols]) => Ok((rows, cols)),
        _ => Err("expected two positive whole numbers joined by x"),
    }
}
