//! Compiles C programs against the built library, and runs them.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub type Settings = &'static [(&'static str, &'static str)];

pub const CPU: Settings = &[("HYBLA_DEVICES", "cpu"), ("HYBLA_THREADS", "2")];
pub const EMULATED: Settings =
    &[("HYBLA_DEVICES", "emulated:2"), ("HYBLA_TILE", "8"), ("HYBLA_GPU_SHARE", "0.5")];

/// Cargo builds it beside the test program.
pub fn library() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("libhybla_blas.so")
}

pub fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A command that has these of Hybla's settings and no others.
pub fn command(program: impl AsRef<Path>, settings: Settings) -> Command {
    let mut command = Command::new(program.as_ref());
    for (name, _) in std::env::vars_os() {
        if name.to_string_lossy().starts_with("HYBLA_")
            || name.to_string_lossy().ends_with("_NUM_THREADS")
        {
            command.env_remove(name);
        }
    }
    command.envs(settings.iter().copied()).env("LD_LIBRARY_PATH", library().parent().unwrap());
    command
}

/// What it prints on standard output and standard error.
pub fn succeed(command: &mut Command) -> [String; 2] {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let printed = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(status.success(), "{command:?}: {status}\n{}", printed[1]);
    printed
}

/// Links no other BLAS.
pub fn compile(source: &str, name: &str, flags: &[String]) -> PathBuf {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("hybla-blas-{name}"));
    succeed(
        Command::new(if source.ends_with(".cpp") { "c++" } else { "cc" })
            .args(["-Wall", "-Wextra", "-Werror", "-pthread", "-I"])
            .args([in_crate("include"), in_crate(source)])
            .args(flags)
            .arg("-L")
            .arg(library().parent().unwrap())
            .args(["-lhybla_blas", "-lm", "-ldl", "-o"])
            .arg(&program),
    );
    program
}
