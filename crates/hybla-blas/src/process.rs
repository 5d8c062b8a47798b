//! The process's one runtime, and how the process is stopped.

use std::fmt::Display;

use hybla::Runtime;
pub(crate) use hybla_runtime::fork::print;

/// The first one reads the settings.
#[inline(always)]
pub(crate) fn runtime(routine: &str) -> &'static Runtime {
    Runtime::global().unwrap_or_else(|error| stop(routine, &error))
}

/// The BLAS cannot report such a failure, and to return would pass off a wrong result as right.
#[cold]
pub(crate) fn stop(routine: &str, cause: &dyn Display) -> ! {
    print(&format!("hybla: {routine} cannot give a result, so the program is stopped: {cause}\n"));
    std::process::abort()
}
