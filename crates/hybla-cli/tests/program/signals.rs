//! Ctrl-C and its relatives, sent once the program is seen to be in the middle of its work.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::sandbox::{Sandbox, terminal};

const ORDER: usize = 4000;
const OLD: &str = "the output of an earlier run";

/// A script's background job ignores SIGINT, and so would every program that it starts. A handler
/// is not inherited, so one that does the default gives those programs the default too.
fn interruptible() -> Sandbox {
    for signal in [Signal::INT, Signal::TERM] {
        signal_hook::flag::register_conditional_default(signal.as_raw(), Arc::new(true.into()))
            .unwrap();
    }
    Sandbox::new()
}

/// Its file is short, but as a dense matrix it takes long to factor and to write.
fn with_a_large_matrix() -> Sandbox {
    let sandbox = interruptible();
    let diagonal: String = (1..=ORDER).map(|index| format!("\n{index} {index} 2")).collect();
    sandbox
        .write_mtx("a.mtx", &format!("coordinate real general\n{ORDER} {ORDER} {ORDER}{diagonal}"));
    sandbox
}

fn start(mut command: Command) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn send(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

#[track_caller]
fn await_that(child: &mut Child, holds: impl Fn(&Child) -> bool) {
    while !holds(child) {
        assert_eq!(child.try_wait().unwrap(), None, "it ended too early");
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn has_workers(child: &Child) -> bool {
    let threads = fs::read_dir(format!("/proc/{}/task", child.id())).into_iter().flatten();
    let names = threads.filter_map(|thread| fs::read(thread.ok()?.path().join("comm")).ok());
    names.into_iter().any(|name| name.starts_with(b"hybla-cpu"))
}

/// The names and sizes.
fn files(sandbox: &Sandbox) -> Vec<(String, u64)> {
    let describe = |entry: fs::DirEntry| {
        Some((entry.file_name().into_string().unwrap(), entry.metadata().ok()?.len()))
    };
    let mut files: Vec<_> =
        fs::read_dir(sandbox.path(".")).unwrap().flatten().filter_map(describe).collect();
    files.sort();
    files
}

/// Checks that the signal ends the program, with this message, and that no file has changed.
#[track_caller]
fn assert_ends_tidily(
    sandbox: &Sandbox,
    (arguments, out): (&str, &str),
    is_busy: impl Fn(&Child) -> bool,
    (signal, message): (Signal, &str),
) {
    fs::write(sandbox.path(out), OLD).unwrap();
    let before = files(sandbox);
    let mut command = sandbox.command(&format!("{arguments} {out}"));
    // A sweep needs a device.
    command.env("HYBLA_DEVICES", "emulated");
    let mut child = start(command);
    await_that(&mut child, is_busy);
    send(&child, signal);
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(signal.as_raw()), "{output:?}");
    assert_eq!(String::from_utf8_lossy(&output.stderr), message);
    assert_eq!(files(sandbox), before);
    assert_eq!(fs::read_to_string(sandbox.path(out)).unwrap(), OLD);
}

const CTRL_C: (Signal, &str) = (Signal::INT, "hybla: interrupted\n");

#[test]
fn a_solve_and_a_sweep_end_without_a_result() {
    let sandbox = with_a_large_matrix();
    let solve = ("solve a.mtx --dense --method lu --out", "x.mtx");
    assert_ends_tidily(&sandbox, solve, has_workers, CTRL_C);
    let sweep = ("bench gemm --n 2000 --repeats 1000 --sweep-share=0 --plot", "sweep.svg");
    assert_ends_tidily(&sandbox, sweep, has_workers, CTRL_C);
}

#[test]
fn a_half_written_file_is_removed() {
    let sandbox = with_a_large_matrix();
    let is_writing = |_: &Child| {
        files(&sandbox).iter().any(|(name, bytes)| name.starts_with(".hybla-") && *bytes > 0)
    };
    for request in [CTRL_C, (Signal::TERM, "hybla: terminated\n")] {
        assert_ends_tidily(&sandbox, ("convert a.mtx", "b.npy"), is_writing, request);
    }
}

#[test]
fn the_progress_bar_is_erased() {
    let (sandbox, (terminal, screen)) = (interruptible(), terminal());
    let arguments = "bench gemm --n 500 --repeats 100000 --json";
    let mut child = sandbox.command(arguments).env("TERM", "xterm").stderr(screen).spawn().unwrap();
    let (mut terminal, mut shown) = (BufReader::new(terminal), Vec::new());
    terminal.read_until(b'%', &mut shown).unwrap();
    send(&child, Signal::INT);
    // Linux ends a terminal's output with an error.
    drop(terminal.read_to_end(&mut shown));
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::INT.as_raw()));
    let shown = String::from_utf8_lossy(&shown);
    assert!(shown.ends_with("\r\x1b[2Khybla: interrupted\r\n"), "{shown:?}");
}

/// Standard error is a full pipe, so the first signal's message never gets out.
#[test]
fn a_second_signal_does_not_wait_for_the_first() {
    let (sandbox, (_reader, mut writer)) = (interruptible(), std::io::pipe().unwrap());
    writer.write_all(&vec![0; rustix::pipe::fcntl_getpipe_size(&writer).unwrap()]).unwrap();
    let arguments = "bench gemm --n 500 --repeats 100000 --json";
    let mut child = sandbox.command(arguments).stderr(writer).spawn().unwrap();
    await_that(&mut child, has_workers);
    while child.try_wait().unwrap().is_none() {
        send(&child, Signal::INT);
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::INT.as_raw()));
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let sandbox = Sandbox::new();
    let program = sandbox.command("");
    let mut shell = Command::new("sh");
    let script = "trap '' HUP; exec \"$0\" bench gemm --n 500 --repeats 20 --json";
    shell.args(["-c", script]).arg(program.get_program()).env("HYBLA_DEVICES", "cpu");
    let mut child = start(shell);
    await_that(&mut child, has_workers);
    send(&child, Signal::HUP);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stdout.starts_with(b"{"), "{output:?}");
}
