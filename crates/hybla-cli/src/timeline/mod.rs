//! `hybla timeline`: one call of a trace as a Gantt chart.

mod call;
mod palette;
mod picture;
mod raster;
mod trace;

use std::path::PathBuf;

use self::call::Call;
use self::trace::Trace;
use crate::console;
use crate::failure::{Failure, Result};
use crate::output_path;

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

pub fn run(options: &Options) -> Result {
    output_path::check_picture(&options.out, [&options.trace])?;
    let path = options.trace.display();
    let bad_trace = |cause: String| Failure::BadInput(format!("{path}: {cause}"));
    let trace = Trace::read(&options.trace).map_err(bad_trace)?;
    if let Some(damage) = &trace.damage {
        console::remark(format_args!("warning: {path} {damage}; the events before that are used"));
    }
    let call = Call::choose(&trace, options.call).map_err(bad_trace)?;
    hybla_io::write_bytes(&options.out, picture::draw(&call).as_bytes())?;
    console::print(format_args!("{} drawn in {}", call.title(), options.out.display()))
}
