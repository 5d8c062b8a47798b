//! Runs this program again as a child process, for one trial.

use std::io::read_to_string;
use std::process::{Command, ExitStatus};
use std::sync::mpsc;
use std::time::Duration;

use super::trial::{Record, Trial};
use crate::Outcome;

/// Begins the line that holds a child's answer. The libraries may print lines of their own.
const ANSWER: &str = "answer: ";

/// In the child.
pub fn answer(trial: &str) -> Outcome {
    println!("{ANSWER}{}", serde_json::to_string(&serde_json::from_str::<Trial>(trial)?.run()?)?);
    Ok(())
}

/// What the trial gives, or why it failed. It is given up after `deadline`.
pub fn measure(trial: &Trial, deadline: Duration) -> Result<Record, String> {
    let (status, output) = run(trial, deadline).map_err(|error| error.to_string())?;
    let line = |prefix| output.lines().find_map(|line| line.strip_prefix(prefix));
    let cause =
        || line("error: ").map_or_else(|| format!("{status}; {}", output.trim()), String::from);
    let answer = line(ANSWER).filter(|_| status.success()).ok_or_else(cause)?;
    serde_json::from_str(answer).map_err(|_| format!("an unreadable answer: {answer}"))
}

/// The child's status, and all that it printed to either stream.
fn run(trial: &Trial, deadline: Duration) -> Outcome<(ExitStatus, String)> {
    let (reader, writer) = std::io::pipe()?;
    let variables = ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "SCOTCH_PTHREAD_NUMBER"];
    // The command is dropped here with the pipe's writing end, or the reader would never see it close.
    let mut child = Command::new(std::env::current_exe()?)
        .args(["sparse_trial", &serde_json::to_string(trial)?])
        .envs(variables.map(|name| (name, trial.settings.threads.to_string())))
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(read_to_string(reader)));
    let Ok(output) = receiver.recv_timeout(deadline) else {
        child.kill()?;
        child.wait()?;
        return Err(format!("given up after {deadline:.0?}").into());
    };
    Ok((child.wait()?, output?))
}
