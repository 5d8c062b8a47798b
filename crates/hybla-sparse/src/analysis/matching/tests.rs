use super::symmetric::{LEADING_DIAGONAL, STRONG_DIAGONAL};
use super::*;
use crate::analysis::symbolic::Hint;

struct Matrix {
    pattern: Pattern,
    values: Vec<f64>,
}

impl Matrix {
    fn by_columns(n: usize, mut column: impl FnMut(usize) -> Vec<(usize, f64)>) -> Self {
        let (mut starts, mut rows, mut values) = (vec![0], Vec::new(), Vec::new());
        for col in 0..n {
            for (row, value) in column(col) {
                rows.push(row as u32);
                values.push(value);
            }
            starts.push(rows.len());
        }
        Self { pattern: Pattern { starts, rows }, values }
    }

    /// Stores the zeros too.
    fn dense(rows: &[impl AsRef<[f64]>]) -> Self {
        let column = |col| rows.iter().map(|row| row.as_ref()[col]).enumerate().collect();
        Self::by_columns(rows.len(), column)
    }

    fn tridiagonal(n: usize, mut entry: impl FnMut(usize, usize) -> f64) -> Self {
        let band = |col: usize| col.saturating_sub(1)..n.min(col + 2);
        Self::by_columns(n, |col| band(col).map(|row| (row, entry(row, col))).collect())
    }

    fn matching(&self) -> Result<Matching, Unmatched> {
        maximum_product(&self.pattern, &self.values)
    }

    /// Checks that the scales are normal powers of two, that no scaled entry is above 2, and that
    /// the matched ones are at least `2^floor`.
    fn check(&self, matched: &[u32], rows: &[f64], cols: &[f64], floor: f64) {
        assert!(rows.iter().chain(cols).all(|s| s.is_normal() && s.to_bits() << 12 == 0));
        let mut sorted = matched.to_vec();
        sorted.sort_unstable();
        assert!(sorted.into_iter().eq(0..self.pattern.order() as u32));
        for (col, &matched_row) in matched.iter().enumerate() {
            assert!(self.pattern.column(col).contains(&matched_row));
            for k in self.pattern.span(col) {
                let row = self.pattern.rows[k];
                let log = rows[row as usize].log2() + self.values[k].log2() + cols[col].log2();
                assert!(log < 1.001, "({row}, {col}) is 2^{log}");
                assert!(row != matched_row || log > floor - 0.001, "({row}, {col}) is 2^{log}");
            }
        }
    }

    fn checked_matching(&self, floor: f64) -> Matching {
        let found = self.matching().unwrap();
        self.check(&found.row_of_column, &found.row_scales, &found.col_scales, floor);
        found
    }
}

struct Random(u64);

impl Random {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) % bound
    }

    /// Half of the entries are zero. A small `spread` gives many ties.
    fn square(&mut self, n: usize, spread: u64) -> Vec<Vec<f64>> {
        let mut entry = || self.below(2) as f64 * 1.3f64.powi(self.below(spread) as i32 - 20);
        (0..n).map(|_| (0..n).map(|_| entry()).collect()).collect()
    }
}

/// The best sum of `weight(row, col)` over all permutations.
fn brute_force(n: usize, col: usize, used: u32, weight: &impl Fn(usize, usize) -> f64) -> f64 {
    let unused = (0..n).filter(|row| used >> row & 1 == 0);
    let sums =
        unused.map(|row| weight(row, col) + brute_force(n, col + 1, used | 1 << row, weight));
    sums.reduce(f64::max).unwrap_or(0.0)
}

#[test]
fn agrees_with_brute_force() {
    let mut random = Random(1);
    for case in 0..2000 {
        let n = case % 7;
        let a = random.square(n, [1, 3, 200][case % 3]);
        let matrix = Matrix::dense(&a);
        let best = brute_force(n, 0, 0, &|row, col| a[row][col].log2());
        if best.is_finite() {
            let rows = matrix.checked_matching(-1.0).row_of_column;
            let found: f64 = (0..n).map(|col| a[rows[col] as usize][col].log2()).sum();
            assert!((found - best).abs() < 1e-3, "{a:?}");
        } else {
            let Unmatched { column } = matrix.matching().unwrap_err();
            let rank_without = |skipped| {
                brute_force(n, 0, 0, &|row, col| f64::from(col != skipped && a[row][col] > 0.0))
            };
            assert_eq!(rank_without(column), rank_without(n), "{a:?}");
        }
    }
}

