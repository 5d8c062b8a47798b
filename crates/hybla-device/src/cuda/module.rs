//! Loads PTX modules on first use, and finds kernels in them.

use std::collections::HashMap;
use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::OnceLock;

use cudarc::driver::sys;
use hybla_kernels::{DENSE_PTX, FRONTS_PTX};
use hybla_tile::{DeviceError, Element};

use super::exit;
use super::status::Status;
use crate::sync::Mutex;
use crate::{Guard, Handle, Result};

/// One of our own kernels; its source in `kernels/cuda` gives the arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kernel {
    Combine,
    SolveLower,
    SwapRows,
    SpreadStrip,
    LuStrip,
    OfferPivots,
    TakePivot,
    Eliminate,
    Cholesky,
    ClearFromBadPivot,
    MendPaddedProduct,
    QrStrip,
    QrTallStrip,
    QrRelay,
    LuRelay,
    ClearFronts,
    ScatterEntries,
    ExtendAdd,
    ChoosePivots,
    ApplyPivots,
    UpdateFronts,
    ExchangeTails,
    TurnSweep,
    SolveSquares,
    UpdateSides,
    UpdateFewSides,
}

/// In the order of [`Kernel`].
const NAMES: [&str; 26] = [
    "combine",
    "solve_lower",
    "swap_rows",
    "spread_strip",
    "lu_strip",
    "offer_pivots",
    "take_pivot",
    "eliminate",
    "cholesky",
    "clear_from_bad_pivot",
    "mend_padded_product",
    "qr_strip",
    "qr_tall_strip",
    "qr_relay",
    "lu_relay",
    "clear_fronts",
    "scatter_entries",
    "extend_add",
    "choose_pivots",
    "apply_pivots",
    "update_fronts",
    "exchange_tails",
    "turn_sweep",
    "solve_squares",
    "update_sides",
    "update_few_sides",
];

impl Kernel {
    pub(super) fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    /// Whether its blocks wait for each other, and so must all be resident at once.
    pub(super) fn is_cooperative(self) -> bool {
        use Kernel::{LuRelay, LuStrip, QrRelay, QrStrip, QrTallStrip};
        matches!(self, LuStrip | QrStrip | QrTallStrip | QrRelay | LuRelay)
    }
}

/// The source of the kernel with this index.
fn ptx_of(kernel: usize, element: Element) -> &'static str {
    let is_dense = kernel < Kernel::ClearFronts as usize;
    (if is_dense { DENSE_PTX } else { FRONTS_PTX })[element as usize]
}

/// The modules of one context.
#[derive(Default)]
pub(super) struct Modules {
    /// By their source.
    loaded: Mutex<HashMap<String, Handle>>,
    /// By element and kernel.
    ours: [[OnceLock<Handle>; NAMES.len()]; 4],
}

impl Modules {
    pub(super) fn ours(&self, guard: &Guard, kernel: Kernel, element: Element) -> Result<Handle> {
        let known = &self.ours[element as usize][kernel as usize];
        if let Some(&function) = known.get() {
            return Ok(function);
        }
        // A failure is not kept, since it may be a passing lack of memory.
        let (ptx, name) = (ptx_of(kernel as usize, element), format!("hybla_{}", kernel.name()));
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

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_ptx_has_every_entry_point() {
        use hybla_tile::Element;
        for element in [Element::F32, Element::F64, Element::C32, Element::C64] {
            for (kernel, name) in super::NAMES.into_iter().enumerate() {
                let ptx = super::ptx_of(kernel, element);
                assert!(ptx.contains(&format!(".entry hybla_{name}(")), "{name} is missing");
            }
        }
    }
}
