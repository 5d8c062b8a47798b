//! Checks of eigenvalues, singular values and their vectors, at any scale and in O(mn) steps.
//!
//! The unused triangle of a Hermitian matrix must not be far larger than the other.

use hybla_tile::Scalar;
use ndarray::{ArrayView2, s};
use num_complex::Complex64;

use super::Operator::{Adjoint, General, Hermitian};
use super::product::{Part, distance, largest, length};
use super::{Probed, probe, scaled};

const PROBES: usize = 2;
const POWER_STEPS: usize = 4;

/// Relative errors in the Frobenius norm, as random vectors show them. NaN stays NaN.
#[derive(Clone, Copy, Debug)]
pub struct SpectralErrors {
    /// Infinite if the values are out of order or their number is wrong.
    pub backward: f64,
    /// ‖VᴴV − I‖ / ‖I‖, if there are vectors.
    pub orthogonality: Option<f64>,
}

/// The right singular vectors, as the rows of Vᴴ or the columns of V.
#[derive(Clone, Copy)]
pub enum RightVectors<'a, T> {
    Rows(ArrayView2<'a, T>),
    Columns(ArrayView2<'a, T>),
}

impl SpectralErrors {
    const MALFORMED: Self = Self { backward: f64::INFINITY, orthogonality: None };

    pub fn worst(self) -> f64 {
        largest(self.orthogonality.into_iter().chain([self.backward]))
    }

    /// For all the eigenvalues of the Hermitian matrix with A's lower triangle: how far they are
    /// from its trace, its norm and a lower bound of its spectral radius.
    pub fn of_eigenvalues<T: Scalar>(a: ArrayView2<T>, values: &[f64]) -> Self {
        if values.len() != a.nrows() || !values.is_sorted() {
            return Self::MALFORMED;
        }
        let a = Scaled::to_unit(a);
        let trace: f64 = a.entries.diag().iter().map(|x| x.to_coefficient().re * a.factor).sum();
        let sum: f64 = values.iter().map(|value| value * a.factor).sum();
        let norm = a.hermitian_norm();
        let radius = least_gain(values.len(), |x| Hermitian(a).times(x));
        let error = largest([(sum - trace).abs(), a.misfit(values, norm, radius)]);
        Self { backward: scaled(error, norm), orthogonality: None }
    }

    /// The same for singular values, which have no trace.
    pub fn of_singular_values<T: Scalar>(a: ArrayView2<T>, values: &[f64]) -> Self {
        if !are_singular_values(a.dim(), values) {
            return Self::MALFORMED;
        }
        let a = Scaled::to_unit(a);
        let norm = a.norm();
        let square = least_gain(a.size().1, |x| Adjoint(a).times(&General(a).times(x)));
        Self { backward: scaled(a.misfit(values, norm, square.sqrt()), norm), orthogonality: None }
    }

    /// For any of the solutions of Av = λBv with VᴴBV = I, from the lower triangles. No B is I.
    pub fn of_eigenpairs<T: Scalar>(
        a: ArrayView2<T>,
        b: Option<ArrayView2<T>>,
        values: &[f64],
        vectors: ArrayView2<T>,
    ) -> Self {
        if vectors.dim() != (a.nrows(), values.len()) || !values.is_sorted() {
            return Self::MALFORMED;
        }
        let (a, b) = (Scaled::to_unit(a), b.map(Scaled::to_unit));
        let b_factor = b.map_or(1.0, |b| b.factor);
        let v = Scaled { entries: vectors, factor: b_factor.sqrt().recip() };
        let times_b = |x: &[Complex64]| b.map_or_else(|| x.to_vec(), |b| Hermitian(b).times(x));
        let a_gain = a.hermitian_norm() / (values.len() as f64).sqrt();
        let b_gain = b.map_or(0.0, |b| b.hermitian_norm() / (b.size().0 as f64).sqrt());
        let backward = worst_of_probes(values.len(), |x| {
            let weighted = weighted(x, values, a.factor / b_factor);
            let [plain, weighted] = [x, &weighted].map(|x| General(v).times(x));
            let size = a_gain * length(&plain) + b_gain * length(&weighted);
            scaled(distance(&Hermitian(a).times(&plain), &times_b(&weighted)), size)
        });
        let orthogonality =
            from_identity(values.len(), |x| Adjoint(v).times(&times_b(&General(v).times(x))));
        Self { backward, orthogonality: Some(orthogonality) }
    }

    /// For A = UΣVᴴ, thin or full.
    pub fn of_svd<T: Scalar>(
        a: ArrayView2<T>,
        u: ArrayView2<T>,
        values: &[f64],
        right: RightVectors<T>,
    ) -> Self {
        let ([v, v_adjoint], (v_rows, v_cols)) = match right {
            RightVectors::Rows(vt) => ([Adjoint(vt), General(vt)], vt.t().dim()),
            RightVectors::Columns(v) => ([General(v), Adjoint(v)], v.dim()),
        };
        let fits = (u.nrows(), v_rows) == a.dim() && u.ncols().min(v_cols) == values.len();
        if !fits || !are_singular_values(a.dim(), values) {
            return Self::MALFORMED;
        }
        let (a, thin_u) = (Scaled::to_unit(a), u.slice(s![.., ..values.len()]));
        let gain = a.norm() / (v_rows as f64).sqrt();
        let backward = worst_of_probes(v_rows, |x| {
            let product = General(thin_u).times(&weighted(&v_adjoint.times(x), values, a.factor));
            scaled(distance(&General(a).times(x), &product), gain * length(x))
        });
        let orthogonality = largest([
            from_identity(u.ncols(), |x| Adjoint(u).times(&General(u).times(x))),
            from_identity(v_cols, |x| v_adjoint.times(&v.times(x))),
        ]);
        Self { backward, orthogonality: Some(orthogonality) }
    }
}

fn are_singular_values((rows, cols): (usize, usize), values: &[f64]) -> bool {
    values.len() == rows.min(cols) && values.iter().chain([&0.0]).is_sorted_by(|x, y| x >= y)
}

/// No entry of a probe is small, so that each vector counts.
fn worst_of_probes(len: usize, error: impl Fn(&[Complex64]) -> f64) -> f64 {
    let all = Vec::from_iter(probe(PROBES * len).into_iter().map(|x| x + x.re.signum()));
    largest(all.chunks(len.max(1)).map(error))
}

fn from_identity(len: usize, times: impl Fn(&[Complex64]) -> Vec<Complex64>) -> f64 {
    worst_of_probes(len, |x| distance(&times(x), x) / length(x))
}

fn weighted(x: &[Complex64], values: &[f64], factor: f64) -> Vec<Complex64> {
    x.iter().zip(values).map(|(x, value)| x * (value * factor)).collect()
}

/// A lower bound of a square matrix's 2-norm, from the power method.
fn least_gain(len: usize, times: impl Fn(&[Complex64]) -> Vec<Complex64>) -> f64 {
    let (mut x, mut gain) = (probe(len), 0.0);
    for _ in 0..POWER_STEPS {
        let image = times(&x);
        gain = scaled(length(&image), length(&x));
        x = image;
    }
    gain
}

/// A multiple of a matrix, which is never formed.
#[derive(Clone, Copy)]
struct Scaled<'a, T> {
    entries: ArrayView2<'a, T>,
    factor: f64,
}

