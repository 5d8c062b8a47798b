//! CHOLMOD, for positive definite matrices.

use std::ptr::{null, null_mut};
use std::time::Instant;

use libloading::Library;

use super::cholmod_abi::{Api, Common, Dense, Factor, Sparse};
use super::{Factored, Solver, blas_of};
use crate::Outcome;
use crate::problem::{Problem, Value, column_starts, is_complex};
use crate::settings::{Method, Ordering, Settings};

const UPPER_TRIANGLE: i32 = 1;
const INT_INDICES: i32 = 0;
const DOUBLE_PRECISION: i32 = 0;
const WHOLE_SYSTEM: i32 = 0;

pub fn describe() -> Outcome<String> {
    let Api { library, version: [major, minor, patch], .. } = Api::load()?;
    Ok(format!("{major}.{minor}.{patch}, on {}", blas_of(library)))
}

pub struct Cholmod<T> {
    api: Api,
    common: Box<Common>,
    /// Null before the analysis.
    factor: *mut Factor,
    starts: Vec<i32>,
    rows: Vec<i32>,
    values: Vec<T>,
}

impl<T: Value> Cholmod<T> {
    pub fn new(problem: &Problem<T>, settings: Settings) -> Outcome<Self> {
        let ordering = match settings.ordering {
            Ordering::Amd => 2,
            Ordering::Metis => 3,
            Ordering::Nesdis => 4,
            other => return Err(format!("CHOLMOD has no ordering {other:?}").into()),
        };
        let api = Api::load()?;
        leave_cores_to_blas(api.library);
        // SAFETY: the structure is all numbers, and at least as large as CHOLMOD's.
        let mut common = unsafe {
            let mut common: Box<Common> = Box::new(std::mem::zeroed());
            (api.start)(&mut *common);
            common
        };
        (common.print, common.nmethods, common.method[0].ordering) = (0, 1, ordering);
        // With a fill-reducing ordering, the upper triangle saves CHOLMOD a transposition.
        let stored = || problem.entries.iter().filter(|entry| entry.row <= entry.column);
        Ok(Self {
            api,
            common,
            factor: null_mut(),
            starts: column_starts(problem.order, stored().map(|entry| entry.column)),
            rows: stored().map(|entry| entry.row as i32).collect(),
            values: stored().map(|entry| entry.value).collect(),
        })
    }

    fn order(&self) -> usize {
        self.starts.len() - 1
    }

    fn matrix(&self) -> Sparse {
        Sparse {
            nrow: self.order(),
            ncol: self.order(),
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

impl<T: Value> Solver<T> for Cholmod<T> {
    fn reset(&mut self) -> Outcome {
        // SAFETY: the factor is null or CHOLMOD's own, and is set to null.
        unsafe { (self.api.free_factor)(&mut self.factor, &mut *self.common) };
        self.check("freeing")
    }

    fn analyze(&mut self) -> Outcome<f64> {
        // SAFETY: the matrix describes arrays that outlive the call, which only reads them.
        self.factor = unsafe { (self.api.analyze)(&self.matrix(), &mut *self.common) };
        self.check("the analysis")?;
        Ok(self.common.fl)
    }

    fn factor(&mut self) -> Outcome<Factored> {
        let start = Instant::now();
        // SAFETY: as in the analysis. CHOLMOD refuses a null factor.
        unsafe { (self.api.factorize)(&self.matrix(), self.factor, &mut *self.common) };
        let seconds = start.elapsed().as_secs_f64();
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
            let mut found = (self.api.solve)(WHOLE_SYSTEM, self.factor, &rhs, &mut *self.common);
            let values = found.as_ref().ok_or("the solve failed")?.x.cast();
            let x = std::slice::from_raw_parts(values, n).to_vec();
            (self.api.free_dense)(&mut found, &mut *self.common);
            Ok(x)
        }
    }
}

impl<T> Drop for Cholmod<T> {
    fn drop(&mut self) {
        // SAFETY: the factor is null or CHOLMOD's own, and neither is used again.
        unsafe {
            (self.api.free_factor)(&mut self.factor, &mut *self.common);
            (self.api.finish)(&mut *self.common);
        }
    }
}

fn xtype<T: Value>() -> i32 {
    if is_complex::<T>() { 2 } else { 1 }
}

/// CHOLMOD runs its copying loops on four OpenMP threads whatever the machine, and they fight a
/// BLAS that has its own threads for the cores. It is faster with those loops serial.
fn leave_cores_to_blas(library: &Library) {
    const OWN_THREADS: i32 = 1;
    // SAFETY: OpenBLAS's and OpenMP's signatures. The library may lack either.
    unsafe {
        if let Ok(threading) = library.get::<unsafe extern "C" fn() -> i32>("openblas_get_parallel")
            && threading() == OWN_THREADS
            && let Ok(limit) = library.get::<unsafe extern "C" fn(i32)>("omp_set_max_active_levels")
        {
            limit(0);
        }
    }
}
