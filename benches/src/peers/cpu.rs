//! Any library with the Fortran BLAS and LAPACK symbols and 32-bit integers.

use std::cell::OnceCell;
use std::ffi::{CStr, c_char};

use hybla::ndarray::Array2;
use libloading::Library;

use super::{Byproducts, Loaded, Method, open, order_of, zero_based};
use crate::Outcome;

/// More than any library's block size, so that none falls back to a slower path.
const QR_WORKSPACE_COLUMNS: usize = 512;

pub struct CpuPeer {
    /// The file's name, without its folder.
    pub name: String,
    file: String,
    threads: usize,
    lapack: OnceCell<Loaded<Lapack>>,
}

impl CpuPeer {
    pub(super) fn new(file: &str, threads: usize) -> Self {
        let name = file.rsplit('/').next().unwrap_or(file).into();
        Self { name, file: file.into(), threads, lapack: OnceCell::new() }
    }

    pub fn load(&self) -> &Loaded<Lapack> {
        self.lapack.get_or_init(|| {
            let library = open(&[&self.file]).map_err(|error| error.to_string())?;
            // SAFETY: OpenBLAS's and MKL's signatures. Each library lacks the other's symbols.
            let name = unsafe {
                drop(call!(library, "openblas_set_num_threads"(self.threads as i32 => i32) -> ()));
                drop(call!(library, "MKL_Set_Num_Threads"(self.threads as i32 => i32) -> ()));
                match call!(library, "openblas_get_corename"() -> *const c_char) {
                    Ok(kernel) => {
                        format!("OpenBLAS, {} kernel", CStr::from_ptr(kernel).to_string_lossy())
                    }
                    Err(_) => self.name.clone(),
                }
            };
            Ok(Lapack { name, library })
        })
    }
}

pub struct Lapack {
    pub name: String,
    library: &'static Library,
}

impl Lapack {
    pub fn gemm(&self, a: &Array2<f64>, b: &Array2<f64>, c: &mut Array2<f64>) -> Outcome {
        let n = &order_of(c);
        // SAFETY: the BLAS's signature, on matrices of one order.
        Ok(unsafe {
            call!(self.library, "dgemm_"(
                &b'N' => &u8, &b'N' => &u8, n => &i32, n => &i32, n => &i32, &1.0 => &f64, a.as_ptr() => *const f64, n => &i32,
                b.as_ptr() => *const f64, n => &i32, &0.0 => &f64, c.as_mut_ptr() => *mut f64, n => &i32, 1 => usize, 1 => usize,
            ) -> ())
        }?)
    }

    pub fn factor(&self, method: Method, a: &mut Array2<f64>) -> Outcome<Byproducts> {
        let (n, mut pivots, mut tau) = (&order_of(a), vec![0; a.nrows()], vec![0.0; a.nrows()]);
        let (mut workspace, a, info) =
            (vec![0.0; QR_WORKSPACE_COLUMNS * a.nrows()], a.as_mut_ptr(), &mut 0);
        // SAFETY: LAPACK's signatures, with room for n pivots and n reflectors.
        unsafe {
            match method {
                Method::Lu => call!(self.library, "dgetrf_"(
                    n => &i32, n => &i32, a => *mut f64, n => &i32, pivots.as_mut_ptr() => *mut i32, info => &mut i32,
                ) -> ()),
                Method::Cholesky => call!(self.library, "dpotrf_"(
                    &b'L' => &u8, n => &i32, a => *mut f64, n => &i32, info => &mut i32, 1 => usize,
                ) -> ()),
                Method::Qr => call!(self.library, "dgeqrf_"(
                    n => &i32, n => &i32, a => *mut f64, n => &i32, tau.as_mut_ptr() => *mut f64,
                    workspace.as_mut_ptr() => *mut f64, &(workspace.len() as i32) => &i32, info => &mut i32,
                ) -> ()),
            }
        }?;
        Ok(Byproducts { pivots: zero_based(&pivots), tau })
    }
}