impl<'a, T: Scalar> Scaled<'a, T> {
    /// The power of four that keeps the squares of the entries in range. Its root is exact too.
    fn to_unit(entries: ArrayView2<'a, T>) -> Self {
        let larger_part = |x: Complex64| x.re.abs().max(x.im.abs());
        let peak = entries.fold(0.0, |peak, entry| larger_part(entry.to_coefficient()).max(peak));
        Self { entries, factor: 4f64.powi((-peak.log2() / 2.0).clamp(-500.0, 500.0) as i32) }
    }

    fn norm(self) -> f64 {
        self.norm_of(&[Part::All])
    }

    fn hermitian_norm(self) -> f64 {
        self.norm_of(&[Part::Lower, Part::StrictlyLower])
    }

    /// Subnormal results have fewer digits, so it is at least the smallest normal number.
    fn norm_of(self, parts: &[Part]) -> f64 {
        let rows = parts.iter().flat_map(|&part| self.row_sums(part, |x, _| x.norm_sqr().into()));
        rows.sum::<Complex64>().re.sqrt().max(f64::MIN_POSITIVE * self.factor)
    }

    /// How far the values are from having this `norm`, and from reaching `least_peak`.
    fn misfit(self, values: &[f64], norm: f64, least_peak: f64) -> f64 {
        let sizes = values.iter().map(|value| (value * self.factor).abs());
        let found = sizes.clone().map(|size| size * size).sum::<f64>().sqrt();
        let found = largest([found, f64::MIN_POSITIVE * self.factor]);
        largest([(found - norm).abs(), least_peak - largest(sizes)])
    }
}

