//! One random call of any level-3 routine, and its check against the reference.

use hybla::ndarray::{Axis, concatenate};
use hybla::num_complex::Complex64;
use hybla::{Diagonal, Report, Side, Triangle};

use crate::harness::backend::TILE;
use crate::harness::reference::{ENTRY_BOUND, entry_residual};
use crate::harness::triangles::{Half, Meaning, NAN, TRIANGLES, is_unchanged, well_conditioned};
use crate::harness::{Form, Input, Layout, Matrix, Number, Operand, Rig, adjoint, complex, random};

use Routine::{Gemm, Hemm, Her2k, Herk, Symm, Syr2k, Syrk, Trmm, Trsm};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    Gemm,
    Symm(Side),
    Hemm(Side),
    Syrk,
    Herk,
    Syr2k,
    Her2k,
    Trmm(Side, Diagonal),
    Trsm(Side, Diagonal),
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub routine: Routine,
    pub triangle: Triangle,
    /// The order of the structured matrix, and the other length. For `gemm`, m and k, and n = m + 2.
    pub sizes: [usize; 2],
    /// Of A and B.
    pub forms: [Form; 2],
    /// Of A, B and the output.
    pub layouts: [Layout; 3],
    pub alpha: Complex64,
    pub beta: Complex64,
}

impl Case {
    /// Every routine with every side, diagonal and triangle.
    pub fn all(sizes: [usize; 2]) -> Vec<Self> {
        let mut routines = vec![Gemm, Syrk, Herk, Syr2k, Her2k];
        for side in [Side::Left, Side::Right] {
            routines.extend([Symm(side), Hemm(side)]);
            for diagonal in [Diagonal::NonUnit, Diagonal::Unit] {
                routines.extend([Trmm(side, diagonal), Trsm(side, diagonal)]);
            }
        }
        let case = |routine, triangle| Self {
            routine,
            triangle,
            sizes,
            forms: [Form::Plain; 2],
            layouts: [Layout::ColumnMajor; 3],
            alpha: complex(0.7, -0.9),
            beta: complex(-1.3, 0.4),
        };
        routines.into_iter().flat_map(|routine| TRIANGLES.map(|half| case(routine, half))).collect()
    }

    /// The three lowest bits choose the operands' memory orders.
    pub fn with_orders(self, bits: usize) -> Self {
        Self { layouts: [0, 1, 2].map(|operand| Layout::ORDERS[bits >> operand & 1]), ..self }
    }

    /// Whatever the routine must not read holds NaN.
    pub fn check<T: Number>(mut self, rig: &Rig) -> Report {
        let (alpha, beta) = (T::narrow(self.alpha), T::narrow(self.beta));
        self.alpha = if self.routine == Herk { alpha.widen().re.into() } else { alpha.widen() };
        self.beta = match self.routine {
            Herk | Her2k => beta.widen().re.into(),
            _ => beta.widen(),
        };
        let [a, b, c] = self.operands();
        let a = Input::<T>::new(&a, self.forms[0], self.layouts[0]);
        let b = Input::<T>::new(&b, self.forms[1], self.layouts[1]);
        let mut output = Operand::<T>::new(&c, self.layouts[2]);
        let old = [a.values(), b.values(), output.values()];

        let (triangle, c) = (self.triangle, &mut output.view_mut());
        let report = a.with_view(|a| {
            b.with_view(|b| match self.routine {
                Gemm => rig.gemm(alpha, a, b, beta, c),
                Symm(side) => rig.symm(side, triangle, alpha, a, b, beta, c),
                Hemm(side) => rig.hemm(side, triangle, alpha, a, b, beta, c),
                Syrk => rig.syrk(triangle, alpha, a, beta, c),
                Herk => rig.herk(triangle, alpha.re(), a, beta.re(), c),
                Syr2k => rig.syr2k(triangle, alpha, a, b, beta, c),
                Her2k => rig.her2k(triangle, alpha, a, b, beta.re(), c),
                Trmm(side, diagonal) => rig.trmm(side, triangle, diagonal, alpha, a, c),
                Trsm(side, diagonal) => rig.trsm(side, triangle, diagonal, alpha, a, c),
            })
        });
        let report = report.unwrap_or_else(|error| panic!("{error} for {self:?}"));

        let inputs_kept = is_unchanged(&old[0], &a.values()) && is_unchanged(&old[1], &b.values());
        assert!(inputs_kept, "an input changed in {self:?}");
        let error = self.residual(old, output.values(), T::EPSILON);
        assert!(error <= ENTRY_BOUND, "{error} for {self:?}");
        // With a side of one tile, every product may form one chain, which no share can split.
        if rig.backend.share != Some(0.5)
            || self.sizes.iter().all(|&size| size > TILE) && report.flops() > 0.0
        {
            rig.assert_placement(&report, self.sizes[0] + 2 * TILE);
        }
        report
    }

