//! Which eigenproblem to solve, and how much of it.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

use hybla_dense::MatrixRef;

use crate::error::require_shapes;
use crate::{Error, Operand, Pencil, Result, Scalar};

/// What [`eigh_with`](crate::eigh_with) computes. The default is every eigenpair of A.
#[derive(Clone)]
pub struct EighOptions<'b, T> {
    subset: Subset,
    pub(super) wants_vectors: bool,
    pub(super) generalized: Option<(Result<MatrixRef<'b>>, Pencil)>,
    element: PhantomData<&'b T>,
}

#[derive(Clone, Debug)]
enum Subset {
    All,
    Indices(Range<usize>),
    Values(Bound<f64>, Bound<f64>),
}

impl<'b, T: Scalar> EighOptions<'b, T> {
    /// Every eigenpair of A.
    pub fn new() -> Self {
        Self { subset: Subset::All, wants_vectors: true, generalized: None, element: PhantomData }
    }

    /// Only the eigenvalues at these places in ascending order. It replaces any other subset.
    #[must_use]
    pub fn subset_by_index(self, indices: Range<usize>) -> Self {
        Self { subset: Subset::Indices(indices), ..self }
    }

    /// Only the eigenvalues in this range, such as `..0.0`. It replaces any other subset.
    #[must_use]
    pub fn subset_by_value(self, range: impl RangeBounds<f64>) -> Self {
        let subset = Subset::Values(range.start_bound().cloned(), range.end_bound().cloned());
        Self { subset, ..self }
    }

    /// A generalized problem, whose B is positive definite and is read from A's triangle. The vectors
    /// then have XᴴBX = I, or XᴴB⁻¹X = I for [`Pencil::BAx`]. The errors grow with B's condition number.
    ///
    /// ```
    /// use hybla::{EighOptions, Pencil, Triangle, ndarray::array};
    ///
    /// let (stiffness, mass) = (array![[8.0f64, 0.0], [0.0, 3.0]], array![[4.0, 0.0], [0.0, 1.0]]);
    /// let options = EighOptions::new().generalized(&mass, Pencil::AxBx).subset_by_index(0..1);
    /// let lowest = hybla::eigh_with(&stiffness, Triangle::Lower, options)?;
    /// assert_eq!((lowest.values, lowest.vectors.abs()), (array![2.0], array![[0.5], [0.0]]));
    /// # Ok::<(), hybla::Error>(())
    /// ```
    #[must_use]
    pub fn generalized(self, b: &'b (impl Operand<Elem = T> + ?Sized), pencil: Pencil) -> Self {
        Self { generalized: Some((b.source(), pencil)), ..self }
    }

    /// No vectors: [`Eigh::vectors`](crate::Eigh::vectors) then has no columns.
    #[must_use]
    pub fn values_only(self) -> Self {
        Self { wants_vectors: false, ..self }
    }

    /// Against an A of this order.
    pub(super) fn check(&self, routine: &'static str, n: usize) -> Result<()> {
        if let Some((b, _)) = &self.generalized {
            let b = b.clone()?.shape();
            let shapes: [(_, &[usize]); 2] = [("A", &[n, n]), ("B", &b)];
            require_shapes(b == [n, n], routine, "A and B must have one shape", &shapes)?;
        }
        let is_nan =
            |bound| matches!(bound, Bound::Included(x) | Bound::Excluded(x) if f64::is_nan(x));
        match self.subset {
            Subset::Indices(Range { start, end }) => require_shapes(
                start <= end && end <= n,
                routine,
                "the indices must run forwards, and end within the order of A",
                &[
                    ("A", &[n, n]),
                    ("the stretch before them", &[start]),
                    ("the stretch to their end", &[end]),
                ],
            ),
            Subset::Values(low, high) if is_nan(low) || is_nan(high) => {
                Err(Error::InvalidSetting {
                    name: "subset_by_value",
                    value: "NaN".into(),
                    expected: "a range of numbers",
                })
            }
            _ => Ok(()),
        }
    }

    /// The places of the chosen ones among all eigenvalues.
    pub(super) fn chosen(&self, values: &[f64]) -> Range<usize> {
        // The caller sees them after rounding, and those must lie in the range.
        let seen = |value: f64| T::from_coefficient(value.into()).to_coefficient().re;
        match self.subset {
            Subset::All => 0..values.len(),
            Subset::Indices(ref indices) => indices.clone(),
            Subset::Values(low, high) => {
                let start =
                    values.partition_point(|&x| !(low, Bound::Unbounded).contains(&seen(x)));
                start..start + values[start..].partition_point(|&x| (low, high).contains(&seen(x)))
            }
        }
    }
}

impl<T: Scalar> Default for EighOptions<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for EighOptions<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("EighOptions")
            .field("subset", &self.subset)
            .field("wants_vectors", &self.wants_vectors)
            .field("pencil", &self.generalized.as_ref().map(|(_, pencil)| pencil))
            .finish_non_exhaustive()
    }
}
