//! `hybla bench` for the dense routines, at one GPU share or a sweep of them.

use hybla::Scalar;
use hybla_check::{Figures, spelling};

use super::lineup::Lineup;
use super::output::Output;
use super::results::{Results, Row};
use super::routines::Op;
use super::shape::{Shape, Size};
use super::timing::{Contest, Measurement};
use super::workload::Workload;
use super::{EMULATION_NOTE, Options, conditions, note_devices, plot};
use crate::console::Console;
use crate::failure::{Failure, Result};
use crate::{memory, output_path};

pub fn run<T: Scalar>(options: &Options, console: &mut Console) -> Result {
    let cases = options.cases().map(|(op, size)| Case::new(op, size));
    let cases: Vec<Case<T>> = cases.collect::<Result<_>>()?;
    if let Some(path) = &options.plot {
        output_path::check_picture(path, [])?;
    }
    let mut lineup =
        options.sweep_share.as_deref().map_or_else(Lineup::from_environment, Lineup::sweep)?;

    let mut output = Output::new(console, options.format(), cases.len());
    let conditions = conditions(options, &format!("{}-major", spelling(&options.order)), &lineup);
    output.heading(&conditions)?;
    let is_emulated = note_devices(&mut output, &lineup)?;
    let warning = is_emulated.then_some(EMULATION_NOTE);
    let size_width = cases.iter().map(|case| case.size.to_string().len()).fold(0, usize::max);
    output.heading(Figures::heading(size_width))?;

    let mut all = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        if output.is_closed() && options.plot.is_none() {
            break;
        }
        let results = case.measure(options, &mut lineup, output.progress(index, &case.name))?;
        for row in &results.rows {
            let figures = results.figures(row);
            output.result(figures.line(size_width), &figures.record())?;
        }
        if let Some(comparison) = results.comparison() {
            output.note(comparison + if is_emulated { " (emulated)" } else { "" })?;
            output.heading("")?;
        }
        all.push(results);
    }
    if let Some(path) = &options.plot {
        hybla_io::write_bytes(path, plot::draw(&all, &conditions, warning)?.as_bytes())?;
    }
    Ok(())
}

/// A routine, and a size that it takes and that fits in memory.
struct Case<T> {
    op: Op,
    size: Size,
    shape: Shape,
    workload: Workload<T>,
    /// For messages.
    name: String,
}

impl<T: Scalar> Case<T> {
    fn new(op: Op, size: Size) -> Result<Self> {
        let workload = op.workload().ok_or_else(|| {
            let meaning = if op.is_sparse() { "a grid's side" } else { "a count" };
            Failure::BadInput(format!(
                "time {} apart from the other routines: its --n is {meaning}",
                spelling(&op)
            ))
        })?;
        let shape = op.shape(&size.0).map_err(|forms| {
            Failure::BadInput(format!("{} cannot take --n {size}: it takes {forms}", spelling(&op)))
        })?;
        let name = format!("{} with n = {size}", spelling(&op));
        memory::require(&name, workload.bytes(shape))?;
        Ok(Self { op, size, shape, workload, name })
    }

    fn measure(
        &self,
        options: &Options,
        lineup: &mut Lineup,
        show: impl Fn(f64),
    ) -> Result<Results> {
        let (bytes, flops) = (self.workload.bytes(self.shape), self.workload.flops(self.shape));
        let mut problem = self.workload.generate(self.shape, options.order)?;
        let contest = Contest {
            name: &self.name,
            bound: self.workload.bound,
            contenders: lineup.forced_shares().len(),
            repeats: options.repeats(),
        };
        let run = |index| lineup.run(index, bytes, |runtime| problem.run(runtime));
        let measurements = contest.measure(run, show)?;
        let row = |(forced_share, measurement): (_, Measurement)| Row {
            forced_share,
            gflops: flops * 1e-9 / measurement.median.seconds,
            measurement,
        };
        let rows = lineup.forced_shares().zip(measurements).map(row).collect();
        Ok(Results { op: spelling(&self.op), size: self.size.to_string(), shape: self.shape, rows })
    }
}