#[test]
fn extreme_entries_share_their_scale_between_row_and_column() {
    let matrix = Matrix::dense(&[
        [1e300, 1.0, 0.0, 0.0],
        [0.0, 1e-300, 0.0, 0.0],
        [0.0, 0.0, 0.0, f64::MAX],
        [0.0, 0.0, 5e-324, 0.0],
    ]);
    let found = matrix.checked_matching(-1.0);
    assert!(found.row_scales.iter().chain(&found.col_scales).all(|s| s.log2().abs() < 540.0));
    Matrix::dense(&[[1e300, 1e300], [1e-300, 2e-300]]).checked_matching(-1.0);
}

#[test]
fn duals_beyond_the_range_of_floats_give_way_to_equilibration() {
    let matrix = Matrix::tridiagonal(50, |row, col| [0.0, 1.0, 1e100][col + 1 - row]);
    assert!(matrix.checked_matching(-700.0).row_of_column.into_iter().eq(0..50));
}

#[test]
fn long_bands_and_arrows() {
    let n = 50_000;
    let mut random = Random(2);
    Matrix::tridiagonal(n, |_, _| 1.0 + random.below(1000) as f64).checked_matching(-1.0);
    Matrix::tridiagonal(n, |row, col| f64::from(row != col)).checked_matching(-1.0);
    Matrix::tridiagonal(n, |row, col| (1 + row + col) as f64).checked_matching(-1.0);
    let border = |index| 2.0 + index as f64;
    let arrow = Matrix::by_columns(n, |col| match n - col {
        1 => (0..n).map(|row| (row, border(row))).collect(),
        _ => vec![(col, 1.0), (n - 1, border(col))],
    });
    arrow.checked_matching(-1.0);
}

#[test]
fn symmetric_hints_are_disjoint_matched_and_needed() {
    let mut random = Random(3);
    let (mut pair_count, mut follower_count) = (0, 0);
    for case in 0..1000 {
        let n = case % 13;
        let half = random.square(n, [1, 3, 200][case % 3]);
        let entry = |row: usize, col: usize| half[row.max(col)][row.min(col)];
        let matrix = Matrix::by_columns(n, |col| (0..n).map(|i| (i, entry(i, col))).collect());
        let Ok(found) = matrix.matching() else { continue };
        let (scales, hints) = symmetric(&matrix.pattern, &matrix.values, &found);
        let matched = &found.row_of_column;
        matrix.check(matched, &scales, &scales, -2.0);
        let mut taken = vec![false; n];
        let diagonal = |i: usize| entry(i, i) * scales[i].powi(2);
        let mut latest_follower = None;
        for hint in hints {
            let (Hint::Pair([a, b]) | Hint::Support { leader: a, follower: b }) = hint;
            let [a, b] = [a as usize, b as usize];
            if matches!(hint, Hint::Pair(_)) {
                assert!(a < b && diagonal(a).max(diagonal(b)) < LEADING_DIAGONAL);
                pair_count += 1;
            } else {
                assert!(diagonal(a) >= LEADING_DIAGONAL && diagonal(b) < STRONG_DIAGONAL);
                assert!(entry(a, b) > 0.0);
                if latest_follower.replace(b) == Some(b) {
                    continue;
                }
                follower_count += 1;
            }
            assert!(!taken[a] && !taken[b]);
            (taken[a], taken[b]) = (true, true);
            assert!(matched[a] as usize == b || matched[b] as usize == a);
        }
    }
    assert!(pair_count + follower_count > 500 && pair_count.min(follower_count) > 100);
}

#[test]
fn ties_in_a_saddle_point_matrix_go_to_cycles_of_two() {
    // Along a chain, every fourth index is a constraint on the three unknowns to either side.
    let n = 2000;
    let matrix = Matrix::by_columns(n, |col| {
        let near = col.saturating_sub(3)..n.min(col + 4);
        let entry = |row| match [row % 4 == 0, col % 4 == 0] {
            [true, false] | [false, true] => Some((row, 1.0)),
            [false, false] if row == col => Some((row, 6.0)),
            _ => None,
        };
        near.filter_map(entry).collect()
    });
    let rows = matrix.checked_matching(-1.0).row_of_column;
    assert!((0..n).all(|col| rows[rows[col] as usize] as usize == col));
}

#[test]
fn an_odd_cycle_leaves_out_its_best_diagonal() {
    for (best, pair) in [(0, [1, 2]), (1, [0, 2]), (2, [0, 1])] {
        let mut a = [[0.0, 1.0, 1.0], [1.0, 0.0, 1.0], [1.0, 1.0, 0.0]];
        a[best][best] = 0.01;
        let matrix = Matrix::dense(&a);
        let found = symmetric(&matrix.pattern, &matrix.values, &matrix.checked_matching(-1.0));
        assert_eq!(found.1, [Hint::Pair(pair)]);
    }
}
