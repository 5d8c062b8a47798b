//! Loads PTX modules on first use, and finds kernels in them.
//!
//! A load may wait for the work on the device, which is safe because nothing that we queue waits for
//! a later launch. The guard that it takes keeps it from ruining a capture.

use std::collections::HashMap;
use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::OnceLock;

use cudarc::driver::sys;
use hybla_kernels::Kernel;
use hybla_tile::{DeviceError, Element};

use super::exit;
use super::status::Status;
use crate::sync::Mutex;
use crate::{Guard, Handle, Result};

/// The modules of one context.
pub(super) struct Modules {
    /// By their source.
    loaded: Mutex<HashMap<String, Handle>>,
    /// By element and kernel.
    ours: [[OnceLock<Handle>; Kernel::ALL.len()]; 4],
}

impl Default for Modules {
    fn default() -> Self {
        Self { loaded: Mutex::default(), ours: [const { [const { OnceLock::new() }; _] }; _] }
    }
}

impl Modules {
    pub(super) fn ours(&self, guard: &Guard, kernel: Kernel, element: Element) -> Result<Handle> {
        let known = &self.ours[element as usize][kernel as usize];
        if let Some(&function) = known.get() {
            return Ok(function);
        }
        // A failure is not kept, since it may be a passing lack of memory.
        let (ptx, name) = (kernel.ptx()[element as usize], format!("hybla_{}", kernel.name()));
        self.function(guard, ptx, &name).map(|function| *known.get_or_init(|| function))
    }

    pub(super) fn function(&self, _guard: &Guard, ptx: &str, name: &str) -> Result<Handle> {
        let _pass = exit::enter()?;
        let mut loaded = self.loaded.lock();
        if !loaded.contains_key(ptx) {
            let _pass = exit::enter_to_load()?;
            let (text, mut module) = (c_string(ptx)?, null_mut());
            // SAFETY: the context is current, and the text ends in a NUL.
            unsafe { sys::cuModuleLoadData(&mut module, text.as_ptr().cast()) }
                .check("cuModuleLoadData")?;
            loaded.insert(ptx.into(), module as Handle);
        }
        let (name, mut function) = (c_string(name)?, null_mut());
        // SAFETY: the module is loaded, and the name ends in a NUL.
        unsafe { sys::cuModuleGetFunction(&mut function, loaded[ptx] as _, name.as_ptr()) }
            .check("cuModuleGetFunction")?;
        Ok(function as Handle)
    }

    /// Their context must be current.
    pub(super) fn unload(self) -> Result {
        // SAFETY: `self` is consumed, so no function is launched again.
        let unload = |module| unsafe { sys::cuModuleUnload(module as _) }.check("cuModuleUnload");
        self.loaded.into_inner().into_values().try_for_each(unload)
    }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| DeviceError::Failed {
        operation: "loading a kernel",
        cause: "its text holds a NUL".into(),
    })
}
