//! Divides a matrix down to its leaves, shares the nodes among a team, and sorts the results.

use std::iter::repeat_n;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use smallvec::SmallVec;

use super::blocks::{Condensed, Node, Slot, list_for};
use super::layout::{Layout, largest_square};
use super::merge::{Merge, share, write_rows};
use super::{Tree, Vectors, dense, leaf};
use crate::cpu::scratch::{collected, vector_for};
use crate::cpu::secular::{column, column_mut};
use crate::cpu::{Alone, Team};
use crate::{Block, Interruption, Secular, advise_huge_pages, try_zeros};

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

/// The sorted values, and each kind of vectors. The right ones come last.
pub(super) fn system<const N: usize>(
    team: &dyn Team,
    matrix: &Condensed,
    kinds: [Secular; N],
) -> (Vec<f64>, [Vectors; N]) {
    system_in(team, matrix, kinds, Layout::new(matrix, largest_square(matrix.d.len())))
}

pub(super) fn system_in<const N: usize>(
    team: &dyn Team,
    matrix: &Condensed,
    kinds: [Secular; N],
    mut layout: Layout,
) -> (Vec<f64>, [Vectors; N]) {
    let (order, len) = (layout.order, layout.len);
    let mut numbers = kinds
        .map(|_| try_zeros(len).unwrap_or_else(|| Interruption::OutOfMemory([len, 1]).raise()));
    let blocks = numbers.each_mut().map(|numbers| {
        advise_huge_pages(numbers);
        Block::of_columns_mut(numbers, [len, 1])
    });
    let kept = layout.merges.iter().map(|_| AtomicUsize::new(0)).collect();
    let output = Output { layout: &layout, kinds: &kinds, numbers: &blocks, kept };
    let mut slots = list_for(order);
    slots.resize(order, Slot::default());
    Solver { matrix, output: Some(&output) }.solve_all(team, &mut slots);
    for (kept, merge) in output.kept.into_iter().zip(&mut layout.merges) {
        merge.kept = kept.into_inner();
    }

    let mut sorted = list_for(order);
    sorted.extend(slots.iter().map(|slot| slot.value).enumerate());
    sorted.sort_by(|x, y| matrix.shape.compare(x.1, y.1));
    blocks.into_iter().for_each(|numbers| write_sorted_roots(&layout, &sorted, numbers));
    let mut numbers = numbers.into_iter();
    let vectors = kinds.map(|kind| Vectors {
        tree: Arc::new(Tree { kind, layout: layout.clone() }),
        numbers: numbers.next().expect("there are as many as kinds"),
    });
    (collected(sorted.iter().map(|&(_, value)| value)), vectors)
}

fn write_sorted_roots(layout: &Layout, sorted: &[(usize, f64)], numbers: Block) {
    let table = layout.sorted_roots(numbers);
    write_rows(table, sorted.iter().map(|&(slot, _)| [slot as f64]));
    for merge in layout.merges.iter().filter(|merge| merge.is_top) {
        let roots = merge.tables(numbers)[1].part(..merge.kept, ..);
        for col in 1..table.cols() {
            let known = column::<f64>(roots, col);
            for (entry, (slot, _)) in column_mut(table, col).iter_mut().zip(sorted) {
                *entry = *known.get(slot.wrapping_sub(merge.rows.start)).unwrap_or(entry);
            }
        }
    }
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
        let Some(Output { layout, kinds, numbers, kept }) = self.output else { return };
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
