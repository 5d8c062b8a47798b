//! Binds a loaded module's BLAS and LAPACK entries to Hybla, and back.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::sync::LazyLock;

use hybla_blas::rebound::{self, Entry, tally};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

use super::Work;
use super::import_table::{ImportTable, Slot};

static ENTRIES: LazyLock<HashMap<(&str, bool), &Entry>> =
    LazyLock::new(|| Entry::all().iter().map(|it| ((it.stem, it.is_wide), it)).collect());

struct Change {
    slot: Slot,
    stem: &'static str,
    theirs: usize,
    ours: usize,
}

/// The entries of one module that Hybla can take. The GIL keeps all changes of them apart.
#[pyclass(frozen, module = "hybla._native")]
pub struct Rebinding(Vec<Change>);

#[pymethods]
impl Rebinding {
    /// Finds them, and changes none yet.
    #[new]
    fn new(path: &str) -> PyResult<Self> {
        let file = CString::new(path)?;
        // SAFETY: nothing new is loaded. The handle is never closed, so the module and its BLAS stay.
        let handle = unsafe { libc::dlopen(file.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        if handle.is_null() {
            return Err(PyOSError::new_err("it is not loaded"));
        }
        // SAFETY: as above.
        let table = unsafe { ImportTable::of(path) }.map_err(PyOSError::new_err)?;
        let (mut changes, mut plain_names_are_wide) = (Vec::new(), None);
        for (symbol, slot) in table.slots() {
            let (stem, is_wide) = rebound::parse(&symbol);
            if !ENTRIES.contains_key(&(stem, false)) {
                continue;
            }
            let asked = || rebound::plain_names_are_wide(&file);
            let is_wide = is_wide.or_else(|| *plain_names_are_wide.get_or_insert_with(asked));
            let is_wide = is_wide.ok_or_else(|| {
                PyOSError::new_err(format!("the width of the integers of {symbol} cannot be told"))
            })?;
            let (entry, theirs) = (ENTRIES[&(stem, is_wide)], slot.get());
            let original = if table.holds(theirs) { resolve(handle, &symbol)? } else { theirs };
            if !original.is_null() {
                // SAFETY: it has the entry's name and width, and the handle keeps it loaded.
                let ours = unsafe { entry.in_place_of(original) }.expose_provenance();
                let (stem, theirs) = (entry.stem, theirs.expose_provenance());
                changes.push(Change { slot, stem, theirs, ours });
            }
        }
        Ok(Self(changes))
    }

    /// Their names, such as `cblas_dgemm`.
    #[getter]
    fn routines(&self) -> Vec<&'static str> {
        self.0.iter().map(|change| change.stem).collect()
    }

    fn apply(&self) -> PyResult<()> {
        // SAFETY: ours has the signature of theirs, and the GIL is held.
        Ok(self.0.iter().try_for_each(|it| unsafe { it.slot.set(it.ours as _) })?)
    }

    /// An entry that something else has taken since is left to it.
    fn undo(&self) -> PyResult<()> {
        let mut still_ours = self.0.iter().filter(|it| it.slot.get().addr() == it.ours);
        // SAFETY: it is what the slot had, and the GIL is held.
        Ok(still_ours.try_for_each(|it| unsafe { it.slot.set(it.theirs as _) })?)
    }

    #[staticmethod]
    fn set_smallest_call(order: i64) {
        rebound::set_smallest_call(order);
    }

    /// The file of another copy of Hybla that the process has as its BLAS.
    #[staticmethod]
    fn other_drop_in() -> Option<String> {
        // SAFETY: the name ends in a NUL.
        let found = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"hybla_get_num_threads".as_ptr()) };
        let file = object_at(found).dli_fname;
        // SAFETY: the loader's name of a loaded object ends in a NUL.
        (!file.is_null() && !is_ours(found))
            .then(|| unsafe { CStr::from_ptr(file) }.to_string_lossy().into())
    }

    #[staticmethod]
    fn keep_tallies() {
        tally::keep();
    }

    /// For each routine its name, calls, seconds and work, and the calls that it refused.
    #[staticmethod]
    fn tallies() -> Vec<(&'static str, u64, f64, Work, u64)> {
        let row = |(name, it): (_, tally::Tally)| {
            (name, it.calls, it.seconds, (it.cpu_flops, it.device_flops, it.fallback), it.refusals)
        };
        tally::all().into_iter().map(row).collect()
    }
}

/// What the loader would bind at a lazy entry's first call. Calling its stub would undo our change.
fn resolve(object: *mut c_void, symbol: &str) -> PyResult<*mut ()> {
    let symbol = CString::new(symbol)?;
    // SAFETY: the handles are valid, and the name ends in a NUL.
    let found = [libc::RTLD_DEFAULT, object].map(|it| unsafe { libc::dlsym(it, symbol.as_ptr()) });
    Ok(if found[0].is_null() || is_ours(found[0]) { found[1] } else { found[0] }.cast())
}

/// The default scope of our own search includes this library.
fn is_ours(address: *mut c_void) -> bool {
    object_at(address).dli_fbase == object_at(is_ours as *mut c_void).dli_fbase
}

/// All zeros if there is none.
fn object_at(address: *mut c_void) -> libc::Dl_info {
    let mut found = std::mem::MaybeUninit::zeroed();
    // SAFETY: it takes any address, and zeros are a valid record.
    unsafe {
        libc::dladdr(address, found.as_mut_ptr());
        found.assume_init()
    }
}
