//! `hybla timeline`: one call of a trace as a Gantt chart.

mod call;
mod palette;
mod picture;
mod raster;
mod trace;

use std::fs;
use std::path::PathBuf;

use self::call::Call;
use self::trace::Trace;
use crate::console::Console;
use crate::failure::{Failure, Result};
use crate::svg_file::SvgFile;

#[derive(clap::Args)]
pub struct Options {
    /// A file that HYBLA_TRACE wrote
    #[arg(value_name = "TRACE.json")]
    trace: PathBuf,
    /// The picture to write
    #[arg(value_name = "OUT.svg")]
    out: PathBuf,
    /// The call to draw [default: the last that took at least half as long as the longest]
    #[arg(long, value_name = "N")]
    call: Option<u64>,
}

pub fn run(options: &Options, console: &mut Console) -> Result {
    let (file, path) = (SvgFile::check(&options.out)?, options.trace.display());
    let bad_trace = |cause: String| Failure::BadInput(format!("{path}: {cause}"));
    if fs::canonicalize(&options.trace).is_ok_and(|trace| trace == file.destination()) {
        return Err(bad_trace("the picture would overwrite the trace".into()));
    }
    let trace = Trace::read(&options.trace).map_err(bad_trace)?;
    if let Some(damage) = &trace.damage {
        console.remark(format_args!("warning: {path} {damage}; the events before that are used"));
    }
    let call = Call::choose(&trace, options.call).map_err(bad_trace)?;
    file.write(&picture::draw(&call))?;
    console.print(format_args!("{} drawn in {}", call.title(), options.out.display()))
}
