//! `hybla bench` for the dense routines, at one GPU share or a sweep of them.

use hybla_check::dense::{Case, Routine, Size};
use hybla_check::{Figures, device_notes};

use super::options::Order;
use super::sweep::Sweep;
use super::{Bench, Options, plot};
use crate::console;
use crate::failure::Result;
use crate::{memory, output_path};

pub fn run(options: &Options, routines: Vec<(Routine, Size)>) -> Result {
    let case = |(routine, size)| {
        let case = Case::new(routine, size, options.precision)?;
        memory::require(&case.to_string(), case.bytes()).map(|()| case)
    };
    let cases: Vec<Case> = routines.into_iter().map(case).collect::<Result<_>>()?;
    if let Some(path) = &options.plot {
        output_path::check_picture(path, [])?;
    }
    let by_columns = options.order == Order::Column;
    let order = if by_columns { "column" } else { "row" };
    let matrices = format!("{}, {order}-major, ", options.precision);
    let mut bench = Bench::start(options, cases.len(), &matrices)?;
    let [_, emulation] = device_notes(&bench.lineup.started);

    let mut sweeps = Vec::new();
    for case in &cases {
        if console::is_closed() && options.plot.is_none() {
            break;
        }
        let mut problem = case.make([by_columns; 3], 0)?;
        let (name, bound) = (case.to_string(), case.routine.bound);
        let all = bench.measure(&name, bound, case.bytes(), |runtime| problem.run(runtime, 0))?;
        let shares = bench.lineup.forced_shares().zip(&all);
        let sweep =
            Sweep(shares.map(|(share, samples)| Figures::new(case, share, samples)).collect());
        for figures in &sweep.0 {
            bench.output.result(figures.row(&cases), &figures.record())?;
        }
        if let Some(comparison) = sweep.comparison() {
            bench.output.note(comparison + if emulation.is_some() { " (emulated)" } else { "" })?;
            bench.output.heading("")?;
        }
        sweeps.push(sweep);
    }
    if let Some(path) = &options.plot {
        let svg = plot::draw(&sweeps, &bench.conditions, emulation.as_deref())?;
        hybla_io::write_bytes(path, svg.as_bytes())?;
    }
    Ok(())
}
