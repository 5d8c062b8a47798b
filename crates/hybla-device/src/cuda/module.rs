//! Loads and launches Hybla's own kernels.

use std::ffi::{CString, c_void};
use std::ptr::null_mut;

use cudarc::driver::sys;
use hybla_tile::Element;

use super::status::{Status, narrow};
use crate::{Guard, Handle, Result};

/// An entry point; its source in `kernels/cuda` gives the arguments.
#[derive(Clone, Copy)]
pub(super) enum Kernel {
    SwapRows,
    SpreadStrip,
    FactorStrip,
    OfferPivots,
    TakePivot,
    Eliminate,
}

/// In the order of [`Kernel`].
const NAMES: [&str; 6] =
    ["swap_rows", "spread_strip", "factor_strip", "offer_pivots", "take_pivot", "eliminate"];
/// In the order of [`Element`].
const SUFFIXES: [&str; 4] = ["f32", "f64", "c32", "c64"];

fn entry_points() -> impl Iterator<Item = String> {
    NAMES.iter().flat_map(|name| SUFFIXES.map(|suffix| format!("{name}_{suffix}")))
}

pub(super) struct Module {
    handle: Handle,
    functions: Vec<Handle>,
}

/// One launch, short of its arguments.
pub(super) struct Launch {
    pub(super) kernel: Kernel,
    pub(super) element: Element,
    pub(super) blocks: usize,
    pub(super) threads: usize,
}

impl Module {
    pub(super) fn load(_guard: &Guard) -> Result<Self> {
        let mut module = null_mut();
        // SAFETY: the context is current, and the PTX ends in a NUL.
        unsafe { sys::cuModuleLoadData(&mut module, hybla_kernels::PTX.as_ptr().cast()) }
            .check("cuModuleLoadData")?;
        let function = |name: String| {
            let (name, mut function) = (CString::new(name).unwrap_or_default(), null_mut());
            // SAFETY: the module is loaded, and the name ends in a NUL.
            unsafe { sys::cuModuleGetFunction(&mut function, module, name.as_ptr()) }
                .check("cuModuleGetFunction")?;
            Ok(function as Handle)
        };
        Ok(Self {
            handle: module as Handle,
            functions: entry_points().map(function).collect::<Result<_>>()?,
        })
    }

    /// Its context must be current.
    pub(super) fn unload(self) -> Result {
        // SAFETY: the module is consumed, so none of its functions is launched again.
        unsafe { sys::cuModuleUnload(self.handle as _) }.check("cuModuleUnload")
    }

    /// # Safety
    ///
    /// The context must be current, and `arguments` must point to what the kernel takes.
    pub(super) unsafe fn launch(
        &self,
        launch: Launch,
        stream: Handle,
        arguments: &mut [*mut c_void],
    ) -> Result {
        assert_ne!(launch.element, Element::Index);
        let function =
            self.functions[launch.kernel as usize * SUFFIXES.len() + launch.element as usize];
        let (blocks, threads) = (narrow(launch.blocks)? as u32, narrow(launch.threads)? as u32);
        let (function, stream, arguments) = (function as _, stream as _, arguments.as_mut_ptr());
        // SAFETY: the caller's promise.
        unsafe {
            match launch.kernel {
                // Its blocks wait for each other, so they must all be resident at once.
                Kernel::FactorStrip if hybla_tile::knob("K_COOP", 1) == 1 => {
                    sys::cuLaunchCooperativeKernel(
                        function, blocks, 1, 1, threads, 1, 1, 0, stream, arguments,
                    )
                }
                _ => sys::cuLaunchKernel(
                    function,
                    blocks,
                    1,
                    1,
                    threads,
                    1,
                    1,
                    0,
                    stream,
                    arguments,
                    null_mut(),
                ),
            }
        }
        .check(NAMES[launch.kernel as usize])
    }
}

/// The array of pointers that a launch takes, from local variables.
macro_rules! arguments {
    ($($argument:ident),*) => {
        &mut [$((&raw const $argument).cast_mut().cast::<std::ffi::c_void>()),*]
    };
}
pub(super) use arguments;

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_ptx_has_every_entry_point() {
        let ptx = hybla_kernels::PTX.to_str().unwrap();
        for name in super::entry_points() {
            assert!(ptx.contains(&format!(".entry {name}(")), "{name} is missing");
        }
    }
}
