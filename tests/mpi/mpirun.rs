//! Starts ranks on this machine, which talk over shared memory and loopback only.

use std::ffi::OsStr;
use std::process::Command;

/// Turns a hang into a failure.
const TIMEOUT_SECONDS: &str = "600";

pub fn mpirun(ranks: usize, options: &[&str], program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("mpirun");
    command.args(["--allow-run-as-root", "--oversubscribe", "--timeout", TIMEOUT_SECONDS]);
    let settings = [
        ("pml", "ob1"),
        ("btl", "self,vader"),
        // Most sends then wait for their receives, as those of a large matrix do.
        ("btl_vader_eager_limit", "256"),
        ("oob_tcp_if_include", "lo"),
        ("mpi_yield_when_idle", "1"),
    ];
    for (name, value) in settings {
        command.args(["--mca", name, value]);
    }
    // Jobs that start together race to create a shared folder.
    let folder = format!("hybla-{}-{:?}", std::process::id(), std::thread::current().id());
    command.env(
        "OMPI_MCA_orte_top_session_dir",
        std::env::temp_dir().join(folder.replace(['(', ')'], "")),
    );
    command.args(options).args(["-n", &ranks.to_string()]).arg(program);
    command
}
