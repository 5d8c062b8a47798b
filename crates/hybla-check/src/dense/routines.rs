//! The routines that can be timed: each one's call, cost and check.

use hybla::Diagonal::NonUnit;
use hybla::Side::Left;
use hybla::Triangle::Lower;
use hybla::{Report, Scalar};
use hybla_check::Operator::{self, Adjoint, General, Hermitian, Symmetric};
use hybla_check::{cholesky_residual, gemm_residual, lu_residual, product_residual, qr_residual};

use super::shape::Shape;
use super::workload::Workload;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Op {
    /// C = AB
    Gemm,
    /// C = AB for a symmetric A
    Symm,
    /// C = AB for a Hermitian A
    Hemm,
    /// One triangle of C = AAᵀ
    Syrk,
    /// One triangle of C = AAᴴ
    Herk,
    /// One triangle of C = ABᵀ + BAᵀ
    Syr2k,
    /// One triangle of C = ABᴴ + BAᴴ
    Her2k,
    /// B = LB for a triangular L
    Trmm,
    /// B = L⁻¹B for a triangular L
    Trsm,
    /// In-place LU with partial pivoting
    Lu,
    /// In-place Cholesky
    Cholesky,
    /// In-place Householder QR
    Qr,
    /// Sparse Cholesky on a 7-point grid of side N
    SparseCholesky,
    /// Sparse LU on a 7-point grid of side N
    SparseLu,
    /// Sparse Cholesky on an elastic cube of N³ hexahedra
    SparseElasticity,
    /// Sparse LDLᵀ on Stokes flow in N³ staggered cells
    SparseSaddle,
    /// A stream of N empty tasks, for the scheduler's own cost
    Tasks,
}

impl Op {
    pub fn is_sparse(self) -> bool {
        matches!(
            self,
            Self::SparseCholesky | Self::SparseLu | Self::SparseElasticity | Self::SparseSaddle
        )
    }

    pub fn default_size(self) -> usize {
        match self {
            Self::Tasks => 1_000_000,
            Self::SparseCholesky | Self::SparseLu => 40,
            Self::SparseElasticity | Self::SparseSaddle => 24,
            _ => 2048,
        }
    }

    /// The shape that the numbers of a `--n` value stand for, or else the forms that it takes.
    pub fn shape(self, numbers: &[usize]) -> Result<Shape, &'static str> {
        match (self, numbers) {
            (Self::Gemm, &[n]) => Ok(Shape { m: n, n, k: Some(n) }),
            (Self::Gemm, &[m, n, k]) => Ok(Shape { m, n, k: Some(k) }),
            (Self::Gemm, _) => Err("N or MxNxK"),
            (_, &[n]) => Ok(Shape { m: n, n, k: None }),
            (Self::Lu | Self::Qr, &[m, n]) => Ok(Shape { m, n, k: None }),
            (Self::Lu | Self::Qr, _) => Err("N or MxN"),
            _ => Err("only N, for square matrices"),
        }
    }

    /// `None` for what is no routine on dense matrices.
    pub fn workload<T: Scalar>(self) -> Option<Workload<T>> {
        Some(match self {
            Self::Tasks
            | Self::SparseCholesky
            | Self::SparseLu
            | Self::SparseElasticity
            | Self::SparseSaddle => return None,
            Self::Gemm => Workload::product(2, 1.0, |runtime, [a, b], c| {
                let report = runtime.gemm(T::one(), &a, &b, T::zero(), c)?;
                Ok((report, gemm_residual(&a, &b, c)))
            }),
            Self::Symm => Workload::product(2, 1.0, |runtime, [a, b], c| {
                let report = runtime.symm(Left, Lower, T::one(), &a, &b, T::zero(), c)?;
                checked(report, General(c.view()), &[[Symmetric(a), General(b)]])
            }),
            Self::Hemm => Workload::product(2, 1.0, |runtime, [a, b], c| {
                let report = runtime.hemm(Left, Lower, T::one(), &a, &b, T::zero(), c)?;
                checked(report, General(c.view()), &[[Hermitian(a), General(b)]])
            })
            .with_strong_diagonal(),
            Self::Syrk => Workload::product(1, 0.5, |runtime, [a, _], c| {
                let report = runtime.syrk(Lower, T::one(), &a, T::zero(), c)?;
                checked(report, Symmetric(c.view()), &[[General(a), General(a.t())]])
            }),
            Self::Herk => Workload::product(1, 0.5, |runtime, [a, _], c| {
                let report = runtime.herk(Lower, T::one().re(), &a, T::zero().re(), c)?;
                checked(report, Hermitian(c.view()), &[[General(a), Adjoint(a)]])
            }),
            Self::Syr2k => Workload::product(2, 1.0, |runtime, [a, b], c| {
                let report = runtime.syr2k(Lower, T::one(), &a, &b, T::zero(), c)?;
                let terms = [[General(a), General(b.t())], [General(b), General(a.t())]];
                checked(report, Symmetric(c.view()), &terms)
            }),
            Self::Her2k => Workload::product(2, 1.0, |runtime, [a, b], c| {
                let report = runtime.her2k(Lower, T::one(), &a, &b, T::zero().re(), c)?;
                let terms = [[General(a), Adjoint(b)], [General(b), Adjoint(a)]];
                checked(report, Hermitian(c.view()), &terms)
            }),
            Self::Trmm => Workload::triangular(|runtime, [l, b], c| {
                let report = runtime.trmm(Left, Lower, NonUnit, T::one(), &l, c)?;
                checked(report, General(c.view()), &[[Operator::Lower(l), General(b)]])
            }),
            Self::Trsm => Workload::triangular(|runtime, [l, b], x| {
                let report = runtime.trsm(Left, Lower, NonUnit, T::one(), &l, x)?;
                checked(report, General(b), &[[Operator::Lower(l), General(x.view())]])
            }),
            Self::Lu => Workload::factorization(1.0 / 3.0, |runtime, [a, _], factors| {
                let lu = runtime.lu_factor_in_place(factors)?;
                Ok((lu.report().clone(), lu_residual(&a, &lu.factors(), lu.pivots())))
            }),
            Self::Cholesky => Workload::factorization(1.0 / 6.0, |runtime, [a, _], factor| {
                let cholesky = runtime.cholesky_in_place(factor, Lower)?;
                Ok((cholesky.report().clone(), cholesky_residual(&a, &cholesky.factor())))
            })
            .with_strong_diagonal(),
            Self::Qr => Workload::factorization(2.0 / 3.0, |runtime, [a, _], factors| {
                let qr = runtime.qr_in_place(factors)?;
                Ok((qr.report().clone(), qr_residual(&a, &qr.factors(), &qr.tau()?)))
            }),
        })
    }
}

fn checked<T: Scalar>(
    report: Report,
    sum: Operator<T>,
    terms: &[[Operator<T>; 2]],
) -> hybla::Result<(Report, f64)> {
    Ok((report, product_residual(sum, terms)))
}
