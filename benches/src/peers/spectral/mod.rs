//! The peers of the eigensolver and the SVD. Workspaces are made ready before the clock starts.

pub mod cusolver;
pub mod lapack;

use crate::Outcome;

fn require_success(routine: &str, info: i32) -> Outcome {
    if info == 0 { Ok(()) } else { Err(format!("{routine} ended with info = {info}").into()) }
}