    fn half(self) -> Half {
        let meaning = match self.routine {
            Gemm | Symm(_) | Syrk | Syr2k => Meaning::Symmetric,
            Hemm(_) | Herk | Her2k => Meaning::Hermitian,
            Trmm(_, Diagonal::Unit) | Trsm(_, Diagonal::Unit) => Meaning::UnitTriangular,
            Trmm(..) | Trsm(..) => Meaning::Triangular,
        };
        Half(self.triangle, meaning)
    }

    /// A, B and the output.
    fn operands(self) -> [Matrix; 3] {
        let [order, other] = self.sizes;
        let draw = |shape, seed, weight| {
            if weight == Complex64::ZERO {
                Matrix::from_elem(shape, NAN)
            } else {
                random(shape, seed)
            }
        };
        let (alpha, beta) = (self.alpha, self.beta);
        let structured = || match alpha {
            Complex64::ZERO => Matrix::from_elem((order, order), NAN),
            _ => self.half().poisoned(&well_conditioned(order, 1)),
        };
        let beside = |side| if side == Side::Left { (order, other) } else { (other, order) };
        match self.routine {
            Gemm => [
                draw((order, other), 1, alpha),
                draw((other, order + 2), 2, alpha),
                draw((order, order + 2), 3, beta),
            ],
            Symm(side) | Hemm(side) => {
                [structured(), draw(beside(side), 2, alpha), draw(beside(side), 3, beta)]
            }
            Syrk | Herk | Syr2k | Her2k => [
                draw((order, other), 1, alpha),
                draw((order, other), 2, alpha),
                self.half().guarded(&draw((order, order), 3, beta)),
            ],
            Trmm(side, _) | Trsm(side, _) => {
                [structured(), Matrix::zeros((0, 0)), draw(beside(side), 3, alpha)]
            }
        }
    }

    fn residual(self, [a, b, c]: [Matrix; 3], result: Matrix, epsilon: f64) -> f64 {
        let (half, alpha, beta, zero) = (self.half(), self.alpha, self.beta, Complex64::ZERO);
        let unless_ignored = |matrix: Matrix, weight| {
            if weight == zero { Matrix::zeros(matrix.dim()) } else { matrix }
        };
        let (a, b) = (unless_ignored(a, alpha), unless_ignored(b, alpha));
        let from_side = |side, result: &Matrix, alpha, b: &Matrix, addend| {
            let a = half.completed(&a);
            let term = if side == Side::Left { (alpha, &a, b) } else { (alpha, b, &a) };
            entry_residual(result, term, addend, epsilon)
        };
        let zeros = Matrix::zeros(c.dim());
        match self.routine {
            Gemm => {
                entry_residual(&result, (alpha, &a, &b), (beta, &unless_ignored(c, beta)), epsilon)
            }
            Symm(side) | Hemm(side) => {
                from_side(side, &result, alpha, &b, (beta, &unless_ignored(c, beta)))
            }
            Trmm(side, _) => {
                from_side(side, &result, alpha, &unless_ignored(c, alpha), (zero, &zeros))
            }
            Trsm(side, _) => {
                let sides = unless_ignored(c, alpha) * alpha;
                assert!(alpha != zero || result == zeros, "{self:?}");
                from_side(side, &sides, Complex64::ONE, &result, (zero, &zeros))
            }
            Syrk | Herk | Syr2k | Her2k => {
                assert!(half.rest_is_unchanged(&c, &result), "{self:?} wrote the other triangle");
                let is_hermitian = half.1 == Meaning::Hermitian;
                if beta == Complex64::ONE && (alpha == zero || a.is_empty()) {
                    // The BLAS return at once, even from a Hermitian diagonal that is not real.
                    assert!(is_unchanged(&c, &result), "{self:?}");
                } else if is_hermitian {
                    assert!(result.diag().iter().all(|entry| entry.im == 0.0), "{self:?}");
                }
                let mirrored =
                    |x: &Matrix| if is_hermitian { adjoint(x) } else { x.t().to_owned() };
                let joined = |x: &Matrix, y: &Matrix| concatenate![Axis(1), *x, *y];
                let (left, right) = match self.routine {
                    Syr2k => (joined(&a, &b) * alpha, joined(&b, &a)),
                    Her2k => (joined(&(&a * alpha), &(&b * alpha.conj())), joined(&b, &a)),
                    _ => (&a * alpha, a.clone()),
                };
                let (result, c) =
                    (half.completed(&result), unless_ignored(half.completed(&c), beta));
                entry_residual(
                    &result,
                    (Complex64::ONE, &left, &mirrored(&right)),
                    (beta, &c),
                    epsilon,
                )
            }
        }
    }
}
