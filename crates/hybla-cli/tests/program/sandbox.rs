//! A temporary folder to run the program in, shielded from the caller's settings.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use hybla::ndarray::Array2;
use hybla_io::Element;
use serde_json::Value;
use tempfile::TempDir;

/// Sends half of even a small problem to two emulated devices.
pub const SPLIT: &[(&str, &str)] =
    &[("HYBLA_DEVICES", "emulated:2"), ("HYBLA_TILE", "16"), ("HYBLA_GPU_SHARE", "0.5")];

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a Matrix Market file. `text` starts at the banner's format word.
    pub fn write_mtx(&self, name: &str, text: &str) {
        fs::write(self.path(name), format!("%%MatrixMarket matrix {text}\n")).unwrap();
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn matrix<T: Element>(&self, name: &str) -> Array2<T> {
        hybla_io::read_matrix(self.path(name)).unwrap().into_dense().unwrap()
    }

    /// The program with these space-separated arguments, on the CPU.
    pub fn command(&self, arguments: &str) -> Command {
        // The variable lets these tests run away from the machine that built them.
        let program = std::env::var_os("CARGO_BIN_EXE_hybla")
            .unwrap_or_else(|| env!("CARGO_BIN_EXE_hybla").into());
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            if name.to_string_lossy().starts_with("HYBLA_") {
                command.env_remove(name);
            }
        }
        command.args(arguments.split_whitespace()).current_dir(&self.0).env("HYBLA_DEVICES", "cpu");
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.run_with(&[], arguments)
    }

    /// The run, and what a terminal on its standard error was sent, which must be little.
    #[cfg(target_os = "linux")]
    pub fn run_on_a_terminal(&self, arguments: &str) -> (Run, String) {
        use std::io::Read;

        let (mut terminal, screen) = terminal();
        let run = Run::of(self.command(arguments).env("TERM", "xterm").stderr(screen));
        let mut shown = Vec::new();
        // Linux ends a terminal's output with an error.
        drop(terminal.read_to_end(&mut shown));
        (run, String::from_utf8_lossy(&shown).into_owned())
    }

    pub fn run_with(&self, settings: &[(&str, &str)], arguments: &str) -> Run {
        Run::of(self.command(arguments).envs(settings.iter().copied()))
    }
}

/// The end from which a terminal's output is read, and the one that a program gets.
#[cfg(target_os = "linux")]
pub fn terminal() -> (fs::File, std::os::fd::OwnedFd) {
    use rustix::fs::{Mode, OFlags};
    use rustix::pty::OpenptFlags;

    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let terminal = rustix::pty::openpt(flags).unwrap();
    rustix::pty::unlockpt(&terminal).unwrap();
    let name = rustix::pty::ptsname(&terminal, []).unwrap().into_string().unwrap();
    let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::CLOEXEC;
    (terminal.into(), rustix::fs::open(name, flags, Mode::empty()).unwrap())
}

#[derive(Debug)]
pub struct Run {
    status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let Output { status, stdout, stderr } = command.output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn succeeds(&self) -> &Self {
        assert_eq!(self.status, Some(0), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn fails(&self, status: i32, cause: &str) -> &Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        assert!(self.stderr.contains(cause), "no {cause:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn prints(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "no {text:?} in {self:#?}");
        self
    }

    /// Requires success, and just these numbers on standard output, to rounding.
    #[track_caller]
    pub fn prints_values(&self, expected: &[f64]) -> &Self {
        let found = self.succeeds().stdout.lines().map(|line| line.parse::<f64>().unwrap());
        let bound = 1e-13 * expected.iter().fold(0.0, |peak, value| value.abs().max(peak));
        assert_eq!(found.clone().count(), expected.len(), "{self:#?}");
        assert!(found.zip(expected).all(|(x, y)| (x - y).abs() <= bound), "{self:#?}");
        self
    }

    /// The lines of a successful run, each of which must be an object with exactly these keys.
    #[track_caller]
    pub fn objects(&self, keys: &[&str]) -> Vec<Value> {
        let parse = |line| serde_json::from_str(line).unwrap();
        let objects: Vec<Value> = self.succeeds().stdout.lines().map(parse).collect();
        for object in &objects {
            assert_eq!(object.as_object().unwrap().keys().collect::<Vec<_>>(), keys);
        }
        objects
    }
}

#[track_caller]
pub fn number(object: &Value, key: &str) -> f64 {
    object[key].as_f64().unwrap()
}
