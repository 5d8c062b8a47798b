//! The residual of LDLᵀ in LAPACK's form.

use hybla_tile::Scalar;
use ndarray::{ArrayRef2, s};
use num_complex::Complex64;

use super::{Operator, Part, factor_residual, probe};

/// ‖(A − LDLᵀ)x‖ / (n ε ‖A‖‖x‖), from the lower triangles of a symmetric A and its factors. The
/// pivots are LAPACK's less one, as for LU, so those of a pair have wrapped around.
pub fn ldl_residual<T: Scalar>(a: &ArrayRef2<T>, factors: &ArrayRef2<T>, pivots: &[usize]) -> f64 {
    let Some(blocks) = blocks_of(pivots).filter(|_| pivots.len() == a.nrows()) else {
        return f64::INFINITY;
    };
    let below = |last: usize, col: usize| {
        factors.slice(s![last + 1.., col]).into_iter().map(|entry| entry.to_coefficient())
    };
    let x = probe(a.ncols());
    let mut y = x.clone();
    for &[first, last, other] in &blocks {
        y.swap(last, other);
        let sum = |col| below(last, col).zip(&y[last + 1..]).map(|(l, y)| l * y).sum::<Complex64>();
        let rows: Vec<_> = (first..=last).map(|col| (col, y[col] + sum(col))).collect();
        for row in first..=last {
            let d = |col: usize| factors[[row.max(col), row.min(col)]].to_coefficient();
            y[row] = rows.iter().map(|&(col, value)| d(col) * value).sum();
        }
    }
    for &[first, last, other] in blocks.iter().rev() {
        for col in first..=last {
            let weight = y[col];
            y[last + 1..].iter_mut().zip(below(last, col)).for_each(|(y, l)| *y += l * weight);
        }
        y.swap(last, other);
    }
    factor_residual(a.view(), Part::Lower, &Operator::Symmetric(a.view()).times(&x), &y, &x)
}

/// The first and last column of each of D's blocks, and what the last was exchanged with.
fn blocks_of(pivots: &[usize]) -> Option<Vec<[usize; 3]>> {
    let (mut blocks, mut first) = (Vec::new(), 0);
    while let Some(&pivot) = pivots.get(first) {
        let value = pivot.wrapping_add(1) as isize;
        let (last, other) = (first + usize::from(value < 0), value.unsigned_abs().checked_sub(1)?);
        if pivots.get(last) != Some(&pivot) || !(last..pivots.len()).contains(&other) {
            return None;
        }
        blocks.push([first, last, other]);
        first = last + 1;
    }
    Some(blocks)
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use crate::FACTOR_BOUND;

    #[test]
    fn wrong_factors_and_wrong_pivots_are_caught() {
        let a = array![[0.0, 9.0, 9.0], [1.0, 3.0, 9.0], [2.0, 1.0, 0.0]];
        let factors = array![[0.0, 9.0, 9.0], [2.0, 0.0, 9.0], [0.5, 0.5, 2.0]];
        let residual = |factors, ipiv: [isize; 3]| {
            ldl_residual(&a, factors, &ipiv.map(|value| (value - 1) as usize))
        };
        let scaled = &factors * 1.000_001;
        assert!(residual(&factors, [-3, -3, 3]) <= FACTOR_BOUND);
        assert!(residual(&scaled, [-3, -3, 3]) > FACTOR_BOUND);
        for ipiv in [[-2, -2, 3], [-3, 2, 3], [1, 2, 3], [-3, -3, 4]] {
            assert!(residual(&factors, ipiv) > FACTOR_BOUND);
        }
    }
}
