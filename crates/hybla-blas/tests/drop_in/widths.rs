//! The plain names take the integers of the other BLAS in the process.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use crate::program::{CPU, command, compile, succeed};

fn beside(libraries: &[PathBuf]) -> Command {
    static PROGRAM: LazyLock<PathBuf> =
        LazyLock::new(|| compile("tests/drop_in/widths.c", "widths", &[]));
    let mut command = command(&*PROGRAM, CPU);
    command.args(libraries);
    command
}

#[test]
fn a_wide_library_makes_them_wide_and_two_kinds_stop_the_program() {
    let [narrow, wide] = ["int32_t", "int64_t"].map(|integer| {
        let flags = ["-shared".into(), "-fPIC".into(), format!("-DINTEGER={integer}")];
        compile("tests/drop_in/other_blas.c", &format!("{integer}.so"), &flags)
    });
    assert_eq!(succeed(&mut beside(std::slice::from_ref(&wide))), ["", ""]);

    let output = beside(&[narrow, wide]).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.signal(), Some(libc::SIGABRT));
    assert!(message.starts_with("hybla: dgesv") && message.contains("64-bit"), "{message}");
}

#[test]
#[ignore = "needs Debian's liblapack64-3"]
fn debians_wide_lapack_makes_them_wide() {
    assert_eq!(succeed(&mut beside(&["liblapack64.so.3".into()])), ["", ""]);
}
