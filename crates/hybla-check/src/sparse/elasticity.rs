//! Linear elasticity on a cube of trilinear hexahedra, whose face z = 0 is clamped.
//!
//! A shape function is a product of three hat functions, so each integral is a product of three
//! one-dimensional ones. They are scaled to integers, which keeps the matrix exactly symmetric.

/// Lamé's constants, for a Poisson's ratio of 0.3.
const LAMBDA: f64 = 3.0;
const MU: f64 = 2.0;

/// Three displacements for each free node, node by node, with `side` elements along an edge.
pub fn unknowns(side: usize) -> usize {
    3 * side * (side + 1).pow(2)
}

/// Sums that cancel stay in the pattern, as they do when elements are assembled.
pub fn row(side: usize, row: usize) -> Vec<(usize, f64)> {
    let (node, across) = (position(side, row / 3), side + 1);
    let near = |axis: usize| node[axis].saturating_sub(1)..across.min(node[axis] + 2);
    let mut entries = Vec::with_capacity(81);
    for z in near(2).filter(|&z| z > 0) {
        for (y, x) in near(1).flat_map(|y| near(0).map(move |x| (y, x))) {
            let first = 3 * (x + across * (y + across * (z - 1)));
            let entry = |axis| (first + axis, stiffness(side, [node, [x, y, z]], [row % 3, axis]));
            entries.extend((0..3).map(entry));
        }
    }
    entries
}

/// The integral over one axis of the hat functions of two nodes, or of their derivatives.
fn hat_integral(side: usize, nodes: [usize; 2], are_derivatives: [bool; 2]) -> f64 {
    let elements = nodes[0].max(nodes[1]).saturating_sub(1)..side.min(nodes[0].min(nodes[1]) + 1);
    let over = |element| {
        let slopes = nodes.map(|node| if node == element { -6.0 } else { 6.0 });
        match are_derivatives {
            [true, true] => slopes[0] * slopes[1] / 6.0,
            [true, false] => slopes[0] / 2.0,
            [false, true] => slopes[1] / 2.0,
            [false, false] if nodes[0] == nodes[1] => 2.0,
            [false, false] => 1.0,
        }
    };
    elements.map(over).sum()
}

/// The force along axis `i` at one node from a displacement along axis `j` of another.
fn stiffness(side: usize, [node, other]: [[usize; 3]; 2], [i, j]: [usize; 2]) -> f64 {
    let gradients = |i, j| -> f64 {
        (0..3).map(|k| hat_integral(side, [node[k], other[k]], [k == i, k == j])).product()
    };
    let trace: f64 = if i == j { (0..3).map(|k| gradients(k, k)).sum() } else { 0.0 };
    LAMBDA * gradients(i, j) + MU * (gradients(j, i) + trace)
}

fn position(side: usize, node: usize) -> [usize; 3] {
    let across = side + 1;
    [node % across, node / across % across, node / across / across + 1]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn forces(displacement: impl Fn([f64; 3]) -> [f64; 3]) -> Vec<f64> {
        let at = |col: usize| displacement(position(3, col / 3).map(|x| x as f64))[col % 3];
        let force = |index| row(3, index).into_iter().map(|(col, value)| value * at(col)).sum();
        (0..unknowns(3)).map(force).collect()
    }

    #[test]
    fn a_rigid_motion_strains_only_the_elements_at_the_clamp() {
        let forces = forces(|[x, y, z]| [1.0 + y - 2.0 * z, 2.0 - x + 3.0 * z, 2.0 * x - 3.0 * y]);
        let (beside_the_clamp, beyond) = forces.split_at(3 * 16);
        assert!(beside_the_clamp.iter().any(|&force| force != 0.0));
        assert!(beyond.iter().all(|&force| force == 0.0));
    }

    #[test]
    fn a_uniform_stretch_obeys_hookes_law() {
        // Each of the three integrals is scaled by 6, and the top face has 9 elements.
        let top = &forces(|[_, _, z]| [0.0, 0.0, z])[3 * 32..];
        let pull: f64 = top.iter().skip(2).step_by(3).sum();
        assert_eq!(pull, 216.0 * 9.0 * (LAMBDA + 2.0 * MU));
    }
}
