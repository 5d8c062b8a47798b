//! Sets up a merge, and takes out of it the values that it would hardly change.
//!
//! With its halves solved, a tridiagonal node is D + ρzzᵀ, and a bidiagonal one is D with z in place
//! of the row that the first half left out. The entries of D are the *poles*.

use super::blocks::{Condensed, Node, Shape, Slot, largest, unit_of};
use super::rotation::Rotation;
use crate::cpu::scratch::{collected, vector_for};

/// In units of `epsilon` times the merge's norm.
const TOLERANCE: f64 = 2.0;
/// The pole at zero cannot be deflated, so it needs some weight.
const LEAST_WEIGHT: f64 = 1e-24;

/// A vector of one half, on its way to a slot of the merged node.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub(super) from: usize,
    pub(super) to: usize,
    /// The moves just before it whose weight it took, in turn. `None` for one of those.
    pub(super) links: Option<usize>,
    /// What a link does to the vector that takes its weight and to its own.
    rotation: Rotation,
    /// Whether its pole counts as zero. The left vectors are then not rotated.
    is_zero: bool,
}

impl Move {
    fn alone(from: usize, to: usize) -> Self {
        Self { from, to, links: Some(0), rotation: Rotation::NONE, is_zero: false }
    }

    pub(super) fn rotation(&self, is_left: bool) -> Rotation {
        if is_left && self.is_zero { Rotation::NONE } else { self.rotation }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Pole {
    pub(super) value: f64,
    pub(super) z: f64,
    pub(super) ends: [f64; 2],
    from: usize,
}

pub(super) struct Deflation {
    /// The power of two by which the merge was divided.
    pub(super) unit: f64,
    pub(super) rho: f64,
    /// The poles that remain, strictly ascending. Their roots get the first slots.
    pub(super) kept: Vec<Pole>,
    pub(super) moves: Vec<Move>,
}

/// Takes the halves' slots, and fills the last ones with what is deflated.
pub(super) fn deflate(matrix: &Condensed, node: &Node, slots: &mut [Slot]) -> Deflation {
    let (order, half, is_bidiagonal) =
        (slots.len(), node.half(), matrix.shape == Shape::Bidiagonal);
    let (d, e) = (matrix.d[node.rows.start + half - 1], matrix.e[node.rows.start + half - 1]);
    let coupling = if is_bidiagonal { d.abs().max(e.abs()) } else { 2.0 * e.abs() };
    let unit = unit_of(largest(slots.iter().map(|slot| &slot.value)).max(coupling));
    let scale = 1.0 / unit;
    let (rho, factors) = match is_bidiagonal {
        true => (1.0, [d * scale, e * scale]),
        false => (e.abs() * scale, [1.0, e.signum()]),
    };
    let mut poles = collected(slots.iter().enumerate().map(|(from, slot)| {
        let (value, [first, last]) = (slot.value * scale, slot.ends);
        match from < half {
            true => Pole { value, z: factors[0] * last, ends: [first, 0.0], from },
            false => Pole { value, z: factors[1] * first, ends: [0.0, last], from },
        }
    }));
    // The first half's null vector heads the first chain. The second half's comes next, and so is
    // deflated into the last slot.
    let nulls = if is_bidiagonal { 1 + usize::from(node.is_torn[1]) } else { 0 };
    if nulls > 0 {
        poles[..half].rotate_right(1);
        poles[1..].rotate_right(nulls - 1);
    }
    poles[nulls..].sort_by(|x, y| x.value.total_cmp(&y.value));

    let tolerance = TOLERANCE * matrix.epsilon;
    let (mut moves, mut singles) = (vector_for(order), vector_for(order));
    let (mut kept, mut free, mut links) = (0, order, 0);
    for index in 0..order {
        let mut pole = poles[index];
        let is_zero = is_bidiagonal && kept <= 1;
        if rho * pole.z.abs() <= tolerance && !(is_bidiagonal && index == 0) {
            singles.push(Move::alone(pole.from, free - 1));
        } else if let Some(head) = poles[..kept].last_mut()
            && let Some(rotation) = absorb(head, &mut pole, is_zero, tolerance)
        {
            moves.push(Move { from: pole.from, to: free - 1, links: None, rotation, is_zero });
            links += 1;
        } else {
            if let Some(head) = poles[..kept].last() {
                moves.push(Move { links: Some(links), ..Move::alone(head.from, kept - 1) });
            }
            (poles[kept], links) = (pole, 0);
            kept += 1;
            continue;
        }
        free -= 1;
        slots[free] = Slot { value: pole.value * unit, ends: pole.ends };
    }
    poles.truncate(kept);
    if let Some(head) = poles.last() {
        moves.push(Move { links: Some(links), ..Move::alone(head.from, kept - 1) });
    }
    moves.append(&mut singles);
    if is_bidiagonal && poles[0].z.abs() < LEAST_WEIGHT {
        poles[0].z = LEAST_WEIGHT;
    }
    Deflation { unit, rho, kept: poles, moves }
}

/// Rotates the weight of `pole` into `head`, if the entry that this puts between them is negligible.
fn absorb(head: &mut Pole, pole: &mut Pole, is_zero: bool, tolerance: f64) -> Option<Rotation> {
    let (gap, square) = (pole.value - head.value, head.z * head.z + pole.z * pole.z);
    let mixed = if is_zero { square } else { (head.z * pole.z).abs() };
    if gap * mixed > tolerance * square {
        return None;
    }
    let length = square.sqrt().copysign(head.z);
    let rotation = Rotation { cos: head.z / length, sin: pole.z / length };
    if is_zero {
        pole.value *= rotation.cos;
    } else {
        let moved = gap * rotation.sin * rotation.sin;
        (head.value, pole.value) = (pole.value.min(head.value + moved), pole.value - moved);
    }
    head.z = length;
    rotation.apply(&mut head.ends, &mut pole.ends);
    Some(rotation)
}
