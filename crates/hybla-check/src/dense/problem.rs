//! A case's random operands, which serve every run of every contender.

use hybla::{Matrix, Report, Runtime, Scalar};
use ndarray::{Array2, ArrayRef2, Zip};

use super::routines::Entry;
use super::{Case, Form, Spectrum};
use crate::{Error, Precision, Run, random_matrix, strengthen_diagonal, typed};

/// Smaller operands are reset on one thread, so that no other pool is awake during a short call.
const FEWEST_SHARED_ENTRIES: usize = 1 << 21;

/// Operands in any precision, with their routine's call and check.
pub trait Problem {
    /// Restores the input, and spoils any earlier result.
    fn reset(&mut self);

    /// Makes the call with this index in [`Routine::variants`](super::Routine::variants). Gives its
    /// report if it has one, and the seconds that its caller waited.
    fn call(&mut self, runtime: &Runtime, variant: usize) -> hybla::Result<(Option<Report>, f64)>;

    /// That of the result which Hybla or a peer has left.
    fn residual(&self) -> f64;

    /// For peers, which take the operands as column-major.
    fn raw(&mut self) -> Raw<'_>;

    /// A checked call on fresh operands. Its time is the report's, if there is one.
    fn run(&mut self, runtime: &Runtime, variant: usize) -> Result<Run, Error> {
        self.reset();
        let (report, seconds) = self.call(runtime, variant)?;
        let run = report.map_or(Run::lasting(seconds), |report| Run::reported(&report, f64::NAN));
        Ok(Run { residual: self.residual(), ..run })
    }
}

/// The operands as a C library takes them.
pub struct Raw<'p> {
    pub precision: Precision,
    pub a: RawMatrix<'p>,
    pub b: RawMatrix<'p>,
    pub c: RawMatrix<'p>,
    pub byproducts: Byproducts<'p>,
}

/// A contiguous matrix.
pub struct RawMatrix<'p> {
    pub shape: [i32; 2],
    pub bytes: &'p mut [u8],
}

/// What a factorization gives beside the matrix. Each fills only its own.
pub struct Byproducts<'p> {
    /// Counted from 0.
    pub pivots: &'p mut Vec<usize>,
    /// It has room for one entry in each step.
    pub tau: &'p mut [u8],
    /// Eigenvalues or singular values, which are real.
    pub values: &'p mut [u8],
    /// The thin U of an SVD.
    pub u: &'p mut [u8],
    /// The thin Vᴴ, or V if `holds_v` is set.
    pub vt: &'p mut [u8],
    pub holds_v: &'p mut bool,
}

pub(super) struct Operands<T: Scalar> {
    pub a: Array2<T>,
    pub b: Array2<T>,
    pub c: Array2<T>,
    pub pivots: Vec<usize>,
    pub tau: Vec<T>,
    pub values: Vec<T::Real>,
    pub u: Array2<T>,
    pub vt: Array2<T>,
    pub holds_v: bool,
    /// Copies of A, B and C that may lie on a device.
    pub resident: Option<[Matrix<T>; 3]>,
    form: Form,
    precision: Precision,
    entry: Entry<T>,
}

impl Case {
    /// Draws A, B and C, each in its own order.
    pub fn make(&self, column_major: [bool; 3], seed: u64) -> Result<Box<dyn Problem>, Error> {
        typed!(self.precision, make)(self, column_major, seed)
    }
}

