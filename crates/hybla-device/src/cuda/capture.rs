//! Keeps our calls from breaking a CUDA graph that the host program is capturing.
//!
//! While any thread captures in the default mode, CUDA refuses calls such as `cuMemFree` on all the
//! others, and ruins the capture too. A thread in the relaxed mode is exempt. That is safe here,
//! since our streams never take part in a capture.

use std::cell::Cell;

use cudarc::driver::sys::{self, CUstreamCaptureMode};

use super::status::Status;
use crate::Result;

const RELAXED: CUstreamCaptureMode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;

thread_local! {
    /// How many calls of [`relax`] are in force, and the mode from before the first.
    static STATE: Cell<(usize, CUstreamCaptureMode)> = const { Cell::new((0, RELAXED)) };
}

/// Puts this thread in the relaxed mode until the matching [`restore`].
pub(super) fn relax() -> Result {
    let (depth, before) = STATE.get();
    STATE.set((depth + 1, if depth == 0 { exchange(RELAXED)? } else { before }));
    Ok(())
}

pub(super) fn restore() -> Result {
    let (depth, before) = STATE.get();
    STATE.set((depth - 1, before));
    if depth == 1 { exchange(before).map(drop) } else { Ok(()) }
}

fn exchange(mut mode: CUstreamCaptureMode) -> Result<CUstreamCaptureMode> {
    // SAFETY: the probe found the function, which reads and writes one mode.
    unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut mode) }
        .check("cuThreadExchangeStreamCaptureMode")?;
    Ok(mode)
}
