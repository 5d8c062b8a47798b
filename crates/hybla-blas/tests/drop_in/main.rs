//! The shared library, as C programs see it. `scripts/netlib.sh` covers the ordinary cases.

#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

mod interface;
mod numbers;
mod processes;
mod program;
mod widths;
