//! The drop-in's drivers, which keep the caller's own array on the device between their steps.

use hybla::ndarray::{Array2, ShapeBuilder, s};
use hybla::{Runtime, Triangle};
use hybla_dense::drivers::Method;
use hybla_dense::{Form, MatrixRef};
use hybla_tile::Block;

#[derive(Clone, Copy, Debug)]
pub enum InPlace {
    Gesv,
    Posv(Triangle),
    Gels,
    Dsgesv,
}

impl InPlace {
    /// Solves with a copy of the symmetric definite A that has gaps between its columns. It checks the
    /// solution and the gaps, and returns the bytes that went up and why a device was left out.
    pub fn solve(self, runtime: &Runtime, a: &Array2<f64>) -> (u64, Option<String>) {
        let n = a.nrows();
        let exact = Array2::from_shape_fn((n, 2), |(row, col)| (row % 7 + col) as f64);
        let (b, mut padded) = (a.dot(&exact), Array2::from_elem((n + 3, n).f(), -7.0));
        let (mut inner, mut x, mut pivots) = (padded.slice_mut(s![..n, ..]), b.clone(), vec![0; n]);
        inner.assign(a);
        let operands = [Block::of_mut(&mut inner), Block::of(&b), Block::of_mut(&mut x)];
        let operands @ [matrix, _, side] = operands.map(MatrixRef::from);
        let mut c = hybla::internal::computation(runtime);
        let failure = match self {
            Self::Gesv => c.factor_and_solve::<f64>(matrix.into(), Method::Lu(&mut pivots), side),
            Self::Posv(half) => {
                c.factor_and_solve::<f64>(matrix.into(), Method::Cholesky(half), side)
            }
            Self::Gels => c.scaled_least_squares::<f64>(matrix, Form::Plain, side),
            Self::Dsgesv => {
                let is_solved = c.solve_in_mixed_precision(operands, Method::Lu(&mut pivots));
                is_solved.map(|is_solved| (!is_solved).then_some(0))
            }
        };
        assert_eq!(failure.unwrap(), None);
        assert!((x - exact).iter().all(|error| error.abs() < 1e-12));
        assert!(padded.slice(s![n.., ..]).iter().all(|&gap| gap == -7.0));
        if let Self::Posv(half) = self {
            let is_ignored = |row, col| row != col && (row < col) == (half == Triangle::Lower);
            assert!(
                a.indexed_iter().all(|((i, j), &old)| !is_ignored(i, j) || padded[[i, j]] == old)
            );
        }
        (c.usage.devices.iter().map(|(_, tally)| tally.bytes_up).sum(), c.usage.fallback)
    }
}
