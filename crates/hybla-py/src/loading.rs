//! The module's entry point, which refuses a Python that came after the library.
//!
//! The library is also the drop-in, so in the wheel its references to Python are weak. In a program
//! without Python they become null, and stay so if that program loads Python later.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::{mem, ptr};

use pyo3::ffi::{self, PyObject};

const TOO_LATE: &CStr =
    c"hybla cannot be imported: this program loaded Hybla's library as its BLAS \
    before it loaded Python. Preload libpython as well, or start the program without the drop-in.";

static REFERENCE_TO_PYTHON: Option<unsafe extern "C" fn() -> c_int> = Some(ffi::Py_IsInitialized);

unsafe extern "C" {
    /// `#[pymodule]` defines it.
    fn PyInit_hybla_native() -> *mut PyObject;
}

#[unsafe(export_name = "PyInit__native")]
unsafe extern "C" fn initialize() -> *mut PyObject {
    // SAFETY: it is a static. The read is volatile since the compiler takes no function to be null.
    if unsafe { ptr::read_volatile(&REFERENCE_TO_PYTHON) }.is_some() {
        // SAFETY: Python calls this as it would call that.
        return unsafe { PyInit_hybla_native() };
    }
    type SetError = unsafe extern "C" fn(*mut PyObject, *const c_char);
    // SAFETY: these are the types of the two symbols, and an importing thread holds the GIL.
    unsafe {
        let find = |name: &CStr| libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        let set_error = mem::transmute::<*mut c_void, Option<SetError>>(find(c"PyErr_SetString"));
        let class = find(c"PyExc_ImportError").cast::<*mut PyObject>().as_ref();
        if let (Some(set_error), Some(&class)) = (set_error, class) {
            set_error(class, TOO_LATE.as_ptr());
        }
    }
    ptr::null_mut()
}
