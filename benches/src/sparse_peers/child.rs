//! Runs this program again as a child process, for one trial.

use std::io::read_to_string;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::problem::Source;
use crate::record::Record;
use crate::settings::{Method, Package, Settings};

/// The first argument of a child.
pub const FLAG: &str = "--child";
/// Begins the line that holds a child's answer. The libraries may print lines of their own.
pub const ANSWER: &str = "answer: ";

/// How long a trial goes on, and when it is given up.
#[derive(Clone, Copy)]
pub struct Budget {
    /// Brief runs are repeated for this long.
    pub repeat_seconds: f64,
    /// An analysis that forecasts more than this is not followed by its factorization.
    pub flops: f64,
    pub deadline: Duration,
}

impl Budget {
    pub fn unlimited(repeat_seconds: f64) -> Self {
        Self { repeat_seconds, flops: f64::INFINITY, deadline: Duration::MAX }
    }
}

/// Describes a peer, or says why it is absent.
pub fn probe(peer: Package, threads: usize) -> Result<String, String> {
    answer(command(Settings::defaults(peer, Method::Cholesky, threads))?, Duration::MAX)
}

pub fn measure(source: &Source, settings: Settings, budget: Budget) -> Result<Record, String> {
    let mut command = command(settings)?;
    command.args(source.arguments());
    command.arg(format!("--repeat-seconds={}", budget.repeat_seconds));
    command.arg(format!("--most-flops={}", budget.flops));
    let line = answer(command, budget.deadline)?;
    Record::from_line(&line).ok_or_else(|| format!("an unreadable answer: {line}"))
}

fn command(settings: Settings) -> Result<Command, String> {
    let mut command = Command::new(std::env::current_exe().map_err(|error| error.to_string())?);
    command.arg(FLAG).args(settings.arguments());
    for variable in ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "SCOTCH_PTHREAD_NUMBER"] {
        command.env(variable, settings.threads.to_string());
    }
    Ok(command)
}

fn answer(mut command: Command, deadline: Duration) -> Result<String, String> {
    let (status, output) = run(&mut command, deadline).map_err(|error| error.to_string())?;
    let line = |prefix| output.lines().find_map(|line| line.strip_prefix(prefix)).map(String::from);
    line(ANSWER)
        .filter(|_| status.success())
        .ok_or_else(|| line("error: ").unwrap_or_else(|| format!("{status}; {}", output.trim())))
}

/// The child's status, and all that it printed to either stream.
fn run(
    command: &mut Command,
    deadline: Duration,
) -> std::io::Result<(std::process::ExitStatus, String)> {
    let (reader, writer) = std::io::pipe()?;
    let mut child = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;
    // The command still holds the pipe's writing end, and the reader would never see it close.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(read_to_string(reader)));
    let Ok(output) = receiver.recv_timeout(deadline) else {
        child.kill()?;
        child.wait()?;
        return Err(std::io::Error::other(format!("given up after {deadline:.0?}")));
    };
    Ok((child.wait()?, output?))
}
