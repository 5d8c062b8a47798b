//! The solvers behind one interface. The peers are called through their C interfaces.

mod cholmod;
mod cholmod_abi;
mod metis;
mod mumps;
mod mumps_abi;
mod own;

use std::ffi::{CStr, c_char};

use libloading::Library;

use crate::Outcome;
use crate::problem::{Problem, Value};
use crate::settings::{Method, Package, Settings};

/// Begins the message with which Hybla refuses a singular matrix.
pub const SINGULAR: &str = "singular: ";

/// It holds a copy of the matrix in its own format. The methods are called in the order below.
pub trait Solver<T> {
    /// Frees what an earlier run left.
    fn reset(&mut self) -> Outcome;
    /// Returns its forecast of the factorization's flops.
    fn analyze(&mut self) -> Outcome<f64>;
    fn factor(&mut self) -> Outcome<Factored>;
    fn solve(&mut self, rhs: &[T]) -> Outcome<Vec<T>>;
}

pub struct Factored {
    pub method: Method,
    pub seconds: f64,
    /// With the zeros that pad supernodes, and one triangle of a symmetric factorization.
    pub entries: f64,
}

pub fn new<T: Value>(problem: &Problem<T>, settings: Settings) -> Outcome<Box<dyn Solver<T>>> {
    Ok(match settings.package {
        Package::Hybla => Box::new(own::Hybla::new(problem, settings)?),
        Package::Mumps => Box::new(mumps::Mumps::new(problem, settings)?),
        Package::Cholmod => Box::new(cholmod::Cholmod::new(problem, settings)?),
    })
}

/// A peer's version and what it runs on, or how to install it.
pub fn describe(package: Package) -> Outcome<String> {
    let (found, debian_package) = match package {
        Package::Hybla => return Err("Hybla is not a peer".into()),
        Package::Mumps => (mumps::describe(), "libmumps-seq-5.5"),
        Package::Cholmod => (cholmod::describe(), "libcholmod3"),
    };
    found.map_err(|cause| {
        let command = format!("apt install {debian_package} libmetis5 libopenblas0-pthread");
        format!("skipped, since {cause}. On Debian 12: {command}").into()
    })
}

/// The first of `files` that loads. It is never unloaded, since it may have started threads.
fn open(files: &[&str]) -> Outcome<&'static Library> {
    // SAFETY: these libraries may be loaded at any time.
    let found = files.iter().find_map(|file| unsafe { Library::new(*file) }.ok());
    Ok(Box::leak(Box::new(found.ok_or_else(|| format!("{} could not be loaded", files[0]))?)))
}

/// The BLAS that a library was linked with.
fn blas_of(library: &Library) -> String {
    // SAFETY: OpenBLAS's signature. It returns a string that is never freed.
    unsafe {
        match library.get::<unsafe extern "C" fn() -> *const c_char>("openblas_get_config") {
            Ok(config) => CStr::from_ptr(config()).to_string_lossy().into(),
            Err(_) => "a BLAS that is not OpenBLAS, and may be slow".into(),
        }
    }
}
