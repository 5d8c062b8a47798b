//! Output that cannot be delivered.

use std::io::{self, PipeWriter};

use crate::sandbox::{Run, Sandbox};

fn pipe_without_a_reader() -> PipeWriter {
    io::pipe().unwrap().1
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write_mtx("a.mtx", "array real general\n1 1\n2");
    for arguments in [
        "solve a.mtx --out x.mtx",
        "convert a.mtx -",
        "bench gemm --n 8 --json",
        "doctor",
        "--help",
    ] {
        let run = Run::of(sandbox.command(arguments).stdout(pipe_without_a_reader()));
        assert_eq!(run.succeeds().stderr, "");
    }
    assert!(sandbox.path("x.mtx").exists());
}

#[test]
fn a_failure_keeps_its_status_when_nobody_reads() {
    let sandbox = Sandbox::new();
    let mut doctor = sandbox.command("doctor");
    doctor.env("HYBLA_TILE", "0").stdout(pipe_without_a_reader()).stderr(pipe_without_a_reader());
    assert_eq!(doctor.status().unwrap().code(), Some(2));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let (sandbox, full) = (Sandbox::new(), std::fs::File::options().write(true).open("/dev/full"));
    let run = Run::of(sandbox.command("bench gemm --n 8 --json").stdout(full.unwrap()));
    run.fails(2, "cannot write to standard output");
}
