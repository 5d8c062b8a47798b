//! Other libraries, loaded on first use and called through their C interfaces.

/// Calls a C function by name. Each argument is written with its type, which gives the signature.
macro_rules! call {
    ($library:expr, $name:tt($($argument:expr => $type:ty),* $(,)?) -> $output:ty) => {
        $library.get::<unsafe extern "C" fn($($type),*) -> $output>($name).map(|function| function($($argument),*))
    };
}

/// As `call!`, for NVIDIA's functions, which return zero on success.
macro_rules! checked {
    ($library:expr, $name:tt $arguments:tt) => {
        match call!($library, $name $arguments -> i32) {
            Ok(0) => crate::Outcome::Ok(()),
            Ok(status) => Err(format!("{} failed with status {status}", $name).into()),
            Err(error) => Err(format!("{}: {error}", $name).into()),
        }
    };
}

mod cpu;
mod cublas;
mod cusolver;
mod gpu;
mod magma;
mod routine;

use std::cell::OnceCell;

use hybla::Scalar;
use hybla::ndarray::Array2;
use libloading::Library;

use self::cpu::CpuPeer;
use self::cublas::Cublas;
pub use self::cublas::{Xt, xt_block_sizes};
use self::cusolver::Cusolver;
pub use self::magma::Magma;
pub use self::routine::Routine;
use crate::Outcome;

/// A peer, or why it is absent.
pub type Loaded<L> = Result<L, String>;

/// The C libraries' opaque handles, and device addresses.
type Handle = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Lu,
    Cholesky,
    Qr,
}

impl Method {
    /// LAPACK's, without its letter.
    fn name(self) -> &'static str {
        match self {
            Self::Lu => "getrf",
            Self::Cholesky => "potrf",
            Self::Qr => "geqrf",
        }
    }
}

/// What a factorization gives beside the matrix. Each fills only its own.
pub struct Byproducts<T> {
    pub pivots: Vec<usize>,
    pub tau: Vec<T>,
}

impl<T> Default for Byproducts<T> {
    fn default() -> Self {
        Self { pivots: Vec::new(), tau: Vec::new() }
    }
}

pub struct Peers {
    pub cpu: Vec<CpuPeer>,
    cublas: OnceCell<Loaded<Cublas>>,
    cusolver: OnceCell<Loaded<Cusolver>>,
    magma: OnceCell<Loaded<Magma>>,
}

impl Peers {
    pub fn new(cpu_libraries: &[String], threads: usize) -> Self {
        let cpu = cpu_libraries.iter().map(|file| CpuPeer::new(file, threads)).collect();
        Self { cpu, cublas: OnceCell::new(), cusolver: OnceCell::new(), magma: OnceCell::new() }
    }

    pub fn cublas(&self) -> &Loaded<Cublas> {
        self.cublas.get_or_init(|| Cublas::load().map_err(|error| error.to_string()))
    }

    pub fn cusolver(&self) -> &Loaded<Cusolver> {
        self.cusolver.get_or_init(|| Cusolver::load().map_err(|error| error.to_string()))
    }

    pub fn magma(&self, file: &str) -> &Loaded<Magma> {
        self.magma.get_or_init(|| Magma::load(file).map_err(|error| error.to_string()))
    }
}

/// The first of `files` that loads. It is never unloaded, since it may have started threads.
fn open(files: &[&str]) -> Outcome<&'static Library> {
    // SAFETY: these libraries may be loaded at any time.
    let found = files.iter().find_map(|file| unsafe { Library::new(*file) }.ok());
    Ok(Box::leak(Box::new(found.ok_or_else(|| format!("{} could not be loaded", files[0]))?)))
}

/// The shape of a matrix that the peers can take as it is: contiguous and column-major.
fn shape_of<T>(matrix: &Array2<T>) -> [i32; 2] {
    assert!(matrix.t().is_standard_layout());
    [matrix.nrows() as i32, matrix.ncols() as i32]
}

/// The one that the BLAS puts before a routine's name.
fn letter<T: Scalar>() -> char {
    match (T::ELEMENT.is_complex(), T::ELEMENT.is_single_precision()) {
        (false, true) => 's',
        (false, false) => 'd',
        (true, true) => 'c',
        (true, false) => 'z',
    }
}

fn zero_based(pivots: &[i32]) -> Vec<usize> {
    pivots.iter().map(|&row| (row as usize).wrapping_sub(1)).collect()
}
