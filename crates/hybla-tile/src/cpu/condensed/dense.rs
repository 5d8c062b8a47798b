//! Multiplies out a merge near the leaves, where a device would spend its time on launches.

use super::merge::{Merge, share, write_rows};
use crate::cpu::scratch::{Scratch, collected, padded_pitch, vector_for};
use crate::cpu::secular::{column, column_mut};
use crate::cpu::{Alone, CpuKernels, Team};
use crate::{Block, Coefficient, Element, ProductKernels, Secular, SecularKernels};

/// The most roots in one product. No team changes it, and so no team changes the rounding.
const WIDEST_PIECE: usize = 128;

/// Replaces the halves' vectors, which lie on the diagonal of `square`, with the node's.
pub(super) fn multiply(team: &dyn Team, merge: &Merge, kind: Secular, half: usize, square: Block) {
    let (order, kept) = (square.rows(), merge.deflation.kept.len());
    let halves = [0..half, half..order];

    // For each half of the rows, the vectors that remain and are not zero there.
    let mut members = [vector_for(kept), vector_for(kept)];
    let moves = &merge.deflation.moves;
    for (index, head) in moves.iter().enumerate() {
        let Some(links) = head.links.filter(|_| head.to < kept) else { continue };
        let chain = &moves[index - links..=index];
        for link in &chain[..links] {
            let rotation = link.rotation(kind == Secular::LeftVectors);
            rotation.apply(column_mut(square, head.from), column_mut(square, link.from));
        }
        for (rows, members) in halves.iter().zip(&mut members) {
            if chain.iter().any(|step| rows.contains(&step.from)) {
                members.push(head);
            }
        }
    }

    // The columns of `copies` are the members' parts, and then the deflated vectors in their slots.
    let pitch = padded_pitch::<f64>(order);
    let scratch = Scratch::new::<f64>(pitch * (order + 8));
    let (copies, tables) = scratch.block(Element::F64, [order, order + 8], pitch).split_cols(order);
    let roots = tables.part(..kept, ..4);
    merge.write_roots(kind, 0, roots);
    let factors = [0, 1].map(|side| {
        let (rows, members) = (halves[side].clone(), &members[side]);
        let vectors = copies.part(rows.clone(), ..members.len());
        for (col, member) in members.iter().enumerate() {
            column_mut(vectors, col)
                .copy_from_slice(&column::<f64>(square, member.from)[rows.clone()]);
        }
        let poles = tables.part(..members.len(), 4 + 2 * side..6 + 2 * side);
        write_rows(poles, members.iter().map(|member| merge.pole(member.to)));
        (vectors, poles, square.part(rows, ..))
    });
    for step in moves.iter().filter(|step| step.to >= kept) {
        column_mut::<f64>(copies, step.to).copy_from_slice(column(square, step.from));
    }
    for slot in kept..order {
        column_mut::<f64>(square, slot).copy_from_slice(column(copies, slot));
    }

    let strips = kept.div_ceil(WIDEST_PIECE);
    let pieces = collected((0..2 * strips).map(|piece| {
        let strip = piece % strips;
        (factors[piece / strips], kept * strip / strips..kept * (strip + 1) / strips)
    }));
    let team = if strips > 1 { team } else { &Alone };
    share(team, pieces.into_iter(), |((vectors, poles, product), cols)| {
        let pitch = padded_pitch::<f64>(cols.len());
        let scratch = Scratch::new::<f64>(pitch * poles.rows());
        let panel = scratch.block(Element::F64, [cols.len(), poles.rows()], pitch).t();
        let (roots, product) = (roots.part(cols.clone(), ..), product.part(.., cols));
        let mut cpu = CpuKernels::new(&Alone);
        cpu.secular_vectors(kind, poles, roots, 0..kept, panel)
            .and_then(|()| cpu.gemm(Coefficient::ONE, vectors, panel, Coefficient::ZERO, product))
            .expect("CPU kernels never fail");
    });
}