fn make<T: Scalar>(case: &Case, orders: [bool; 3], seed: u64) -> Result<Box<dyn Problem>, Error> {
    let shapes = [&case.shapes()[..], &case.singular_shapes()].concat();
    let random = |operand: usize| {
        let shape @ (rows, cols) = shapes[operand];
        random_matrix::<T>(shape, orders[operand.min(2)], seed + 1 + operand as u64).ok_or_else(
            || Error::Size(format!("the system refused the memory for a {rows}x{cols} matrix")),
        )
    };
    let (mut a, b, c) = (random(0)?, random(1)?, random(2)?);
    if case.routine.has_strong_diagonal {
        strengthen_diagonal(&mut a);
    }
    if case.routine.spectrum.is_some_and(Spectrum::is_hermitian) {
        a.diag_mut().mapv_inplace(|entry| T::from_real(entry.re()));
    }
    let steps = case.m.min(case.n);
    Ok(Box::new(Operands {
        a,
        b,
        c,
        pivots: Vec::new(),
        tau: vec![T::zero(); steps],
        values: vec![T::zero().re(); steps],
        u: random(3)?,
        vt: random(4)?,
        holds_v: false,
        resident: None,
        form: case.routine.form,
        precision: case.precision,
        entry: Entry::of(case.routine),
    }))
}

impl<T: Scalar> Problem for Operands<T> {
    fn reset(&mut self) {
        // An entry that is never written then fails its check.
        let nan = T::from_coefficient(f64::NAN.into());
        self.pivots.clear();
        self.tau.fill(nan);
        self.values.fill(nan.re());
        self.holds_v = false;
        fill(&mut self.u, nan);
        fill(&mut self.vt, nan);
        match self.form {
            Form::Factorization | Form::SquareFactorization => assign(&mut self.c, &self.a),
            Form::Triangular => assign(&mut self.c, &self.b),
            _ => fill(&mut self.c, nan),
        }
    }

    fn call(&mut self, runtime: &Runtime, variant: usize) -> hybla::Result<(Option<Report>, f64)> {
        self.entry.variants[variant].1(runtime, self)
    }

    fn residual(&self) -> f64 {
        (self.entry.residual)([self.a.view(), self.b.view(), self.c.view()], self)
    }

    fn raw(&mut self) -> Raw<'_> {
        let matrices = [&mut self.a, &mut self.b, &mut self.c, &mut self.u, &mut self.vt];
        let [a, b, c, u, vt] = matrices.map(|matrix| {
            let shape = [matrix.nrows() as i32, matrix.ncols() as i32];
            let entries = matrix.as_slice_memory_order_mut();
            RawMatrix { shape, bytes: bytes_of(entries.expect("it is contiguous")) }
        });
        let byproducts = Byproducts {
            pivots: &mut self.pivots,
            tau: bytes_of(&mut self.tau),
            values: bytes_of(&mut self.values),
            u: u.bytes,
            vt: vt.bytes,
            holds_v: &mut self.holds_v,
        };
        Raw { precision: self.precision, a, b, c, byproducts }
    }
}

pub(super) fn assign<T: Scalar>(target: &mut Array2<T>, source: &ArrayRef2<T>) {
    if target.len() < FEWEST_SHARED_ENTRIES {
        target.assign(source);
    } else {
        Zip::from(target).and(source).par_for_each(|target, source| *target = *source);
    }
}

fn fill<T: Scalar>(target: &mut Array2<T>, value: T) {
    if target.len() < FEWEST_SHARED_ENTRIES {
        target.fill(value);
    } else {
        target.par_map_inplace(|entry| *entry = value);
    }
}

/// For scalars and their real parts only.
fn bytes_of<T: Copy>(entries: &mut [T]) -> &mut [u8] {
    // SAFETY: a scalar has no padding, and any bit pattern is one.
    unsafe { std::slice::from_raw_parts_mut(entries.as_mut_ptr().cast(), size_of_val(entries)) }
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::super::{Routine, Size};
    use super::*;

    #[test]
    fn every_variant_passes_a_check_that_fails_with_no_call() {
        let runtime = Runtime::builder().devices(hybla::Devices::Cpu).build().unwrap();
        for &routine in Routine::value_variants() {
            let case = Case::new(routine, Size(vec![20]), Precision::C64).unwrap();
            let mut problem = case.make([true, false, true], 0).unwrap();
            for variant in 0..routine.variants().len() {
                assert!(
                    problem.run(&runtime, variant).unwrap().residual <= routine.bound,
                    "{case}"
                );
                problem.reset();
                let residual = problem.residual();
                assert!(residual.is_nan() || residual > routine.bound, "{case}");
            }
        }
    }
}
