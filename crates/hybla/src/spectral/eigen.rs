//! The eigenproblem of a symmetric or Hermitian matrix.

use hybla_dense::{Computation, MatrixRef, Subject};
use hybla_tile::Structure;
use ndarray::Array1;

use super::{EighOptions, rounded};
use crate::allocate::zeros_like;
use crate::call::afresh_if_lost;
use crate::factor::square;
use crate::finite::{if_finite, require_finite};
use crate::{Error, Operand, OperandMut, Report, Result, Runtime, Scalar, Triangle};

/// Eigenvalues of the real type `R`, and their vectors in an array or a [`Matrix`](crate::Matrix).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Eigh<R, M> {
    /// In ascending order.
    pub values: Array1<R>,
    /// A column for each value. In a standard problem they are orthonormal. Their signs or phases are
    /// arbitrary.
    pub vectors: M,
    /// What ran where.
    pub report: Report,
}

/// A = VΛVᴴ for a real symmetric or complex Hermitian matrix. V is of A's kind.
///
/// Only `triangle` is read, and the imaginary parts of the diagonal are taken to be zero. Each
/// eigenvalue is accurate to a small multiple of ε‖A‖.
///
/// ```
/// use hybla::{Eigh, Triangle, ndarray::array};
///
/// let a = array![[2.0f64, 1.0], [1.0, 2.0]];
/// let Eigh { values, vectors, .. } = hybla::eigh(&a, Triangle::Lower)?;
/// assert!((values[0] - 1.0).abs() < 1e-14 && (values[1] - 3.0).abs() < 1e-14);
/// assert!((a.dot(&vectors) - &vectors * &values).iter().all(|error| error.abs() < 1e-14));
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::NonFinite`], [`Error::ShapeMismatch`],
/// [`Error::OutOfMemory`], or a failure of the runtime.
pub fn eigh<T: Scalar, A: Operand<Elem = T> + ?Sized>(
    a: &A,
    triangle: Triangle,
) -> Result<Eigh<T::Real, A::Owned>> {
    Runtime::global()?.eigh(a, triangle)
}

/// The eigenvalues of [`eigh`] alone, which take much less time.
///
/// ```
/// use hybla::{Triangle, ndarray::array};
///
/// let values = hybla::eigvalsh(&array![[0.0f64, 2.0], [f64::NAN, 3.0]], Triangle::Upper)?;
/// assert!((values[0] + 1.0).abs() < 1e-14 && (values[1] - 4.0).abs() < 1e-14);
/// # Ok::<(), hybla::Error>(())
/// ```
pub fn eigvalsh<T: Scalar>(
    a: &(impl Operand<Elem = T> + ?Sized),
    triangle: Triangle,
) -> Result<Array1<T::Real>> {
    Runtime::global()?.eigvalsh(a, triangle)
}

/// As [`eigh`], for some of the eigenpairs or for a generalized problem. Only the chosen vectors are formed.
///
/// ```
/// use hybla::{EighOptions, Triangle, ndarray::array};
///
/// let a = array![[3.0f64, 0.0], [0.0, -8.0]];
/// let negative = hybla::eigh_with(&a, Triangle::Lower, EighOptions::new().subset_by_value(..0.0))?;
/// assert_eq!((negative.values, negative.vectors.abs()), (array![-8.0], array![[0.0], [1.0]]));
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// As [`eigh`], and [`Error::NotPositiveDefinite`] for B. Indices beyond A's order are a mismatch of
/// shapes, and a bound of NaN is [`Error::InvalidSetting`].
pub fn eigh_with<T: Scalar, A: Operand<Elem = T> + ?Sized>(
    a: &A,
    triangle: Triangle,
    options: EighOptions<T>,
) -> Result<Eigh<T::Real, A::Owned>> {
    Runtime::global()?.eigh_with(a, triangle, options)
}

