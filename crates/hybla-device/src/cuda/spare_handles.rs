//! cuBLAS handles that wait for their next user.
//!
//! Destroying one synchronizes the device, which ruins a graph that the host program is capturing,
//! in any mode. So the process keeps them, and never has more than it once used at the same time.

use std::ptr::null_mut;

use cudarc::driver::sys;

use super::cublas::BlasHandle;
use super::status::Status;
use crate::fork::PerProcess;
use crate::sync::Mutex;
use crate::{Guard, Handle, Result};

static SPARE: PerProcess<Mutex<Vec<(u64, Handle)>>> = PerProcess::at_load(Mutex::new(Vec::new()));

/// Unlike its address, this is never that of an earlier context, whose handles died with it.
pub(super) fn context_id(_guard: &Guard) -> Result<u64> {
    let mut id = 0;
    // SAFETY: null stands for the current context, and the call writes one integer.
    unsafe { sys::cuCtxGetId(null_mut(), &mut id) }.check("cuCtxGetId")?;
    Ok(id)
}

/// It still has the stream and the settings of its last user.
pub(super) fn take(context: u64) -> Option<BlasHandle> {
    let mut spare = SPARE.own().lock();
    let index = spare.iter().position(|&(owner, _)| owner == context)?;
    Some(spare.swap_remove(index).1 as BlasHandle)
}

pub(super) fn keep(context: u64, handle: BlasHandle) {
    SPARE.own().lock().push((context, handle as Handle));
}
