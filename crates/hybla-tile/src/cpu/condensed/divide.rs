//! Divides a matrix down to its leaves, and shares the nodes among a team.

use std::iter::repeat_n;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use smallvec::SmallVec;

use super::blocks::{Condensed, Node, Slot};
use super::layout::Layout;
use super::merge::{Merge, share, write_rows};
use super::{dense, leaf};
use crate::cpu::scratch::{collected, vector_for};
use crate::cpu::{Alone, Team};
use crate::{Block, Secular};

/// A smaller node is not worth a thread of its own.
const SMALLEST_SHARE: usize = 64;

/// Where the vectors go.
struct Output<'o> {
    layout: &'o Layout,
    kinds: &'o [Secular],
    /// For each kind. Nodes write only to their own parts.
    numbers: &'o [Block<'o>],
    /// For each merge of the layout.
    kept: Vec<AtomicUsize>,
    only_merge: OnceLock<Merge>,
}

struct Solver<'s> {
    matrix: &'s Condensed,
    output: Option<&'s Output<'s>>,
}

/// The values alone, sorted.
pub(super) fn values(team: &dyn Team, matrix: &Condensed) -> Vec<f64> {
    let mut slots = collected(repeat_n(Slot::default(), matrix.d.len()));
    Solver { matrix, output: None }.solve_all(team, &mut slots);
    let mut values = collected(slots.iter().map(|slot| slot.value));
    values.sort_by(|&x, &y| matrix.shape.compare(x, y));
    values
}

/// Fills the slots, and puts the vectors into the zeroed `numbers`, one for each kind, with
/// the right ones last. If the layout has only one merge, that is returned too.
pub(super) fn factors(
    team: &dyn Team,
    matrix: &Condensed,
    layout: &mut Layout,
    kinds: &[Secular],
    numbers: &[Block],
    slots: &mut [Slot],
) -> Option<Merge> {
    let kept = layout.merges.iter().map(|_| AtomicUsize::new(0)).collect();
    let output = Output { layout, kinds, numbers, kept, only_merge: OnceLock::new() };
    Solver { matrix, output: Some(&output) }.solve_all(team, slots);
    let Output { kept, only_merge, .. } = output;
    for (kept, merge) in kept.into_iter().zip(&mut layout.merges) {
        merge.kept = kept.into_inner();
    }
    only_merge.into_inner()
}

impl Solver<'_> {
    fn solve_all(&self, team: &dyn Team, slots: &mut [Slot]) {
        let blocks = self.matrix.blocks.iter().map(|(rows, _)| Node::whole(rows));
        if slots.len() <= SMALLEST_SHARE {
            blocks.for_each(|node| self.solve(&node, &mut slots[node.rows.clone()]));
        } else {
            // Each thread gets whole nodes at first. Then all of them share each merge above those.
            let shares =
                team.size().next_power_of_two() * if team.size().is_power_of_two() { 1 } else { 4 };
            let largest = slots.len().div_ceil(shares).max(SMALLEST_SHARE);
            let (mut lower, mut upper) = (vector_for(blocks.len() + 2 * shares), Vec::new());
            blocks.for_each(|node| cut(node, largest, &mut lower, &mut upper));
            let mut rest = &mut *slots;
            let pieces = lower.iter().map(move |node: &Node| {
                (node, rest.split_off_mut(..node.rows.len()).expect("the nodes cover the rows"))
            });
            share(team, pieces, |(node, slots)| self.solve(node, slots));
            upper.iter().for_each(|node| self.merge(team, node, &mut slots[node.rows.clone()]));
        }
        for (rows, unit) in &self.matrix.blocks {
            slots[rows.clone()].iter_mut().for_each(|slot| slot.value *= unit);
        }
    }

    /// A leaf that does not converge is divided too, since merges always do.
    fn solve(&self, node: &Node, slots: &mut [Slot]) {
        if slots.len() <= self.matrix.leaf
            && let Some(squares) = self.squares_of(node)
            && leaf::solve(self.matrix, node, slots, &squares)
        {
            return;
        }
        let (first, second) = slots.split_at_mut(node.half());
        for (half, slots) in node.halves().iter().zip([first, second]) {
            self.solve(half, slots);
        }
        self.merge(&Alone, node, slots);
    }

    /// One for each kind of vectors, or `None` if the node stays a product.
    fn squares_of(&self, node: &Node) -> Option<SmallVec<[Block<'_>; 2]>> {
        let mut squares = SmallVec::new();
        if let Some(Output { layout, numbers, .. }) = self.output {
            for &numbers in *numbers {
                squares.push(layout.square_of(&node.rows, numbers)?);
            }
        }
        Some(squares)
    }

    fn merge(&self, team: &dyn Team, node: &Node, slots: &mut [Slot]) {
        let merge = Merge::new(team, self.matrix, node, slots);
        let Some(Output { layout, kinds, numbers, kept, only_merge }) = self.output else { return };
        if let Some(squares) = self.squares_of(node) {
            for (&kind, square) in kinds.iter().zip(squares) {
                dense::multiply(team, &merge, kind, node.half(), square);
            }
            return;
        }
        let index = layout.merges.iter().position(|factor| factor.rows == node.rows);
        let (index, count) = (index.expect("the layout has it"), merge.deflation.kept.len());
        kept[index].store(count, Ordering::Relaxed);
        for (&kind, &numbers) in kinds.iter().zip(*numbers) {
            let [poles, roots, moves] = layout.merges[index].tables(numbers);
            write_rows(poles, (0..count).map(|index| merge.pole(index)));
            merge.write_roots(kind, node.rows.start, roots);
            merge.write_moves(kind, moves);
        }
        if layout.merges.len() == 1 {
            only_merge.get_or_init(|| merge);
        }
    }
}

/// Lists the nodes of up to `largest` rows in order, and each one above them after its halves.
fn cut(node: Node, largest: usize, lower: &mut Vec<Node>, upper: &mut Vec<Node>) {
    if node.rows.len() <= largest {
        lower.push(node);
    } else {
        node.halves().into_iter().for_each(|half| cut(half, largest, lower, upper));
        upper.push(node);
    }
}
