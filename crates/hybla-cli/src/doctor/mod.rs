//! `hybla doctor`: what was found, what was not, why, and what to do.

mod cpu;
mod cuda;
mod variables;

use std::fmt::Display;

use hybla::{Error, ExecutorKind, Runtime};

use crate::console;
use crate::failure::{Failure, Result};

pub fn run() -> Result {
    console::print(format_args!("hybla {}", env!("CARGO_PKG_VERSION")))?;
    let invalid = variables::describe()?;
    cpu::describe()?;
    cuda::describe()?;
    if !invalid.is_empty() {
        finding("calls", "will fail until the settings are corrected")?;
        return Err(Failure::BadInput(invalid.join("; ")));
    }
    describe_calls()
}

/// Starts the runtime that any other program would get, so that this is no guess.
fn describe_calls() -> Result {
    let start = || {
        let runtime = Runtime::builder().build()?;
        Ok((runtime.threads(), runtime.warm_up()?))
    };
    let (threads, started) = match start() {
        Ok(started) => started,
        Err(error @ Error::DeviceUnavailable { .. }) => {
            finding("calls", "will fail, because HYBLA_DEVICES demands a GPU")?;
            finding("what to do", "Unset HYBLA_DEVICES to use whatever works.")?;
            return Err(Failure::BadInput(error.to_string()));
        }
        Err(error) => return Err(error.into()),
    };

    let devices: Vec<_> =
        started.executors().iter().filter(|executor| executor.kind != ExecutorKind::Cpu).collect();
    let names: Vec<_> = devices.iter().map(|device| device.name.as_str()).collect();
    let company = match devices.first().map(|device| device.kind) {
        None => "and no GPU".to_owned(),
        // Devices then start when asked to, but no call uses them.
        Some(_) if hybla_check::share_in_environment() == Some(0.0) => {
            "and no GPU, because HYBLA_GPU_SHARE is 0".into()
        }
        Some(ExecutorKind::Emulated) => {
            format!(
                "and {}, which compute on the CPU and whose speed means nothing",
                names.join(", ")
            )
        }
        Some(_) => format!("and, when large enough to gain, {}", names.join(", ")),
    };
    finding("calls", format_args!("will use {threads} CPU worker(s) {company}"))
}

fn finding(subject: &str, text: impl Display) -> Result {
    console::print(format_args!("{:<12}{text}", format!("{subject}:")))
}
