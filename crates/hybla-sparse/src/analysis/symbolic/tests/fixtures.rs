//! Patterns to analyse, and a naive symbolic elimination to check the trees against.

use std::collections::BTreeSet;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::analysis::symbolic::forest::{NO_PARENT, invert};
use crate::analysis::symbolic::tree::Tree;
use crate::matrix::Pattern;

pub(super) fn pattern(order: u32, entries: impl IntoIterator<Item = (u32, u32)>) -> Pattern {
    let mut entries = Vec::from_iter(entries.into_iter().map(|(row, col)| (col, row)));
    entries.sort_unstable();
    entries.dedup();
    let starts = (0..=order).map(|col| entries.partition_point(|entry| entry.0 < col)).collect();
    Pattern { starts, rows: entries.iter().map(|entry| entry.1).collect() }
}

pub(super) fn random(order: u32, entries: u32, seed: u64) -> Pattern {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    pattern(order, (0..entries).map(|_| (rng.random_range(0..order), rng.random_range(0..order))))
}

pub(super) fn shuffled(order: u32, seed: u64) -> Vec<u32> {
    let mut permutation = Vec::from_iter(0..order);
    permutation.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
    permutation
}

pub(super) fn chain(order: u32) -> impl Iterator<Item = (u32, u32)> {
    (1..order).map(|row| (row, row - 1))
}

/// The lower triangle of the 7-point grid.
pub(super) fn grid(side: u32) -> impl Iterator<Item = (u32, u32)> {
    (0..side.pow(3)).flat_map(move |point| {
        let strides = [1, side, side * side].into_iter();
        strides.filter(move |step| point / step % side > 0).map(move |step| (point, point - step))
    })
}

/// The rows below the diagonal in each column of L.
pub(super) fn naive_factor(pattern: &Pattern, order: &[u32]) -> Vec<BTreeSet<u32>> {
    let positions = invert(order);
    let mut columns = vec![BTreeSet::new(); order.len()];
    for col in 0..order.len() {
        for &row in pattern.column(col).iter().filter(|&&row| row as usize != col) {
            let (a, b) = (positions[row as usize], positions[col]);
            columns[a.min(b) as usize].insert(a.max(b));
        }
    }
    for col in 0..order.len() {
        let mut rows = columns[col].clone();
        if let Some(parent) = rows.pop_first() {
            columns[parent as usize].extend(rows);
        }
    }
    columns
}

/// The entries of L that the fronts store, zeros included.
pub(super) fn stored_entries(tree: &Tree) -> usize {
    let shapes = (0..tree.fronts()).map(|f| (tree.columns(f).len(), tree.border(f).len()));
    shapes.map(|(width, border)| width * (width + 1) / 2 + width * border).sum()
}

/// Checks that the fronts are in postorder and that each has exactly the border that it needs.
pub(super) fn check(pattern: &Pattern, tree: &Tree) {
    let mut sorted = tree.order.clone();
    sorted.sort_unstable();
    assert!(sorted.into_iter().eq(0..pattern.order() as u32));
    assert_eq!(tree.first_columns[0], 0);
    assert_eq!(tree.first_columns.len(), tree.fronts() + 1);
    let eliminating = tree.fronts() - usize::from(!tree.kept().is_empty());

    let factor = naive_factor(pattern, &tree.order);
    let mut stack: Vec<usize> = Vec::new();
    for front in 0..eliminating {
        let columns = tree.columns(front);
        assert!(!columns.is_empty());
        let mut rows: BTreeSet<u32> = factor[columns.clone()].iter().flatten().copied().collect();
        while let Some(child) = stack.pop_if(|child| tree.parents[*child] == front as u32) {
            assert!(columns.contains(&(tree.border(child)[0] as usize)));
            rows.extend(tree.border(child));
        }
        assert_eq!(tree.border(front), Vec::from_iter(rows.split_off(&(columns.end as u32))));
        if tree.parents[front] == NO_PARENT {
            assert!(tree.border(front).is_empty() && stack.is_empty());
        } else {
            stack.push(front);
        }
    }
    if eliminating < tree.fronts() {
        assert!(tree.columns(eliminating).is_empty() && tree.parents[eliminating] == NO_PARENT);
        assert!(tree.border(eliminating).iter().map(|&row| row as usize).eq(tree.kept()));
        while let Some(child) = stack.pop_if(|child| tree.parents[*child] == eliminating as u32) {
            assert!(tree.kept().contains(&(tree.border(child)[0] as usize)));
        }
    }
    assert!(stack.is_empty());
}
