//! What D tells about the matrix.

use hybla_tile::indefinite::{Mirror, Pivot, lower_view};
use hybla_tile::{Coefficient, Scalar, Triangle};
use ndarray::Array2;

use super::LdlFactors;
use super::records::turned;

impl LdlFactors<'_> {
    /// The column of the first such single pivot, in the order of elimination. No pair is singular.
    /// As in LAPACK, a zero does not count if NaN or infinity led to dividing its column by it.
    #[inline(always)]
    pub fn first_single<T: Scalar>(&self, is_it: impl Fn(T) -> bool) -> Option<usize> {
        let mut singles = Pivot::all(self.records).filter(|pivot| !pivot.is_pair());
        let found = singles.find(|&Pivot { first, .. }| {
            let is_zero = |row| self.entry::<T>(row, first).is_zero();
            let mut below = first + 1..self.records.len();
            is_it(self.entry(first, first))
                && (!is_zero(first) || below.is_empty() || below.any(is_zero))
        })?;
        Some(self.index_of(found.first))
    }

    /// How many eigenvalues are positive, negative and zero. `None` if they need not be real, or if
    /// D is not finite.
    pub fn inertia<T: Scalar>(&self) -> Option<[usize; 3]> {
        if T::ELEMENT.is_complex() && !Mirror::of(&self.stored).conjugates() {
            return None;
        }
        let [mut positive, mut negative, mut zero] = [0; 3];
        for pivot in Pivot::all(self.records) {
            let entries = self.entries_of::<T>(pivot);
            match entries[0].re {
                _ if !entries.iter().all(|entry| entry.is_finite()) => return None,
                // The rule takes a pair only if its determinant is negative.
                _ if pivot.is_pair() => (positive, negative) = (positive + 1, negative + 1),
                0.0 => zero += 1,
                ..0.0 => negative += 1,
                _ => positive += 1,
            }
        }
        Some([positive, negative, zero])
    }

    /// Numbers whose product is the determinant. None overflows unless an entry nearly does.
    pub fn factors_of_determinant<T: Scalar>(&self) -> impl Iterator<Item = Coefficient> {
        let mirror = Mirror::of(&self.stored);
        Pivot::all(self.records).flat_map(move |pivot| {
            let [top, below, bottom] = self.entries_of::<T>(pivot);
            if !pivot.is_pair() {
                return [top, Coefficient::ONE, Coefficient::ONE];
            }
            let off = if mirror.conjugates() { below.norm().into() } else { below };
            [off, off, top.divided_by(off) * bottom.divided_by(off) - 1.0]
        })
    }

    /// Writes D into a matrix of zeros.
    pub fn write_d<T: Scalar>(&self, d: &mut Array2<T>) {
        for Pivot { first, last, .. } in Pivot::all(self.records) {
            let (i, j) = (self.index_of(first), self.index_of(last));
            d[[i, j]] = Mirror::of(&self.stored).image(self.entry(last, first));
            d[[j, i]] = self.entry(last, first);
            d[[i, i]] = self.entry(first, first);
            d[[j, j]] = self.entry(last, last);
        }
    }

    #[inline(always)]
    pub(super) fn triangle(&self) -> Triangle {
        self.stored.structure().triangle().expect("the factors are one triangle")
    }

    /// The row or column that comes at this place in the order of elimination.
    #[inline(always)]
    pub(super) fn index_of(&self, place: usize) -> usize {
        turned(self.triangle(), self.records.len(), place)
    }

    /// The first, off-diagonal and last entries of a pair, or a single pivot three times.
    fn entries_of<T: Scalar>(&self, Pivot { first, last, .. }: Pivot) -> [Coefficient; 3] {
        // A zero pivot may eliminate nothing, so a NaN under it need reach no other.
        let holds_nan = |row| self.entry::<T>(row, first).is_nan();
        if self.entry::<T>(first, first).is_zero() && (last + 1..self.records.len()).any(holds_nan)
        {
            return [f64::NAN.into(); 3];
        }
        [(first, first), (last, first), (last, last)]
            .map(|(row, col)| self.entry::<T>(row, col).to_coefficient())
    }

    /// An entry of the lower view, as it lies in memory.
    #[inline(always)]
    fn entry<T: Scalar>(&self, row: usize, col: usize) -> T {
        let entry = lower_view(self.stored).part(row..=row, col..=col);
        assert!(entry.element() == T::ELEMENT);
        // SAFETY: the block has this one entry.
        unsafe { entry.start().cast::<T>().read() }
    }
}
