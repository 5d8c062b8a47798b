//! `hybla-mpi bench`: the speed of routines on random matrices.

use std::fmt::Display;
use std::io::Write;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use hybla::num_complex::{Complex32, Complex64};
use hybla::{ExecutorKind, Report, Scalar};
use hybla_check::{Figures, Precision, spelling};
use hybla_mpi::mpi::topology::SimpleCommunicator;
use hybla_mpi::{Error, Grid};

use crate::probe::{largest, total};
use crate::problem::{Op, Problem};

/// Blocks for a GPU make up about this many steps, within these widths.
const DEVICE_STEPS: usize = 16;
const DEVICE_BLOCKS: (usize, usize) = (256, 1024);
const CPU_BLOCK: usize = 256;

#[derive(clap::Args)]
pub struct Options {
    /// The routines to time
    #[arg(value_name = "OP", required = true)]
    ops: Vec<Op>,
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
    #[error("{op} with n = {n} gave a wrong result: its residual is {residual:.3e}")]
    Wrong { op: String, n: usize, residual: f64 },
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
    let note = |line: &dyn Display| {
        drop((grid.rank() == 0).then(|| writeln!(std::io::stderr(), "note: {line}")))
    };

    let started = grid.runtime().warm_up().ok();
    let devices = started.as_ref().map_or(&[][..], |started| &started.executors()[1..]);
    let has_devices = largest(world, devices.len() as f64) > 0.0;
    started
        .as_ref()
        .and_then(Report::fallback)
        .inspect(|cause| note(&format!("GPU not used: {cause}")));
    if devices.iter().any(|device| device.kind == ExecutorKind::Emulated) {
        note(&"the devices are emulated on the CPU, so these speeds mean nothing");
    }
    let size_width = options.n.iter().map(|n| n.to_string().len()).fold(0, usize::max);
    if !options.json {
        let (rows, cols) = grid.shape();
        let devices: String = devices.iter().map(|device| format!(", {}", device.name)).collect();
        print(&format!(
            "{}, median of {} run(s), on {rows}x{cols} ranks; rank 0 has {} CPU worker(s){devices}",
            spelling(&options.precision),
            options.repeats,
            grid.runtime().threads()
        ));
        print(&Figures::heading(size_width));
    }

    let measure = match options.precision {
        Precision::F32 => measure::<f32>,
        Precision::F64 => measure::<f64>,
        Precision::C32 => measure::<Complex32>,
        Precision::C64 => measure::<Complex64>,
    };
    for (op, n) in options.ops.iter().flat_map(|&op| options.n.iter().map(move |n| (op, n.get()))) {
        let block = options.block.map_or_else(|| default_block(n, has_devices), NonZeroUsize::get);
        let runs = options.repeats.get();
        let Run { seconds, gflops, gpu_share, residual } =
            measure(world, &grid, op, [n, block], runs)?;
        let (k, forced_share) =
            ((op == Op::Gemm).then_some(n), hybla_check::share_in_environment());
        let (op, size) = (&spelling(&op), &n.to_string());
        let figures = Figures {
            op,
            size,
            m: n,
            n,
            k,
            forced_share,
            seconds,
            gflops,
            gpu_share,
            residual,
            runs,
        };
        if options.json { print(&figures.record()) } else { print(&figures.line(size_width)) }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Run {
    seconds: f64,
    gflops: f64,
    gpu_share: f64,
    residual: f64,
}

/// The run with the median time, but with the worst residual. An untimed run comes first.
fn measure<T: Scalar>(
    world: &SimpleCommunicator,
    grid: &Grid,
    op: Op,
    [n, block]: [usize; 2],
    repeats: usize,
) -> Result<Run, Failure> {
    let mut problem = Problem::<T>::new(world, grid, op, n, block)?;
    let mut runs = Vec::new();
    for _ in 0..=repeats {
        let (report, seconds, residual) = problem.time(Problem::run).map_err(Failure::Call)?;
        if residual.is_nan() || residual > op.bound() {
            return Err(Failure::Wrong { op: spelling(&op), n, residual });
        }
        let gpu_share =
            total(world, report.gpu_share() * report.flops()) / total(world, report.flops());
        runs.push(Run { seconds, gflops: problem.flops() * 1e-9 / seconds, gpu_share, residual });
    }
    let residual = runs.iter().map(|run| run.residual).fold(0.0, f64::max);
    runs[1..].sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Ok(Run { residual, ..runs[1 + repeats / 2] })
}

fn default_block(n: usize, has_devices: bool) -> usize {
    let (narrowest, widest) = DEVICE_BLOCKS;
    match has_devices {
        true => (n / DEVICE_STEPS).next_multiple_of(narrowest).clamp(narrowest, widest),
        false => CPU_BLOCK,
    }
}

fn parse_shape(text: &str) -> Result<(usize, usize), &'static str> {
    let shape = text
        .split_once(['x', 'X'])
        .and_then(|(rows, cols)| rows.parse().ok().zip(cols.parse().ok()));
    shape.ok_or("expected two whole numbers joined by x")
}
