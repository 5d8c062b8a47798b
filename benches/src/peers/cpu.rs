//! Any library with the Fortran BLAS and LAPACK symbols and 32-bit integers.

use std::ffi::{CStr, c_char};

use hybla_check::dense::Raw;
use libloading::Library;

use super::{Method, coefficients, letter, zero_based};
use crate::Outcome;
use crate::library::open;

/// More than any library's block size, so that none falls back to a slower path.
const WORKSPACE_COLUMNS: usize = 512;

pub struct Lapack {
    pub name: String,
    pub library: &'static Library,
}

impl Lapack {
    /// OpenBLAS is named after its kernel, and any other library gets `name`.
    pub fn load(file: &str, name: String, threads: usize) -> Outcome<Self> {
        let library = open(&[file])?;
        // SAFETY: OpenBLAS's, MKL's and OpenMP's signatures. A library may lack any of them.
        let name = unsafe {
            for setter in ["openblas_set_num_threads", "MKL_Set_Num_Threads", "omp_set_num_threads"]
            {
                drop(call!(library, setter(threads as i32 => i32) -> ()));
            }
            call!(library, "openblas_get_corename"() -> *const c_char).map_or(name, |kernel| {
                format!("OpenBLAS, {} kernel", CStr::from_ptr(kernel).to_string_lossy())
            })
        };
        Ok(Self { name, library })
    }

    /// Returns the seconds that the library took.
    pub fn gemm(&self, Raw { precision, a, b, c, .. }: Raw) -> Outcome<f64> {
        let ([m, k], [_, n], [one, zero]) = (&a.shape, &b.shape, &coefficients(precision));
        assert_eq!((b.shape, c.shape), ([*k, *n], [*m, *n]));
        let name = &*format!("{}gemm_", letter(precision));
        let [a, b, c] = [a.bytes, b.bytes, c.bytes].map(<[u8]>::as_mut_ptr);
        // SAFETY: the BLAS's signature, on matrices whose shapes agree.
        Ok(unsafe {
            timed_call!(self.library, name(
                &b'N' => &u8, &b'N' => &u8, m => &i32, n => &i32, k => &i32, one => &u128, a => *mut u8, m => &i32,
                b => *mut u8, k => &i32, zero => &u128, c => *mut u8, m => &i32, 1 => usize, 1 => usize,
            ))
        }?)
    }

    /// Returns the seconds that the library took.
    pub fn geqp3(&self, Raw { precision, c, byproducts, .. }: Raw) -> Outcome<f64> {
        let ([m, n], element) = (&c.shape, precision.element());
        let entries = WORKSPACE_COLUMNS * (*n as usize + 1);
        let (mut work, mut norms) = (vec![0u128; entries], vec![0u64; 2 * *n as usize]);
        let (mut columns, mut info) = (vec![0; *n as usize], 0i32);
        let name = &*format!("{}geqp3_", letter(precision));
        // The real routines have no `rwork`, and take `info` in its place.
        let info = (&raw mut info).cast::<u8>();
        let next = if element.is_complex() { norms.as_mut_ptr().cast() } else { info };
        // SAFETY: LAPACK's signature. A C function ignores an argument beyond its last.
        let seconds = unsafe {
            timed_call!(self.library, name(
                m => &i32, n => &i32, c.bytes.as_mut_ptr() => *mut u8, m => &i32, columns.as_mut_ptr() => *mut i32,
                byproducts.tau.as_mut_ptr() => *mut u8, work.as_mut_ptr() => *mut u128, &(entries as i32) => &i32,
                next => *mut u8, info => *mut u8,
            ))
        }?;
        *byproducts.pivots = zero_based(&columns);
        Ok(seconds)
    }

    /// Returns the seconds that the library took. If it `goes_on`, that is to the inverse or to Q.
    pub fn factor(
        &self,
        method: Method,
        goes_on: bool,
        Raw { precision, c, byproducts, .. }: Raw,
    ) -> Outcome<f64> {
        let ([m, n], a, info) = (&c.shape, c.bytes.as_mut_ptr(), &mut 0);
        assert!(m == n || matches!(method, Method::Lu | Method::Qr));
        let takes_workspace = matches!(method, Method::Qr | Method::Ldlt) || goes_on;
        let entries = if takes_workspace { WORKSPACE_COLUMNS * *n as usize } else { 0 };
        let mut workspace = vec![0u64; (entries * precision.element().bytes()).div_ceil(8)];
        let mut pivots = vec![0; *m.min(n) as usize];
        let name = &*format!("{}{}_", letter(precision), method.name());
        // SAFETY: LAPACK's signatures, with room for a pivot and a reflector in each step.
        let seconds = unsafe {
            match method {
                Method::Lu => timed_call!(self.library, name(
                    m => &i32, n => &i32, a => *mut u8, m => &i32, pivots.as_mut_ptr() => *mut i32, info => &mut i32,
                )),
                Method::Cholesky => timed_call!(self.library, name(
                    &b'L' => &u8, n => &i32, a => *mut u8, n => &i32, info => &mut i32, 1 => usize,
                )),
                Method::Ldlt => timed_call!(self.library, name(
                    &b'L' => &u8, n => &i32, a => *mut u8, n => &i32, pivots.as_mut_ptr() => *mut i32,
                    workspace.as_mut_ptr() => *mut u64, &(entries as i32) => &i32, info => &mut i32, 1 => usize,
                )),
                Method::Qr => timed_call!(self.library, name(
                    m => &i32, n => &i32, a => *mut u8, m => &i32, byproducts.tau.as_mut_ptr() => *mut u8,
                    workspace.as_mut_ptr() => *mut u64, &(entries as i32) => &i32, info => &mut i32,
                )),
            }
        }?;
        *byproducts.pivots = zero_based(&pivots);
        let name = &*format!("{}{}_", letter(precision), method.sequel(precision));
        let (work, entries) = (workspace.as_mut_ptr(), &(entries as i32));
        // SAFETY: LAPACK's signatures, on the factors of a square matrix.
        let more = unsafe {
            match method {
                _ if !goes_on => Ok(0.0),
                Method::Ldlt => unreachable!("no routine goes on from it"),
                Method::Lu => timed_call!(self.library, name(
                    n => &i32, a => *mut u8, m => &i32, pivots.as_ptr() => *const i32,
                    work => *mut u64, entries => &i32, info => &mut i32,
                )),
                Method::Cholesky => timed_call!(self.library, name(
                    &b'L' => &u8, n => &i32, a => *mut u8, m => &i32, info => &mut i32, 1 => usize,
                )),
                Method::Qr => timed_call!(self.library, name(
                    m => &i32, n => &i32, n => &i32, a => *mut u8, m => &i32, byproducts.tau.as_ptr() => *const u8,
                    work => *mut u64, entries => &i32, info => &mut i32,
                )),
            }
        }?;
        Ok(seconds + more)
    }
}