impl<T: Scalar> Probed for Scaled<'_, T> {
    const EPSILON: f64 = super::epsilon::<T>();

    fn size(self) -> (usize, usize) {
        self.entries.dim()
    }

    fn transposed(self) -> Self {
        Self { entries: self.entries.reversed_axes(), ..self }
    }

    fn row_sums(
        self,
        part: Part,
        term: impl Fn(Complex64, usize) -> Complex64 + Sync,
    ) -> Vec<Complex64> {
        self.entries.row_sums(part, |entry, col| term(entry * self.factor, col))
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, array};

    use super::*;

    const SCALES: [f64; 4] = [1.0, 1e300, 1e-300, 1e-7];

    fn passes(errors: SpectralErrors) -> bool {
        errors.worst() <= 8.0 * f64::EPSILON
    }

    /// Its columns are the eigenvectors of [34 12; 12 41], for 25 and 50.
    fn rotation() -> Array2<f64> {
        array![[0.8, 0.6], [-0.6, 0.8]]
    }

    #[test]
    fn only_the_right_values_pass() {
        for scale in SCALES {
            let a = array![[34.0, 0.0], [12.0, 41.0]] * scale;
            let check = |values: [f64; 2]| {
                passes(SpectralErrors::of_eigenvalues(a.view(), &values.map(|x| x * scale)))
            };
            assert!(check([25.0, 50.0]));
            let wrong = [[50.0, 25.0], [-25.0, 50.0], [25.0 - 1e-9, 50.0 + 1e-9], [25.0, f64::NAN]];
            assert!(!wrong.into_iter().any(check));

            let a = array![[34.0, 12.0, 0.0], [12.0, 41.0, 0.0]] * scale;
            let check = |values: [f64; 2]| {
                passes(SpectralErrors::of_singular_values(a.view(), &values.map(|x| x * scale)))
            };
            assert!(check([50.0, 25.0]));
            // The lengths of the rows have the right norm.
            let rows = [41f64.hypot(12.0), 34f64.hypot(12.0)];
            assert!(
                ![[25.0, 50.0], [50.0, -25.0], [50.0, 25.0 + 1e-9], rows].into_iter().any(check)
            );
        }
    }

    #[test]
    fn only_the_right_eigenvectors_pass() {
        for scale in SCALES {
            let (a, v) = (array![[34.0, 0.0], [12.0, 41.0]] * scale, rotation());
            let check = |b: Option<&Array2<f64>>, values: &[f64], v: ArrayView2<f64>| {
                passes(SpectralErrors::of_eigenpairs(a.view(), b.map(|b| b.view()), values, v))
            };
            let values = [25.0 * scale, 50.0 * scale];
            assert!(
                check(None, &values, v.view()) && check(None, &values[1..], v.slice(s![.., 1..]))
            );
            assert!(
                !check(None, &values, v.t()) && !check(None, &values[1..], v.slice(s![.., ..1]))
            );
            assert!(!check(None, &values, (&v * (1.0 + 1e-9)).view()));
            assert!(!check(None, &[values[0]; 2], array![[0.8, 0.8], [-0.6, -0.6]].view()));

            let b = Array2::eye(2) * scale * 25.0;
            assert!(check(Some(&b), &[1.0, 2.0], (&v / (5.0 * scale.sqrt())).view()));
            assert!(!check(Some(&b), &[1.0, 2.0], v.view()));
        }
    }

    #[test]
    fn only_the_right_singular_vectors_pass() {
        let (i, v) = (Complex64::I, rotation().mapv(Complex64::from));
        for scale in SCALES {
            // U = iI, and V is the rotation times i.
            let a =
                array![[1.6, -1.2], [0.6, 0.8], [0.0, 0.0]].mapv(|x| Complex64::from(x * scale));
            let (mut u, v, vt) = (Array2::<Complex64>::eye(3) * i, &v * i, &v.t() * -i);
            let check = |u: ArrayView2<Complex64>, right| {
                passes(SpectralErrors::of_svd(a.view(), u, &[2.0 * scale, scale], right))
            };
            assert!(check(u.view(), RightVectors::Rows(vt.view())));
            assert!(check(u.slice(s![.., ..2]), RightVectors::Columns(v.view())));
            assert!(!check(u.view(), RightVectors::Rows(v.t())));
            u[[0, 2]] = 1e-9.into();
            assert!(!check(u.view(), RightVectors::Rows(vt.view())));
        }
    }
}