impl Runtime {
    /// [`eigh`] on this runtime.
    pub fn eigh<T: Scalar, A: Operand<Elem = T> + ?Sized>(
        &self,
        a: &A,
        triangle: Triangle,
    ) -> Result<Eigh<T::Real, A::Owned>> {
        self.eigh_with(a, triangle, EighOptions::new())
    }

    /// [`eigvalsh`] on this runtime.
    pub fn eigvalsh<T: Scalar>(
        &self,
        a: &(impl Operand<Elem = T> + ?Sized),
        triangle: Triangle,
    ) -> Result<Array1<T::Real>> {
        let a = square("eigvalsh", a.source()?)?.with(Structure::Hermitian(triangle));
        self.unreported::<T, _>("eigvalsh", &[("n", a.rows())], |computation| {
            rounded::<T>(&if_finite::<T, _>("A", a, computation.eigenvalues::<T>(a)?)?)
        })
    }

    /// [`eigh_with`] on this runtime.
    pub fn eigh_with<T: Scalar, A: Operand<Elem = T> + ?Sized>(
        &self,
        a: &A,
        triangle: Triangle,
        options: EighOptions<T>,
    ) -> Result<Eigh<T::Real, A::Owned>> {
        let routine = if options.wants_vectors { "eigh" } else { "eigvalsh" };
        let given = square(routine, a.source()?)?.with(Structure::Hermitian(triangle));
        let n = given.rows();
        options.check(routine, n)?;
        let ((values, vectors), report) =
            self.call::<T, _>(routine, &[("n", n)], |computation| {
                afresh_if_lost(|| solve(computation, given, triangle, &options, a))
            })?;
        Ok(Eigh { values, vectors, report })
    }
}

/// The chosen eigenpairs, with vectors of `like`'s kind.
fn solve<T: Scalar, A: Operand<Elem = T> + ?Sized>(
    computation: &mut Computation,
    a: MatrixRef,
    triangle: Triangle,
    options: &EighOptions<T>,
    like: &A,
) -> Result<(Array1<T::Real>, A::Owned)> {
    let Some((b, pencil)) = options.generalized.clone() else {
        return standard(computation, ("A", a), options, like);
    };
    let b = b?;
    require_finite::<T>(computation, "A", a)?;
    require_finite::<T>(computation, "B", b.with(a.structure()))?;
    let mut factor = computation.zeros::<T>(b.shape(), b.order())?;
    let copy = Subject { matrix: factor.get_mut(), original: Some(b) };
    if let Some(index) = computation.cholesky::<T>(copy, triangle)? {
        return Err(Error::NotPositiveDefinite { index });
    }
    let reduced = computation.reduce_generalized::<T>(pencil, a, factor.get(), triangle)?;
    let lower = reduced.get().with(Structure::Hermitian(Triangle::Lower));
    let name = "the reduced problem, which overflows,";
    let (values, mut vectors) = standard(computation, (name, lower), options, like)?;
    computation.restore_generalized::<T>(pencil, factor.get(), triangle, vectors.target()?)?;
    Ok((values, vectors))
}

/// The same for one matrix, and its name in errors.
fn standard<T: Scalar, A: Operand<Elem = T> + ?Sized>(
    computation: &mut Computation,
    (name, a): (&'static str, MatrixRef),
    options: &EighOptions<T>,
    like: &A,
) -> Result<(Array1<T::Real>, A::Owned)> {
    if !options.wants_vectors {
        let all = if_finite::<T, _>(name, a, computation.eigenvalues::<T>(a)?)?;
        return Ok((rounded::<T>(&all[options.chosen(&all)])?, zeros_like(like, [a.rows(), 0])?));
    }
    let system = if_finite::<T, _>(name, a, computation.eigensystem::<T>(a)?)?;
    let chosen = options.chosen(system.values());
    let values = rounded::<T>(&system.values()[chosen.clone()])?;
    let mut vectors = zeros_like(like, [a.rows(), chosen.len()])?;
    computation.eigenvectors::<T>(system, chosen.start, vectors.target()?)?;
    Ok((values, vectors))
}
