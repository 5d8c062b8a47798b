//! The block triangular form of a reducible matrix.
//!
//! Only its diagonal blocks are factored, and the entries that *couple* them are used as they are.
//! So a triangular matrix has no fill, and needs no pivoting.

use std::ops::Range;

use super::symbolic::{Tree, invert};
use crate::matrix::Pattern;
use crate::support::{CancelCheck, memory};

const UNSEEN: u32 = u32::MAX;

/// The block of each row and each column. A column's entries lie in its own block's rows and in
/// those of lower numbers, so a solve starts with the highest.
pub(crate) struct Blocks {
    of_row: Vec<u32>,
    of_col: Vec<u32>,
    /// The entries outside the diagonal blocks.
    pub(crate) couplings: usize,
    /// The fronts of each block, in the order of a solve, once there is a tree.
    pub(crate) stages: Vec<Range<usize>>,
}

impl Blocks {
    /// `None` if no entry couples two blocks. `row_of_column` is a perfect matching, unless the
    /// diagonal is one.
    pub(crate) fn of(pattern: &Pattern, row_of_column: Option<&[u32]>) -> Option<Self> {
        memory::require(48 * pattern.order());
        let column_of_row = row_of_column.map(invert);
        let partner = |row: u32| column_of_row.as_ref().map_or(row, |cols| cols[row as usize]);
        let of_col = strong_components(pattern, partner);
        let of_row =
            Vec::from_iter((0..of_col.len() as u32).map(|row| of_col[partner(row) as usize]));
        let outside = |col: usize| {
            pattern.column(col).iter().filter(|&&row| of_row[row as usize] != of_col[col]).count()
        };
        let couplings = (0..pattern.order()).map(outside).sum();
        (couplings > 0).then_some(Self { of_row, of_col, couplings, stages: Vec::new() })
    }

    pub(crate) fn is_inside(&self, row: usize, col: usize) -> bool {
        self.of_row[row] == self.of_col[col]
    }

    pub(super) fn with_stages(self, tree: &Tree) -> Self {
        memory::require(32 * tree.fronts());
        let mut stages = Vec::from_iter(tree.components());
        let block = |fronts: &Range<usize>| {
            self.of_col[tree.order[tree.columns(fronts.start).start] as usize]
        };
        stages.sort_unstable_by_key(|fronts| std::cmp::Reverse(block(fronts)));
        Self { stages, ..self }
    }
}

/// Tarjan's algorithm without recursion. An entry leads from its column to its row's `partner`, and
/// each component gets a higher number than all that it leads to.
fn strong_components(pattern: &Pattern, partner: impl Fn(u32) -> u32) -> Vec<u32> {
    let (order, cancel) = (pattern.order(), CancelCheck::new());
    // A vertex that has been visited and has no component yet is open.
    let (mut visits, mut components) = (vec![UNSEEN; order], vec![UNSEEN; order]);
    // Each step of the path has a vertex, its next edge, and the earliest open one that it reaches.
    let (mut path, mut open) = (Vec::<[u32; 3]>::new(), Vec::new());
    let (mut visited, mut finished) = (0, 0);
    for start in 0..order as u32 {
        let mut next = (visits[start as usize] == UNSEEN).then_some(start);
        loop {
            if let Some(vertex) = next.take() {
                cancel.check();
                visits[vertex as usize] = visited;
                path.push([vertex, 0, visited]);
                open.push(vertex);
                visited += 1;
            }
            let Some([vertex, edge, earliest]) = path.last_mut() else { break };
            for &row in &pattern.column(*vertex as usize)[*edge as usize..] {
                *edge += 1;
                let other = partner(row) as usize;
                if visits[other] == UNSEEN {
                    next = Some(other as u32);
                    break;
                } else if components[other] == UNSEEN {
                    *earliest = visits[other].min(*earliest);
                }
            }
            if next.is_some() {
                continue;
            }
            let (own, earliest) = (visits[*vertex as usize], *earliest);
            path.pop();
            if earliest == own {
                while let Some(member) = open.pop_if(|member| visits[*member as usize] >= own) {
                    components[member as usize] = finished;
                }
                finished += 1;
            } else if let Some([.., before]) = path.last_mut() {
                *before = earliest.min(*before);
            }
        }
    }
    components
}
