//! CHOLMOD, for positive definite matrices.

use std::ptr::{null, null_mut};

use hybla::Scalar;
use hybla_check::clocked;
use hybla_check::sparse::System;
use libloading::Library;

use super::cholmod_abi::{Common, Dense, Factor, Sparse, VERSION};
use super::{Factored, Method, Settings, Solver, blas_of, line_starts};
use crate::Outcome;
use crate::library::open;

const UPPER_TRIANGLE: i32 = 1;
const INT_INDICES: i32 = 0;
const DOUBLE_PRECISION: i32 = 0;
const WHOLE_SYSTEM: i32 = 0;

pub fn describe() -> Outcome<String> {
    let (library, [major, minor, patch]) = load()?;
    Ok(format!("{major}.{minor}.{patch}, on {}", blas_of(library)))
}

fn load() -> Outcome<(&'static Library, [i32; 3])> {
    let (library, mut version) = (open(&["libcholmod.so.3", "libcholmod.so"])?, [0; 3]);
    // SAFETY: every version has this signature.
    unsafe { call!(library, "cholmod_version"(&mut version => &mut [i32; 3]) -> i32) }?;
    if version[..2] != VERSION {
        return Err(format!("the installed CHOLMOD is {version:?}, not {VERSION:?}").into());
    }
    Ok((library, version))
}

pub struct Cholmod<T> {
    library: &'static Library,
    common: Box<Common>,
    /// Null before the analysis.
    factor: *mut Factor,
    starts: Vec<i32>,
    rows: Vec<i32>,
    values: Vec<T>,
}

impl<T: Scalar> Cholmod<T> {
    pub fn new(system: &System<T>, settings: Settings) -> Outcome<Self> {
        let (_, ordering) = settings.ordering().ok_or("CHOLMOD is always told its ordering")?;
        let (library, _) = load()?;
        leave_cores_to_blas(library);
        // SAFETY: the structure is all numbers, and at least as large as CHOLMOD's.
        let mut common = unsafe {
            let mut common: Box<Common> = Box::new(std::mem::zeroed());
            call!(library, "cholmod_start"(&mut common => &mut Common) -> i32)?;
            common
        };
        (common.print, common.nmethods, common.method[0].ordering) = (0, 1, ordering);
        // With a fill-reducing ordering, the upper triangle saves CHOLMOD a transposition. Its
        // columns are the conjugated rows of the lower one.
        let stored = || system.entries.iter().filter(|(row, col, _)| row >= col);
        Ok(Self {
            library,
            common,
            factor: null_mut(),
            starts: line_starts(system.order, stored().map(|entry| entry.0)),
            rows: stored().map(|entry| entry.1 as i32).collect(),
            values: stored().map(|entry| entry.2.conj()).collect(),
        })
    }

    fn matrix(&self) -> Sparse {
        Sparse {
            nrow: self.starts.len() - 1,
            ncol: self.starts.len() - 1,
            nzmax: self.values.len(),
            p: self.starts.as_ptr(),
            i: self.rows.as_ptr(),
            nz: null(),
            x: self.values.as_ptr().cast(),
            z: null(),
            stype: UPPER_TRIANGLE,
            itype: INT_INDICES,
            xtype: xtype::<T>(),
            dtype: DOUBLE_PRECISION,
            sorted: 1,
            packed: 1,
        }
    }

    fn check(&self, step: &str) -> Outcome {
        match self.common.status {
            0 => Ok(()),
            status => Err(format!("{step} failed with status {status}").into()),
        }
    }

    /// A supernode is stored as a rectangle, whose part above the diagonal is not counted.
    fn entries(&self) -> f64 {
        // SAFETY: null or CHOLMOD's own factor.
        let Some(factor) = unsafe { self.factor.as_ref() }.filter(|it| it.is_super != 0) else {
            return self.common.lnz;
        };
        // SAFETY: a supernodal factor lists where each supernode starts, and where the last ends.
        let firsts = unsafe { std::slice::from_raw_parts(factor.first_columns, factor.nsuper + 1) };
        let widths = firsts.windows(2).map(|pair| f64::from(pair[1] - pair[0]));
        factor.xsize as f64 - widths.map(|width| width * (width - 1.0) / 2.0).sum::<f64>()
    }
}

impl<T: Scalar> Solver<T> for Cholmod<T> {
    fn reset(&mut self) -> Outcome {
        let Self { library, common, factor, .. } = self;
        // SAFETY: the factor is null or CHOLMOD's own, and is set to null.
        unsafe {
            call!(library, "cholmod_free_factor"(factor => &mut *mut Factor, common => &mut Common) -> i32)
        }?;
        self.check("freeing")
    }

    fn analyze(&mut self) -> Outcome<f64> {
        // SAFETY: the matrix describes arrays that outlive the call, which only reads them.
        self.factor = unsafe {
            call!(self.library, "cholmod_analyze"(&self.matrix() => &Sparse, &mut self.common => &mut Common) -> *mut Factor)
        }?;
        self.check("the analysis").map(|()| self.common.fl)
    }

    fn factor(&mut self) -> Outcome<Factored> {
        // SAFETY: as in the analysis. CHOLMOD refuses a null factor.
        let (_, seconds) = clocked(|| unsafe {
            call!(self.library, "cholmod_factorize"(
                &self.matrix() => &Sparse, self.factor => *mut Factor, &mut self.common => &mut Common,
            ) -> i32)
        })?;
        self.check("the factorization")?;
        Ok(Factored { method: Method::Cholesky, seconds, entries: self.entries() })
    }

    fn solve(&mut self, rhs: &[T]) -> Outcome<Vec<T>> {
        let n = rhs.len();
        let rhs = Dense {
            nrow: n,
            ncol: 1,
            nzmax: n,
            d: n,
            x: rhs.as_ptr().cast(),
            z: null(),
            xtype: xtype::<T>(),
            dtype: DOUBLE_PRECISION,
        };
        // SAFETY: CHOLMOD checks the shape, and returns null or a new matrix of that shape and type.
        unsafe {
            let mut found = call!(self.library, "cholmod_solve"(
                WHOLE_SYSTEM => i32, self.factor => *mut Factor, &rhs => &Dense, &mut self.common => &mut Common,
            ) -> *mut Dense)?;
            let values = found.as_ref().ok_or("the solve failed")?.x.cast();
            let x = std::slice::from_raw_parts(values, n).to_vec();
            call!(self.library, "cholmod_free_dense"(&mut found => &mut *mut Dense, &mut self.common => &mut Common) -> i32)?;
            Ok(x)
        }
    }
}

fn xtype<T: Scalar>() -> i32 {
    if T::ELEMENT.is_complex() { 2 } else { 1 }
}

/// CHOLMOD runs its copying loops on four OpenMP threads whatever the machine, and they fight a
/// BLAS that has its own threads for the cores. It is faster with those loops serial.
fn leave_cores_to_blas(library: &Library) {
    const OWN_THREADS: i32 = 1;
    // SAFETY: OpenBLAS's and OpenMP's signatures. The library may lack either.
    unsafe {
        if let Ok(OWN_THREADS) = call!(library, "openblas_get_parallel"() -> i32) {
            drop(call!(library, "omp_set_max_active_levels"(0 => i32) -> ()));
        }
    }
}
