//! What the fronts call.

use hybla_runtime::Error;
use hybla_tile::{Coefficient, Order, Scalar, Structure};

use super::decompose::Decomposition;
use crate::elementwise::Pass;
use crate::structured::set_to_identity;
use crate::{Computation, Factors, Form, MatrixRef, OwnedMatrix, Result, Subject};

/// A's eigenvalues, and what it takes to form any of their vectors.
pub struct Eigensystem<'m> {
    a: MatrixRef<'m>,
    decomposition: Decomposition,
}

impl Eigensystem<'_> {
    /// All of them, in ascending order.
    pub fn values(&self) -> &[f64] {
        &self.decomposition.values
    }
}

impl Computation<'_> {
    /// Of a Hermitian A, in ascending order. `None` if A holds NaN or infinity.
    pub fn eigenvalues<T: Scalar>(&mut self, a: MatrixRef) -> Result<Option<Vec<f64>>> {
        assert!(matches!(a.structure(), Structure::Hermitian(_)) || a.is_empty());
        Ok(self.decompose_surely::<T>(a, false)?.map(|decomposition| decomposition.values))
    }

    /// The same, for a caller that goes on to [`eigenvectors`](Self::eigenvectors).
    pub fn eigensystem<'m, T: Scalar>(
        &mut self,
        a: MatrixRef<'m>,
    ) -> Result<Option<Eigensystem<'m>>> {
        assert!(matches!(a.structure(), Structure::Hermitian(_)) || a.is_empty());
        Ok(self.decompose_surely::<T>(a, true)?.map(|it| Eigensystem { a, decomposition: it }))
    }

    /// Fills the columns of `vectors`, which may be A's own memory, from the index `first` on.
    pub fn eigenvectors<T: Scalar>(
        &mut self,
        system: Eigensystem,
        first: usize,
        vectors: MatrixRef,
    ) -> Result {
        self.write_surely::<T>(system.a, system.decomposition, first, [Some(vectors), None])
    }

    /// In descending order. `None` if A holds NaN or infinity.
    pub fn singular_values<T: Scalar>(&mut self, a: MatrixRef) -> Result<Option<Vec<f64>>> {
        self.svd::<T>(a, None, None)
    }

    /// The same, with thin or square U and Vᴴ. Either may be A's own memory.
    pub fn svd<T: Scalar>(
        &mut self,
        a: MatrixRef,
        u: Option<MatrixRef>,
        vt: Option<MatrixRef>,
    ) -> Result<Option<Vec<f64>>> {
        assert!(!a.structure().is_mirrored());
        let right = vt.map(MatrixRef::t);
        match a.rows().cmp(&a.cols()) {
            std::cmp::Ordering::Equal => self.square_svd::<T>(a, [u, right]),
            std::cmp::Ordering::Greater => self.tall_svd::<T>(a, [u, right]),
            std::cmp::Ordering::Less => self.tall_svd::<T>(a.t(), [right, u]),
        }
    }

    fn square_svd<T: Scalar>(
        &mut self,
        a: MatrixRef,
        sides: [Option<MatrixRef>; 2],
    ) -> Result<Option<Vec<f64>>> {
        let wants_vectors = sides.iter().any(Option::is_some);
        let Some(mut decomposition) = self.decompose_surely::<T>(a, wants_vectors)? else {
            return Ok(None);
        };
        let values = std::mem::take(&mut decomposition.values);
        self.write_surely::<T>(a, decomposition, 0, sides).map(|()| Some(values))
    }

    /// From that of A's R.
    fn tall_svd<T: Scalar>(
        &mut self,
        a: MatrixRef,
        [left, right]: [Option<MatrixRef>; 2],
    ) -> Result<Option<Vec<f64>>> {
        let order = a.cols();
        if order == 0 {
            return left.map_or(Ok(()), |u| self.fill_with_identity(u)).map(|()| Some(Vec::new()));
        }
        let Some(scale) = self.factor_into_range::<T>(a)? else { return Ok(None) };
        let layout = if self.is_tiny(a.shape()) { Order::ColumnMajor } else { a.order() };
        let mut factors = self.zeros::<T>(a.shape(), layout)?;
        let mut subject = Subject { matrix: factors.get_mut(), original: Some(a) };
        if scale != 1.0 {
            self.copy(a, subject.matrix)?;
            self.scale(scale.into(), subject.matrix)?;
            subject.original = None;
        }
        let v = subject.matrix.read_only();
        self.with_qr::<T, _>(subject, |this, t| {
            let (r, top) = (v.part(..order, ..), left.map(|u| u.part(..order, ..order)));
            let values = this.square_svd::<T>(r.with(Factors::UPPER), [top, right])?;
            if let Some(u) = left {
                this.scale(Coefficient::ZERO, u.part(order.., ..order))?;
                this.scale(Coefficient::ZERO, u.part(..order, order..))?;
                this.fill_with_identity(u.part(order.., order..))?;
                this.multiply::<T>(&Factors::Q { v, t }, Form::Plain, u)?;
            }
            Ok(values.map(|values| values.into_iter().map(|value| value / scale).collect()))
        })
    }

    fn fill_with_identity(&mut self, a: MatrixRef) -> Result {
        let pass = Pass::new("identity", [a], false, |kernels, [a]| set_to_identity(kernels, a));
        self.run_blocked(&pass)
    }

    #[inline]
    fn decompose_surely<T: Scalar>(
        &mut self,
        a: MatrixRef,
        wants_vectors: bool,
    ) -> Result<Option<Decomposition>> {
        match self.decompose::<T>(a, wants_vectors) {
            Err(error) => self.again_on_cores(error, |this| this.decompose::<T>(a, wants_vectors)),
            outcome => outcome,
        }
    }

    /// Reflectors that exist only on a device are lost with it, and A must then be reduced again.
    fn write_surely<T: Scalar>(
        &mut self,
        a: MatrixRef,
        decomposition: Decomposition,
        first: usize,
        sides: [Option<MatrixRef>; 2],
    ) -> Result {
        let overwrites_a = |side: &MatrixRef| {
            let (own, other) = (a.addresses(), side.addresses());
            own.start < other.end && other.start < own.end
        };
        let mut spare = None;
        if decomposition.may_be_lost() && sides.iter().flatten().any(overwrites_a) {
            let copy = spare.insert(OwnedMatrix::on_host::<T>(a.shape(), a.order())?);
            self.copy(a, copy.get_mut().with(a.structure()))?;
        }
        let may_be_lost = decomposition.may_be_lost();
        match self.write_vectors::<T>(decomposition, first, sides) {
            Err(error) if may_be_lost => self.again_on_cores(error, |this| {
                let a = spare.as_ref().map_or(a, |copy| copy.get().with(a.structure()));
                let decomposition = this.decompose::<T>(a, true)?.expect("it was finite before");
                this.write_vectors::<T>(decomposition, first, sides)
            }),
            outcome => outcome,
        }
    }

    /// After a device's failure. Any other error stands.
    #[cold]
    fn again_on_cores<R>(
        &mut self,
        error: Error,
        attempt: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        let is_of_device = matches!(error, Error::Device { .. } | Error::Lost(_));
        if !is_of_device || self.required_engine().settings().forgoes_recovery {
            return Err(error);
        }
        self.usage.fallback.get_or_insert_with(|| error.to_string());
        self.without_devices(attempt)
    }
}
