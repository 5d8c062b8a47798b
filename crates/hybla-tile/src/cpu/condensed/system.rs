//! Values with their vectors: makes room for the factors, and sorts the results.

use std::sync::Arc;

use super::blocks::{Condensed, Node, Slot, list_for};
use super::layout::{LARGEST_HALVED, Layout};
use super::merge::{Merge, write_rows};
use super::{Tree, Vectors, dense, divide};
use crate::cpu::Team;
use crate::cpu::scratch::collected;
use crate::cpu::secular::{column, column_mut};
use crate::{Block, Interruption, Secular, advise_huge_pages, try_zeros};

/// The sorted values, and each kind of vectors, of which the right ones come last.
pub(super) fn solve<const N: usize>(
    team: &dyn Team,
    matrix: &Condensed,
    kinds: [Secular; N],
    largest_square: usize,
) -> (Vec<f64>, [Vectors; N]) {
    let (order, mut layout) = (matrix.d.len(), Layout::new(matrix, largest_square));
    let mut numbers = kinds.map(|_| zeros_for(&layout));
    let mut slots = list_for(order);
    slots.resize(order, Slot::default());
    let columns = numbers.each_mut().map(|numbers| as_column(numbers));
    let only_merge = divide::factors(team, matrix, &mut layout, &kinds, &columns, &mut slots);

    // The squares below a merge would multiply even the columns that it has deflated.
    if let Some(merge) = only_merge
        && order <= LARGEST_HALVED
        && 8 * layout.merges[0].kept <= 5 * layout.merges[0].rows.len()
    {
        let halved = std::mem::replace(&mut layout, Layout::new(matrix, order));
        for (numbers, kind) in numbers.iter_mut().zip(kinds) {
            *numbers = multiplied_out(team, &merge, kind, [&halved, &layout], as_column(numbers));
        }
    }

    let mut sorted = list_for(order);
    sorted.extend(slots.iter().map(|slot| slot.value).enumerate());
    sorted.sort_by(|x, y| matrix.shape.compare(x.1, y.1));
    let vectors = std::array::from_fn(|side| {
        let mut numbers = std::mem::take(&mut numbers[side]);
        write_sorted_roots(&layout, &sorted, as_column(&mut numbers));
        Vectors { tree: Arc::new(Tree { kind: kinds[side], layout: layout.clone() }), numbers }
    });
    (collected(sorted.iter().map(|&(_, value)| value)), vectors)
}

fn zeros_for(layout: &Layout) -> Vec<f64> {
    let refused = || Interruption::OutOfMemory([layout.len, 1]).raise();
    let mut numbers = try_zeros(layout.len).unwrap_or_else(refused);
    advise_huge_pages(&mut numbers);
    numbers
}

fn as_column(numbers: &mut [f64]) -> Block<'_> {
    Block::of_columns_mut(numbers, [numbers.len(), 1])
}

/// The numbers for a layout of one square, from those for a layout with one merge.
fn multiplied_out(
    team: &dyn Team,
    merge: &Merge,
    kind: Secular,
    [halved, whole]: [&Layout; 2],
    old: Block,
) -> Vec<f64> {
    let mut numbers = zeros_for(whole);
    let all = whole.squares[0].square(as_column(&mut numbers));
    for factor in &halved.squares {
        let (from, to) = (factor.square(old), all.part(factor.rows.clone(), factor.rows.clone()));
        (0..to.cols())
            .for_each(|col| column_mut::<f64>(to, col).copy_from_slice(column(from, col)));
    }
    let node = Node::whole(&halved.merges[0].rows);
    dense::multiply(team, merge, kind, node.half(), all.part(node.rows.clone(), node.rows));
    numbers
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
